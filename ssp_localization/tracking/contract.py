"""The contract of a tracker."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.estimate import Estimate
from ssp_localization.core.evidence import Evidence
from ssp_localization.core.pose import Pose

SEED_INTERVAL = 1.0  # s, assumed between a seed and the next scan
ROOM = 6.0  # m: positions that are nearer than this are not told apart as places
RIVAL_SHARE = 0.1  # the probability of other places that makes a fix ambiguous

ANOTHER_SITE, WIDE = "the scan fits no place on this map", "the scans fit a wide area"
UNSURVEYED = "the scans fit no surveyed place well"

Track = Any  # all that a tracker knows after some scans; each kind of tracker has its own type


def same_place(error: float) -> float:
    """The metres within which two positions count as one place, given a single scan's error."""
    return max(2 * error, ROOM)


class Layers(NamedTuple):
    """The factors of the latest update over all positions, each scaled to a maximum of 1."""

    likelihood: Floats
    window: Floats
    posterior: Floats

    @classmethod
    def of(cls, log_likelihood: Floats, log_window: Floats) -> Layers:
        logs = log_likelihood, log_window, log_likelihood + log_window
        return cls(*(np.exp(values - values.max()) for values in logs))


class Tracker(Protocol):
    """Turns evidence about fixed places into estimates. It never sees a model.

    It holds no state: every method is a pure function of a track.
    """

    def start(self) -> Track:
        """The track of a carrier that could be anywhere."""

    def seeded(self, pose: Pose, covariance: Floats, floor: int) -> Track:
        """One that was at `pose`, with a 3 x 3 covariance. NO_FLOOR means any floor."""

    def step(
        self,
        track: Track,
        stamp: float,
        evidence: Mapping[Hashable, Evidence],
        odometry: Pose | None,
    ) -> tuple[Track, Estimate]:
        """Take one scan's evidence, by the receiver and sensor that it is from. It may be empty."""

    def predict(self, track: Track, stamp: float, odometry: Pose) -> Estimate | None:
        """The latest fix carried forward by odometry; None while the heading is unknown."""

    def layers(self, track: Track) -> Layers | None:
        """For heat maps; None before the first scan."""
