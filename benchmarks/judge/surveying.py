"""`slam` on drawn buildings and on real recordings, with odometry that is sound or faulty."""

from __future__ import annotations

import zlib
from collections.abc import Iterable

import numpy as np

from benchmarks.judge import faults
from benchmarks.judge.buildings import Building, Wheels
from benchmarks.judge.upkeep import SUMMARY, summary
from benchmarks.measuring import show
from benchmarks.sites import ROBOT_SITES, read_site
from ssp_localization.api import Recording, SspError, close_loops, only_odometry
from ssp_localization.core.places import as_complex
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.mapping.rigid import fit_motion


def _faulty(fault: str):
    return lambda drive, random: faults.faulty_odometry(drive, fault, random)


FAMILIES = {
    "sound": lambda drive, _: drive,
    "hall": lambda drive, _: drive,
    "two floors without numbers": lambda drive, _: drive,
    "long stop": lambda drive, random: faults.parked(
        drive, faults.sometime(drive, random), 600, random
    ),
    "sparse scans": faults.sparse,
    "another receiver": faults.other_receiver,
    **{fault: _faulty(fault) for fault in ("turned", "carried", "reset", "frozen")},
}


def drawn_drive(family: str, seed: int) -> Recording:
    """Every fourth is a real recording, if the family allows."""
    random = np.random.default_rng([zlib.crc32(family.encode()), seed])
    floors = 2 if "floors" in family else 1
    if seed % 4 == 3 and family != "hall" and floors == 1:
        drive = read_site(ROBOT_SITES[seed // 4 % 2])[seed // 8 % 2]
    else:
        building = Building(random, "hall" if family == "hall" else None, floors)
        tours = [building.tour(random) for _ in range(floors)]
        on_floor = np.repeat(np.arange(floors), [len(tour) for tour in tours])
        pace = random.uniform(0.3, 0.8), random.uniform(1, 2)
        drive = building.drive(
            np.vstack(tours), *pace, Wheels.drawn(random), random, floors=on_floor
        )
        drive = faults.with_samples(drive, (s._replace(floor=NO_FLOOR) for s in drive))
    return FAMILIES[family](drive, random)


def rigid_error(positions: np.ndarray, truth: Recording) -> float:
    found, true = as_complex(positions), as_complex(truth.positions)
    found, true = found[np.isfinite(found)], true[np.isfinite(found)]
    return abs(fit_motion(found, true)(found) - true).mean()


def mapped(drive: Recording) -> tuple[float, float] | None:
    """The metres by which the poses are wrong and are stated to be; None if they are refused."""
    try:
        slam = close_loops(only_odometry(drive))
    except SspError:
        return None
    return None if slam.problem() else (rigid_error(slam.survey.positions, drive), slam.error)


def judge_surveys(seeds: Iterable[int]) -> None:
    rows = (summary(f, [mapped(drawn_drive(f, seed)) for seed in seeds]) for f in FAMILIES)
    show(SUMMARY, rows)
