"""From a table to a recording."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import RssiScan, Scan
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.formats.table import values
from ssp_localization.formats.table.header import ODOMETRY, TRUTH, Column, Header
from ssp_localization.formats.table.long import long_scans
from ssp_localization.formats.table.sheet import Sheet, check_scans, open_sheet
from ssp_localization.formats.table.units import check_units


def read_table(path: Path, settings: ReadSettings, *, truth: bool = True) -> Recording:
    with open_sheet(path, settings.column) as sheet:
        columns = sheet.header.to_read(truth, sheet.notes)
        rows, scans = _scans(sheet, columns, path.parent, settings.packets)
        if not scans:
            raise SspError("it has a header but no scans")
        check_units(rows, scans, columns)
    true, odometry = (rows[list(names)].to_numpy().tolist() for names in (TRUTH[:3], ODOMETRY))
    samples = map(
        Sample,
        scans,
        (None if math.isnan(x + y) else Pose(x, y, yaw) for x, y, yaw in true),
        rows["floor"].fillna(NO_FLOOR).astype(int).tolist(),
        (None if math.isnan(sum(pose)) else Pose(*pose) for pose in odometry),
        rows["run"].tolist(),
        rows["room"].tolist(),
    )
    notes = sheet.notes[:9] + [f"and {len(sheet.notes) - 9} more notes"] * (len(sheet.notes) > 9)
    return Recording(tuple(samples), source=str(path), notes=tuple(notes))


def _scans(
    sheet: Sheet, columns: Mapping[str, Column], folder: Path, packets: int
) -> tuple[pd.DataFrame, Sequence[Scan]]:
    """The scans, and a row of fields for each."""
    header = sheet.header
    shared = next((field for field in ("scan", "time") if field in columns), "place")
    parts, readings = _blocks(sheet, columns, shared)
    if not parts:
        return pd.DataFrame(), []
    if "bssid" in columns:  # before the rows are joined, which doubles their memory
        check_scans(pd.concat([part[shared] for part in parts]).nunique())
    rows = pd.concat(parts)
    if "file" in columns:
        from ssp_localization.formats.table.csi import csi_scans  # the sources are slow to import

        found = list(csi_scans(rows, folder, packets, sheet.notes))
        return rows.loc[[line for line, _ in found]], [scan for _, scan in found]
    if "bssid" in columns:
        rows, readings = long_scans(rows, shared, sheet.notes)
    if rows["time"].isna().all():
        rows = rows.assign(time=np.arange(len(rows), dtype=float))
    elif "user_id" in header.fields and "run" not in columns:  # many people's scans, in no order
        rows = rows.assign(run=(~(rows["time"].diff() > 0)).cumsum().astype(str))
    each = zip(rows["time"].tolist(), rows["device"].tolist(), readings, strict=True)
    return rows, [RssiScan(t, names, dbm, device=d, ranges=m) for t, d, (names, dbm, m) in each]


def _blocks(
    sheet: Sheet, columns: Mapping[str, Column], shared: str
) -> tuple[list[pd.DataFrame], list[Any]]:
    """The fields of each block of rows and, in a wide table, the readings of each row."""
    header, levels = sheet.header, values.Levels()
    others = {field: column for field, column in columns.items() if field != "rssi"}
    parts, readings = [], list[Any]()
    for cells in sheet.blocks():
        parts.append(part := values.fields(cells, others))
        if "bssid" not in columns:
            readings += _wide_scans(cells, header, levels)
            continue
        part["rssi"] = levels.read(cells, [columns["rssi"]])[:, 0]
        if shared == "place":  # compared as text, since the truth may not be read
            places = [c.place for f, c in header.fields.items() if f in ("x", "y", "floor")]
            part["place"] = list(map(str, cells[places].to_numpy().tolist()))
    levels.conclude(sheet.notes)
    return parts, readings


def _wide_scans(cells: pd.DataFrame, header: Header, levels: values.Levels) -> Iterator[Any]:
    """Each row's BSSIDs, levels and ranges."""
    heard = _filled(levels.read(cells, header.levels), header.levels)
    metres = values.numbers(cells, header.ranges) * [c.scale("range") for c in header.ranges]
    for scan, (bssids, ranges) in zip(heard, _filled(metres, header.ranges), strict=True):
        yield *scan, dict(zip(bssids, ranges.tolist(), strict=True))


def _filled(cells: Floats, columns: Sequence[Column]) -> Iterator[tuple[tuple[str, ...], Floats]]:
    """For each row, the names and values of the columns that have one."""
    rows, places = np.nonzero(~np.isnan(cells))
    names, kept = np.array([c.name for c in columns], object)[places].tolist(), cells[rows, places]
    starts = np.searchsorted(rows, np.arange(len(cells) + 1)).tolist()
    return ((tuple(names[a:b]), kept[a:b]) for a, b in pairwise(starts))
