"""A row a reading, with `bssid` and `rssi` columns."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import normalize_bssid

_OTHER_RADIOS = ("BLE", "BT", "CDMA", "GSM", "LTE", "NR", "UMTS", "WCDMA")


class _Group(NamedTuple):
    key: tuple[Any, ...]
    line: int  # its first
    levels: dict[str, float]


def long_scans(rows: pd.DataFrame, shared: str, notes: list[str]) -> tuple[pd.DataFrame, list[Any]]:
    """Each scan's first row and its readings. Its rows agree in `shared`: scan, time or place."""
    if "type" in rows and (other := rows["type"].str.upper().isin(_OTHER_RADIOS)).any():
        notes.append(f"{other.sum()} rows of cell towers and Bluetooth are left out")
        rows = rows[~other]
    for field, needed in ((shared, shared != "place"), ("bssid", rows["rssi"].notna())):
        if (empty := needed & (rows[field].isna() | (rows[field] == ""))).any():
            raise SspError(f"line {empty.idxmax()} lacks its {field}; fill in every row")
    groups: list[_Group] = []
    keys = zip(*(rows[field].tolist() for field in ("run", "device", shared)), strict=True)
    names = map(normalize_bssid, rows["bssid"].tolist())
    for line, key, bssid, level in zip(rows.index, keys, names, rows["rssi"], strict=True):
        if (
            not groups
            or key != groups[-1].key
            or (shared == "place" and bssid in groups[-1].levels)
        ):
            groups.append(_Group(key, line, {}))
        _, first, heard = groups[-1]
        if bssid in heard and any(abs(rows.at[line, c] - rows.at[first, c]) > 0 for c in "xy"):
            raise SspError(f"line {line} has the {shared} of a scan elsewhere; give each its own")
        heard[bssid] = np.fmax(level, heard[bssid]) if bssid in heard else level
    groups = groups if shared == "place" else _reunited(groups, rows)
    alone = [min(group.levels) for group in groups if len(group.levels) == 1]
    if len(alone) > 0.9 * len(groups) and len(set(alone)) > 2:
        raise SspError(
            "nearly every row forms a scan of its own; give the rows of one scan the same time, "
            "or name the column that numbers the scans with --column scan=TITLE"
        )
    scans = ({bssid: level for bssid, level in g.levels.items() if level < 0} for g in groups)
    readings: list[Any] = [(tuple(scan), np.array([*scan.values()], float), {}) for scan in scans]
    return rows.loc[[group.line for group in groups]], readings


def _reunited(groups: list[_Group], rows: pd.DataFrame) -> list[_Group]:
    """Join the rows of scans that sorting, by BSSID say, has torn apart."""
    if len({group.key for group in groups}) == len(groups):
        return groups
    scans: dict[tuple[Any, ...], _Group] = {}
    for group in groups:
        scan = scans.setdefault(group.key, group._replace(levels={}))
        if not scan.levels.keys().isdisjoint(group.levels):
            return groups  # the numbers start again, so these are different scans
        scan.levels.update(group.levels)
    runs = {run: rank for rank, run in enumerate(rows["run"].unique())}
    times = rows["time"].fillna(pd.to_numeric(rows.get("scan", 0), errors="coerce"))
    return sorted(scans.values(), key=lambda scan: (runs[scan.key[0]], times[scan.line]))
