"""The levels along a path as vectors whose noise is about the same in every direction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.ndimage import uniform_filter1d

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.scan import WEAKEST_DBM, Readings, Scan
from ssp_localization.mapping.slam.path import Path
from ssp_localization.mapping.slam.tuning import Tuning

DIMENSIONS = 128  # more access points are projected onto this many random directions
SILENCE = 3.0  # dB under a scan's usual weakest level at which an unheard access point is put
LOCALLY = 31  # observations over which their scale is averaged


class Observations(NamedTuple):
    """The mean levels of each short stretch of a path. A stop is part of one stretch."""

    scan: Ints  # the one in the middle of each
    levels: Floats  # [observation, dimension], about their mean
    scale: Floats  # the usual squared difference between neighbours, near each
    travel: Floats  # m
    floor: Ints
    independent: float  # how many access points' worth of evidence each holds

    @classmethod
    def along(cls, path: Path, scans: Sequence[Scan], tuning: Tuning) -> Observations:
        heard = np.flatnonzero(have_levels(scans))
        stretch = path.travel[heard] // tuning.spacing
        is_first = (np.diff(stretch, prepend=-1) != 0) | (
            np.diff(path.floor[heard], prepend=0) != 0
        )
        if is_first.sum() < 3:
            return cls(heard[:0], np.zeros((0, 1)), np.zeros(0), np.zeros(0), heard[:0], 0.0)
        group = is_first.cumsum() - 1
        middle = heard[np.flatnonzero(is_first) + np.bincount(group) // 2]
        levels = mean_levels([scans[row] for row in heard.tolist()], group)
        changes = np.diff(levels, axis=0)
        squares = np.square(changes).sum(axis=1)
        squares = np.minimum(squares, 10 * np.median(squares)) + 1e-3
        scale = uniform_filter1d(np.append(squares, squares[-1]), LOCALLY)
        # The participation ratio: BSSIDs of one radio change together, and count once.
        scatter = changes.T @ changes
        independent = np.trace(scatter) ** 2 / (np.square(scatter).sum() + 1e-9)
        return cls(
            middle,
            levels,
            scale,
            path.travel[middle],
            path.floor[middle],
            min(float(independent), tuning.independent),
        )

    def where(self, chosen: Bools | slice) -> Observations:
        scan, levels, scale, travel, floor = (field[chosen] for field in self[:-1])
        return Observations(scan, levels, scale, travel, floor, self.independent)


def have_levels(scans: Sequence[Scan]) -> Bools:
    return np.array(
        [bool(s.bssids) and s.rssi.min() >= WEAKEST_DBM and s.rssi.max() < 0 for s in scans], bool
    )


def mean_levels(scans: Sequence[Scan], group: Ints) -> Floats:
    """[group, dimension], for rising groups of consecutive scans."""
    readings = Readings.of(scans)
    silent = np.median(np.minimum.reduceat(readings.level, readings.starts[:-1])) - SILENCE
    members = sparse.csr_matrix((np.ones(len(group), "f4"), (group, np.arange(len(group)))))
    totals, counts = (
        members @ readings.matrix(values.astype("f4"))
        for values in ((readings.level - silent).clip(0.1), np.ones(len(readings.level)))
    )
    heights = _without_dropouts(totals.multiply(counts.power(-1)).tocsr())

    # Each access point is measured in its own noise, drawn towards that of all.
    changes = (heights[1:] - heights[:-1]).power(2)
    squares, count = np.asarray(changes.sum(axis=0)).ravel(), changes.getnnz(axis=0)
    usual = (squares.sum() + 1) / (count.sum() + 1)
    heights = heights @ sparse.diags(np.sqrt((count + 10) / (squares + 10 * usual)), dtype="f4")
    if heights.shape[1] > DIMENSIONS:
        size = heights.shape[1], DIMENSIONS
        levels = heights @ np.random.default_rng(0).standard_normal(size, "f4")
    else:
        levels = heights.toarray()
    return levels - levels.mean(axis=0)


def _without_dropouts(heights: Any) -> Any:
    """An access point that was heard just before and just after was only missed."""
    rows = np.arange(heights.shape[0])
    around = heights[(rows - 1).clip(0)].minimum(heights[(rows + 1).clip(max=rows[-1])])
    return heights + around - around.multiply(heights > 0)
