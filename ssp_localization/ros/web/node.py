"""The web node: the page of `ssp view`, with the robots of every namespace."""

from __future__ import annotations

import math
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped

from ssp_localization import msg
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.ros import convert
from ssp_localization.ros.diagnostics import OK, WARN, Health
from ssp_localization.ros.node import SspNode, run
from ssp_localization.ros.web.parameters import WebParameters
from ssp_localization.web.fleet import MAX_ROBOTS, Fleet
from ssp_localization.web.page import Page
from ssp_localization.web.server import serving
from ssp_localization.web.store import SiteStore

# Each follows a robot's namespace.
POSE_TOPIC, STATUS_TOPIC, READY_TOPIC = "/wifi/pose", "/localizer/status", "/localizer/ready"
SEARCH_PERIOD = 1.0  # s between looks for new robots
QUEUE = 20  # messages


class WebNode(SspNode[WebParameters]):
    def __init__(self) -> None:
        super().__init__("web", WebParameters)
        settings = self.settings
        self._store, self._fleet = SiteStore(settings.map_file, settings.site_file), Fleet()
        self._namespaces: set[str] = set()
        self._server = ExitStack()
        self._address = self._server.enter_context(
            serving(Page(self._store, self._fleet), settings)
        )
        self.every(SEARCH_PERIOD, self._find_robots)
        self.diagnose("page", self._health)
        self.get_logger().info(f"open {self._address} in a browser")

    def close(self) -> None:
        self._server.close()

    def _find_robots(self) -> None:
        for topic, types in self.get_topic_names_and_types():
            namespace = topic.removesuffix(STATUS_TOPIC)
            is_status = topic != namespace and "ssp_localization/msg/LocalizerStatus" in types
            if (
                is_status
                and namespace not in self._namespaces
                and len(self._namespaces) < MAX_ROBOTS
            ):
                self._namespaces.add(namespace)
                robot = _Robot(namespace.lstrip("/"), self._fleet)
                for kind, name, callback in (
                    (PoseWithCovarianceStamped, POSE_TOPIC, robot.add_pose),
                    (msg.LocalizerStatus, STATUS_TOPIC, robot.add_status),
                    (msg.Readiness, READY_TOPIC, robot.add_readiness),
                ):
                    self.create_subscription(kind, namespace + name, self.guard(callback), QUEUE)

    def _health(self) -> Health:
        problem = self._store.current.problem
        return Health(
            WARN if problem else OK, problem or self._address, {"robots": len(self._namespaces)}
        )


class _Robot:
    """Joins each pose with the status of the same stamp, whichever of the two comes first."""

    def __init__(self, name: str, fleet: Fleet) -> None:
        self._name, self._fleet = name, fleet
        self._poses: dict[float, Estimate] = {}
        self._statuses: dict[float, Estimate] = {}

    def add_pose(self, message: Any) -> None:
        self._hold(self._poses, convert.estimate_from_message(message))

    def add_status(self, message: Any) -> None:
        stamp = convert.seconds(message.header.stamp)
        verdict = Estimate(stamp, Status(message.status), message.reason, floor=message.floor)
        if verdict.status is Status.NO_FIX:
            self._fleet.add(self._name, verdict)
        else:
            self._hold(self._statuses, verdict)

    def add_readiness(self, message: Any) -> None:
        """A phone has no odometry and is never ready, which is not worth showing."""
        if math.isfinite(message.odometry_age):
            text = "ready to navigate" if message.ready else f"not ready: {message.reason}"
            self._fleet.set_readiness(self._name, text)

    def _hold(self, waiting: dict[float, Estimate], half: Estimate) -> None:
        waiting[half.stamp] = half
        if half.stamp in self._poses and half.stamp in self._statuses:
            pose, verdict = self._poses.pop(half.stamp), self._statuses.pop(half.stamp)
            whole = replace(verdict, pose=pose.pose, covariance=pose.covariance)
            self._fleet.add(self._name, whole)
        elif len(waiting) > QUEUE:
            del waiting[next(iter(waiting))]


def main() -> int:
    return run(WebNode)
