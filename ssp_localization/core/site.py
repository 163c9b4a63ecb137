"""What people add to a radio map: floor plans, rooms and named points, all in the map's frame."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.places import as_complex, as_pairs
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.rooms import DrawnRooms, Move, Position, Room, Rooms


class Pair(NamedTuple):
    """One spot of the building, on the floor plan and on the radio map."""

    pixel: tuple[float, float]  # to the right and down from the image's top left corner
    position: Position


class Placement(NamedTuple):
    """Where an image lies on the map. Complex numbers stand for x + iy, in metres."""

    corner: complex  # the image's top left corner
    step: complex  # one pixel to the right; its length is the image's resolution

    def positions(self, pixels: Floats) -> Floats:
        """[point, (x, y)] of [point, (right, down)]."""
        return as_pairs(self.corner + self.step * as_complex(pixels).conj())

    def pixels(self, positions: Floats) -> Floats:
        """The inverse of `positions`."""
        return as_pairs(((as_complex(positions) - self.corner) / self.step).conj())

    def move_to(self, other: Placement) -> Move:
        """What happens to positions on the image when it is placed as `other` instead."""
        return lambda positions: other.positions(self.pixels(positions))

    @property
    def matrix(self) -> list[float]:
        """From pixels to positions, as the six numbers that SVG and Matplotlib take."""
        step, corner = self.step, self.corner
        return [step.real, step.imag, step.imag, -step.real, corner.real, corner.imag]


@dataclass(frozen=True)
class FloorPlan:
    """A picture of one floor. Two or more pairs place it."""

    image: Path
    pairs: tuple[Pair, ...] = ()
    floor: int = NO_FLOOR
    resolution: float | None = None  # m per pixel where it is known; otherwise the pairs give it

    @cached_property
    def placement(self) -> Placement | None:
        """The turn, shift and scale that fit the pairs best, by least squares."""
        if len(self.pairs) < 2:
            return None
        pixels, positions = as_complex(self._pixels).conj(), as_complex(self._positions)
        centred = pixels - pixels.mean()
        covariance = complex(np.vdot(centred, positions - positions.mean()))
        if not covariance:
            return None
        resolution = self.resolution or abs(covariance) / np.vdot(centred, centred).real
        step = cmath.rect(resolution, cmath.phase(covariance))
        return Placement(complex(positions.mean() - step * pixels.mean()), step)

    @property
    def misses(self) -> list[float]:
        """For each pair, the metres between its two points once the plan is placed."""
        if self.placement is None:
            return []
        offsets = self.placement.positions(self._pixels) - self._positions
        return np.linalg.norm(offsets, axis=1).tolist()

    def moved(self, move: Move) -> FloorPlan:
        positions = move(self._positions).tolist()
        pairs = (
            Pair(pair.pixel, (x, y)) for pair, (x, y) in zip(self.pairs, positions, strict=True)
        )
        return replace(self, pairs=tuple(pairs))

    @property
    def _pixels(self) -> Floats:
        return np.array([pair.pixel for pair in self.pairs], float).reshape(-1, 2)

    @property
    def _positions(self) -> Floats:
        return np.array([pair.position for pair in self.pairs], float).reshape(-1, 2)


@dataclass(frozen=True)
class NamedPoint:
    """A spot such as the dock."""

    name: str
    position: Position
    yaw: float | None = None  # rad: the heading of a robot that stands there
    floor: int = NO_FLOOR

    @property
    def pose(self) -> Pose:
        return Pose(*self.position, math.nan if self.yaw is None else self.yaw)

    def moved(self, move: Move) -> NamedPoint:
        here = complex(*self.position)
        ahead = here + cmath.rect(1.0, self.yaw or 0.0)
        here, ahead = as_complex(move(as_pairs(np.array([here, ahead])))).tolist()
        yaw = None if self.yaw is None else cmath.phase(ahead - here)
        return replace(self, position=(here.real, here.imag), yaw=yaw)


@dataclass(frozen=True)
class SiteLayout:
    """The contents of a site file."""

    plans: tuple[FloorPlan, ...] = ()
    rooms: tuple[Room, ...] = ()
    points: tuple[NamedPoint, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.plans or self.rooms or self.points)

    @property
    def floors(self) -> set[int]:
        return {part.floor for parts in (self.plans, self.rooms, self.points) for part in parts}

    def plan(self, floor: int) -> FloorPlan | None:
        return next((plan for plan in self.plans if plan.floor == floor), None)

    def point(self, name: str) -> NamedPoint:
        """The point of that name, in any letter case."""
        for point in self.points:
            if point.name.casefold() == name.strip().casefold():
                return point
        known = ", ".join(repr(point.name) for point in self.points) or "none"
        raise SspError(
            f"the site has no point named {name!r} (it has {known}); mark one in `ssp view`"
        )

    def rooms_over(self, labelled: Rooms) -> Rooms:
        """The drawn rooms, together with those that a survey has labelled."""
        labels = labelled.labels, labelled.positions, labelled.floors
        return DrawnRooms(*labels, self.rooms) if self.rooms else Rooms(*labels)

    def moved(self, move: Move) -> SiteLayout:
        return SiteLayout(
            tuple(plan.moved(move) for plan in self.plans),
            tuple(room.moved(move) for room in self.rooms),
            tuple(point.moved(move) for point in self.points),
        )
