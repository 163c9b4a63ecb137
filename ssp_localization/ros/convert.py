"""Between ROS messages and the core's types."""

from __future__ import annotations

import array
import math
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from nav_msgs.msg import OccupancyGrid, Odometry
from std_msgs.msg import Header

from ssp_localization import msg
from ssp_localization.core.arrays import Floats
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import Pose
from ssp_localization.core.scan import KINDS, Scan
from ssp_localization.formats.messages import frame_name as frame_name
from ssp_localization.formats.messages import planar_pose as planar_pose
from ssp_localization.formats.messages import pose_from_message as pose_from_message
from ssp_localization.formats.messages import scan_from_message as scan_from_message
from ssp_localization.formats.messages import seconds as seconds
from ssp_localization.formats.messages import split_stamp
from ssp_localization.formats.occupancy import OccupancyMap

# For what is not measured. robot_localization would read 0 as near-total trust.
UNKNOWN_VARIANCE = 1e6

_PLANE = np.ix_([0, 1, 5], [0, 1, 5])  # x, y and yaw in a 6 x 6 covariance


def stamp_message(stamp: float) -> Any:
    sec, nanosec = split_stamp(stamp)
    return Time(sec=sec, nanosec=nanosec)


def header(stamp: float, frame: str = "") -> Any:
    return Header(stamp=stamp_message(stamp), frame_id=frame)


def scan_topic(kind: str) -> tuple[type, str]:
    """The message type and the topic of a kind of scan."""
    return getattr(msg, KINDS[kind].message), KINDS[kind].topic


def full_scan_type(kind: str) -> type:
    return getattr(msg, KINDS[kind].full_message)


def scan_message(scan: Scan, frame: str = "", full: bool = False) -> Any:
    return scan.as_message(_new, header(scan.stamp, frame), full)


def covariance_from_message(message: Any) -> Floats:
    """The 3 x 3 covariance of (x, y, yaw); zero for a PoseStamped."""
    return np.reshape(getattr(message.pose, "covariance", np.zeros(36)), (6, 6))[_PLANE]


def pose_message(pose: Pose) -> Any:
    """An unknown yaw becomes 0."""
    half = 0.0 if math.isnan(pose.yaw) else pose.yaw / 2
    return geometry.Pose(
        position=geometry.Point(x=float(pose.x), y=float(pose.y)),
        orientation=geometry.Quaternion(z=math.sin(half), w=math.cos(half)),
    )


def odometry_message(stamp: float, pose: Pose, frame: str, child_frame: str) -> Any:
    message = Odometry(header=header(stamp, frame), child_frame_id=child_frame)
    message.pose.pose = pose_message(pose)
    return message


def estimate_message(estimate: Estimate, frame: str) -> Any:
    """The PoseWithCovarianceStamped of an estimate that has a fix."""
    assert estimate.pose is not None
    covariance = np.diag([UNKNOWN_VARIANCE] * 6)
    covariance[:2, :2] = estimate.covariance
    if not math.isnan(estimate.pose.yaw + estimate.yaw_variance):
        covariance[5, 5] = estimate.yaw_variance
    return geometry.PoseWithCovarianceStamped(
        header=header(estimate.stamp, frame),
        pose=geometry.PoseWithCovariance(
            pose=pose_message(estimate.pose), covariance=covariance.ravel()
        ),
    )


def room_message(estimate: Estimate, frame: str) -> Any:
    return msg.RoomEstimate(
        header=header(estimate.stamp, frame),
        room=estimate.room,
        probability=estimate.room_probability,
    )


def estimate_from_message(message: Any) -> Estimate:
    """The reverse of `estimate_message`, less the status, the floor and the room."""
    pose, covariance = pose_from_message(message), covariance_from_message(message)
    yaw_variance = float(covariance[2, 2])
    if yaw_variance >= UNKNOWN_VARIANCE:
        pose, yaw_variance = pose._replace(yaw=math.nan), math.nan
    stamp = seconds(message.header.stamp)
    return Estimate(stamp, Status.TRACKING, "", pose, covariance[:2, :2], yaw_variance)


def occupancy_message(occupancy: OccupancyMap, frame: str) -> Any:
    grid = OccupancyGrid(header=header(0.0, frame))
    grid.info.height, grid.info.width = occupancy.cells.shape
    grid.info.resolution, grid.info.origin = occupancy.resolution, pose_message(occupancy.origin)
    grid.data = array.array("b", occupancy.cells.astype(np.int8).tobytes())
    return grid


def occupancy_from_message(grid: Any) -> OccupancyMap:
    info = grid.info
    cells = np.array(grid.data, np.int8).reshape(info.height, info.width)
    corner = info.origin.position
    return OccupancyMap(cells, info.resolution, Pose(corner.x, corner.y, 0.0))


def _new(name: str, **fields: Any) -> Any:
    """`array.array` is the one type that a message takes without checking each element."""
    for key, value in fields.items():
        if isinstance(value, np.ndarray):
            fields[key] = array.array(value.dtype.char, value.tobytes())
    return getattr(msg, name)(**fields)
