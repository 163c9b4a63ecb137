"""Beside AMCL: the heading from the laser, so that a parked robot need not drive to find it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import LaserScan

from ssp_localization.core.arrays import Floats
from ssp_localization.core.pose import Pose
from ssp_localization.formats.occupancy import OCCUPIED
from ssp_localization.ros import convert
from ssp_localization.ros.localizer.scans import ScanFeed
from ssp_localization.ros.node import LATCHED, SspNode
from ssp_localization.tracking.laser_match import match_laser
from ssp_localization.tracking.start import Start
from ssp_localization.tracking.watchdog import deviation

TRIES, NEW_PLACE = 5, 0.5  # matches at one place, which cost time; m to the next place


class LaserHeading:
    """Messages stay serialized until a match needs them."""

    def __init__(self, node: SspNode[Any], frame: str, feed: ScanFeed) -> None:
        self._node, self._frame, self._feed = node, frame, feed
        self._scan = self._grid = b""
        self._mount: Any = None
        self._place, self._tries = Pose(math.inf, math.inf), 0
        latest_map = QoSProfile(depth=1, durability=LATCHED.durability)
        node.create_subscription(OccupancyGrid, "map", self._keep_grid, latest_map, raw=True)
        node.create_subscription(
            LaserScan, "scan", self._keep_scan, qos_profile_sensor_data, raw=True
        )

    def reset(self) -> None:
        self._tries = 0

    def match(self, near: Start, map_error: float, odometry: Pose) -> Start | None:
        """The pose at `odometry` that the latest laser scan shows, if it shows just one."""
        if self._place.distance_to(odometry) > NEW_PLACE:
            self._place, self._tries = odometry, 0
        if not (self._scan and self._grid) or self._tries >= TRIES:
            return None
        scan, grid = deserialize_message(self._scan, LaserScan), self._read_grid()
        then, points = self._odometry_at(convert.seconds(scan.header.stamp)), self._beam_ends(scan)
        if then is None or points is None or grid is None:
            return None
        self._tries += 1
        variance = deviation(near.covariance) ** 2 + map_error**2
        if not (found := match_laser(points, grid, np.array(near.pose[:2]), variance)):
            return None
        pose, covariance = found
        return Start(
            "where the laser fits", pose.compose(then.step_to(odometry)), covariance, near.floor
        )

    def _keep_scan(self, serialized: bytes) -> None:
        self._scan = serialized

    def _keep_grid(self, serialized: bytes) -> None:
        self._grid, self._tries = serialized, 0

    def _odometry_at(self, stamp: float) -> Pose | None:
        """A laser scan may be a little ahead of the odometry."""
        latest = self._feed.latest_odometry
        return self._feed.odometry_at(min(stamp, latest.stamp)) if latest else None

    def _read_grid(self) -> Floats | None:
        """The occupied cells' centres, unless the grid is in another frame."""
        grid = deserialize_message(self._grid, OccupancyGrid)
        if convert.frame_name(grid.header.frame_id) != self._frame:
            return None
        occupancy = convert.occupancy_from_message(grid)
        return occupancy.to_world(np.argwhere(occupancy.cells == OCCUPIED))

    def _beam_ends(self, scan: Any) -> Floats | None:
        """[beam, (x, y)] on the robot's base; None until TF says where the laser is."""
        ranges = np.array(scan.ranges, float)
        angles = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
        hit = (ranges > scan.range_min) & (ranges < scan.range_max)
        points = ranges[hit, None] * np.column_stack([np.cos(angles[hit]), np.sin(angles[hit])])
        assert self._feed.latest_odometry
        base, frame = (
            self._feed.latest_odometry.base_frame,
            convert.frame_name(scan.header.frame_id),
        )
        if frame == base:
            return points
        from ssp_localization.ros.tf import Mount

        self._mount = self._mount or Mount(self._node, base, frame)
        return self._mount.on_base(points)
