"""A pose that a controller can follow: corrections come gradually, and odometry never jumps."""

import math

from ssp_localization.core.pose import Pose, was_reset, wrap_angle

# A correction stays below the robot's own travel, and below a costmap's cell in each message. So
# a robot that turns on the spot at its goal is not pushed out of the goal's tolerance again.
CORRECTION_SHARE, MAX_SHIFT = 0.5, 0.04  # m for each metre driven, m
CORRECTION_TURN_RATE, MAX_TURN = math.radians(10), math.radians(2)  # rad/s, rad
MAX_TURN_RATE, TURN_SLACK = math.tau, 0.5  # rad/s that no robot exceeds; rad for jitter in stamps

ORIGIN = Pose(0.0, 0.0, 0.0)


class SmoothPose:
    """Moves with the odometry, and approaches the estimate at a limited rate."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Take the next estimate at once."""
        self._odometry_frame: Pose | None = None  # in the map
        self._stamp, self._odometry = -math.inf, ORIGIN  # of the latest step

    def at(self, odometry: Pose) -> Pose | None:
        return self._odometry_frame and self._odometry_frame.compose(odometry)

    def approach(self, stamp: float, odometry: Pose, target: Pose) -> Pose:
        """Take one step. It turns about the robot, which may be far from the odometry's origin."""
        pose, elapsed = self.at(odometry) or target, max(stamp - self._stamp, 0.0)
        driven = self._odometry.distance_to(odometry)
        distance, reach = pose.distance_to(target), min(CORRECTION_SHARE * driven, MAX_SHIFT)
        x, y, _ = pose.interpolate(target, reach / distance) if distance > reach else target
        limit = min(CORRECTION_TURN_RATE * elapsed, MAX_TURN)
        turn = min(max(wrap_angle(target.yaw - pose.yaw), -limit), limit)
        pose = Pose(x, y, wrap_angle(pose.yaw + turn))
        self._odometry_frame = pose.compose(odometry.inverse())
        self._stamp, self._odometry = stamp, odometry
        return pose


class ContinuousOdometry:
    """Joins the odometry after a reset to that before it.

    The robot is taken to keep its velocity meanwhile. If it was moving and the odometry then paused
    for over `max_gap` seconds, that cannot be trusted, and the jump stays for the tracker to see.
    """

    def __init__(self, max_speed: float, max_gap: float) -> None:
        self._max_speed, self._max_gap = max_speed, max_gap
        self._origin = ORIGIN  # of the latest odometry, in the continuous one
        self._latest: tuple[float, Pose] | None = None  # as reported, with its stamp
        self._velocity = ORIGIN  # the robot's own step in a second

    def add(self, stamp: float, reported: Pose) -> Pose:
        before_stamp, before = self._latest or (stamp, reported)
        elapsed, self._latest = stamp - before_stamp, (stamp, reported)
        if elapsed > 0:
            self._join(before, reported, elapsed)
        return self._origin.compose(reported)

    def _join(self, before: Pose, after: Pose, elapsed: float) -> None:
        step = before.step_to(after)
        was_standing = max(map(abs, self._velocity)) < 0.01
        spun = abs(step.yaw) > TURN_SLACK + MAX_TURN_RATE * elapsed
        if not (spun or was_reset(before, after, self._max_speed * elapsed)):
            self._velocity = Pose(*(part / elapsed for part in step))
        elif elapsed <= self._max_gap or was_standing:
            expected = before.compose(Pose(*(part * elapsed for part in self._velocity)))
            self._origin = self._origin.compose(expected).compose(after.inverse())
