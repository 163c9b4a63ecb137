"""Receivers that hear single beacons, many times a second, and not whole sweeps."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass

from ssp_localization.core.scan import WEAKEST_DBM, Reading
from ssp_localization.sources.freshness import Sweep

SHORTEST_WINDOW = 0.1  # s; senders repeat their beacons about this often


@dataclass(slots=True)
class _Sums:
    count: int = 0
    levels: float = 0.0  # dBm
    times: float = 0.0  # s since the window began


class Window:
    """Averages the levels that are heard from each sender, from `start` on."""

    def __init__(self, start: float) -> None:
        self._start = start
        self._sums: dict[tuple[str, int], _Sums] = defaultdict(_Sums)

    def add(self, stamp: float, sender: str, rssi: float, frequency: int = 0) -> None:
        """`frequency` is the MHz that the receiver was tuned to, or 0 if that is unknown."""
        if WEAKEST_DBM < rssi < 0:  # -127 and 127 mean that no level was measured
            sums = self._sums[sender, frequency]
            sums.count += 1
            sums.levels += rssi
            sums.times += stamp - self._start

    def sweep(self, device: str, end: float) -> Sweep:
        """A sender also leaks into the channels beside its own, so only its strongest counts."""
        duration = end - self._start
        strongest: dict[str, Reading] = {}
        for (sender, frequency), sums in self._sums.items():
            rssi = round(sums.levels / sums.count, 2)
            age = round(min(max(duration - sums.times / sums.count, 0.0), duration), 6)
            if sender not in strongest or rssi > strongest[sender].rssi:
                strongest[sender] = Reading(sender, rssi, float(frequency or math.nan), age)
        return Sweep(list(strongest.values()), device, round(duration, 6), may_be_cached=False)
