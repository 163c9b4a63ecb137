"""A study's figures, after the paper's. Colour and marker tell the method, dashes its variant."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ssp_localization.core.places import group_scans
from ssp_localization.evaluation.plots import (
    NO_FIX_COLOUR,
    TRUTH_COLOUR,
    WALL_COLOUR,
    draw_cdf,
    legend_above,
    new_figure,
    typeset,
)
from ssp_localization.evaluation.study.experiments import (
    ADAPTIVE,
    ADAPTIVE_ALONE,
    ADAPTIVE_ODOMETRY,
    DESCRIPTIONS,
    HISTORY_ERRORS,
    PAPER_WINDOWS,
    SIGMAS,
    TRACKERS,
    WITH,
    WITHOUT,
    Study,
)
from ssp_localization.evaluation.study.seeds import Repeats, Seeds, label, methods_of
from ssp_localization.evaluation.study.styles import style_of
from ssp_localization.tracking.windows import WINDOWS

WIDTH = 7.16  # inches: both columns of an IEEE page

Panel = Mapping[tuple[str, str], Repeats]  # curves by method and variant

_SIGMA = "\N{GREEK SMALL LETTER SIGMA}"
_SIGMAS = {k: f"{_SIGMA} = {k:g} d_max" for k in SIGMAS}
_ERRORS = {error: f"E = {error:g} d_max" for error in HISTORY_ERRORS}
_DASHES: dict[str, Any] = {
    WITHOUT: "--",
    WITH: "-",
    ADAPTIVE_ALONE: ":",
    ADAPTIVE: "-.",
    ADAPTIVE_ODOMETRY: (0, (6, 1.5, 1, 1.5, 1, 1.5)),
    **dict(zip(_SIGMAS.values(), (":", "-", "--", "-."), strict=True)),
    **dict(zip(_ERRORS.values(), ("-", "--", "-.", ":"), strict=True)),
}
_SHARE = "Scans within it (%)"


def methods(sites: Mapping[str, Seeds]) -> Figure:
    """Each method's mean error and its confidence interval, with a panel for each site."""
    rows = methods_of(sites)
    figure, panels = new_figure(
        max(WIDTH, 3 + len(sites)),
        0.18 * len(rows) + 0.9,
        len(sites),
        margins=(2.9, 0.5, 0.15, 0.3),
    )
    for axes, (site, results) in zip(panels, sites.items(), strict=True):
        for row, method in enumerate(rows):
            if repeats := results.methods.get(method):
                style = style_of(method[0])
                axes.plot(repeats.interval, [row, row], color=style["color"], lw=1.5)
                axes.plot(repeats.mean, row, **style)
        names = [typeset(label(*method)) if axes is panels[0] else "" for method in rows]
        axes.set_yticks(range(len(rows)), names)
        axes.set(xlabel="Mean error (m)", xlim=(0, None), ylim=(len(rows) - 0.5, -0.5))
        axes.set_title(typeset(site) if len(sites) > 1 else "", fontsize=10)
    return figure


def all_models(results: Seeds) -> Figure:
    """With the study's first tracker."""
    _, alone, tracked, _ = TRACKERS[results.first.trackers[0]]
    return _cdf({(m, v): each[v] for m, each in results.accuracy.items() for v in (alone, tracked)})


def baselines(results: Seeds) -> Figure:
    return _cdf({(method, ""): repeats for method, repeats in results.baselines.items()})


def accuracy(results: Seeds) -> Figure:
    return _cdfs({m: {(m, v): r for v, r in each.items()} for m, each in results.accuracy.items()})


def windows(results: Seeds, model: str) -> Figure:
    grid = results.windows[model]
    return _cdfs(
        {f"{model}, {w}": {(model, _SIGMAS[k]): grid[w, k] for k in SIGMAS} for w in PAPER_WINDOWS}
    )


def history(results: Seeds) -> Figure:
    return _cdfs(
        {m: {(m, _ERRORS[e]): r for e, r in each.items()} for m, each in results.history.items()}
    )


def window_shapes(study: Study) -> Figure:
    figure, panels = _grid(PAPER_WINDOWS, "Window")
    distance = np.linspace(0, 5 * study.d_max, 500)
    for axes, window in zip(panels, PAPER_WINDOWS, strict=True):
        for k, name in _SIGMAS.items():
            weight = np.exp(WINDOWS[window](distance, k * study.d_max))
            axes.plot(distance, weight, color=TRUTH_COLOUR, lw=1.1, ls=_DASHES[name], label=name)
        axes.set(xlabel="Distance D (m)", xlim=(0, distance[-1]), ylim=(-0.02, 1.05))
    legend_above(figure, panels[0].lines)
    return figure


