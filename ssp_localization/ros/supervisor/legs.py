"""Choosing a straight way through free space, without knowing where the robot is."""

import math
from typing import NamedTuple

import numpy as np

from ssp_localization.core.pose import Pose
from ssp_localization.formats.occupancy import OccupancyMap

TURNS = np.radians(np.arange(-180, 180, 5))
MAX_LENGTH, MIN_LENGTH = 4.0, 0.3  # m
CLEARANCE = 0.3  # m left free beyond a leg's end
INSCRIBED = 99  # the published cost at which the robot touches an obstacle
# What a leg's merit loses, in metres: a robot that turns little keeps going to new ground.
HALF_TURN_PENALTY, WALL_PENALTY = 1.0, 2.0


class Leg(NamedTuple):
    turn: float  # rad
    length: float  # m


def next_leg(costmap: OccupancyMap, robot: Pose) -> Leg | None:
    """A long leg that needs little turning and keeps off the walls; None if there is no room."""
    along = np.arange(1, MAX_LENGTH / costmap.resolution) * costmap.resolution
    rays = np.outer(np.exp(1j * (robot.yaw + TURNS)), along) + complex(robot.x, robot.y)
    cells = np.rint(costmap.to_cells(np.stack([rays.real, rays.imag], axis=-1))).astype(int)
    inside = ((cells >= 0) & (cells < costmap.cells.shape)).all(axis=-1)
    costs = np.full(inside.shape, INSCRIBED)
    costs[inside] = costmap.cells[tuple(cells[inside].T)]
    is_open = np.logical_and.accumulate((costs >= 0) & (costs < INSCRIBED), axis=1)
    # A square costmap reaches further along its diagonals, which must not favour them.
    is_open &= along < min(costmap.cells.shape) * costmap.resolution / 2
    lengths = is_open.sum(axis=1) * costmap.resolution - CLEARANCE
    nearness = (costs * is_open).sum(axis=1) / is_open.sum(axis=1).clip(1) / INSCRIBED
    merit = lengths - HALF_TURN_PENALTY * np.abs(TURNS) / math.pi - WALL_PENALTY * nearness
    best = np.where(lengths >= MIN_LENGTH, merit, -np.inf).argmax()
    return Leg(float(TURNS[best]), float(lengths[best])) if lengths[best] >= MIN_LENGTH else None
