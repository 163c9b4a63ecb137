"""The adaptive tracker: a multiple-model Kalman filter whose Gaussians are SSP's windows."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.calibration import Calibration
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.evidence import Evidence
from ssp_localization.core.ground import Ground
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.models.distances import DISTANCE_PRIOR
from ssp_localization.tracking.belief import (
    DRIFT,
    FIRST_BIAS,
    POSITION,
    ROTATION,
    SCALE,
    TINY,
    VELOCITY,
    Belief,
    Gaussian,
    Mode,
    with_rotation,
)
from ssp_localization.tracking.contract import ANOTHER_SITE, SEED_INTERVAL, Layers, same_place
from ssp_localization.tracking.correction import Correction
from ssp_localization.tracking.fix import Fix, Summary
from ssp_localization.tracking.motion import BY_WHEELS, UNKNOWN_ROTATION, MotionModel, Transition
from ssp_localization.tracking.odometry import Odometer, Step
from ssp_localization.tracking.receivers import Receivers
from ssp_localization.tracking.settings import LocalizerSettings
from ssp_localization.tracking.switching import Habits, Switching
from ssp_localization.tracking.tuning import Tuning

FIRST_SPEED = 0.6  # m/s on each axis, the deviation of a carrier's velocity when it is first heard


class SensorUpdate(NamedTuple):
    """How the latest evidence was taken in, for heat maps and for the smoother."""

    prior: Belief
    evidence: Evidence | None
    transition: Transition | None  # None for the first scan
    shares: Floats  # [mode]: its weight in the fix


class AdaptiveTrack(NamedTuple):
    belief: Belief | None  # None if the carrier could be anywhere
    habits: Habits
    stamp: float = -math.inf  # s, of the newest scan
    odometer: Odometer = Odometer()
    receivers: Receivers = Receivers({})
    seeded_yaw: tuple[float, float] | None = None  # with its variance, until odometry arrives
    fix: Fix | None = None
    updates: tuple[SensorUpdate, ...] = ()  # of the latest scan, one for each sensor


class AdaptiveTracker:
    def __init__(
        self,
        grounds: Sequence[Ground],
        calibration: Calibration,
        settings: LocalizerSettings,
        tuning: Tuning | None = None,
    ) -> None:
        """With a ground for each sensor."""
        self._tuning = tuning = tuning or Tuning()
        self._calibration, self._settings = calibration, settings
        cells = grounds[0].positions[: grounds[0].cell_count]
        x, y = cells.min(axis=0).tolist()
        self.origin = x, y  # which keeps the numbers small on a map in UTM coordinates
        extent = float(np.ptp(cells, axis=0).max()) + 10 * calibration.error
        self._same_place = same_place(calibration.error)

        self._switching = Switching(tuning, settings.max_speed, settings.sigma)
        self._motion = MotionModel(tuning, len(grounds), extent)
        prior, size = DISTANCE_PRIOR, self._motion.size
        local = (replace(g, positions=np.round(g.positions - self.origin, 6)) for g in grounds)
        self._corrections = [
            Correction(ground, calibration, sensor, size, tuning)
            for sensor, ground in enumerate(local)
        ]
        # Over the site, the first window is as good as flat. On another site, it is not narrowed.
        centre = cells.mean(axis=0) - self.origin
        widths = [*[10 * extent] * (len(prior) - 1), extent / 2]
        anywhere = [self._at(centre, width**2 * np.eye(2)).moments() for width in widths]
        self._anywhere = np.array(anywhere) * prior[:, None, None]

    def start(self) -> AdaptiveTrack:
        return AdaptiveTrack(None, self._switching.first_habits)

    def seeded(self, pose: Pose, covariance: Floats, floor: int) -> AdaptiveTrack:
        state = self._at(np.subtract(pose[:2], self.origin), covariance[:2, :2])
        weights = np.full((len(Mode), 1), TINY) * DISTANCE_PRIOR
        weights[Mode.SLOW] = DISTANCE_PRIOR
        belief = Belief(state.moments() * weights[..., None, None], np.full(len(Mode), floor))
        yaw = (
            (pose.yaw, float(covariance[2, 2]))
            if math.isfinite(pose.yaw + covariance[2, 2])
            else None
        )
        return self.start()._replace(belief=belief, seeded_yaw=yaw)

    def adopted(self, track: AdaptiveTrack, earlier: AdaptiveTracker) -> AdaptiveTrack:
        """Another tracker's track, to go on with on this one's map. Its biases start anew."""
        if track.belief is None:
            return self.start()
        matrix = np.zeros((self._motion.size + 1, track.belief.moments.shape[-1]))
        matrix[:FIRST_BIAS, :FIRST_BIAS], matrix[-1, -1] = np.eye(FIRST_BIAS), 1
        matrix[POSITION, -1] = np.subtract(earlier.origin, self.origin)
        fresh = np.diag(~matrix.any(axis=1))

        def moved(moments: Floats) -> Floats:
            return matrix @ moments @ matrix.T + fresh * moments[..., -1:, -1:]

        fix = track.fix and track.fix._replace(state=Gaussian.of(moved(track.fix.state.moments())))
        belief = track.belief._replace(moments=moved(track.belief.moments))
        return track._replace(belief=belief, receivers=Receivers({}), fix=fix, updates=())

    def step(
        self,
        track: AdaptiveTrack,
        stamp: float,
        evidence: Mapping[Hashable, Evidence],
        odometry: Pose | None,
    ) -> tuple[AdaptiveTrack, Estimate]:
        if not evidence:
            return self._reckoned(track, stamp, odometry)
        if self._settings.window == "none" and track.fix:
            track = self.start()
        had_track, track = track.belief is not None, track._replace(updates=())
        for receiver, own in evidence.items():
            track = self._updated(track, stamp, receiver, own, odometry, had_track)
        assert track.fix
        return track, track.fix.estimate(self.origin)

    def predict(self, track: AdaptiveTrack, stamp: float, odometry: Pose) -> Estimate | None:
        fix = track.fix
        if fix is None or fix.status is Status.NO_FIX or stamp < fix.stamp:
            return None
        step = track.odometer.step(stamp - fix.stamp, odometry, self._settings.max_speed)
        if step.shift is None or math.isnan(fix._replace(odometry=odometry).heading()[0]):
            return None
        moments = fix.state.moments()[None, None]
        moments = self._motion.transition(moments, step, [BY_WHEELS]).applied(moments)
        fix = fix._replace(stamp=stamp, state=Gaussian.of(moments[0, 0]), odometry=odometry)
        return fix.estimate(self.origin)

    def layers(self, track: AdaptiveTrack) -> Layers | None:
        parts = [update.evidence for update in track.updates if update.evidence]
        if not parts:
            return None
        prior, _, _, shares = track.updates[0]
        window = self._corrections[parts[0].sensor].log_window(prior, int(shares.argmax()))
        log_likelihood = Evidence.combined(parts).dense(len(window))
        return Layers.of(self._calibration.tracking_tempering * log_likelihood, window)

    def _updated(
        self,
        track: AdaptiveTrack,
        stamp: float,
        receiver: Hashable,
        evidence: Evidence,
        odometry: Pose | None,
        had_track: bool,
    ) -> AdaptiveTrack:
        """One step of the filter: mix, predict, correct, and read the fix."""
        known, correction = self._calibration, self._corrections[evidence.sensor]
        track, step, prior, transition = self._predicted(track, stamp, odometry)

        records = track.receivers.records
        is_alone = records.keys() <= {receiver}
        sighting = None if is_alone else correction.sighting(prior, evidence)
        receivers = track.receivers.heard(
            receiver, evidence.sensor, stamp, evidence.fault, sighting
        )
        fault_odds = receivers.fault_odds()

        news = 1.0
        if transition and receiver in records:  # a scan fits as well as the last, until it moves on
            speed = self._switching.speed(track.habits, step, track.odometer.speed)
            travel = speed * abs(stamp - records[receiver].stamp)
            news = -math.expm1(-travel / self._tuning.fresh_length)
        is_driven = step.shift is not None and track.habits.wheels > 0.5
        tempering = known.tracking_tempering if had_track else known.tempering
        belief, outlier, other_floors = correction.correct(
            prior, evidence, tempering, fault_odds[receiver], is_driven, news
        )
        outlier *= is_alone  # among several receivers it is that one's fault, and no sign of a jump

        believed = (own.sensor for name, own in receivers.records.items() if fault_odds[name] < 1)
        biases = reduce(np.minimum, (self._corrections[sensor].biases for sensor in believed))
        near = same_place(biases.item(0) / self._tuning.bias_share)
        summary = Summary.of(belief, near)
        driven = (
            [] if step.shift is None else [Mode.WHEELS, Mode.SKIDDING, *[Mode.RIVAL] * is_driven]
        )
        fix = summary.fix(
            stamp, odometry, biases.tolist(), driven, other_floors + outlier, had_track
        )

        surprise = summary.modes.item(Mode.JUMP) + outlier if transition else 0.0
        habits = self._switching.learned(track.habits, step, summary.modes, surprise)
        update = SensorUpdate(prior, evidence, transition, summary.modes * summary.agreeing)
        return track._replace(
            belief=belief,
            habits=habits,
            receivers=receivers,
            fix=fix,
            updates=(*track.updates, update),
        )

    def _reckoned(
        self, track: AdaptiveTrack, stamp: float, odometry: Pose | None
    ) -> tuple[AdaptiveTrack, Estimate]:
        """Without evidence only odometry carries the track. If it cannot, nothing changes."""
        if track.belief is not None and odometry is not None:
            moved, step, prior, transition = self._predicted(track, stamp, odometry)
            # Unless the wheels have explained the scans so far, they are not believed now.
            if step.shift is not None and track.habits.wheels > 0.5:
                weights = np.where(np.array(Mode) == Mode.JUMP, TINY, 1.0)[:, None, None, None]
                belief = prior._replace(moments=prior.moments * (weights / prior.weights.sum()))
                summary = Summary.of(belief, self._same_place)
                spread = track.fix.spread if track.fix else 0.0
                fix = Fix(
                    stamp, Status.DEAD_RECKONING, "", summary.state, summary.floor, spread, odometry
                )
                if fix.can_reckon():
                    update = SensorUpdate(prior, None, transition, summary.modes * summary.agreeing)
                    habits = track.habits._replace(had_odometry=True)
                    moved = moved._replace(belief=belief, habits=habits, fix=fix, updates=(update,))
                    return moved, fix.estimate(self.origin)
        return track, Estimate.no_fix(stamp, ANOTHER_SITE)

    def _predicted(
        self, track: AdaptiveTrack, stamp: float, odometry: Pose | None
    ) -> tuple[AdaptiveTrack, Step, Belief, Transition | None]:
        """The track with its clock and odometer moved on, the step, the prior, the transition."""
        elapsed = stamp - track.stamp if track.stamp > -math.inf else SEED_INTERVAL
        step = track.odometer.step(elapsed, odometry, self._settings.max_speed)
        belief, yaw = track.belief, track.seeded_yaw
        if belief and yaw and odometry and math.isfinite(odometry.yaw):
            belief = _with_angle(belief, yaw[0] - odometry.yaw, yaw[1])
            step = step._replace(shift=0j)  # the seed is for now
        odometer = track.odometer.advanced(elapsed, odometry)
        moved = track._replace(stamp=max(stamp, track.stamp), odometer=odometer, seeded_yaw=None)
        if belief is None:
            weights = np.where(np.array(Mode) == Mode.JUMP, 1.0, TINY)[:, None, None, None]
            return moved, step, Belief(weights * self._anywhere, np.full(len(Mode), NO_FLOOR)), None

        is_parked = step.stands and (track.fix is None or track.fix.can_reckon())
        (moments, floors), speeds, wheels_failed = self._switching.mix(
            belief, track.habits, step, is_parked
        )
        transition = self._motion.transition(moments, step, speeds, wheels_failed)
        moments = transition.applied(moments)
        moments[Mode.JUMP] = self._switching.jump_chance(track.habits) * self._anywhere
        return moved, step, Belief(moments, floors), transition

    def _at(self, position: Floats, covariance: Floats) -> Gaussian:
        """A carrier of which nothing is known but its position."""
        mean, variances = np.zeros(self._motion.size), np.ones(self._motion.size)
        variances[VELOCITY], variances[ROTATION] = FIRST_SPEED**2, UNKNOWN_ROTATION
        variances[DRIFT] = self._tuning.drift_deviation**2
        variances[SCALE] = self._tuning.scale_deviation**2
        state = Gaussian(mean, np.diag(variances))
        state.mean[POSITION], state.covariance[POSITION, POSITION] = position, covariance
        return state


def _with_angle(belief: Belief, angle: float, variance: float) -> Belief:
    """A seeded belief, whose rotation was unknown, with that of a Gaussian angle."""
    along = np.array([math.cos(angle), math.sin(angle)])
    mean, spread = math.exp(-variance / 2) * along, math.exp(-2 * variance)
    square = (1 - spread) / 2 * np.eye(2) + spread * np.outer(along, along)
    return belief._replace(moments=with_rotation(belief.moments, mean, square))
