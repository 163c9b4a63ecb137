"""How far a model's evidence can be trusted, as `fit` measures it on the survey itself."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ssp_localization.core.evidence import DISTANCES

# The nearest surveyed place is seldom the one that a scan resembles most: on all sites the error
# is about this many times the distance from surveyed ground.
ERROR_PER_DISTANCE = 1.2


@dataclass(frozen=True)
class SensorCalibration:
    """Held-out scans of one sensor, matched with only the cells beyond each of DISTANCES."""

    errors: tuple[float, ...]  # m: the mean error of scans at each distance from the survey
    misfits: tuple[float, ...]  # their median misfit at each distance, on the model's own scale
    misfit_spread: float  # its standard deviation on surveyed ground; 0 if it is unknown
    unfamiliarity: float = 0.0  # its mean on surveyed ground; see the default model

    @classmethod
    def extended(
        cls,
        errors: Sequence[float],
        misfits: Sequence[float],
        misfit_spread: float,
        unfamiliarity: float = 0.0,
    ) -> SensorCalibration:
        """From the nearest distances alone, when a survey is too small to show the others."""
        errors, misfits = list(errors), list(misfits)
        for distance in DISTANCES[len(errors) :]:
            errors.append(math.hypot(errors[0], ERROR_PER_DISTANCE * distance))
            misfits.append(misfits[-1] + misfit_spread)
        return cls(tuple(errors), tuple(misfits), misfit_spread, unfamiliarity)


@dataclass(frozen=True)
class Calibration:
    """The defaults serve a survey that is too small to test."""

    spacing: float = 1.0  # m between neighbouring cells
    tempering: float = 0.7  # the power to which a single scan's likelihood is raised
    tracking_tempering: float = 1.0  # the same within a track, which models shared errors itself
    lag: float = 0.0  # s by which the receiver's readings trail the carrier
    correlation: float = 0.5  # of the errors of consecutive scans
    tested: int = 0  # how many held-out scans were located, each on its own
    mean_error: float = 2.0  # m, of the held-out scans, as are the next two
    median_error: float = 2.0
    p95_error: float = 5.0
    sensors: tuple[SensorCalibration, ...] = ()  # one for each sensor, if it was tested

    @property
    def error(self) -> float:
        """Metres by which a single scan typically errs; never finer than the cells."""
        return max(self.mean_error, self.spacing / 2)

    def of_sensor(self, sensor: int) -> SensorCalibration:
        if sensor < len(self.sensors):
            return self.sensors[sensor]
        return SensorCalibration.extended([self.error], [0.0], 0.0)
