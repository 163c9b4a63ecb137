"""Horus: a Gaussian for each access point at each reference point."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.evidence import Evidence
from ssp_localization.core.places import ReferencePoints
from ssp_localization.core.recording import Recording
from ssp_localization.core.scan import UNHEARD_DBM, Readings, RssiScan
from ssp_localization.models.paper.densities import DensityModel, log_gaussian
from ssp_localization.models.paper.tally import CountedSurvey
from ssp_localization.models.settings import FitSettings


@dataclass(frozen=True, eq=False)
class Horus(DensityModel):
    name = "horus"
    options = ("spacing", "min_deviation", "cluster")
    stored = ("mean", "deviation", "autocorrelation", "clustered")
    version = 2  # the first lacks `clustered`

    mean: Floats  # [access point, position], dBm
    deviation: Floats  # [access point, position], dB
    autocorrelation: Floats  # [access point], from one scan to the next
    clustered: bool = False

    @classmethod
    def fit(cls, survey: Recording, settings: FitSettings) -> Horus:
        points, readings, tally = CountedSurvey.of(survey, settings.spacing)
        bssids = readings.access_points.bssids
        mean, variance, _ = tally.moments()
        deviation = np.maximum(np.sqrt(variance), settings.min_deviation)
        autocorrelation = _autocorrelation(readings, points, mean - UNHEARD_DBM)
        return cls(
            points.positions,
            points.floors,
            bssids,
            mean,
            deviation,
            autocorrelation,
            settings.cluster,
        )

    def log_density(self, columns: Ints, levels: Floats) -> Floats:
        return log_gaussian(levels[:, None], self.mean[columns], self.deviation[columns])

    def mean_level(self, column: int) -> Floats:
        return self.mean[column]

    def evidence(self, scan: RssiScan) -> Evidence:
        """If clustered, of only the points in the cluster of the scan's strongest access point."""
        if not self.clustered:
            return super().evidence(scan)
        columns, levels = self.access_points.known(scan)
        points, (silence, total) = self._clusters[columns[levels.argmax()]], self._silence
        mean, deviation, silence = (
            table[columns].take(points, axis=1) for table in (self.mean, self.deviation, silence)
        )
        heard = log_gaussian(levels.astype(np.float32)[:, None], mean, deviation) - silence
        log_likelihood = total[points] + heard.sum(axis=0, dtype=float)
        return Evidence(points, log_likelihood)

    @cached_property
    def _clusters(self) -> list[Ints]:
        """For each access point, the points that heard it; never none."""
        return [np.flatnonzero((row > UNHEARD_DBM) | (row == row.max())) for row in self.mean]

    def joint_log_likelihood(self, scans: Sequence[RssiScan]) -> Floats:
        """The density of the scans' mean, which narrows the less the more they are correlated."""
        count = len(scans)
        if count == 1:
            return self.log_likelihood(scans[0])
        lags = np.arange(1, count)
        inflation = 1 + 2 * self.autocorrelation[:, None] ** lags @ (1 - lags / count)  # AR(1)
        narrowing = np.sqrt(inflation / count, dtype=np.float32)[:, None]
        levels = self.access_points.levels(scans).mean(axis=0)[:, None]
        return log_gaussian(levels, self.mean, self.deviation * narrowing).sum(axis=0, dtype=float)


def _autocorrelation(readings: Readings, points: ReferencePoints, mean: Floats) -> Floats:
    """[access point]: the lag-1 correlation of levels about their points' means, from 0 to 1.

    Levels and means are taken above UNHEARD_DBM, so that silence is 0 and the sums stay sparse.
    """
    stayed = np.flatnonzero(np.diff(points.of_scan) == 0)
    heights = readings.matrix(readings.level.astype(float) - UNHEARD_DBM)
    point, before, after = points.of_scan[stayed], heights[stayed], heights[stayed + 1]
    both = (before + after).tocoo()
    centring = np.square(mean, dtype=float) @ np.bincount(point, minlength=len(points))
    centring -= np.bincount(both.col, both.data * mean[both.col, point[both.row]], len(mean))
    product, energy = (
        np.ravel(pairs.sum(axis=0)) + centring
        for pairs in (before.multiply(after), (before.power(2) + after.power(2)) / 2)
    )
    return np.where(energy > 1e-3, product / np.maximum(energy, 1e-3), 0.0).clip(0, 1)
