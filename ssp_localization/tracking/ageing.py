"""Noticing that the site's access points are no longer those of the map.

Evidence is counted by place, never by scan, so a night at the dock weighs as much as one stop.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.places import with_floors_apart
from ssp_localization.core.scan import BLUETOOTH, UNHEARD_DBM, Scan
from ssp_localization.models.contract import Model
from ssp_localization.models.levels import level_table
from ssp_localization.tracking.visited import VisitedPlaces

STRONG_DBM = -75.0  # weaker access points come and go on any day
FADING = 6.0  # dB by which the level at one place may differ from the map's on any day
MIN_PLACES = 8  # that must agree before anything is concluded
RECENT_PLACES = 100  # by which levels and the share of unknown readings are judged
MAX_UNKNOWN = 10_000  # access points that are remembered, since phones keep changing addresses
AGED_SHARE = 0.2  # of the access points, gone or unknown

Levels = dict[str, float]  # dBm by BSSID


@dataclass(frozen=True)
class Changes:
    """How the access points differ from the map's."""

    new: tuple[str, ...]
    gone: tuple[str, ...]
    changed: tuple[str, ...]  # moved, turned, or sending with another power
    checked: int  # of the map's access points, those that should have been heard often enough


class Ageing:
    """Compares the scans of any number of drives with the map."""

    def __init__(self, model: Model) -> None:
        from scipy.spatial import KDTree

        self._model, self._table = model, level_table(model)
        self._cells = KDTree(with_floors_apart(model.positions, model.floors))
        self._places = VisitedPlaces()
        # Each of these holds, for an access point, the numbers of up to MIN_PLACES places.
        self._expected_at: defaultdict[str, set[int]] = defaultdict(set)
        self._missed_at: defaultdict[str, set[int]] = defaultdict(set)  # since it was last heard
        self._unknown_at: dict[str, set[int]] = {}
        self._residuals: defaultdict[str, _ByPlace] = defaultdict(_ByPlace)  # dB over the map's
        self._unknown_shares = _ByPlace()

    def add(self, scan: Scan, estimate: Estimate) -> None:
        heard = dict(zip(scan.bssids, scan.rssi.tolist(), strict=False))
        if not heard or scan.fault():
            return
        known = self._model.access_points.column_of
        for bssid in heard:
            self._missed_at.pop(bssid, None)
        strong = [bssid for bssid, level in heard.items() if level >= STRONG_DBM]
        unknown = [bssid for bssid in strong if bssid not in known]
        if estimate.pose and estimate.status is Status.TRACKING:
            place = self._places.of_fix(estimate)
            position = with_floors_apart(np.array([estimate.pose[:2]]), np.array([estimate.floor]))
            expected = self._expected_levels(self._cells.query(position[0])[1])
            self._note_misses(place, heard, expected)
            self._note_residuals(place, heard, expected)
        elif unknown and len(unknown) >= AGED_SHARE * len(strong):  # too much changed for a fix
            place = self._places.of_levels(heard)
            if len(unknown) < len(strong):
                evidence = self._model.evidence(scan)
                likeliest = evidence.cells[evidence.log_likelihood.argmax()]
                self._note_misses(place, heard, self._expected_levels(likeliest))
        else:
            return
        self._note_unknown(place, unknown)
        if strong:
            self._unknown_shares.add(place, len(unknown) / len(strong))

    @property
    def new(self) -> list[str]:
        """Strong at many places, but not in the map."""
        return _confirmed(self._unknown_at)

    @property
    def gone(self) -> list[str]:
        """Silent at many places where the map has them strong, and not heard since."""
        return _confirmed(self._missed_at)

    @property
    def changed(self) -> list[str]:
        """Heard at most places with a level far from the map's, unlike the other access points."""
        deviations = {
            bssid: median(map(abs, residuals.values()))
            for bssid, residuals in self._residuals.items()
            if len(residuals) >= MIN_PLACES
        }
        limit = FADING + median(deviations.values() or [0.0])
        return sorted({b for b, dB in deviations.items() if dB > limit}.difference(self.gone))

    @property
    def changes(self) -> Changes:
        checked = len(_confirmed(self._expected_at))
        return Changes(tuple(self.new), tuple(self.gone), tuple(self.changed), checked)

    @property
    def gone_share(self) -> float:
        """Of the surveyed access points that should have been heard so far."""
        return len(self.gone) / max(len(_confirmed(self._expected_at)), 1)

    @property
    def unknown_share(self) -> float:
        """Of the strong readings at the latest places."""
        shares = self._unknown_shares
        return fmean(shares.values()) if len(shares) >= MIN_PLACES else 0.0

    @property
    def aged(self) -> bool:
        return max(self.gone_share, self.unknown_share) >= AGED_SHARE

    def _expected_levels(self, cell: int) -> Levels:
        table, bssids = self._table, self._model.bssids
        row = slice(*table.indptr[cell : cell + 2])
        pairs = zip(table.indices[row].tolist(), table.data[row].tolist(), strict=True)
        return {bssids[column]: UNHEARD_DBM + height for column, height in pairs}

    def _note_misses(self, place: int, heard: Levels, expected: Levels) -> None:
        """A scan says nothing about a technology of which it has no reading."""
        technologies = {bssid.startswith(BLUETOOTH) for bssid in heard}
        for bssid, level in expected.items():
            if level >= STRONG_DBM and bssid.startswith(BLUETOOTH) in technologies:
                _count(self._expected_at[bssid], place)
                if bssid not in heard:
                    _count(self._missed_at[bssid], place)

    def _note_residuals(self, place: int, heard: Levels, expected: Levels) -> None:
        """What all readings of a scan share is the receiver's offset, and is left out."""
        residuals = {bssid: heard[bssid] - expected[bssid] for bssid in heard.keys() & expected}
        offset = median(residuals.values() or [0.0])
        for bssid, residual in residuals.items():
            if max(heard[bssid] - offset, expected[bssid]) >= STRONG_DBM:
                self._residuals[bssid].add(place, residual - offset)

    def _note_unknown(self, place: int, unknown: list[str]) -> None:
        for bssid in unknown:
            self._unknown_at[bssid] = places = self._unknown_at.pop(bssid, set())
            _count(places, place)
        while len(self._unknown_at) > MAX_UNKNOWN:
            del self._unknown_at[next(iter(self._unknown_at))]


class _ByPlace(dict[int, float]):
    """A running mean for each of the places that were visited last."""

    WEIGHT = 0.25  # of the newest value

    def add(self, place: int, value: float) -> None:
        mean = self.pop(place, value)
        self[place] = mean + self.WEIGHT * (value - mean)
        if len(self) > RECENT_PLACES:
            del self[next(iter(self))]


def _count(places: set[int], place: int) -> None:
    if len(places) < MIN_PLACES:
        places.add(place)


def _confirmed(places_by_bssid: dict[str, set[int]]) -> list[str]:
    return sorted(bssid for bssid, places in places_by_bssid.items() if len(places) >= MIN_PLACES)
