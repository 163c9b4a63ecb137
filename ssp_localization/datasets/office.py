"""intel/WiFi-Location-Core-PE-and-Measurement-Database: Wi-Fi RTT ranges, one on each line."""

from pathlib import Path

import pandas as pd

from ssp_localization.datasets.tables import RANGE, Site, find, stack

LONGEST_SCAN = 0.5  # s
COLUMNS = {0: "time", 1: "x", 2: "y", 4: "metres", 8: "responder"}


def convert(source: Path) -> Site:
    return _drive(source, 2), stack(_drive(source, number) for number in (1, 3))


def _drive(source: Path, number: int) -> pd.DataFrame:
    """A scan ends after half a second, or where a responder would answer for the second time."""
    (path,) = find(source, f"FtmPE/data/Office{number}_80MHz/Office{number}_80MHz.csv")
    ranges = pd.read_csv(path, header=None)[list(COLUMNS)].rename(columns=COLUMNS)
    starts, answered = [ranges.time[0]], set[int]()
    for responder, time in zip(ranges.responder, ranges.time, strict=True):
        is_new = responder in answered or time - starts[-1] > LONGEST_SCAN
        answered = {responder} if is_new else answered | {responder}
        starts.append(time if is_new else starts[-1])
    ranges["scan"] = starts[1:]
    metres = ranges.pivot_table("metres", "scan", "responder").add_prefix(RANGE)
    facts = ranges.groupby("scan")[["time", "x", "y"]].mean()
    return facts.assign(run=f"office{number}").join(metres)
