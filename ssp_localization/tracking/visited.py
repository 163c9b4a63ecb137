"""Telling new ground from a place where the robot has already been."""

import math
from collections import deque
from itertools import count

import numpy as np

from ssp_localization.core.estimate import Estimate
from ssp_localization.core.places import FLOOR_GAP

MEMORY = 500  # places with a fix
MEMORY_WITHOUT_FIX = 30
LEAST_DISTANCE = 1.5  # m between places, within which levels differ only by fading
LEAST_DIFFERENCE = 7.0  # dB, root mean square; smoothed levels at one spot differ by up to 3
SMOOTHING = 0.25  # the weight of the newest scan in the levels that are compared
STRONGEST = 8  # readings by which scans are compared


class VisitedPlaces:
    """Numbers the places of a drive. A robot that stands keeps getting the same few numbers."""

    def __init__(self) -> None:
        self._numbers = count()
        self._positions = np.full((MEMORY, 3), np.inf)  # a ring of x, y and the floor's height
        self._number_of_row = [0] * MEMORY
        self._rows = count()
        self._smoothed: dict[str, float] = {}  # dBm
        self._fingerprints: deque[tuple[int, dict[str, float]]] = deque(maxlen=MEMORY_WITHOUT_FIX)

    def of_fix(self, estimate: Estimate) -> int:
        """A place is new if no earlier one lies within the fix's own deviation."""
        assert estimate.pose
        assert estimate.covariance is not None
        position = (*estimate.pose[:2], estimate.floor * FLOOR_GAP)
        distances = np.square(self._positions - position).sum(axis=1)
        row = int(distances.argmin())
        if distances[row] > max(LEAST_DISTANCE**2, estimate.covariance.trace()):
            row = next(self._rows) % MEMORY
            self._positions[row], self._number_of_row[row] = position, next(self._numbers)
        return self._number_of_row[row]

    def of_levels(self, heard: dict[str, float]) -> int:
        """Without a fix, a place is new if its levels in dBm are unlike those of all others."""
        before = heard | self._smoothed
        levels = {b: before[b] + SMOOTHING * (level - before[b]) for b, level in heard.items()}
        # An access point that one scan misses keeps its level, and the oldest are forgotten.
        missed = [(b, level) for b, level in self._smoothed.items() if b not in heard]
        self._smoothed = dict(missed[-len(heard) :]) | levels
        for number, earlier in reversed(self._fingerprints):
            if _difference(levels, earlier) < LEAST_DIFFERENCE:
                return number
        self._fingerprints.append((next(self._numbers), levels))
        return self._fingerprints[-1][0]


def _difference(levels: dict[str, float], earlier: dict[str, float]) -> float:
    """In dB, over the strongest access points that both heard; infinite if there is none."""
    shared = sorted(levels.keys() & earlier, key=lambda bssid: -levels[bssid] - earlier[bssid])
    squares = [(levels[bssid] - earlier[bssid]) ** 2 for bssid in shared[:STRONGEST]]
    return math.sqrt(sum(squares) / len(squares)) if squares else math.inf
