"""Reading ROS messages by their fields alone, so that rclpy's and a bag's are treated alike."""

import math
from typing import Any

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose, yaw_of_quaternion
from ssp_localization.core.scan import KINDS, Scan

_KIND_OF_MESSAGE = {
    name: kind for kind in KINDS.values() for name in (kind.message, kind.full_message)
}


def seconds(stamp: Any) -> float:
    return (stamp.sec * 10**9 + stamp.nanosec) / 10**9


def split_stamp(stamp: float) -> tuple[int, int]:
    """The `sec` and `nanosec` of a time message."""
    whole = math.floor(stamp)
    carry, nanoseconds = divmod(round((stamp - whole) * 1e9), 10**9)
    return whole + carry, nanoseconds


def frame_name(text: str) -> str:
    """`/map` is ROS 1's spelling of `map`."""
    return text.strip().lstrip("/")


def scan_from_message(message: Any) -> Scan:
    """`check` on the result says whether it is sound."""
    kind = _KIND_OF_MESSAGE[type(message).__name__.rpartition("__")[2]]
    return kind.from_message(seconds(message.header.stamp), message)


def is_rotation(x: float, y: float, z: float, w: float) -> bool:
    """Whether a quaternion has length 1, apart from rounding. Any other gives a wrong heading."""
    return abs(math.hypot(x, y, z, w) - 1) < 0.02


def planar_pose(position: Any, orientation: Any) -> Pose:
    """From the parts of a Pose or a Transform message."""
    q = orientation
    pose = Pose(position.x, position.y, yaw_of_quaternion(q.x, q.y, q.z, q.w))
    if not all(map(math.isfinite, pose)):
        raise SspError("a pose holds NaN or infinity")
    return pose


def pose_from_message(message: Any) -> Pose:
    """From a PoseStamped, a PoseWithCovarianceStamped or an Odometry."""
    pose = getattr(message.pose, "pose", message.pose)
    return planar_pose(pose.position, pose.orientation)
