"""The simulated robot under remote control: it obeys `cmd_vel`, and can be made to fail."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.ros.diagnostics import OK, Health
from ssp_localization.ros.node import BEST_EFFORT, SspNode
from ssp_localization.ros.scans import ScanPublisher
from ssp_localization.ros.simulator.parameters import SimulatorParameters
from ssp_localization.ros.simulator.robot import BASE_FRAME, Robot
from ssp_localization.ros.simulator.site import route_of
from ssp_localization.simulation.protocols import FRAME
from ssp_localization.simulation.radio import Radio
from ssp_localization.simulation.vehicle import STILL, Vehicle
from ssp_localization.simulation.world import World

STEP = 0.05  # s of simulated time between poses
LASER_STEPS = 4  # between laser scans
COMMAND_TIMEOUT = 0.5  # s after the latest command, at which the robot stops, as real bases do

_COMMAND_TYPES = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}


class Driving:
    def __init__(self, node: SspNode[SimulatorParameters], world: World) -> None:
        settings = node.settings
        self._node, self._world = node, world
        start = settings.start or route_of(settings, world).poses(np.zeros(1))[0]
        self._rng = np.random.default_rng([settings.seed, 4, *np.array(start).view(np.uint32)])
        self._vehicle = Vehicle(world.map_of(settings.floor), start, self._rng)
        self._radio, self._scans = Radio(settings.seed, world), ScanPublisher(node, "RSSI")
        self._robot = Robot(node, FRAME, world.map_of(settings.floor), has_odometry=True)
        self._steps, self._next_scan = 0, 0.0
        self._command, self._commanded = STILL, -math.inf
        self._search = node.every(0.1, self._find_commander)
        node.every(STEP / settings.rate, self._step)
        node.serve("~/reset_odometry", self._reset_odometry)
        node.diagnose("robot", self._health)

    def adopt(self, settings: SimulatorParameters) -> None:
        before = self._node.settings
        if (settings.floor, settings.pose) != (before.floor, before.pose):
            grid = self._world.map_of(settings.floor)
            carried = settings.start if settings.pose != before.pose else None
            self._vehicle.place(grid, carried or self._vehicle.pose)
            self._robot.grid = grid

    def close(self) -> None:
        self._node.get_logger().info(self._health().message)

    @property
    def _time(self) -> float:
        return 1.0 + STEP * self._steps  # to ROS, a stamp of 0 means "unset"

    def _find_commander(self) -> None:
        """A topic has one type, so the first publisher decides whether commands are stamped."""
        node = self._node
        for publisher in node.get_publishers_info_by_topic(node.resolve_topic_name("cmd_vel")):
            if kind := _COMMAND_TYPES.get(publisher.topic_type):
                node.listen(kind, "cmd_vel", self._take_command, BEST_EFFORT)
                self._search.cancel()
                return

    def _take_command(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        command = Pose(twist.linear.x, twist.linear.y, twist.angular.z)
        if not all(map(math.isfinite, command)):
            raise SspError("cmd_vel holds NaN or infinity")
        self._command, self._commanded = command, self._time

    def _step(self) -> None:
        settings, vehicle = self._node.settings, self._vehicle
        is_commanded = self._time - self._commanded < COMMAND_TIMEOUT
        vehicle.drive(self._command if is_commanded else STILL, STEP)
        self._steps += 1
        self._robot.velocity = vehicle.velocity
        odometry = vehicle.wheels.odometry if settings.wheels else None
        self._robot.publish(self._time, vehicle.pose, odometry, self._steps % LASER_STEPS == 0)
        if settings.radio and self._time >= self._next_scan:
            self._next_scan = self._time + settings.scan_period - STEP / 2
            stamps, positions = np.array([self._time]), np.array([vehicle.pose[:2]])
            (scan,) = self._radio.scans(stamps, positions, self._rng, settings.floor)
            self._scans.publish(scan, BASE_FRAME)

    def _reset_odometry(self) -> str:
        self._vehicle.wheels.odometry = STILL
        return "the odometry starts again at zero"

    def _health(self) -> Health:
        (x, y, _), collisions = self._vehicle.pose, self._vehicle.collisions
        return Health(OK, f"ground truth is ({x:.2f}, {y:.2f})", {"collisions": collisions})
