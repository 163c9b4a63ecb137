"""RMiyagusuku/ros-wifi-localization: a robot's ROS 1 messages, pickled by Python 2."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ssp_localization.core.pose import wrap_angle
from ssp_localization.datasets.tables import FACTS, Site, as_run, by_time, find, interpolate

SWEEP = 8  # scans of one second


class Message(list[Any]):
    """Any ROS 1 message, as the list of its fields."""

    def __setstate__(self, fields: list[Any]) -> None:
        self.extend(fields)


class MessageUnpickler(pickle.Unpickler):
    """Imports nothing that a file names, so it needs no ROS and runs no code of the file's."""

    def find_class(self, module: str, name: str) -> type[Message]:
        return Message


def convert(source: Path, drives: tuple[str, str]) -> Site:
    survey, run = (_drive(source, name) for name in drives)
    return survey, run


def as_sweeps(source: Path, drives: tuple[str, str]) -> Site:
    """As an ordinary scanner hears them: each access point in one second of every sweep."""
    survey, run = map(_swept, convert(source, drives))
    return survey, run


def _swept(drive: pd.DataFrame) -> pd.DataFrame:
    count = len(drive) // SWEEP
    levels = drive.drop(columns=FACTS, errors="ignore")
    rows = SWEEP * np.arange(count)[:, None] + np.arange(levels.shape[1]) % SWEEP
    heard = pd.DataFrame(np.take_along_axis(levels.to_numpy(), rows, 0), columns=levels.columns)
    middles = drive.filter(FACTS).iloc[SWEEP // 2 :: SWEEP][:count]
    return middles.reset_index(drop=True).join(heard)


def _drive(source: Path, name: str) -> pd.DataFrame:
    """A scan has the mean level of each access point's beacons, and the poses at its middle."""
    scans = {
        start_ns / 1e9 + duration_ms / 2e3: {
            bssid: np.mean(beacons) for bssid, (beacons,) in zip(bssids, data, strict=True)
        }
        for start_ns, duration_ms, bssids, _, data in _messages(source, f"{name}rss")
    }
    amcl = [(header, pose) for header, (pose, _) in _messages(source, f"{name}poses")]
    truth = _poses_at(amcl, pd.Index(list(scans)))
    odometry = _poses_at(_messages(source, f"{name}odom"), truth.index).add_prefix("odom_")
    return as_run(name, truth.join([odometry, by_time({t: scans[t] for t in truth.index})]))


def _poses_at(stamped_poses: list[Any], times: pd.Index) -> pd.DataFrame:
    rows = [
        (seconds + nanoseconds / 1e9, x, y, 2 * np.arctan2(qz, qw))
        for (_, (seconds, nanoseconds), _), ((x, y, _), (_, _, qz, qw)) in stamped_poses
    ]
    poses = pd.DataFrame(rows, columns=["time", "x", "y", "yaw"]).set_index("time")
    poses = interpolate(poses.assign(yaw=np.unwrap(poses.yaw)), times)
    return poses.assign(yaw=wrap_angle(poses.yaw))


def _messages(source: Path, name: str) -> list[Message]:
    (path,) = find(source, f"tests/bags/processed_data/{name}.p")
    with path.open("rb") as file:
        return MessageUnpickler(file, encoding="latin-1").load()
