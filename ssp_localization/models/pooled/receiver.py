"""Scoring one sensor's scans, with what they teach about its receiver and about the site."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from ssp_localization.core.arrays import Bools, Floats
from ssp_localization.core.calibration import SensorCalibration
from ssp_localization.core.evidence import DISTANCES, Evidence
from ssp_localization.core.scan import RssiScan
from ssp_localization.models.contract import Misfit, Scorer
from ssp_localization.models.distances import DISTANCE_PRIOR, MisfitModel
from ssp_localization.models.pooled import sensors
from ssp_localization.models.pooled.field import Match, Measurement
from ssp_localization.models.pooled.misfit import misfit_at
from ssp_localization.models.pooled.sensor_map import SensorMap
from ssp_localization.models.pooled.weights import freshness, trust

UNSCORED = 50.0  # log-likelihood below the best that stands for "too unlikely to score"
LOUD_DBM = -45.0  # a stronger level gets no more emphasis
SAMPLING = 0.7  # the variance of the misfit of a scan that heard one radio
NEW_GROUND = 3.0  # m from the places in memory at which a scan teaches something new
SURVEYED = 4.0  # the weight of the survey on which access points exist, as a number of places
MEMORY = 6  # recent places that are remembered, and over which each error is averaged
MOST_NAMED = 20  # distrusted access points that a report lists
UNTESTED = SensorCalibration.extended([0.0], [-0.2], 0.55, 0.3)  # as on a noisy site, to be lenient

_REACHES = (*DISTANCES, 10 * DISTANCES[-1])  # m; the last stands for another site


class ReceiverState(NamedTuple):
    """What is known about one sensor of a receiver. Only new ground changes it, never waiting."""

    offset: float  # by which it reads above the survey
    offset_variance: float
    turnover: float  # by which its scans are more unfamiliar than the survey's, on average
    places_seen: float  # from which that was learned
    errors: Floats  # [access point]: a running mean of its squared residuals
    visited: tuple[complex, ...]  # m: the latest places at which anything was learned
    previous: Floats  # [access point]: its readings in the previous scan, or 0


class Receiver(Scorer):
    """A sensor's map with the state of one receiver. Observing a scan gives the next one."""

    def __init__(self, sensor_map: SensorMap, calibration: SensorCalibration, number: int) -> None:
        self._map, self._field, self._number = sensor_map, sensor_map.field, number
        calibration = calibration if calibration.misfit_spread else UNTESTED
        self._misfits, self._surveyed = MisfitModel(calibration), calibration.unfamiliarity
        nothing = np.zeros(len(sensor_map.access_points), np.float32)
        variance = self._field.tuning.receiver_deviation**2
        self.state = ReceiverState(0.0, variance, 0.0, 0.0, nothing, (), nothing)

    def observe(
        self, scan: RssiScan, earlier: Sequence[RssiScan] = ()
    ) -> tuple[Evidence, Receiver]:
        field, ground = self._field, self._map.ground
        measured, readings, usable = self.measure(scan)
        match = field.match(measured, field.search(measured))
        places = field.tiles.places.take(match.tiles, axis=0).ravel()
        slots = (places >= 0).nonzero()[0]
        places, scores = places.take(slots), match.log_likelihood.take(slots)
        for other in earlier:
            scores += field.match(self.measure(other)[0], match.tiles).log_likelihood.take(slots)

        levels = scan.rssi - self.state.offset
        best = int(scores[: places.searchsorted(ground.cell_count)].argmax())
        misfit = misfit_at(field, measured, match, slots.item(best), levels)
        distances = explained = self._distances(misfit, measured.size)
        if len(ground.spacings) > 1:  # ranges may be sound although no surveyed cell fits them
            best = int(scores[: places.searchsorted(ground.starts[3])].argmax())
            misfit = misfit_at(field, measured, match, slots.item(best), levels)
            explained = self._distances(misfit, measured.size)
        chances = (np.exp(explained - explained.max()) * DISTANCE_PRIOR).tolist()
        fits = sum(chances[:2]) / sum(chances)  # the probability that the map describes the scan

        state, position = self.state, complex(*ground.positions[places.item(best)].tolist())
        if all(abs(position - visited) > NEW_GROUND for visited in state.visited):
            state = self._learned_from(measured, match, slots.item(best), misfit, fits)
            state = state._replace(visited=(*state.visited[1 - MEMORY :], position))
        rest, fault = scores.item(best) - UNSCORED, 1 - fits * usable
        evidence = Evidence(places, scores, rest, distances, fault, self._number)
        return evidence, self._with(state._replace(previous=readings))

    def score(self, scan: RssiScan, earlier: Sequence[RssiScan] = ()) -> Evidence:
        return self.observe(scan, earlier)[0]

    def among(self, scan: RssiScan, cells: Bools | None) -> tuple[Evidence, Misfit] | None:
        """The scan against some of the surveyed cells, or all. None if that leaves none."""
        field, measured = self._field, self.measure(scan)[0]
        tiles = field.tiles if cells is None else field.tiles.only(cells)
        usable = (tiles.places >= 0) & (tiles.grids[:, None] == 0)
        if not usable.any():
            return None
        match = field.match(measured, field.search(measured, usable.any(axis=1)))
        slots = np.flatnonzero(usable[match.tiles])
        places, scores = tiles.places[match.tiles].ravel()[slots], match.log_likelihood[slots]
        misfit = misfit_at(field, measured, match, int(slots[scores.argmax()]), scan.rssi)
        return Evidence(places, scores, float(scores.max()) - UNSCORED), misfit

    def measure(self, scan: RssiScan) -> tuple[Measurement, Floats, float]:
        """Also gives the readings by access point, and the share of them that can be trusted.

        That share is 0 if all of them repeat the previous scan.
        """
        tuning, state = self._field.tuning, self.state
        columns, values = self._map.access_points.known(scan)
        values = values.astype(np.float32)
        readings = np.zeros(len(state.previous), np.float32)
        readings.put(columns, values)
        repeated = state.previous.take(columns) == values
        weights = self._field.weight.take(columns)
        size = float(np.add.reduce(weights))
        weights *= trust(state.errors.take(columns), tuning.distrust)
        trusted = float(np.add.reduce(weights)) / size
        weights *= freshness(repeated, tuning.chance_repeats)
        values -= state.offset
        if tuning.emphasis:
            weights *= np.exp(tuning.emphasis * np.minimum(values, LOUD_DBM))
        weights *= size / float(np.add.reduce(weights))
        cutoff = float(scan.rssi.min()) - state.offset
        variance = state.offset_variance + tuning.offset_deviation**2
        present = math.exp(-max(state.turnover, 0))
        is_stale = np.count_nonzero(repeated) == len(columns)
        measured = Measurement(columns, values, weights, size, cutoff, variance, present)
        return measured, readings, 0.0 if is_stale else trusted

    def learned(self) -> Mapping[str, Any]:
        names, limit = self._map.access_points.bssids, self._field.tuning.distrust**2
        wrong = (names[column] for column in np.flatnonzero(self.state.errors > limit))
        distrusted = " ".join(sorted({*self._map.distrusted, *wrong})[:MOST_NAMED])
        offset_label, distrusted_label = sensors.LABELS[self._map.sensor]
        return {offset_label: self.state.offset, distrusted_label: distrusted}

    def _distances(self, misfit: Misfit, size: float) -> Floats:
        """The log-likelihood of each distance from surveyed ground, and of another site."""
        logs, tuning = (
            self._misfits.log_likelihood(misfit.size, SAMPLING / size),
            self._field.tuning,
        )
        if not tuning.loudness:
            return logs
        # On surveyed ground the unfamiliarity scatters around the site's own, more widely if that
        # is high or little known. Off it, an exponential term is added that grows with distance.
        # A robot that starts off the survey shows few places, and must not pass for turnover.
        seen = self.state.places_seen
        usual = self._surveyed + self.state.turnover * seen / (seen + SURVEYED)
        spread = tuning.renewal * (1 + 8 / (1 + seen)) + 0.5 * max(usual, 0) / math.sqrt(size)
        excess, terms = misfit.unfamiliarity - usual, []
        for reach in _REACHES:
            added = reach / tuning.audible
            apart = excess / (spread + added) if excess > 0 else -excess / spread
            terms.append(apart + math.log(2 * spread + added))
        return logs - terms

    def _learned_from(
        self, measured: Measurement, match: Match, slot: int, misfit: Misfit, weight: float
    ) -> ReceiverState:
        """From the scan's own best place, so that a lost tracker cannot mislead the receiver."""
        tuning, state, errors = self._field.tuning, self.state, self.state.errors.copy()
        squares = np.minimum(np.square(match.residuals[:, slot]), (3 * tuning.distrust) ** 2)
        errors[measured.columns] += weight / MEMORY * (squares - errors[measured.columns])

        # A Kalman filter on the offset. An innovation far beyond its noise means a new offset.
        innovation = median([0.0, *(match.residuals[:, slot] + match.offsets[slot]).tolist()])
        noise = 1 / match.precisions.item(slot) + tuning.place_deviation**2
        variance = state.offset_variance + (tuning.place_deviation / 10) ** 2
        variance = max(variance, innovation**2 / 2 - noise)
        gain = variance / (variance + noise)
        seen = state.places_seen + weight
        excess = misfit.unfamiliarity - self._surveyed - state.turnover
        return state._replace(
            offset=state.offset + weight * gain * innovation,
            offset_variance=state.offset_variance + weight * (gain * noise - state.offset_variance),
            turnover=state.turnover + weight * excess / (seen + 1e-9),
            places_seen=seen,
            errors=errors,
        )

    def _with(self, state: ReceiverState) -> Receiver:
        later = object.__new__(Receiver)  # ten times as fast as `copy.copy`
        later.__dict__.update(self.__dict__, state=state)
        return later
