"""The prediction step: how a hypothesis moves and widens between scans."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.tracking.belief import (
    DRIFT,
    FIRST_BIAS,
    POSITION,
    ROTATION,
    SCALE,
    VELOCITY,
    Mode,
)
from ssp_localization.tracking.odometry import Step
from ssp_localization.tracking.tuning import Tuning

BY_WHEELS = 0.0  # in the place of a speed: follow the odometry
UNKNOWN_ROTATION = 0.5  # the variance of the cosine, and of the sine, of a uniform angle
SMALL_ANGLE = 0.1  # rad^2 up to which an uncertain angle is taken as linear
HAS_DIRECTION = 0.25  # a rotation has one if its variance is below this share of its square
SAME_MOMENT = 0.05  # s; a shorter step says nothing about the velocity

_TURNING = np.array([ROTATION.start, ROTATION.start + 1, DRIFT, -1])


class Transition(NamedTuple):
    """For each mode, a linear step x' = matrix x + noise of the state with a 1 appended."""

    matrix: Floats  # [mode, state + 1, state + 1]
    noise: Floats  # likewise: its covariance

    def applied(self, moments: Floats) -> Floats:
        """To moments [mode, any, state + 1, state + 1]."""
        shape, transposed = moments.shape, self.matrix.transpose(0, 2, 1).copy()
        rows = (shape[0], -1, shape[-1])  # so that one product serves all of a mode's hypotheses
        once = (moments.reshape(rows) @ transposed).reshape(shape).swapaxes(2, 3)
        twice = (once.reshape(rows) @ transposed).reshape(shape)
        twice += self.noise[:, None] * moments[..., -1:, -1:]
        return twice


class MotionModel:
    def __init__(self, tuning: Tuning, sensors: int, extent: float) -> None:
        """For a site that is `extent` metres wide."""
        self._tuning, self._extent = tuning, extent
        self.size = FIRST_BIAS + 2 * sensors
        self._numbers, self._signs = _layout(self.size)

    def transition(
        self, moments: Floats, step: Step, speeds: Sequence[float], wheels_failed: bool = False
    ) -> Transition:
        """For modes with these speeds, linearized about their moments, as in a `Belief`.

        If the wheels have failed, the robot may have turned unnoticed, so the modes that do not
        follow them lose the heading.
        """
        tuning, rows = self._tuning, []
        is_turning = step.driving or step.twist_variance or step.shift is not None
        coasting = {speed: self._coast(step, speed) for speed in {*speeds} - {BY_WHEELS}}
        if not is_turning:
            rows = [(*coasting[speed], *_NO_TURN, 1.0) for speed in speeds]
        else:
            turning = moments.sum(axis=1).take(_TURNING, axis=1).take(_TURNING, axis=2).tolist()
            for mode, (speed, own) in enumerate(zip(speeds, turning, strict=True)):
                if speed == BY_WHEELS:
                    cos, sin, _, weight = own[-1]
                    moving, unmeasured = self._drive(step, complex(cos, sin) / weight), 0.0
                else:
                    travel = tuning.cruise * speed * step.elapsed + abs(step.shift or 0)
                    moving, unmeasured = coasting[speed], travel * wheels_failed
                turned = self._turn(step, own, unmeasured, mode == Mode.SKIDDING)
                rows.append((*moving, *turned, 1.0))
        parts = np.array(rows).take(self._numbers, axis=1) * self._signs
        parts = parts.reshape(-1, 2, self.size + 1, self.size + 1)
        return Transition(parts[:, 0], parts[:, 1])

    def _coast(self, step: Step, speed: float) -> tuple[float, ...]:
        """The integral of an Ornstein-Uhlenbeck velocity, plus a random walk."""
        time = min(step.elapsed, self._extent / speed)
        tau, cruise = self._tuning.persistence, (self._tuning.cruise * speed) ** 2
        lost = -math.expm1(-time / tau)
        travel = cruise * tau * max(2 * time - tau * lost * (2 + lost), 0)
        travel += (self._tuning.wander * speed * time) ** 2
        noise = travel, cruise * lost * (2 - lost), cruise * tau * lost**2
        biases = self._forget(self._tuning.cruise * speed * step.elapsed)
        return tau * lost, 1 - lost, 0.0, 0.0, 0.0, 0.0, *noise, 0.0, 0.0, *biases

    def _drive(self, step: Step, rotation: complex) -> tuple[float, ...]:
        """The odometry's shift, turned into the map's frame by the hypothesis's own rotation."""
        shift, is_instant = step.shift or 0j, step.elapsed < SAME_MOMENT
        velocity, slip = (
            0j if is_instant else shift / step.elapsed,
            self._tuning.slip**2 * abs(shift),
        )
        by_scale = rotation * shift
        return (
            *(0, is_instant, shift.real, shift.imag, velocity.real, velocity.imag),
            *(slip, 1e-6, 0, by_scale.real, by_scale.imag),
            *self._forget(abs(shift)),
        )

    def _forget(self, travel: float) -> tuple[float, float]:
        """The share of each bias that is kept over these metres, and the variance that is new."""
        kept = math.exp(-travel / self._tuning.bias_length)
        return kept, 1 - kept**2

    def _turn(
        self, step: Step, moments: list[list[float]], unmeasured: float, skids: bool
    ) -> tuple[float, ...]:
        """The odometry's frame turns at the drift's rate. This is linearized about its mean."""
        tuning, time = self._tuning, step.elapsed * step.driving
        (cc, _, _, cos), (_, ss, _, sin), (*_, drift), (*_, weight) = moments
        rotation, drift = complex(cos, sin) / weight, drift / weight
        length, squared = abs(rotation), (cc + ss) / weight
        direction = rotation / length if length else 1 + 0j
        x, y = direction.real, direction.imag

        # Once the rotation has a direction, it is put back on the unit circle. Until then, noise
        # keeps its mean square at 1, or scans that stand still would teach that wheels do nothing.
        variance = squared - length**2
        has_direction = variance < HAS_DIRECTION * length**2
        radial = variance**2 / 2 + 1e-6 if has_direction else 0.0
        around = 0.0 if has_direction else max(1 - squared, 0) / 2
        stretch = 1 / length if has_direction else 1.0

        roughness = tuning.skidding if skids else 1
        across = (roughness * tuning.heading_noise) ** 2 * time + tuning.turn_noise**2 * abs(
            step.turn
        )
        across = (stretch * length) ** 2 * (across + min(step.twist_variance, SMALL_ANGLE))
        lost = unmeasured / tuning.disorientation + max(step.twist_variance - SMALL_ANGLE, 0) / 2
        lost += skids * abs(step.turn) / tuning.skid_turn
        kept = math.exp(-lost)
        around = kept**2 * around + (1 - kept**2) * UNKNOWN_ROTATION

        factor = kept * cmath.exp(1j * (drift * time - step.twist))
        turned = factor * direction
        pull, by_drift = has_direction * turned, 1j * time * factor * stretch * rotation
        by_cos, by_sin, constant = (
            stretch * (factor - pull * x),
            stretch * (1j * factor - pull * y),
            pull - drift * by_drift,
        )
        x, y = turned.real, turned.imag
        return (
            *(by_cos.real, by_cos.imag, by_sin.real, by_sin.imag),
            *(by_drift.real, by_drift.imag, constant.real, constant.imag),
            across * y * y + radial * x * x + around,
            across * x * x + radial * y * y + around,
            (radial - across) * x * y,
            (roughness * tuning.drift_noise) ** 2 * time,
            tuning.scale_noise**2 * abs(step.shift or 0),
        )


