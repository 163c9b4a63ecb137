"""A planar laser scanner at the robot's origin."""

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.pose import Pose
from ssp_localization.formats.occupancy import FREE, OccupancyMap

ANGLES = np.linspace(-np.pi, np.pi, 180, endpoint=False)  # rad
RANGE = 12.0  # m
NOISE = 0.01  # m


def laser_ranges(grid: OccupancyMap, pose: Pose, rng: np.random.Generator) -> Floats:
    """In metres along each of `ANGLES`; infinite where nothing is in range."""
    steps = np.arange(0.5, RANGE / grid.resolution)  # in cells
    row, column = grid.to_cells(np.array(pose[:2])) + 0.5
    rays = np.outer(np.exp(1j * (ANGLES + pose.yaw)), steps) + complex(column, row)
    rows, columns = (
        along.astype(int).clip(0, size - 1)
        for along, size in zip((rays.imag, rays.real), grid.cells.shape, strict=True)
    )
    hits = grid.cells[rows, columns] != FREE
    ranges = np.where(hits.any(axis=1), grid.resolution * steps[hits.argmax(axis=1)], np.inf)
    return ranges + rng.normal(0, NOISE, len(ANGLES))
