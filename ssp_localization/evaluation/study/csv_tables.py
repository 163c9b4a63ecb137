"""A study's tables for programs: every number, down to each scan's error."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ssp_localization.evaluation.study.seeds import BASELINE, GIVEN, Method, Repeats, Seeds
from ssp_localization.evaluation.study.tables import time_table
from ssp_localization.formats.table.cells import as_text
from ssp_localization.formats.table.writer import floor_cell, number_cell

Csv = tuple[Sequence[str], Iterable[Sequence[str]]]  # the header and the rows
Methods = Mapping[Method, Repeats]

_METRICS = ("mean", "std", "median", "p75", "p95", "max", "fix_rate", "mean_error_all")


def csv_tables(results: Seeds) -> dict[str, Csv]:
    """By file name, without its suffix."""
    methods = results.methods
    windows = {(m, *key): r for m, grid in results.windows.items() for key, r in grid.items()}
    history = {(m, e): r for m, errors in results.history.items() for e, r in errors.items()}
    times = [[as_text(model), *cells] for model, *cells in time_table(results).rows]
    names = [as_text(m if v in (BASELINE, GIVEN) else f"{m} {v}") for m, v in methods]
    return {
        "accuracy": _averages(("method", "variant"), methods),
        "windows": _averages(("model", "window", "sigma_over_d_max"), windows),
        "history": _averages(("model", "error_over_d_max"), history),
        "time": (("model", "ms_without_ssp", "ms_with_ssp", "added_percent"), times),
        "seeds": (("method", "variant", "seed", *_METRICS), _each_seed(results, methods)),
        "errors": (("seed", "run", "time", "x", "y", "floor", *names), _scans(results, methods)),
    }


def method_csv(sites: Mapping[str, Seeds]) -> Csv:
    """Every method on every site, over all scans."""
    rows = (
        _row((site, *method), [r.mean, *r.interval, r.right_floor, r.average("fix_rate")])
        for site, results in sites.items()
        for method, r in results.methods.items()
    )
    figures = "mean_error_all", "interval_low", "interval_high", "right_floor", "fix_rate"
    return ("site", "method", "variant", *figures), rows


def _averages(keys: Sequence[str], results: Mapping[Any, Repeats]) -> Csv:
    rows = (
        _row(key, [*map(repeats.average, _METRICS), repeats.spread])
        for key, repeats in results.items()
    )
    return (*keys, *_METRICS, "seed_std"), rows


def _each_seed(results: Seeds, methods: Methods) -> Iterator[list[str]]:
    for key, repeats in methods.items():
        for study, outcome in zip(results.studies, repeats.outcomes, strict=True):
            yield _row((*key, study.seed), [getattr(outcome.metrics, name) for name in _METRICS])


def _scans(results: Seeds, methods: Methods) -> Iterator[list[str]]:
    for number, study in enumerate(results.studies):
        errors = np.column_stack([repeats.outcomes[number].errors for repeats in methods.values()])
        for sample, position, row in zip(study.run, study.run.positions, errors, strict=True):
            yield [
                str(study.seed),
                as_text(sample.run),
                *map(number_cell, (sample.scan.stamp, *position)),
                floor_cell(sample.floor),
                *map(_rounded, row.tolist()),
            ]


def _row(key: Iterable[object], values: Iterable[float | None]) -> list[str]:
    return [*(as_text(str(part)) for part in key), *map(_rounded, values)]


def _rounded(value: float | None) -> str:
    return "" if value is None or math.isnan(value) else f"{value:.4f}"
