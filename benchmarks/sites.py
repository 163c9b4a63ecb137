"""The public sites that the benchmarks run on. docs/data.md credits them."""

import os
import sys
from pathlib import Path

from ssp_localization.core.recording import Recording
from ssp_localization.formats.recordings import read_recording

DATA = Path(os.environ.get("SSP_DATA", Path(__file__).resolve().parents[2] / "shared"))

# The carrier's top speed in m/s: the one setting that differs between sites.
SITES = {
    "robot-corridor": 0.5,
    "robot-loop": 0.5,
    "three-floors": 0.7,
    "grid-walk": 4.0,
    "few-aps": 0.3,
    "mall-floor": 2.0,
    "two-years": 1.0,
}
SHORT_LIST = dict(list(SITES.items())[:5])  # for the slow benchmarks
ROBOT_SITES = ("robot-corridor", "robot-loop")
LONE_SITES = ("lone-lib2", "lone-tut1", "lone-tut2", "lone-tut3", "lone-tut6", "lone-uji1")
LONE_SITES += ("lone-hand",)

# Every site whose runs are walks or drives, with the sensors that it has beside RSSI.
SITES_WITH_RUNS = {
    "robot-corridor": ("odometry",),
    "robot-loop": ("odometry",),
    "robot-corridor-sweeps": ("odometry",),
    "robot-loop-sweeps": ("odometry",),
    "three-floors": (),
    "grid-walk": (),
    "few-aps": (),
    "few-aps-ranges": ("ranges",),
    "few-aps-lane-ranges": ("ranges",),
    "few-aps-room": (),
    "few-aps-aisle": (),
    "mall-floor": (),
    "mall-floor-2": (),
    "mall-floor-3": (),
    "two-years": (),
    "flat-ble": ("odometry",),
    "hall-ble": (),
    "office-ranges": ("ranges",),
}
# A third of the sites. Look at these only when a design is finished.
HELD_OUT = (
    *("robot-loop-sweeps", "few-aps-aisle", "mall-floor-3", "hall-ble"),
    *("lone-lib2", "lone-tut2", "lone-tut6", "lone-uji1"),
)


def read_site(name: str) -> tuple[Recording, Recording]:
    """The site's survey and its runs."""
    folder = DATA / "sites" / name
    if not folder.is_dir():
        sys.exit(f"skipped: {folder} is absent; set SSP_DATA to the folder of public data sets")
    return read_recording(folder / "survey.csv.gz"), read_recording(folder / "runs.csv.gz")
