"""Running the experiments of the paper's section IV."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate
from ssp_localization.core.recording import Recording
from ssp_localization.evaluation import baselines
from ssp_localization.evaluation.evaluate import check_truth
from ssp_localization.evaluation.learned import learned_baselines
from ssp_localization.evaluation.metrics import Comparison, Metrics
from ssp_localization.evaluation.sharing import SharedMap
from ssp_localization.evaluation.study.lockstep import Variant, follow
from ssp_localization.evaluation.study.networks import choose_networks
from ssp_localization.mapping.fit import fit
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.models.registry import MODELS, PAPER_MODELS
from ssp_localization.models.settings import FitSettings
from ssp_localization.tracking.localizer import Localizer, locate
from ssp_localization.tracking.settings import LocalizerSettings

PAPER_WINDOWS = ("circular", "gaussian", "hann", "tukey")
SIGMAS = (0.5, 1.0, 1.5, 2.0)  # times d_max
HISTORY_ERRORS = (0.0, 0.5, 1.0, 1.5)  # times d_max
KNN_SIGMAS = (1, 4)  # times d_max: at the first, soft-range k-NN often falls behind for good
WITHOUT, WITH, WITH_ODOMETRY = "without SSP", "with SSP", "with SSP and odometry"
TIMED_SCANS, TIMED_ROUNDS = 30, 15


class Outcome(NamedTuple):
    metrics: Metrics
    errors: Floats  # m, one for each scan of the run; NaN without a fix or without truth


class Timing(NamedTuple):
    """Milliseconds a scan."""

    without_ssp: float
    with_ssp: float

    @property
    def added_percent(self) -> float:
        return 100 * (self.with_ssp / self.without_ssp - 1)


@dataclass(eq=False)
class Study:
    """One seed's results, by model. Only the paper's models have windows and history."""

    survey: Recording
    run: Recording
    settings: LocalizerSettings
    fit_settings: FitSettings
    seed: int = 0
    maps: dict[str, RadioMap] = field(default_factory=dict)
    accuracy: dict[str, dict[str, Outcome]] = field(default_factory=dict)  # then by variant
    baselines: dict[str, Outcome] = field(default_factory=dict)
    learned: dict[str, Outcome] = field(default_factory=dict)
    windows: dict[str, dict[tuple[str, float], Outcome]] = field(default_factory=dict)
    history: dict[str, dict[float, Outcome]] = field(default_factory=dict)
    timings: dict[str, Timing] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def d_max(self) -> float:
        """In metres, at the run's usual time step."""
        steps = np.diff(self.run.stamps)
        return self.settings.reach(float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0)

    def score(self, estimates: Iterable[Estimate]) -> Outcome:
        comparison = Comparison(list(estimates), self.run.samples)
        return Outcome(comparison.metrics, comparison.errors)

    def with_seed(self, seed: int) -> Study:
        """Repeat only what is random: the learned baselines and the errors in the history."""
        again = replace(self, seed=seed, history={})
        for name in self.history:
            variants = _history_variants(SharedMap(**vars(self.maps[name])), self.settings)
            estimates = follow(variants, self.run, name, seed)
            again.history[name] = {error: self.score(estimates[error]) for error in variants}
        again.learned = {name: _train(again, name) for name in self.learned}
        return again


def run_study(
    survey: Recording,
    run: Recording,
    settings: LocalizerSettings | None = None,
    fit_settings: FitSettings | None = None,
    models: Sequence[str] = (),
    *,
    learned: Sequence[str] = (),
    seed: int = 0,
) -> Study:
    """Study the named models, or all that suit the survey; those too small for it are noted.

    `learned` names the learned baselines to train; "all" stands for those that are installed.
    """
    if run.kind != survey.kind:
        raise SspError(
            f"{run.source} holds {run.kind} scans, but {survey.source} holds {survey.kind}"
        )
    settings = settings or LocalizerSettings()
    run = run.at_base(settings.antenna)
    study = Study(survey, run, settings, fit_settings or FitSettings(), seed)
    networks, missing = choose_networks(survey.kind, learned)
    suited = (name for name, model in MODELS.items() if model.kind == survey.kind)
    refusals = {}
    for name in dict.fromkeys(map(str.lower, models or suited)):
        try:
            radio_map = fit(survey, name, study.fit_settings)
        except SspError as error:
            if models:
                raise
            refusals[name] = error
            continue
        check_truth(radio_map, run)
        study.maps[radio_map.model.name] = radio_map
        (_study_paper_model if name in PAPER_MODELS else _study_other)(study, radio_map)
    if not study.accuracy:
        raise next(iter(refusals.values()))
    study.baselines = _nearest_neighbours(study) | study.baselines
    for name in networks:
        try:
            study.learned[name] = _train(study, name)
        except SspError as error:
            refusals[name] = error
    study.notes = [*(f"left out {name}: {error}" for name, error in refusals.items()), *missing]
    return study


