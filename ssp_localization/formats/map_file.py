"""The map file: a ZIP archive of the model's arrays, and one JSON entry for the rest."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from ssp_localization.core.calibration import Calibration, SensorCalibration
from ssp_localization.core.errors import SspError
from ssp_localization.core.ledger import EMPTY_LEDGER, Ledger
from ssp_localization.core.rooms import NO_ROOMS, Rooms
from ssp_localization.core.walls import Walls
from ssp_localization.formats import map_format1, map_format2
from ssp_localization.formats.atomic import atomic_write, head
from ssp_localization.models.radio_map import Origin, RadioMap
from ssp_localization.models.registry import MODELS

FORMAT = 3
HEADER = "ssp_map.json"
_ROOMS = {f"rooms/{part.name}": part.name for part in fields(Rooms)}  # by their entries


def save_map(radio_map: RadioMap, path: str | Path) -> None:
    path = Path(path)
    if path.is_file() and path.stat().st_size and not is_map(path):
        raise SspError(f"{path} is not a radio map and is never overwritten; name a new file")
    parts = radio_map.model.save()
    arrays = {key: part for key, part in parts.items() if isinstance(part, np.ndarray)}
    header = {
        "format": FORMAT,
        "model": radio_map.model.name,
        "model_version": radio_map.model.version,
        "frame": radio_map.frame,
        "scan_count": radio_map.scan_count,
        "settings": dict(radio_map.settings),
        "calibration": asdict(radio_map.calibration),
        "origin": asdict(radio_map.origin),
        "walls": list(radio_map.walls),
        "values": {key: part for key, part in parts.items() if key not in arrays},
    }
    if radio_map.rooms:
        arrays |= {entry: getattr(radio_map.rooms, name) for entry, name in _ROOMS.items()}
    arrays |= {f"ledger/{name}": part for name, part in vars(radio_map.ledger).items()}
    for floor, walls in radio_map.walls.items():
        arrays |= {f"walls/{floor}/cells": walls.cells, f"walls/{floor}/axes": walls.axes}
    with (
        atomic_write(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(HEADER, json.dumps(header, indent=1))
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def is_map(path: Path) -> bool:
    """By its first entry, so that a damaged map is still known for one."""
    start = head(path)
    return start.startswith(b"PK") and HEADER.encode() in start


def load_map(path: str | Path) -> RadioMap:
    with _opened(path) as archive:
        return _radio_map(_header(archive))


def load_history(path: Path) -> tuple[Origin, Ledger]:
    """Where a map came from. This needs no plug-in, and does not read the model."""
    with _opened(path) as archive:
        header = json.loads(archive.read(HEADER), object_hook=_with_tuples)
        header = _header(archive, "ledger/" if header["format"] > 1 else "")
        return Origin(**header["origin"]), _ledger(header["values"])


@contextmanager
def _opened(path: str | Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except OSError as error:
        raise SspError(f"cannot read the map {path}: {error.strerror}") from error
    except SspError as error:
        raise SspError(f"{path}: {error}") from error
    except Exception as error:  # zipfile, zlib, json and NumPy each have several ways to say so
        raise SspError(f"{path} is not a radio map, or is damaged; `ssp fit` makes one") from error


def _header(archive: zipfile.ZipFile, prefix: str = "") -> dict[str, Any]:
    """In today's format. Its `values` also hold the arrays whose names have this prefix."""
    header = json.loads(archive.read(HEADER), object_hook=_with_tuples)
    if header["format"] > FORMAT:
        raise SspError(
            f"map format {header['format']} is newer than this version reads ({FORMAT}); "
            "upgrade ssp_localization"
        )
    for name in archive.namelist():
        if name.startswith(prefix) and name.endswith(".npy"):
            with archive.open(name) as entry:
                header["values"][name.removesuffix(".npy")] = np.load(entry, allow_pickle=False)
    if header["format"] == 1:
        header = map_format1.upgraded(header)
    return map_format2.upgraded(header) if header["format"] < FORMAT else header


def _radio_map(header: dict[str, Any]) -> RadioMap:
    if header["model"] not in MODELS or header["model_version"] > MODELS[header["model"]].version:
        raise SspError(
            f"it needs version {header['model_version']} of the model {header['model']!r}; "
            "install or upgrade the package that provides it"
        )
    rooms = [header["values"].pop(entry) for entry in _ROOMS if entry in header["values"]]
    values, calibration = header["values"], header["calibration"]
    walls = {
        floor: Walls(values.pop(f"walls/{floor}/cells"), values.pop(f"walls/{floor}/axes"))
        for floor in header.get("walls", ())
    }
    ledger, sensors = (
        _ledger(values),
        (SensorCalibration(**each) for each in calibration["sensors"]),
    )
    return RadioMap(
        MODELS[header["model"]].load(values, header["model_version"]),
        Calibration(**calibration | {"sensors": tuple(sensors)}),
        header["settings"],
        header["frame"],
        header["scan_count"],
        Origin(**header["origin"]),
        Rooms(*rooms) if rooms else NO_ROOMS,
        walls,
        ledger,
    )


def _ledger(values: dict[str, Any]) -> Ledger:
    """Take it out of the values."""
    if "ledger/marks" not in values:
        return EMPTY_LEDGER
    return Ledger(values.pop("ledger/marks"), values.pop("ledger/spans"))


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in values.items()}
