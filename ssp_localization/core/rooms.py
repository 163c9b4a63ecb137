"""The rooms of a site, as its survey labels them or as they were drawn on its floor plan."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.places import group_scans, with_floors_apart
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.recording import Recording

Position = tuple[float, float]  # x and y in metres
Move = Callable[[Floats], Floats]  # takes [point, (x, y)] to other positions

RESOLUTION = 0.25  # m: of the scans in a square this wide, the last one's label is kept
REACH = 5.0  # m from a labelled place up to which its room extends
RELABELLED = 1.0  # m within which a later drive's label replaces an older one


def _standard_normal(count: int) -> Floats:
    """[point, 2]: a spiral of equally likely points, which integrates better than random ones."""
    rank = np.arange(count)
    radius, angle = np.sqrt(-2 * np.log((rank + 0.5) / count)), rank * math.pi * (3 - 5**0.5)
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


_NORMAL = _standard_normal(100)


@dataclass(frozen=True, eq=False)
class Rooms:
    """Labelled places. A point lies in the room of the nearest one on its floor."""

    labels: NDArray[np.str_]  # [place]; empty for a place in no room
    positions: Floats  # [place, (x, y)], m
    floors: Ints  # [place]

    def __bool__(self) -> bool:
        return len(self.labels) > 0

    @classmethod
    def of(cls, survey: Recording) -> Rooms:
        """From the scans with a pose. A run that names no room at all says nothing about rooms."""
        labelled = {sample.run for sample in survey if sample.room}
        rows = np.flatnonzero([bool(s.pose) and s.run in labelled for s in survey])
        if len(rows):
            squares = group_scans(survey.positions[rows], survey.floors[rows], RESOLUTION)
            rows = rows[[members[-1] for members in squares.members()]]
        labels = np.array([survey.samples[row].room for row in rows], str)
        return cls(labels, survey.positions[rows], survey.floors[rows])

    def updated(self, drives: Recording) -> Rooms:
        """With the labels of later drives in the place of those nearby."""
        new = Rooms.of(drives)
        gaps, _ = new._tree.query(with_floors_apart(self.positions, self.floors))
        kept = gaps > RELABELLED
        return replace(
            self,
            labels=np.concatenate([self.labels[kept], new.labels]),
            positions=np.concatenate([self.positions[kept], new.positions]),
            floors=np.concatenate([self.floors[kept], new.floors]),
        )

    def moved(self, move: Move) -> Rooms:
        return replace(self, positions=move(self.positions))

    def at(self, positions: Floats, floors: Ints) -> NDArray[np.str_]:
        """The room of each [point, (x, y)]; empty where there is none."""
        places = with_floors_apart(positions, floors)
        return self._labels_or_none[self._tree.query(places, distance_upper_bound=REACH)[1]]

    def label_spots(self) -> list[tuple[str, int, Position]]:
        """The name, the floor and the most central place of each room that the survey labels."""
        spots = []
        for name, floor in sorted(
            set(zip(self.labels.tolist(), self.floors.tolist(), strict=True))
        ):
            places = self.positions[(self.labels == name) & (self.floors == floor)]
            x, y = places[np.linalg.norm(places - places.mean(axis=0), axis=1).argmin()].tolist()
            spots += [(name, floor, (x, y))] if name else []
        return spots

    def likeliest(self, mean: Floats, covariance: Floats, floor: int) -> tuple[str, float]:
        """The room that holds most of a Gaussian position, and the share that it holds."""
        points = mean + _NORMAL @ np.linalg.cholesky(covariance + 1e-9 * np.eye(2)).T
        names, counts = np.unique(self.at(points, np.full(len(points), floor)), return_counts=True)
        return str(names[counts.argmax()]), int(counts.max()) / len(points)

    @cached_property
    def _labels_or_none(self) -> NDArray[np.str_]:
        """The tree gives the index after the last where no place is in reach."""
        return np.append(self.labels, "")

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # a map without rooms needs no SciPy

        return KDTree(with_floors_apart(self.positions, self.floors))


@dataclass(frozen=True)
class Room:
    """A named polygon. Several polygons may share a name."""

    name: str
    corners: tuple[Position, ...]
    floor: int = NO_FLOOR

    @cached_property
    def area(self) -> float:
        """In square metres, by the shoelace formula."""
        x, y = (self._starts - self._starts[0]).T
        return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)

    @cached_property
    def bounds(self) -> Floats:
        """[(lowest, highest), (x, y)]"""
        return np.array([self._starts.min(axis=0), self._starts.max(axis=0)])

    def contains(self, positions: Floats) -> Bools:
        """For each [point, (x, y)]: a ray from a point inside crosses an odd number of edges."""
        start = self._starts - positions[:, None]
        end = np.roll(start, 1, axis=1)
        straddles = (start[..., 1] > 0) != (end[..., 1] > 0)
        cross_product = start[..., 0] * end[..., 1] - start[..., 1] * end[..., 0]
        is_to_the_right = (cross_product > 0) == (end[..., 1] > 0)
        return (straddles & is_to_the_right).sum(axis=1) % 2 == 1

    def moved(self, move: Move) -> Room:
        return replace(self, corners=tuple((x, y) for x, y in move(self._starts).tolist()))

    @cached_property
    def _starts(self) -> Floats:
        """[edge, (x, y)]"""
        return np.array(self.corners, float)


@dataclass(frozen=True, eq=False)
class DrawnRooms(Rooms):
    """Polygons laid over a survey's labels. Where polygons overlap, the smallest counts.

    Outside all polygons, the survey's labels hold for the rooms that have not been drawn.
    """

    drawn: tuple[Room, ...]

    def __bool__(self) -> bool:
        return True

    def moved(self, move: Move) -> Rooms:
        drawn = tuple(room.moved(move) for room in self.drawn)
        return replace(self, positions=move(self.positions), drawn=drawn)

    def at(self, positions: Floats, floors: Ints) -> NDArray[np.str_]:
        names = np.full(len(positions), "", object)
        if len(self.labels):
            labels = super().at(positions, floors)
            names[:] = np.where(np.isin(labels, [room.name for room in self.drawn]), "", labels)
        lowest, highest = positions.min(axis=0, initial=np.inf), positions.max(0, initial=-np.inf)
        near = ((self._bounds[:, 0] <= highest) & (self._bounds[:, 1] >= lowest)).all(axis=1)
        for room in sorted(compress(self.drawn, near), key=lambda room: -room.area):
            names[(floors == room.floor) & room.contains(positions)] = room.name
        return names.astype(str)

    @cached_property
    def _bounds(self) -> Floats:
        return np.array([room.bounds for room in self.drawn])


NO_ROOMS = Rooms.of(Recording(()))
