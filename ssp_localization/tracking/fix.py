"""Reading a position, its uncertainty and a status from the posterior."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import Pose, wrap_angle
from ssp_localization.tracking.belief import (
    POSITION,
    ROTATION,
    TRACK,
    Belief,
    Gaussian,
    Mode,
    with_rotation,
)
from ssp_localization.tracking.contract import ANOTHER_SITE, RIVAL_SHARE, UNSURVEYED, WIDE

KNOWN_HEADING = math.radians(30) ** 2  # the variance under which a heading is reported
LOST = 20.0  # m of deviation at which dead reckoning ends

_TRACKS = np.array([[mode < Mode.RIVAL, mode == Mode.RIVAL, mode == Mode.JUMP] for mode in Mode]).T


class Fix(NamedTuple):
    """The likeliest track after one scan, as one Gaussian."""

    stamp: float
    status: Status
    reason: str
    state: Gaussian
    floor: int
    spread: float  # m^2 on each axis that the position's variance is at least
    odometry: Pose | None

    def estimate(self, origin: tuple[float, float]) -> Estimate:
        if self.status is Status.NO_FIX:
            return Estimate.no_fix(self.stamp, self.reason)
        yaw, yaw_variance = self.heading()
        x, y = self.state.mean[POSITION].tolist()
        pose = Pose(x + origin[0], y + origin[1], yaw)
        covariance = self.covariance()
        return Estimate(
            self.stamp, self.status, self.reason, pose, covariance, yaw_variance, self.floor
        )

    def covariance(self) -> Floats:
        """Of the position."""
        (xx, xy), (_, yy) = self.state.covariance[POSITION, POSITION].tolist()
        added = max(self.spread - (xx + yy) / 2, 1e-6)
        return np.array([[xx + added, xy], [xy, yy + added]])

    def deviation(self) -> float:
        """The root of the expected squared error, in metres."""
        covariance = self.state.covariance
        return math.sqrt(max(covariance.item(0, 0) + covariance.item(1, 1), 2 * self.spread))

    def heading(self) -> tuple[float, float]:
        """The yaw and its variance; NaN while it is unknown."""
        if self.odometry and math.isfinite(self.odometry.yaw):
            rotation, variance = self.state.rotation()
            if variance < KNOWN_HEADING:
                return wrap_angle(self.odometry.yaw + rotation), variance
        return math.nan, math.nan

    def can_reckon(self) -> bool:
        """Whether odometry alone would carry it on."""
        return self.state.rotation()[1] < KNOWN_HEADING and self.deviation() < LOST


class Summary(NamedTuple):
    """The posterior, by the hypotheses that agree with its likeliest track."""

    state: Gaussian
    floor: int
    modes: Floats  # [mode]: the probability of each
    agreeing: Floats  # [mode]: 1 if it is part of the state, and otherwise 0
    distances: Floats  # [mode, distance]: the probabilities within that state
    same_place: float  # m within which two positions count as one place

    @classmethod
    def of(cls, belief: Belief, same_place: float) -> Summary:
        """Tracks agree if they are on one floor, and under `same_place` metres apart."""
        weights, by_mode = belief.weights, belief.moments.sum(axis=1)
        modes, floors = by_mode[:, -1, -1], belief.floors.tolist()
        tracks = _TRACKS @ by_mode[:, -1]
        places = [(complex(x, y) / weight, weight) for x, y, *_, weight in tracks.tolist()]
        floors = [floors[modes[TRACK].argmax()], *floors[Mode.RIVAL :]]
        leader = max(range(len(places)), key=lambda track: places[track][1])
        agrees = [
            float(floor == floors[leader] and abs(place - places[leader][0]) < same_place)
            for (place, _), floor in zip(places, floors, strict=True)
        ]
        agreeing = agrees @ _TRACKS
        moments = (agreeing @ by_mode.reshape(len(Mode), -1)).reshape(by_mode.shape[1:])
        if modes[Mode.WHEELS] > 0.5:
            # The other modes may have no heading. Like rival places, they count once they lead.
            wheels = by_mode[Mode.WHEELS]
            rotation = wheels[:, ROTATION] / modes[Mode.WHEELS]
            moments = wheels + with_rotation(moments - wheels, rotation[-1], rotation[ROTATION])
        distances = weights * (agreeing / moments[-1, -1])[:, None]
        return cls(Gaussian.of(moments), floors[leader], modes, agreeing, distances, same_place)

    def fix(
        self,
        stamp: float,
        odometry: Pose | None,
        biases: Sequence[float],
        driven: Sequence[Mode],
        elsewhere: float,
        had_track: bool,
    ) -> Fix:
        """With the status that the probabilities give.

        `biases` are the map's at each distance, in metres, and the `driven` modes have followed
        the odometry. `elsewhere` is the probability of places that no hypothesis stands for.
        """
        at_distance = by_scans = self.distances.sum(axis=0).tolist()
        if driven:
            by_scans = (at_distance - self.distances.take(driven, axis=0).sum(axis=0)).tolist()
        # Only odometry can tell the map's bias from the position. Without it the bias remains.
        spread = sum(share * bias**2 for share, bias in zip(by_scans, biases, strict=True))
        fix = partial(
            Fix, stamp, state=self.state, floor=self.floor, spread=spread, odometry=odometry
        )
        tracking = fix(Status.TRACKING, "")

        def biased_by_over(metres: float) -> float:
            return sum(p for p, bias in zip(at_distance, biases, strict=True) if bias > metres)

        is_reckoned = sum(by_scans) < 0.5 and tracking.can_reckon()
        if is_reckoned and biased_by_over(self.same_place) > 0.5:
            return fix(Status.DEAD_RECKONING, UNSURVEYED)
        if at_distance[-1] > 0.5:
            return fix(Status.NO_FIX, ANOTHER_SITE)
        if had_track and not self.agreeing[Mode.WHEELS]:
            return fix(Status.RELOCALIZED, "the scans fit another place better")
        if float(self.agreeing @ self.modes) * (1 - elsewhere) < 1 - RIVAL_SHARE:
            return fix(Status.AMBIGUOUS, "another place fits the scans too")
        if not is_reckoned and biased_by_over(self.same_place / 2) > 0.5:
            return fix(Status.AMBIGUOUS, UNSURVEYED)
        return fix(Status.AMBIGUOUS, WIDE) if tracking.deviation() > self.same_place else tracking
