"""The tables of a survey file, and samples to and from their rows. NULL stands for NaN."""

import math
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.recording import Sample
from ssp_localization.core.scan import KINDS, Scan, Table

APPLICATION_ID = int.from_bytes(b"SSPS", "big")
FORMAT = 2
BATCH = 200  # scans per query, so that a reader never holds up the writer for long

_PARTS = {table.name: table for kind in KINDS.values() for table in kind.tables}


def _creation(table: Table) -> str:
    """Rows that are small are kept in their key's own tree."""
    return (
        f"CREATE TABLE {table.name} (scan INTEGER NOT NULL REFERENCES scans, {table.columns}, "
        f"PRIMARY KEY (scan, {table.order})){' WITHOUT ROWID' * ('BLOB' not in table.columns)};"
    )


_ROOM = "room TEXT NOT NULL DEFAULT ''"
_TABLES = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE properties (name TEXT PRIMARY KEY, value);
CREATE TABLE scans (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL, stamp REAL, device TEXT NOT NULL, run TEXT NOT NULL,
    floor INTEGER, x REAL, y REAL, yaw REAL, odom_x REAL, odom_y REAL, odom_yaw REAL,
    point INTEGER, discarded INTEGER NOT NULL DEFAULT 0, {_ROOM}
);
{"".join(map(_creation, _PARTS.values()))}
INSERT INTO properties VALUES ('frame', '');
COMMIT;
"""
_SCAN_COLUMNS = "kind, stamp, device, run, floor, x, y, yaw, odom_x, odom_y, odom_yaw"
_NO_POSE = (None, None, None)

# Format 1 had no ranges or rooms, and one unnamed link in a CSI scan. These read it as format 2.
_IN_FORMAT_1 = {
    "ranges": "(SELECT 0 AS scan, '' AS bssid LIMIT 0)",
    "csi": "(SELECT scan, amplitude, phase, rssi, '' AS transmitter, 0 AS number FROM csi)",
}
_FROM_FORMAT_1 = f"""
BEGIN IMMEDIATE;
{_creation(_PARTS["ranges"])}
{_creation(_PARTS["csi"]._replace(name="links"))}
INSERT INTO links SELECT * FROM {_IN_FORMAT_1["csi"]};
DROP TABLE csi;
ALTER TABLE links RENAME TO csi;
ALTER TABLE scans ADD COLUMN {_ROOM};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def is_blank(database: sqlite3.Connection) -> bool:
    return not _value(database, "SELECT count(*) FROM sqlite_master")


def create(database: sqlite3.Connection) -> None:
    database.executescript(_TABLES)


def check(database: sqlite3.Connection, path: Path) -> None:
    """Raise unless this is a survey that we can read."""
    if _value(database, "PRAGMA application_id") != APPLICATION_ID:
        raise SspError(f"{path} is not a survey file")
    if (version := _format(database)) > FORMAT:
        raise SspError(
            f"{path}: survey format {version} is newer than this version reads ({FORMAT}); "
            "upgrade ssp_localization"
        )


def upgrade(database: sqlite3.Connection) -> None:
    """Bring a file of format 1 up to date, so that it can be added to. All or nothing."""
    if _format(database) < FORMAT:
        with database:
            database.executescript(_FROM_FORMAT_1)


def frame(database: sqlite3.Connection) -> str:
    return _value(database, "SELECT value FROM properties WHERE name = 'frame'")


def set_frame(database: sqlite3.Connection, name: str) -> None:
    database.execute("UPDATE properties SET value = ? WHERE name = 'frame'", (name,))


def kind(database: sqlite3.Connection) -> str | None:
    return _value(database, "SELECT kind FROM scans WHERE NOT discarded LIMIT 1")


def at_antenna(database: sqlite3.Connection) -> bool:
    """The survey node numbers its points, and stores the antenna's poses and odometry."""
    return _value(database, "SELECT point FROM scans LIMIT 1") is not None


