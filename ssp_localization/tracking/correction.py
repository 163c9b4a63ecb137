"""The correction step: likelihood times window (the paper's equation 8), for each hypothesis."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.calibration import Calibration
from ssp_localization.core.evidence import DISTANCES, Evidence
from ssp_localization.core.ground import Ground
from ssp_localization.models.distances import DISTANCE_PRIOR
from ssp_localization.tracking.belief import FIRST_BIAS, POSITION, TINY, VELOCITY, Belief, Mode
from ssp_localization.tracking.tuning import Tuning

NEGLIGIBLE = 12.0  # log-likelihood below the best at which a place is left out
STEPS = 16  # entries of the table of coverage for each doubling of a window's variance
DOUBLINGS = 48  # in that table


class Corrected(NamedTuple):
    belief: Belief
    outlier: float  # the probability that the scan was taken somewhere else
    other_floors: float  # the probability of the floors that no mode is on


class Windows(NamedTuple):
    """The Gaussians over the place that a scan will resemble. Each array is [mode, distance]."""

    x: Floats  # m, the mean
    y: Floats
    a: Floats  # 1 / m^2: the inverse of the covariance is [[a, b], [b, c]]
    b: Floats
    c: Floats
    variance: Floats  # m^2, the geometric mean of the axes'
    cross: Floats  # [..., state + 1, 3]: the state's covariance with that place, and its mean


class Correction:
    """For one sensor. The distances end with one that stands for another site."""

    def __init__(
        self, ground: Ground, calibration: Calibration, sensor: int, size: int, tuning: Tuning
    ) -> None:
        """For a state of this `size`."""
        self._tuning, self._ground = tuning, ground
        x, y = ground.positions.T
        self._monomials = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
        self._floor_names, self._floor_of = np.unique(ground.floors, return_inverse=True)
        self._only_floor = np.full(len(Mode), self._floor_names[0])

        # A fingerprint shows a surveyed cell, which off the survey is far from the robot. Ranges
        # show the robot's own place, on the grid that belongs to its distance.
        distances = np.array([*DISTANCES, DISTANCES[-1]])
        errors = np.maximum(calibration.of_sensor(sensor).errors, calibration.spacing / 2)
        self.biases: Floats = tuning.far_bias_share * np.append(errors, errors[-1])  # m
        self.biases[0] = tuning.bias_share * errors[0]
        self._grids = np.zeros(len(distances), int)
        self._look_alike = np.minimum(tuning.look_alike * (distances / 13.5) ** 2, 1) * (
            distances > 2
        )
        # The larger the bias, the less the way that the shown place moves says about the mode.
        self._motion_power = self.biases[0] / self.biases
        if len(ground.spacings) > 1:
            self._grids = np.minimum(np.arange(len(distances)), len(ground.spacings) - 1)
            self.biases = np.hypot(self.biases[0], tuning.range_bias * distances)
            self._motion_power = np.ones(len(distances))
            self._look_alike[:-1] = 0
        self._motion_power[-1] = 0
        self._sizes = np.diff(ground.starts)[self._grids]
        self._patches = (tuning.blur * np.take(ground.spacings, self._grids)) ** 2

        # Errors that persist look like slow motion, so without odometry to confirm it they earn a
        # narrow window less credit.
        powers = np.array([[1 - tuning.persistent * calibration.correlation**2], [1]])
        tables = [
            _coverage(ground, grid, tuning.blur, powers) for grid in range(len(ground.spacings))
        ]
        self._covered = np.hstack(tables)  # [has odometry, grid and variance]
        self._table_starts = STEPS * DOUBLINGS * self._grids

        # The place that a scan shows is the position, biased, as it was a lag ago.
        self._observed = np.zeros((len(distances), size + 1, 3))
        self._observed[:, POSITION, :2], self._observed[:, -1, 2] = np.eye(2), 1
        self._observed[:, VELOCITY, :2] = -calibration.lag * np.eye(2)
        bias = FIRST_BIAS + 2 * sensor
        self._observed[:, bias : bias + 2, :2] = self.biases[:, None, None] * np.eye(2)
        self._observing = np.ascontiguousarray(self._observed.swapaxes(1, 2))

    def correct(
        self, prior: Belief, evidence: Evidence, tempering: float, fault: float, has_odometry: bool
    ) -> Corrected:
        """Give each hypothesis the moments of its posterior, and weigh it by its prediction.

        `fault` is the odds that the sensor is at fault, so that its scan could be anything.
        """
        before = prior.weights
        moments = prior.moments / before[..., None, None]
        x, y, a, b, c, variance, cross = self._windows(moments)
        places, likelihood = self._likelihood(evidence, tempering)
        odds = np.exp(evidence.distances - evidence.distances.max())

        # The likelihood times each window, over the places.
        u, v = a * x + b * y, b * x + c * y
        coefficients = np.array([(u * x + v * y) * -0.5, u, v, a * -0.5, -b, c * -0.5])
        monomials = self._monomials.take(places, axis=0)
        weights = coefficients.reshape(6, -1).T @ monomials.T
        weights = np.exp(np.maximum(weights, -200, out=weights), out=weights).reshape(*x.shape, -1)
        weights *= likelihood

        # Equation 6: each window is normalized by the number of places that it covers.
        step = (np.log2(variance / self._patches) * STEPS + 0.5).astype(int)
        covered = self._covered[int(has_odometry)].take(
            np.minimum(step, STEPS * DOUBLINGS - 1) + self._table_starts
        )
        # A scan that shows an unrelated place leaves a hypothesis as it was. So does another site.
        elsewhere = (self._tuning.outlier * float(odds @ DISTANCE_PRIOR) + fault) / (odds + TINY)
        unmoved = covered * (elsewhere + self._look_alike)
        unmoved[Mode.JUMP, :-1] = TINY
        floors, other_floors = self._only_floor, 0.0
        if len(self._floor_names) > 1:
            shares = before * odds / covered
            floors, other_floors = self._keep_to_a_floor(
                weights, places, shares, unmoved, prior.floors
            )

        # With S a window's covariance and d the shift from its centre to the shown place, the
        # moments change by K E[d] and K (E[d d'] - S) K', where the gain K is cross S^-1.
        sums = (monomials.T @ weights.reshape(x.size, -1).T).reshape(6, *x.shape)
        total = sums[0] + unmoved
        moved, sx, sy, sxx, sxy, syy = sums / total
        dx, dy = sx - x * moved, sy - y * moved
        xx, xy, yy = sxx - x * (sx + dx), sxy - x * sy - y * dx, syy - y * (sy + dy)
        p, q, r, s = (
            a * xx + b * xy - moved,
            a * xy + b * yy,
            b * xx + c * xy,
            b * xy + c * yy - moved,
        )
        across, first, second = p * b + q * c, a * dx + b * dy, b * dx + c * dy
        rows = p * a + q * b, across, first, across, r * b + s * c, second, first, second, 0 * x
        change = np.array(rows).transpose(1, 2, 0).reshape(*x.shape, 3, 3)
        moments += cross @ change @ cross.swapaxes(2, 3)

        # The weights: how likely the scan's misfit is, times how well its place was predicted.
        after, predicted = before * odds + TINY, total / covered
        usual = float(np.vdot(after, predicted)) / float(after.sum())
        after *= (predicted * (1 / usual)) ** self._motion_power
        after *= 1 / after.sum()
        moments *= np.maximum(after, TINY)[..., None, None]
        was_outlier = float(np.vdot(after[: Mode.JUMP], (elsewhere / predicted)[: Mode.JUMP]))
        return Corrected(Belief(moments, floors), was_outlier, other_floors)

    def log_window(self, prior: Belief, mode: int) -> Floats:
        """One mode's window over the surveyed cells, up to a constant."""
        windows = self._windows(prior.moments / prior.weights[..., None, None])
        x, y, a, b, c = (part[mode, 0] for part in windows[:5])
        cells = slice(self._ground.cell_count)
        dx, dy = (self._ground.positions[cells] - (x, y)).T
        by_floor = math.log(self._tuning.other_floor) * (
            self._ground.floors[cells] != prior.floors[mode]
        )
        return by_floor - (a * dx * dx + 2 * b * dx * dy + c * dy * dy) / 2

    def _windows(self, moments: Floats) -> Windows:
        cross = moments @ self._observed
        shown = (self._observing @ cross).transpose(2, 3, 0, 1)
        x, y = shown[2, 0], shown[2, 1]
        xx, yy = shown[0, 0] - x * x + self._patches, shown[1, 1] - y * y + self._patches
        xy = shown[0, 1] - x * y
        cross[..., 0] -= cross[..., 2] * x[..., None]
        cross[..., 1] -= cross[..., 2] * y[..., None]
        determinant = xx * yy - xy * xy
        inverse = yy / determinant, -xy / determinant, xx / determinant
        return Windows(x, y, *inverse, np.sqrt(determinant), cross)

    def _likelihood(self, evidence: Evidence, tempering: float) -> tuple[Ints, Floats]:
        """The likely places, and their likelihood [distance, place] over its mean on their grid."""
        logs, places = evidence.log_likelihood, evidence.cells
        if not self._grids[-1]:
            top = float(logs.max())
            likely = (logs > top - NEGLIGIBLE / tempering).nonzero()[0]
            chances = np.exp((logs.take(likely) - top) * tempering, dtype=float)
            sizes = self._sizes / float(chances.sum())
            sizes[-1] = 0
            return places.take(likely), sizes[:, None] * chances
        logs = np.where(self._ground.grids.take(places) == self._grids[:, None], logs, -1e9)
        logs = (logs - logs.max(axis=1, keepdims=True)) * tempering
        likely = (logs.max(axis=0) > -NEGLIGIBLE).nonzero()[0]
        chances = np.exp(np.maximum(logs.take(likely, axis=1), -200), dtype=float)
        sizes = self._sizes / chances.sum(axis=1)
        sizes[-1] = 0
        return places.take(likely), sizes[:, None] * chances

    def _keep_to_a_floor(
        self, weights: Floats, places: Ints, shares: Floats, unmoved: Floats, floors: Ints
    ) -> tuple[Ints, float]:
        """Zero each mode's weights off its likeliest floor.

        Gives those floors, and the probability that is lost with the others.
        """
        names, of_place = self._floor_names, self._floor_of.take(places)
        stays = floors[:, None] == names
        if stays[: Mode.JUMP, of_place[0]].all() and (of_place == of_place[0]).all():
            return np.full(len(floors), names[of_place[0]]), 0.0
        chances = np.where(stays | ~stays.any(axis=1, keepdims=True), 1, self._tuning.other_floor)
        masses = (shares[:, None] @ weights)[:, 0] @ (of_place[:, None] == np.arange(len(names)))
        masses = masses * chances + stays * (shares * unmoved).sum(axis=1, keepdims=True)
        best = masses.argmax(axis=1)
        is_best = best[:, None] == np.arange(len(names))
        weights *= (chances * is_best).take(of_place, axis=1)[:, None]
        return names.take(best), float(masses[~is_best].sum() / masses.sum())


def _coverage(ground: Ground, grid: int, blur: float, powers: Floats) -> Floats:
    """How many of a grid's places a window usually covers, to some powers, for rising variances.

    Along a corridor that grows with the window's width, and in a hall with its area.
    """
    places = slice(*ground.starts[grid : grid + 2])
    points, floors = ground.positions[places] @ [1, 1j], ground.floors[places]
    centres = slice(None, None, math.ceil(len(floors) / 32))
    apart = np.abs(points - points[centres, None])[floors == floors[centres, None]]
    squared = np.square(apart / (blur * ground.spacings[grid]))
    counts = np.bincount(np.rint(4 * np.log1p(squared)).astype(int)) / len(points[centres])
    variances = 2 ** np.arange(0, DOUBLINGS, 1 / STEPS)
    covered = np.exp(-np.expm1(np.arange(len(counts)) / 4) / variances[:, None] / 2) @ counts
    return np.where(variances > 2 * (squared.max() + 4), len(floors), covered**powers)
