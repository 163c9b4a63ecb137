"""Rigid motions in the plane. Positions are complex numbers here: x + iy, in metres."""

from __future__ import annotations

import cmath
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats

TRIALS = 100  # RANSAC samples, each a pair of points
JUDGES = 300  # points on which each sample's inliers are counted


class Motion(NamedTuple):
    """A turn about the origin, in radians, and then a shift."""

    angle: float = 0.0
    shift: complex = 0j

    def __call__(self, positions: Floats) -> Floats:
        return positions * cmath.exp(1j * self.angle) + self.shift


def radius(positions: Floats, weights: Floats | None = None) -> float:
    """The root mean square distance from the centre."""
    centre = np.average(positions, weights=weights)
    return float(np.sqrt(np.average(abs(positions - centre) ** 2, weights=weights)))


def fit_motion(source: Floats, target: Floats, weights: Floats | None = None) -> Motion:
    """The motion that takes `source` to `target` with the least squared error."""
    start, end = (np.average(points, weights=weights) for points in (source, target))
    angle = cmath.phase(np.average((target - end) * (source - start).conj(), weights=weights))
    return Motion(angle, complex(end - start * cmath.exp(1j * angle)))


def fit_motion_robustly(source: Floats, target: Floats, tolerance: float) -> Motion:
    """The motion that most pairs agree on to about `tolerance`: RANSAC, then reweighting."""
    one, other = np.random.default_rng(0).integers(len(source), size=(2, TRIALS))
    turns = np.exp(
        1j * np.angle((target[one] - target[other]) * (source[one] - source[other]).conj())
    )
    shifts = (target[one] + target[other] - turns * (source[one] + source[other])) / 2
    some = slice(None, None, 1 + len(source) // JUDGES)
    misses = turns[:, None] * source[some] + shifts[:, None] - target[some]
    best = agreement(misses, tolerance).sum(axis=1).argmax()
    motion = Motion(cmath.phase(turns[best]), shifts[best])
    for _ in range(5):
        motion = fit_motion(source, target, agreement(motion(source) - target, tolerance))
    return motion


def agreement(misses: Floats, tolerance: float | Floats) -> Floats:
    """Geman and McClure's weight: 1 for a hit, and a quarter at twice the tolerance."""
    return (1 + (misses.real**2 + misses.imag**2) / (2 * tolerance) ** 2) ** -2
