"""The shapes that a piece of a drive may have: a search over drift, a wrong turn and a carry."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.mapping.fingerprints import YARDSTICK
from ssp_localization.mapping.rigid import Motion, agreement, fit_motion, fit_motion_robustly
from ssp_localization.mapping.slam.graph import TOLERANCE, Graph
from ssp_localization.mapping.slam.levels import Observations
from ssp_localization.mapping.slam.likelihood import Likelihood
from ssp_localization.mapping.slam.matches import Pairs
from ssp_localization.mapping.slam.optimizer import Guess, optimize
from ssp_localization.mapping.slam.path import Path
from ssp_localization.mapping.slam.tuning import Tuning

SEARCHED = 4.0  # standard deviations of the heading drift that are searched, in each direction
RESOLUTION = 0.25  # rad by which neighbouring drifts differ over the usual loop
TRIED = (10, 100)  # the fewest and the most drifts that are tried in each direction
STRAIGHTEST = 16  # of those, the best few are also searched for a wrong turn or a carry
HINGES, ANGLES = 80, 24  # the numbers of places and of angles at which a wrong turn is tried
TURNED = 80  # of those, the best few are scored by the likelihood
GLANCED_AT = 90  # observations, and at most as many matches, used for a first rough score
ITERATIONS = 10
HOPELESS = 100.0  # nats behind the best starting shape at which another is dropped
OVERCONFIDENCE = 3.0  # levels are not quite Gaussian, so the odds of rivals are tempered by this
MATCH = 8.0  # nats for a match that a shape brings together; the likelihood undervalues overlap
STRAIGHT = 0.05  # rad between two chords of a straight path


class Shape(NamedTuple):
    position: Floats  # [scan], complex
    correction: Floats  # [scan], rad
    score: float  # nats; only differences matter


class Measurements(NamedTuple):
    """All that is known about a path, apart from its odometry."""

    observations: Observations
    kernel: Floats  # as each pass shows it by itself
    matches: Pairs  # of fingerprints, which propose shapes and help to choose among them
    returns: Pairs  # to a known position


class Piece:
    """Consecutive scans of one drive."""

    def __init__(self, path: Path, scans: Ints, measured: Measurements, tuning: Tuning) -> None:
        self.scans, self._path, self._tuning, self._kernel = scans, path, tuning, measured.kernel
        self._observations = measured.observations.where(self._holds(measured.observations.scan))
        self._glance = self._observations.where(_some(len(self._observations.scan)))
        matches, self._returns = (
            pairs.where(self._holds(pairs.one) & self._holds(pairs.other))
            for pairs in (measured.matches, measured.returns)
        )
        self._matches, self.matched = matches, float(matches.weight.sum())
        self._loops = Pairs.joined([matches.where(_some(len(matches.one))), self._returns])
        self._chords = np.unique(path.travel[scans] // tuning.node_spacing, return_index=True)[1]

    @property
    def is_open(self) -> bool:
        """Whether it passes too little of its own ground again to be sure of its drift."""
        return self.matched < len(self._chords) / 2

    def solved(self) -> list[Shape]:
        """The local optima, best first. The best scores 0."""
        drifts = [self.reckoned(self._drift_count(by_time), by_time) for by_time in (True, False)]
        straightest = sorted(drifts[0], key=lambda shape: self._bent(shape.position))[:STRAIGHTEST]
        kinds = [[peak for each in drifts for peak in _peaks(each)]]
        matched: list[Shape] = []
        if len(self._loops.one):
            turned = self._turned(straightest)
            # The likelihood of a rough shape can mislead, so the best matched are tried as well.
            matched = [start._replace(score=-rank) for rank, start in enumerate(turned)]
            kinds += [turned, self._carried(straightest)]
        best = max(start.score for kind in kinds for start in kind)
        kinds = [[start for start in kind if start.score > best - HOPELESS] for kind in kinds]
        graph = Graph(self._path, self.scans, self._returns, self._path.position, self._tuning)
        shapes = []
        for kind in (*kinds, matched):
            for start in islice(_distinct(kind), self._tuning.starts):
                guess = Guess(start.position, start.correction, self._kernel)
                (position, correction, _), cost, *_ = optimize(
                    graph, self._observations, guess, ITERATIONS
                )
                score = self._overlap(position) - self._bent(position) - cost
                shapes.append(Shape(position, correction, score))
        return relative(list(_distinct(shapes)))

    def reckoned(self, count: int, by_time: bool = True) -> list[Shape]:
        """Dead reckoning under `count` drifts to either side, by the second or by the metre."""
        amount = self._drift(by_time)[self.scans]
        steps, shapes = np.diff(self._path.position[self.scans]), []
        for drift in np.linspace(-SEARCHED, SEARCHED, 2 * count + 1):
            correction = drift * (amount - amount[0])
            turned = steps * np.exp(0.5j * (correction[1:] + correction[:-1]))
            position = self._path.position[self.scans[0]] + np.r_[0, turned.cumsum()]
            shapes.append(Shape(position, correction, self._score(position) - drift**2 / 2))
        return shapes

    def _holds(self, scans: Ints) -> Bools:
        return (scans >= self.scans[0]) & (scans <= self.scans[-1])

    def _drift(self, by_time: bool) -> Floats:
        """[scan of the path]: the deviation, in radians, of the drift so far."""
        path, wheels = self._path, self._tuning.wheels
        return path.time * wheels.rate if by_time else path.travel * wheels.curvature

    def _drift_count(self, by_time: bool) -> int:
        drift, (one, other, *_) = self._drift(by_time), self._loops
        loop = np.percentile(drift[one] - drift[other], 90) if len(one) else 0
        return int(np.clip(SEARCHED * loop / RESOLUTION, *TRIED))

    def _turned(self, drifts: list[Shape]) -> list[Shape]:
        """Shapes with one wrong turn, first those that bring the most matches together."""
        one, other = self._loops.one - self.scans[0], self._loops.other - self.scans[0]
        hinges = self._chords[1 : -1 : 1 + len(self._chords) // HINGES]
        angles = np.linspace(-math.pi, math.pi, ANGLES, endpoint=False)
        angles = angles[abs(angles) > RESOLUTION / 2]
        is_across = (other < hinges[:, None]) & (hinges[:, None] <= one)
        swings = (np.exp(1j * angles)[:, None, None] - 1).astype("c8") * is_across
        proposals = []
        for shape in drifts:
            position = (shape.position - shape.position[0]).astype("c8")
            gaps = position[one] - position[other]
            gaps = gaps + swings * (position[one] - position[hinges, None])
            support = agreement(gaps, TOLERANCE) @ self._loops.weight  # [angle, hinge]
            support -= self._bent(shape.position)
            best = zip(support.max(axis=0), hinges, angles[support.argmax(axis=0)], strict=True)
            proposals += [(*each, shape) for each in best]
        return [
            self._broken(
                shape, hinge, Motion(angle, shape.position[hinge] * (1 - np.exp(1j * angle)))
            )
            for _, hinge, angle, shape in sorted(proposals, key=lambda each: -each[0])[:TURNED]
        ]

    def _carried(self, drifts: list[Shape]) -> list[Shape]:
        """Shapes whose rest after one of the longest stops lies where its matches put it."""
        one, other = self._loops.one - self.scans[0], self._loops.other - self.scans[0]
        stops = self._path.stops()
        stops = stops[self._holds(stops).all(axis=1)] - self.scans[0]
        shapes = []
        for _, end in stops[np.argsort(stops[:, 0] - stops[:, 1])[: self._tuning.starts]]:
            is_across = (other < end) & (end <= one)
            for shape in drifts if is_across.sum() > 1 else ():
                ends = shape.position[one[is_across]], shape.position[other[is_across]]
                shapes.append(self._broken(shape, end, fit_motion_robustly(*ends, TOLERANCE)))
        return shapes

    def _broken(self, shape: Shape, scan: int, motion: Motion) -> Shape:
        """With everything from a scan on moved."""
        is_moved = np.arange(len(self.scans)) >= scan
        position = np.where(is_moved, motion(shape.position), shape.position)
        return Shape(position, shape.correction + motion.angle * is_moved, self._score(position))

    def _score(self, position: Floats) -> float:
        """A quick look at how well a shape that has not been optimized fits."""
        places, first = position[self._glance.scan - self.scans[0]], self.scans[0]
        cost = Likelihood(self._glance, places, 8).cost(places, 0 * places.real, self._kernel)
        gaps = position[self._returns.one - first] - position[self._returns.other - first]
        cost += self._tuning.tail * float(np.log1p(abs(gaps / TOLERANCE) ** 2).sum())
        return -cost - self._bent(position)

    def _overlap(self, position: Floats) -> float:
        """Nats for a shape, by the matches whose ends it puts near each other."""
        one, other = self._matches.one - self.scans[0], self._matches.other - self.scans[0]
        near = agreement(position[one] - position[other], YARDSTICK)
        return MATCH * float(self._matches.weight @ near)

    def _bent(self, position: Floats) -> float:
        """Nats against a shape, since robots mostly drive straight."""
        corners, cost = position[self._chords], 0.0
        for length in (1, 3):  # a slight drift shows only between long chords
            chords = corners[length:] - corners[:-length]
            bends = np.angle(chords[length:] * chords[:-length].conj()) / STRAIGHT
            cost += float(np.log1p(bends**2).sum())
        return self._tuning.straightness * cost


def relative(shapes: list[Shape]) -> list[Shape]:
    """With the scores measured from the best."""
    best = max(shape.score for shape in shapes)
    return [shape._replace(score=shape.score - best) for shape in shapes]


def ambiguity(shapes: list[Shape]) -> float:
    """The error in metres to expect from having taken the wrong one of these for the best."""
    chances = softmax([shape.score / OVERCONFIDENCE for shape in shapes])
    return float(np.sqrt(chances @ [_distance(shape, shapes[0]) ** 2 for shape in shapes]))


def _some(count: int) -> slice:
    return slice(None, None, 1 + count // GLANCED_AT)


def _peaks(shapes: list[Shape]) -> list[Shape]:
    """Those that do better than their neighbours."""
    scores = np.r_[-np.inf, [shape.score for shape in shapes], -np.inf]
    is_peak = (scores[1:-1] >= scores[:-2]) & (scores[1:-1] >= scores[2:])
    return [shapes[peak] for peak in np.flatnonzero(is_peak)]


def _distance(one: Shape, other: Shape) -> float:
    """The mean distance in metres after a rigid fit."""
    moved = fit_motion(one.position, other.position)(one.position)
    return float(abs(moved - other.position).mean())


def _distinct(shapes: Iterable[Shape]) -> Iterator[Shape]:
    """Best first, without those that resemble a better one."""
    seen: list[Shape] = []
    for shape in sorted(shapes, key=lambda shape: -shape.score):
        if all(_distance(shape, other) > 1 for other in seen):
            seen.append(shape)
            yield shape
