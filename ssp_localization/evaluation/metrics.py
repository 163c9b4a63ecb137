"""Estimates against ground truth."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ssp_localization.core.arrays import Bools, Floats
from ssp_localization.core.estimate import ELLIPSE_95, Estimate, Status
from ssp_localization.core.pose import NO_FLOOR, Pose, wrap_angle
from ssp_localization.core.recording import Sample
from ssp_localization.core.rooms import NO_ROOMS, DrawnRooms
from ssp_localization.tracking.ageing import Changes


class Truth(NamedTuple):
    """Where a scan was really taken. A `Sample` serves as well."""

    pose: Pose | None
    floor: int = NO_FLOOR
    run: str = ""
    room: str = ""


@dataclass(frozen=True)
class Metrics:
    """The fields of metrics.json. None where there is nothing to measure."""

    mean: float | None  # m, like the next six: 2-D errors of the scored scans
    std: float | None
    rmse: float | None
    median: float | None
    p75: float | None
    p95: float | None
    max: float | None
    mean_error_all: float | None  # m, over all scans with truth, with or without a fix
    scans: int
    scored: int  # scans with both a fix and a true position
    no_fix: int
    no_truth: int
    fix_rate: float | None  # of all scans
    floor_hit_rate: float | None  # of the fixes whose true floor is known
    room_hit_rate: float | None  # of the fixes whose true room is known
    ellipse_coverage: float | None  # how often the 95% ellipse holds the truth
    median_heading_error_deg: float | None
    ms_per_scan: float | None
    statuses: dict[str, int]


@dataclass(frozen=True, eq=False)
class Comparison:
    """One estimate and one truth for each scan, with or without a fix."""

    estimates: Sequence[Estimate]
    truths: Sequence[Truth | Sample]
    seconds: float | None = None  # spent on making the estimates

    @cached_property
    def estimated_positions(self) -> Floats:
        """[scan, (x, y)] in metres, NaN without a fix."""
        return _positions([estimate.pose for estimate in self.estimates])

    @cached_property
    def true_positions(self) -> Floats:
        return _positions([truth.pose for truth in self.truths])

    @cached_property
    def tracks(self) -> list[tuple[str, str]]:
        """The run and the carrier of each scan."""
        return [(t.run, t.scan.carrier if isinstance(t, Sample) else "") for t in self.truths]

    @cached_property
    def true_rooms(self) -> list[str]:
        """One a scan; empty where it is unknown, or if the estimates have no rooms.

        A drawn room at the true position comes first, then the scan's own label, and then the
        survey's label at that position.
        """
        rooms = next((estimate.rooms for estimate in self.estimates if estimate.rooms), NO_ROOMS)
        if not rooms:
            return [""] * len(self.truths)
        pairs = zip(self.truths, self.estimates, strict=True)
        floors = np.array([e.floor if t.floor == NO_FLOOR else t.floor for t, e in pairs])
        located = np.full(len(floors), "", object)
        located[self._has_truth] = rooms.at(
            self.true_positions[self._has_truth], floors[self._has_truth]
        )
        drawn = {room.name for room in rooms.drawn} if isinstance(rooms, DrawnRooms) else set()
        return [
            str(room if room in drawn else truth.room or room)
            for room, truth in zip(located, self.truths, strict=True)
        ]

    @cached_property
    def errors(self) -> Floats:
        """One a scan in metres, NaN without a fix or without truth."""
        return np.linalg.norm(self.estimated_positions - self.true_positions, axis=1)

    @cached_property
    def all_errors(self) -> Floats:
        """One a scan in metres, NaN only without truth, so that declining a scan earns nothing.

        A scan without a fix is scored at its track's latest fix, or else at the mean true position.
        """
        known = self.true_positions[self._has_truth]
        centre = known.mean(axis=0) if len(known) else (math.nan, math.nan)
        latest, held = {}, np.empty_like(self.true_positions)
        for row, (estimate, track) in enumerate(zip(self.estimates, self.tracks, strict=True)):
            if estimate.pose:
                latest[track] = estimate.pose[:2]
            held[row] = latest.get(track, centre)
        return np.linalg.norm(held - self.true_positions, axis=1)

    @property
    def sorted_errors(self) -> Floats:
        """Of the scans with truth, rising, with NaN at the end for those without a fix."""
        return np.sort(self.errors[self._has_truth])

    @cached_property
    def metrics(self) -> Metrics:
        errors = self.errors[~np.isnan(self.errors)]
        fixes = [(e, t) for e, t in zip(self.estimates, self.truths, strict=True) if e.pose]
        floors = [e.floor == t.floor for e, t in fixes if NO_FLOOR not in (e.floor, t.floor)]
        with_rooms = zip(self.estimates, self.true_rooms, strict=True)
        rooms = [estimate.room == room for estimate, room in with_rooms if estimate.pose and room]
        turns = [wrap_angle(e.pose.yaw - t.pose.yaw) for e, t in fixes if e.pose and t.pose]
        headings = [math.degrees(abs(turn)) for turn in turns if not math.isnan(turn)]
        counts = Counter(estimate.status for estimate in self.estimates)
        scans = len(self.estimates)
        return Metrics(
            mean=_mean(errors),
            std=float(errors.std()) if len(errors) else None,
            rmse=math.sqrt(np.mean(errors**2)) if len(errors) else None,
            median=_percentile(errors, 50),
            p75=_percentile(errors, 75),
            p95=_percentile(errors, 95),
            max=_percentile(errors, 100),
            mean_error_all=_mean(self.all_errors[self._has_truth]),
            scans=scans,
            scored=len(errors),
            no_fix=scans - len(fixes),
            no_truth=sum(truth.pose is None for truth in self.truths),
            fix_rate=len(fixes) / scans if scans else None,
            floor_hit_rate=_mean(floors),
            room_hit_rate=_mean(rooms),
            ellipse_coverage=_mean(self._inside_ellipses()),
            median_heading_error_deg=_percentile(headings, 50),
            ms_per_scan=1000 * self.seconds / scans if self.seconds and scans else None,
            statuses={status.value: counts[status] for status in Status},
        )

    @property
    def _has_truth(self) -> Bools:
        return ~np.isnan(self.true_positions[:, 0])

    def _inside_ellipses(self) -> Bools:
        """For each scored scan that has an ellipse."""
        given = (np.zeros((2, 2)) if e.covariance is None else e.covariance for e in self.estimates)
        covariances = np.array(list(given)).reshape(-1, 2, 2)
        rows = ~np.isnan(self.errors) & (np.linalg.det(covariances) > 0)
        offsets = (self.true_positions - self.estimated_positions)[rows, :, None]
        return (offsets * np.linalg.solve(covariances[rows], offsets)).sum(
            axis=(1, 2)
        ) <= ELLIPSE_95


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Methods compared on one run. The first is the subject; the others are its baselines."""

    title: str
    comparisons: Mapping[str, Comparison]
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by section
    notes: Sequence[str] = ()
    changes: Changes | None = None  # of the access points; None without a map that knows any

    @property
    def has_truth(self) -> bool:
        return self.metrics.no_truth < self.metrics.scans

    @property
    def subject(self) -> Comparison:
        return next(iter(self.comparisons.values()))

    @property
    def metrics(self) -> Metrics:
        return self.subject.metrics


def _positions(poses: Sequence[Pose | None]) -> Floats:
    rows = [pose[:2] if pose else (math.nan, math.nan) for pose in poses]
    return np.array(rows, float).reshape(-1, 2)


def _mean(values: Floats | Bools | Sequence[float]) -> float | None:
    return float(np.mean(values)) if len(values) else None


def _percentile(values: Floats | Sequence[float], percent: float) -> float | None:
    return float(np.percentile(values, percent)) if len(values) else None
