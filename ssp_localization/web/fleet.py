"""The live robots, as the page shows them."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

import numpy as np

from ssp_localization.core.estimate import ELLIPSE_95, Estimate
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.rooms import Rooms

MAX_ROBOTS = 200  # beyond this, the one that has been silent longest is dropped
TRAIL = 120  # fixes
LEAST_PATIENCE = 5.0  # s without an update before a robot is stale,
MOST_PATIENCE = 60.0
MISSED_UPDATES = 3  # or this many of its usual intervals, if that is longer

Json = dict[str, Any]


@dataclass
class _Robot:
    latest: Estimate
    heard: float  # s on the monotonic clock
    number: int = 0  # of its latest update, among those of the whole fleet
    fix: Estimate | None = None  # the latest that has a pose
    readiness: str = ""  # whether it may navigate, in words; empty if it does not say
    trail: deque[tuple[int, Json]] = field(default_factory=lambda: deque(maxlen=TRAIL))
    intervals: deque[float] = field(default_factory=lambda: deque(maxlen=9))  # s between updates


class Fleet:
    """Any thread may add estimates. A page that reads slowly skips to the latest ones."""

    def __init__(self) -> None:
        self._robots: dict[str, _Robot] = {}  # the most recently heard comes last
        self._lock = threading.Lock()
        self._updates = 0

    def add(self, name: str, estimate: Estimate) -> None:
        now = time.monotonic()
        if estimate.pose and not _is_finite(estimate):
            estimate = Estimate.no_fix(estimate.stamp, "its pose holds NaN or infinity")
        with self._lock:
            if robot := self._robots.pop(name, None):
                robot.intervals.append(now - robot.heard)
            self._robots[name] = robot = robot or _Robot(estimate, now)
            self._updates += 1
            robot.latest, robot.heard, robot.number = estimate, now, self._updates
            if estimate.pose:
                robot.fix = estimate
                robot.trail.append((self._updates, _position(estimate)))
            if len(self._robots) > MAX_ROBOTS:
                del self._robots[next(iter(self._robots))]

    def set_readiness(self, name: str, readiness: str) -> None:
        """Of a robot that has had an estimate. This does not keep it from going stale."""
        with self._lock:
            if (robot := self._robots.get(name)) and robot.readiness != readiness:
                self._updates += 1
                robot.readiness, robot.number = readiness, self._updates

    def news(self, since: int, rooms: Rooms) -> tuple[int, Json]:
        """The number of the latest update, and what has happened after the update `since`."""
        now = time.monotonic()
        with self._lock:
            latest, names = self._updates, list(self._robots)
            changed = {
                name: (
                    replace(robot),
                    [spot for n, spot in robot.trail if n > since],
                    patience(robot.intervals),
                )
                for name, robot in self._robots.items()
                if robot.number > since
            }
        robots = [
            described(robot.latest, robot.fix, rooms)
            | {"name": name, "trail": trail, "age": now - robot.heard, "patience": seconds}
            | {"readiness": robot.readiness}
            for name, (robot, trail, seconds) in changed.items()
        ]
        return latest, {"names": names, "robots": robots}


def described(estimate: Estimate, fix: Estimate | None, rooms: Rooms) -> Json:
    """A robot's state. Without a pose of its own, it is shown at the earlier `fix`."""
    state: Json = {"status": estimate.status.value, "reason": estimate.reason}
    if fix is None or fix.pose is None:
        return state
    state |= _position(fix)
    if estimate.pose is None:
        return state
    if math.isfinite(fix.pose.yaw):
        state["yaw"] = round(fix.pose.yaw, 3)
    if fix.covariance is not None:
        variances, axes = np.linalg.eigh(fix.covariance)
        state["ellipse"] = (axes * np.sqrt(ELLIPSE_95 * variances.clip(0))).T.round(3).tolist()
        if rooms and variances[0] > 0:
            located = replace(fix, rooms=rooms)
            state |= {"room": located.room, "probability": located.room_probability}
    return state


def patience(intervals: Collection[float]) -> float:
    """The seconds of silence after which a robot with these intervals between updates is stale."""
    usual = median(intervals) if len(intervals) else 0.0
    return min(max(MISSED_UPDATES * usual, LEAST_PATIENCE), MOST_PATIENCE)


def floor_number(floor: int) -> int | None:
    return None if floor == NO_FLOOR else int(floor)


def _position(fix: Estimate) -> Json:
    assert fix.pose
    position = [round(float(fix.pose.x), 3), round(float(fix.pose.y), 3)]
    return {"position": position, "floor": floor_number(fix.floor)}


def _is_finite(fix: Estimate) -> bool:
    assert fix.pose
    spread = 0.0 if fix.covariance is None else fix.covariance.sum()
    return math.isfinite(fix.pose.x + fix.pose.y + spread)
