"""What the localizer knows of AMCL: whether it runs, and where it has the robot."""

from __future__ import annotations

import math
import time
from collections import deque
from typing import Any, NamedTuple

from geometry_msgs.msg import PoseWithCovarianceStamped
from rcl_interfaces.srv import ListParameters

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import SAME_INSTANT, Pose
from ssp_localization.ros import convert
from ssp_localization.ros.handshake import Handshake
from ssp_localization.ros.localizer.scans import ScanFeed
from ssp_localization.ros.node import BEST_EFFORT, LATCHED, SspNode
from ssp_localization.tracking.watchdog import deviation

SILENT_TRAVEL = 2.0  # m without a pose that mean AMCL has stopped; it reports every 0.25 m
POSTDATING = 1.2  # s: AMCL stamps its transform a second ahead, unless it is set otherwise
DELIVERY = 4.0  # s of real time for a latched pose to arrive; DDS offers it again every 3 s


class Report(NamedTuple):
    stamp: float
    pose: Pose
    deviation: float  # m
    odometry: Pose | None  # at that stamp


def pose_in(frame: str, message: Any, name: str) -> tuple[float, Pose]:
    """The stamp and the pose, unless the message is in another frame."""
    given = convert.frame_name(message.header.frame_id)
    if given not in ("", frame):
        raise SspError(f"{name} is ignored: it is in frame {given!r}, not {frame!r}")
    return convert.seconds(message.header.stamp), convert.pose_from_message(message)


class Amcl:
    def __init__(self, node: SspNode[Any], frame: str, feed: ScanFeed) -> None:
        self._node, self._frame, self._feed = node, frame, feed
        self._reports: deque[Report] = deque(maxlen=500)
        self._reporters: set[bytes] = set()  # the publishers at the time of the latest report
        self._newcomer: tuple[bytes, Handshake] | None = None  # a publisher that is not among them
        self._without_pose_since = math.inf
        self.running = self.has_run = False
        self.silent = False  # the robot had driven on without it, at the latest scan
        for qos in (LATCHED, BEST_EFFORT):  # a robot that stands has only AMCL's latched pose
            self._topic = node.listen(PoseWithCovarianceStamped, "amcl_pose", self._add, qos).topic
        node.every(0.5, self._look)

    @property
    def latest(self) -> Report | None:
        return self._reports[-1] if self._reports else None

    @property
    def lacks_pose(self) -> bool:
        """Whether AMCL is waiting for its first pose, rather than its pose being on the way."""
        return time.monotonic() > self._without_pose_since

    def has_reached_tf(self, stamp: float, seeded: float) -> bool:
        """Whether TF at `stamp` is past the transforms that AMCL sent before a seed's stamp."""
        return bool(self._reports) and stamp > max(self._reports[0].stamp, seeded) + POSTDATING

    def forget(self) -> None:
        """Its poses so far no longer hold."""
        self._reports.clear()
        self.silent = False

    def at(self, stamp: float, odometry: Pose | None) -> Report | None:
        """Its last word before a scan, carried forward by the odometry."""
        earlier = (
            report for report in reversed(self._reports) if report.stamp <= stamp + SAME_INSTANT
        )
        report = next(earlier, None)
        self.silent = False
        if report is None or odometry is None:
            return report
        if not (then := report.odometry or self._feed.odometry_at(report.stamp)):
            then = odometry  # it reported before this node started
            self._reports[self._reports.index(report)] = report._replace(odometry=then)
        self.silent = then.distance_to(odometry) > SILENT_TRAVEL
        pose = report.pose.carrying(then.step_to(odometry))
        return None if self.silent else Report(stamp, pose, report.deviation, odometry)

    def _add(self, message: Any) -> None:
        stamp, pose = pose_in(self._frame, message, "amcl_pose")
        spread = deviation(convert.covariance_from_message(message))
        self._reports.append(Report(stamp, pose, spread, self._feed.odometry_at(stamp)))
        self._reporters = set(self._publishers())
        self._greet(None, "")
        self.running = self.has_run = True

    def _look(self) -> None:
        publishers = self._publishers()
        self.running = bool(publishers)
        self.has_run |= self.running
        # The new publisher of an AMCL that was restarted appears before the old one has gone.
        key = next((key for key in publishers if key not in self._reporters), None)
        self._greet(key, publishers.get(key or b"", ""))
        if self._newcomer and math.isinf(self._without_pose_since) and self._newcomer[1].poll():
            self._without_pose_since = time.monotonic() + DELIVERY
        if self.lacks_pose or not self.running:
            self.forget()

    def _greet(self, key: bytes | None, name: str) -> None:
        if self._newcomer and self._newcomer[0] != key:
            self._newcomer[1].close()
            self._newcomer, self._without_pose_since = None, math.inf
        if key and not self._newcomer and "_UNKNOWN_" not in name:
            self._newcomer = key, Handshake(self._node, ListParameters, f"{name}/list_parameters")

    def _publishers(self) -> dict[bytes, str]:
        """The name of each one's node."""
        return {
            bytes(info.endpoint_gid): f"{info.node_namespace.rstrip('/')}/{info.node_name}"
            for info in self._node.get_publishers_info_by_topic(self._topic)
        }
