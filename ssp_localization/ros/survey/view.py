"""A survey's progress in RViz."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from visualization_msgs.msg import Marker

from ssp_localization.core.arrays import Floats
from ssp_localization.core.colours import ERROR, LEVEL
from ssp_localization.core.pose import Pose
from ssp_localization.core.scan import normalize_bssid
from ssp_localization.ros import markers
from ssp_localization.ros.heat_map import heat_map
from ssp_localization.ros.survey.parameters import SurveyParameters
from ssp_localization.ros.survey.status import tally
from ssp_localization.survey.recording.recorder import Recorder
from ssp_localization.survey.review.coverage import SQUARE, Coverage, Point
from ssp_localization.survey.review.quality import Place, Quality, Revisit
from ssp_localization.survey.review.weak_places import VISIT

_PROGRESS = {  # colours that colour-blind people tell apart
    "to do": (0.6, 0.6, 0.6, 1.0),
    "begun": (0.9, 0.62, 0.0, 1.0),
    "complete": (0.0, 0.45, 0.7, 1.0),
}
_REVISIT = (0.84, 0.1, 0.1, 0.5)


def draw(
    recorder: Recorder,
    review: Quality | None,
    robot: Pose | None,
    frame: str,
    settings: SurveyParameters,
) -> Iterator[Any]:
    """The markers of the floor that is being surveyed."""
    coverage = recorder.coverage
    visited = [point for point in coverage.points if point.floor == settings.floor]
    shown = [*coverage.waypoints, *(point for point in visited if point.index is None)]
    for stage, (name, color) in enumerate(_PROGRESS.items()):
        here = [p for p in shown if (p.scans > 0) + (p.scans >= settings.scans_needed) == stage]
        yield _dots(name, frame, _positions(here), 0.25, color)

    bssid, tile = _access_point(coverage, settings), max(coverage.spacing, SQUARE)
    levels = np.array([point.level(bssid) for point in visited])
    yield heat_map("access point", frame, _positions(visited), levels, LEVEL, tile, -0.05)

    places = [p for p in review.places if p.floor == settings.floor] if review else []
    weak = review.revisit if review else ()
    revisit = [p for p in weak if p.floor == settings.floor and p.needs == VISIT]
    errors = np.array([place.error for place in places])
    yield heat_map("expected error", frame, _positions(places), errors, ERROR, tile, -0.04)
    yield _dots("visit again", frame, _positions(revisit), 0.7, _REVISIT)
    yield markers.robot("robot", frame, robot, markers.BLUE)
    around = _positions(shown or [robot or Pose(0.0, 0.0)])
    text = f"{recorder.state()[0]}: {tally(recorder).replace('; ', ', ')}"
    yield markers.title("status", frame, text, around)


def _access_point(coverage: Coverage, settings: SurveyParameters) -> str:
    widest = max(coverage.access_points, key=coverage.access_points.__getitem__, default="")
    return normalize_bssid(settings.access_point) or widest


def _positions(points: Iterable[Point | Place | Revisit | Pose]) -> Floats:
    return np.array([(point.x, point.y) for point in points], float).reshape(-1, 2)


def _dots(name: str, frame: str, positions: Floats, size: float, color: markers.Color) -> Any:
    if not len(positions):
        return markers.erased(name, frame)
    dots = markers.marker(name, frame, Marker.SPHERE_LIST, size, color)
    dots.points = markers.points(positions[: markers.MAX_DOTS], 0.1)
    return dots
