"""What a model tells a tracker."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats, Ints

# Metres from the receiver to surveyed ground that the localizer tells apart. The first is "on
# the survey", the second is across a corridor, and the last is as far as access points reach.
DISTANCES = (0.0, 1.5, 4.5, 13.5, 40.0)
# Where nothing tells them apart, each scan favours the nearer ones by this log-likelihood.
UNKNOWN_DISTANCE = np.array([0.0, -1.0, -2.0, -3.0, -4.0, -5.0])


class Evidence(NamedTuple):
    """What one sensor's scan says. Only ratios of likelihoods count, so their unit is free.

    It has two factors. `log_likelihood` says which of the map's places the scan resembles, and
    `distances` says how far from surveyed ground it was taken, given how well it fits there. The
    first places are the model's positions; any others lie on the grids of its `Ground`.
    """

    cells: Ints  # the places that were scored, rising
    log_likelihood: Floats  # of each
    rest: float = -math.inf  # the log-likelihood of every other place
    distances: Floats = UNKNOWN_DISTANCE  # log-likelihood of each of DISTANCES, and of another site
    fault: float = 0.0  # the probability that the sensor is at fault, judging by this scan alone
    sensor: int = 0  # which of the model's `sensors` took it

    @classmethod
    def everywhere(cls, log_likelihood: Floats) -> Evidence:
        return cls(np.arange(len(log_likelihood)), log_likelihood)

    @classmethod
    def combined(cls, parts: Sequence[Evidence]) -> Evidence:
        """Of independent sensors together."""
        if len(parts) == 1:
            return parts[0]
        cells = np.unique(np.concatenate([part.cells for part in parts]))
        total = np.sum([part.dense(cells[-1] + 1)[cells] for part in parts], axis=0)
        distances = np.sum([part.distances for part in parts], axis=0)
        return cls(cells, total, sum(part.rest for part in parts), distances)

    def dense(self, cell_count: int) -> Floats:
        """The log-likelihood of each of the first `cell_count` places."""
        scored = int(self.cells.searchsorted(cell_count))
        if scored == cell_count:
            return self.log_likelihood[:scored]
        values = np.full(cell_count, self.rest)
        values[self.cells[:scored]] = self.log_likelihood[:scored]
        return values
