"""How good a survey is, and where to go again."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.places import with_floors_apart
from ssp_localization.core.recording import Recording
from ssp_localization.core.scan import UNHEARD_DBM, Readings
from ssp_localization.core.wording import counted
from ssp_localization.formats.waypoints import Waypoints
from ssp_localization.mapping.calibration import held_out_errors
from ssp_localization.mapping.drift import Drift, find_drift
from ssp_localization.mapping.slam.result import Slam
from ssp_localization.mapping.slam.solve import close_loops, is_raw_odometry, only_odometry
from ssp_localization.models.radio_map import ExpectedError
from ssp_localization.survey.review.coverage import Coverage, Point
from ssp_localization.survey.review.weak_places import ACCESS_POINT, LISTED, ErrorField
from ssp_localization.survey.review.weak_places import Revisit as Revisit

FEWEST_ACCESS_POINTS = 3
LISTED_APART = 4.0  # m between the places that are listed for one reason


class Place(NamedTuple):
    x: float
    y: float
    floor: int
    scans: int
    access_points: int
    error: float  # m to expect there; NaN if unknown


@dataclass(frozen=True)
class Quality:
    usable_scans: int
    places: tuple[Place, ...]  # the reference points
    planned: int
    gaps: int  # waypoints that lack scans
    expected_error: ExpectedError | None
    drift: Drift
    revisit: tuple[Revisit, ...]
    loops: str = ""  # what closing them found, if the poses were raw odometry


def loops_closed(recording: Recording) -> Slam | None:
    """None unless its poses are raw odometry."""
    return close_loops(only_odometry(recording)) if is_raw_odometry(recording) else None


def review(
    survey: Recording,
    plan: Waypoints | None = None,
    floor: int | None = None,
    scans_needed: int = 1,
    slam: Slam | None = None,
) -> Quality:
    """Judge a survey, against a plan of `floor` (by default its last scan's) if there is one.

    Raw odometry is judged with its loops closed; pass `slam` if that was done already.
    """
    if plan and survey.frame not in ("", plan.frame):
        raise SspError(
            f"{survey.source} is in the frame {survey.frame!r}, but the plan in {plan.frame!r}"
        )
    slam = slam or loops_closed(survey)
    survey = (slam.survey if slam else survey).usable()
    problem = slam.problem() if slam else ""
    floor = survey.samples[-1].floor if floor is None else floor
    coverage = Coverage(survey, plan, floor, scans_needed)
    errors = np.full(len(survey), np.nan) if problem else held_out_errors(survey)
    expected = _summarize(errors[~np.isnan(errors)])
    field = None
    if expected:
        scans_at = with_floors_apart(survey.positions, survey.floors)
        field = ErrorField(scans_at, heard_levels(survey)[1], expected.mean, errors)
    places = _places(coverage.points, field)
    gaps = coverage.gaps.values()
    revisit = (
        *(field.weak_places() if field else ()),
        *_spread(_quiet(places) if coverage.access_points else ()),
        *_spread(_lacking(gap, scans_needed) for gap in gaps),
    )
    planned = len(coverage.waypoints)
    drift, loops = (Drift(), problem or str(slam)) if slam else (find_drift(survey), "")
    return Quality(len(survey), places, planned, len(gaps), expected, drift, revisit, loops)


def heard_levels(survey: Recording) -> tuple[tuple[str, ...], Any]:
    """The access points, and sparse [scan, access point] of their dB above UNHEARD_DBM."""
    readings = Readings.of(survey.scans)
    entries = (readings.level - UNHEARD_DBM).clip(1), (readings.scan, readings.column)
    shape = len(survey), len(readings.access_points)
    return readings.access_points.bssids, sparse.csr_matrix(entries, shape)


def _summarize(errors: Floats) -> ExpectedError | None:
    if not len(errors):
        return None
    return ExpectedError(float(errors.mean()), *np.percentile(errors, [50, 95]).tolist())


def _places(points: list[Point], field: ErrorField | None) -> tuple[Place, ...]:
    table = np.array([(point.x, point.y, point.floor) for point in points])
    places = with_floors_apart(table[:, :2], table[:, 2])
    errors = field.at(places).tolist() if field else [math.nan] * len(points)
    return tuple(
        Place(point.x, point.y, point.floor, point.scans, len(point.heard), error)
        for point, error in zip(points, errors, strict=True)
    )


def _quiet(places: Iterable[Place]) -> list[Revisit]:
    return [
        Revisit(p.x, p.y, p.floor, f"only {counted(p.access_points, 'access point')}", ACCESS_POINT)
        for p in sorted(places, key=lambda p: p.access_points)
        if p.access_points < FEWEST_ACCESS_POINTS
    ]


def _lacking(gap: Point, needed: int) -> Revisit:
    reason = f"{gap.scans} of {needed} scans" if gap.scans else "not surveyed"
    return Revisit(gap.x, gap.y, gap.floor, reason)


def _spread(candidates: Iterable[Revisit]) -> list[Revisit]:
    """The first few, each standing for its surroundings."""
    chosen: list[Revisit] = []
    for one in candidates:
        if all(o.floor != one.floor or math.dist(o[:2], one[:2]) > LISTED_APART for o in chosen):
            chosen.append(one)
        if len(chosen) == LISTED:
            break
    return chosen
