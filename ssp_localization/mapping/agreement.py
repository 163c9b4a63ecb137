"""Whether a path agrees with where the scans put it. `update` and `align` share this test."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import NO_FLOOR

PLACE = 3.0  # m of travel whose scans count as one measurement
SHARED = 3.0  # consecutive places that share one error of the map
JITTER = 0.25  # m by which a parked robot's pose may wander
# A path is broken where a step is this many times the usual one, and at least this many metres.
JUMP = 4.0
NEIGHBOURS = 3  # places on either side that vote on a place
WINDOWS = (4, 16, 64, 256)  # places on either side over which a shift is looked for
LIMIT = 12.0  # squared deviations, which chance exceeds once in 400
FRAME_ERROR = 0.15  # m by which two sound passes of a laser localizer differ


class Fixes(NamedTuple):
    """Estimates as arrays. Positions are complex, x + iy, and NaN without a fix."""

    positions: Floats
    variances: Floats  # m^2 on each axis; infinite without a fix
    floors: Ints
    statuses: Ints

    @classmethod
    def of(cls, estimates: list[Estimate]) -> Fixes:
        return cls(
            np.array([complex(*e.pose[:2]) if e.pose else np.nan for e in estimates], complex),
            np.array(
                [np.inf if e.covariance is None else e.covariance.trace() / 2 for e in estimates]
            ),
            np.array([e.floor if e.pose else NO_FLOOR for e in estimates]),
            np.array([e.status for e in estimates]),
        )

    @property
    def tracking(self) -> Bools:
        return self.statuses == Status.TRACKING


def places_along(path: Floats, floors: Ints) -> Ints:
    """Number the places of a path of complex positions. At a break the numbers leap."""
    steps = abs(np.diff(path))
    usual = np.median(steps[steps > 0]) if steps.any() else 0.0
    breaks = np.append(False, (steps > JUMP * max(usual, 1)) | (np.diff(floors) != 0))
    places, place, travel, anchor = [], 0, 0.0, complex(path[0])
    for position, is_break in zip(path.tolist(), breaks.tolist(), strict=True):
        if (step := abs(position - anchor)) > JITTER or is_break:
            travel, anchor = travel + step, position
        if is_break or travel > PLACE:
            place, travel = place + 1 + NEIGHBOURS * is_break, 0.0
        places.append(place)
    return np.array(places)


def agreeing(
    places: Ints, misses: Floats, variances: Floats, measured: Bools, objects: Bools
) -> Bools:
    """[scan]: whether the path is right there.

    `misses` are the fixes less the path. A place is wrong if most scans around it object, or if
    the `measured` misses around it average to more than chance allows.
    """
    counts = np.bincount(places)
    objections, is_place = np.bincount(places, objects) / counts.clip(1), counts > 0
    is_right = _around(objections, NEIGHBOURS) < _around(is_place, NEIGHBOURS) / 2

    used = measured & ~objects
    precisions = np.where(used, 1 / variances, 0) / np.bincount(places, used).clip(1)[places]
    weighted = np.where(used, misses, 0) * precisions
    sums = np.bincount(places, weighted.real) + 1j * np.bincount(places, weighted.imag)
    totals = np.bincount(places, precisions)
    for reach in WINDOWS:  # short ones first, so that a gross fault does not spread
        total = _around(totals * is_right, reach) + 1e-9
        shift = _around(sums * is_right, reach) / total
        is_right &= abs(shift) ** 2 < LIMIT * (SHARED / total + FRAME_ERROR**2)
    return is_right[places]


def _around(values: Floats, reach: int) -> Floats:
    """The sum of each value and those within `reach` of it."""
    sums, index = np.append(0, np.cumsum(values)), np.arange(len(values))
    return sums[np.minimum(index + reach + 1, len(values))] - sums[np.maximum(index - reach, 0)]
