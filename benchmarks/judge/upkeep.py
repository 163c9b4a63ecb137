"""`update` and `align` with drives that are sound or faulty."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from benchmarks.judge import faults
from benchmarks.judge.buildings import Building, Wheels
from benchmarks.judge.scoring import Score
from benchmarks.measuring import show
from benchmarks.sites import ROBOT_SITES, read_site
from ssp_localization.api import Pose, SspError, align, fit, locate, update

WRONG = 1.5  # m, and twice the stated error, beyond which an accepted result is a failure


def drawn_site(name: str, seed: int, floors: int = 1):
    """A random generator, a survey, a drive with poses and odometry, and a run to test on."""
    random = np.random.default_rng([zlib.crc32(name.encode()), seed])
    if seed % 4 == 3 and floors == 1:  # one pass of the survey is the drive
        survey, run = read_site("robot-corridor")
        half = len(survey) * 3 // 5
        return random, survey.select(range(half)), survey.select(range(half, len(survey))), run
    building, interval = Building(random, floors=floors), random.uniform(1, 2)

    def drive(corners, speed, wheels=None, floor=0):
        return building.drive(corners, speed, interval, wheels, random, floors=floor)

    tours = [drive(building.tour(random), 0.4, floor=floor) for floor in range(floors)]
    survey = faults.with_samples(
        tours[0], (s._replace(run=str(n)) for n, tour in enumerate(tours) for s in tour)
    )
    later = drive(building.errand(150, random), 0.5, Wheels.drawn(random))
    return random, survey, later, drive(building.errand(400, random), 0.7)


def moved_poses(drive, motion: Pose, start: int = 0):
    moved = (s._replace(pose=motion.compose(s.pose)) for s in drive.samples[start:])
    return faults.with_samples(drive, (*drive.samples[:start], *moved))


def without(drive, *fields: str):
    return faults.with_samples(drive, (s._replace(**dict.fromkeys(fields)) for s in drive))


def _shift(random, least: float, most: float) -> Pose:
    angle, length = random.uniform(0, math.tau), random.uniform(least, most)
    return Pose(length * math.cos(angle), length * math.sin(angle), 0.0)


def _lost(drive, random):
    """From some scan on, as when AMCL jumps."""
    row = faults.sometime(drive, random)
    pivot = drive.samples[row].pose
    jump = pivot.compose(_shift(random, 3, 15)._replace(yaw=random.normal(0, 0.5))).compose(
        pivot.inverse()
    )
    return moved_poses(drive, jump, row)


def _at_a_dock(drive, random):
    """A night at one spot, where a third of the access points are not heard."""
    night = faults.parked(drive.select([0, 1]), 0, 2 * faults.HOUR, random)
    silent = faults.some_of(faults.names_in(night), 0.3, random)
    return faults.with_scans(night, lambda scan: scan.keeping(lambda name: name not in silent))


UPDATE_FAULTS = {
    "sound, with poses": lambda drive, _: drive,
    "sound, with odometry": lambda drive, _: without(drive, "pose"),
    "sound, with neither": lambda drive, _: without(drive, "pose", "odometry"),
    "shifted poses": lambda drive, random: moved_poses(drive, _shift(random, 0.5, 3)),
    "lost poses": _lost,
    "wrong floor": lambda drive, random: faults.with_samples(
        drive, (s._replace(floor=floor) for floor in [random.choice([1, 7])] for s in drive)
    ),
    "faulty odometry": lambda drive, random: without(
        faults.faulty_odometry(drive, random.choice(faults.ODOMETRY_FAULTS), random), "pose"
    ),
    "another receiver": faults.other_receiver,
    "a night at a dock": _at_a_dock,
}


def damage(family: str, seed: int) -> float:
    """The error of a sound run after the update, over that before."""
    random, survey, drive, run = drawn_site(family, seed, 2 if family == "wrong floor" else 1)
    drive, before = UPDATE_FAULTS[family](drive, random), fit(survey, keep_poses=True)
    try:
        after = update(before, drive).radio_map
    except SspError:
        return 1.0
    assert update(after, drive).radio_map is after
    run = without(run, "odometry")
    errors = [Score.of(list(locate(each, run)), run, survey).error for each in (before, after)]
    return errors[1] / errors[0]


def alignment(family: str, seed: int) -> tuple[float, float] | None:
    """The metres by which the moved map is wrong and is stated to be; None if it is refused."""
    random, survey, drive, _ = drawn_site(family, seed)
    if seed % 4 == 3:
        survey, drive = read_site(ROBOT_SITES[seed // 4 % 2])[:: 1 if seed // 8 % 2 else -1]
    motion = _shift(random, 0, 50)._replace(yaw=random.uniform(-math.pi, math.pi))
    drive = _lost(drive, random) if family == "lost poses" else drive
    radio_map = fit(survey, keep_poses=True)
    try:
        offset = align(radio_map, replace(moved_poses(drive, motion), frame="new"))
    except SspError:
        return None
    cells = radio_map.model.positions
    truth = np.array([motion.compose(Pose(x, y, 0))[:2] for x, y in cells])
    return float(np.linalg.norm(offset(cells) - truth, axis=1).mean()), offset.deviation(cells)


def judge_updates(seeds: Iterable[int]) -> None:
    def rows() -> Iterator[list[str]]:
        for family in UPDATE_FAULTS:
            ratios = np.array([damage(family, seed) for seed in seeds])
            yield [
                family,
                f"{np.median(ratios):.2f}",
                f"{ratios.max():.2f}",
                f"{np.sum(ratios > 1.05)}",
            ]

    show(["The drive", "Median error after / before", "Worst", "Over 5% worse"], rows())


def judge_alignments(seeds: Iterable[int]) -> None:
    rows = (
        summary(family, [alignment(family, seed) for seed in seeds])
        for family in ("sound", "lost poses")
    )
    show(SUMMARY, rows)


SUMMARY = [
    "The drive",
    "Drives",
    "Accepted",
    "Median error, m",
    "Worst, m",
    "Median stated, m",
    "Failures",
]


def summary(family: str, results: list[tuple[float, float] | None]) -> list[str]:
    errors, stated = np.array([each for each in results if each] or [(np.nan, np.nan)]).T
    accepted, failures = sum(map(bool, results)), np.sum(errors > np.maximum(WRONG, 2 * stated))
    figures = np.median(errors), errors.max(), np.median(stated)
    return [family, str(len(results)), str(accepted), *(f"{m:.2f}" for m in figures), str(failures)]
