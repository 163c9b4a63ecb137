"""From a survey to the maps of its sensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ssp_localization.core.arrays import Bools, Ints
from ssp_localization.core.errors import SspError
from ssp_localization.core.ground import Ground
from ssp_localization.core.scan import Readings, RssiScan
from ssp_localization.models.pooled import sensors, weights
from ssp_localization.models.pooled.layout import with_grids
from ssp_localization.models.pooled.sensor_map import SensorMap
from ssp_localization.models.pooled.sums import Sums, entries_of
from ssp_localization.models.pooled.tuning import Tuning

LARGEST_SITE = 2_000_000_000  # cells x access points; the tiles' index is then 125 MB
SMOOTH = 1.4  # spacings: the bandwidth of the smooth map on which bad scans and BSSIDs stand out


class SensorSurvey:
    """One sensor's scans in their cells, read once for all the maps that calibration tries."""

    def __init__(
        self, sensor: str, scans: dict[int, RssiScan], ground: Ground, cells: Ints, tuning: Tuning
    ) -> None:
        """`scans` are by their row in the survey, and `cells` has the cell of every row."""
        self._sensor, self._ground, self._rows = sensor, ground, np.array(list(scans))
        self._cells, readings = cells[self._rows], Readings.of(list(scans.values()))
        self.access_points = readings.access_points
        check_size(len(ground), len(self.access_points))
        # From here on the readings are in the order of their entries.
        *self._entries, order, self._starts = entries_of(
            self._cells[readings.scan], readings.column
        )
        self._scan = readings.scan[order]
        is_ranging, chance = (
            sensor == sensors.RANGING,
            sensors.tuning_for(sensor, tuning).chance_repeats,
        )
        self._baseline = 0.0 if is_ranging else float(np.percentile(readings.level, 10))
        self._values = readings.level[order] - np.float32(self._baseline)
        self._fresh = weights.fresh_weights(readings, chance)[order]
        del order
        self._weights = weights.by_ground(
            np.append(0, np.diff(self._cells) != 0).cumsum(), tuning.visit_scans
        )
        self.worth = np.ones(len(self.access_points), np.float32)

        everything = np.ones(len(cells), bool)
        first = self._pooled(everything, ground, replace(tuning, bandwidth=SMOOTH)).field
        offsets, agreement, self.worth = weights.review(
            readings, self._cells, ground.positions[self._cells], first
        )
        self._values -= offsets[self._scan]
        self._weights *= agreement

    def fit(self, used: Bools, tuning: Tuning) -> SensorMap:
        """From the used rows. Calibration holds some out, and needs the surveyed cells alone."""
        needs_grids = self._sensor == sensors.RANGING and used.all()
        return self._pooled(used, with_grids(self._ground) if needs_grids else self._ground, tuning)

    def _pooled(self, used: Bools, ground: Ground, tuning: Tuning) -> SensorMap:
        own = sensors.tuning_for(self._sensor, tuning)
        sums = self._sums(used)
        return SensorMap.pooling(self._sensor, self.access_points, ground, sums, self.worth, own)

    def _sums(self, used: Bools) -> Sums:
        of_scan = (used[self._rows] * self._weights).astype(np.float32)
        values, moments = of_scan[self._scan], np.empty((4, len(self._entries[0])), np.float32)
        for moment, factor in enumerate((1, self._fresh, self._values, self._values)):
            values *= factor
            np.add.reduceat(values, self._starts, out=moments[moment])
        scans = np.bincount(self._cells, of_scan, len(self._ground)).astype(np.float32)
        cells, columns = self._entries
        return Sums(scans, cells, columns, moments, self._baseline).kept(moments[0] > 0)


def by_sensor(scans: Sequence[RssiScan]) -> dict[str, dict[int, RssiScan]]:
    """Each sensor's parts of the scans, by their row."""
    parts: dict[str, dict[int, RssiScan]] = {sensor: {} for sensor in sensors.SENSORS}
    for row, scan in enumerate(scans):
        for sensor, part in sensors.split(scan).items():
            parts[sensor][row] = part
    return {sensor: own for sensor, own in parts.items() if own}


def check_size(cells: int, access_points: int) -> None:
    if cells * access_points > LARGEST_SITE:
        raise SspError(
            f"the survey has {cells:,} cells and {access_points:,} access points; "
            f"their product may be {LARGEST_SITE:,} at most, so split the site"
        )
