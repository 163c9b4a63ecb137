"""Floor plans on their way to and from the page."""

import io
import math
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ssp_localization.core.errors import SspError
from ssp_localization.core.site import FloorPlan, Pair
from ssp_localization.formats.plan_image import decode_plan_image, read_plan_image
from ssp_localization.formats.yaml_file import number, read_mapping
from ssp_localization.web.store import file_version

SHOWN_PIXELS = 4096  # along the longer side; phones refuse much larger images
GOOD_FIT = 1.0  # m; a radio map's own shape is seldom truer than half of this


class ShownImage(NamedTuple):
    data: bytes
    content_type: str
    size: tuple[int, int]  # in the pixels of its file


def shown_image(path: Path) -> ShownImage:
    """Encoded anew, so that the page gets only pixels, in a format that browsers know."""
    return _shown_image(path, file_version(path))


@lru_cache(32)
def _shown_image(path: Path, version: str) -> ShownImage:
    picture, size, suffix = read_plan_image(path, SHOWN_PIXELS)
    kind = "jpeg" if suffix == ".jpg" else "png"
    picture.save(file := io.BytesIO(), kind, quality=90, compress_level=1)
    return ShownImage(file.getvalue(), f"image/{kind}", size)


def uploaded_plan(files: dict[str, bytes], floor: int) -> tuple[FloorPlan, bytes]:
    """The plan and its image's bytes, of one picture or of a Nav2 map's YAML file and image."""
    descriptions = [name for name in files if name.lower().endswith((".yaml", ".yml"))]
    images = [name for name in files if name not in descriptions]
    if len(images) != 1 or len(descriptions) > 1:
        raise SspError("choose one picture, or a Nav2 map's YAML file together with its image")
    (name,) = images
    _, size, suffix = decode_plan_image(files[name], name, SHOWN_PIXELS)
    plan = FloorPlan(Path("plan").with_suffix(suffix), floor=floor)
    if descriptions:
        plan = _placed_as_in_nav2(plan, size, descriptions[0], files[descriptions[0]])
    return plan, files[name]


def _placed_as_in_nav2(plan: FloorPlan, size: tuple[int, int], name: str, text: bytes) -> FloorPlan:
    """Its bottom corners become pairs. The origin's yaw is ignored, as AMCL ignores it."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "map.yaml")).write_bytes(text)
        try:
            keys = read_mapping(path, "a Nav2 map", ("resolution", "origin"))
        except SspError as error:
            raise SspError(str(error).replace(str(path), name)) from error
    if not isinstance(keys["origin"], list) or len(keys["origin"]) != 3:
        raise SspError(f"{name}: origin must be [x, y, yaw]")
    x, y = (number(value, f"{name}: origin") for value in keys["origin"][:2])
    resolution, (width, height) = number(keys["resolution"], f"{name}: resolution"), size
    pairs = Pair((0, height), (x, y)), Pair((width, height), (x + width * resolution, y))
    return FloorPlan(plan.image, pairs, plan.floor, resolution)


def fit_of(plan: FloorPlan) -> dict[str, Any]:
    """Where the plan lies, and how well its pairs agree on that."""
    size, misses = shown_image(plan.image).size, plan.misses
    if plan.placement is None:
        verdict = "It is not placed yet; that takes two pairs of points."
        return {"size": size, "matrix": None, "misses": [], "verdict": verdict, "poor": False}
    width, height = (pixels * abs(plan.placement.step) for pixels in size)
    typical = math.sqrt(sum(miss**2 for miss in misses) / len(misses))
    verdict = f"The picture covers {width:.1f} by {height:.1f} m. "
    if len(misses) == 2 and plan.resolution is None:
        verdict += "Two pairs always fit, so add a third to check them."
    elif typical <= GOOD_FIT:
        verdict += f"The pairs fit well: they are {typical:.2f} m apart."
    else:
        verdict += (
            f"The pairs fit poorly: they are {typical:.1f} m apart. Check pair "
            f"{misses.index(max(misses)) + 1}, and that the picture is not mirrored or stretched."
        )
    matrix, poor = plan.placement.matrix, typical > GOOD_FIT
    return {"size": size, "matrix": matrix, "misses": misses, "verdict": verdict, "poor": poor}
