"""What the converters share: finding files, interpolating poses and naming access points."""

from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ssp_localization.core.errors import SspError

# The survey and the runs. A row is a scan. An access point's levels (dBm, NaN if not heard) stand
# under any label, and its ranges (m) under that label after RANGE.
Site = tuple[pd.DataFrame, pd.DataFrame]
FACTS = ["run", "time", "x", "y", "yaw", "floor", "odom_x", "odom_y", "odom_yaw"]
RANGE = "range:"


def find(folder: Path, pattern: str) -> list[Path]:
    """The files that match, in order of name."""
    paths = sorted(folder.glob(pattern), key=str)
    if not paths:
        raise SspError(f"{folder / pattern} is absent; see docs/data.md for where to get it")
    return paths


def by_time(rows: Mapping[float, Mapping[str, float]]) -> pd.DataFrame:
    """A table indexed by time, with its columns in the order in which they first appear."""
    return pd.DataFrame(list(rows.values()), index=list(rows))


def interpolate(poses: pd.DataFrame, times: pd.Index) -> pd.DataFrame:
    """The poses at those of `times` that they span. Both are indexed by time."""
    times = times[(times >= poses.index[0]) & (times <= poses.index[-1])]
    return pd.DataFrame({c: np.interp(times, poses.index, poses[c]) for c in poses}, index=times)


def as_run(name: str, scans: pd.DataFrame) -> pd.DataFrame:
    """Scans that are indexed by time (s), as a run that starts at 0."""
    facts = pd.DataFrame({"run": name, "time": scans.index - scans.index.min()}, index=scans.index)
    return pd.concat([facts, scans], axis=1)


def stack(runs: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(runs, ignore_index=True, sort=False)


def scan_tables(site: Site) -> Site:
    """The tables as the product reads them, without empty scans or access points never heard.

    Every site's access points get the same made-up addresses, so that one site's scans can be
    offered to another's map.
    """
    heard = dict.fromkeys(c for table in site for c in table.columns[table.notna().any()])
    labels = dict.fromkeys(
        c.removeprefix(RANGE) if isinstance(c, str) else c for c in heard if c not in FACTS
    )
    addresses: dict[Hashable, str] = {
        c: f"02:00:00:00:{n >> 8:02x}:{n & 255:02x}" for n, c in enumerate(labels)
    }
    survey, runs = (_scan_table(table, addresses) for table in site)
    return survey, runs


def _scan_table(table: pd.DataFrame, addresses: dict[Hashable, str]) -> pd.DataFrame:
    facts = table.filter(FACTS).round(3)
    levels = table.filter(addresses).rename(columns=addresses).dropna(axis=1, how="all").round()
    ranged = {f"{RANGE}{label}": RANGE + address for label, address in addresses.items()}
    ranges = table.filter(ranged).rename(columns=ranged).round(2)
    is_heard = levels.notna().any(axis=1) | ranges.notna().any(axis=1)
    return pd.concat([facts, levels, ranges], axis=1)[is_heard]
