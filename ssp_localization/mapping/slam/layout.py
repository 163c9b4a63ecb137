"""A first guess for the whole path: each piece is laid where its matches or its drive put it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.progress import progress
from ssp_localization.mapping.rigid import Motion, agreement, fit_motion_robustly, radius
from ssp_localization.mapping.slam.graph import TOLERANCE
from ssp_localization.mapping.slam.matches import Pairs
from ssp_localization.mapping.slam.path import Path
from ssp_localization.mapping.slam.shapes import (
    OVERCONFIDENCE,
    Measurements,
    Piece,
    Shape,
    ambiguity,
    relative,
)
from ssp_localization.mapping.slam.tuning import Tuning

DRIFTS = 40  # heading drifts tried in each direction, if a piece's own matches do not fix it
CLEARLY = 10.0  # nats by which matches must outweigh a drive's own continuation


class Group(NamedTuple):
    """Drives that overlap, and so share a frame."""

    scans: Ints
    ambiguity: float  # m
    joins_given: bool = False


class Layout:
    """`position` and `correction` hold the guess for each scan of the groups so far."""

    def __init__(
        self,
        path: Path,
        given: Bools,
        pieces: list[Ints],
        measured: Measurements,
        tuning: Tuning,
    ) -> None:
        self._path, self._given, self._tuning = path, given, tuning
        self._matches = Pairs.joined([measured.matches, measured.returns])
        self.position, self.correction = path.position.copy(), np.zeros(len(path))
        self._pieces = [Piece(path, s, measured, tuning) for s in pieces if not given[s[0]]]
        self._shapes = [piece.solved() for piece in progress(self._pieces, "closing loops")]

    def groups(self) -> Iterator[Group]:
        """First that of the given poses, if any. It may be empty."""
        left = set(range(len(self._pieces)))
        if self._given.any():
            yield Group(self._grow(self._given.copy(), left), 0.0, True)
        while left:
            seed = max(left, key=lambda number: (self._pieces[number].matched, -number))
            left.remove(seed)
            before, scans = set(left), self._pieces[seed].scans
            self.position[scans], self.correction[scans], _ = self._shapes[seed][0]
            placed = np.zeros(len(self._path), bool)
            placed[scans] = True
            scans = self._grow(placed, left)
            least_ambiguity = min(
                ambiguity(self._shapes[number]) for number in {seed, *(before - left)}
            )
            yield Group(scans, least_ambiguity)

    def _grow(self, placed: Bools, left: set[int]) -> Ints:
        """Add pieces, the best tied first, for as long as one fits."""
        matches, firsts = self._matches, [piece.scans[0] for piece in self._pieces]
        failed = np.zeros(len(firsts))  # the weight of ties with which a piece did not fit
        while left:
            ties = matches.where(placed[matches.one] != placed[matches.other])
            ends = np.where(placed[ties.one], ties.other, ties.one)
            ties = ties._replace(one=ends, other=ties.one + ties.other - ends)
            ties = ties.where(~self._given[ends])
            number_of = np.searchsorted(firsts, ties.one, "right") - 1
            weights = np.bincount(number_of, ties.weight, len(firsts))
            ready = [
                n
                for n in left
                if weights[n] > 1.2 * failed[n] or self._neighbour(n, placed) is not None
            ]
            if not ready:
                break
            number = max(ready, key=lambda n: (weights[n], -n))
            if shape := self._lay(number, ties.where(number_of == number), placed):
                scans = self._pieces[number].scans
                self.position[scans], self.correction[scans], _ = shape
                placed[scans] = True
                left.remove(number)
            failed[number] = weights[number]
        for piece in self._pieces:  # a whole turn between neighbours is no drift
            first = piece.scans[0]
            if placed[first] and first and self._path.drive[first - 1] == self._path.drive[first]:
                turns = round((self.correction[first - 1] - self.correction[first]) / math.tau)
                self.correction[piece.scans] += turns * math.tau
        return np.flatnonzero(placed & ~self._given)

    def _neighbour(self, number: int, placed: Bools) -> tuple[int, int] | None:
        """An end of the piece, and the placed scan of its drive beside it."""
        scans, drive = self._pieces[number].scans, self._path.drive
        for end, beside in ((0, scans[0] - 1), (-1, scans[-1] + 1)):
            if 0 <= beside < len(drive) and placed[beside] and drive[beside] == drive[scans[0]]:
                return end, beside
        return None

    def _lay(self, number: int, ties: Pairs, placed: Bools) -> Shape | None:
        piece, shapes = self._pieces[number], self._shapes[number]
        own, targets = ties.one - piece.scans[0], self.position[ties.other]
        extent = self.position[placed].var()

        def moved(shape: Shape, motion: Motion, bonus: float = 0.0) -> Shape:
            position = motion(shape.position)
            score = shape.score / OVERCONFIDENCE + _support(ties, position[own] - targets, extent)
            return Shape(position, shape.correction + motion.angle, score + bonus)

        options = []
        if neighbour := self._neighbour(number, placed):
            (end, beside), shape = neighbour, shapes[0]
            angle = self.correction[beside] - shape.correction[end]
            shift = self.position[beside] - Motion(angle)(shape.position[end])
            options.append(moved(shape, Motion(angle, complex(shift)), CLEARLY))
        if ties.weight.sum() >= self._tuning.least_overlap:
            for shape in shapes + (relative(piece.reckoned(DRIFTS)) if piece.is_open else []):
                option = moved(shape, fit_motion_robustly(shape.position[own], targets, TOLERANCE))
                support = ties.weight * agreement(option.position[own] - targets, TOLERANCE)
                if (
                    support.sum() >= self._tuning.least_overlap
                    and radius(targets, support) > TOLERANCE
                ):
                    options.append(option)
        return max(options, key=lambda option: option.score, default=None)


def _support(matches: Pairs, gaps: Floats, extent: float) -> float:
    """Nats in favour of these gaps, against ends that lie anywhere in `extent` square metres."""
    variance = 2 * TOLERANCE**2
    odds = (1 + extent / variance) * np.exp(-(abs(gaps) ** 2) / variance / 2)
    return float(matches.evidence @ np.log1p(odds))
