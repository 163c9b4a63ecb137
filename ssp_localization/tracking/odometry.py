"""Steps from odometry that may be absent, interrupted or reset."""

from __future__ import annotations

import math
from typing import NamedTuple

from ssp_localization.core.pose import Pose, was_reset, wrap_angle

SPEEDING_UP = 3.0  # the factor by which the speed may grow from one scan to the next
STILL, CREEPING = 1e-3, 0.03  # m/s and rad/s under which the robot is parked
TURN_RATE = 0.3  # rad/s: the deviation of how fast a robot turns while its odometry is reset


class Step(NamedTuple):
    """What happened between two scans."""

    elapsed: float  # s
    shift: complex | None = None  # m in the odometry's frame, if it saw the whole step
    turn: float = 0.0  # rad, likewise
    driving: bool = False  # so the odometry's frame may have drifted against the map's
    twist: float = 0.0  # rad by which the odometry's frame turned instead of the robot
    twist_variance: float = 0.0  # rad^2, of that guess

    @property
    def stands(self) -> bool:
        """Whether the odometry saw the whole step, and no motion."""
        return self.shift is not None and not self.driving


class Odometer(NamedTuple):
    """The latest odometry, from which the next step is measured."""

    pose: Pose | None = None
    unseen: float = 0.0  # s from then to the previous scan
    speed: float = 0.0  # m/s

    def step(self, elapsed: float, pose: Pose | None, top_speed: float) -> Step:
        """To a scan at `pose`. That of a second receiver may be older than the previous scan."""
        previous, time = self.pose, max(elapsed, 0)
        if pose is None or previous is None:
            return Step(time, driving=previous is not None)
        turn, duration = wrap_angle(pose.yaw - previous.yaw), self.unseen + abs(elapsed)
        if was_reset(previous, pose, max(top_speed, SPEEDING_UP * self.speed) * duration):
            if math.isnan(turn):
                return Step(time, twist_variance=math.inf)
            return Step(time, twist=turn, twist_variance=(TURN_RATE * duration) ** 2)
        if self.unseen:
            return Step(time, driving=True)
        shift = complex(pose.x - previous.x, pose.y - previous.y)
        turn = 0.0 if math.isnan(turn) else turn
        if abs(shift) > STILL * duration or abs(turn) > CREEPING * duration:
            return Step(time, shift, turn, driving=True)
        return Step(time, shift, twist=turn, twist_variance=turn**2)  # a gyroscope drifts

    def advanced(self, elapsed: float, pose: Pose | None) -> Odometer:
        """After that step."""
        if pose is None:
            return self._replace(unseen=self.unseen + max(elapsed, 0))
        if self.pose is None or self.unseen + elapsed <= 0:
            return Odometer(pose, 0.0, self.speed)
        return Odometer(pose, 0.0, self.pose.distance_to(pose) / (self.unseen + elapsed))
