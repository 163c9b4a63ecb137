"""The localizer's input: one carrier's scans, each with the odometry at its stamp."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from nav_msgs.msg import Odometry

from ssp_localization.core.pose import Pose
from ssp_localization.core.scan import KINDS, Scan
from ssp_localization.ros.convert import frame_name, pose_from_message, seconds
from ssp_localization.ros.diagnostics import OK, WARN, Health
from ssp_localization.ros.localizer.parameters import LocalizerParameters
from ssp_localization.ros.node import SspNode
from ssp_localization.ros.poses import Holding, TopicPoses
from ssp_localization.ros.scans import listen_to_scans
from ssp_localization.tracking.steering import ContinuousOdometry

HANDOVER = 15.0  # s without a fix from one carrier, after which another may take over


class OdometryReading(NamedTuple):
    stamp: float
    pose: Pose  # with `broadcast_tf`, joined across resets
    reported: Pose  # as in the message
    frame: str
    base_frame: str


class ScanFeed:
    def __init__(
        self,
        node: SspNode[LocalizerParameters],
        kind: str,
        on_scan: Callable[[Scan, Pose | None], None],
        on_odometry: Callable[[OdometryReading], None],
        on_loop: Callable[[], object],
    ) -> None:
        self._node, self._kind = node, kind
        self._on_scan, self._on_odometry, self._on_loop = on_scan, on_odometry, on_loop
        self.latest_odometry: OdometryReading | None = None
        self._earliest = (math.inf, "")  # the stamp and device of a scan
        self._followed: Scan | None = None  # the latest scan that gave a fix
        self._ignored = 0
        self._late = False  # odometry failed the last scan that waited, and has been silent since
        self._missed = False  # the latest scan went without odometry
        self._holding: Holding[Scan] = Holding(
            node, self._ready, self._pass, node.settings.max_wait
        )
        self._odometry = None
        if (settings := node.settings).odometry:
            tolerance = settings.odometry_tolerance
            join = ContinuousOdometry(settings.max_speed, tolerance).add
            adjust = join if settings.broadcast_tf else None
            self._odometry = TopicPoses(
                node, "odom", tolerance, self._add_odometry, Odometry, adjust
            )
        self._inputs = {name: listen_to_scans(node, name, self._add_scan) for name in KINDS}
        node.diagnose("scans", self._scan_health)
        node.diagnose("odometry", self._odometry_health)

    @property
    def has_odometry(self) -> bool:
        return bool(self._odometry and self._odometry.input.count)

    def follow(self, scan: Scan) -> None:
        """Keep to this scan's carrier for as long as it reports."""
        self._followed = scan

    def odometry_at(self, stamp: float) -> Pose | None:
        return self._odometry.at(stamp) if self._odometry else None

    def restart(self) -> None:
        """Finish with the old timeline."""
        self._holding.flush()
        if self._odometry:
            self._odometry.clear()
        self.latest_odometry = None

    def _add_scan(self, scan: Scan) -> None:
        # A scan of the wrong kind is passed on, to be refused by name, until a right one comes.
        if scan.kind != self._kind and self._inputs[self._kind].count:
            return
        if self._is_other_receiver(scan):
            self._ignored += 1
        else:
            self._holding.add(scan)

    def _is_other_receiver(self, scan: Scan) -> bool:
        if devices := self._node.settings.devices:
            return devices.isdisjoint((scan.device, scan.carrier))
        followed = self._followed
        if followed is None or scan.carrier in ("", followed.carrier):
            return False
        return abs(scan.stamp - followed.stamp) < HANDOVER

    def _add_odometry(self, message: Any, pose: Pose) -> None:
        frame = frame_name(message.header.frame_id) or "odom"
        base_frame = frame_name(message.child_frame_id) or "base_link"
        stamp, reported = seconds(message.header.stamp), pose_from_message(message)
        self._late = False
        self.latest_odometry = OdometryReading(stamp, pose, reported, frame, base_frame)
        self._holding.release()
        self._on_odometry(self.latest_odometry)

    def _ready(self, scan: Scan) -> bool:
        odometry = self._odometry
        if odometry is None or self._late or odometry.covers(scan.stamp):
            return True
        return not odometry.input.published

    def _pass(self, scan: Scan) -> None:
        self._late = self._late or not self._ready(scan)
        # Without /clock, only the return of its first scan shows that a bag has looped.
        identity = scan.stamp, scan.device
        if self._followed and identity == self._earliest and scan.stamp < self._followed.stamp:
            self._on_loop()
        self._earliest = min(self._earliest, identity)
        odometry = self.odometry_at(scan.stamp)
        self._missed = odometry is None
        self._on_scan(scan, odometry)

    def _scan_health(self) -> Health:
        health = self._inputs[self._kind].health()
        if not self._ignored:
            return health
        values = {**health.values, "from other receivers": self._ignored}
        wanted = self._node.settings.device
        if wanted and self._ignored == self._inputs[self._kind].count:
            return Health(WARN, f"no scan is from device {wanted!r}", values)
        if self._followed and not wanted and health.level == OK:
            carrier = self._followed.carrier
            return Health(WARN, f"several receivers report; following {carrier!r}", values)
        return health._replace(values=values)

    def _odometry_health(self) -> Health | None:
        if self._odometry is None:
            return None
        health = self._odometry.health()
        if not (self._odometry.input.count or self._odometry.input.published):
            return Health(OK, f"Wi-Fi only: nothing publishes {self._odometry.input.topic}")
        if health.level == OK and self._missed:
            text = "it does not cover the scans' stamps; check the clocks, or raise max_wait"
            return Health(WARN, text, health.values)
        return health
