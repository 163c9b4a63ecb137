"""What each column of a table means, by its title alone."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from typing import NamedTuple

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import ADDRESS, BLUETOOTH, normalize_bssid

TRUTH = ("x", "y", "yaw", "floor")
ODOMETRY = ("odom_x", "odom_y", "odom_yaw")
FIELDS = ("run", "time", *TRUTH, *ODOMETRY, "device", "room")
MAX_COLUMNS = 20_000
LEVEL_PREFIX, RANGE_PREFIX = "ap:", "range:"

# Patterns of each field's titles, without case or punctuation. Of two, the earlier wins.
_NAMES = {
    "run": "run runid runname track trackid trajectory",
    "time": "time timestamp stamp datetime t first(time|seen|timeseen) .*timestamp",
    "x": "x posx positionx xcoord ecoord easting longitude lon lng (true|gt)x currentlongitude",
    "y": "y posy positiony ycoord ncoord northing latitude lat (true|gt)y currentlatitude",
    "floor": "floor floorid",
    "room": "room room(name|label|id|no|number)",
    "scan": "scan scanid scan(no|number|index|idx)",
    "bssid": "bssid mac macaddress ap (ap|accesspoint)(id|idx|index|name|mac|bssid)? wifibssid",
    "rssi": "rssi rss level signal signalstrength signallevel (ap|wifi)(rssi?|level|signal)",
    "last": "last(time|seen|timeseen)",
} | {f: f.replace("_", "") for f in ("yaw", *ODOMETRY, "device", "file", "type", "user_id")}
_RANKED = [(field, name) for field, names in _NAMES.items() for name in names.split()]
_FIELD = re.compile("|".join(f"(?P<_{rank}>{name})" for rank, (_, name) in enumerate(_RANKED)))

_LENGTHS = {"m": 1.0, "metres": 1.0, "meters": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}
_ANGLES = {"rad": 1.0, "radians": 1.0} | dict.fromkeys(("deg", "degrees", "°"), math.pi / 180)
_SCALES = {
    **dict.fromkeys(("x", "y", "odom_x", "odom_y", "range"), _LENGTHS),
    **dict.fromkeys(("yaw", "odom_yaw"), _ANGLES),
    "time": {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
    "rssi": {"dbm": 1.0, "db": 1.0},
}
_UNITS = "|".join({"utc", *(unit for scales in _SCALES.values() for unit in scales)})
_NAME_AND_UNIT = re.compile(rf"(.*?)(?:[(\[](.*)[)\]]|[ _/]({_UNITS}))?", re.DOTALL)

_NUMBERED = r"(?:rssi?[ _-])?(?:w?ap|mac|bssid|rssi?|router|beacon)[ _-]?\d+(?:[ _-]?rssi?)?"
_PLAIN = re.compile(f"{ADDRESS}|{_NUMBERED}|{BLUETOOTH}[0-9a-z:]+")


class Column(NamedTuple):
    place: int
    title: str
    name: str  # an access point, or else the title without its unit
    unit: str = ""

    def scale(self, field: str) -> float:
        """What turns its numbers into the field's metres, seconds or radians."""
        scales = _SCALES.get(field, {})
        if self.unit and scales and self.unit not in scales:
            raise SspError(
                f"the column {self.title!r} is in {self.unit}; convert it to {next(iter(scales))}"
            )
        return scales.get(self.unit, 1.0)


