"""Where a site's ranging responders stand, as found from the survey's ranges."""

from __future__ import annotations

import numpy as np
from scipy.optimize import least_squares

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.ground import Ground
from ssp_localization.models.pooled.pooling import Trend
from ssp_localization.models.pooled.sums import FRESH, TOTAL, Sums

HEIGHT = 1.5  # m, the usual height of a responder above the receiver
ERROR = 1.0  # m, the usual error of a range indoors
OFFSET = 5.0  # m, the deviation of what a responder and the surveying receiver add to a range
TRIED = 24  # starting points along each axis
MOST_CELLS = 500  # from which one responder is located


def geometry(sums: Sums, ground: Ground, count: int) -> Trend:
    """The range to expect of each of `count` responders at any place.

    A responder is located on each floor separately, since floors need not share a frame.
    """
    floors, floor_of = np.unique(ground.floors, return_inverse=True)
    responders = np.zeros((count, len(floors), 3))  # x, y and offset, in metres
    ranges = sums.moments[TOTAL] / np.maximum(sums.moments[FRESH], 1e-9)
    groups = sums.columns * len(floors) + floor_of[sums.cells]
    order = np.argsort(groups, kind="stable")
    for entries in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        entries = entries[:: 1 + len(entries) // MOST_CELLS]
        located = _locate(ground.positions[sums.cells[entries]], ranges[entries])
        responders.reshape(-1, 3)[groups[entries[0]]] = located

    def expected(columns: Ints, places: Ints) -> Floats:
        found = _ranges(responders[columns, floor_of[places]], ground.positions[places])
        return np.minimum(found, np.finfo(np.float16).max)

    return expected


def _ranges(responders: Floats, positions: Floats) -> Floats:
    squared = np.square(responders[..., :2] - positions).sum(axis=-1)
    return np.sqrt(squared + HEIGHT**2) + responders[..., 2]


def _locate(positions: Floats, ranges: Floats) -> Floats:
    """Robust least squares, from the best of many starts around the place of the least range."""
    centre = positions[ranges.argmin()]
    positions = positions - centre
    steps = np.linspace(-1, 1, TRIED) * (abs(ranges.min()) + OFFSET)
    starts = np.stack(np.meshgrid(steps, steps, [0.0]), axis=-1).reshape(-1, 3)
    misses = ranges - _ranges(starts[:, None], positions)
    starts[:, 2] = np.median(misses, axis=1)
    costs = np.abs(misses - starts[:, 2:]).sum(axis=1) / ERROR + (starts[:, 2] / OFFSET) ** 2

    def residuals(responder: Floats) -> Floats:
        return np.append((ranges - _ranges(responder, positions)) / ERROR, responder[2] / OFFSET)

    return least_squares(residuals, starts[costs.argmin()], loss="soft_l1").x + np.append(centre, 0)
