"""The effect of each option in docs/methods.md: python -m benchmarks.options [PART]..."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.measuring import run_parts, show
from benchmarks.sites import SHORT_LIST, read_site
from benchmarks.trials import errors
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.mapping.fit import fit
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.models.settings import FitSettings
from ssp_localization.simulation.building import reference_grid
from ssp_localization.simulation.protocols import PROTOCOLS, Site, paper_site
from ssp_localization.simulation.radio import Radio
from ssp_localization.tracking.localizer import locate
from ssp_localization.tracking.settings import LocalizerSettings

SEEDS = range(5)
ROOM_CASES = {"paper": ("pooled", "horus"), "robot": ("pooled", "horus"), "csi": ("fila",)}
VISIT_PRIOR = 0.9


def rooms() -> None:
    header = ["Protocol", "Model", "Right", "Worst seed", "Mean probability", "Right if over 0.9"]
    rows = (row for protocol in ROOM_CASES for row in _room_rows(protocol))
    show([*header, "ms per room"], rows)


def firefly() -> None:
    rows = (_firefly_row(name, site) for name, site in _sites())
    show(["Site", "Error (m), gradient → firefly", "CPU time of the fit (s)"], rows)


def clustering() -> None:
    header = ["Site", "Points scored", "Error (m), without → with", "Change", "Without a window"]
    rows = (_clustering_row(name, site) for name, site in _sites())
    show([*header, "ms per likelihood", "ms per scan"], rows)


def visits() -> None:
    """Mean errors in metres, without and with the prior."""
    models, simulated = ("pooled", "horus"), []
    for seed in SEEDS:
        maps = [fit(paper_site(seed).survey, model) for model in models]
        runs = [habitual_run(seed, share) for share in (0.8, 0.0)]
        simulated.append([[_prior_errors(each, run) for each in maps] for run in runs])
    labels = "simulated, 80% at five places", "simulated, anywhere"
    means = np.mean(simulated, axis=0)
    show(
        ["Single scans", *models],
        ([n, *map(_change, m)] for n, m in zip(labels, means, strict=True)),
    )
    header = [f"{model}, {case}" for model in models for case in ("tracking", "no window")]
    show(["Site", *header], (_visits_row(name, models) for name in SHORT_LIST))


def habitual_run(seed: int, share: float, count: int = 500) -> Recording:
    """Single scans in the simulated building, of which this share is at five favourite places."""
    rng, grid = np.random.default_rng([seed, 3]), reference_grid()
    favourite, anywhere = rng.choice(rng.choice(grid, 5), count), rng.choice(grid, count)
    places = np.where(rng.random((count, 1)) < share, favourite, anywhere)
    places += rng.uniform(-0.2, 0.2, places.shape)
    scans = Radio(seed).scans(np.arange(1.0, count + 1), places, rng)
    pairs = zip(scans, places.tolist(), strict=True)
    return Recording(tuple(Sample(scan, Pose(*xy), run=str(scan.stamp)) for scan, xy in pairs))


def _sites() -> Iterator[tuple[str, Site]]:
    yield "simulated", paper_site()
    for name, speed in SHORT_LIST.items():
        yield name, Site(*read_site(name), speed)


def _room_rows(protocol: str) -> Iterator[list[str]]:
    sites = [PROTOCOLS[protocol](seed) for seed in SEEDS]
    truth = np.array([sample.room for site in sites for sample in site.run])
    seeds = np.repeat(SEEDS, [len(site.run) for site in sites])
    for model in ROOM_CASES[protocol]:
        estimates = [
            estimate
            for survey, run, speed in sites
            for estimate in locate(fit(survey, model), run, LocalizerSettings(max_speed=speed))
        ]
        start = time.process_time()
        right = truth == [estimate.room for estimate in estimates]
        milliseconds = 1000 * (time.process_time() - start) / len(estimates)
        probability = np.nan_to_num([estimate.room_probability for estimate in estimates])
        worst = min(right[seeds == seed].mean() for seed in SEEDS)
        shares = right.mean(), worst, probability.mean(), right[probability > 0.9].mean()
        yield [protocol, model, *(f"{share:.1%}" for share in shares), f"{milliseconds:.2f}"]


def _firefly_row(name: str, site: Site) -> list[str]:
    means, seconds = [], []
    for search in ("gradient", "firefly"):
        start = time.process_time()
        radio_map = fit(site.survey, "gp", FitSettings(gp_search=search))
        seconds.append(time.process_time() - start)
        means.append(_error(radio_map, site.run, max_speed=site.max_speed))
    return [name, _change(means), _change(seconds, 1)]


def _clustering_row(name: str, site: Site) -> list[str]:
    maps = [fit(site.survey, "horus", FitSettings(cluster=cluster)) for cluster in (False, True)]
    tracked = [_error(each, site.run, max_speed=site.max_speed) for each in maps]
    alone = [_error(each, site.run, window="none") for each in maps]
    model, run = maps[1].model, site.run.select(range(0, len(site.run), 1 + len(site.run) // 300))
    scans = [scan for scan in run.scans if set(scan.bssids) & set(model.bssids)]
    scored = np.mean([len(model.evidence(scan).cells) for scan in scans]) / len(model.positions)
    likelihoods = [_milliseconds(partial(map, m.model.evidence, scans)) for m in maps]
    return [
        name,
        f"{scored:.0%} of {len(model.positions):,}",
        _change(tracked),
        *(f"{after / before - 1:+.1%}" for before, after in (tracked, alone)),
        _change(likelihoods, 3),
        _change([_milliseconds(partial(locate, each, run)) for each in maps], 3),
    ]


def _visits_row(name: str, models: tuple[str, ...]) -> list[str]:
    survey, run = read_site(name)
    cells = (
        _change(_prior_errors(radio_map, run, max_speed=SHORT_LIST[name], window=window))
        for radio_map in map(partial(fit, survey), models)
        for window in ("auto", "none")
    )
    return [name, *cells]


def _prior_errors(radio_map: RadioMap, run: Recording, **settings: Any) -> list[float]:
    return [_error(radio_map, run, visit_prior=share, **settings) for share in (0, VISIT_PRIOR)]


def _error(radio_map: RadioMap, run: Recording, **settings: Any) -> float:
    return errors(list(locate(radio_map, run, LocalizerSettings(**settings))), run).mean()


def _milliseconds(work: Callable[[], Iterator[Any]]) -> float:
    """CPU time for each item, the best of five tries."""
    tries = []
    for _ in range(5):
        start = time.process_time()
        count = sum(1 for _ in work())
        tries.append(1000 * (time.process_time() - start) / count)
    return min(tries)


def _change(pair: Any, digits: int = 2) -> str:
    return " → ".join(f"{value:.{digits}f}" for value in pair)


if __name__ == "__main__":
    run_parts(rooms, firefly, clustering, visits)
