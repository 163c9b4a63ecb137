"""Running the experiments of the paper's section IV."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate
from ssp_localization.core.recording import Recording
from ssp_localization.evaluation import baselines, knn
from ssp_localization.evaluation.evaluate import check_truth, score
from ssp_localization.evaluation.learned import learned_baselines
from ssp_localization.evaluation.metrics import Comparison, Metrics
from ssp_localization.evaluation.sharing import SharedMap
from ssp_localization.evaluation.study.lockstep import Variant, follow
from ssp_localization.evaluation.study.networks import choose_networks
from ssp_localization.mapping.fit import fit
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.models.registry import MODELS, PAPER_MODELS
from ssp_localization.models.settings import FitSettings
from ssp_localization.tracking.localizer import Localizer
from ssp_localization.tracking.settings import LocalizerSettings

PAPER_WINDOWS = ("circular", "gaussian", "hann", "tukey")
SIGMAS = (0.5, 1.0, 1.5, 2.0)  # times d_max
HISTORY_ERRORS = (0.0, 0.5, 1.0, 1.5)  # times d_max
KNN_SIGMAS = (1, 4)  # times d_max: at the first, soft-range k-NN often falls behind for good
TIMED_SCANS, TIMED_ROUNDS = 30, 15

WITHOUT, WITH = "without SSP", "with SSP"  # both with the paper's tracker
ADAPTIVE_ALONE, ADAPTIVE = "adaptive without a window", "adaptive"
ADAPTIVE_ODOMETRY = "adaptive with odometry"
DESCRIPTIONS = {
    WITHOUT: "paper's tracker, no window",
    WITH: "paper's tracker",
    ADAPTIVE_ALONE: "adaptive tracker, no window",
    ADAPTIVE: "adaptive tracker",
    ADAPTIVE_ODOMETRY: "adaptive tracker, odometry",
}


class TrackerVariants(NamedTuple):
    """A tracker's name for people, and its keys in `Study.accuracy`."""

    name: str
    alone: str  # each scan is located without a window
    tracked: str
    driven: str = ""  # with odometry, if it uses that for motion


TRACKERS = {
    "paper": TrackerVariants("the paper's tracker", WITHOUT, WITH),
    "adaptive": TrackerVariants(
        "the adaptive tracker", ADAPTIVE_ALONE, ADAPTIVE, ADAPTIVE_ODOMETRY
    ),
}


class Outcome(NamedTuple):
    metrics: Metrics
    errors: Floats  # m, one for each scan of the run; NaN without a fix or without truth
    all_errors: Floats  # m, one for each scan with truth; see `Comparison.all_errors`


class Timing(NamedTuple):
    """Milliseconds per scan."""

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
    given: dict[str, Outcome] = field(default_factory=dict)  # of other tools' estimates
    windows: dict[str, dict[tuple[str, float], Outcome]] = field(default_factory=dict)
    history: dict[str, dict[float, Outcome]] = field(default_factory=dict)
    timings: dict[str, Timing] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def trackers(self) -> list[str]:
        """Those that every model is studied with."""
        return list(TRACKERS) if self.settings.tracker == "auto" else [self.settings.tracker]

    @property
    def d_max(self) -> float:
        """In metres, at the run's usual time step."""
        steps = np.diff(self.run.stamps)
        return self.settings.reach(float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0)

    def score(self, estimates: Iterable[Estimate]) -> Outcome:
        comparison = Comparison(list(estimates), self.run.samples)
        all_errors = comparison.all_errors
        return Outcome(comparison.metrics, comparison.errors, all_errors[~np.isnan(all_errors)])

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
    estimates: Mapping[str, Iterable[Estimate]] | None = None,
) -> Study:
    """Study the named models, or all that suit the survey; those too small for it are noted.

    `learned` names the learned baselines to train; "all" stands for those that are installed.
    `estimates` are those of other tools, by name, with one for each scan of the run.
    """
    if run.kind != survey.kind:
        raise SspError(
            f"{run.source} holds {run.kind} scans, but {survey.source} holds {survey.kind}"
        )
    settings = settings or LocalizerSettings()
    run = run.at_base(settings.antenna)
    study = Study(survey, run, settings, fit_settings or FitSettings(), seed)
    for name, given in (estimates or {}).items():
        if name.lower() in MODELS:
            raise SspError(f"{name} is the name of a model; give the estimates another name")
        study.given[name] = study.score(score(given, run).subject.estimates)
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
        _study_model(study, radio_map)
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
    outcomes = {"weighted k-NN": study.score(knn.weighted_knn(study.survey, study.run))}
    for k in KNN_SIGMAS:
        estimates = knn.soft_range_knn(study.survey, study.run, _widened(study.settings, k))
        outcomes[f"soft-range k-NN, {k} d_max"] = study.score(estimates)
    return outcomes