def time_ssp(radio_map: RadioMap, run: Recording, settings: LocalizerSettings) -> Timing:
    """Locate the start of the longest track repeatedly, and keep each scan's best time."""
    scans = max(run.runs(), key=len).scans[:TIMED_SCANS]
    localizers = [
        Localizer(radio_map, each) for each in (replace(settings, window="none"), settings)
    ]
    best = np.full((2, len(scans)), np.inf)
    for _ in range(TIMED_ROUNDS):
        for seconds, localizer in zip(best, localizers, strict=True):
            localizer.reset()
            for row, scan in enumerate(scans):
                start = time.perf_counter()
                localizer.update(scan)
                seconds[row] = min(seconds[row], time.perf_counter() - start)
    return Timing(*(1000 * best.mean(axis=1)).tolist())


def _widened(settings: LocalizerSettings, factor: float) -> LocalizerSettings:
    return replace(settings, sigma=factor * settings.sigma, max_speed=factor * settings.max_speed)


def _nearest_neighbours(study: Study) -> dict[str, Outcome]:
    outcomes = {"weighted k-NN": study.score(baselines.weighted_knn(study.survey, study.run))}
    for k in KNN_SIGMAS:
        estimates = baselines.soft_range_knn(study.survey, study.run, _widened(study.settings, k))
        outcomes[f"soft-range k-NN, {k} d_max"] = study.score(estimates)
    return outcomes


def _train(study: Study, name: str) -> Outcome:
    baseline = learned_baselines(study.survey.kind)[name]
    return study.score(baseline(study.survey, study.run, study.settings, study.seed))


def _history_variants(shared: SharedMap, settings: LocalizerSettings) -> dict[float, Variant]:
    settings = replace(settings, tracker="paper")
    return {error: Variant(Localizer(shared, settings), error) for error in HISTORY_ERRORS}


def _study_other(study: Study, radio_map: RadioMap) -> None:
    study.timings[radio_map.model.name] = time_ssp(radio_map, study.run, study.settings)
    wifi_only = replace(study.settings, odometry=False)
    variants = {WITHOUT: replace(wifi_only, window="none"), WITH: wifi_only}
    if study.settings.odometry and any(sample.odometry for sample in study.run):
        variants[WITH_ODOMETRY] = study.settings
    study.accuracy[radio_map.model.name] = {
        label: study.score(locate(radio_map, study.run, settings))
        for label, settings in variants.items()
    }


def _study_paper_model(study: Study, radio_map: RadioMap) -> None:
    name, settings = radio_map.model.name, replace(study.settings, tracker="paper")
    shared = SharedMap(**vars(radio_map))
    widths = {
        (window, k): replace(_widened(settings, k), window=window)
        for window in PAPER_WINDOWS
        for k in SIGMAS
    }
    chosen = {WITHOUT: replace(settings, window="none"), WITH: settings}
    variants: dict[Any, Variant] = {
        **{label: Variant(Localizer(shared, each)) for label, each in chosen.items()},
        **{key: Variant(Localizer(shared, each)) for key, each in widths.items()},
        **_history_variants(shared, settings),
    }
    is_first = not study.windows  # the filters are run on one model
    markov = f"hidden Markov filter on {name}"
    if is_first:
        variants[markov] = Variant(baselines.HiddenMarkov(shared, settings))

    study.timings[name] = time_ssp(radio_map, study.run, settings)
    estimates = follow(variants, study.run, name, study.seed)
    study.accuracy[name] = {label: study.score(estimates[label]) for label in chosen}
    study.windows[name] = {key: study.score(estimates[key]) for key in widths}
    study.history[name] = {error: study.score(estimates[error]) for error in HISTORY_ERRORS}
    if is_first:
        smoothed = baselines.kalman_filter(estimates[WITHOUT], study.run, settings.max_speed)
        study.baselines[f"Kalman filter on {name}"] = study.score(smoothed)
        study.baselines[markov] = study.score(estimates[markov])