def last_numbers(database: sqlite3.Connection) -> tuple[int, int]:
    """The highest numbers given to a scan and to a point."""
    ((scan, point),) = database.execute("SELECT max(id), max(point) FROM scans")
    return scan or 0, point or 0


def discard_last_point(database: sqlite3.Connection) -> int:
    newest = "SELECT point FROM scans WHERE NOT discarded ORDER BY id DESC LIMIT 1"
    update = f"UPDATE scans SET discarded = 1 WHERE NOT discarded AND point = ({newest})"
    return database.execute(update).rowcount


def label(
    database: sqlite3.Connection, rows: Iterable[int], floor: int | None, room: str | None
) -> None:
    """`rows` count as in `samples`. None leaves the floor or the room as it is."""
    keys = database.execute("SELECT id FROM scans WHERE NOT discarded ORDER BY id").fetchall()
    update = "UPDATE scans SET floor = coalesce(?, floor), room = coalesce(?, room) WHERE id = ?"
    database.executemany(update, ((floor, room, *keys[row]) for row in rows))


def insert(database: sqlite3.Connection, sample: Sample, point: int | None) -> None:
    scan = sample.scan
    floor = None if sample.floor == NO_FLOOR else int(sample.floor)
    poses = (*(sample.pose or _NO_POSE), *(sample.odometry or _NO_POSE))
    numbers = [None if value is None else float(value) for value in poses]
    row = (scan.kind, float(scan.stamp), scan.device, sample.run, floor, *numbers, sample.room)
    statement = f"INSERT INTO scans (point, {_SCAN_COLUMNS}, room) VALUES (?{', ?' * len(row)})"
    key = database.execute(statement, (point, *row)).lastrowid
    for table, rows in zip(scan.tables, scan.rows(), strict=True):
        marks = ", ?" * len(table.columns.split(","))
        keyed = ((key, *row) for row in rows)
        database.executemany(f"INSERT INTO {table.name} VALUES (?{marks})", keyed)


def samples(database: sqlite3.Connection) -> Iterator[Sample]:
    """The samples that were not discarded, in the order of storing."""
    columns = f"id, {_SCAN_COLUMNS}, " + ("''" if _format(database) < FORMAT else "room")
    query = f"SELECT {columns} FROM scans WHERE id > ? AND NOT discarded ORDER BY id LIMIT ?"
    key = 0
    while rows := database.execute(query, (key, BATCH)).fetchall():
        span = (rows[0][0], rows[-1][0])
        parts = {name: _by_scan(database, KINDS[name], span) for name in {row[1] for row in rows}}
        for key, name, stamp, device, run, floor, *numbers, room in rows:
            stamp = math.nan if stamp is None else float(stamp)
            own = (table.get(key, []) for table in parts[name])
            scan = KINDS[name].from_rows(stamp, device, *own)
            floor = NO_FLOOR if floor is None else int(floor)
            yield Sample(scan, _pose(*numbers[:3]), floor, _pose(*numbers[3:]), run, room)


def _by_scan(
    database: sqlite3.Connection, kind: type[Scan], span: tuple[int, int]
) -> list[dict[int, list[Any]]]:
    """For each of the kind's tables, the rows of each scan."""
    sources, parts = _IN_FORMAT_1 if _format(database) == 1 else {}, []
    for name, _, order in kind.tables:
        query = f"SELECT * FROM {sources.get(name, name)} WHERE scan BETWEEN ? AND ?"
        rows = database.execute(f"{query} ORDER BY scan, {order}", span).fetchall()
        parts.append({key: [r[1:] for r in group] for key, group in groupby(rows, itemgetter(0))})
    return parts


def _format(database: sqlite3.Connection) -> int:
    return _value(database, "PRAGMA user_version")


def _value(database: sqlite3.Connection, query: str) -> Any:
    rows = database.execute(query).fetchall()
    return rows[0][0] if rows else None


def _pose(x: float | None, y: float | None, yaw: float | None) -> Pose | None:
    if x is None or y is None:
        return None
    return Pose(float(x), float(y), math.nan if yaw is None else float(yaw))
