"""What the survey node says of itself, on ~/status and /diagnostics."""

from __future__ import annotations

import math
from typing import Any

from geometry_msgs.msg import Point

from ssp_localization.core.wording import counted
from ssp_localization.msg import SurveyStatus
from ssp_localization.ros.diagnostics import ERROR, OK, WARN, Health
from ssp_localization.survey.recording.recorder import Recorder
from ssp_localization.survey.review.quality import Quality
from ssp_localization.survey.review.reviewer import Reviewer
from ssp_localization.survey.review.weak_places import VISIT


def status_message(recorder: Recorder, review: Quality | None, **more: Any) -> Any:
    coverage, point = recorder.coverage, recorder.latest_point
    state, detail = recorder.state()
    revisit = review.revisit if review else ()
    error = review and review.expected_error
    return SurveyStatus(
        state=state,
        detail=detail,
        scans=recorder.handled,
        stored=recorder.stored,
        kept_out=recorder.kept_out.total(),
        kept_out_reasons=[reason.value for reason in recorder.kept_out],
        kept_out_counts=list(recorder.kept_out.values()),
        point_scans=point.scans if point else 0,
        point_access_points=len(point.heard) if point else 0,
        points=len(coverage.points),
        access_points=len(coverage.access_points),
        planned=len(coverage.waypoints),
        gaps=len(coverage.gaps),
        expected_error=error.mean if error else math.nan,
        revisit=[Point(x=float(place.x), y=float(place.y)) for place in revisit],
        revisit_reasons=[f"{place.reason}; needs {place.needs}" for place in revisit],
        **more,
    )


def tally(recorder: Recorder) -> str:
    coverage = recorder.coverage
    parts = [f"{counted(recorder.stored, 'scan')} at {counted(len(coverage.points), 'point')}"]
    if coverage.waypoints:
        parts.append(f"{len(coverage.gaps)} of {len(coverage.waypoints)} waypoints to go")
    parts += (f"{count} kept out ({reason.value})" for reason, count in recorder.kept_out.items())
    return "; ".join(parts)


def recording_health(recorder: Recorder) -> Health:
    state, detail = recorder.state()
    values = {f"kept out: {reason.value}": count for reason, count in recorder.kept_out.items()}
    level = ERROR if recorder.error else WARN if recorder.trouble else OK
    message = f"{state}: {detail}" if detail else state
    return Health(level, message, {"stored": recorder.stored, **values})


def quality_health(reviewer: Reviewer) -> Health | None:
    review = reviewer.quality
    if reviewer.problem:
        return Health(WARN, reviewer.problem)
    if review is None:
        return None
    if review.drift.found:
        return Health(WARN, str(review.drift))
    error = review.expected_error
    message = f"expected error {error.mean:.2f} m" if error else "no expected error so far"
    message = "; ".join(filter(None, [message, review.loops]))
    visits = sum(place.needs == VISIT for place in review.revisit)
    return Health(OK, message, {"places to visit again": visits})
