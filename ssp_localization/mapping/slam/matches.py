"""Pairs of scans with alike fingerprints. They propose shapes, and the likelihood decides."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.places import as_pairs, with_floors_apart
from ssp_localization.core.recording import Recording
from ssp_localization.mapping.fingerprints import YARDSTICK, Fingerprints
from ssp_localization.mapping.slam.levels import have_levels
from ssp_localization.mapping.slam.path import Path

SPACING = 0.6  # m of travel between fingerprints
REVISIT = 6.0  # m of travel after which a place can be met again
PASSES = 2  # the most earlier passes of the same ground that a scan is matched with
CORRELATION = 2.5  # m of travel over which matches share their error
# Places within this many metres never have fingerprints that differ by this much.
SAME_PLACE, UNLIKE = 1.0, 4.0


class Pairs(NamedTuple):
    """Scans that may have been taken at one place. Some are not, since places can look alike."""

    one: Ints  # a scan
    other: Ints
    deviation: Floats  # m on each axis, of the distance between the two
    weight: Floats  # under 1 for pairs that share their error
    evidence: Floats  # the weight, lowered where one pair of similar places explains many matches

    def where(self, chosen: Bools | Ints | slice) -> Pairs:
        return Pairs(*(field[chosen] for field in self))

    def gaps(self, positions: Floats) -> Floats:
        return positions[self.one] - positions[self.other]

    @classmethod
    def joined(cls, parts: list[Pairs]) -> Pairs:
        none = cls(np.zeros(0, int), np.zeros(0, int), *np.zeros((3, 0)))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))


class Matcher:
    """Compares the fingerprints along a path."""

    def __init__(self, recording: Recording, path: Path) -> None:
        self._path = path
        heard = np.flatnonzero(have_levels(recording.scans))
        self._scan = heard
        if len(heard):
            scans = recording.select(heard).scans
            self._prints = Fingerprints(scans, path.travel[heard], SPACING)
            self._scan = heard[self._prints.scan]

    def matches(self, pieces: list[Ints]) -> Pairs:
        """Match each piece with itself and with the first passes, so that laps add no cost."""
        if not len(self._scan):
            return Pairs.joined([])
        found, prints = [], self._prints.prints
        strongest = np.asarray(prints.argmax(axis=1)).ravel()
        first_passes = np.zeros(len(self._scan), bool)
        for piece in pieces:
            own = self._prints_of(piece)
            if len(own) < 2:
                continue
            nearby = np.flatnonzero(first_passes & np.isin(strongest, prints[own].indices))
            matches = [self._matches(own, others) for others in (nearby, own) if len(others)]
            ones, others = map(np.concatenate, zip(*matches, strict=True))
            counts = np.bincount(ones - own[0], minlength=len(own))
            first_passes[own] = maximum_filter1d(counts, 5) < PASSES
            step = np.median(np.diff(self._prints.travel[own]))
            deviation = np.full(len(ones), YARDSTICK / 2)
            weight = min(1, step / CORRELATION) / counts[ones - own[0]]
            evidence = weight / np.sqrt(self._stretch_weights(ones, others, weight).clip(1))
            found.append(Pairs(self._scan[ones], self._scan[others], deviation, weight, evidence))
        return Pairs.joined(found)

    def conflicts(self, scans: Ints, positions: Floats) -> float:
        """The metres of path that lie on another pass although their fingerprints differ."""
        prints = np.flatnonzero(np.isin(self._scan, scans))[::2]
        if len(prints) < 2:
            return 0.0
        rows, travel = self._scan[prints], self._prints.travel[prints]
        places = with_floors_apart(
            as_pairs(positions[np.searchsorted(scans, rows)]), self._path.floor[rows]
        )
        distances, near = KDTree(places).query(places, min(4, len(places)))
        met = (distances < SAME_PLACE) & (abs(travel[near] - travel[:, None]) > REVISIT)
        ones = np.flatnonzero(met.any(axis=1))
        others = near[ones, met[ones].argmax(axis=1)]
        unlike = self._prints.between(prints[ones], prints[others]) > UNLIKE
        return 2 * SPACING * int(unlike.sum())

    def _prints_of(self, piece: Ints) -> Ints:
        return np.arange(*np.searchsorted(self._scan, (piece[0], piece[-1] + 1)))

    def _stretch_weights(self, ones: Ints, others: Ints, weight: Floats) -> Floats:
        """For each match, the weight of all that follow each other with it along both passes."""
        tree = KDTree(self._prints.travel[np.column_stack([ones, others])])
        near = tree.sparse_distance_matrix(tree, YARDSTICK / 2, np.inf, "coo_matrix")
        stretch = connected_components(near)[1]
        return np.bincount(stretch, weight)[stretch]

    def _matches(self, ones: Ints, others: Ints) -> tuple[Ints, Ints]:
        """Pairs that are each other's best match along both passes."""
        travel, floor = self._prints.travel, self._path.floor[self._scan]
        table = self._prints.table(ones, others)
        window = 1 + 2 * max(1, round(YARDSTICK / np.median(np.diff(travel[ones]))))
        best = (table < 1) & (table == minimum_filter1d(table, window, axis=1))
        best &= minimum_filter1d(table, 3, axis=0) == minimum_filter1d(table, window, axis=0)
        rows, columns = np.nonzero(best)
        ones, others, differences = ones[rows], others[columns], table[rows, columns]
        apart = travel[ones] - travel[others] > REVISIT
        order = np.lexsort((differences, ones))
        order = order[(apart & (floor[ones] == floor[others]))[order]]
        rank = np.arange(len(order)) - np.searchsorted(ones[order], ones[order])
        kept = order[rank < PASSES]
        return ones[kept], others[kept]
