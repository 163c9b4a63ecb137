"""What the simulated robot publishes besides its Wi-Fi scans."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock

from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Sample
from ssp_localization.formats.occupancy import OccupancyMap
from ssp_localization.ros import convert
from ssp_localization.ros.node import RELIABLE, SspNode
from ssp_localization.ros.simulator.parameters import SimulatorParameters
from ssp_localization.simulation import laser
from ssp_localization.simulation.vehicle import STILL

BASE_FRAME = "base_link"
TWIST_VARIANCE = 0.02**2  # (m/s)^2 and (rad/s)^2


class Robot:
    def __init__(
        self, node: SspNode[SimulatorParameters], frame: str, grid: OccupancyMap, has_odometry: bool
    ) -> None:
        self._settings, self._frame = node.settings, frame
        self.grid = grid  # what the laser sees
        self._time, self.velocity = 0.0, STILL
        # Relative, so that two simulators in two namespaces do not fight over one clock.
        self._ticks = node.create_publisher(Clock, "clock", 10)
        self._truth = node.create_publisher(Odometry, "ground_truth", RELIABLE)
        if has_odometry:
            self._odometry = node.create_publisher(Odometry, "odom", RELIABLE)
        if self._settings.laser or self._settings.broadcast_tf:
            from ssp_localization.ros.tf import TfBroadcaster

            self._broadcaster = TfBroadcaster(node)
        if self._settings.laser:
            from sensor_msgs.msg import LaserScan

            self._rng = np.random.default_rng([self._settings.seed, 2])
            self._ranges = node.create_publisher(LaserScan, "scan", 10)

    def head_for(self, first: Sample, second: Sample) -> None:
        """Take the velocity that leads from one sample to the next."""
        seconds = second.scan.stamp - first.scan.stamp
        self.velocity = STILL
        if first.odometry and second.odometry and seconds > 0 and first.run == second.run:
            halfway = first.odometry.interpolate(second.odometry, 0.5)
            before, after = halfway.step_to(first.odometry), halfway.step_to(second.odometry)
            self.velocity = Pose(*np.nan_to_num(np.subtract(after, before) / seconds).tolist())

    def publish(
        self, stamp: float, truth: Pose | None, odometry: Pose | None, with_laser: bool = True
    ) -> None:
        self._time = max(self._time, stamp)  # a scan out of order does not turn the clock back
        self._ticks.publish(Clock(clock=convert.stamp_message(self._time)))
        if odometry:
            self._odometry.publish(self._odometry_message(stamp, odometry))
        if truth:
            self._truth.publish(convert.odometry_message(stamp, truth, self._frame, BASE_FRAME))
        if truth and odometry and self._settings.laser:
            self._broadcaster.send(stamp, "odom", BASE_FRAME, odometry)
            if self._settings.broadcast_tf:
                link = truth.compose(odometry.inverse())
                self._broadcaster.send(stamp, self._frame, "odom", link)
        elif truth and self._settings.broadcast_tf and not self._settings.laser:
            self._broadcaster.send(stamp, self._frame, BASE_FRAME, truth)
        if truth and self._settings.laser and with_laser:
            self._ranges.publish(self._laser_message(stamp, truth))

    def _odometry_message(self, stamp: float, pose: Pose) -> Any:
        message = convert.odometry_message(stamp, pose, "odom", BASE_FRAME)
        twist = message.twist.twist
        twist.linear.x, twist.linear.y, twist.angular.z = self.velocity
        message.twist.covariance[::7] = TWIST_VARIANCE
        return message

    def _laser_message(self, stamp: float, truth: Pose) -> Any:
        return self._ranges.msg_type(
            header=convert.header(stamp, BASE_FRAME),
            angle_min=float(laser.ANGLES[0]),
            angle_max=float(laser.ANGLES[-1]),
            angle_increment=math.tau / len(laser.ANGLES),
            range_max=laser.RANGE,
            ranges=laser.laser_ranges(self.grid, truth, self._rng).tolist(),
        )
