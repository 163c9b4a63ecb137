"""Scanners answer from a cache, and a moving robot would file old readings in the wrong place."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from types import MappingProxyType
from typing import NamedTuple

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import MAX_RANGE, MAX_READINGS, WEAKEST_DBM, Reading, RssiScan
from ssp_localization.sources.recent import Recent
from ssp_localization.sources.selection import AddressFilter, parse_channels
from ssp_localization.sources.settings import SourceSettings

USUAL_SWEEP = 4.0  # s; a call that took longer and gave no ages spent the rest waiting


class Sweep(NamedTuple):
    """One list of access points as a scanner gave it, cached readings included."""

    readings: Sequence[Reading]
    device: str
    duration: float = 0.0  # s from asking for the sweep to this list; 0 if unknown
    ranges: Mapping[str, float] = MappingProxyType({})  # m by BSSID, measured with it
    note: str = ""  # for the user: what the list had besides
    may_be_cached: bool = True  # False if we heard every reading ourselves

    def check_size(self) -> None:
        if (count := max(len(self.readings), len(self.ranges))) > MAX_READINGS:
            raise SspError(f"a list of {count} readings; the limit is {MAX_READINGS}")


class NothingHeardError(SspError):
    """The list is empty."""


class StaleError(SspError):
    """The list holds nothing new."""


class Freshness:
    """Turns sweeps into scans of the wanted readings that are new."""

    def __init__(self, settings: SourceSettings) -> None:
        self._max_age = settings.max_age
        self._addresses = AddressFilter(settings.allow, settings.deny)
        self._frequencies = parse_channels(settings.channels)
        self._previous: Recent[str, tuple[float, set[tuple[str, float]]]] = Recent()
        self._previous_ranges: Recent[str, Mapping[str, float]] = Recent()

    def scan(self, sweep: Sweep, now: float) -> RssiScan:
        """Stamp the scan with the mean time of its sightings, or raise with why there is none."""
        sweep.check_size()
        ranges = self._new_ranges(sweep)
        try:
            wanted = self._new_readings(sweep, now)
        except SspError:
            if not ranges:
                raise
            wanted = []
        age = fmean(reading.age for reading in wanted) if wanted else math.nan
        delay = min(sweep.duration, USUAL_SWEEP) / 2 if math.isnan(age) else age
        return RssiScan.from_readings(now - delay, wanted, sweep.device, ranges)

    def _new_ranges(self, sweep: Sweep) -> dict[str, float]:
        """Ranges have no ages, but two measurements never agree in every digit."""
        before = self._previous_ranges.get(sweep.device)
        self._previous_ranges[sweep.device] = sweep.ranges
        pairs = () if sweep.ranges == before else sweep.ranges.items()
        return {b: m for b, m in pairs if abs(m) <= MAX_RANGE and self._addresses.admits(b)}

    def _new_readings(self, sweep: Sweep, now: float) -> list[Reading]:
        if not sweep.readings:
            if sweep.ranges:
                raise SspError("the ranges repeat the previous ones, or were all filtered out")
            raise NothingHeardError("no access point was heard")
        levels = [reading for reading in sweep.readings if WEAKEST_DBM <= reading.rssi < 0]
        if not levels:
            raise SspError("the receiver gives no levels in dBm; use another one")
        fresh = self._young(levels, sweep.duration)
        if sweep.may_be_cached:
            self._refuse_repeat(levels, sweep.device, now)
        wanted = [reading for reading in fresh if self._wanted(reading)]
        if not wanted:
            raise SspError("every reading was filtered out; check allow, deny and channels")
        return wanted

    def _young(self, readings: list[Reading], duration: float) -> list[Reading]:
        """In a list with ages, a reading without one proves nothing."""
        if all(math.isnan(reading.age) for reading in readings):
            return readings
        limit = max(self._max_age, duration)
        young = [reading for reading in readings if reading.age <= limit]
        if not young:
            raise StaleError(f"every reading is more than {limit:.3g} s old")
        return young

    def _refuse_repeat(self, readings: list[Reading], device: str, now: float) -> None:
        """Unchanged levels are the cache again, unless an age shows a sighting since then."""
        then, before = self._previous.get(device, (now, set()))
        levels = {(reading.bssid, reading.rssi) for reading in readings}
        self._previous[device] = (now, levels)
        if levels <= before and not any(reading.age < now - then for reading in readings):
            raise StaleError("the list repeats the previous one")

    def _wanted(self, reading: Reading) -> bool:
        on_channel = (
            not self._frequencies
            or math.isnan(reading.frequency)
            or reading.frequency in self._frequencies
        )
        return on_channel and self._addresses.admits(reading.bssid)
