"""A prior from where the carrier has usually been: the paper's P(l_i), learned from the fixes."""

import math
from collections import deque

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.calibration import Calibration
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.evidence import Evidence
from ssp_localization.core.pose import Pose

FIRST_FIXES = 20  # the prior starts as if this many fixes had been spread evenly
DELAY = 600.0  # s before a fix counts in its own track, which it would otherwise hold back


class Visits:
    """How many of one carrier's fixes lay near each position of a map."""

    def __init__(self, positions: Floats, floors: Ints, calibration: Calibration) -> None:
        self._positions, self._floors, self._calibration = positions, floors, calibration
        self._counts = np.full(len(positions), FIRST_FIXES / len(positions))
        self._waiting: deque[tuple[float, Pose, int]] = deque()

    def add(self, estimate: Estimate) -> None:
        if estimate.pose and estimate.status is Status.TRACKING:
            self._waiting.append((estimate.stamp, estimate.pose, estimate.floor))
        self._count_until(estimate.stamp - DELAY)

    def end_track(self) -> None:
        self._count_until(math.inf)

    def weigh(self, evidence: Evidence, share: float, tempered: bool) -> Evidence:
        """Times a prior that follows the visits with this share, and is uniform otherwise.

        If the tracker will temper the product, that is undone for the prior beforehand.
        """
        counts = np.append(self._counts, 0).take(evidence.cells, mode="clip")  # 0 off the survey
        odds = share / (1 - share) * counts / self._counts.mean()
        log_prior = np.log1p(odds) / (self._calibration.tempering if tempered else 1)
        return evidence._replace(log_likelihood=evidence.log_likelihood + log_prior)

    def _count_until(self, stamp: float) -> None:
        """Spread each fix over its floor, by a Gaussian as wide as the map's error."""
        while self._waiting and self._waiting[0][0] <= stamp:
            _, pose, floor = self._waiting.popleft()
            here = self._floors == floor
            squared = np.square(self._positions[here] - pose[:2]).sum(axis=1)
            weights = np.exp((squared.min() - squared) / (2 * self._calibration.error**2))
            self._counts[here] += weights / weights.sum()