class Header:
    """One line read as titles, perhaps with units below. `named` holds --column's NAME=TITLE."""

    def __init__(self, cells: Sequence[str], named: Sequence[str], units: Sequence[str] = ()):
        self.titles = [cell.strip() for cell in cells]
        self._found: dict[str, list[tuple[int, Column]]] = defaultdict(list)
        others = []
        for place, title in enumerate(self.titles):
            name, unit = _split_unit(title)
            unit = unit or _bare("".join(units[place : place + 1]))
            if known := _FIELD.fullmatch(re.sub(r"[ _.-]", "", name)):
                rank = int(str(known.lastgroup)[1:])
                self._found[_RANKED[rank][0]].append((rank, Column(place, title, name, unit)))
            elif title:
                bare = unit == "dbm" or name.startswith(RANGE_PREFIX)
                others.append(Column(place, title, name if bare else title.lower(), unit))
        self.ranges = [_named(c, RANGE_PREFIX) for c in others if c.name.startswith(RANGE_PREFIX)]
        others = [_named(c) for c in others if not c.name.startswith(RANGE_PREFIX)]
        self.levels = _levels(others)
        for option in named:
            self._obey(option, others)
        self.fields = {field: min(found)[1] for field, found in self._found.items() if found}
        taken = {column.place for column in self.fields.values()}
        self.levels = [column for column in self.levels if column.place not in taken]

    def _obey(self, option: str, others: list[Column]) -> None:
        """A field whose TITLE this table lacks keeps its usual column: other tables may have it."""
        name, equals, title = option.lower().partition("=")
        field, unit = _split_unit(name)
        if not equals or field not in (*_NAMES, "ap"):
            names = ", ".join((*FIELDS, "scan", "bssid", "rssi", "file", "ap"))
            raise SspError(f"--column takes NAME=TITLE, not {option!r}; the names are {names}")
        if field == "ap":
            meant = (c for c in others if title == (t := c.title.lower()) or fnmatch(t, title))
            self.levels = sorted({c.place: c for c in (*meant, *self.levels)}.values())
        elif not title:
            self._found[field] = []
        elif title in (titles := [each.lower() for each in self.titles]):
            place, unit = titles.index(title), unit or _split_unit(title)[1]
            for found in self._found.values():
                found[:] = (each for each in found if each[1].place != place)
            self._found[field] = [(0, Column(place, self.titles[place], field, unit))]

    def to_read(self, truth: bool, notes: list[str]) -> dict[str, Column]:
        """The fields of this table's layout. What is left over is noted."""
        used = {f: self.fields[f] for f in (*FIELDS, *self._layout()) if f in self.fields}
        places = {column.place for column in (*used.values(), *self.levels, *self.ranges)}
        if unused := [title for at, title in enumerate(self.titles) if title and at not in places]:
            notes.append(f"columns not used: {_listed(unused)}")
        if 0 < len(used.keys() & ODOMETRY) < len(ODOMETRY):
            notes.append(f"odometry is left out, since it needs all of {', '.join(ODOMETRY)}")
        hidden = () if truth else (*TRUTH, "room")
        columns = {field: column for field, column in used.items() if field not in hidden}
        self.check_unique(columns)
        return columns

    def _layout(self) -> tuple[str, ...]:
        """The fields that hold the scans; none in a wide table."""
        if {"bssid", "time", "last"} <= self.fields.keys() and "first" in self.fields["time"].name:
            raise SspError("it lists networks, each once over a span of time, and not scans")
        if {"bssid", "rssi"} <= self.fields.keys():
            return ("bssid", "rssi", "scan", "type")
        if "bssid" not in self.fields and (self.levels or self.ranges or "file" in self.fields):
            return () if self.levels or self.ranges else ("file",)
        raise SspError(
            f"a column names access points, but no title among {_listed(self.titles)} means a "
            "level; give --column rssi=TITLE or, if a row is a whole scan, --column bssid="
            if "bssid" in self.fields
            else f"no column holds an access point, by the titles {_listed(self.titles)}; give "
            "--column 'ap=PATTERN' or, if a row is one reading, --column bssid=TITLE and rssi=TITLE"
        )

    def check_unique(self, fields: Iterable[str]) -> None:
        for field in fields:
            (rank, first), *rest = sorted(self._found[field])
            if rest and rest[0][0] == rank:
                raise SspError(
                    f"two columns are named {first.title!r} and {rest[0][1].title!r}; remove one, "
                    f"or choose with --column {field}=TITLE"
                )
        for columns in (self.levels, self.ranges):
            for name, count in Counter(column.name for column in columns).items():
                if count > 1:
                    raise SspError(f"{count} columns are named after {name}; keep one")


def title_of(key: str) -> str:
    """A title that reads back as this key of `Scan.cells`."""
    return key if _PLAIN.fullmatch(key) or key.startswith(RANGE_PREFIX) else LEVEL_PREFIX + key


def is_row_of_units(cells: Sequence[str]) -> bool:
    """Such as `s,m,m,dBm`, with dashes or nothing where there is no unit."""
    return any(cells[1:]) and all(re.fullmatch(f"{_UNITS}|%|", _bare(cell)) for cell in cells)


def _levels(columns: list[Column]) -> list[Column]:
    """The access points, by the surest style of title that any column has."""
    sure = [c for c in columns if c.name.startswith(LEVEL_PREFIX) or _PLAIN.fullmatch(c.name)]
    holding = [c._replace(name=m[0]) for c in columns if (m := re.search(ADDRESS, c.name))]
    chosen = sure or holding or [c for c in columns if c.name.isdecimal()]
    return [_named(column, LEVEL_PREFIX) for column in chosen]


def _named(column: Column, prefix: str = "") -> Column:
    return column._replace(name=normalize_bssid(column.name.removeprefix(prefix)))


def _listed(titles: Sequence[str]) -> str:
    more = f" and {len(titles) - 8} more" if len(titles) > 8 else ""
    return ", ".join(title[:40] for title in titles[:8]) + more


def _bare(unit: str) -> str:
    return unit.lower().strip(" ()[]-").removeprefix("utc")


def _split_unit(title: str) -> tuple[str, str]:
    parts = _NAME_AND_UNIT.fullmatch(title.lower()[:256])
    assert parts
    return parts[1].strip(), _bare(parts[2] or parts[3] or "")
