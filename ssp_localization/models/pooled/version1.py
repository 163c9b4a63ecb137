"""The arrays of the default model's version 1. Frozen: this states what they mean.

They hold a field in tiles of 64 cells and, in map format 2, the sums that it was pooled from.
Ranges were stored as levels of -10 dB per metre, under names that begin with `ranging.`.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ssp_localization.core.scan import BLUETOOTH, AccessPoints
from ssp_localization.models.contract import Parts
from ssp_localization.models.pooled import layout, sensors
from ssp_localization.models.pooled.sensor_map import SensorMap
from ssp_localization.models.pooled.sums import Sums
from ssp_localization.models.pooled.tuning import Tuning

POOLED_ALREADY = 0.2  # spacings: a bandwidth that leaves a pooled field as it is
SCANS_OF_A_FIELD = 8.0  # that a cell of a field without sums stands for


def sensor_maps(parts: Parts) -> tuple[SensorMap, ...]:
    cells, place = layout.tiled_cells(parts["positions"], parts["floors"], 0.5)
    stored = parts["tuning"]
    tuning = Tuning(stored["bandwidth"], emphasis=stored.get("emphasis", 0.0))
    tuning = replace(tuning, heard_weight=min(stored.get("heard_weight", 1), tuning.heard_weight))
    if "sums.scans" in parts:
        levels = _sums(parts, "")
    else:
        levels, tuning = _sums_of_field(parts), replace(tuning, bandwidth=POOLED_ALREADY)

    maps = []
    bssids = np.array(parts["bssids"], object)
    is_beacon = np.array([name.startswith(BLUETOOTH) for name in bssids])
    for sensor, own in ((sensors.WIFI, ~is_beacon), (sensors.BEACONS, is_beacon)):
        if own.any():
            sums = levels.of_columns(own).gathered(place, len(place))
            names, worth = AccessPoints(tuple(bssids[own])), parts["worth"][own]
            maps.append(SensorMap.pooling(sensor, names, cells, sums, worth, tuning))
    if "ranging.bssids" in parts:
        sums = _sums(parts, "ranging.")
        sums = sums.less(np.full(len(sums.cells), -sums.baseline))
        moments = sums.moments * np.array([[1], [1], [-0.1], [0.01]], np.float32)
        sums = sums._replace(moments=moments, baseline=0.0).gathered(place, len(place))
        names, worth = AccessPoints(parts["ranging.bssids"]), parts["ranging.worth"]
        ground = layout.with_grids(cells)
        maps.append(
            SensorMap.pooling(sensors.RANGING, names, ground, sums, worth, tuning.for_ranges())
        )
    return tuple(maps)


def _sums(parts: Parts, prefix: str) -> Sums:
    """From a sparse matrix of cells by 4 x access point + moment."""
    scans, starts, columns, values, faint = (
        parts[f"{prefix}sums.{name}"] for name in ("scans", "starts", "columns", "values", "faint")
    )
    moments = np.zeros((4, len(values)), np.float32)
    moments[columns % 4, np.arange(len(values))] = values
    cells = np.repeat(np.arange(len(scans)), np.diff(starts))
    return Sums.merging(scans, cells, columns // 4, moments, faint)


def _sums_of_field(parts: Parts) -> Sums:
    """Sums that the field could have come from."""
    count, (columns, tiles) = len(parts["floors"]), parts["row"].nonzero()
    rows, faint = parts["row"][columns, tiles], float(parts["mean"][0, 0])
    heard, height = SCANS_OF_A_FIELD * parts["heard"][rows], parts["mean"][rows] - faint
    squares = height**2 + parts["scale"][rows] ** 2
    moments = np.array([heard, heard, heard * height, heard * squares]).reshape(4, -1)
    cells = (64 * tiles[:, None] + np.arange(64)).ravel()
    real = cells < count
    scans = np.full(count, SCANS_OF_A_FIELD)
    return Sums.merging(scans, cells[real], columns.repeat(64)[real], moments[:, real], faint)
