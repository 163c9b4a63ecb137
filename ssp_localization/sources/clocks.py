"""A radio's own clock, and its tie to this computer's."""

from __future__ import annotations

import math
import time

import numpy as np

from ssp_localization.core.arrays import Floats, Ints

EPOCH = time.time() - time.monotonic()  # s since 1970 at which the monotonic clock read 0
SLACK = 0.1  # s of extra delay that one arrival may add before packets count as held up


class CardClock:
    """Makes strictly rising seconds of a microsecond counter that wraps, sticks and steps back."""

    def __init__(self, bits: int = 32) -> None:
        self._half = 1 << bits - 1
        self._previous = np.zeros(0, np.int64)
        self._dip = 0  # µs that the counter still lies below where it last fell from
        self._elapsed = -1  # µs

    @property
    def started(self) -> bool:
        return self._elapsed >= 0

    def seconds(self, counters: Ints) -> Floats:
        counters = counters.astype(np.int64)
        steps = np.diff(counters, prepend=self._previous if self.started else counters[0])
        steps = (steps + self._half) % (2 * self._half) - self._half
        elapsed = self._elapsed + np.maximum(self._without_dips(steps), 1).cumsum()
        self._previous, self._elapsed = counters[-1:], int(elapsed[-1])
        return elapsed / 1e6

    def _without_dips(self, steps: Ints) -> Ints:
        """The leap out of a dip counts only from where the counter had been before it."""
        steps = np.concatenate([[-self._dip], steps])
        counter = steps.cumsum()
        fall = np.maximum.accumulate(np.where(steps < 0, np.arange(len(steps)), 0))
        below = counter[fall] - steps[fall] - counter
        self._dip = max(int(below[-1]), 0)
        return np.where((below[:-1] >= 0) & (below[1:] < 0), -below[1:], steps[1:])


class Arrivals:
    """Ties the card's clock to ours by the promptest arrivals.

    Packets that a buffer or a stalled link held back thus keep their own time.
    """

    def __init__(self, now: float) -> None:
        self._offset = math.inf  # our clock less the card's
        self._arrived = now
        self._stamp = now  # of the latest packet, on our clock
        self._card_stamp = -math.inf

    def date(self, card: Floats, now: float) -> Floats:
        """Our stamps for the card's: rising, and never after `now`."""
        if np.diff(card, prepend=self._card_stamp).min() < 2e-6:  # its counter stuck or restarted
            self._offset = math.inf
        self._offset = min(now - card[-1], self._offset + min(now - self._arrived, SLACK))
        stamps = card + self._offset
        if stamps[0] <= self._stamp:  # faster than real time, as from a log sent again
            stamps = np.linspace(self._stamp, stamps[-1], len(card) + 1)[1:]
        self._arrived, self._stamp, self._card_stamp = now, stamps[-1], card[-1]
        return stamps
