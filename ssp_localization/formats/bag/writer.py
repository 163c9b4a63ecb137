"""From a recording to a bag that `ros2 bag play` takes."""

from __future__ import annotations

import math
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.progress import progress
from ssp_localization.core.recording import Recording, Sample, end_to_end
from ssp_localization.core.scan import FULL, Scan
from ssp_localization.formats.atomic import atomic_write
from ssp_localization.formats.bag import types
from ssp_localization.formats.messages import split_stamp

METADATA_VERSION: Final = 8  # the newest that Humble can parse


def write_bag(recording: Recording, folder: Path, storage: str) -> None:
    if folder.exists():
        raise SspError(f"{folder} exists, and a bag is never overwritten; name a new folder")
    if storage.upper() not in StoragePlugin.__members__:
        raise SspError(f"a bag's storage is sqlite3 or mcap, not {storage!r}")
    stamps = end_to_end(recording.stamps, (sample.run for sample in recording))
    if not ((stamps >= 0) & (stamps < 2**31)).all():
        raise SspError(f"{recording.source} has times that ROS cannot hold; use 0 to 2^31 s")
    # All scans share one topic, since a fast replay keeps the order only within a topic.
    full = any(scan.needs_full_message for scan in recording.scans)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".ssp-", dir=folder.parent) as scratch:
        draft, plugin = Path(scratch, folder.name), StoragePlugin[storage.upper()]
        with Writer(draft, version=METADATA_VERSION, storage_plugin=plugin) as writer:
            for sample, stamp in zip(progress(recording, "writing"), stamps.tolist(), strict=True):
                for topic, message in _messages(sample, stamp, recording.frame or "map", full):
                    write_message(writer, topic, stamp, message)
        draft.rename(folder)


def write_bag_file(recording: Recording, path: Path) -> None:
    suffix = path.suffix.lower()
    with TemporaryDirectory(prefix="ssp-bag-") as scratch, atomic_write(path) as file:
        folder = Path(scratch, "bag")
        write_bag(recording, folder, "mcap" if suffix == ".mcap" else "sqlite3")
        with next(folder.glob(f"*{suffix}")).open("rb") as storage:
            shutil.copyfileobj(storage, file)


def write_message(writer: Writer, topic: str, stamp: float, message: Any) -> None:
    store, kind = types.typestore(), message.__msgtype__
    known = next((c for c in writer.connections if c.topic == topic), None)
    connection = known or writer.add_connection(topic, kind, typestore=store)
    whole, nanoseconds = split_stamp(stamp)
    writer.write(connection, whole * 10**9 + nanoseconds, store.serialize_cdr(message, kind))


def new(kind: str, *fields: Any) -> Any:
    """A message of the type `package/Name`, from its fields in order."""
    package, *_, name = kind.split("/")
    return types.typestore().types[f"{package}/msg/{name}"](*fields)


def header(stamp: float, frame: str = "") -> Any:
    return new("std_msgs/Header", new("builtin_interfaces/Time", *split_stamp(stamp)), frame)


def scan_message(stamp: float, scan: Scan, full: bool = False) -> Any:
    def ours(name: str, **fields: Any) -> Any:
        return types.typestore().types[types.OURS + name](**fields)

    return scan.as_message(ours, header(stamp), full)


def odometry_message(stamp: float, pose: Pose, frame: str) -> Any:
    """An unknown yaw becomes 0, with an infinite variance."""
    half = 0.0 if math.isnan(pose.yaw) else pose.yaw / 2
    position = new("geometry_msgs/Point", pose.x, pose.y, 0.0)
    orientation = new("geometry_msgs/Quaternion", 0.0, 0.0, math.sin(half), math.cos(half))
    still, zeros = new("geometry_msgs/Vector3", 0.0, 0.0, 0.0), np.zeros(36)
    covariance = np.append(zeros[:-1], math.inf if math.isnan(pose.yaw) else 0.0)
    return new(
        types.ODOMETRY,
        header(stamp, frame),
        "base_link",
        new(
            "geometry_msgs/PoseWithCovariance",
            new("geometry_msgs/Pose", position, orientation),
            covariance,
        ),
        new("geometry_msgs/TwistWithCovariance", new("geometry_msgs/Twist", still, still), zeros),
    )


def _messages(sample: Sample, stamp: float, frame: str, full: bool) -> Iterator[tuple[str, Any]]:
    """Poses first, so that a node has them when the scan arrives."""
    if sample.odometry:
        yield "/odom", odometry_message(stamp, sample.odometry, "odom")
    if sample.pose:
        yield "/ground_truth", odometry_message(stamp, sample.pose, frame)
    yield f"/{sample.scan.topic}{FULL * full}", scan_message(stamp, sample.scan, full)
