"""The studies of several seeds, as one result."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.evaluation.study.confidence import margin
from ssp_localization.evaluation.study.experiments import DESCRIPTIONS, Outcome, Study, Timing

Key = TypeVar("Key")
Method = tuple[str, str]  # a model and its variant, or another method and one of the next two

BASELINE, GIVEN = "baseline", "given estimates"


@dataclass(frozen=True, eq=False)
class Repeats:
    """One method's outcome with each seed."""

    outcomes: Sequence[Outcome]
    errors: Floats  # m, rising, of all their scans with truth; NaN at the end without a fix
    is_one_run: bool  # or else each seed has a site of its own

    @property
    def mean(self) -> float:
        """Of the error over all scans, in metres."""
        return float(np.mean([outcome.all_errors.mean() for outcome in self.outcomes]))

    @property
    def deviation(self) -> float:
        """The standard deviation of that error, averaged over the seeds."""
        return float(np.mean([outcome.all_errors.std() for outcome in self.outcomes]))

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The confidence interval of `mean`; NaN if the run is too short to tell."""
        half = margin([outcome.all_errors for outcome in self.outcomes], self.is_one_run)
        return float(np.maximum(self.mean - half, 0)), self.mean + half

    @property
    def right_floor(self) -> float | None:
        """The share of all scans; None if the method names no floors."""
        of_fixes = self.average("floor_hit_rate")
        return of_fixes and of_fixes * (self.average("fix_rate") or 0)

    def average(self, metric: str) -> float | None:
        """Of one field of `Metrics`; None if a seed has nothing to measure."""
        values = [getattr(outcome.metrics, metric) for outcome in self.outcomes]
        return None if None in values else float(np.mean(values))

    @property
    def spread(self) -> float | None:
        """The sample standard deviation of the seeds' mean errors, in metres."""
        means = [outcome.all_errors.mean() for outcome in self.outcomes]
        return float(np.std(means, ddof=1)) if len(means) > 1 else None


class Seeds:
    """Has the results of a `Study`, with `Repeats` for each `Outcome`."""

    def __init__(self, studies: Sequence[Study]) -> None:
        if len({_design(study) for study in studies}) != 1:
            raise SspError("give one study, or several with the same methods and settings")
        self.studies, self.first = studies, studies[0]
        self._has_truth = ~np.isnan(np.concatenate([s.run.positions[:, 0] for s in studies]))
        first = self.first
        self.has_floors = len(np.unique(first.survey.floors)) > 1
        self.accuracy = {m: self._join(s.accuracy[m] for s in studies) for m in first.accuracy}
        self.baselines = self._join(s.baselines | s.learned for s in studies)
        self.methods: dict[Method, Repeats] = {
            **{(m, v): r for m, each in self.accuracy.items() for v, r in each.items()},
            **{(m, GIVEN): r for m, r in self._join(s.given for s in studies).items()},
            **{(m, BASELINE): r for m, r in self.baselines.items()},
        }
        self.windows = {m: self._join(s.windows[m] for s in studies) for m in first.windows}
        self.history = {m: self._join(s.history[m] for s in studies) for m in first.history}
        self.timings = {
            m: Timing(*np.median([s.timings[m] for s in studies], axis=0)) for m in first.timings
        }
        self.notes = list(dict.fromkeys(note for study in studies for note in study.notes))

    def _join(self, by_seed: Iterable[Mapping[Key, Outcome]]) -> dict[Key, Repeats]:
        results, joined = list(by_seed), {}
        is_one_run = all(study.run is self.first.run for study in self.studies)
        for key in results[0]:
            outcomes = [each[key] for each in results]
            errors = np.concatenate([outcome.errors for outcome in outcomes])
            joined[key] = Repeats(outcomes, np.sort(errors[self._has_truth]), is_one_run)
        return joined


def methods_of(sites: Mapping[str, Seeds]) -> list[Method]:
    """Those of any site, with the baselines last."""
    methods = dict.fromkeys(method for results in sites.values() for method in results.methods)
    return sorted(methods, key=lambda method: (method[1] == BASELINE, method[1] == GIVEN))


def label(method: str, variant: str) -> str:
    """It names the tracker, if the method has one."""
    return method if variant in (BASELINE, GIVEN) else f"{method}, {DESCRIPTIONS[variant]}"


def _design(study: Study) -> object:
    """What the studies must share for their average to mean something."""
    variants = ((model, variant) for model, each in study.accuracy.items() for variant in each)
    methods = frozenset((*variants, *study.baselines, *study.learned, *study.given))
    return methods, study.settings, study.fit_settings
