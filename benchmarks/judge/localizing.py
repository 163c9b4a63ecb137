"""The localizer on every real site, and over every family of scenarios."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.judge.scenarios import FAMILIES, Scenario, draw
from benchmarks.judge.scoring import Score, best_knn
from benchmarks.measuring import show
from benchmarks.sites import HELD_OUT, LONE_SITES, SITES_WITH_RUNS, read_site
from ssp_localization.api import LocalizerSettings, fit, locate


@dataclass(frozen=True)
class Verdict:
    filtered: Score
    smoothed: Score
    against_knn: float  # the error over the best k-NN's
    against_no_window: float
    against_fewer_sensors: float  # NaN unless the family adds a sensor

    @classmethod
    def of(cls, scenario: Scenario) -> Verdict:
        survey, run = scenario.survey, scenario.run
        radio_map = fit(survey, keep_poses=True)

        def score(run=run, smooth=False, **choices):
            estimates = list(locate(radio_map, run, LocalizerSettings(**choices), smooth=smooth))
            return Score.of(estimates, run, survey)

        filtered, fewer = score(), scenario.without_sensor
        return cls(
            filtered,
            score(smooth=True),
            filtered.error / best_knn(survey, run),
            filtered.error / score(window="none").error,
            filtered.error / score(fewer).error if fewer else np.nan,
        )


def judge_sites() -> None:
    header = ["Site", "Best k-NN, m", "No window, m", "**Default, m**", "Smoothed, m"]
    header += ["Misleading", "Inside the ellipse", "The same, smoothed", "With a fix"]
    show(header, map(_site_row, (*SITES_WITH_RUNS, *LONE_SITES)))


def _site_row(name: str) -> list[str]:
    verdict = Verdict.of(Scenario(name, *read_site(name)))
    filtered, smoothed = verdict.filtered, verdict.smoothed
    peers = (filtered.error / ratio for ratio in (verdict.against_knn, verdict.against_no_window))
    shares = filtered.misleading, filtered.inside, smoothed.inside, filtered.fixed
    return [
        name + " (held out)" * (name in HELD_OUT),
        *(f"{error:.2f}" for error in peers),
        f"**{filtered.error:.2f}**",
        f"{smoothed.error:.2f}",
        *(f"{share:.1%}" for share in shares),
    ]


def judge(seeds: Iterable[int], families: Iterable[str] = FAMILIES) -> None:
    header = ["Family", "Error / k-NN's", "Error / no window's", "Worst error / without the sensor"]
    header += ["Misleading", "Inside the ellipse", "The same, smoothed", "With a fix", "Tracking"]
    show(header, _rows(list(seeds), families))


def _rows(seeds: list[int], families: Iterable[str]) -> Iterator[list[str]]:
    for family in families:
        verdicts = [Verdict.of(draw(family, seed)) for seed in seeds]
        ratios = np.array([(v.against_knn, v.against_no_window) for v in verdicts])
        worst = np.nanmax([0, *(v.against_fewer_sensors for v in verdicts)])
        shares = [
            (
                v.filtered.misleading,
                v.filtered.inside,
                v.smoothed.inside,
                v.filtered.fixed,
                v.filtered.tracking,
            )
            for v in verdicts
        ]
        yield [
            family,
            *(f"{ratio:.2f}" for ratio in np.exp(np.log(ratios).mean(axis=0))),
            f"{worst:.2f}" if worst else "",
            *(f"{share:.1%}" for share in np.nanmean(shares, axis=0)),
        ]
