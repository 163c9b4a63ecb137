"""The data sets by name. docs/data.md has their sources and credits."""

import gzip
from collections.abc import Callable
from functools import partial
from pathlib import Path
from pickle import UnpicklingError

import pandas as pd
from scipy.io.matlab import MatReadError

from ssp_localization.core.errors import SspError
from ssp_localization.datasets import (
    competition,
    flat,
    hall,
    library,
    logs,
    office,
    robot,
    rtt,
    surimi,
    wifine,
)
from ssp_localization.datasets.tables import Site, scan_tables

_ROBOT, _RTT = "ros-wifi-localization", "RTT-Indoor-localization-data-set"
_MALL = "indoor-location-competition-20"
_CORRIDOR, _LOOP = ("b14test1", "b14test2"), ("b24test2", "b24test3")

# The folder of each published copy, and the converter that reads it.
SITES: dict[str, tuple[str, Callable[[Path], Site]]] = {
    "robot-corridor": (_ROBOT, partial(robot.convert, drives=_CORRIDOR)),
    "robot-loop": (_ROBOT, partial(robot.convert, drives=_LOOP)),
    "robot-corridor-sweeps": (_ROBOT, partial(robot.as_sweeps, drives=_CORRIDOR)),
    "robot-loop-sweeps": (_ROBOT, partial(robot.as_sweeps, drives=_LOOP)),
    "three-floors": ("WiFine", wifine.convert),
    "grid-walk": ("SURIMI", partial(surimi.walk, name="DSI1")),
    "few-aps": (_RTT, rtt.MALL.convert),
    "few-aps-ranges": (_RTT, rtt.MALL._replace(has_ranges=True).convert),
    "few-aps-lane-ranges": (_RTT, rtt.MALL._replace(has_ranges=True, run_phone=24).convert),
    "few-aps-room": (_RTT, rtt.Laps("Conference Room", (1, 2, 3), (4, 5)).convert),
    "few-aps-aisle": (_RTT, rtt.Laps("Library", (2, 4, 5), (6,)).convert),
    "mall-floor": (_MALL, partial(competition.convert, floor="site1/F2")),
    "mall-floor-2": (_MALL, partial(competition.convert, floor="site2/F6")),
    "mall-floor-3": (_MALL, partial(competition.convert, floor="site2/F2")),
    "two-years": ("long-term-uji-indoor-localization-public-dataset", library.convert),
    "flat-ble": ("ble-rss-fingerprints-calib2021", flat.bluetooth),
    "hall-ble": ("Position-Annotated-BLE-RSSI-Dataset", hall.convert),
    "office-ranges": ("WiFi-Location-Core-PE-and-Measurement-Database", office.convert),
    **{
        f"lone-{name.lower()}": ("SURIMI", partial(surimi.lone_scans, name=name))
        for name in ("LIB2", "TUT1", "TUT2", "TUT3", "TUT6", "UJI1")
    },
    "lone-hand": ("dae-fingerprints-2025", flat.hand_held),
}
LOGS = {"csi/spots": logs.spots, "csi/captures": logs.captures, "scans": logs.iw_scans}

_DAMAGED = (EOFError, LookupError, ValueError, MatReadError, UnpicklingError)


def converted(name: str, sources: Path, note: Callable[[str], None]) -> dict[Path, bytes]:
    """The files of one data set, by their paths within the data folder."""
    if name in LOGS:
        return {Path(name, file): content for file, content in LOGS[name](sources).items()}
    if name not in SITES:
        raise SspError(f"there is no such data set; choose from {', '.join([*SITES, *LOGS])}")
    folder, convert = SITES[name]
    try:
        survey, runs = scan_tables(convert(sources / folder))
    except _DAMAGED as error:
        cause = f"{sources / folder} is not as published ({error!r})"
        raise SspError(f"{cause}; get it again") from error
    note(f"{name}: {len(survey):,} survey scans, {len(runs):,} run scans")
    tables = {"survey.csv.gz": survey, "runs.csv.gz": runs}
    return {Path("sites", name, file): _compressed(table) for file, table in tables.items()}


def _compressed(table: pd.DataFrame) -> bytes:
    """Undated, so that a second conversion gives the same bytes."""
    return gzip.compress(table.to_csv(index=False, float_format="%.15g").encode(), 6, mtime=0)
