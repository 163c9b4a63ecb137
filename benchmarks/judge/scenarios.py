"""A scenario is a survey and a run, drawn from a family by a seed."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks.judge import faults
from benchmarks.judge.buildings import Building, Wheels
from benchmarks.sites import HELD_OUT, SITES_WITH_RUNS, read_site
from ssp_localization.core.recording import Recording

FIRST_HELD_OUT_SEED = 2000  # seeds from here on draw the held-out sites, and are never tuned on
LONGEST_RUN = 500  # scans of a real site's runs
LARGEST_SURVEY = 5000  # scans

_read_site = cache(read_site)


@dataclass(frozen=True)
class Scenario:
    name: str
    survey: Recording
    run: Recording
    without_sensor: Recording | None = None  # the run without the sensor that the family adds
    building: Building | None = None  # if it is simulated


def draw(family: str, seed: int) -> Scenario:
    random = np.random.default_rng([zlib.crc32(family.encode()), seed])
    change, needs = FAMILIES[family]
    held_out = seed >= FIRST_HELD_OUT_SEED
    sites = [
        name
        for name, has in SITES_WITH_RUNS.items()
        if (name in HELD_OUT) == held_out and needs in ("", *has)
    ]
    if sites and seed % 2:
        scenario = _real(sites[(seed // 2 + zlib.crc32(family.encode())) % len(sites)], random)
    else:
        scenario = _simulated(needs, random)
    return change(scenario, random)


def _real(name: str, random) -> Scenario:
    survey, run = _read_site(name)
    if len(survey) > LARGEST_SURVEY:
        survey = survey.select(range(LARGEST_SURVEY))
    start = random.integers(max(len(run) - LONGEST_RUN, 0) + 1)
    return Scenario(name, survey, run.select(range(start, min(start + LONGEST_RUN, len(run)))))


def _simulated(needs: str, random) -> Scenario:
    building, speed, interval = Building(random), random.uniform(0.3, 1.2), random.uniform(1, 3)
    sensors = ("wifi", needs) if needs in ("ranges", "bluetooth") else ("wifi",)
    wheels = Wheels.drawn(random) if needs == "odometry" or random.random() < 0.5 else None
    survey = building.drive(building.tour(random), 0.4, interval, None, random, sensors=sensors)
    errand = building.errand(min(300 * speed * interval, 300), random)
    run = building.drive(errand, speed, interval, wheels, random, sensors=sensors)
    name = f"simulated {building.layout}" + (" with odometry" if wheels else "")
    return Scenario(name, survey, run, building=building)


def _of_run(change) -> Callable[[Scenario, np.random.Generator], Scenario]:
    return lambda scenario, random: replace(scenario, run=change(scenario.run, random))


def _crop(scenario, random):
    return replace(scenario, survey=faults.cropped(scenario.survey, scenario.run, random))


def _hole(scenario, random):
    position = scenario.run.positions[faults.sometime(scenario.run, random)]
    return replace(scenario, survey=faults.holed(scenario.survey, position, random))


def _parked(scenario, random):
    """For an hour, and half of the time in a hole."""
    survey, run, row = scenario.survey, scenario.run, faults.sometime(scenario.run, random)
    if random.random() < 0.5:
        survey = faults.holed(survey, run.positions[row], random)
    return replace(scenario, survey=survey, run=faults.parked(run, row, faults.HOUR, random))


def _parked_survey(scenario, random):
    survey = scenario.survey
    return replace(scenario, survey=faults.parked(survey, len(survey) - 1, faults.HOUR, random))


def _odometry(scenario, random):
    fault, run = random.choice(faults.ODOMETRY_FAULTS), scenario.run
    without = faults.with_samples(run, (sample._replace(odometry=None) for sample in run))
    run = faults.faulty_odometry(run, fault, random)
    return replace(scenario, name=f"{scenario.name}, {fault}", run=run, without_sensor=without)


def _ranges(scenario, random):
    run, without = faults.faulty_ranges(scenario.run, random), None
    if run.scans[0].bssids:
        without = faults.with_scans(run, lambda scan: replace(scan, ranges={}))
    return replace(scenario, run=run, without_sensor=without)


def _second_receiver(scenario, random):
    """Another Wi-Fi adapter, or a Bluetooth receiver."""
    run, sensors = scenario.run, (random.choice(["wifi", "bluetooth"]),)
    first, second = (
        scenario.building.scans(run.stamps, run.positions, run.floors, each, random)
        for each in (("wifi",), sensors)
    )
    run, other = (
        faults.with_samples(
            run, (s._replace(scan=scan) for s, scan in zip(run, scans, strict=True))
        )
        for scans in (first, second)
    )
    both = faults.with_second_receiver(run, other, random)
    return replace(scenario, name=f"{scenario.name}, {sensors[0]}", run=both, without_sensor=run)


def _combined(scenario, random):
    families = ["crop", "hole", "sparse scans", "receiver", "ageing", "kidnapping"]
    families += ["odometry"] * (scenario.run.samples[0].odometry is not None)
    chosen = random.choice(families, random.integers(2, 4), replace=False).tolist()
    for family in chosen:
        scenario = FAMILIES[family][0](scenario, random)
    return replace(scenario, name=f"{scenario.name}: {', '.join(chosen)}", without_sensor=None)


# Each family's change to a scenario, and the sensor that it needs.
FAMILIES = {
    "plain": (lambda scenario, _: scenario, ""),
    "crop": (_crop, ""),
    "hole": (_hole, ""),
    "parked": (_parked, ""),
    "parked survey": (_parked_survey, ""),
    "sparse scans": (_of_run(faults.sparse), ""),
    "gap": (_of_run(faults.interrupted), ""),
    "kidnapping": (_of_run(faults.kidnapped), ""),
    "receiver": (_of_run(faults.other_receiver), ""),
    "ageing": (_of_run(faults.aged), ""),
    "odometry": (_odometry, "odometry"),
    "ranges": (_ranges, "ranges"),
    "second receiver": (_second_receiver, "bluetooth"),
    "combined": (_combined, ""),
}
