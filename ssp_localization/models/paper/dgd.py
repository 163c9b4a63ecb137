"""DGD: a double-peak Gaussian where the samples support two peaks, and one peak elsewhere."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.recording import Recording
from ssp_localization.models.paper.densities import DensityModel, log_gaussian
from ssp_localization.models.paper.tally import CountedSurvey
from ssp_localization.models.settings import FitSettings

EM_STEPS = 25
MIN_PEAK_SCANS = 1.5  # a single reading does not make a peak
MIN_SEPARATION = 2.0  # deviations; two equal Gaussians any closer have a single peak


@dataclass(frozen=True, eq=False)
class Dgd(DensityModel):
    name = "dgd"
    options = ("spacing", "min_deviation")
    stored = ("weight", "mean", "deviation")

    # Each is [peak, access point, position]. A single peak is stored as two equal halves.
    weight: Floats
    mean: Floats  # dBm
    deviation: Floats  # dB

    @classmethod
    def fit(cls, survey: Recording, settings: FitSettings) -> Dgd:
        points, readings, tally = CountedSurvey.of(survey, settings.spacing)
        bssids = readings.access_points.bssids
        mean, variance, _ = tally.moments()
        deviation = np.maximum(np.sqrt(variance), settings.min_deviation)
        peaks = np.array([[part, part] for part in (np.full_like(mean, 0.5), mean, deviation)])
        for column in range(len(bssids)):
            entries = slice(tally.starts[column], tally.starts[column + 1])
            heard, group = np.unique(tally.points[entries], return_inverse=True)
            samples = _Samples(group, tally.levels[entries].astype(float), tally.counts[entries])
            single = peaks[:, :, column, heard]
            double = samples.two_peaks(mean[column, heard], settings.min_deviation)
            peaks[:, :, column, heard] = np.where(samples.prefer(double, single), double, single)
        return cls(points.positions, points.floors, bssids, *peaks)

    def log_density(self, columns: Ints, levels: Floats) -> Floats:
        peaks = (part[:, columns] for part in (self.weight, self.mean, self.deviation))
        return np.logaddexp(*_log_peaks(levels[:, None], *peaks))

    def mean_level(self, column: int) -> Floats:
        return (self.weight[:, column] * self.mean[:, column]).sum(axis=0)


@dataclass(frozen=True)
class _Samples:
    """One access point's levels at many points. Peaks are [(weight, mean, deviation), 2, point]."""

    point: Ints
    levels: Floats
    counts: Ints

    def two_peaks(self, split: Floats, min_deviation: float) -> Floats:
        """Expectation-maximization, starting from the levels below and above `split`."""
        above = self.levels > split[self.point]
        shares = np.array([~above, above], float)
        for _ in range(EM_STEPS):
            mass = self._totals(shares) + 1e-9
            mean = self._totals(shares * self.levels) / mass
            variance = self._totals(shares * (self.levels - mean[:, self.point]) ** 2) / mass
            deviation = np.maximum(np.sqrt(variance), min_deviation)
            peaks = np.array([mass / mass.sum(axis=0), mean, deviation])
            joint = _log_peaks(self.levels, *peaks[:, :, self.point])
            shares = np.exp(joint - np.logaddexp(*joint))
        return peaks

    def prefer(self, double: Floats, single: Floats) -> Bools:
        """Where two peaks are distinct, and pay for three more parameters by Schwarz's rule."""
        weight, mean, deviation = double
        scans = np.bincount(self.point, self.counts)
        gain = self._log_likelihood(double) - self._log_likelihood(single)
        return (
            (gain > 1.5 * np.log(scans))
            & (weight.min(axis=0) * scans > MIN_PEAK_SCANS)
            & (np.abs(mean[1] - mean[0]) > MIN_SEPARATION * deviation.mean(axis=0))
        )

    def _log_likelihood(self, peaks: Floats) -> Floats:
        densities = np.logaddexp(*_log_peaks(self.levels, *peaks[:, :, self.point]))
        return self._totals(densities[None])[0]

    def _totals(self, values: Floats) -> Floats:
        return np.array([np.bincount(self.point, self.counts * peak) for peak in values])


def _log_peaks(levels: Floats, weight: Floats, mean: Floats, deviation: Floats) -> Floats:
    return np.log(weight) + log_gaussian(levels, mean, deviation)
