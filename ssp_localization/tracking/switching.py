"""The mixing step of interacting multiple models: hypotheses pass weight to one another."""

from __future__ import annotations

import math
import operator
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.models.distances import DISTANCE_PRIOR
from ssp_localization.tracking.belief import DRIVEN, TRACK, Belief, Mode
from ssp_localization.tracking.motion import BY_WHEELS
from ssp_localization.tracking.odometry import Step
from ssp_localization.tracking.tuning import Tuning

NEVER = 1e-30  # the chance of what cannot happen, which leaves every hypothesis some weight
FAILED = 0.1  # the probability of the wheels, within the track, under which they have failed
JUMP_RATE = 0.4  # how far one scan moves the running share of jumps
JUMPS_IN_A_ROW = 4  # after which the scans are taken to be in no order


class Habits(NamedTuple):
    """How this carrier usually moves, as running means of the modes' probabilities."""

    paces: list[float]  # the shares of the free modes
    wheels: float = 1.0  # the share of the steps with odometry that it has explained
    jumps: float = 0.0  # the share of the scans that were not where the track expected
    had_odometry: bool = False  # in the previous step
    carried: bool = False  # it has moved since its odometry last did, which may have frozen


class Mixed(NamedTuple):
    belief: Belief
    speeds: list[float]  # for each mode, in m/s, or BY_WHEELS
    wheels_failed: bool  # there is odometry, but it does not explain the scans


class Switching:
    def __init__(self, tuning: Tuning, top_speed: float, window: float = 0.0) -> None:
        """A `window` in metres scales the speeds so that the fastest covers it in each step."""
        self._tuning, self._window = tuning, window
        self._speeds = [*tuning.speeds[:-1], max(tuning.speeds[-1], top_speed)]
        allowed = [min(1.5 * top_speed / speed, 1) ** 2 for speed in tuning.speeds]
        self.first_habits = Habits([share / sum(allowed) for share in allowed])
        self._same_distance = np.eye(len(DISTANCE_PRIOR))
        self._new_distance = DISTANCE_PRIOR[:, None] - self._same_distance
        self._same_mode = np.eye(Mode.RIVAL)

    def mix(self, belief: Belief, habits: Habits, step: Step, is_parked: bool) -> Mixed:
        """Start each hypothesis from those that it may have been at the previous scan.

        `is_parked` says that the robot stands at a pose which is known better than from scans.
        """
        tuning, has_odometry = self._tuning, step.shift is not None
        is_parked = is_parked and habits.wheels > 0.5 and not habits.carried
        weights = belief.weights.sum(axis=1)
        *of_track, of_rival, of_jump = weights.tolist()
        shares = self._shares(habits, has_odometry)
        rival = Mode.RIVAL if of_rival > of_jump else Mode.JUMP

        chances = np.zeros((len(Mode), len(Mode)))  # [to, from]
        chances[Mode.JUMP, Mode.JUMP] = 1
        if max(of_rival, of_jump) > sum(of_track):  # the two tracks change places
            chances[TRACK, rival], chances[Mode.RIVAL, TRACK] = shares, 1
        else:
            rate = (tuning.carried if is_parked else 1) / tuning.mode_time
            stays = math.exp(-rate * step.elapsed) * (has_odometry == habits.had_odometry)
            drawn = [[(1 - stays) * share + NEVER] for share in shares]
            chances[TRACK, TRACK], chances[Mode.RIVAL, rival] = stays * self._same_mode + drawn, 1
        # Errors that persist look like motion, so each scan on its own must outweigh these odds.
        odds = tuning.carried if is_parked else tuning.slipping ** sum(shares[DRIVEN])
        chances[Mode.SLOW : Mode.JUMP] *= odds ** min(step.elapsed, 1)
        floors = belief.floors.take((chances * weights).argmax(axis=1))
        floors[Mode.JUMP] = NO_FLOOR

        speeds = self._speeds
        if self._window and step.elapsed:
            speeds = [speed / speeds[-1] * self._window / step.elapsed for speed in speeds]
        speeds = [*[BY_WHEELS if has_odometry else speeds[0]] * 2, *speeds]
        speeds += [speeds[shares.index(max(shares))], speeds[-1]]

        # A parked robot stays as far from surveyed ground as it was.
        by_wheels = -math.expm1(-abs(step.shift or 0) / tuning.bias_length)
        by_time = -math.expm1(-step.elapsed / tuning.mode_time)
        redrawn = np.array([by_wheels if speed == BY_WHEELS else by_time for speed in speeds])
        moments = belief.moments
        mixed = (chances @ moments.reshape(len(Mode), -1)).reshape(*moments.shape[:2], -1)
        mixed = (self._same_distance + redrawn[:, None, None] * self._new_distance) @ mixed
        failed = has_odometry == habits.had_odometry and sum(of_track[DRIVEN]) < FAILED * sum(
            of_track
        )
        return Mixed(Belief(mixed.reshape(moments.shape), floors), speeds, has_odometry and failed)

    def speed(self, habits: Habits, step: Step, by_odometry: float) -> float:
        """The carrier's present speed in m/s, as far as it is known."""
        if step.shift is not None and habits.wheels > 0.5 and not habits.carried:
            return by_odometry
        return sum(map(operator.mul, habits.paces, self._speeds))

    def jump_chance(self, habits: Habits) -> float:
        """Scans in no order, or of two carriers under one name, raise it."""
        return self._tuning.kidnapping + habits.jumps**JUMPS_IN_A_ROW

    def learned(self, habits: Habits, step: Step, modes: Floats, surprise: float) -> Habits:
        """Given the modes' probabilities after a scan, and that of its being a jump or outlier."""
        rate, (gripping, skidding, *free) = self._tuning.habit_rate, modes[TRACK].tolist()
        wheels, total, has_odometry = gripping + skidding, sum(free), step.shift is not None
        return Habits(
            [
                pace + rate * (own - total * pace)
                for pace, own in zip(habits.paces, free, strict=True)
            ],
            habits.wheels + rate * (wheels - (wheels + total) * habits.wheels) * has_odometry,
            habits.jumps + JUMP_RATE * (surprise - habits.jumps),
            has_odometry,
            step.stands and (habits.carried or wheels < 0.5),
        )

    def _shares(self, habits: Habits, has_odometry: bool) -> list[float]:
        """The chance of each mode of a track, when its mode is drawn anew."""
        rarest = self._tuning.rarest
        most = 0.5 if habits.carried else 1 - rarest
        wheels = min(max(habits.wheels, rarest), most) if has_odometry else NEVER
        total = 1 + rarest * len(habits.paces)
        skids = self._tuning.skids
        free = ((1 - wheels) * (pace + rarest) / total for pace in habits.paces)
        return [wheels * (1 - skids), wheels * skids, *free]
