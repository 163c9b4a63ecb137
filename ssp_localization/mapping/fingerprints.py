"""Fingerprints along a path, and how much they differ, measured against the path itself."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.scan import UNHEARD_DBM, Readings, Scan

# Levels above silence are raised to this power, so that strong access points count most.
POWER = 1.5
SMOOTHING = 1.4  # m of travel: the deviation of the window that averages out fading
YARDSTICK = 4.0  # m: differences are scaled so that places this far apart differ by 1
ELSEWHERE = 1000.0  # m of travel to put between stretches that are not neighbours
LOCALLY = 8.0  # m of travel over which that difference is averaged


class Fingerprints:
    """One for each `spacing` metres of travel. They have unit length, so a gain matters little."""

    def __init__(self, scans: Sequence[Scan], travel: Floats, spacing: float) -> None:
        readings = Readings.of(scans)
        heights = (readings.level - UNHEARD_DBM).clip(1) ** POWER
        _, first, group, sizes = np.unique(
            travel // spacing, return_index=True, return_inverse=True, return_counts=True
        )
        self.travel: Floats = travel[first + sizes // 2]
        self.scan: Ints = first + sizes // 2  # the one that stands for each fingerprint
        means = sparse.csr_matrix((1 / sizes[group], (group, np.arange(len(scans)))), dtype="f4")
        prints = self._window(SMOOTHING) @ (means @ readings.matrix(heights))
        lengths = np.sqrt(np.asarray(prints.power(2).sum(axis=1)).ravel())
        self.prints = sparse.diags(1 / lengths) @ prints  # [fingerprint, access point]
        self._usual = self._usual_differences()

    def __len__(self) -> int:
        return len(self.scan)

    def between(self, ones: Ints, others: Ints) -> Floats:
        """The difference of each pair."""
        return self._unlike(ones, others) / (self._usual[ones] * self._usual[others])

    def table(self, ones: Ints, others: Ints) -> Floats:
        """[one, other]: the difference of every pair; infinite where it has no unit."""
        rows = self.prints[ones]
        heard = np.unique(rows.indices)
        alike = rows[:, heard].toarray() @ self.prints[others][:, heard].toarray().T
        return np.fmin((1 - alike) / self._usual[ones, None] / self._usual[others], np.inf)

    def _unlike(self, ones: Ints, others: Ints) -> Floats:
        return 1 - np.asarray(self.prints[ones].multiply(self.prints[others]).sum(axis=1)).ravel()

    def _usual_differences(self) -> Floats:
        """The root of how unlike places are, a yardstick apart, near each; NaN if unknown."""
        ahead = np.searchsorted(self.travel, self.travel + YARDSTICK).clip(max=len(self) - 1)
        apart = self.travel[ahead] - self.travel
        known = (apart >= YARDSTICK) & (apart < 4 * YARDSTICK)
        unlike = self._unlike(np.arange(len(self)), ahead) * YARDSTICK / apart.clip(YARDSTICK)
        window = self._window(LOCALLY)
        with np.errstate(invalid="ignore"):
            usual = window @ (unlike * known) / (window @ known)
        return np.sqrt(usual.clip(1e-4), dtype="f4")

    def _window(self, deviation: float) -> sparse.csr_matrix:
        """[fingerprint, fingerprint]: Gaussian weights by travel."""
        low, high = (np.searchsorted(self.travel, self.travel + r * deviation) for r in (-2.2, 2.2))
        starts = np.r_[0, (high - low).cumsum()]
        columns = np.arange(starts[-1]) + np.repeat(low - starts[:-1], high - low)
        apart = (self.travel[columns] - np.repeat(self.travel, high - low)) / deviation
        return sparse.csr_matrix((np.exp(-(apart**2) / 2, dtype="f4"), columns, starts))
