"""Occupancy maps as Nav2 uses them: a YAML file that names an image."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.formats.atomic import atomic_write
from ssp_localization.formats.yaml_file import number, read_mapping

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
MAX_CELLS = 150_000_000

_KEYS = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh")
_SAVER_WALL, _SAVER_UNKNOWN, _SAVER_FREE = 0, 205, 254  # the greys that map_saver writes
_SAVER_FREE_THRESH = 0.25


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    cells: Ints  # [row, column] as in nav_msgs/OccupancyGrid: row 0 is the image's last
    resolution: float  # m per cell
    origin: Pose  # of the outer corner of cell [0, 0]; AMCL and the costmap ignore its yaw
    image: Path | None = None
    notes: tuple[str, ...] = ()  # where it differs from what an image viewer or RViz shows

    def to_world(self, cells: Floats | Ints) -> Floats:
        """[..., (x, y)] in metres of [..., (row, column)]; whole numbers are cells' centres."""
        return (cells[..., ::-1] + 0.5) * self.resolution + self.origin[:2]

    def to_cells(self, positions: Floats) -> Floats:
        """The inverse of `to_world`."""
        return (positions - self.origin[:2])[..., ::-1] / self.resolution - 0.5


def read_occupancy_map(path: str | Path) -> OccupancyMap:
    path = Path(path)
    keys = read_mapping(path, "a map_server map", _KEYS)
    try:
        resolution = number(keys["resolution"], "resolution")
        if resolution <= 0:
            raise SspError(f"resolution must be above 0, not {resolution:g}")
        if not isinstance(keys["origin"], list) or len(keys["origin"]) != 3:
            raise SspError(f"origin must be [x, y, yaw], not {keys['origin']!r}")
        *corner, yaw = keys["origin"]
        x, y = (number(value, "origin") for value in corner)
        is_turned = "nan" not in str(yaw).lower() and number(yaw, "origin") != 0
        image = path.parent / str(keys["image"])
        cells, notes = _cells(keys, *_read_image(image))
    except SspError as error:
        raise SspError(f"{path}: {error}") from error
    notes += [f"the origin's yaw of {yaw} is ignored, as AMCL and the costmap do"] * is_turned
    return OccupancyMap(cells[::-1], resolution, Pose(x, y, 0.0), image, tuple(notes))


def write_occupancy_map(grid: OccupancyMap, path: Path) -> None:
    """Write the YAML file for map_server, and beside it the image, in map_saver's greys."""
    kinds = [grid.cells == FREE, grid.cells == OCCUPIED]
    greys = np.select(kinds, [_SAVER_FREE, _SAVER_WALL], _SAVER_UNKNOWN).astype(np.uint8)
    image = path.with_suffix(".pgm")
    description = {
        "image": image.name,
        "mode": "trinary",
        "resolution": grid.resolution,
        "origin": list(grid.origin),
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    with atomic_write(image) as file:
        Image.fromarray(greys[::-1]).save(file, "PPM")
    with atomic_write(path) as file:
        file.write(yaml.safe_dump(description, sort_keys=False, default_flow_style=None).encode())


def _cells(keys: dict[str, Any], grey: Ints, alpha: Any) -> tuple[Ints, list[str]]:
    """With a note where Nav2's releases differ. The sourced one decides, or else Humble."""
    table = _occupancy_of_greys(keys, grey)
    cells, clear = table[grey], alpha < 255
    if _mode(keys) == "raw" or not np.any(clear):
        return cells, []
    cells[clear] = UNKNOWN
    averaged = table[(3 * grey[clear].astype(int) + alpha[clear]) // 4]
    if _mode(keys) == "scale" or not (averaged == FREE).any():
        return cells, []
    if os.environ.get("ROS_DISTRO", "humble") == "humble":
        cells[clear] = averaged
    return cells, [
        "translucent pixels are free space to Humble's map_server, but unknown from Jazzy on; "
        "save the image without transparency"
    ]


def _read_image(path: Path) -> tuple[Ints, Any]:
    """Grey levels from 0 to 255, and opacities likewise."""
    too_large = f"the image {path} has over {MAX_CELLS:,} pixels; crop it or scale it down"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path)
        with image:
            if image.width * image.height > MAX_CELLS:
                raise SspError(too_large)
            if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
                return (np.asarray(image) // 257).astype(np.uint8), 255
            if image.mode == "L" and "transparency" not in image.info:
                return np.asarray(image), 255
            grey, alpha = image.convert("RGBA").convert("LA").split()
            return np.asarray(grey), np.asarray(alpha)
    except Image.DecompressionBombError as error:
        raise SspError(too_large) from error
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise SspError(f"cannot read the image {path}: {reason}") from error


def _mode(keys: dict[str, Any]) -> str:
    mode = str(keys.get("mode", "trinary")).lower()
    if mode not in ("trinary", "scale", "raw"):
        raise SspError(f"mode must be trinary, scale or raw, not {keys['mode']!r}")
    return mode


def _occupancy_of_greys(keys: dict[str, Any], image: Ints) -> Ints:
    """The cell value of each of the 256 greys."""
    greys = np.arange(256)
    if _mode(keys) == "raw":
        return np.where(greys <= OCCUPIED, greys, UNKNOWN).astype(np.int8)
    free, occupied = (number(keys[key], key) for key in ("free_thresh", "occupied_thresh"))
    if not free < occupied:
        raise SspError(f"free_thresh ({free:g}) must be below occupied_thresh ({occupied:g})")
    negate = bool(number(keys["negate"], "negate"))
    darkness = (greys if negate else 255 - greys) / 255
    between = np.rint((darkness - free) / (occupied - free) * OCCUPIED)
    table = np.select(
        [darkness <= free, darkness >= occupied],
        [FREE, OCCUPIED],
        between if _mode(keys) == "scale" else UNKNOWN,
    ).astype(np.int8)
    # map_saver paints unknown space a grey that the free_thresh it writes reads back as free.
    if _mode(keys) == "trinary" and not negate and free <= _SAVER_FREE_THRESH and _is_saved(image):
        table[_SAVER_UNKNOWN] = UNKNOWN
    return table


def _is_saved(image: Ints) -> bool:
    """Whether map_saver wrote this, allowing for touching up in an image editor."""
    saved = sum(np.count_nonzero(image == g) for g in (_SAVER_WALL, _SAVER_UNKNOWN, _SAVER_FREE))
    return bool((image == _SAVER_FREE).any() and saved > image.size / 2)
