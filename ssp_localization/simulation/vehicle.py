"""A round robot that obeys velocity commands, and that walls stop."""

import math

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.formats.occupancy import FREE, OccupancyMap
from ssp_localization.simulation.robot import Wheels

RADIUS = 0.2  # m
MAX_SPEED, MAX_TURN_RATE = 2.0, 3.0  # m/s, rad/s
STILL = Pose(0.0, 0.0, 0.0)


class Vehicle:
    def __init__(self, grid: OccupancyMap, pose: Pose, rng: np.random.Generator) -> None:
        self.wheels = Wheels(rng)
        self.velocity = STILL  # forward, to the left and turning, in m/s and rad/s
        self.collisions = 0
        self._touching = False
        self.place(grid, pose)

    def place(self, grid: OccupancyMap, pose: Pose) -> None:
        """Carry the robot, unnoticed by its wheels."""
        if not fits(grid, pose):
            raise SspError(f"the robot does not fit at ({pose.x:g}, {pose.y:g}); choose free space")
        self._grid, self.pose = grid, pose

    def drive(self, command: Pose, seconds: float) -> None:
        """Hold a velocity for a moment, short enough not to pass a wall. Blocked, it only turns."""
        limits = np.array([MAX_SPEED, MAX_SPEED, MAX_TURN_RATE])
        self.velocity = Pose(*np.clip(command, -limits, limits).tolist())
        blocked = not fits(self._grid, self.pose.compose(_step(self.velocity, seconds)))
        self.collisions += blocked and not self._touching
        self._touching = blocked
        if blocked:
            self.velocity = STILL._replace(yaw=self.velocity.yaw)
        if any(self.velocity):
            step = _step(self.velocity, seconds)
            self.pose = self.pose.compose(step)
            self.wheels.roll(step, seconds)


def fits(grid: OccupancyMap, pose: Pose) -> bool:
    """Whether all of the robot is on free cells."""
    reach = math.ceil(RADIUS / grid.resolution)
    offsets = np.indices((2 * reach + 1, 2 * reach + 1)).reshape(2, -1).T - reach
    offsets = offsets[np.hypot(*offsets.T) * grid.resolution <= RADIUS]
    cells = np.rint(grid.to_cells(np.array(pose[:2]))).astype(int) + offsets
    inside = ((cells >= 0) & (cells < grid.cells.shape)).all()
    return bool(inside and (grid.cells[tuple(cells.T)] == FREE).all())


def _step(velocity: Pose, seconds: float) -> Pose:
    """Half of the turn comes before the straight move, and half after."""
    half_turn = Pose(0.0, 0.0, velocity.yaw * seconds / 2)
    return half_turn.compose(Pose(velocity.x * seconds, velocity.y * seconds, half_turn.yaw))
