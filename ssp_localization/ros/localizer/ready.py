"""`~/ready`, and the transform map -> odom, which goes out only while the robot is ready."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from rclpy.qos import QoSProfile

from ssp_localization import msg
from ssp_localization.core.errors import SspError
from ssp_localization.ros import convert
from ssp_localization.ros.diagnostics import OK, WARN, Health
from ssp_localization.ros.localizer.parameters import LocalizerParameters
from ssp_localization.ros.localizer.scans import OdometryReading, ScanFeed
from ssp_localization.ros.localizer.seeding import AmclHelp
from ssp_localization.ros.node import LATCHED, SspNode
from ssp_localization.tracking.guidance import Guidance
from ssp_localization.tracking.readiness import Readiness

PERIOD = 0.2  # s between judgements, which need no input to arrive
REPEAT = 0.4  # s after which an unchanged state is published again


class ReadyState:
    def __init__(
        self,
        node: SspNode[LocalizerParameters],
        frame: str,
        guidance: Guidance,
        feed: ScanFeed,
        amcl: AmclHelp,
    ) -> None:
        self._node, self._frame, self._guidance = node, frame, guidance
        self._feed, self._amcl = feed, amcl
        self.on_judged: list[Callable[[Readiness], None]] = []
        latest_only = QoSProfile(depth=1, durability=LATCHED.durability)
        self._publisher = node.create_publisher(msg.Readiness, "~/ready", latest_only)
        self._broadcaster = None
        if node.settings.broadcast_tf:
            from ssp_localization.ros.tf import TfBroadcaster

            self._broadcaster = TfBroadcaster(node)
            node.diagnose("transform", self._transform_health)
        self.readiness = guidance.readiness
        self._published = self._ticked = -math.inf
        self._announce(self.readiness)
        node.every(PERIOD, self._tick)
        node.diagnose("ready", self._health)

    @property
    def matters(self) -> bool:
        """A phone without odometry is never ready, and that is no fault."""
        settings = self._node.settings
        return settings.broadcast_tf or settings.auto_seed or self._feed.has_odometry

    @property
    def scans_have_stopped(self) -> bool:
        return self._node.settings.ready_scan_age < self.readiness.scan_age < math.inf

    @property
    def warning(self) -> str:
        """Why the pose should not be shown as good; empty if it may be."""
        return self.readiness.reason if self.matters or self.scans_have_stopped else ""

    def add_odometry(self, odometry: OdometryReading) -> None:
        node = self._node
        self._guidance.add_odometry(node.now(), odometry.stamp, odometry.pose)
        if not self._broadcaster:
            return
        if pose := self._guidance.steer(node.now(), node.settings):
            stamp = odometry.stamp + node.settings.transform_tolerance
            link = pose.compose(odometry.reported.inverse())
            self._broadcaster.send(stamp, self._frame, odometry.frame, link)
        self._announce(self._guidance.readiness)

    def _tick(self) -> None:
        # After the node was held up, inputs that look stale may be waiting in their queues.
        before, self._ticked = self._ticked, time.monotonic()
        if not 2 * PERIOD < self._ticked - before < math.inf:
            self._announce(self._judge())

    def _judge(self) -> Readiness:
        now, limits = self._node.now(), self._node.settings
        if self._broadcaster or not self._amcl.is_expected:
            return self._guidance.judge(now, limits)
        try:
            return self._guidance.judge(now, limits, self._amcl.pose_now())
        except SspError as error:
            own = self._guidance.judge(now, limits)
            return own._replace(reason=own.reason or str(error))

    def _announce(self, readiness: Readiness) -> None:
        before, self.readiness = self.readiness, readiness
        if readiness.reason != before.reason or time.monotonic() > self._published + REPEAT:
            self._published = time.monotonic()
            header = convert.header(self._node.now(), self._frame)
            fields = readiness._asdict()
            self._publisher.publish(msg.Readiness(header=header, ready=readiness.ready, **fields))
        if readiness.ready and not before.ready:
            self._node.get_logger().info("the robot is ready to navigate")
        elif before.ready and not readiness.ready:
            self._node.get_logger().warning(f"the robot is no longer ready: {readiness.reason}")
        for callback in self.on_judged:
            callback(readiness)

    def _health(self) -> Health | None:
        if not self.matters:
            return None
        state = self.readiness
        values = {
            "position deviation (m)": state.position_deviation,
            "heading deviation (degrees)": math.degrees(state.heading_deviation),
            "scan age (s)": state.scan_age,
            "odometry age (s)": state.odometry_age,
        }
        return Health(OK, "ready", values) if state.ready else Health(WARN, state.reason, values)

    def _transform_health(self) -> Health:
        if self.readiness.ready:
            return Health(OK, "broadcasting")
        return Health(WARN, f"withheld until the robot is ready: {self.readiness.reason}")
