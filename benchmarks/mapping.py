"""Loop closure and alignment: python -m benchmarks.mapping [real | size | aligning]..."""

import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.judge.surveying import rigid_error
from benchmarks.measuring import in_fresh_process, peak_megabytes, show
from benchmarks.sites import SITES, read_site
from ssp_localization.core.places import as_complex, as_pairs
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.mapping.align import align, moved_map
from ssp_localization.mapping.fit import fit
from ssp_localization.mapping.rigid import fit_motion
from ssp_localization.mapping.slam.solve import close_loops, only_odometry
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.simulation.radio import Radio
from ssp_localization.simulation.robot import Route, drifting_odometry
from ssp_localization.tracking.localizer import locate
from ssp_localization.tracking.settings import LocalizerSettings

ROBOTS = ("robot-corridor", "robot-loop")
Rows = Iterator[Sequence[object]]


def run_error(radio_map: RadioMap, run: Recording, site: str) -> float:
    estimates = locate(radio_map, run, LocalizerSettings(max_speed=SITES[site]))
    fixes = [run.positions.mean(axis=0)]
    for estimate in estimates:
        fixes.append(estimate.pose[:2] if estimate.pose else fixes[-1])
    return np.linalg.norm(fixes[1:] - run.positions, axis=1).mean()


def simulated(scans: int, seed: int) -> Recording:
    """Laps in random lanes, at a speed of 0.2 to 0.8 m/s."""
    rng, stamps = np.random.default_rng([seed, 2]), np.arange(1.0, scans + 1)
    steps = rng.uniform(0.2, 0.8) * rng.uniform(0.75, 1.25, scans)
    truth = Route(rng.uniform(-1, 1, 2 + scans // 50)).poses(rng.uniform(0, 60) + steps.cumsum())
    radio, blocks = Radio(seed), np.array_split(np.arange(scans), 1 + scans // 2000)
    places = np.array(truth)[:, :2]
    heard = [scan for rows in blocks for scan in radio.scans(stamps[rows], places[rows], rng)]
    odometry = drifting_odometry(stamps, truth, rng)
    rows = zip(heard, truth, odometry, strict=True)
    return Recording(tuple(Sample(scan, pose, odometry=reckoned) for scan, pose, reckoned in rows))


def real() -> Rows:
    yield "Recording", "Odometry (m)", "Closed (m)", "Stated (m)", "CPU (s)", "Run on its map (m)"
    for site in ROBOTS:
        survey, run = read_site(site)
        for name, drive in ("survey", survey), ("run", run):
            started = time.process_time()
            slam = close_loops(only_odometry(drive))
            seconds, located = time.process_time() - started, ""
            if drive is survey:
                found = as_complex(slam.survey.positions)
                moved = as_pairs(fit_motion(found, as_complex(survey.positions))(found))
                samples = (s._replace(pose=Pose(*xy)) for s, xy in zip(survey, moved, strict=True))
                own, true = fit(replace(survey, samples=tuple(samples))), fit(survey)
                located = (
                    f"{run_error(own, run, site):.2f} (laser: {run_error(true, run, site):.2f})"
                )
            errors = (rigid_error(p, drive) for p in (slam.odometry, slam.survey.positions))
            yield f"{site} {name}", *(f"{x:.2f}" for x in (*errors, slam.error, seconds)), located


def _timed(scans: int) -> Sequence[object]:
    drive, started = simulated(scans, 0), time.process_time()
    slam = close_loops(only_odometry(drive))
    seconds, error = time.process_time() - started, rigid_error(slam.survey.positions, drive)
    return f"{scans:,}", f"{seconds:.1f}", f"{peak_megabytes():.0f}", f"{error:.2f}"


def size() -> Rows:
    yield "Simulated scans", "CPU (s)", "Peak (MB)", "Error (m)"
    yield from (in_fresh_process(_timed, scans) for scans in (10_000, 100_000))


def _with_poses_moved(run: Recording, motion: Pose) -> Recording:
    return replace(run, samples=tuple(s._replace(pose=motion.compose(s.pose)) for s in run))


def aligning() -> Rows:
    """The frame turns by 30 degrees and shifts by 30 m; 250 scans of the run are to find that."""
    yield "Site", "Before (m)", "Aligned on the first scans (m)", "On the last (m)"
    for site in ROBOTS:
        survey, run = read_site(site)
        radio_map, new = fit(survey), _with_poses_moved(run, Pose(30, 0, np.radians(30)))
        errors = [run_error(radio_map, run, site)]
        for first in 0, len(run) - 250:
            offset = align(radio_map, new.select(range(first, first + 250)))
            errors.append(run_error(moved_map(radio_map, offset), new, site))
        yield site, *(f"{error:.2f}" for error in errors)


def main() -> None:
    tables = {table.__name__: table for table in (real, size, aligning)}
    for name in sys.argv[1:] or tables:
        rows = tables[name]()
        show(list(map(str, next(rows))), rows)


if __name__ == "__main__":
    main()
