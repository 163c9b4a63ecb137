"""Whether a robot may navigate on its pose."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import Pose, wrap_angle
from ssp_localization.core.settings import Settings, setting
from ssp_localization.tracking.tuning import Tuning
from ssp_localization.tracking.watchdog import deviation

# To become ready, the deviations must be within this share of their limits. The margin keeps the
# state from flickering.
ENTRY_SHARE = 0.5
# The scans of a shorter drive share one error of the map. If that error is unusually large, as off
# the surveyed ground, no scan contradicts it, and the heading is worse than its deviation says.
LEARNING_DISTANCE = Tuning.bias_length  # m
UNKNOWN_HEADING = "the heading is unknown; drive a few metres"


@dataclass(frozen=True)
class ReadinessSettings(Settings):
    ready_deviation: float = setting(
        2.0, "Largest deviation of the position while ready.", unit="m", minimum=0
    )
    ready_heading_deviation: float = setting(
        20.0, "Largest deviation of the heading while ready.", unit="degrees", minimum=0
    )
    ready_drift: float = setting(
        0.4,
        "Largest drift while ready: the distance from the last fix times the heading's deviation.",
        unit="m",
        minimum=0,
    )
    ready_scan_age: float = setting(
        15.0, "Longest time without a usable scan while ready.", unit="s", minimum=0
    )
    ready_odometry_age: float = setting(
        0.5, "Longest time without odometry while ready.", unit="s", minimum=0
    )

    def admit(self, estimate: Estimate) -> bool:
        """Whether an estimate is certain enough to keep a robot ready."""
        position, heading = _deviations(estimate, None)
        is_headed = math.degrees(heading) <= self.ready_heading_deviation
        return position <= self.ready_deviation and is_headed

    def is_good_heading(self, variance: float) -> bool:
        """Whether a heading with this variance, in rad^2, is good enough to become ready."""
        return math.sqrt(variance) <= ENTRY_SHARE * math.radians(self.ready_heading_deviation)


class Readiness(NamedTuple):
    reason: str  # why the robot is not ready; empty if it is
    position_deviation: float = math.inf  # m
    heading_deviation: float = math.inf  # rad
    scan_age: float = math.inf  # s
    odometry_age: float = math.inf  # s
    needs_driving: bool = False  # the inputs are fresh, but the pose is not good enough

    @property
    def ready(self) -> bool:
        return not self.reason


class ReadinessMonitor:
    """Times are those at which the inputs arrived, in seconds on any one clock."""

    def __init__(self) -> None:
        self._odometry_time = -math.inf
        self.reset()

    def reset(self, is_given: bool = False) -> None:
        """Start a new track. A pose that is given is spared the stricter limits of entry."""
        self._fix = Estimate.no_fix(math.nan, "waiting for a scan")
        self._scan_time = -math.inf
        self._tracked: Pose | None = None  # at the latest fix that the scans determined
        self._driven = math.inf if is_given else 0.0  # m since the heading began to be learned
        self._was_good = is_given  # a gap in the inputs does not change it
        self._confirmed: tuple[float, float] | None = None  # the deviations of a laser's good pose

    def add_odometry(self, now: float, distance: float = 0.0) -> None:
        """`distance` is the metres driven since the previous odometry."""
        self._odometry_time = now
        self._driven += distance

    def add_fix(self, now: float, fix: Estimate) -> None:
        if fix.pose and math.isnan(fix.yaw_variance) and not math.isnan(self._fix.yaw_variance):
            self._driven = 0.0
        self._fix = fix
        if fix.pose:
            self._scan_time = now
        if fix.status in (Status.TRACKING, Status.RELOCALIZED):
            self._tracked = fix.pose
        if fix.status is Status.RELOCALIZED:
            self._confirmed = None

    def judge(
        self,
        now: float,
        limits: ReadinessSettings,
        predicted: Estimate | None,
        in_use: Pose | None = None,
        has_laser: bool = False,
    ) -> Readiness:
        """`predicted` is the latest fix, carried forward to the latest odometry.

        `in_use` is the pose that the robot steers by, if that is another. Its distance from the
        prediction adds to the deviations. A pose that a laser keeps in place does not drift,
        so once it is confirmed, a vague fix says nothing against it and the confirmation stands.
        """
        confirmed = self._confirmed if has_laser and self._is_vague(predicted, limits) else None
        position, heading = confirmed or _deviations(predicted or self._fix, in_use)
        drift = 0.0
        if predicted and predicted.pose and self._tracked and not has_laser:
            drift = self._tracked.distance_to(predicted.pose) * math.sqrt(predicted.yaw_variance)
        state = Readiness("", position, heading, now - self._scan_time, now - self._odometry_time)
        if not (reason := self._input_problem(state, limits)) and not confirmed:
            reason = self._pose_problem(state, limits) if predicted else UNKNOWN_HEADING
            self._was_good = not reason
            self._confirmed = (position, heading) if has_laser and self._was_good else None
            if self._was_good and drift > limits.ready_drift:
                reason = "the robot has driven too far without a fix from the scans"
            state = state._replace(needs_driving=bool(reason))
        return state._replace(reason=reason)

    def _is_vague(self, predicted: Estimate | None, limits: ReadinessSettings) -> bool:
        """Whether the estimate would be too uncertain to make a robot ready."""
        if predicted is None or self._driven < LEARNING_DISTANCE:
            return True
        position, heading = _deviations(predicted, None)
        is_placed = position <= ENTRY_SHARE * limits.ready_deviation
        return not (is_placed and limits.is_good_heading(heading**2))

    def _input_problem(self, state: Readiness, limits: ReadinessSettings) -> str:
        if math.isinf(state.scan_age):
            return self._fix.reason
        if state.scan_age > limits.ready_scan_age:
            silence = f"no usable scan for over {limits.ready_scan_age:g} s"
            return ": ".join(filter(None, [silence, self._fix.reason]))
        if math.isinf(state.odometry_age):
            return "no odometry has arrived"
        if state.odometry_age > limits.ready_odometry_age:
            return "the odometry has stopped"
        return ""

    def _pose_problem(self, state: Readiness, limits: ReadinessSettings) -> str:
        share = 1.0 if self._was_good else ENTRY_SHARE
        if not self._was_good and self._fix.status is not Status.TRACKING:
            return self._fix.reason or self._fix.status.value
        if state.heading_deviation > share * math.radians(limits.ready_heading_deviation):
            return "the heading is too uncertain; drive a few metres"
        if self._driven < LEARNING_DISTANCE:
            return "the heading is not confirmed yet; drive a few metres"
        if state.position_deviation > share * limits.ready_deviation:
            return "the position is too uncertain; drive a few metres"
        return ""


def _deviations(estimate: Estimate, in_use: Pose | None) -> tuple[float, float]:
    """The root mean square errors of position and heading that `estimate` expects of a pose."""
    if estimate.pose is None or estimate.covariance is None:
        return math.inf, math.inf
    pose = in_use or estimate.pose
    position = math.hypot(deviation(estimate.covariance), estimate.pose.distance_to(pose))
    heading = math.sqrt(estimate.yaw_variance + wrap_angle(pose.yaw - estimate.pose.yaw) ** 2)
    return position, math.inf if math.isnan(heading) else heading
