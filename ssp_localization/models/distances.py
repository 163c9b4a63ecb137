"""How far from surveyed ground a scan was taken, judging by how well it fits the map."""

import math

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.calibration import SensorCalibration
from ssp_localization.core.evidence import DISTANCES

# `fit` measures the misfit in holes of the survey, where scans hear its access points loudly.
# Beyond its edge they are faint and flat, and the misfit grows by only this share as much.
OUTWARD = 0.75
WIDENING = 0.15  # by which the misfit's spread grows with each further distance
TAIL = 0.55  # the scale of the logistic density, in standard deviations of the misfit

# Robots mostly drive where the survey drove: each further distance is about a third as likely.
_ODDS = np.append(0.35 ** np.arange(len(DISTANCES)), 1e-4)
DISTANCE_PRIOR = _ODDS / _ODDS.sum()  # of each of DISTANCES, and of another site


class MisfitModel:
    """p(misfit | distance), for each of DISTANCES and for another site."""

    def __init__(self, calibration: SensorCalibration) -> None:
        misfits, spread = np.array(calibration.misfits), calibration.misfit_spread
        misfits = np.append(misfits, misfits[-1] + spread)
        self._means = (misfits[0] + OUTWARD * (misfits - misfits[0])).tolist()
        self._variances = np.square(spread * (1 + WIDENING * np.arange(len(misfits)))).tolist()

    def log_likelihood(self, misfit: float, sampling_variance: float = 0.0) -> Floats:
        """`sampling_variance` widens the misfit's spread, as for a scan of few readings."""
        if not self._variances[0]:
            return np.zeros(len(self._means))
        logs = []
        for mean, variance in zip(self._means, self._variances, strict=True):
            scale = TAIL * math.sqrt(variance + sampling_variance)
            apart = abs(misfit - mean) / scale
            logs.append(-apart - math.log(scale * (1 + math.exp(-apart)) ** 2))
        return np.array(logs)
