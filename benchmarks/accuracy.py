"""The default localizer's accuracy on every site, beside its peers."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.measuring import show
from benchmarks.peer import weighted_knn
from benchmarks.sites import SITES, read_site
from benchmarks.trials import Figures
from ssp_localization.api import Estimate, LocalizerSettings, RadioMap, Recording, fit, locate


class Site:
    def __init__(self, name: str, model: object = None, tracker: object = None) -> None:
        """`model` and `tracker` are tunings."""
        self.name, self._model, self._tracker = name, model, tracker
        self.survey, self.run = read_site(name)
        self.has_odometry = self.run.samples[0].odometry is not None
        self.figures = functools.cache(self._figures)

    @functools.cached_property
    def radio_map(self) -> RadioMap:
        return fit(self.survey, tuning=self._model)

    @functools.cached_property
    def horus(self) -> RadioMap:
        return fit(self.survey, "horus")

    def estimates(
        self,
        run: Recording,
        radio_map: RadioMap | None = None,
        smooth: bool = False,
        **choices: object,
    ) -> list[Estimate]:
        usual = {"max_speed": SITES.get(self.name, 1.0), "odometry": False}
        settings = LocalizerSettings(**usual | choices)
        return [*locate(radio_map or self.radio_map, run, settings, self._tracker, smooth=smooth)]

    def _figures(self, run: Recording | None = None, **choices: object) -> Figures:
        return Figures.of(self.estimates(run or self.run, **choices), run or self.run)

    def knn_error(self) -> float:
        regressor, asked = weighted_knn(self.survey, self.run)
        return np.linalg.norm(regressor.predict(asked) - self.run.positions, axis=1).mean()


Row = Callable[[Site], str]


def table(title: str, sites: Sequence[Site], rows: dict[str, Row]) -> None:
    heading = [title, *(site.name for site in sites)]
    show(heading, ([label, *map(row, sites)] for label, row in rows.items()))


def on_robots(row: Row) -> Row:
    return lambda site: row(site) if site.has_odometry else ""


def swapped(site: Site, odometry: bool) -> str:
    """The run as the survey, and the survey as the run."""
    return f"{site.figures(site.survey, radio_map=fit(site.run), odometry=odometry).mean:.2f}"


def horus(site: Site, **choices: object) -> str:
    return f"{site.figures(radio_map=site.horus, **choices).mean:.2f}"


ERRORS: dict[str, Row] = {
    "scikit-learn, weighted 3-NN": lambda s: f"{s.knn_error():.2f}",
    "Horus": lambda s: horus(s, window="none"),
    "Horus with SSP (the paper)": horus,
    "Default model, `--window none`": lambda s: f"{s.figures(window='none').mean:.2f}",
    "What `ssp fit` expects of that": lambda s: f"{s.radio_map.expected_error.mean:.2f}",
    "**Default, Wi-Fi only**": lambda s: f"**{s.figures().mean:.2f}**",
    "The same with `--smooth`": lambda s: f"{s.figures(smooth=True).mean:.2f}",
    "**Default, with odometry**": on_robots(lambda s: f"**{s.figures(odometry=True).mean:.2f}**"),
    "With odometry and `--smooth`": on_robots(
        lambda s: f"{s.figures(odometry=True, smooth=True).mean:.2f}"
    ),
    "Survey and run swapped, Wi-Fi only": on_robots(lambda s: swapped(s, odometry=False)),
    "The same with odometry": on_robots(lambda s: swapped(s, odometry=True)),
}
DETAILS: dict[str, Row] = {
    "95th percentile, m": lambda s: f"{s.figures().p95:.2f}",
    "Truth inside the 95% ellipse": lambda s: f"{s.figures().in_ellipse:.1%}",
    "The same with odometry": on_robots(lambda s: f"{s.figures(odometry=True).in_ellipse:.1%}"),
    "Median heading error, degrees": on_robots(lambda s: f"{s.figures(odometry=True).heading:.1f}"),
    "`tracking`": lambda s: f"{s.figures().tracking:.0%}",
    "No fix": lambda s: f"{s.figures().no_fix:.1%}",
    "Right floor": lambda s: f"{s.figures().right_floor:.1%}" if np.ptp(s.run.floors) else "",
}

if __name__ == "__main__":
    with_runs = [Site(name) for name in SITES]
    table("Mean error, m", with_runs, ERRORS)
    table("Default", with_runs, DETAILS)
