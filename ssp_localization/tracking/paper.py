"""The semi-sequential probabilistic model as the paper prints it."""

import math
from collections import deque
from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.calibration import Calibration
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.evidence import DISTANCES, Evidence
from ssp_localization.core.pose import NO_FLOOR, SAME_INSTANT, Pose
from ssp_localization.core.scan import Scan
from ssp_localization.models.distances import DISTANCE_PRIOR
from ssp_localization.tracking.contract import (
    ANOTHER_SITE,
    RIVAL_SHARE,
    SEED_INTERVAL,
    UNSURVEYED,
    WIDE,
    Layers,
    same_place,
)
from ssp_localization.tracking.settings import LocalizerSettings
from ssp_localization.tracking.windows import WINDOWS

DEFAULT_TOP_K = 3
FLOOR_HEIGHT = 4.0  # m that a change of floor adds to the distance D
POINT_VARIANCE = 0.25  # m^2: no fix is finer than the reference points

STOP_RADIUS = 0.05  # m
LEAST_AT_STOP = 3  # scans before they outweigh the previous position
MOST_AT_STOP = 30  # more add little, and each costs time

_LOG_DISTANCE_PRIOR = np.log(DISTANCE_PRIOR)


class PaperTrack(NamedTuple):
    previous: tuple[Pose, int] | None = None  # with its floor
    stamp: float | None = None
    factors: tuple[Floats, Floats] | None = None  # the latest log-likelihood and log window


class PaperTracker:
    """Likelihood times a window around the previous estimate (equation 8)."""

    def __init__(
        self, positions: Floats, floors: Ints, calibration: Calibration, settings: LocalizerSettings
    ) -> None:
        self._positions, self._floors = positions, floors
        self._calibration, self._settings = calibration, settings
        self._window = WINDOWS["gaussian" if settings.window == "auto" else settings.window]

    def start(self) -> PaperTrack:
        return PaperTrack()

    def seeded(self, pose: Pose, covariance: Floats, floor: int) -> PaperTrack:
        return PaperTrack((pose, floor))

    def step(
        self,
        track: PaperTrack,
        stamp: float,
        evidence: Mapping[Hashable, Evidence],
        odometry: Pose | None = None,
    ) -> tuple[PaperTrack, Estimate]:
        if not evidence:
            return track, Estimate.no_fix(stamp, ANOTHER_SITE)
        whole = Evidence.combined([*evidence.values()])
        log_likelihood = whole.dense(len(self._positions))
        log_prior = self._log_prior(track, stamp)
        log_posterior = log_likelihood + log_prior
        if log_posterior.max() == -np.inf:  # a circle that holds no possible point
            log_prior, log_posterior = np.zeros(len(self._positions)), log_likelihood

        floor = int(self._floors[log_posterior.argmax()])
        candidates = np.flatnonzero((self._floors == floor) & (log_posterior > -np.inf))
        ranking = np.argsort(-log_posterior[candidates], kind="stable")
        best = candidates[ranking[: self._settings.top_k or DEFAULT_TOP_K]]
        mean = self._positions[best].mean(axis=0)

        # The position is the paper's. What is said about it comes from the tempered likelihood.
        tempered = self._calibration.tempering * (log_likelihood - log_likelihood.max())
        offsets = self._positions - mean
        logs = (tempered + log_prior)[candidates]
        weights, near = np.exp(logs - logs.max()), offsets[candidates]
        covariance = (near.T * weights) @ near / weights.sum() + POINT_VARIANCE * np.eye(2)
        reason = self._objection(whole, np.exp(tempered), offsets, floor, covariance)

        pose, status = Pose(*mean.tolist()), Status.AMBIGUOUS if reason else Status.TRACKING
        estimate = Estimate(stamp, status, reason, pose, covariance, math.nan, floor)
        return PaperTrack((pose, floor), stamp, (log_likelihood, log_prior)), estimate

    def predict(self, track: PaperTrack, stamp: float, odometry: Pose) -> None:
        """The paper's method never learns the heading."""

    def layers(self, track: PaperTrack) -> Layers | None:
        return track.factors and Layers.of(*track.factors)

    def _objection(
        self, evidence: Evidence, likelihood: Floats, offsets: Floats, floor: int, spread: Floats
    ) -> str:
        """Why the fix cannot be called `tracking`, if there is a reason."""
        near = same_place(self._calibration.error)
        here = (offsets[:, 0] ** 2 + offsets[:, 1] ** 2 < near**2) & (self._floors == floor)
        distance = int((evidence.distances + _LOG_DISTANCE_PRIOR).argmax())
        if distance == len(DISTANCES):
            return ANOTHER_SITE
        if likelihood @ here < RIVAL_SHARE * likelihood.sum():
            return "the scan fits another place better"
        if DISTANCES[distance] > near:
            return UNSURVEYED
        return WIDE if spread.trace() > near**2 else ""

    def _log_prior(self, track: PaperTrack, stamp: float) -> Floats:
        """The window; uniform for the first fix."""
        if track.previous is None or self._settings.window == "none":
            return np.zeros(len(self._positions))
        pose, floor = track.previous
        squared = (self._positions[:, 0] - pose.x) ** 2 + (self._positions[:, 1] - pose.y) ** 2
        if floor != NO_FLOOR:
            squared += (FLOOR_HEIGHT * (self._floors - floor)) ** 2
        # The scan of a second receiver may be no later than the previous one.
        elapsed = SEED_INTERVAL if track.stamp is None else max(stamp - track.stamp, SAME_INSTANT)
        return self._window(np.sqrt(squared), self._settings.reach(elapsed))


class ScanPool:
    """The latest S2 scans, or those of the present stop."""

    def __init__(self, settings: LocalizerSettings) -> None:
        self._align = settings.align_at_stops
        self._latest: deque[Scan] = deque(maxlen=settings.scans_per_update)
        self._at_stop: deque[Scan] = deque(maxlen=MOST_AT_STOP)
        self._stop: Pose | None = None

    @property
    def is_aligning(self) -> bool:
        """Whether the carrier has stood long enough to ignore its previous position."""
        return self._align and len(self._at_stop) >= LEAST_AT_STOP

    def add(self, scan: Scan, odometry: Pose | None) -> list[Scan]:
        """Take a scan and give all that belong in its update."""
        if not (odometry and self._stop and self._stop.distance_to(odometry) <= STOP_RADIUS):
            self._stop = odometry
            self._at_stop.clear()
        self._latest.append(scan)
        self._at_stop.append(scan)
        return list(self._at_stop if self.is_aligning else self._latest)
