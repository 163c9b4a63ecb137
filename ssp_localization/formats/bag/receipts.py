"""Comparing two topics' clocks by the times at which the recorder received their messages."""

from __future__ import annotations

from array import array

import numpy as np

from ssp_localization.core.arrays import Floats

TRANSPORT = 1.0  # s that a message may take to reach the recorder
LONGEST_DELAY = 10.0  # s from the measurement of a scan or a pose to its publication
MIN_MESSAGES = 10


class Receipts:
    """When a topic's messages were received, and how long after their stamps."""

    def __init__(self) -> None:
        self.times, self.lags = array("d"), array("d")  # s

    def add(self, received: float, stamp: float) -> None:
        self.times.append(received)
        self.lags.append(received - stamp)

    def lags_at(self, times: Floats) -> Floats:
        """NaN outside the time in which messages came."""
        order = np.argsort(self.times)
        own_times, lags = np.array(self.times)[order], np.array(self.lags)[order]
        return np.interp(times, own_times, lags, left=np.nan, right=np.nan)


def clock_lag(odometry: Receipts, reference: Receipts) -> float:
    """The seconds by which the odometry's clock is steadily behind the reference's; else 0.

    Odometry is published at once. The reference may be published some seconds after its stamp.
    """
    if min(len(odometry.times), len(reference.times)) < MIN_MESSAGES:
        return 0.0
    own, theirs = odometry.lags_at(np.array(reference.times)), np.array(reference.lags)
    if (shared := np.isfinite(own)).sum() < MIN_MESSAGES:
        return 0.0
    own, theirs = own[shared], theirs[shared]
    if -TRANSPORT < np.median(theirs) < LONGEST_DELAY:  # the reference is on the recorder's clock
        lags = own
        is_off = np.median(own) < -TRANSPORT or np.median(own - theirs) > TRANSPORT
    else:  # as under simulated time
        lags = own - theirs
        is_off = not -LONGEST_DELAY < np.median(lags) < TRANSPORT
    low, middle, high = np.percentile(lags, [25, 50, 75])
    is_steady = high - low < max(TRANSPORT, abs(middle) / 2)
    return float(middle) if is_off and is_steady else 0.0
