"""Reading a position, its uncertainty and a status from the posterior."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import Pose, wrap_angle
from ssp_localization.tracking.belief import POSITION, TRACK, Belief, Gaussian, Mode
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
        distances = weights * (agreeing / moments[-1, -1])[:, None]
        return cls(Gaussian.of(moments), floors[leader], modes, agreeing, distances)

    def status(
        self,
        fix: Fix,
        same_place: float,
        far: float,
        other_floors: float,
        had_track: bool,
        by_wheels: bool,
    ) -> tuple[Status, str]:
        distances = self.distances.sum(axis=0).tolist()
        is_far = far > 0.5
        if is_far and by_wheels and fix.can_reckon():
            return Status.DEAD_RECKONING, UNSURVEYED
        if distances[-1] > 0.5:
            return Status.NO_FIX, ANOTHER_SITE
        if had_track and not self.agreeing[Mode.WHEELS]:
            return Status.RELOCALIZED, "the scans fit another place better"
        if float(self.agreeing @ self.modes) * (1 - other_floors) < 1 - RIVAL_SHARE:
            return Status.AMBIGUOUS, "another place fits the scans too"
        if is_far or fix.deviation() > same_place:
            return Status.AMBIGUOUS, UNSURVEYED if is_far else WIDE
        return Status.TRACKING, ""
