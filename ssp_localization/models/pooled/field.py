"""What each access point does at each place, and the likelihood of a scan that follows from it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.models.pooled.tiles import TILE, Tiles
from ssp_localization.models.pooled.tuning import Tuning

SEARCH_BUDGET = 12_000  # readings x places of one grid that are scored for one scan
LEAST_TILES = 4  # of each grid, however many readings a scan has
TAIL = 3.0  # degrees of freedom of Student's t, for the readings and for the receiver's offset
FLICKER = 2.5  # dB over which a level near a scan's weakest goes from reported to unreported

_STEP = 2.0  # dB between the cutoffs for which the cost of silence is tabulated
_CUTOFFS = np.arange(-120, -29, _STEP)  # dBm


class Measurement(NamedTuple):
    """The readings of one scan whose access points the map knows. The arrays are float32."""

    columns: Ints
    values: Floats  # less the receiver's offset
    weights: Floats
    size: float  # the sum of the weights: how many independent radios were heard
    cutoff: float  # dBm, less the offset: the weakest level that the scan reports
    offset_variance: float  # by which all values may still be off together
    present: float  # the share of the map's access points that the receiver can still hear


class Match(NamedTuple):
    """A measurement against some tiles. A slot is a place in those tiles, counted through."""

    tiles: Ints
    log_likelihood: Floats  # [slot]
    residuals: Floats  # [reading, slot], less the offset that fits there
    offsets: Floats  # [slot]: that offset
    precisions: Floats  # [slot]: of that offset


@dataclass(frozen=True, eq=False)
class Field:
    """Stored by tile, and only where an access point is heard. Row 0 stands for "not here"."""

    tuning: Tuning
    tiles: Tiles
    row: Ints  # [access point, tile]
    table: Floats  # [(share of scans that hear it, mean if heard, scale), row, TILE]
    worth: Floats  # [access point]: 1 / the BSSIDs that say the same thing; less if distrusted

    @cached_property
    def weight(self) -> Floats:
        """[access point]; never quite 0."""
        return (self.worth + 1e-6).astype(np.float32)

    def at(self, columns: Ints, slots: Ints | int) -> Floats:
        """[(heard, mean, scale), ...] in slots of all tiles. A cell's slot is its index."""
        entries = self.row[columns, slots // TILE] * TILE + slots % TILE
        return self.table.reshape(3, -1).take(entries, axis=1).astype(np.float32)

    @property
    def usual_sizes(self) -> Floats:
        """[tile, TILE]: the weight of the access points that an average scan hears."""
        return self._expected[0]

    def search(self, measured: Measurement, allowed: Bools | None = None) -> Ints:
        """The rising tiles of each grid that fit best, so that a large site costs little."""
        wanted = max(SEARCH_BUDGET // (TILE * len(measured.columns)), LEAST_TILES)
        if wanted >= self._spans[0][1] == len(self.tiles.grids):
            return np.arange(len(self.tiles.grids))
        quadratics, expected = self._tile_terms
        powers = np.empty((len(measured.columns), 3), np.float32)
        powers[:, 0] = measured.weights
        np.multiply(measured.weights, measured.values, out=powers[:, 1])
        np.multiply(powers[:, 1], measured.values, out=powers[:, 2])
        scores = powers.ravel() @ quadratics.take(measured.columns, 0).reshape(powers.size, -1)
        cutoff = min(max(round((measured.cutoff - _CUTOFFS[0]) / _STEP), 0), len(_CUTOFFS) - 1)
        scores -= measured.size * measured.present * expected[cutoff]
        if allowed is not None:
            scores[~allowed] = -np.inf
        chosen = []
        for start, end in self._spans:
            count = min(wanted, end - start)
            chosen.append(scores[start:end].argpartition(-count)[-count:] + start)
        tiles = np.concatenate(chosen)
        tiles.sort()
        return tiles

    def match(self, measured: Measurement, tiles: Ints) -> Match:
        """This is the hot path, so copies are worked on in place."""
        tuning = self.tuning
        columns, values, weights, size, cutoff, offset_variance, present = measured
        rows = self.row.take(columns, axis=0).take(tiles, axis=1)
        terms = self._terms.take(rows, axis=1).reshape(4, len(columns), -1)
        residuals, steepness, peak, silence = terms[0], terms[1], terms[2], terms[3]
        np.subtract(values[:, None], residuals, out=residuals)

        # The most probable common offset at each place, by one step of reweighted least squares.
        informative = weights * (0.4 / tuning.prior_deviation)  # times `peak`, about 1 / variance
        precisions = informative @ peak
        if tuning.has_gross_errors:
            middle = np.sort(residuals, axis=0)[(len(columns) - 1) // 2 : len(columns) // 2 + 1]
            suggested = (middle[0] + middle[-1]) / 2
        else:
            suggested = informative @ (peak * residuals) / precisions
        spread = TAIL * offset_variance
        offsets = suggested / (1 + (TAIL + 1) / (precisions * (spread + suggested * suggested)))
        residuals -= offsets

        # Student's t with 3 degrees of freedom, on a floor for outliers.
        densities = residuals * residuals
        densities *= steepness
        densities += 1
        densities *= densities
        np.divide(peak, densities, out=densities)
        densities += tuning.outlier
        logs = weights @ np.log(densities, out=densities)

        # Silence down to the scan's weakest level, with its completeness integrated out.
        if tuning.unheard_weight:
            cutoffs = (cutoff - _CUTOFFS.item(0) + _STEP / 2 - offsets) * (1 / _STEP)
            cutoffs = np.minimum(np.maximum(cutoffs, 0), len(_CUTOFFS) - 1).astype(int)
            missing = self._silence.take(self._slots.take(tiles, axis=0).ravel() + cutoffs)
            missing -= self.weight.take(columns) @ silence
            shape = tuning.unheard_weight * size + tuning.incomplete
            logs -= shape * np.log1p(np.maximum(missing, 0, out=missing) * (present / shape))
        logs *= math.sqrt(tuning.usual_scan / max(size, tuning.usual_scan))
        logs -= (TAIL + 1) / 2 * np.log1p(offsets * offsets * (1 / spread))
        return Match(tiles, logs, residuals, offsets, precisions)

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        """The tiles of each grid."""
        grids = self.tiles.grids
        return list(pairwise(np.searchsorted(grids, np.arange(grids[-1] + 2)).tolist()))

    @cached_property
    def _slots(self) -> Ints:
        """[tile, TILE]: where each place begins in `_silence`."""
        return len(_CUTOFFS) * np.arange(self.tiles.places.size).reshape(-1, TILE)

    @cached_property
    def _silence(self) -> Floats:
        """[tile, TILE, cutoff]: minus the log-likelihood of hearing nothing in a complete scan."""
        # For a chance c of being reported, -log(1 - c heard) is about this blend.
        weight = self.tuning.unheard_weight
        excess = self._terms[3] - weight * self.table[0]
        silence = weight * self._expected + self._above_cutoffs(excess, 4)
        return np.ascontiguousarray(silence.transpose(1, 2, 0))

    @cached_property
    def _expected(self) -> Floats:
        """[cutoff, tile, TILE]: the weight of an average scan."""
        return self._above_cutoffs(self.table[0], 1)

    @cached_property
    def _terms(self) -> Floats:
        """[(mean, steepness, peak density, cost of silence), row, TILE]"""
        tuning, terms = self.tuning, np.empty((4, *self.table.shape[1:]), np.float32)
        chance = tuning.surprise + (1 - 2 * tuning.surprise) * self.table[0].astype(np.float32)
        terms[0], terms[1] = self.table[1:]
        terms[2] = chance**tuning.heard_weight / terms[1]
        terms[1] = 1 / (TAIL * terms[1] ** 2)
        terms[3] = tuning.unheard_weight * np.log((1 - tuning.surprise) / (1 - chance))
        return terms

    @cached_property
    def _tile_terms(self) -> tuple[Floats, Floats]:
        """Each tile as one wide Gaussian place.

        Gives the coefficients of a value's log density as [access point, power, tile], and the log
        of the number of readings that each tile expects.
        """
        share, (means, steepness) = self.table[0] + np.full(1, 1e-6, np.float32), self._terms[:2]
        chance = self.tuning.surprise + share.mean(axis=1)
        share /= share.sum(axis=1, keepdims=True)
        mean = (share * means).sum(axis=1)
        variance = (share * (1 / (TAIL * steepness) + (means - mean[:, None]) ** 2)).sum(axis=1)
        variance += (2 * self.tuning.place_deviation) ** 2  # the offset is not yet removed
        variance *= 2 - chance
        constant = np.log(chance) - (np.log(variance) + mean**2 / variance) / 2
        quadratics = np.array([constant, mean / variance, -0.5 / variance], np.float32)
        expected = np.log(self._expected.mean(axis=2) + 1)
        return np.ascontiguousarray(quadratics[:, self.row].swapaxes(0, 1)), expected

    def _above_cutoffs(self, values: Floats, power: int) -> Floats:
        """[cutoff, tile, TILE]: weighted sums over the access points that such a scan reports."""
        sums = np.empty((len(_CUTOFFS), *self.tiles.places.shape), np.float32)
        reported = 1 / (1 + np.exp((_CUTOFFS[:, None] - _STEP / 2 - _CUTOFFS) / FLICKER)) ** power
        for tile, rows in enumerate(self.row.T):
            columns = np.flatnonzero(rows)
            levels = np.rint((self._terms[0, rows[columns]] - _CUTOFFS.item(0)) / _STEP)
            bins = levels.clip(0, len(_CUTOFFS) - 1).astype(int) * TILE + np.arange(TILE)
            weighted = self.weight[columns, None] * values[rows[columns]]
            by_level = np.bincount(bins.ravel(), weighted.ravel(), len(_CUTOFFS) * TILE)
            sums[:, tile] = reported @ by_level.reshape(-1, TILE)
        return sums
