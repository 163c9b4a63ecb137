"""TF. Import this module only once TF is asked for: the rest runs without tf2_ros."""

from __future__ import annotations

import math
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.duration import Duration
from rclpy.time import Time
from scipy.spatial.transform import Rotation

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import SAME_INSTANT, Pose
from ssp_localization.ros import convert
from ssp_localization.ros.diagnostics import OK, OTHER_CLOCK, WARN, Health
from ssp_localization.ros.node import SspNode

try:
    import tf2_ros
except ImportError as error:
    raise SspError("TF needs the tf2_ros_py package; install it, or use a pose topic") from error

MEMORY = 120.0  # s of transforms kept, for every frame of the robot


class TfPoses:
    """The pose of `child_frame` in `frame`, with the interface of `Poses`."""

    def __init__(self, node: SspNode[Any], frame: str, child_frame: str) -> None:
        self._node = node
        self.frame, self._child_frame = convert.frame_name(frame), convert.frame_name(child_frame)
        self._buffer = tf2_ros.Buffer(Duration(seconds=MEMORY))
        self._listener = tf2_ros.TransformListener(self._buffer, node)

    @property
    def latest(self) -> float:
        try:
            return self._latest()
        except tf2_ros.TransformException:
            return -math.inf

    def covers(self, stamp: float) -> bool:
        latest = self.latest
        return latest == 0 or latest >= stamp - SAME_INSTANT  # 0: every link is static

    def at(self, stamp: float) -> Pose | None:
        try:
            # Zero would mean the latest transform, and a float may round to just after it.
            near_latest = abs(stamp - self._latest()) <= SAME_INSTANT
            time = Time(nanoseconds=0 if near_latest else max(1, round(stamp * 1e9)))
            transform = self._lookup(time).transform
        except tf2_ros.TransformException:
            return None
        return convert.planar_pose(transform.translation, transform.rotation)

    def clear(self) -> None:
        self._buffer.clear()  # static transforms stay

    def health(self) -> Health:
        link = f"{self.frame} -> {self._child_frame}"
        try:
            latest = self._latest()
        except tf2_ros.TransformException as error:
            return Health(WARN, f"no transform {link}: {str(error).strip()}")
        age = self._node.now() - latest if latest else 0.0
        if abs(age) > OTHER_CLOCK:
            return Health(
                WARN, f"{link} is {abs(age):.0f} s off the clock; set use_sim_time alike everywhere"
            )
        if age > 5.0:
            return Health(WARN, f"{link} is silent for {age:.0f} s")
        return Health(OK, "receiving", {"transform": link, "age (s)": age})

    def _latest(self) -> float:
        return convert.seconds(self._lookup(Time()).header.stamp)

    def _lookup(self, time: Any) -> Any:
        return self._buffer.lookup_transform(self.frame, self._child_frame, time)


class Mount:
    """Where a sensor is fixed on the robot. It listens to TF only until it knows."""

    def __init__(self, node: SspNode[Any], base_frame: str, sensor_frame: str) -> None:
        self._frames, self._buffer = (base_frame, sensor_frame), tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node)
        self._transform: Any = None

    def on_base(self, points: Floats) -> Floats | None:
        """[n, (x, y)] of the sensor's plane as the base sees them; it may hang upside down."""
        if self._transform is None:
            if not self._buffer.can_transform(*self._frames, Time()):
                return None
            self._transform = self._buffer.lookup_transform(*self._frames, Time()).transform
            self._listener.unregister()
        q, shift = self._transform.rotation, self._transform.translation
        rotation = Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix()
        return points @ rotation[:2, :2].T + (shift.x, shift.y)


class TfBroadcaster:
    def __init__(self, node: SspNode[Any]) -> None:
        self._broadcaster = tf2_ros.TransformBroadcaster(node)

    def send(self, stamp: float, frame: str, child_frame: str, pose: Pose) -> None:
        message = TransformStamped(header=convert.header(stamp, frame), child_frame_id=child_frame)
        message.transform.translation.x = float(pose.x)
        message.transform.translation.y = float(pose.y)
        message.transform.rotation = convert.pose_message(pose).orientation
        self._broadcaster.sendTransform(message)
