"""What `ssp info` says of a recording or a map: facts for programs, and the same as text."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from statistics import median
from typing import Any

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.recording import Recording
from ssp_localization.core.site import SiteLayout
from ssp_localization.core.wording import counted, duration
from ssp_localization.models.radio_map import ExpectedError
from ssp_localization.survey.review.ground import MapReview
from ssp_localization.survey.review.quality import Place, Quality
from ssp_localization.survey.review.weak_places import ACCESS_POINT, VISIT, Revisit, tracking_error

Facts = dict[str, Any]  # JSON; None where something is unknown or does not apply


def map_facts(review: MapReview) -> Facts:
    radio_map = review.radio_map
    model, error = radio_map.model, radio_map.expected_error
    return {
        "model": model.name,
        "kind": model.kind,
        "scans": radio_map.scan_count,
        "positions": len(model.positions),
        "access_points": len(model.bssids) or None,
        "distrusted": list(model.distrusted),
        **_ground(radio_map.frame, model.positions, model.floors),
        **_error_facts(error),
        "revisit": [_row(place) for place in review.weak_places],
        "settings": dict(radio_map.settings),
        **{name: value or None for name, value in asdict(radio_map.origin).items()},
    }


def recording_facts(recording: Recording, quality: Quality | None) -> Facts:
    if not recording.samples:
        return {"scans": 0}
    runs, scans = recording.runs(), recording.scans
    spans = (np.ptp(s) for run in runs if len(s := run.stamps[np.isfinite(run.stamps)]))
    return {
        "kind": recording.kind,
        "scans": len(recording),
        "with_pose": sum(sample.pose is not None for sample in recording),
        "with_odometry": sum(sample.odometry is not None for sample in recording),
        "runs": len(runs),
        "duration": float(sum(spans)),
        "devices": sorted({scan.device for scan in scans} - {""}),
        "access_points": len({b for scan in scans for b in scan.bssids}) or None,
        **_ground(recording.frame, recording.positions, recording.floors),
        **(_quality_facts(quality) if quality else {}),
    }


def layout_facts(layout: SiteLayout) -> Facts:
    if not layout:
        return {}
    rooms, points = sorted({room.name for room in layout.rooms}), [p.name for p in layout.points]
    return {"site": {"plans": len(layout.plans), "rooms": rooms, "points": points}}


def _error_facts(error: ExpectedError | None) -> Facts:
    return {
        "expected_error": error and asdict(error),
        "tracking_error": error and tracking_error(error.mean),
    }


def _ground(frame: str, positions: Floats, floors: Ints) -> Facts:
    known = positions[~np.isnan(positions).any(axis=1)]
    return {
        "frame": frame or None,
        "extent": [known.min(axis=0).tolist(), known.max(axis=0).tolist()] if len(known) else None,
        "floors": sorted(set(floors.tolist()) - {NO_FLOOR}),
    }


def _quality_facts(quality: Quality) -> Facts:
    drift = quality.drift
    return {
        "usable_scans": quality.usable_scans,
        "points": [_row(place) for place in quality.places],
        "plan": {"waypoints": quality.planned, "gaps": quality.gaps} if quality.planned else None,
        **_error_facts(quality.expected_error),
        "drift": {"verdict": quality.loops or str(drift), **asdict(drift)},
        "revisit": [_row(place) for place in quality.revisit],
    }


def _row(place: Place | Revisit) -> Facts:
    row = place._asdict() | {"floor": None if place.floor == NO_FLOOR else place.floor}
    return {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in row.items()}


def worded(facts: Facts) -> dict[str, str]:
    """The facts that fit a line, by their labels."""
    return {
        name.replace("_", " ").capitalize(): _WORDING.get(name, str)(value)
        for name, value in facts.items()
        if value not in (None, []) and name != "revisit"
    }


def weak_places(facts: Facts) -> dict[str, list[Facts]]:
    """Under a heading that says what would help."""
    headings = {VISIT: "Visit again", ACCESS_POINT: "Add an access point near"}
    groups: dict[str, list[Facts]] = {}
    for place in facts.get("revisit", ()):
        groups.setdefault(headings[place["needs"]], []).append(place)
    return groups


def as_text(facts: Facts, each_point: bool = False) -> str:
    lines = [f"{label:<16}{text}" for label, text in worded(facts).items()]
    for heading, places in weak_places(facts).items():
        lines += "", f"{heading}:", *(f"  {_where(p)}  {p['reason']}" for p in places)
    if each_point and "points" in facts:
        lines += "", *_point_table(facts["points"])
    return "\n".join(lines)


def _points_text(points: list[Facts]) -> str:
    text = f"{len(points):,}, with {_span(p['scans'] for p in points)} scans"
    if any(point["access_points"] for point in points):
        text += f" and {_span(p['access_points'] for p in points)} access points"
    return f"{text} each"


def _site_text(site: Facts) -> str:
    counts = site["plans"], len(site["rooms"]), len(site["points"])
    return ", ".join(map(counted, counts, ("floor plan", "room", "named point")))


def _span(counts: Iterable[int]) -> str:
    ordered = sorted(counts)
    low, high = ordered[0], ordered[-1]
    return f"{low}" if low == high else f"{low} to {high} (median {median(ordered):.0f})"


def _where(place: Facts) -> str:
    floor = "" if place["floor"] is None else f"  floor {place['floor']}"
    return f"x {place['x']:8.2f}  y {place['y']:8.2f}{floor}"


def _point_table(points: list[Facts]) -> Iterator[str]:
    yield f"{'Point':<{len(_where(points[0])) + 2}}  Scans  Access points  Expected error"
    for point in points:
        error = "" if point["error"] is None else f"{point['error']:14.2f} m"
        yield f"  {_where(point)}{point['scans']:7}{point['access_points']:15}{error}"


_WORDING: dict[str, Any] = {
    "duration": duration,
    "devices": lambda names: ", ".join(map(repr, names)),
    "floors": lambda floors: ", ".join(map(str, floors)),
    "extent": lambda box: "x {0:.1f} to {2:.1f} m, y {1:.1f} to {3:.1f} m".format(*box[0], *box[1]),
    "expected_error": lambda errors: str(ExpectedError(**errors)),
    "tracking_error": "about {:.1f} m while driving with odometry".format,
    "site": _site_text,
    "distrusted": ", ".join,
    "surveys": ", ".join,
    "warnings": "; ".join,
    "settings": lambda settings: ", ".join(f"{key} {value}" for key, value in settings.items()),
    "plan": "{gaps} of {waypoints} waypoints lack scans".format_map,
    "points": _points_text,
    "drift": "{verdict}".format_map,
}
