"""The report's figures. They use no pyplot, so they need no screen and keep no global state."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ssp_localization.core.arrays import Bools, Floats
from ssp_localization.core.colours import ERROR, STATUS, WALLS
from ssp_localization.core.estimate import Status
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.recording import end_to_end
from ssp_localization.core.site import SiteLayout
from ssp_localization.evaluation.metrics import Comparison, Evaluation
from ssp_localization.formats.occupancy import OccupancyMap
from ssp_localization.formats.site_plot import Backdrop, draw_scale

COLOURS = ("#0b63c5", "#e08a00", "#12957a", "#9451b8")  # the subject, then its baselines
TRUTH_COLOUR, NO_FIX_COLOUR, WALL_COLOUR = "#222b36", STATUS[Status.NO_FIX], WALLS
WIDTH = 10.8  # inches
MAX_FLOORS = 20

Margins = tuple[float, float, float, float]  # inches: left, bottom, right, top

_MAX_VECTOR_SCANS = 1500  # more are drawn as pixels, which keeps the file small


def colours(evaluation: Evaluation) -> list[str]:
    """One for each method. A baseline keeps its colour whichever others are shown."""
    by_first_word = {"No": COLOURS[1], "k-NN": COLOURS[2]}
    return [by_first_word.get(name.split(" ")[0], COLOURS[0]) for name in evaluation.comparisons]


def error_cdf(evaluation: Evaluation) -> Figure:
    figure, (axes,) = new_figure(WIDTH / 2, 3.9, margins=(0.6, 0.5, 0.15, 0.1))
    methods = evaluation.comparisons
    reach = 1.25 * max(method.metrics.p95 or 0.1 for method in methods.values())
    for (label, method), colour in zip(methods.items(), colours(evaluation), strict=True):
        width = 2.2 if method is evaluation.subject else 1.4
        draw_cdf(axes, method.sorted_errors, reach, color=colour, lw=width, label=label)
    axes.set_ylabel("Scans within it (%)")
    legend_above(figure, axes.lines)
    return figure


def draw_cdf(axes: Any, errors: Floats, reach: float, **style: Any) -> None:
    """Of sorted errors. A scan without a fix is within no distance, so its curve stays lower."""
    distances = np.linspace(0, reach, 400)
    within = np.searchsorted(errors, distances, side="right") / max(len(errors), 1)
    axes.plot(distances, 100 * within, **style)
    axes.set(xlim=(0, reach), ylim=(0, 101), xlabel="Error (m)")


def error_over_time(evaluation: Evaluation) -> Figure:
    figure, (axes,) = new_figure(WIDTH, 2.9, margins=(0.65, 0.5, 0.2, 0.35))
    for rank, (label, method) in enumerate(list(evaluation.comparisons.items())[:2]):
        times = _times(method)
        style: dict[str, Any] = {"lw": 0.8, "alpha": 0.6} if rank else {"lw": 1.2, "zorder": 3}
        style["color"] = colours(evaluation)[rank]
        line = _broken(np.column_stack([times, method.errors]), method)
        axes.plot(*line.T, ".-", ms=1.5, label=label, **style, **_bulk(method))
    subject = evaluation.subject
    if (lost := np.isnan(subject.estimated_positions[:, 0])).any():
        times = _times(subject)[lost]
        axes.plot(times, 0 * times, "|", ms=14, c=NO_FIX_COLOUR, label="No fix", **_bulk(subject))
    axes.set(xlabel="Time since the first scan (s)", ylabel="Error (m)", ylim=(0, None))
    axes.margins(x=0.005)
    _legend(axes)
    return figure


def places(
    subject: Comparison, occupancy: OccupancyMap | None, layout: SiteLayout | None = None
) -> dict[int, Figure]:
    """For each floor: the paths and, if there is ground truth, the error at each true position."""
    pairs = zip(subject.truths, subject.estimates, strict=True)
    floors = np.array([e.floor if t.floor == NO_FLOOR else t.floor for t, e in pairs], int)
    named = np.unique(floors[floors != NO_FLOOR]).tolist()[:MAX_FLOORS] or [NO_FLOOR]
    shown = {floor: (floors == floor) | (floors == NO_FLOOR) for floor in named}
    placed = np.isfinite(np.fmax(subject.true_positions, subject.estimated_positions)[:, 0])
    return {
        floor: _floor(subject, rows, Backdrop(floor, layout, occupancy))
        for floor, rows in shown.items()
        if placed[rows].any()
    }


def _floor(subject: Comparison, rows: Bools, backdrop: Backdrop) -> Figure:
    true = np.where(rows[:, None], subject.true_positions, np.nan)
    estimated = np.where(rows[:, None], subject.estimated_positions, np.nan)
    both = np.vstack([true, estimated])
    low, high = np.nanmin(both, axis=0), np.nanmax(both, axis=0)
    margin = 1.5 + 0.04 * (high - low).max()
    low, high = low - margin, high + margin
    width, height = high - low
    columns = 1 if np.isnan(true).all() else 2
    inches = float(np.clip(8.2 / columns * height / width + 0.9, 2.2, 6.0))
    figure, panels = new_figure(WIDTH, inches, columns, margins=(0.9, 0.5, 0.9, 0.35))
    if columns == 1:
        _draw_statuses(panels[0], subject, estimated)
    else:
        _draw_paths(panels[0], subject, true, estimated)
        _draw_errors(panels[1], subject, true, estimated)
    for axes in panels:
        backdrop.draw(axes, low, high)
        if backdrop:
            axes.grid(False)
        axes.set(xlabel="x (m)", aspect="equal")
        axes.ticklabel_format(useOffset=False, style="plain")
        axes.locator_params(nbins=5)
    panels[0].set_ylabel("y (m)")
    return figure


def _draw_statuses(axes: Any, subject: Comparison, estimated: Floats) -> None:
    """A scan without a fix is marked at its track's latest fix."""
    bulk = _bulk(subject)
    axes.plot(*_broken(estimated, subject).T, c=TRUTH_COLOUR, lw=0.5, alpha=0.6, **bulk)
    positions = np.empty_like(estimated)
    latest: dict[tuple[str, str], Floats] = {}
    for row, (estimate, track) in enumerate(zip(subject.estimates, subject.tracks, strict=True)):
        if estimate.pose:
            latest[track] = estimated[row]
        positions[row] = latest.get(track, np.nan)
    for status, colour in STATUS.items():
        chosen = positions[[estimate.status is status for estimate in subject.estimates]]
        if np.isfinite(chosen).any():
            marker = "x" if status is Status.NO_FIX else "."
            axes.plot(*chosen.T, marker, ms=6, c=colour, label=status.value.capitalize(), **bulk)
    _legend(axes)


