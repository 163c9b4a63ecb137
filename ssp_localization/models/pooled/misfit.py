"""How badly a scan fits the place that it resembles most."""

from __future__ import annotations

import math

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.models.contract import Misfit
from ssp_localization.models.pooled.field import Field, Match, Measurement
from ssp_localization.models.pooled.tiles import TILE

FAMILIAR = 0.05  # the share of scans that hear an access point where it fully belongs
WORST = 16.0  # squared deviations; a reading that is further off is simply wrong
SHORTEST = 0.25  # a scan with a smaller share of the usual readings was cut short by its receiver
ROUNDING = 0.1  # squared deviations that no receiver gets below


def misfit_at(
    field: Field, measured: Measurement, match: Match, slot: int, levels: Floats
) -> Misfit:
    """Of a scan with these `levels`, less the receiver's offset, known to the map or not.

    Its `size` is the log of the mean squared residual of the access points that the map knows.
    The worst is left out, since any one of them may have changed. Its `unfamiliarity` is minus
    the log of two shares: of the scan that belongs at the place, and of what belongs there that
    the scan has.
    """
    tile, within = match.tiles.item(slot // TILE), slot % TILE
    heard, _, scale = field.at(measured.columns, tile * TILE + within)
    belongs = np.minimum(heard * (1 / FAMILIAR), 1) + 1e-3
    weights = measured.weights
    squares = np.minimum(np.square(match.residuals[:, slot] / scale), WORST) * weights
    worst, kept = squares.argmax(), 0.999  # a single reading stands for itself
    total = _total(squares) - kept * squares.item(worst)
    size = math.log(total / (_total(weights) - kept * weights.item(worst)) + ROUNDING)
    if not (loudness := field.tuning.loudness):
        return Misfit(size)
    familiar = float(np.exp(loudness * measured.values) @ belongs) / _total(
        np.exp(loudness * levels)
    )
    found = float(field.weight.take(measured.columns) @ heard)
    complete = (found + 1) / (field.usual_sizes.item(tile, within) + 1)
    return Misfit(size, -math.log(familiar * max(complete, SHORTEST)))


def _total(values: Floats) -> float:
    """Twice as fast as `sum` on a few values."""
    return float(np.add.reduce(values))
