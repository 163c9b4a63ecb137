"""A study's tables for reading. Errors are over all scans, so declining a scan earns nothing."""

from __future__ import annotations

import math
from collections.abc import Mapping

from ssp_localization.evaluation.study.experiments import (
    HISTORY_ERRORS,
    PAPER_WINDOWS,
    SIGMAS,
    TRACKERS,
)
from ssp_localization.evaluation.study.markup import Table
from ssp_localization.evaluation.study.seeds import Repeats, Seeds, label, methods_of

METHODS_CAPTION = (
    "Each figure is the mean error over all scans, with its 95% confidence interval. A scan "
    "without a fix is scored at the method's latest fix."
)


def caption(results: Seeds) -> str:
    """How to read the errors in the tables of one site."""
    text, count = "Errors are the mean ± standard deviation over all scans", len(results.studies)
    if count == 1:
        return f"{text}."
    return f"{text}, averaged over {count} seeds (in brackets: the mean's deviation between seeds)."


def method_table(sites: Mapping[str, Seeds]) -> Table:
    """Every method on every site. Only sites with several floors get a column for the floor."""
    methods = methods_of(sites)
    columns = {"Method": [label(*method) for method in methods]}
    for name, results in sites.items():
        found = [results.methods.get(method) for method in methods]
        site = f"{name}: " if len(sites) > 1 else ""
        columns[f"{site}error (m)"] = [_interval(r) if r else "" for r in found]
        if results.has_floors:
            columns[f"{site}right floor"] = [_percent(r.right_floor) if r else "" for r in found]
    header = [title if len(sites) > 1 else title.capitalize() for title in columns]
    return Table(header, list(zip(*columns.values(), strict=True)))


def accuracy_table(results: Seeds, tracker: str) -> Table:
    """What one tracker's window gains for each model."""
    name, alone, tracked, _ = TRACKERS[tracker]
    rows = []
    for model, variants in results.accuracy.items():
        before, after = variants[alone], variants[tracked]
        rows.append([model, _error(before), _error(after), _gain(before, after), _fixes(after)])
    return Table((f"Model, with {name}", "No window (m)", "Window (m)", "Gain", "Fixes"), rows)


def baseline_table(results: Seeds) -> Table:
    rows = [[method, _error(r), _fixes(r)] for method, r in results.baselines.items()]
    return Table(("Method", "Error (m)", "Fixes"), rows)


def window_table(results: Seeds, model: str) -> Table:
    grid = results.windows[model]
    rows = [[f"{k:g}", *(_error(grid[window, k]) for window in PAPER_WINDOWS)] for k in SIGMAS]
    return Table(("sigma / d_max", *PAPER_WINDOWS), rows)


def history_table(results: Seeds) -> Table:
    rows = [[model, *map(_error, errors.values())] for model, errors in results.history.items()]
    return Table(("Model", *(f"E = {error:g} d_max" for error in HISTORY_ERRORS)), rows)


def time_table(results: Seeds) -> Table:
    rows = [
        [model, f"{t.without_ssp:.3f}", f"{t.with_ssp:.3f}", f"{t.added_percent:.0f}"]
        for model, t in results.timings.items()
    ]
    name = TRACKERS[results.first.trackers[0]].name
    return Table((f"Model, with {name}", "No window (ms)", "Window (ms)", "Added (%)"), rows)


def _error(repeats: Repeats) -> str:
    spread = "" if repeats.spread is None else f" ({repeats.spread:.2f})"
    return f"{repeats.mean:.2f} ± {repeats.deviation:.2f}{spread}"


def _interval(repeats: Repeats) -> str:
    low, high = repeats.interval
    return f"{repeats.mean:.2f}" + ("" if math.isnan(high) else f" ({low:.2f} to {high:.2f})")


def _gain(before: Repeats, after: Repeats) -> str:
    return f"{round(100 * (1 - after.mean / before.mean))}%" if before.mean else "n/a"


def _fixes(repeats: Repeats) -> str:
    return _percent(repeats.average("fix_rate") or 0.0)


def _percent(share: float | None) -> str:
    """Rounded down, so that 100% means all."""
    return "" if share is None else f"{math.floor(100 * share + 1e-9)}%"
