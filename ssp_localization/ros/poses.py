"""Where the robot was at a stamp, and waiting for that pose, which often comes after the scan."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import SAME_INSTANT, Pose, Trajectory
from ssp_localization.formats.messages import is_rotation
from ssp_localization.ros import convert
from ssp_localization.ros.diagnostics import Health, Input
from ssp_localization.ros.node import BEST_EFFORT, RELIABLE, SspNode

MEMORY = 600.0  # s of poses kept: in a fast replay, they run minutes ahead of a busy node
MAX_HELD = 1000  # items that wait for their poses

T = TypeVar("T")

_TYPES = {
    "nav_msgs/msg/Odometry": Odometry,
    "geometry_msgs/msg/PoseStamped": PoseStamped,
    "geometry_msgs/msg/PoseWithCovarianceStamped": PoseWithCovarianceStamped,
}


class Poses(Protocol):
    frame: str  # empty until it is known

    @property
    def latest(self) -> float:
        """The newest pose's stamp, or minus infinity."""

    def covers(self, stamp: float) -> bool:
        """Whether poses up to `stamp` have arrived, so that waiting would change nothing."""

    def at(self, stamp: float) -> Pose | None:
        """The interpolated pose, or None where there is none."""

    def clear(self) -> None:
        """Forget the past, after the clock has jumped."""

    def health(self) -> Health:
        """For /diagnostics."""


class TopicPoses:
    """Poses from an Odometry, PoseStamped or PoseWithCovarianceStamped topic.

    Without `kind`, the type and the reliability are those of the topic's first publisher.
    `on_pose` is given each message and its pose. A stamp over `tolerance` seconds from a pose on
    either side has none. `adjust` is given each stamp and pose, and returns the pose to use.
    """

    def __init__(
        self,
        node: SspNode[Any],
        topic: str,
        tolerance: float,
        on_pose: Callable[[Any, Pose], None],
        kind: type | None = None,
        adjust: Callable[[float, Pose], Pose] | None = None,
    ) -> None:
        self._node, self._topic, self._tolerance, self._on_pose = node, topic, tolerance, on_pose
        self._trajectory, self._adjust = Trajectory(MEMORY), adjust
        self.frame = ""
        self.searching = kind is None  # for the first publisher
        if kind:
            self.input = node.listen(kind, topic, self._add, BEST_EFFORT)
        else:
            self.input = Input(node, topic, BEST_EFFORT)
            self._search = node.every(0.02, self._find_publisher)

    @property
    def latest(self) -> float:
        return self._trajectory.latest

    def covers(self, stamp: float) -> bool:
        return self.latest >= stamp - SAME_INSTANT

    def at(self, stamp: float) -> Pose | None:
        return self._trajectory.at(stamp, self._tolerance)

    def clear(self) -> None:
        self._trajectory.clear()

    def health(self) -> Health:
        return self.input.health()

    def _find_publisher(self) -> None:
        for publisher in self._node.get_publishers_info_by_topic(self.input.topic):
            if kind := _TYPES.get(publisher.topic_type):
                reliable = publisher.qos_profile.reliability == RELIABLE.reliability
                qos = RELIABLE if reliable else BEST_EFFORT
                self.input = self._node.listen(kind, self._topic, self._add, qos)
                self._search.cancel()
                self.searching = False
                return

    def _add(self, message: Any) -> None:
        if isinstance(message, Odometry):
            q = message.pose.pose.orientation
            if not is_rotation(q.x, q.y, q.z, q.w):
                raise SspError(f"{self.input.topic} is ignored: its quaternion's length is not 1")
        stamp, pose = convert.seconds(message.header.stamp), convert.pose_from_message(message)
        frame = convert.frame_name(message.header.frame_id)
        if self._adjust:
            pose = self._adjust(stamp, pose)
        # Never interpolate between two frames or two timelines.
        if frame != self.frame or stamp < self.latest - self._tolerance:
            self.frame = frame
            self.clear()
        if stamp != self.latest:
            self._trajectory.add(stamp, pose)
        self._on_pose(message, pose)


class Holding(Generic[T]):
    """Passes items to `handle` in order, each once it is `ready` or has waited `max_wait` s."""

    def __init__(
        self,
        node: SspNode[Any],
        ready: Callable[[T], bool],
        handle: Callable[[T], None],
        max_wait: float,
    ) -> None:
        self._ready, self._handle, self._max_wait = ready, node.guard(handle), max_wait
        self._held: deque[tuple[float, T]] = deque()
        self._timer = node.every(0.02, self.release)
        self._timer.cancel()

    def __len__(self) -> int:
        return len(self._held)

    def add(self, item: T) -> None:
        self._held.append((time.monotonic() + self._max_wait, item))
        self.release()
        if self._held and self._timer.is_canceled():
            self._timer.reset()

    def release(self) -> None:
        """Hand over what need wait no longer. Call it when a pose has arrived."""
        while self._held:
            deadline, item = self._held[0]
            if not (self._ready(item) or time.monotonic() >= deadline or len(self) > MAX_HELD):
                return
            self._handle(self._held.popleft()[1])
        self._timer.cancel()

    def flush(self) -> None:
        """Hand over everything, ready or not."""
        while self._held:
            self._handle(self._held.popleft()[1])
