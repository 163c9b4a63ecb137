"""Which surveyed cells a scan from unsurveyed ground is likely to resemble."""

from __future__ import annotations

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.evidence import DISTANCES
from ssp_localization.core.ground import Ground

OFF_SURVEY = slice(2, len(DISTANCES))  # the distances that are further than across a corridor
ANY_CELL = 0.2  # the share of such scans that resemble a cell which is not among the nearest

_SIDE = DISTANCES[OFF_SURVEY.start] / 2  # m, of the squares in which ground is counted
_SPAN = 2**21  # squares along each axis that a key can tell apart


def outskirts(ground: Ground, error: float) -> Floats:
    """[place]: how much unsurveyed ground lies a few metres from each cell, over the mean.

    The end of a corridor has much, and the middle of a surveyed hall has none. So a scan that
    fits badly there is more likely to mean that the site has changed. `error` is that of a single
    scan, in metres.
    """
    cells = slice(ground.cell_count)
    x, y = np.rint(ground.positions[cells] / _SIDE).astype(int).T
    keys = (ground.floors[cells].astype(int) * _SPAN + x) * _SPAN + y
    squares, of_cell, counts = np.unique(keys, return_inverse=True, return_counts=True)

    # Number the squares around the surveyed ones, and find how far each is from the survey.
    dx, dy = np.mgrid[-3:4, -3:4].reshape(2, -1)
    apart = np.tile(np.hypot(dx, dy), len(squares))
    around = np.unique((squares[:, None] + dx * _SPAN + dy).ravel(), return_inverse=True)[1]
    gaps = np.full(around.max() + 1, np.inf)
    np.minimum.at(gaps, around, apart)

    # Each square that does not touch the survey is shared among the cells that are about nearest.
    nearness = np.exp(-2 * apart / max(error / _SIDE, 1))
    totals = np.bincount(around, nearness * np.repeat(counts, len(dx)))
    shares = nearness * (((gaps > 1) & (gaps < 3.5)) / totals)[around]
    per_cell = shares.reshape(len(squares), -1).sum(axis=1)[of_cell]
    relative = ANY_CELL + (1 - ANY_CELL) * per_cell / per_cell.mean()
    return np.pad(relative, (0, len(ground) - len(relative)), constant_values=1)
