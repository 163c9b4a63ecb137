"""Remembering the robot's pose across restarts and power cuts."""

from __future__ import annotations

import math
import os
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate
from ssp_localization.core.pose import Pose, wrap_angle
from ssp_localization.formats.pose_file import RememberedPose, read_pose_file, write_pose_file
from ssp_localization.ros.localizer.parameters import LocalizerParameters
from ssp_localization.ros.node import SspNode
from ssp_localization.tracking.start import Start
from ssp_localization.tracking.steering import ORIGIN

# The file is written again after this much motion, which is what a power cut can lose.
SHIFT, TURN = 0.25, math.radians(5)  # m, rad


class PoseMemory:
    """A thread writes the file, since a slow memory card must not hold up the transform."""

    def __init__(self, node: SspNode[LocalizerParameters], frame: str, path: Path) -> None:
        self._node, self._frame, self._path = node, frame, path
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._stored: RememberedPose | None = None
        self._problem = ""
        try:
            self._stored = read_pose_file(path) if path.exists() else None
        except (SspError, OSError) as error:
            self._problem = str(error)  # and the file stays, since it may be something else
            node.get_logger().error(f"no pose is remembered: {error}")

    def recall(self, odometry: Pose) -> Start | None:
        """Unless the odometry shows that the robot drove on. At its origin, it has restarted."""
        stored = self._stored
        if not stored or stored.frame != self._frame:
            return None
        pose = stored.pose.compose(stored.odometry.step_to(odometry))
        if _differ(stored.odometry, odometry):
            if odometry.distance_to(ORIGIN) > SHIFT:
                return None
            pose, self._stored = stored.pose, stored._replace(odometry=odometry)
        return Start("the remembered pose", pose, stored.covariance, stored.floor)

    def keep(self, estimate: Estimate, odometry: Pose) -> None:
        """Store the estimate of a robot that is ready, if the file is out of date."""
        assert estimate.pose is not None
        if self._problem or (self._writing and not self._writing.done()):
            return
        stored = self._stored
        if stored and not (
            _differ(stored.pose, estimate.pose) or _differ(stored.odometry, odometry)
        ):
            return
        _, pose, covariance, floor = Start.at(estimate)
        self._stored = RememberedPose(pose, covariance, floor, self._frame, odometry)
        self._submit(write_pose_file, self._stored, self._path)

    def forget_if_moved(self, odometry: Pose) -> None:
        """For a robot that is not ready."""
        if self._stored and _differ(self._stored.odometry, odometry):
            self.forget()

    def forget(self) -> None:
        if self._stored:
            self._stored = None
            self._submit(self._path.unlink, True)

    def close(self) -> None:
        self._writer.shutdown()

    def _submit(self, *work: Any) -> None:
        self._writing = self._writer.submit(*work)
        self._writing.add_done_callback(self._report_failure)

    def _report_failure(self, done: Future[None]) -> None:
        if error := done.exception():
            text = f"the pose is not remembered: {error}"
            self._node.get_logger().error(text, throttle_duration_sec=60.0)


def pose_file_of(node: SspNode[LocalizerParameters]) -> Path | None:
    """By default each namespace and map has its own, if the robot navigates on the localizer."""
    settings = node.settings
    if settings.pose_file:
        return None if settings.pose_file == "none" else Path(settings.pose_file).expanduser()
    if not (settings.broadcast_tf or settings.auto_seed):
        return None
    radio_map = settings.map_file.absolute()
    owner = zlib.crc32(os.fsencode(f"{node.get_fully_qualified_name()} {radio_map}"))
    home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
    return home / "ssp_localization" / f"{radio_map.stem}-{owner:08x}.pose"


def _differ(first: Pose, second: Pose) -> bool:
    return first.distance_to(second) > SHIFT or abs(wrap_angle(first.yaw - second.yaw)) > TURN
