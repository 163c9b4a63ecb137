"""Where on one floor a robot can be, according to an occupancy map."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.estimate import Estimate

FREE, OCCUPIED, UNKNOWN = 0, 100, -1  # as in nav_msgs/OccupancyGrid
THICKEST = 10.0  # m from inside a wall within which free ground is looked for


@dataclass(frozen=True, eq=False)
class Walls:
    cells: Ints  # [row, column]: FREE, OCCUPIED or UNKNOWN
    axes: Floats  # [2, (x, y)], m: the centre of cell [0, 0], and the step to the next column

    @classmethod
    def of(cls, grid: Any) -> Walls:
        """From an occupancy map, as `read_occupancy_map` gives it."""
        first = np.add(grid.origin[:2], grid.resolution / 2)
        cells = np.where(grid.cells > FREE, OCCUPIED, grid.cells).astype(np.int8)
        return cls(cells, np.array([first, (grid.resolution, 0.0)]))

    def blocked(self, positions: Floats) -> Bools:
        """Whether each [position, (x, y)] lies outside the free cells."""
        origin, step = self.axes @ [1, 1j]
        at = np.rint((positions @ [1, 1j] - origin) / step)
        rows, columns = at.imag.astype(int), at.real.astype(int)
        inside = (
            (rows >= 0)
            & (rows < self.cells.shape[0])
            & (columns >= 0)
            & (columns < self.cells.shape[1])
        )
        return ~inside | (self.cells[rows * inside, columns * inside] != FREE)

    def moved(self, move: Callable[[Floats], Floats]) -> Walls:
        first, second = move(self.axes.cumsum(axis=0))
        return replace(self, axes=np.array([first, second - first]))

    def keep_out(self, estimate: Estimate) -> Estimate:
        """Move an estimate that lies in a wall to the likeliest free cell, and widen it by that.

        Unknown cells fill thick walls, but also the ground beyond the map. So an estimate leaves
        them only for free ground within three standard deviations.
        """
        pose, covariance = estimate.pose, estimate.covariance
        if pose is None or covariance is None:
            return estimate
        origin, step = (complex(*axis) for axis in self.axes.tolist())
        at = (complex(pose.x, pose.y) - origin) / step
        row, column = round(at.imag), round(at.real)
        rows, columns = self.cells.shape
        if not (0 <= row < rows and 0 <= column < columns) or self.cells[row, column] == FREE:
            return estimate
        is_unknown = self.cells[row, column] == UNKNOWN
        furthest = min(3 * math.sqrt(covariance.trace()), THICKEST) if is_unknown else THICKEST
        free = self._free_near(row, column, math.ceil(furthest / abs(step)))
        if not len(free):
            return estimate
        shifts = (free - at) * step
        shifts = np.column_stack([shifts.real, shifts.imag])
        shift = shifts[(shifts @ np.linalg.inv(covariance) * shifts).sum(axis=1).argmin()]
        pose = pose._replace(x=pose.x + shift.item(0), y=pose.y + shift.item(1))
        return replace(estimate, pose=pose, covariance=covariance + np.outer(shift, shift))

    def _free_near(self, row: int, column: int, furthest: int) -> Floats:
        """Free cells as column + i row, in the least square that reaches well beyond the first."""
        reach = 4
        while True:
            reach = min(2 * reach, furthest)
            top, left = max(row - reach, 0), max(column - reach, 0)
            rows, columns = np.nonzero(
                self.cells[top : row + reach + 1, left : column + reach + 1] == FREE
            )
            free = columns + left + 1j * (rows + top)
            if reach == furthest or (np.abs(free - complex(column, row)) < reach / 2).any():
                return free