def window_maps(study: Study) -> Figure:
    """The windows over the reference points around the middle one of the largest floor."""
    survey = study.survey.usable()
    points = group_scans(survey.positions, survey.floors, study.fit_settings.spacing)
    floors, sizes = np.unique(points.floors, return_counts=True)
    places = points.positions[points.floors == floors[sizes.argmax()]]
    previous = places[np.linalg.norm(places - places.mean(axis=0), axis=1).argmin()]
    offsets, spacing = places - previous, study.fit_settings.spacing
    offsets = offsets[np.abs(offsets).max(axis=1) < 6 * max(study.d_max, spacing)]
    distance = np.linalg.norm(offsets, axis=1)
    width, height = np.ptp(offsets, axis=0) + 2 * spacing
    row_height = float(np.clip(1.35 * height / width, 0.6, 2.2)) + 0.6
    figure, panels = new_figure(WIDTH, 2 * row_height, 4, 2, margins=(0.45, 0.5, 0.85, 0.3))
    figure.subplots_adjust(wspace=0.3, hspace=0.55 / (row_height - 0.6))
    size = float(np.clip((85 * spacing / max(width, height)) ** 2, 2, 30))
    for axes, (k, window) in zip(panels, product((1, 2), PAPER_WINDOWS), strict=True):
        weight = np.exp(WINDOWS[window](distance, k * study.d_max))
        dots = axes.scatter(*offsets.T, c=weight, s=size, lw=0, vmin=0, vmax=1)
        axes.plot(0, 0, "*", color=NO_FIX_COLOUR, ms=7)
        axes.set_title(f"{window}, {_SIGMA} = {k * study.d_max:.3g} m", fontsize=9)
        axes.set_aspect("equal", "datalim")
    figure.supxlabel("Metres from the previous position (star)", fontsize=10)
    bar = figure.add_axes((0.9, 0.25, 0.015, 0.6))
    figure.colorbar(dots, cax=bar, label="Window").outline.set_visible(False)
    return figure


def times(results: Seeds) -> Figure:
    figure, (axes,) = new_figure(WIDTH, 3.0, margins=(0.7, 0.35, 0.15, 0.05))
    for slot, (model, timing) in enumerate(results.timings.items()):
        colour = style_of(model)["color"]
        axes.bar(slot - 0.2, timing.without_ssp, 0.36, color="white", ec=colour, hatch="////")
        bar = axes.bar(slot + 0.2, timing.with_ssp, 0.36, color=colour, ec=colour)
        axes.bar_label(bar, [f"{timing.added_percent:+.0f}%"], fontsize=9, padding=2)
    axes.set_xticks(range(len(results.timings)), list(map(typeset, results.timings)))
    axes.set_ylabel("Time per scan (ms)")
    axes.margins(y=0.12)
    hatched = Patch(fc="white", ec=WALL_COLOUR, hatch="////", label="no window")
    legend_above(figure, [hatched, Patch(color=WALL_COLOUR, label="window")])
    return figure


def _cdf(curves: Panel) -> Figure:
    figure, (axes,) = new_figure(WIDTH, 4.6, margins=(0.6, 0.5, 0.15, 0.05))
    _draw(axes, curves, _reach(curves.values()))
    axes.set_ylabel(_SHARE)
    names = dict.fromkeys(method for method, _ in curves)
    key = [Line2D([], [], lw=1.1, label=name, **style_of(name)) for name in names]
    legend_above(figure, key + _variant_key([curves]))
    return figure


def _cdfs(groups: Mapping[str, Panel]) -> Figure:
    """A panel for each title, on one scale."""
    figure, panels = _grid(list(groups), _SHARE)
    reach = _reach(repeats for curves in groups.values() for repeats in curves.values())
    for axes, curves in zip(panels, groups.values(), strict=True):
        _draw(axes, curves, reach)
    legend_above(figure, _variant_key(groups.values()))
    return figure


def _grid(titles: Sequence[str], quantity: str) -> tuple[Figure, list[Any]]:
    """Panels that share their vertical scale."""
    columns = math.ceil(math.sqrt(len(titles)))
    rows = math.ceil(len(titles) / columns)
    figure, panels = new_figure(
        WIDTH, 2.3 * rows + 0.4, columns, rows, margins=(0.6, 0.5, 0.15, 0.3)
    )
    figure.subplots_adjust(wspace=0.12, hspace=0.5)
    for axes in panels[len(titles) :]:
        axes.remove()
    for number, (axes, title) in enumerate(zip(panels, titles, strict=False)):
        axes.set_title(typeset(title), fontsize=10)
        axes.set_ylabel("" if number % columns else quantity)
        axes.tick_params(labelleft=not number % columns)
    return figure, panels[: len(titles)]


def _reach(curves: Iterable[Repeats]) -> float:
    """In metres. From the median, since a variant that lost the track would squeeze the others."""
    return 1.5 * float(np.median([repeats.average("p95") or 0.1 for repeats in curves]))


def _draw(axes: Any, curves: Panel, reach: float) -> None:
    for number, ((method, variant), repeats) in enumerate(curves.items()):
        style = style_of(method) | {"ls": _DASHES.get(variant, "-"), "lw": 1.1}
        style["markevery"] = 0.2 * (number + 0.5) / len(curves), 0.2  # so they seldom overlap
        draw_cdf(axes, repeats.errors, reach, label=f"{method} {variant}".strip(), **style)


def _variant_key(panels: Iterable[Panel]) -> list[Line2D]:
    variants = dict.fromkeys(variant for curves in panels for _, variant in curves if variant)
    return [
        Line2D([], [], color=TRUTH_COLOUR, lw=1.1, ls=_DASHES[v], label=DESCRIPTIONS.get(v, v))
        for v in variants
    ]
