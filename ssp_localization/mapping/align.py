"""The rigid motion between two frames, found from positions that are known in both."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.errors import SspError
from ssp_localization.core.places import as_complex, as_pairs
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording
from ssp_localization.mapping.agreement import LIMIT, Fixes, agreeing, places_along
from ssp_localization.mapping.rigid import (
    Motion,
    agreement,
    fit_motion,
    fit_motion_robustly,
    radius,
)
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.tracking.localizer import locate
from ssp_localization.tracking.settings import LocalizerSettings

USUAL_MISS, LEAST_MISS = 1.5, 0.5  # m: the usual and the least error of a position from Wi-Fi
PLACE = 4.0  # m: positions in one square of this width share their error
FEWEST_PLACES = 4
MAX_DEVIATION = 0.75  # m that an alignment may add, or half of the map's own error if that is more


@dataclass(frozen=True)
class Offset:
    """A rigid motion that takes some positions onto others, and how well they pin it down."""

    motion: Motion
    centre: complex  # m: the mean of the positions that were aligned
    radius: float  # m: their spread about that centre
    places: int  # how many separate places they cover
    distance: float  # m that it moves them, on average
    before: float  # m: the median distance from fix to pose before the alignment
    after: float  # m: the same after it
    left_out: tuple[tuple[float, float], ...] = ()  # s: spans whose poses the scans contradict

    def __call__(self, positions: Floats) -> Floats:
        """Move [..., (x, y)]."""
        return as_pairs(self.motion(as_complex(positions)))

    def deviation(self, positions: Floats) -> float:
        """The mean error in metres that it adds to these [..., (x, y)]; infinite if unknown."""
        if self.places < FEWEST_PLACES or self.after > self.radius / 2:
            return math.inf
        levers = abs(as_complex(positions) - self.centre) / self.radius
        return float(np.mean(max(self.after, LEAST_MISS) * np.sqrt((2 + levers**2) / self.places)))

    def apart_from(self, other: Offset) -> float:
        """The metres by which two motions differ, on the ground where the other was found."""
        around = other.centre + other.radius * np.array([1, 1j, -1, -1j])
        return float(abs(self.motion(around) - other.motion(around)).mean())

    @property
    def note(self) -> str:
        """What was left out; empty if nothing was."""
        spans = _in_words(self.left_out)
        return spans and f"left out the poses {spans}, which the scans contradict"

    @property
    def is_clear(self) -> bool:
        """Whether the two frames differ by more than chance or a bias of the radio explains."""
        chance = 3 * self.deviation(as_pairs(np.array(self.centre + self.radius)))
        return self.distance > max(chance, USUAL_MISS) and self.after < 0.75 * self.before

    def __str__(self) -> str:
        centre, shift = self.centre, self.motion(np.array(self.centre)) - self.centre
        return (
            f"a turn of {math.degrees(self.motion.angle):.1f} degrees about ({centre.real:.1f}, "
            f"{centre.imag:.1f}) and a shift of ({shift.real:.2f}, {shift.imag:.2f}) m"
        )


def find_offset(source: Floats, target: Floats) -> Offset | None:
    """Robustly, from [pair, (x, y)] in metres. Pairs with NaN are skipped; None if none is left."""
    start, end = as_complex(source), as_complex(target)
    known = np.isfinite(start + end)
    if not known.any():
        return None
    start, end = start[known], end[known]
    motion = fit_motion_robustly(start, end, USUAL_MISS)
    for _ in range(5):
        misses = motion(start) - end
        weights = agreement(misses, max(float(np.median(abs(misses))), LEAST_MISS))
        motion = fit_motion(start, end, weights)
    moved, agreeing = motion(start), start[weights >= np.median(weights) / 2]
    return Offset(
        motion,
        complex(agreeing.mean()),
        radius(agreeing),
        len(np.unique(np.round((agreeing - agreeing[0]) / PLACE))),
        float(abs(moved - start).mean()),
        float(np.median(abs(start - end))),
        float(np.median(abs(moved - end))),
    )


def align(radio_map: RadioMap, run: Recording, settings: LocalizerSettings | None = None) -> Offset:
    """The motion from a map's frame to that of a run's poses. Raises if the run leaves it open."""
    from ssp_localization.mapping.slam.solve import is_raw_odometry  # SciPy is slow to import

    if is_raw_odometry(run) or not any(sample.pose for sample in run):
        raise SspError(f"{run.source} needs poses in the new frame, such as AMCL's, not odometry")
    settings = settings or LocalizerSettings()
    run = run.at_base(settings.antenna)
    # Walls belong to the old frame's SLAM map, and faulty odometry must not bend the fixes.
    wifi_only = LocalizerSettings(max_speed=settings.max_speed, odometry=False)
    fixes = Fixes.of(list(locate(replace(radio_map, walls={}), run, wifi_only, smooth=True)))
    poses = np.array(
        [complex(*s.pose.carrying(settings.antenna)[:2]) if s.pose else np.nan for s in run]
    )
    rows = np.flatnonzero(fixes.tracking & np.isfinite(poses))
    parts = _agreeing_parts(
        fixes.positions[rows], fixes.variances[rows], poses[rows], run.floors[rows]
    )
    offset, agrees = next(parts, (None, np.zeros(0, bool)))

    expected = radio_map.expected_error
    error = offset.deviation(radio_map.model.positions) if offset else math.inf
    left_out = _spans(run.stamps[rows], ~agrees) if offset else ()
    rival, _ = next(parts, (None, None))
    if offset and rival and (apart := offset.apart_from(rival)) > USUAL_MISS:
        raise SspError(
            f"the poses of {run.source} fit two frames that lie {apart:.0f} m apart, as when AMCL "
            f"jumps: one {_in_words(left_out)}, and one for the rest; record a drive during which "
            "the poses are right throughout"
        )
    if offset is None or error > max(MAX_DEVIATION, expected.median / 2 if expected else 0):
        found = f"would add {error:.1f} m of error" if error < math.inf else "is not pinned down"
        raise SspError(
            f"the motion to the frame of {run.source} {found}; drive further over mapped ground, "
            "with a turn, and check that the poses are right"
        )
    return replace(offset, left_out=left_out)


def _agreeing_parts(
    fixes: Floats, variances: Floats, poses: Floats, floors: Ints
) -> Iterator[tuple[Offset, Bools]]:
    """The motion that most of a drive agrees on, with its scans; then the same for what is left."""
    if not len(poses):
        return
    places, is_left = places_along(poses, floors), np.ones(len(poses), bool)

    def fitted(used: Bools) -> Offset | None:
        """A stop counts as one place, however many scans it has."""
        counts = np.bincount(places[used])
        means = (
            np.bincount(places[used], part)[counts > 0] / counts[counts > 0]
            for each in (fixes, poses)
            for part in (each[used].real, each[used].imag)
        )
        return find_offset(*np.reshape(list(means), (2, 2, -1)).transpose(0, 2, 1))

    while offset := fitted(is_left):
        misses = offset.motion(fixes) - poses
        objects = abs(misses) ** 2 > LIMIT * variances
        agrees = is_left & agreeing(places, misses, variances, is_left, objects)
        offset = fitted(agrees)
        if offset is None or offset.deviation(as_pairs(np.array(offset.centre))) == math.inf:
            return
        yield offset, agrees
        is_left = is_left & ~agrees


def _spans(stamps: Floats, chosen: Bools) -> tuple[tuple[float, float], ...]:
    """The first and last stamp of each stretch of chosen scans."""
    edges = np.flatnonzero(np.diff(np.r_[0, chosen, 0])).reshape(-1, 2)
    return tuple((float(stamps[start]), float(stamps[end - 1])) for start, end in edges)


def _in_words(spans: tuple[tuple[float, float], ...]) -> str:
    return " and ".join(f"from {first:.0f} to {last:.0f} s" for first, last in spans[:5])


def moved_map(radio_map: RadioMap, offset: Offset, frame: str = "") -> RadioMap:
    return replace(
        radio_map,
        model=radio_map.model.moved(offset),
        rooms=radio_map.rooms.moved(offset),
        walls={floor: walls.moved(offset) for floor, walls in radio_map.walls.items()},
        frame=frame or radio_map.frame,
        origin=replace(radio_map.origin, alignments=radio_map.origin.alignments + 1),
    )


def moved_survey(survey: Recording, offset: Offset, frame: str = "") -> Recording:
    motion = Pose(offset.motion.shift.real, offset.motion.shift.imag, offset.motion.angle)
    samples = tuple(s._replace(pose=s.pose and motion.compose(s.pose)) for s in survey)
    return replace(survey, samples=samples, frame=frame or survey.frame)