def _train(study: Study, name: str) -> Outcome:
    baseline = learned_baselines(study.survey.kind)[name]
    return study.score(baseline(study.survey, study.run, study.settings, study.seed))


def _history_variants(shared: SharedMap, settings: LocalizerSettings) -> dict[float, Variant]:
    settings = replace(settings, tracker="paper")
    return {error: Variant(partial(Localizer, shared, settings), error) for error in HISTORY_ERRORS}


def _with_tracker(settings: LocalizerSettings, tracker: str) -> LocalizerSettings:
    """The options of the paper's tracker do not reach the adaptive one."""
    if tracker == "adaptive":
        settings = replace(settings, window="auto", top_k=0, scans_per_update=1)
        settings = replace(settings, align_at_stops=False)
    return replace(settings, tracker=tracker)


def _accuracy_variants(study: Study) -> dict[str, LocalizerSettings]:
    """Every model gets the same ones."""
    variants: dict[str, LocalizerSettings] = {}
    has_odometry = any(sample.odometry for sample in study.run)
    for tracker in study.trackers:
        _, alone, tracked, driven = TRACKERS[tracker]
        settings = _with_tracker(study.settings, tracker)
        wifi_only = replace(settings, odometry=False) if driven else settings
        variants |= {alone: replace(wifi_only, window="none"), tracked: wifi_only}
        if driven and has_odometry and settings.odometry:
            variants[driven] = settings
    return variants


def _study_model(study: Study, radio_map: RadioMap) -> None:
    name, shared = radio_map.model.name, SharedMap(**vars(radio_map))
    accuracy, widths, history, filters = _accuracy_variants(study), {}, {}, {}
    paper = replace(study.settings, tracker="paper")
    markov = f"hidden Markov filter on {name}"
    if name in PAPER_MODELS and "paper" in study.trackers:
        widths = {
            (window, k): replace(_widened(paper, k), window=window)
            for window in PAPER_WINDOWS
            for k in SIGMAS
        }
        history = _history_variants(shared, paper)
        if not study.windows:  # the filters are run on the first such model
            filters = {markov: Variant(partial(baselines.HiddenMarkov, shared, paper))}
    settings: dict[Any, LocalizerSettings] = {**accuracy, **widths}
    variants = {key: Variant(partial(Localizer, shared, each)) for key, each in settings.items()}

    timed = accuracy[TRACKERS[study.trackers[0]].tracked]
    study.timings[name] = time_ssp(radio_map, study.run, timed)
    estimates = follow(variants | history | filters, study.run, name, study.seed)
    study.accuracy[name] = {key: study.score(estimates[key]) for key in accuracy}
    if widths:
        study.windows[name] = {key: study.score(estimates[key]) for key in widths}
        study.history[name] = {error: study.score(estimates[error]) for error in history}
    if filters:
        smoothed = baselines.kalman_filter(estimates[WITHOUT], study.run, paper.max_speed)
        study.baselines[f"Kalman filter on {name}"] = study.score(smoothed)
        study.baselines[markov] = study.score(estimates[markov])
