"""What the paper's RSSI models share: independent access points, each with a density."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.scan import UNHEARD_DBM, WEAKEST_DBM, RssiScan
from ssp_localization.models.contract import Model

OUTLIER_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class DensityModel(Model):
    """Equation 2: the product over all access points, an unheard one reading UNHEARD_DBM."""

    tracker = "paper"

    @abstractmethod
    def log_density(self, columns: Ints, levels: Floats) -> Floats:
        """[column, position]: log P(level | position) per dB, for one level in each column."""

    @abstractmethod
    def mean_level(self, column: int) -> Floats:
        """[position] in dBm, counting the scans that missed the access point."""

    def log_likelihood(self, scan: RssiScan) -> Floats:
        # Most access points are silent in any one scan, so start from silence and correct it.
        columns, levels = self.access_points.known(scan)
        silence, total = self._silence
        heard = self.log_density(columns, levels.astype(np.float32))
        return total + heard.sum(axis=0, dtype=float) - silence[columns].sum(axis=0, dtype=float)

    def expected_levels(self, bssid: str) -> Floats:
        if bssid not in self.access_points.column_of:
            return super().expected_levels(bssid)
        mean = self.mean_level(self.access_points.column_of[bssid])
        return np.where(mean > UNHEARD_DBM + 0.5, mean, np.nan)

    @cached_property
    def _silence(self) -> tuple[Floats, Floats]:
        unheard = np.array([UNHEARD_DBM], np.float32)
        silence = np.empty((len(self.access_points), len(self.positions)), np.float32)
        for column in range(len(silence)):
            silence[column] = self.log_density(np.array([column]), unheard)[0]
        return silence, silence.sum(axis=0, dtype=float)


def log_gaussian(value: Floats, mean: Floats, deviation: Floats) -> Floats:
    return -0.5 * ((value - mean) / deviation) ** 2 - np.log(deviation * (2 * np.pi) ** 0.5)


def log_with_outliers(density: Floats) -> Floats:
    """Mix in a little of the uniform density, so that one reading cannot rule a point out."""
    return np.log((1 - OUTLIER_SHARE) * density + OUTLIER_SHARE / -WEAKEST_DBM)
