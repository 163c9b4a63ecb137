"""The table of docs/learned.md: python -m benchmarks.learned [START OF A ROW'S NAME]..."""

import functools
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.judge import scoring
from benchmarks.measuring import show
from benchmarks.sites import LONE_SITES, SITES, read_site
from benchmarks.trials import errors
from ssp_localization.api import Estimate, LocalizerSettings, Recording, SspError, fit, locate
from ssp_localization.core.scan import CsiScan
from ssp_localization.evaluation.knn import weighted_knn
from ssp_localization.evaluation.learned import BASELINES, missing_baselines
from ssp_localization.models.registry import MODELS, PAPER_MODELS
from ssp_localization.simulation.protocols import csi_site

SEED = 0
SPEEDS = SITES | {"few-aps-ranges": SITES["few-aps"]} | dict.fromkeys(LONE_SITES, 1.0)  # m/s


class Site(NamedTuple):
    survey: Recording
    run: Recording
    max_speed: float  # m/s

    def settings(self, **choices: str) -> LocalizerSettings:
        return LocalizerSettings(max_speed=self.max_speed, odometry=False, **choices)

    def error(self, estimates: list[Estimate]) -> str:
        return f"{errors(estimates, self.run).mean():.2f}"


def centre(site: Site) -> str:
    misses = site.run.positions - site.survey.positions.mean(axis=0)
    return f"{np.linalg.norm(misses, axis=1).mean():.2f}"


def best_knn(site: Site) -> str:
    if site.survey.kind != CsiScan.kind:
        return f"{scoring.best_knn(site.survey, site.run):.2f}"
    variants = (weighted_knn(site.survey, site.run, k) for k in (1, 3, 5, 9, 15, 25))
    return min(map(site.error, variants), key=float)


def default(site: Site) -> str:
    """Without its memory, and with it."""
    return _without_and_with(site, site.survey.scans[0].default_model, "auto")


def paper(model: str, site: Site) -> str:
    return _without_and_with(site, model, "paper") if MODELS[model].kind == site.survey.kind else ""


def learned(name: str, site: Site) -> str:
    """The error, and the CPU time to train and to locate the run."""
    if site.survey.kind not in BASELINES[name].kinds:
        return ""
    start = time.process_time()
    estimates = BASELINES[name](site.survey, site.run, site.settings(), SEED)
    return f"{site.error(estimates)} ({time.process_time() - start:.0f} s)"


def _without_and_with(site: Site, model: str, tracker: str) -> str:
    try:
        radio_map = fit(site.survey, model)
    except SspError:
        return "refused"
    has_tracks = len(site.run.runs()) < len(site.run)
    windows = ("none", "auto") if has_tracks else ("auto",)
    settings = (site.settings(window=window, tracker=tracker) for window in windows)
    return " → ".join(site.error([*locate(radio_map, site.run, each)]) for each in settings)


ROWS: dict[str, Callable[[Site], str]] = {
    "Centre of the survey": centre,
    **{name: functools.partial(learned, name) for name in BASELINES},
    "Best k-NN": best_knn,
    "Default": default,
    **{model: functools.partial(paper, model) for model in PAPER_MODELS},
}

if __name__ == "__main__":
    if note := missing_baselines(CsiScan.kind):
        sys.exit(note)
    sites = {name: Site(*read_site(name), speed) for name, speed in SPEEDS.items()}
    sites["simulated CSI"] = Site(*csi_site(SEED))
    chosen = [label for label in ROWS if label.startswith(tuple(sys.argv[1:]) or "")]
    show(
        ["Mean error, m", *sites], ([label, *map(ROWS[label], sites.values())] for label in chosen)
    )
