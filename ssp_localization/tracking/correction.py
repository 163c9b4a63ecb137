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
from ssp_localization.tracking.outskirts import OFF_SURVEY, outskirts
from ssp_localization.tracking.receivers import Sighting
from ssp_localization.tracking.tuning import Tuning

NEGLIGIBLE = 12.0  # log-likelihood below the best at which a place is left out
STEPS = 16  # entries of the table of coverage for each doubling of a window's variance
DOUBLINGS = 48  # in that table

_ROWS, _COLUMNS = np.divmod(np.arange(9), 3)
_MINORS = np.array(
    [3 * ((_ROWS + i) % 3) + (_COLUMNS + j) % 3 for i, j in ((1, 1), (2, 2), (1, 2), (2, 1))]
)


class Corrected(NamedTuple):
    belief: Belief
    outlier: float  # the probability that the scan was taken somewhere else
    other_floors: float  # the probability of the floors that no mode is on


class Correction:
    """For one sensor. The distances end with one that stands for another site."""

    def __init__(
        self, ground: Ground, calibration: Calibration, sensor: int, size: int, tuning: Tuning
    ) -> None:
        """For a state of this `size`."""
        self._tuning, self._ground = tuning, ground
        self._points = np.vstack([ground.positions.T, np.ones(len(ground))])
        self._floor_names, self._floor_of = np.unique(ground.floors, return_inverse=True)
        self._only_floor = np.full(len(Mode), self._floor_names[0])

        # A fingerprint shows a surveyed cell, which off the survey is far from the robot. Ranges
        # show the robot's own place, on the grid that belongs to its distance.
        distances = np.array([*DISTANCES, DISTANCES[-1]])
        errors = np.maximum(calibration.of_sensor(sensor).errors, calibration.spacing / 2)
        self.biases: Floats = tuning.far_bias_share * np.append(errors, errors[-1])  # m
        self.biases[0] = tuning.bias_share * errors[0]
        self._grids, self._error = np.zeros(len(distances), int), errors.item(0)
        self._look_alike = np.minimum(distances / tuning.look_alike, 1) ** 2
        # The larger the bias, the less the way that the shown place moves says about the mode.
        self._motion_power = self.biases[0] / self.biases
        if len(ground.spacings) > 1:
            self._grids = np.minimum(np.arange(len(distances)), len(ground.spacings) - 1)
            self.biases = np.hypot(self.biases[0], tuning.range_bias * distances)
            self._motion_power = np.ones(len(distances))
            self._look_alike[:-1] = 0
        self._motion_power[-1] = 0
        self._outskirts = outskirts(ground, calibration.error)
        self._sizes = np.diff(ground.starts)[self._grids]
        self._patches = (tuning.blur * np.take(ground.spacings, self._grids)) ** 2

        # Errors that persist look like slow motion, so without odometry to confirm it they earn a
        # narrow window less credit.
        powers = np.array([[1 - calibration.correlation**2], [1]])
        tables = [
            _coverage(ground, grid, tuning.blur, powers) for grid in range(len(ground.spacings))
        ]
        self._covered = np.hstack(tables)  # [has odometry, grid and variance]
        self._table_starts = STEPS * DOUBLINGS * self._grids

        # The place that a scan shows is the position, biased, as it was a lag ago.
        self._observing = np.zeros((len(distances), 3, size + 1))
        self._observing[:, :2, POSITION], self._observing[:, 2, -1] = np.eye(2), 1
        self._observing[:, :2, VELOCITY] = -calibration.lag * np.eye(2)
        bias = FIRST_BIAS + 2 * sensor
        self._observing[:, :2, bias : bias + 2] = self.biases[:, None, None] * np.eye(2)
        self._patch_moments = self._patches[:, None, None] * np.diag([1, 1, 0])

    def correct(
        self,
        prior: Belief,
        evidence: Evidence,
        tempering: float,
        fault: float,
        has_odometry: bool,
        news: float = 1.0,
    ) -> Corrected:
        """Give each hypothesis the moments of its posterior, and weigh it by its prediction.

        `fault` is the odds that the sensor is at fault, so that its scan could be anything. `news`
        is the share of what the scan says about the distance that earlier scans have not said.
        """
        before = prior.weights
        moments = prior.moments * (1 / before)[..., None, None]
        places, likelihood = self._likelihood(evidence, tempering)
        odds = np.exp(evidence.distances - max(evidence.distances.tolist()))
        odds[OFF_SURVEY] *= likelihood[0] @ self._outskirts.take(places) / self._sizes.item(0)

        # The likelihood times each window. Measuring from a likely place keeps the numbers small.
        centre = self._ground.positions[places.item(0)]
        cross, windows = self._windows(moments, centre)
        inverses, determinants = _inverted(windows)
        squares = self._squares(places, centre)
        weights = inverses.reshape(-1, 9) @ (squares * -0.5)
        weights = np.exp(np.maximum(weights, -200, out=weights), out=weights)
        weights = weights.reshape(*before.shape, -1)
        weights *= likelihood * math.exp(0.5)  # the appended 1 adds 1 to each squared distance

        # A scan that shows an unrelated place leaves a hypothesis as it was. So does another site.
        covered = self._covered_by(determinants, has_odometry)
        elsewhere = (self._tuning.outlier * float(odds @ DISTANCE_PRIOR) + fault) / (odds + TINY)
        unmoved = covered * (elsewhere + self._look_alike)
        unmoved[Mode.JUMP, :-1] = TINY
        floors, other_floors = self._only_floor, 0.0
        if len(self._floor_names) > 1:
            floors, other_floors = self._keep_to_a_floor(
                weights, places, before * odds / covered, unmoved, prior.floors
            )

        # The state follows the shown place linearly, with the Kalman gain K. So if the moments of
        # that place change by C, those of the state change by K C K'.
        sums = (weights.reshape(before.size, -1) @ squares.T).reshape(windows.shape)
        total = sums[..., 2, 2] + unmoved
        change = (sums - sums[..., 2:, 2:] * windows) / total[..., None, None]
        gain = inverses @ cross
        moments += gain.swapaxes(2, 3) @ (change @ gain)

        predicted = total / covered
        after = self._weighed(before, odds, predicted, news)
        moments *= after[..., None, None]
        was_outlier = float(np.vdot(after[: Mode.JUMP], (elsewhere / predicted)[: Mode.JUMP]))
        return Corrected(Belief(moments, floors), was_outlier, other_floors)

    def sighting(self, prior: Belief, evidence: Evidence) -> Sighting:
        best = evidence.cells.item(evidence.log_likelihood.argmax())
        x, y, *_, weight = prior.moments[:, :, -1].sum(axis=(0, 1)).tolist()
        innovation = complex(*self._ground.positions[best].tolist()) - complex(x, y) / weight
        return Sighting(innovation, self._ground.floors.item(best), self._error)

    def log_window(self, prior: Belief, mode: int) -> Floats:
        """One mode's window over the surveyed cells, up to a constant."""
        cells, centre = np.arange(self._ground.cell_count), self._ground.positions[0]
        _, windows = self._windows(prior.moments / prior.weights[..., None, None], centre)
        squared = np.linalg.inv(windows[mode, 0]).ravel() @ self._squares(cells, centre)
        is_elsewhere = self._ground.floors[cells] != prior.floors[mode]
        return math.log(self._tuning.other_floor) * is_elsewhere - squared / 2

    def _windows(self, moments: Floats, centre: Floats) -> tuple[Floats, Floats]:
        """The moments of the place that a scan will show, as (x, y, 1) from the `centre`.

        Gives those with the state, [mode, distance, 3, state + 1], and its own, [..., 3, 3].
        """
        observing = self._observing.copy()
        observing[:, :2, -1] = -centre
        cross = observing @ moments
        return cross, cross @ observing.swapaxes(1, 2) + self._patch_moments

    def _squares(self, places: Ints, centre: Floats) -> Floats:
        """[9, place]: the outer product of (x, y, 1) with itself, from the `centre`."""
        points = self._points.take(places, axis=1)
        points[:2] -= centre[:, None]
        return (points[:, None] * points).reshape(9, -1)

    def _covered_by(self, determinants: Floats, has_odometry: bool) -> Floats:
        """How many places each window covers, which normalizes it (the paper's equation 6)."""
        steps = (np.log2(determinants / self._patches**2) * (STEPS / 2) + 0.5).astype(int)
        steps = np.minimum(steps, STEPS * DOUBLINGS - 1) + self._table_starts
        return self._covered[int(has_odometry)].take(steps)

    def _weighed(self, before: Floats, odds: Floats, predicted: Floats, news: float) -> Floats:
        """The weights, times the `odds` of the scan's misfit and how well it was `predicted`."""
        after = before * odds + TINY
        usual = float(np.vdot(after, predicted)) / float(after.sum())
        after *= (predicted * (1 / usual)) ** self._motion_power
        if news < 0.99:
            by_mode = after.sum(axis=1, keepdims=True)
            after = before * (after / before) ** news
            after *= by_mode / after.sum(axis=1, keepdims=True)
        return np.maximum(after * (1 / after.sum()), TINY)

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
        shown = names.item(of_place.item(0))
        if {*floors.tolist()[: Mode.JUMP]} == {shown} and len({*of_place.tolist()}) == 1:
            return np.array([shown] * len(floors)), 0.0
        stays = floors[:, None] == names
        chances = np.where(stays | ~stays.any(axis=1, keepdims=True), 1, self._tuning.other_floor)
        masses = (shares[:, None] @ weights)[:, 0] @ (of_place[:, None] == np.arange(len(names)))
        masses = masses * chances + stays * (shares * unmoved).sum(axis=1, keepdims=True)
        best = masses.argmax(axis=1)
        is_best = best[:, None] == np.arange(len(names))
        weights *= (chances * is_best).take(of_place, axis=1)[:, None]
        return names.take(best), float(masses[~is_best].sum() / masses.sum())


def _inverted(matrices: Floats) -> tuple[Floats, Floats]:
    """Symmetric 3 x 3 matrices' inverses and determinants, three times as fast as by `linalg`."""
    entries = matrices.reshape(-1, 9).T
    factors = entries.take(_MINORS, axis=0)
    cofactors = factors[0] * factors[1] - factors[2] * factors[3]
    determinants = np.add.reduce(entries[:3] * cofactors[:3])
    inverses = np.divide(cofactors.T, determinants[:, None], order="C")
    return inverses.reshape(matrices.shape), determinants.reshape(matrices.shape[:-2])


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
