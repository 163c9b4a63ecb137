"""Using later scans too: the Rauch-Tung-Striebel smoother over the adaptive tracker's fixes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.estimate import Status
from ssp_localization.tracking.adaptive import AdaptiveTrack
from ssp_localization.tracking.belief import Gaussian, Mode
from ssp_localization.tracking.fix import Fix


class FilterStep(NamedTuple):
    """A fix, and the linear step that led to it from the one before."""

    fix: Fix
    matrix: Floats | None  # [state + 1, state + 1]; None if the carrier jumped
    noise: Floats | None  # likewise; it includes how much the modes' steps differ

    @classmethod
    def of(cls, track: AdaptiveTrack) -> FilterStep:
        """The step is the mean of the modes', each weighted by how well it turned out to do."""
        assert track.fix
        transition, shares = track.updates[0].transition, track.updates[-1].shares
        followed = shares[: Mode.JUMP].sum()
        if (
            transition is None
            or followed < shares.sum() / 2
            or track.fix.status is Status.RELOCALIZED
        ):
            return cls(track.fix, None, None)
        shares = shares[: Mode.JUMP] / followed
        matrices, noises = (part[: Mode.JUMP] for part in transition)
        matrix = np.tensordot(shares, matrices, 1)
        apart = matrices - matrix
        spread = apart @ track.fix.state.moments() @ apart.swapaxes(1, 2)
        return cls(track.fix, matrix, np.tensordot(shares, noises + spread, 1))


def smooth(links: Sequence[FilterStep]) -> list[Fix]:
    """Nothing is carried back over a jump or a change of floor."""
    smoothed = [link.fix for link in links]
    for row in reversed(range(len(links) - 1)):
        fix, later, (_, matrix, noise) = smoothed[row], smoothed[row + 1], links[row + 1]
        if matrix is not None and noise is not None and later.floor == fix.floor:
            smoothed[row] = fix._replace(state=_smoothed(fix.state, later.state, matrix, noise))
    return smoothed


def _smoothed(state: Gaussian, later: Gaussian, matrix: Floats, noise: Floats) -> Gaussian:
    linear, constant = matrix[:-1, :-1], matrix[:-1, -1]
    cross = linear @ state.covariance
    predicted = Gaussian(linear @ state.mean + constant, cross @ linear.T + noise[:-1, :-1])
    gain = np.linalg.solve(predicted.covariance + 1e-9 * np.eye(len(cross)), cross).T
    return Gaussian(
        state.mean + gain @ (later.mean - predicted.mean),
        state.covariance + gain @ (later.covariance - predicted.covariance) @ gain.T,
    )
