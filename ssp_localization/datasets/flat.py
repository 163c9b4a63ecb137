"""Kolakowski's two data sets from a flat, each surveyed by a robot with a laser."""

from pathlib import Path

import numpy as np
import pandas as pd

from ssp_localization.datasets.tables import Site, find, stack

PAUSE = 60.0  # s between two scans, beyond which the second begins another drive
COMMANDS = {  # the speed in m/s and the turn rate in rad/s while each lasts
    "forward": (0.28, 0.0),
    "reverse": (-0.28, 0.0),
    "left": (0.0, 1.309),
    "right": (0.0, -1.428),
    "stop": (0.0, 0.0),
}


def bluetooth(source: Path) -> Site:
    """marckolak/ble-rss-fingerprints-calib2021"""
    survey = _scans(source, "calibration/calibration_df.csv")
    drives = survey.groupby((survey.time.diff() > PAUSE).cumsum() + 1)
    return (
        stack(_driven(source, scans, f"calib{n}", f"calibration/calib{n}") for n, scans in drives),
        _driven(source, _scans(source, "tests/test_robot_df.csv"), "test", "tests/test_robot"),
    )


def hand_held(source: Path) -> Site:
    """marckolak/dae-fingerprints-2025. Each scan of the phone in a hand is a run of its own."""
    survey, test = (
        pd.read_csv(find(source, name)[0]).drop(columns="theta", errors="ignore")
        for name in ("robot_fingerprints.csv", "signatures_user.csv")
    )
    return survey, test.assign(run=[f"scan{row}" for row in test.index])


def _scans(source: Path, name: str) -> pd.DataFrame:
    table = pd.read_csv(find(source, name)[0])
    return table[["x", "y"]].assign(time=table.ts / 1e9).join(table.filter(like="rssi_"))


def _driven(source: Path, scans: pd.DataFrame, run: str, prefix: str) -> pd.DataFrame:
    """With odometry from the motor commands, since the robot has no wheel encoders."""
    (path,) = find(source, f"{prefix}_motion.txt")
    log = pd.read_csv(path, names=["time", "command", "power"])
    speed, turn_rate = np.array([COMMANDS[command] for command in log.command])[:-1].T
    seconds = np.diff(log.time)
    yaw = np.append(0, np.cumsum(turn_rate * seconds))
    position = np.append(0, np.cumsum(speed * seconds * np.exp(1j * yaw[:-1])))
    x, y, yaw = (
        np.interp(scans.time, log.time, each) for each in (position.real, position.imag, yaw)
    )
    return scans.assign(run=run, odom_x=x, odom_y=y, odom_yaw=np.angle(np.exp(1j * yaw)))
