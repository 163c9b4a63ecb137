"""Where the scans change although the odometry hardly does: in a lift, or when carried."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.ndimage import maximum_filter1d, median_filter
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.places import as_pairs
from ssp_localization.core.scan import Scan
from ssp_localization.mapping.fingerprints import ELSEWHERE, YARDSTICK
from ssp_localization.mapping.slam.levels import have_levels, mean_levels
from ssp_localization.mapping.slam.matches import Pairs
from ssp_localization.mapping.slam.path import Path

AVERAGED = 3  # scans on either side
LOCALLY = 101  # scans over which the usual change is found
# The robot has been moved if its scans change by this many times the usual squared change over one
# YARDSTICK.
JUMP = 2.0
WANDERING = 0.2  # the same limit during a stop; people and doors cause less change
TURNED = 0.2  # rad
SMALLEST_FLOOR = 15.0  # m of travel
# Two floors are stacked if this share of one lies within this many metres of the other.
ABOVE, STACKED = 2.0, 0.25


class Jumps:
    def __init__(self, path: Path, scans: Sequence[Scan]) -> None:
        self._path, self._heard = path, np.flatnonzero(have_levels(scans))
        count, travel = len(self._heard), path.travel[self._heard]
        ahead = np.searchsorted(travel, travel + YARDSTICK)
        rows = np.flatnonzero(np.append(travel, np.inf)[ahead] - travel < ELSEWHERE)
        self._usual, self._sums = np.full(count, np.inf), np.zeros((count + 1, 1))
        if len(rows):
            levels = mean_levels([scans[row] for row in self._heard.tolist()], np.arange(count))
            self._sums = np.vstack([0 * levels[:1], levels.cumsum(axis=0, dtype=float)])
            usual = median_filter(self._change(rows, ahead[rows]), LOCALLY) + 1e-3
            self._usual = np.interp(np.arange(count), rows, usual)

    def size(self, before: Ints, after: Ints) -> Floats:
        """Of the change between each two scans of the path. At 1 they lie a YARDSTICK apart."""
        if not np.isfinite(self._usual).any():
            return np.zeros(len(before))
        # A receiver's first scan is often incomplete.
        last = len(self._heard) - 1
        first = (np.searchsorted(self._heard, before, "right") - 1).clip(min(AVERAGED, last))
        second = np.searchsorted(self._heard, after).clip(max=last)
        return self._change(first, second) / self._usual[first]

    def carries(self) -> Ints:
        """The scans at which a drive must be cut, since the robot moved while its wheels stood."""
        (first, last), scans = self._path.stops().T, np.arange(len(self._path) - 1)
        noise = np.median(self.size(scans, scans + 1)) if len(first) else 0.0
        moved = self.size(first, last) > 1 + JUMP * noise
        moved |= np.array([*map(self._wandering, first, last)]) > WANDERING
        return np.union1d(first[moved] + 1, last[moved])

    def storeys(self, matches: Pairs, least_overlap: float) -> Ints:
        """[scan]: a number for each group of stretches between jumps that share ground."""
        path, scans = self._path, np.arange(len(self._path) - 1)
        sizes = self.size(scans - AVERAGED // 2, scans + 1 + AVERAGED // 2)
        is_jump = (sizes > JUMP) & (sizes == maximum_filter1d(sizes, 4 * AVERAGED + 1))
        stretch = np.append(0, is_jump.cumsum())
        shape = stretch[-1] + 1, stretch[-1] + 1
        ends = stretch[matches.one], stretch[matches.other]
        shared = sparse.csr_matrix((matches.weight, ends), shape)
        storey = connected_components(shared >= least_overlap)[1][stretch]
        steps = np.append(0, np.diff(path.travel) * (np.diff(path.drive) == 0))
        is_large = (np.bincount(storey, steps) > SMALLEST_FLOOR)[storey]
        latest = np.maximum.accumulate(np.where(is_large, np.arange(len(path)), is_large.argmax()))
        return storey[latest]

    def _wandering(self, first: int, last: int) -> float:
        """The `size` of the change between two scans of a stop, less that between neighbours.

        It is 0 if the robot turned, since its wheels were then on the ground.
        """
        start, end = np.searchsorted(self._heard, (first, last + 1)).clip(AVERAGED)
        if end - start < 2 * AVERAGED or np.ptp(self._path.turned[first : last + 1]) > TURNED:
            return 0.0
        levels = np.diff(self._sums[start : end + 1], axis=0)
        neighbours = np.square(np.diff(levels, axis=0)).sum(axis=1).mean()
        return (2 * levels.var(axis=0, ddof=1).sum() - neighbours) / self._usual[start]

    def _change(self, before: Ints, after: Ints) -> Floats:
        start, end = (before + 1 - AVERAGED).clip(0), (after + AVERAGED).clip(max=len(self._heard))
        change = (self._sums[before + 1] - self._sums[start]) / (before + 1 - start)[:, None]
        change -= (self._sums[end] - self._sums[after]) / (end - after)[:, None]
        return np.einsum("ij,ij->i", change, change)


def stacked(storeys: Ints, positions: Floats) -> Ints:
    """[scan]: floors, numbered in the order of their first visit.

    A storey goes on the floor from which it was entered, unless it lies over that floor's ground.
    """
    floors, is_placed = np.full(len(storeys), -1), np.isfinite(positions)
    firsts = np.sort(np.unique(storeys, return_index=True)[1]).tolist()
    floors[storeys == storeys[0]] = 0
    for _, first in pairwise(firsts):
        own, floor = storeys == storeys[first], floors[first - 1]
        ones, others = sorted(
            (as_pairs(positions[rows & is_placed]) for rows in (own, floors == floor)), key=len
        )
        is_above = len(ones) and np.mean(KDTree(others).query(ones)[0] < ABOVE) > STACKED
        floors[own] = floors.max() + 1 if is_above else floor
    return floors
