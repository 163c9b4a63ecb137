"""What the adaptive tracker believes: weighted hypotheses, each a Gaussian over the state."""

from __future__ import annotations

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats, Ints

# The parts of the state
POSITION = slice(0, 2)  # m from the tracker's origin
VELOCITY = slice(2, 4)  # m/s
# The cosine and sine of the angle from the odometry's frame to the map's. Motion is linear in
# these two, so a wholly unknown heading is still a Gaussian: mean 0, variance 1/2.
ROTATION = slice(4, 6)
DRIFT = 6  # rad/s by which that angle grows
SCALE = 7  # the share by which the robot drives further than its odometry says
# For each sensor, the part of the map's error in x and y that the next scans share. It is in
# standard deviations, since its size in metres depends on the distance from surveyed ground.
FIRST_BIAS = 8

TINY = 1e-100  # the least weight of a hypothesis, so that it always has a mean


class Mode(IntEnum):
    """How the carrier has moved since the previous scan."""

    WHEELS = 0  # as its odometry says
    SKIDDING = 1  # as far as its odometry says, but turning in a way that the odometry misses
    SLOW = 2  # this and the next two: at a speed of their own, whatever the odometry says
    MEDIUM = 3
    FAST = 4
    RIVAL = 5  # along another track, which began with the likeliest earlier jump
    JUMP = 6  # to anywhere on the site


TRACK = slice(Mode.WHEELS, Mode.RIVAL)  # the modes that follow one track
DRIVEN = slice(Mode.WHEELS, Mode.SLOW)  # those among them that follow the odometry


class Gaussian(NamedTuple):
    mean: Floats  # [state]
    covariance: Floats  # [state, state]

    @classmethod
    def of(cls, moments: Floats) -> Gaussian:
        """The reverse of `moments`, whatever their weight."""
        moments = moments / moments[-1, -1]
        mean = moments[-1, :-1]
        return cls(mean, moments[:-1, :-1] - mean[:, None] * mean)

    def moments(self) -> Floats:
        """The expected outer product of the state with a 1 appended.

        This form makes mixing linear: a weighted sum of moments is the moments of the mixture,
        and its last entry is the mixture's weight.
        """
        mean = np.append(self.mean, 1)
        moments = mean[:, None] * mean
        moments[:-1, :-1] += self.covariance
        return moments

    def rotation(self) -> tuple[float, float]:
        """The angle from the odometry's frame to the map's, and its variance."""
        cos, sin = self.mean[ROTATION].tolist()
        (cc, cs), (_, ss) = self.covariance[ROTATION, ROTATION].tolist()
        squared = cos * cos + sin * sin
        if squared <= cc + ss:
            return math.nan, math.inf
        across = cc * sin * sin - 2 * cs * cos * sin + ss * cos * cos
        return math.atan2(sin, cos), max(across, 0) / squared**2


def with_rotation(moments: Floats, mean: Floats, square: Floats) -> Floats:
    """Moments whose rotation has this mean and mean square, whatever the rest of the state is."""
    moments = moments.copy()
    moments[..., ROTATION, :] = mean[:, None] * moments[..., -1:, :]
    moments[..., :, ROTATION] = moments[..., :, -1:] * mean
    moments[..., ROTATION, ROTATION] = square * moments[..., -1:, -1:]
    return moments


class Belief(NamedTuple):
    """A hypothesis for each mode and each distance from surveyed ground.

    The distances are `DISTANCES`, followed by one that stands for another site. A belief is a
    value: no function changes the arrays of one that it is given.
    """

    moments: Floats  # [mode, distance, state + 1, state + 1], times the hypothesis's probability
    floors: Ints  # [mode]

    @property
    def weights(self) -> Floats:
        """[mode, distance]"""
        return self.moments[..., -1, -1]
