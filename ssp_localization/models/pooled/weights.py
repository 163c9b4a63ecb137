"""How much each reading, scan and access point is worth."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.scan import Readings
from ssp_localization.models.pooled.field import Field

MOST_PAIRS = 1e7  # of readings, from which the correlations are taken
BATCH = 500_000  # readings that are looked up at once, which bounds the memory
LEAST_READINGS = 20  # of an access point, before it is judged
NEVER_FAINT = 15.0  # dB above a faint level
SMALL_ROOM = 2.0  # m of deviation in position


class Review(NamedTuple):
    """What a survey's readings show when they are compared with a first field."""

    offsets: Floats  # [scan]: by how much it reads above the others, as with several phones
    agreement: Floats  # [scan]: from 1 down to 0, if its position contradicts the other scans
    worth: Floats  # [access point]


def review(readings: Readings, cells: Ints, positions: Floats, field: Field) -> Review:
    """Of scans that were taken in these cells, at these positions."""
    tuning, scan, column = field.tuning, readings.scan, readings.column
    residuals, precisions = np.empty((2, len(scan)), np.float32)
    for start in range(0, len(scan), BATCH):
        batch = slice(start, start + BATCH)
        heard, mean, scale = field.at(column[batch], cells[scan[batch]])
        residuals[batch], precisions[batch] = readings.level[batch] - mean, heard / scale**2 / 2
    faint = float(field.table[1, 0, 0])
    is_fixed = ~(_travelling(readings, positions, faint) & (tuning.unheard_weight > 0))
    precisions *= is_fixed[column]

    total = np.bincount(scan, precisions) + 1 / (2 * tuning.place_deviation) ** 2
    offsets = (np.bincount(scan, precisions * residuals) / total).astype(np.float32)
    residuals -= offsets[scan]
    errors = np.bincount(column, residuals**2) / np.bincount(column)
    copies = _copies(readings, residuals, tuning.prior_pairs)
    worth = (is_fixed * trust(errors, tuning.distrust) / copies).astype(np.float32)

    weights = worth[column]
    errors = np.bincount(scan, weights * residuals**2) / (np.bincount(scan, weights) + 1e-9)
    return Review(offsets, trust(errors, math.sqrt(2 * np.median(errors) + 1e-6)), worth)


def trust(errors: Floats, tolerance: float) -> Floats:
    """From 1 down to 0, given mean squared residuals. It is a half at the tolerance."""
    return 1 / (1 + np.square(errors * np.float32(tolerance**-2)))


def freshness(repeated: Bools, chance: float) -> Floats:
    """The weight of each reading of a scan. Those left in a receiver's cache count for less."""
    share = max(np.count_nonzero(repeated) / len(repeated), chance)
    return np.array([1, chance / share], np.float32).take(repeated)


def fresh_weights(readings: Readings, chance: float) -> Floats:
    """`freshness` for the readings of a whole survey."""
    previous = np.zeros(len(readings.access_points), np.float32)
    weights, starts = np.empty(len(readings.level), np.float32), readings.starts.tolist()
    for span in map(slice, starts, starts[1:]):
        columns, levels = readings.column[span], readings.level[span]
        weights[span] = freshness(previous.take(columns) == levels, chance)
        previous.fill(0)
        previous.put(columns, levels)
    return weights


def by_ground(visits: Ints, visit_scans: float) -> Floats:
    """The weight of each scan of some numbered visits, so that waiting in a cell adds little."""
    return 1 / (1 + (np.bincount(visits)[visits] - 1) / visit_scans)


def _travelling(readings: Readings, positions: Floats, faint: float) -> Bools:
    """A fixed access point fades before it falls silent. One on the robot is loud, or is off."""
    column, count = readings.column, np.bincount(readings.column)
    weak = np.bincount(column[readings.level < faint + NEVER_FAINT], minlength=len(count))
    offsets = positions - positions.mean(axis=0)
    heard = readings.matrix(np.ones(len(column), np.float32)).T
    variance = (heard @ offsets**2 / count[:, None] - (heard @ offsets / count[:, None]) ** 2).sum(
        1
    )
    sometimes = (count >= LEAST_READINGS) & (count < 0.9 * len(positions))
    return sometimes & (weak < 0.05 * count) & (variance > SMALL_ROOM**2)


def _copies(readings: Readings, residuals: Floats, prior_pairs: float) -> Floats:
    """[access point]: how many BSSIDs have residuals that go with its own, as one radio's do."""
    step = math.ceil((np.diff(readings.starts) ** 2).sum() / MOST_PAIRS)
    deviation = readings.matrix(residuals)[::step]
    heard = readings.matrix(np.ones_like(residuals))[::step]
    pairs = (heard.T @ heard).tocoo()
    first, second, together = pairs.row, pairs.col, pairs.data
    products, squares = deviation.T @ deviation, deviation.power(2).T @ heard
    product, own, other = (
        np.asarray(matrix.tocsr().sorted_indices()[first, second]).ravel()
        for matrix in (products, squares, squares.T)
    )
    correlation = product / np.sqrt(own * other + 1e-9) * together / (together + prior_pairs)
    overlap = np.maximum(correlation, 0) ** 2 * together / pairs.diagonal()[first]
    return 1 + np.bincount(first, overlap * (first != second), heard.shape[1])
