"""Choosing a straight way through free space, without knowing where the robot is."""

import math

import numpy as np
from scipy import ndimage

from ssp_localization.core.arrays import Floats
from ssp_localization.core.pose import Pose
from ssp_localization.formats.occupancy import OCCUPIED, OccupancyMap

TURNS = np.radians(np.arange(-180, 180, 5))
MAX_LENGTH, MIN_LENGTH = 4.0, 0.3  # m
# Nav2's behaviours refuse every move once the footprint touches an obstacle, even one away from it.
SIDE_CLEARANCE, END_CLEARANCE = 0.15, 0.3  # m left free around the robot, and beyond a leg's end
INSCRIBED = 99  # the published cost at which the robot touches an obstacle
# What a leg's merit loses, in metres: a robot that turns little keeps going to new ground.
HALF_TURN_PENALTY, WALL_PENALTY = 1.0, 2.0


def best_turn(costmap: OccupancyMap, robot: Pose) -> float:
    """In radians, to a long leg that needs little turning and keeps off the walls; 0 if none."""
    lengths, nearness = _legs(costmap, robot, TURNS)
    merit = lengths - HALF_TURN_PENALTY * np.abs(TURNS) / math.pi - WALL_PENALTY * nearness
    return float(TURNS[np.where(lengths > 0, merit, -np.inf).argmax()]) if lengths.any() else 0.0


def room_ahead(costmap: OccupancyMap, robot: Pose) -> float:
    """The metres that the robot can drive straight on; 0 if that is not worth a leg."""
    lengths, _ = _legs(costmap, robot, np.zeros(1))
    return lengths.item()


def _legs(costmap: OccupancyMap, robot: Pose, turns: Floats) -> tuple[Floats, Floats]:
    """After each turn: the leg's length in metres, and its mean cost as a share of `INSCRIBED`."""
    # A square costmap reaches further along its diagonals, which must not favour them.
    reach = min(MAX_LENGTH, min(costmap.cells.shape) * costmap.resolution / 2)
    along = np.arange(0, reach, costmap.resolution)
    rays = np.outer(np.exp(1j * (robot.yaw + turns)), along) + complex(robot.x, robot.y)
    cells = np.rint(costmap.to_cells(np.stack([rays.real, rays.imag], axis=-1))).astype(int)
    kept = cells.clip(0, np.subtract(costmap.cells.shape, 1))
    rows, columns = np.moveaxis(kept, -1, 0)
    costs, gaps = costmap.cells[rows, columns], _gaps(costmap)[rows, columns]

    # A robot that is already too near an obstacle may go wherever it gets no nearer.
    is_clear = gaps >= np.minimum(gaps[:, :1], SIDE_CLEARANCE)
    is_free = (cells == kept).all(axis=-1) & (costs >= 0) & (costs < OCCUPIED)
    is_open = np.logical_and.accumulate(is_clear & is_free, axis=1)
    steps = is_open.sum(axis=1)
    lengths = (steps - 1) * costmap.resolution - END_CLEARANCE
    nearness = (costs * is_open).sum(axis=1) / steps.clip(1) / INSCRIBED
    return np.where(lengths >= MIN_LENGTH, lengths, 0.0), nearness


def _gaps(costmap: OccupancyMap) -> Floats:
    """For a robot at each cell, the metres from its edge to an obstacle; negative if they touch."""
    touches = (costmap.cells >= INSCRIBED) | (costmap.cells < 0)
    if not touches.any():
        return np.full(touches.shape, np.inf)
    outside, depth = (ndimage.distance_transform_edt(cells) for cells in (~touches, touches))
    return (outside - depth) * costmap.resolution
