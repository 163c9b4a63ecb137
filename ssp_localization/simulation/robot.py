"""A robot that drives laps of the building, and the odometry that its wheels report."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.pose import Pose
from ssp_localization.simulation.building import lap

TURN = 1.0  # m of travel over which a corner is rounded

SCALE_ERROR = 0.02  # the most that distances are off by
HEADING_DRIFT = np.radians((0.1, 0.3))  # rad/s, the least and the most
SLIP = 0.01  # m, and rad, of noise after a metre


class Route:
    """One lap in each of the given lanes, and back to the start."""

    def __init__(self, lanes: Iterable[float]) -> None:
        laps = [lap(lane) for lane in lanes]
        self._follow(np.vstack([*laps, laps[0][:1]]))

    @classmethod
    def there_and_back(cls, corners: Floats) -> "Route":
        """Along [corner, (x, y)] instead, and back the same way."""
        route = cls.__new__(cls)
        route._follow(np.vstack([corners, corners[-2::-1]]))
        return route

    def _follow(self, corners: Floats) -> None:
        self._corners = corners
        self._along = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
        self.length = float(self._along[-1])  # m

    def poses(self, distances: Floats) -> list[Pose]:
        """Where the robot is after each distance; the route repeats."""
        nearby = distances[:, None] + np.linspace(-TURN / 2, TURN / 2, 21)
        x, y = (
            np.interp(nearby % self.length, self._along, corners) for corners in self._corners.T
        )
        yaw = np.arctan2(y[:, -1] - y[:, 0], x[:, -1] - x[:, 0])
        rows = np.column_stack([x.mean(axis=1), y.mean(axis=1), yaw]).round(4)
        return [Pose(*row) for row in rows.tolist()]


class Wheels:
    """Dead reckoning from (0, 0, 0), with a wrong scale, a drifting heading and slip."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self.odometry = rng, Pose(0.0, 0.0, 0.0)
        self._scale = 1 + rng.uniform(-SCALE_ERROR, SCALE_ERROR)
        self._drift = rng.choice([-1, 1]) * rng.uniform(*HEADING_DRIFT)

    def roll(self, step: Pose, seconds: float) -> Pose:
        """The odometry after a true step."""
        measured = np.array(step) * (self._scale, self._scale, 1) + (0, 0, self._drift * seconds)
        measured += self._rng.normal(0, SLIP * np.sqrt(np.hypot(step.x, step.y)), 3)
        self.odometry = self.odometry.compose(Pose(*measured.tolist()))
        return self.odometry


def drifting_odometry(
    stamps: Floats, truth: Sequence[Pose], rng: np.random.Generator
) -> list[Pose]:
    wheels = Wheels(rng)
    steps = (before.step_to(after) for before, after in pairwise(truth))
    return [wheels.odometry, *map(wheels.roll, steps, np.diff(stamps))]
