"""A recording's odometry as unbroken drives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import ODOMETRY_SLACK, Pose, was_reset
from ssp_localization.core.recording import Recording
from ssp_localization.mapping.fingerprints import ELSEWHERE
from ssp_localization.tracking.odometry import CREEPING, STILL

LONGEST_BRIDGE = 30.0  # s between the scans around a reset, if they are to stay one drive
FASTEST = 8.0  # m/s
LONGEST_STEP = 15.0  # m between two scans; beyond it, a reset could hide in the gap
WIDEST_SLACK = (3.0, 0.7)  # m and rad that a robot is taken to move, at most, while it resets


@dataclass(frozen=True, eq=False)
class Path:
    """Arrays by scan. Positions are complex, x + iy, in each drive's own frame."""

    position: Floats  # m
    yaw: Floats  # rad; NaN if unknown
    turned: Floats  # rad in all so far, as far as known
    time: Floats  # s in motion so far
    drive: Ints
    floor: Ints
    slack: Floats  # [scan, (m^2, rad^2)]: the variance of a step to it that was not measured

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def travel(self) -> Floats:
        steps = np.where(np.diff(self.drive), ELSEWHERE, abs(np.diff(self.position)))
        return np.r_[0, steps.cumsum()]

    @cached_property
    def velocity(self) -> Floats:
        """Over the step before each scan, in m/s."""
        elapsed = np.diff(self.time)
        measured = (elapsed > 0) & (np.diff(self.drive) == 0)
        return np.r_[0, np.diff(self.position) / np.where(measured, elapsed, np.inf)]

    def stops(self) -> Ints:
        """[stop, (first scan, last scan)]: where the wheels stood, on one floor."""
        stands = (np.diff(self.travel) < STILL) & (np.diff(self.floor) == 0)
        return np.flatnonzero(np.diff(np.r_[0, stands, 0])).reshape(-1, 2)

    def pieces(self, longest: float) -> list[Ints]:
        """The scans of each drive, cut evenly into lengths of at most `longest` metres."""
        pieces: list[Ints] = []
        for scans in np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.drive)) + 1):
            travel = self.travel[scans]
            cuts = np.linspace(travel[0], travel[-1], int(np.ptp(travel) / longest) + 2)[1:-1]
            pieces += filter(len, np.split(scans, np.searchsorted(travel, cuts)))
        return pieces


def follow(recording: Recording, cuts: Sequence[int] = ()) -> Path:
    """The path of samples that each have odometry, or else a pose, which is taken as it is.

    A drive goes on across a quick reset, as if the robot had stood meanwhile. A new one begins at
    each of the `cuts`.
    """
    poses = [sample.pose or sample.odometry or Pose(0, 0) for sample in recording]
    given = ~np.isnan(recording.positions[:, 0])
    x, y, yaw = np.array(poses, float).T
    position, elapsed = x + 1j * y, np.diff(recording.stamps)
    steps, turns = np.diff(position), np.angle(np.exp(1j * np.nan_to_num(np.diff(yaw))))
    speed, turn_rate = (_rate(abs(change), elapsed, 90) for change in (steps, turns))
    if (usual := _rate(abs(steps) * ~given[1:], elapsed, 50)) > FASTEST:
        raise SspError(
            f"the odometry of {recording.source} moves at {usual:,.0f} m/s; "
            "give it in metres, and the times in seconds"
        )
    other_run, other_device = (
        np.array(
            [(a.run != b.run, a.scan.device != b.scan.device) for a, b in pairwise(recording)], bool
        )
        .reshape(-1, 2)
        .T
    )

    longest = max(LONGEST_STEP, 3 * _rate(abs(steps), np.ones(len(steps)), 50))
    reach = np.minimum(3 * speed * elapsed.clip(0), longest).tolist()
    reset = np.array(list(map(was_reset, poses, poses[1:], reach)), bool)
    stayed = (abs(steps) < ODOMETRY_SLACK) & (abs(position[1:]) > ODOMETRY_SLACK) & (elapsed > 0)
    reset = (reset | (other_run & ~stayed)) & ~given[1:]
    is_break = other_device | (given[1:] != given[:-1]) | (other_run & given[1:])
    is_break[np.array(cuts, int) - 1] = True
    quick = (elapsed > 0) & (elapsed <= LONGEST_BRIDGE) & np.isfinite(np.diff(yaw))
    bridged = reset & quick & ~is_break
    drive = np.r_[0, (is_break | (reset & ~bridged)).cumsum()]

    turns[bridged] = 0
    for step in np.flatnonzero(bridged):
        rest = slice(step + 1, np.searchsorted(drive, drive[step], "right"))
        turn = yaw[step] - yaw[step + 1]
        position[rest] = position[step] + (position[rest] - position[step + 1]) * np.exp(1j * turn)
        yaw[rest] += turn
    slack = np.zeros((len(position), 2))
    slack[1:][bridged] = (
        np.outer(elapsed[bridged], (speed, turn_rate)).clip(0.01, WIDEST_SLACK) ** 2
    )

    # What turns slowly while the robot stands is only its gyroscope.
    stands = (abs(steps) < STILL * elapsed) & (abs(turns) < CREEPING * elapsed) & ~given[1:]
    for scans in np.split(np.arange(len(drive)), np.flatnonzero(np.diff(drive)) + 1):
        twist = (turns * stands)[scans[:-1]].cumsum()
        position[scans[1:]] = position[scans[0]] + np.cumsum(
            np.diff(position[scans]) / np.exp(1j * twist)
        )
        yaw[scans[1:]] -= twist
    time, turned = (np.r_[0, np.cumsum(each * ~stands)] for each in (elapsed.clip(0), turns))
    return Path(position, yaw, turned, time, drive, recording.floors, slack)


def _rate(changes: Floats, elapsed: Floats, percentile: float) -> float:
    """By the second, while the robot moves."""
    moving = (changes > 0) & (elapsed > 0)
    return (
        float(np.percentile(changes[moving] / elapsed[moving], percentile)) if moving.any() else 0.0
    )
