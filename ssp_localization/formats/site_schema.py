"""A site's layout to and from plain lists and mappings, as YAML and JSON hold them."""

from __future__ import annotations

import os
import reprlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.rooms import Room
from ssp_localization.core.site import FloorPlan, NamedPoint, Pair, SiteLayout
from ssp_localization.formats.yaml_file import number

Entry = dict[str, Any]  # one plan, room or point

FORMAT = 1
MAX_ENTRIES = 5000  # plans, rooms or points
MAX_CORNERS = 500  # of one room, and pairs of one plan
MAX_NAME = 100  # characters
MAX_COORDINATE = 1e8  # m or pixels; UTM coordinates stay under a tenth of this
DECIMALS = 3  # of metres, pixels and radians


def layout_from(document: Any, folder: Path) -> SiteLayout:
    """Images are named relative to `folder`."""
    if isinstance(document, dict) and number(document.get("format", FORMAT), "format") > FORMAT:
        raise SspError(f"site format {document['format']} is newer than this version reads")
    keys = _keys(document, required=(), optional=("format", "plans", "rooms", "points"))
    layout = SiteLayout(
        _section(keys, "plan", lambda entry: _plan(entry, folder)),
        _section(keys, "room", _room),
        _section(keys, "point", _point),
    )
    if len({plan.floor for plan in layout.plans}) < len(layout.plans):
        raise SspError("a floor has two plans; keep one of them")
    for name, count in Counter(point.name.casefold() for point in layout.points).items():
        if count > 1:
            raise SspError(f"two points are named {name!r}; give each a name of its own")
    return layout


def document_of(layout: SiteLayout, folder: Path) -> dict[str, Any]:
    """The reverse of `layout_from`."""
    return {
        "format": FORMAT,
        "plans": [_plan_entry(plan, folder) for plan in layout.plans],
        "rooms": [
            _entry(name=room.name, floor=room.floor, corners=list(map(_rounded, room.corners)))
            for room in layout.rooms
        ],
        "points": [_point_entry(point) for point in layout.points],
    }


def _plan_entry(plan: FloorPlan, folder: Path) -> Entry:
    image = Path(os.path.relpath(plan.image, folder)).as_posix()
    pairs = [{"pixel": _rounded(p.pixel), "position": _rounded(p.position)} for p in plan.pairs]
    return _entry(image=image, floor=plan.floor, resolution=plan.resolution, pairs=pairs)


def _point_entry(point: NamedPoint) -> Entry:
    yaw = None if point.yaw is None else round(point.yaw, DECIMALS)
    return _entry(name=point.name, floor=point.floor, position=_rounded(point.position), yaw=yaw)


def _entry(**values: Any) -> Entry:
    """Without what is unknown."""
    if values["floor"] == NO_FLOOR:
        del values["floor"]
    return {key: value for key, value in values.items() if value is not None}


def _rounded(point: tuple[float, float]) -> list[float]:
    return [round(float(value), DECIMALS) for value in point]


def _section(keys: Entry, noun: str, parse: Callable[[Any], Any]) -> tuple[Any, ...]:
    parsed = []
    for place, entry in enumerate(_list(keys, f"{noun}s", MAX_ENTRIES), 1):
        try:
            parsed.append(parse(entry))
        except SspError as error:
            raise SspError(f"{noun} {place}: {error}") from error
    return tuple(parsed)


def _plan(entry: Any, folder: Path) -> FloorPlan:
    keys = _keys(entry, required=("image",), optional=("floor", "resolution", "pairs"))
    if not isinstance(keys["image"], str):
        raise SspError("image must be the name of a file")
    resolution = number(keys["resolution"], "resolution") if "resolution" in keys else None
    if resolution is not None and resolution <= 0:
        raise SspError(f"resolution must be above 0, not {resolution:g}")
    pairs = tuple(map(_pair, _list(keys, "pairs", MAX_CORNERS)))
    plan = FloorPlan(folder / keys["image"], pairs, _floor(keys), resolution)
    if len(pairs) > 1 and plan.placement is None:
        raise SspError("its pairs all mark one spot; choose spots that lie far apart")
    return plan


def _pair(entry: Any) -> Pair:
    keys = _keys(entry, required=("pixel", "position"), optional=())
    return Pair(_coordinates(keys["pixel"], "pixel"), _coordinates(keys["position"], "position"))


def _room(entry: Any) -> Room:
    keys = _keys(entry, required=("name", "corners"), optional=("floor",))
    corners = tuple(_coordinates(each, "a corner") for each in _list(keys, "corners", MAX_CORNERS))
    room = Room(_name(keys), corners, _floor(keys))
    if len(corners) < 3 or not room.area:
        raise SspError(f"{room.name!r} needs three or more corners that enclose an area")
    return room


def _point(entry: Any) -> NamedPoint:
    keys = _keys(entry, required=("name", "position"), optional=("floor", "yaw"))
    yaw = number(keys["yaw"], "yaw") if "yaw" in keys else None
    return NamedPoint(_name(keys), _coordinates(keys["position"], "position"), yaw, _floor(keys))


def _keys(entry: Any, required: tuple[str, ...], optional: tuple[str, ...]) -> Entry:
    """The keys that have a value. An unknown key is refused, since saving would drop it."""
    known = ", ".join(required + optional)
    if not isinstance(entry, dict):
        raise SspError(f"expected the keys {known}, not {reprlib.repr(entry)}")
    for key in entry:
        if key not in required + optional:
            raise SspError(f"unknown key {key!r}; the keys are {known}")
    for key in required:
        if entry.get(key) is None:
            raise SspError(f"it lacks {key}")
    return {key: value for key, value in entry.items() if value is not None}


def _list(keys: Entry, key: str, longest: int) -> list[Any]:
    values = keys.get(key, [])
    if not isinstance(values, list):
        raise SspError(f"{key} must be a list, not {reprlib.repr(values)}")
    if len(values) > longest:
        raise SspError(f"there are {len(values):,} {key}, and the limit is {longest:,}")
    return values


def _name(keys: Entry) -> str:
    # YAML reads a bare 012 as ten and a bare no as false, so only text is safe.
    if not isinstance(name := keys["name"], str):
        raise SspError(f"the name {reprlib.repr(name)} is not text; put it in quotes")
    name = " ".join(name.encode(errors="replace").decode().split())
    if not 0 < len(name) <= MAX_NAME:
        raise SspError(f"a name must have 1 to {MAX_NAME} characters")
    return name


def _floor(keys: Entry) -> int:
    floor = keys.get("floor", NO_FLOOR)
    if type(floor) is not int:
        raise SspError(f"floor must be a whole number, not {reprlib.repr(floor)}")
    return floor


def _coordinates(value: Any, name: str) -> tuple[float, float]:
    if not (isinstance(value, list) and len(value) == 2):
        raise SspError(f"{name} must be [x, y] with decimal points, not {reprlib.repr(value)}")
    x, y = (number(each, name) for each in value)
    if max(abs(x), abs(y)) > MAX_COORDINATE:
        raise SspError(f"{name} lies too far away, at ({x:g}, {y:g})")
    return x, y
