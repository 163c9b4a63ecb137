"""Helping AMCL: `initialpose` in both directions, the first seed, and the watchdog."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped

from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import NO_FLOOR, Pose, wrap_angle
from ssp_localization.ros import convert
from ssp_localization.ros.diagnostics import ERROR, OK, WARN, Health
from ssp_localization.ros.localizer.amcl import Amcl, Report, pose_in
from ssp_localization.ros.localizer.floors import Floors
from ssp_localization.ros.localizer.parameters import LocalizerParameters
from ssp_localization.ros.localizer.scans import ScanFeed
from ssp_localization.ros.node import SspNode
from ssp_localization.tracking.localizer import Localizer
from ssp_localization.tracking.start import Start
from ssp_localization.tracking.watchdog import (
    Watchdog,
    as_seed,
    check_seed,
    floors_differ,
    is_narrower,
)

MIN_VARIANCE = 1e-4  # m^2 and rad^2; a pose typed at the command line comes with zeros
USUAL_SPEED = 0.5  # m/s, assumed since the fix if there is no odometry
ANSWER = 3.0  # s in which AMCL answers a seed with a pose
# AMCL may settle on a wrong heading after a seed, so it is watched closely for the first metres.
PROBATION, PROBATION_DISTANCE, PROBATION_SCANS = 10.0, 1.5, 3  # m of travel, m apart, scans
# Along a corridor the laser says little, and widely spread particles drift. A narrower fix then
# replaces them, but only until a seed has had a good heading: the robot may then be navigating.
RESEED_TRAVEL, MAX_RESEEDS = 2.0, 5  # m in which the laser can narrow a seed; seeds in a row
# The scans of a robot that stands all err alike, so a start from the dock, the remembered pose or
# the laser is better than the fix until the robot has left it.
AT_START = 2.0  # m
NO_POSE, UNSETTLED = "AMCL has no pose", "AMCL has not settled"


class AmclHelp:
    """`on_start` is given each pose that a person puts on `initialpose`."""

    def __init__(
        self,
        node: SspNode[LocalizerParameters],
        frame: str,
        localizer: Localizer,
        feed: ScanFeed,
        on_start: Callable[[Start], None],
    ) -> None:
        self._on_start = on_start
        self._node, self._frame, self._localizer, self._feed = node, frame, localizer, feed
        self._amcl, self._floors = Amcl(node, frame, feed), Floors(node, self._on_new_floor)
        self._watchdog = Watchdog(node.settings.watchdog_distance, node.settings.watchdog_scans)
        self._own_seeds: deque[tuple[float, Pose]] = deque(maxlen=10)
        self._seeds = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        self._owed = ""  # why AMCL needs a seed that it has not yet answered
        self._probation = 0.0  # m still to go
        self._reseeds = 0  # in a row, of an AMCL that has not settled
        self._seeded_blindly = False  # the node's latest seed had no good heading
        self._refusal = ""  # why the latest seed of the node's own accord was not sent
        self.restart()
        self.reset()
        node.listen(PoseWithCovarianceStamped, "initialpose", self._take_initial_pose)
        node.serve("~/seed_amcl", self._seed)
        node.diagnose("amcl", self._health)

    def reset(self) -> None:
        self.fix = Estimate.no_fix(math.nan, "no scan has arrived")
        self._odometry: Pose | None = None  # at that estimate
        self._start: tuple[Start, Pose] | None = None  # with its odometry, until the robot leaves
        self._watchdog.reset()

    def restart(self) -> None:
        """Finish with the old timeline."""
        self._amcl.forget()
        self._own_seeds.clear()
        self._seeded = -math.inf  # when the seed was sent that AMCL has not yet answered
        self._previous: Report | None = None

    def add(self, estimate: Estimate, odometry: Pose | None) -> tuple[Pose, int] | None:
        """Check AMCL against a fix. Give its pose and floor at that scan, if they are trusted."""
        self.fix, self._odometry = estimate, odometry
        has_left = self._start and not (
            odometry and odometry.distance_to(self._start[1]) < AT_START
        )
        if has_left or estimate.status is Status.RELOCALIZED:
            self._start = None
        if self._amcl.latest and math.isfinite(self._seeded):
            self._owed, self._seeded = "", -math.inf
        report = None if self._owed else self._amcl.at(estimate.stamp, odometry)
        if report:
            self._compare(report)
        self._previous = report
        self._floors.add(estimate)
        self._seed_if_needed()
        doubted = self._watchdog.count or self._probation > 0 or self._floor_is_unknown
        if not report or doubted or report.deviation > self._node.settings.max_deviation:
            return None
        return report.pose, self._amcl_floor()

    @property
    def is_expected(self) -> bool:
        return self._node.settings.auto_seed or self._amcl.has_run

    def pose_now(self) -> Pose:
        """AMCL's pose at the latest odometry. Raises SspError if it has none to steer by."""
        odometry = self._feed.latest_odometry
        report = self._amcl.at(math.inf, odometry.pose) if odometry else None
        if not report or self._owed or self._watchdog.alarm:
            health = self._health()
            raise SspError(health.message if health and health.level != OK else NO_POSE)
        seeded = self._own_seeds[-1][0] if self._own_seeds else -math.inf
        if odometry and not self._amcl.has_reached_tf(odometry.stamp, seeded):
            raise SspError("waiting for AMCL's transform")
        return report.pose

    def has_map_of(self, floor: int) -> bool:
        return not self._floor_is_unknown and floor in (NO_FLOOR, self._amcl_floor())

    def note_start(self, start: Start, odometry: Pose) -> None:
        """The localizer has found a better pose, which replaces a seed of the node's own."""
        self._start = start, odometry
        if self._probation > 0:
            self._owed, self._seeded = "the robot's pose has been found", -math.inf

    @property
    def _floor_is_unknown(self) -> bool:
        return self._amcl_floor() == NO_FLOOR != self._localizer.radio_map.model.floors[0]

    def _amcl_floor(self) -> int:
        floors = self._localizer.radio_map.model.floors
        lowest, given = int(floors.min()), self._node.settings.amcl_floor
        return lowest if lowest == floors.max() and NO_FLOOR in (lowest, given) else given

    def _compare(self, report: Report) -> None:
        settings, watchdog = self._node.settings, self._watchdog
        watchdog.min_distance, watchdog.scans = settings.watchdog_distance, settings.watchdog_scans
        if self._probation > 0 and not self._start:
            watchdog.min_distance, watchdog.scans = PROBATION_DISTANCE, PROBATION_SCANS
        watchdog.compare(self.fix, report.pose, self._amcl_floor())
        if self._previous and not watchdog.count:
            self._probation -= self._previous.pose.distance_to(report.pose)

    def _on_new_floor(self, before: int) -> None:
        """Without a floor before, the map may be the one that AMCL had, and its pose good."""
        if before != NO_FLOOR:
            self._owed = "the floor has changed"

    def _seed_if_needed(self) -> None:
        settings, self._refusal = self._node.settings, ""
        reason = self._owed
        if self._amcl.lacks_pose and settings.auto_seed:
            reason = NO_POSE
        elif self._watchdog.alarm and (settings.watchdog_reseed or self._probation > 0):
            reason = "AMCL is lost"
        elif self._probation > 0 and self._seeded_blindly and self._has_heading:
            reason = "the heading has been found"
        elif self._is_unsettled():
            reason = UNSETTLED
        if not reason or self._node.now() < self._seeded + ANSWER:
            return
        try:
            if self._floor_is_unknown:
                raise SspError("its floor is unknown; set amcl_floor or floor_maps")
            self._node.get_logger().warning(f"{reason}; {self._seed()}")
        except SspError as error:
            self._refusal = f"; not seeded, since {error}"
        else:
            self._owed, self._probation, self._seeded = reason, PROBATION, self._node.now()
            self._reseeds = self._reseeds + 1 if reason == UNSETTLED else 0
            self._seeded_blindly = not self._has_heading

    @property
    def _has_heading(self) -> bool:
        return self._node.settings.is_good_heading(self.fix.yaw_variance)

    def _is_unsettled(self) -> bool:
        due = 0 < self._probation < PROBATION - RESEED_TRAVEL and self._reseeds < MAX_RESEEDS
        if not (due and self._seeded_blindly and self._previous):
            return False
        return is_narrower(self.fix, self._previous.deviation)

    def _seed(self) -> str:
        fix, settings, now = self.fix, self._node.settings, self._node.now()
        check_seed(fix, now, settings.seed_max_age, settings.seed_max_deviation)
        if floors_differ(fix, floor := self._amcl_floor()):
            raise SspError(f"the fix is on floor {fix.floor} and AMCL on floor {floor}")
        if self._seeds.get_subscription_count() < 2:  # one is this node
            topic = self._node.resolve_topic_name("initialpose")
            raise SspError(f"no other node subscribes to {topic}; is AMCL running?")
        seed = self._carried_forward(fix, now)
        check_seed(seed, seed.stamp, 0.0, settings.seed_max_deviation)
        message = convert.estimate_message(seed, self._frame)
        stamp, pose = pose_in(self._frame, message, "the seed")
        self._own_seeds.append((stamp, pose))
        self._seeds.publish(message)
        self._watchdog.reset()
        self._amcl.forget()
        return f"seeded AMCL at ({pose.x:.2f}, {pose.y:.2f})"

    def _carried_forward(self, fix: Estimate, now: float) -> Estimate:
        """AMCL adds the odometry since a seed's stamp only if TF has reached its clock: seldom."""
        latest = self._feed.latest_odometry
        if not (latest and self._odometry and latest.stamp >= fix.stamp):
            speed = min(USUAL_SPEED, self._node.settings.max_speed)
            return as_seed(replace(fix, stamp=now), speed * max(now - fix.stamp, 0))
        if self._start:
            (_, pose, covariance, _), then = self._start
            pose = pose.compose(then.step_to(latest.pose))
            return as_seed(
                Estimate(latest.stamp, fix.status, "", pose, covariance[:2, :2], covariance[2, 2])
            )
        if predicted := self._localizer.predict(latest.stamp, latest.pose):
            return as_seed(predicted)
        return as_seed(replace(fix, stamp=latest.stamp), self._odometry.distance_to(latest.pose))

    def _take_initial_pose(self, message: Any) -> None:
        stamp, pose = pose_in(self._frame, message, "initialpose")
        if (stamp, pose) in self._own_seeds:
            return
        covariance = convert.covariance_from_message(message) + MIN_VARIANCE * np.eye(3)
        self._on_start(Start("the initial pose", pose, covariance, self._amcl_floor()))
        self._owed, self._probation, self._start = "", 0.0, None  # a person's word stands

    def _health(self) -> Health | None:
        amcl = self._amcl
        if not amcl.has_run:
            return Health(WARN, "AMCL is not running") if self._node.settings.auto_seed else None
        if not amcl.running:
            return Health(ERROR, "AMCL has stopped: nothing publishes amcl_pose")
        if amcl.silent:
            return Health(ERROR, "AMCL has stopped: it is silent while the robot drives")
        if self._owed and not self._refusal:
            state = NO_POSE if amcl.lacks_pose else self._owed  # it may have restarted since
            return Health(WARN, f"{state}; waiting for its answer to a seed")
        if not amcl.latest:
            state = NO_POSE if amcl.lacks_pose else "waiting for a pose from AMCL"
            return Health(WARN, state + self._refusal)
        return self._agreement()

    def _agreement(self) -> Health:
        fix, distance = self.fix, self._watchdog.distance
        values = {"distance (m)": distance}
        if self._watchdog.count and fix.pose:
            level = ERROR if self._watchdog.alarm else WARN
            if floors_differ(fix, floor := self._amcl_floor()):
                how = f": the fix is on floor {fix.floor} and AMCL on floor {floor}"
            else:
                how = "" if math.isnan(distance) else f" by {distance:.1f} m"
            return Health(level, f"AMCL and Wi-Fi disagree{how}{self._refusal}", values)
        if math.isnan(distance):
            return Health(WARN, f"no Wi-Fi fix has been compared with AMCL: {fix.status.value}")
        if distance > self._node.settings.watchdog_distance:
            return Health(WARN, f"the fix is {distance:.1f} m off, but too wide to judge", values)
        if self._floor_is_unknown:
            return Health(WARN, "x and y match; set amcl_floor to have the floor checked", values)
        if problem := self._heading_problem():
            return Health(WARN, f"the positions match, but {problem}", values)
        return Health(OK, "AMCL and Wi-Fi agree", values)

    def _heading_problem(self) -> str:
        """Without odometry there is no heading to compare."""
        fix, amcl = self.fix.pose, self._previous
        if not (self._odometry and fix and amcl):
            return ""
        if math.isnan(fix.yaw):
            return "AMCL's heading is not confirmed; drive a few metres"
        apart = math.degrees(abs(wrap_angle(fix.yaw - amcl.pose.yaw)))
        if apart > self._node.settings.ready_heading_deviation:
            return f"the headings differ by {apart:.0f} degrees"
        return ""