_NO_TURN = (1.0, 0.0, 0.0, 1.0, *[0.0] * 9)


def _layout(size: int) -> tuple[Ints, Floats]:
    """For each entry of the matrix and the noise, which number of a mode's row it is, and its sign.

    Filling the matrices in one step is several times faster than entry by entry.
    """
    matrix, noise, one = 0, 1, size
    p, v, r = POSITION.start, VELOCITY.start, ROTATION.start

    def both_axes(part: int, row: int, column: int) -> list[tuple[int, ...]]:
        return [(part, row, column, 1), (part, row + 1, column + 1, 1)]

    def right_angle(row: int) -> list[tuple[int, ...]]:
        return [(matrix, row, r + 1, -1), (matrix, row + 1, r, 1)]

    entries_by_number: list[Sequence[tuple[int, ...]]] = [
        # From `_coast` or `_drive`
        *(both_axes(matrix, p, v), both_axes(matrix, v, v)),
        *(both_axes(matrix, p, r), right_angle(p), both_axes(matrix, v, r), right_angle(v)),
        *(both_axes(noise, p, p), both_axes(noise, v, v)),
        both_axes(noise, p, v) + both_axes(noise, v, p),
        *([(matrix, row, SCALE, 1)] for row in (p, p + 1)),
        # From `_forget`
        *([(part, i, i, 1) for i in range(FIRST_BIAS, size)] for part in (matrix, noise)),
        # From `_turn`
        *([(matrix, row, column, 1)] for column in (r, r + 1, DRIFT, one) for row in (r, r + 1)),
        *([(noise, r, r, 1)], [(noise, r + 1, r + 1, 1)]),
        [(noise, r, r + 1, 1), (noise, r + 1, r, 1)],
        *([(noise, DRIFT, DRIFT, 1)], [(noise, SCALE, SCALE, 1)]),
        # Always 1
        [*both_axes(matrix, p, p), *((matrix, i, i, 1) for i in (DRIFT, SCALE, one))],
    ]
    numbers, signs = np.zeros((2, size + 1, size + 1), int), np.zeros((2, size + 1, size + 1))
    for number, entries in enumerate(entries_by_number):
        for *entry, sign in entries:
            numbers[tuple(entry)], signs[tuple(entry)] = number, sign
    return numbers.ravel(), signs.ravel()
