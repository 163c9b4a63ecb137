"""From fixes and odometry to the pose that a robot steers by, and whether it may."""

import math
from dataclasses import replace

from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import Pose, wrap_angle
from ssp_localization.tracking.localizer import Localizer
from ssp_localization.tracking.readiness import (
    ENTRY_SHARE,
    Readiness,
    ReadinessMonitor,
    ReadinessSettings,
)
from ssp_localization.tracking.steering import SmoothPose


class Guidance:
    """`now` is when an input arrives, in seconds on any one clock; stamps may be on another."""

    def __init__(self, localizer: Localizer) -> None:
        self._localizer, self._monitor, self._smooth = localizer, ReadinessMonitor(), SmoothPose()
        self._odometry: tuple[float, Pose] | None = None  # the latest, with its stamp
        self._steering_limits: ReadinessSettings | None = None  # None while a laser steers
        self.reset()

    def reset(self, is_given: bool = False) -> None:
        """Call it when the localizer was reset, or was given a pose."""
        self._monitor.reset(is_given)
        self._smooth.reset()
        self.readiness = Readiness("waiting for a scan")
        self.predicted: Estimate | None = None  # for the latest odometry, as of the latest `judge`
        self._predicted_at: Pose | None = None  # that odometry
        self._is_bridging = False  # by dead reckoning, over fixes that are too uncertain

    def add_fix(self, now: float, fix: Estimate) -> None:
        self._is_bridging = self._can_bridge(fix)
        if not self._is_bridging:
            self._monitor.add_fix(now, fix)
        if fix.status is Status.RELOCALIZED:
            self._smooth.reset()

    def add_odometry(self, now: float, stamp: float, pose: Pose) -> None:
        before_stamp, before = self._odometry or (math.nan, pose)
        if stamp != before_stamp:  # a frozen driver repeats itself
            self._monitor.add_odometry(now, before.distance_to(pose))
        self._odometry = stamp, pose

    def judge(
        self, now: float, limits: ReadinessSettings, laser_pose: Pose | None = None
    ) -> Readiness:
        """Beside AMCL, `laser_pose` is its pose at the latest odometry."""
        in_use, self._steering_limits = laser_pose, None if laser_pose else limits
        if self._odometry:
            self.predicted, self._predicted_at = self._predict(*self._odometry), self._odometry[1]
            if self.readiness.ready:
                in_use = laser_pose or self._smooth.at(self._odometry[1])
        self.readiness = self._monitor.judge(now, limits, self.predicted, in_use, bool(laser_pose))
        return self.readiness

    def steer(self, now: float, limits: ReadinessSettings) -> Pose | None:
        """Judge, and give the smooth pose at the latest odometry if the robot is ready."""
        was_ready = self.readiness.ready
        if not self.judge(now, limits).ready:
            return None
        assert self._odometry
        assert self.predicted
        assert self.predicted.pose
        (stamp, odometry), target = self._odometry, self.predicted.pose
        if not was_ready and _is_elsewhere(self._smooth.at(odometry) or target, target, limits):
            self._smooth.reset()
        return self._smooth.approach(stamp, odometry, target)

    def _can_bridge(self, fix: Estimate) -> bool:
        """Whether to treat a fix as a missing scan, because it is too uncertain but close by.

        The tracker often considers a skid for a few scans and then rejects it. A real skid soon
        takes the fix away from the predicted pose.
        """
        limits, predicted = self._steering_limits, self.predicted
        if not (self.readiness.ready and limits and fix.pose and predicted and predicted.pose):
            return False
        is_close = fix.pose.distance_to(predicted.pose) < limits.ready_deviation
        is_same_track = fix.floor == predicted.floor and fix.status is not Status.RELOCALIZED
        return is_close and is_same_track and not limits.admit(fix)

    def _predict(self, stamp: float, odometry: Pose) -> Estimate | None:
        latest = self.predicted if self._is_bridging and self.readiness.ready else None
        if latest and latest.pose and self._predicted_at:
            pose = latest.pose.compose(self._predicted_at.step_to(odometry))
            return replace(latest, stamp=stamp, pose=pose)
        return self._localizer.predict(stamp, odometry)


def _is_elsewhere(pose: Pose, target: Pose, limits: ReadinessSettings) -> bool:
    """Whether the robot was relocalized while it was not ready."""
    turn = math.degrees(abs(wrap_angle(target.yaw - pose.yaw)))
    return (
        pose.distance_to(target) > ENTRY_SHARE * limits.ready_deviation
        or turn > ENTRY_SHARE * limits.ready_heading_deviation
    )