def _draw_paths(axes: Any, subject: Comparison, true: Floats, estimated: Floats) -> None:
    bulk = _bulk(subject)
    axes.plot(*_broken(true, subject).T, ".-", ms=1, c=TRUTH_COLOUR, lw=1.3, label="True", **bulk)
    line = _broken(estimated, subject).T
    axes.plot(*line, ".-", ms=2.5, c=COLOURS[0], lw=0.7, alpha=0.8, label="Estimated", **bulk)
    _legend(axes)


def _draw_errors(axes: Any, subject: Comparison, true: Floats, estimated: Floats) -> None:
    order = np.argsort(subject.errors)[: subject.metrics.scored]  # the worst on top
    shades = ERROR.ramp(ERROR.shares(subject.errors[order]))
    axes.plot(*_broken(true, subject).T, c=TRUTH_COLOUR, lw=0.4, zorder=1, **_bulk(subject))
    axes.scatter(*true[order].T, c=shades, s=16, lw=0, zorder=2, **_bulk(subject))
    draw_scale(axes.figure, ERROR, cax=axes.inset_axes([1.03, 0, 0.03, 1]))
    if (lost := np.isnan(estimated[:, 0]) & ~np.isnan(true[:, 0])).any():
        axes.plot(*true[lost].T, "x", ms=5, c=NO_FIX_COLOUR, label="No fix", **_bulk(subject))
        _legend(axes)


def new_figure(
    width: float, height: float, columns: int = 1, rows: int = 1, *, margins: Margins
) -> tuple[Figure, list[Any]]:
    """With fixed margins, since measuring every label would double the time of drawing."""
    figure = Figure((width, height))
    left, bottom, right, top = margins
    figure.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height)
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in panels:
        axes.grid(color="#e6e9ee")
        axes.set_axisbelow(True)
        axes.tick_params(length=0, labelsize=9, labelcolor="#57606a")
        for spine in axes.spines.values():
            spine.set_color("#d0d7de")
    return figure, panels


def legend_above(figure: Figure, lines: Sequence[Any]) -> None:
    """In a band that is taken from the top of the panels, so that it covers no curve."""
    labels = [line.get_label() for line in lines]
    width, height = figure.get_size_inches()
    widest = 0.6 + 0.065 * max(map(len, labels))  # inches, with its line and the gap
    rows = math.ceil(len(labels) / max(width // widest, 1))
    figure.subplots_adjust(top=figure.subplotpars.top - (0.2 * rows + 0.05) / height)
    style = {"fontsize": 9, "frameon": False, "borderaxespad": 0, "columnspacing": 1.5}
    columns = math.ceil(len(labels) / rows)
    legend = figure.legend(lines, [" "] * len(lines), loc="upper center", ncol=columns, **style)
    for text, label in zip(legend.texts, labels, strict=True):
        text.set_text(typeset(label))  # afterwards, or a leading underscore would hide the entry


def typeset(name: str) -> str:
    """Nothing in a name is read as mathematics, except the paper's d_max."""
    return name.replace("$", r"\$").replace(" d_max", r" $d_\mathrm{max}$")


def _legend(axes: Any) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncol=5, frameon=False, borderaxespad=0)


def _bulk(method: Comparison) -> dict[str, Any]:
    return {"rasterized": len(method.estimates) > _MAX_VECTOR_SCANS}


def _times(method: Comparison) -> Floats:
    times = end_to_end((e.stamp for e in method.estimates), (t.run for t in method.truths))
    return times - next(filter(math.isfinite, times), 0.0)


def _broken(points: Floats, method: Comparison) -> Floats:
    """The points of a line through one track after another, with a gap between them."""
    numbers: dict[tuple[str, str], int] = {}
    tracks = np.array([numbers.setdefault(track, len(numbers)) for track in method.tracks], int)
    order = np.argsort(tracks, kind="stable")
    return np.insert(points[order], np.flatnonzero(np.diff(tracks[order])) + 1, np.nan, axis=0)
