"""An evaluation as files: metrics.json, settings.yaml and a self-contained report.html."""

from __future__ import annotations

import base64
import io
import json
import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import yaml
from matplotlib.figure import Figure

from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.site import SiteLayout
from ssp_localization.evaluation import plots
from ssp_localization.evaluation.metrics import Comparison, Evaluation
from ssp_localization.evaluation.summary import (
    status_shares,
    summary_line,
    summary_rows,
    worded_changes,
)
from ssp_localization.formats.atomic import atomic_write, head
from ssp_localization.formats.occupancy import OccupancyMap

METRICS, SETTINGS, REPORT = FILES = ("metrics.json", "settings.yaml", "report.html")

_SIGNATURES = {
    METRICS: rb'"ellipse_coverage":',
    SETTINGS: rb"(?m)^(map:\n  model|input:\n  estimates|evaluator:\n  (?!ros__))",
    REPORT: rb"<title>Wi-Fi localization: ",
}
_WORST_SCANS = 5
_MOST_REASONS = 5


def write_report(
    folder: str | Path,
    evaluation: Evaluation,
    occupancy: OccupancyMap | None = None,
    layout: SiteLayout | None = None,
) -> Path:
    """Write the three files, the figures first; return the path of the page."""
    folder = Path(folder)
    _, *baselines = evaluation.comparisons.items()
    figures = asdict(evaluation.metrics)
    figures["access_points"] = evaluation.changes and asdict(evaluation.changes)
    figures["baselines"] = {label: asdict(method.metrics) for label, method in baselines}
    _write(folder / METRICS, json.dumps(figures, indent=2) + "\n")
    settings = {section: dict(values) for section, values in evaluation.settings.items()}
    _write(folder / SETTINGS, yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))
    _write(folder / REPORT, _page(evaluation, occupancy, layout))
    return folder / REPORT


def is_report(path: Path) -> bool:
    """Whether `write_report` wrote this one of its files."""
    return re.search(_SIGNATURES[path.name], head(path)) is not None


def _page(evaluation: Evaluation, occupancy: OccupancyMap | None, layout: SiteLayout | None) -> str:
    source = Path(__file__).with_name("report.html.j2").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    subject = evaluation.subject
    reasons = Counter(estimate.reason for estimate in subject.estimates if not estimate.pose)
    return template.render(
        evaluation=evaluation,
        summary=summary_line(evaluation),
        rows=summary_rows(evaluation),
        colours=plots.colours(evaluation),
        cdf=evaluation.has_truth and _image(plots.error_cdf(evaluation)),
        over_time=evaluation.has_truth and _image(plots.error_over_time(evaluation)),
        floors={
            "" if floor == NO_FLOOR else f"Floor {floor}": _image(figure)
            for floor, figure in plots.places(subject, occupancy, layout).items()
        },
        reasons=reasons.most_common(_MOST_REASONS),
        shares=status_shares(evaluation),
        changes=worded_changes(evaluation.changes),
        rooms=_rooms(subject),
        worst=_worst_scans(subject),
    )


def _rooms(subject: Comparison) -> list[dict[str, Any]]:
    """For each room: the fixes that name it, and how many of those truly in it do."""
    fixes = [
        (e.room, room)
        for e, room in zip(subject.estimates, subject.true_rooms, strict=True)
        if e.pose
    ]
    named, inside = Counter(named for named, _ in fixes), Counter(true for _, true in fixes)
    right = Counter(true for named, true in fixes if named == true)
    return [
        {"name": name, "named": named[name], "inside": inside[name], "right": right[name]}
        for name in sorted((named.keys() | inside.keys()) - {""})
    ]


def _worst_scans(subject: Comparison) -> list[dict[str, Any]]:
    rows = np.argsort(-subject.errors)[: min(_WORST_SCANS, subject.metrics.scored)]
    return [
        {"error": subject.errors[row], "truth": subject.truths[row], "fix": subject.estimates[row]}
        for row in rows
    ]


def _image(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _write(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode(errors="replace"))
