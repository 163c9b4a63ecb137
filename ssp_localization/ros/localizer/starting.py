"""A start without help: from the remembered pose or the dock, once the scans confirm it."""

from __future__ import annotations

import math

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.scan import Scan
from ssp_localization.core.site import SiteLayout
from ssp_localization.ros.localizer.memory import PoseMemory, pose_file_of
from ssp_localization.ros.localizer.parameters import LocalizerParameters
from ssp_localization.ros.node import SspNode
from ssp_localization.ros.parameters import numbers_in
from ssp_localization.tracking.localizer import Localizer
from ssp_localization.tracking.start import Start, StartCheck

DOCK_COVARIANCE = np.diag([0.1, 0.1, math.radians(3)]) ** 2  # how well a robot sits in its dock
STANDING = 1.0  # m from its first odometry, within which the scans count as those of the start


class Starting:
    def __init__(
        self,
        node: SspNode[LocalizerParameters],
        frame: str,
        localizer: Localizer,
        layout: SiteLayout,
    ) -> None:
        self._node, self._localizer = node, localizer
        self._dock = dock_of(node.settings.dock, layout) if node.settings.dock else None
        path = pose_file_of(node)
        self._memory = PoseMemory(node, frame, path) if path else None
        self._first_odometry: Pose | None = None
        self._check: StartCheck | None = None

    def add_odometry(self, reported: Pose) -> None:
        """Only the first counts."""
        if self._first_odometry:
            return
        self._first_odometry = reported
        remembered = self._memory.recall(reported) if self._memory else None
        if starts := [start for start in (remembered, self._dock) if start]:
            self._check = StartCheck(self._localizer.radio_map, self._localizer.settings, starts)

    def confirm(self, scan: Scan, odometry: Pose) -> Start | None:
        """The start that this scan confirms, if any, moved on to its odometry."""
        if not (self._check and self._first_odometry):
            return None
        if self._check.has_failed or self._first_odometry.distance_to(odometry) > STANDING:
            self._node.get_logger().warning("the scans do not confirm where the robot was expected")
            self.forget()
        elif start := self._check.add(scan):
            moved = self._first_odometry.step_to(odometry)
            return start._replace(pose=start.pose.compose(moved))
        return None

    def give_up(self) -> None:
        """The pose has come from elsewhere."""
        self._check = None

    def remember(self, estimate: Estimate | None, reported: Pose) -> None:
        """`estimate` is None while the robot is not ready."""
        if self._memory and estimate:
            self._memory.keep(estimate, reported)
        elif self._memory:
            self._memory.forget_if_moved(reported)

    def forget(self) -> None:
        self.give_up()
        if self._memory:
            self._memory.forget()

    def close(self) -> None:
        if self._memory:
            self._memory.close()


def dock_of(text: str, layout: SiteLayout) -> Start:
    """From `X Y YAW`, with an optional floor, or from the name of one of the site's points."""
    if not (numbers := numbers_in(text)):
        point = layout.point(text)
        if point.yaw is None:
            raise SspError(f"the dock {point.name!r} needs a heading in the site file")
        return Start("the dock", point.pose, DOCK_COVARIANCE, point.floor)
    if len(numbers) not in (3, 4):
        raise SspError(f"dock must be `X Y YAW`, `X Y YAW FLOOR` or a point's name, not {text!r}")
    x, y, yaw, floor, *_ = *numbers, NO_FLOOR
    return Start("the dock", Pose(x, y, yaw), DOCK_COVARIANCE, int(floor))
