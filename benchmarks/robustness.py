"""The default localizer outside ideal conditions."""

from collections.abc import Iterator

import numpy as np

from benchmarks import trials
from benchmarks.accuracy import Row, Site, on_robots, table
from benchmarks.measuring import show
from benchmarks.sites import ROBOT_SITES, SITES
from ssp_localization.api import LocalizerSettings, Recording, fit

KIDNAPPINGS = 200
REMOVALS = 5  # random choices of the access points that go
OTHER_SITE_SCANS = 300  # of each other site
DEFAULT_SPEED = LocalizerSettings().max_speed


def recovery(site: Site, **choices: object) -> str:
    """The share of kidnappings that end within 3 m in 5 scans."""
    runs = trials.kidnappings(site.run, KIDNAPPINGS, seed=0)
    return f"{np.mean([trials.recovered(site.estimates(r, **choices), r) for r in runs]):.0%}"


def rise(site: Site, *runs: Recording | None, **choices: object) -> str:
    error = np.mean([site.figures(run, **choices).mean for run in runs])
    return f"{error / site.figures().mean - 1:+.0%}"


def against_no_window(site: Site, factor: float) -> str:
    error = site.figures(max_speed=factor * SITES[site.name]).mean
    return f"{error / site.figures(window='none').mean - 1:+.0%}"


def receiver(site: Site, run: Recording) -> str:
    figures = site.figures(run)
    return f"{figures.mean:.2f} m; {1 - figures.no_fix:.0%} fixed"


def wheels(site: Site, scale: float) -> str:
    figures = site.figures(trials.scaled_odometry(site.run, scale), odometry=True)
    return f"{figures.mean:.2f} m; {figures.in_ellipse:.0%} in the ellipse"


def holes(sites: list[Site]) -> Iterator[list[str]]:
    cases = [(s, *trials.with_hole(s.survey, s.run, share)) for s in sites for share in (0.3, 0.7)]
    maps = [fit(survey) for _, survey, _ in cases]
    for label, odometry, beyond in (
        ("With odometry, over 3 m", True, 3),
        ("Without, over 5 m", False, 5),
    ):
        rows = []
        for (site, _, distances), radio_map in zip(cases, maps, strict=True):
            found, run = site.estimates(site.run, radio_map, odometry=odometry), site.run
            posed = [estimate.pose is not None for estimate in found]
            columns = [trials.misleading(found, run), posed, trials.errors(found, run)]
            rows += np.column_stack(columns)[distances > beyond].tolist()
        misleading, posed, errors = np.transpose(rows)
        shares = f"{misleading.mean():.0%}", f"{posed.mean():.0%}"
        yield [label, *shares, f"{errors[posed > 0].mean():.2f}", f"{errors.mean():.2f}"]


def main() -> None:
    sites = [Site(name) for name in SITES]
    robots = [site for site in sites if site.name in ROBOT_SITES]
    beginnings = {
        site.name: site.run.select(range(min(len(site.run), OTHER_SITE_SCANS))) for site in sites
    }

    def on_other_sites(site: Site) -> str:
        others = (run for name, run in beginnings.items() if name != site.name)
        return f"{max(site.figures(run).tracking for run in others):.0%}"

    everywhere: dict[str, Row] = {
        "Kidnappings recovered": recovery,
        "The same with odometry": on_robots(lambda s: recovery(s, odometry=True)),
        "Error, every reading 8 dB lower": lambda s: rise(s, trials.lowered(s.run, 8)),
        "Error, 30% of access points gone": lambda s: rise(
            s, *(trials.thinned(s.run, 0.3, seed) for seed in range(REMOVALS))
        ),
        "Error without `--max-speed`": lambda s: rise(s, None, max_speed=DEFAULT_SPEED),
        "`tracking` without it": lambda s: (
            f"{s.figures(None, max_speed=DEFAULT_SPEED).tracking:.0%}"
        ),
        "Error against no window, speed / 4": lambda s: against_no_window(s, 0.25),
        "Error against no window, speed x 4": lambda s: against_no_window(s, 4),
        "`tracking` on another site's scans, most": on_other_sites,
    }
    changes: dict[str, Row] = {
        "First scan 8 dB weaker": lambda s: receiver(s, trials.lowered(s.run, 8, range(1))),
        "10 dB weaker from scan 100 on": lambda s: receiver(
            s, trials.lowered(s.run, 10, range(100, len(s.run)))
        ),
        "Only the 10 strongest BSSIDs": lambda s: receiver(s, trials.strongest(s.run, 10)),
        "Only every sixth BSSID": lambda s: receiver(s, trials.every_sixth(s.run)),
        "Odometry scaled by 0.85": lambda s: wheels(s, 0.85),
        "Odometry scaled by 1.15": lambda s: wheels(s, 1.15),
    }
    table("Receivers and wheels", robots, changes)
    show(["Off the survey", "Misleading", "With a pose", "Their error, m", "All, m"], holes(robots))
    table("Robustness", sites, everywhere)


if __name__ == "__main__":
    main()
