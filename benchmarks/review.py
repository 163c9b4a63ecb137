"""What `ssp info` and `ssp evaluate` tell whoever runs a site, against what is so."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np

from benchmarks.measuring import run_parts, show
from benchmarks.sites import read_site
from benchmarks.warehouse import Warehouse
from ssp_localization import api
from ssp_localization.evaluation.evaluate import changes_seen
from ssp_localization.simulation.protocols import robot_drive
from ssp_localization.survey.review.ground import MapReview
from ssp_localization.survey.review.quality import review
from ssp_localization.survey.review.weak_places import tracking_error

SEEDS = range(10, 16)  # the method was designed on lower ones
SAME_PLACE = 4.0  # m
ROBOT_SITES = ("robot-corridor", "robot-loop", "robot-corridor-sweeps", "robot-loop-sweeps")


def buildings() -> Iterator[tuple[str, list[list[api.Recording]]]]:
    """Kinds of building, and for each building of a kind its independent surveys."""
    yield "Simulated office", [[robot_drive(s, n, laps=5) for n in range(3)] for s in SEEDS]
    halls = (Warehouse(seed, radios=6 + 2 * (seed % 6)) for seed in SEEDS)
    yield "Simulated warehouse", [[hall.drive(n) for n in range(3)] for hall in halls]
    yield "Real robot sites", [list(read_site(name)) for name in ROBOT_SITES]


def weak_places() -> None:
    """The share of listed places that another survey of the same building lists too."""

    def recurring(by_building: list[list[list]]) -> str:
        found = [
            any(math.dist(place[:2], other[:2]) <= SAME_PLACE for other in second)
            for lists in by_building
            for first, second in permutations(lists, 2)
            for place in first
        ]
        listed = np.mean([len(places) for lists in by_building for places in lists])
        return f"{np.mean(found):.0%} of {listed:.1f}"

    rows = (
        [
            kind,
            recurring([[review(survey).revisit for survey in each] for each in surveys]),
            recurring([[MapReview(api.fit(s)).weak_places for s in each] for each in surveys]),
        ]
        for kind, surveys in buildings()
    )
    show(["Buildings", "From the survey", "From the map"], rows)


def tracking() -> None:
    def row(kind: str, surveys: list[list[api.Recording]]) -> list[str]:
        errors = []
        for survey, run, *_ in surveys:
            single = (radio_map := api.fit(survey)).expected_error.mean
            measured = api.score(api.locate(radio_map, run), run).metrics.mean_error_all
            errors.append((single, tracking_error(single), measured))
        ratios = [stated / measured for _, stated, measured in errors]
        means = (f"{error:.2f}" for error in np.mean(errors, axis=0))
        return [kind, *means, f"{min(ratios):.1f} to {max(ratios):.1f}"]

    header = ["Buildings", "Single scan, m", "Stated", "Measured", "Stated over measured"]
    show(header, (row(*each) for each in buildings()))


def changes() -> None:
    """Of a drive's 15 most often strong access points, three are renamed and three lose 15 dB."""

    def row(name: str) -> list[object]:
        survey, run = read_site(name)
        radio_map = api.fit(survey)
        strong = [r.bssid for scan in run.scans for r in scan.readings() if r.rssi > -70]
        names, counts = np.unique(
            [b for b in strong if b in radio_map.model.bssids], return_counts=True
        )
        common = names[np.argsort(-counts)][:15].tolist()
        renamed, weakened = set(common[::5]), set(common[2::5])

        def altered(scan: api.Scan) -> api.Scan:
            levels = {
                r.bssid + " new" * (r.bssid in renamed): r.rssi - 15 * (r.bssid in weakened)
                for r in scan.readings()
            }
            return api.RssiScan.from_levels(scan.stamp, levels, scan.device)

        later = replace(run, samples=tuple(s._replace(scan=altered(s.scan)) for s in run))
        before, after = (
            changes_seen(radio_map.model, each, api.locate(radio_map, each))
            for each in (run, later)
        )
        return [
            name,
            before.checked,
            f"{len(before.new)}, {len(before.gone)}, {len(before.changed)}",
            sum(f"{bssid} new" in after.new for bssid in renamed),
            len(renamed.intersection(after.gone)),
            len(weakened.intersection(after.changed)),
        ]

    header = ["Site", "Checked", "Unaltered: new, gone, changed", "New", "Gone", "Changed"]
    show(header, map(row, (*ROBOT_SITES, "three-floors", "mall-floor")))


if __name__ == "__main__":
    run_parts(weak_places, tracking, changes)
