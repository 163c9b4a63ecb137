"""What the world does to surveys and runs. Each function draws one member of a family."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording
from ssp_localization.core.scan import RssiScan

HOUR = 3600.0  # s
PARKED_INTERVAL = 3.0  # s between the scans of a parked robot, unless the run's are rarer


def with_samples(recording: Recording, samples) -> Recording:
    return replace(recording, samples=tuple(samples))


def with_scans(recording: Recording, change, start=0) -> Recording:
    """With the scans from row `start` on changed."""
    changed = (s._replace(scan=change(s.scan)) for s in recording.samples[start:])
    return with_samples(recording, (*recording.samples[:start], *changed))


def with_levels(scan: RssiScan, levels, kept=None, names=None) -> RssiScan:
    kept = np.ones(len(levels), bool) if kept is None else kept
    names = np.array(names or scan.bssids, object)[kept]
    levels = np.round(levels[kept]).clip(-120, -5)
    return RssiScan(scan.stamp, tuple(names), levels, device=scan.device, ranges=scan.ranges)


def names_in(recording: Recording) -> list[str]:
    return sorted({name for scan in recording.scans for name in scan.bssids})


def some_of(names, share, random) -> set[str]:
    return set(random.permutation(names)[: round(share * len(names))].tolist())


def sometime(run: Recording, random) -> int:
    return int(random.uniform(0.2, 0.7) * len(run))


def distances_from(recording: Recording, position):
    return np.linalg.norm(recording.positions - position, axis=1)


# Surveys


def cropped(survey, run, random):
    """Only the 30 to 60% of the scans that lie nearest to one place of the run."""
    distances = distances_from(survey, run.positions[random.integers(len(run))])
    limit = np.quantile(distances, random.uniform(0.3, 0.6))
    return survey.select(np.flatnonzero(distances <= limit))


def holed(survey, position, random):
    """Without the scans within 5 to 12 m of a position, but with at least 40% of all."""
    distances = distances_from(survey, position)
    radius = min(random.uniform(5, 12), np.quantile(distances, 0.6))
    return survey.select(np.flatnonzero(distances >= radius))


def parked(recording, row, seconds, random):
    """With a stop at one scan. What is particular to that spot stays; the noise is drawn anew."""
    sample, before = recording.samples[row], recording.samples[: row + 1]
    interval = max(PARKED_INTERVAL, np.median(np.diff(recording.stamps)))
    scan, stop = sample.scan, []
    for elapsed in np.arange(interval, seconds, interval).tolist():
        levels = scan.rssi + random.normal(0, 1.5, len(scan.rssi))
        again = with_levels(scan, levels, random.random(len(levels)) > 0.05)
        ranges = {name: metres + random.normal(0, 0.3) for name, metres in scan.ranges.items()}
        stop.append(sample._replace(scan=replace(again, stamp=scan.stamp + elapsed, ranges=ranges)))
    after = (delayed(later, seconds) for later in recording.samples[row + 1 :])
    return with_samples(recording, (*before, *stop, *after))


def delayed(sample, seconds):
    return sample._replace(scan=replace(sample.scan, stamp=sample.scan.stamp + seconds))


# Runs


def sparse(run, random):
    """With a scan only every 2 to 10 times as seldom."""
    return run.select(range(0, len(run), min(random.integers(2, 11), max(len(run) // 20, 1))))


def interrupted(run, random):
    """Switched off for two hours and moved meanwhile. The first scan knows no access point."""
    row = sometime(run, random)
    first, *rest = (delayed(s, 2 * HOUR) for s in run.samples[row + len(run) // 10 :])
    strange = RssiScan.from_levels(first.scan.stamp, {"stranger": -60.0}, first.scan.device)
    return with_samples(run, (*run.samples[:row], first._replace(scan=strange), *rest))


def kidnapped(run, random):
    """With a stretch cut out, so that neither the clock nor the odometry shows the jump."""
    row = sometime(run, random)
    last, landed = run.samples[row], run.samples[row + len(run) // 5]
    after = (
        delayed(sample, last.scan.stamp - landed.scan.stamp)._replace(
            odometry=sample.odometry
            and last.odometry.compose(landed.odometry.step_to(sample.odometry))
        )
        for sample in run.samples[row + len(run) // 5 + 1 :]
    )
    return with_samples(run, (*run.samples[: row + 1], *after))


def other_receiver(run, random):
    """One that reads higher or lower, from the start or from some scan on, and has a quirk."""
    offset, start = random.uniform(-12, 8), sometime(run, random) * (random.random() < 0.3)
    quirk = random.choice(["none", "gain", "noise", "strongest", "one band", "deaf"])
    gain = random.uniform(0.8, 1.2) if quirk == "gain" else 1.0
    band, count = some_of(names_in(run), 0.5, random), random.integers(6, 15)

    def change(scan):
        levels = -70 + gain * (scan.rssi + 70) + offset
        if quirk == "noise":
            levels += random.normal(0, 3, len(levels))
        kept = {
            "strongest": np.argsort(np.argsort(-levels)) < count,
            "one band": np.array([name in band for name in scan.bssids], bool),
            "deaf": (scan.rssi > -80) | (levels == levels.max(initial=-200)),
        }.get(quirk)
        return with_levels(scan, levels, kept)

    return with_scans(run, change, start)


def aged(run, random):
    """Up to half of the access points are gone, replaced, moved or set to another power."""
    names, change = names_in(run), random.choice(["gone", "replaced", "moved", "power"])
    chosen = sorted(
        some_of(names, random.uniform(0.1, 0.5 if change == "replaced" else 0.3), random)
    )
    gains = {name: random.choice([-1, 1]) * random.uniform(5, 12) for name in chosen}
    renamed = {
        "replaced": {name: f"new {name}" for name in chosen},
        "moved": dict(zip(chosen, np.roll(chosen, 1).tolist(), strict=True)),
    }.get(change, {})

    def changed(scan):
        levels = scan.rssi + [gains.get(name, 0) * (change == "power") for name in scan.bssids]
        kept = np.array([change != "gone" or name not in gains for name in scan.bssids], bool)
        return with_levels(scan, levels, kept, [renamed.get(name, name) for name in scan.bssids])

    return with_scans(run, changed)


ODOMETRY_FAULTS = ("scaled", "drifting", "turned", "carried", "reset", "frozen", "mirrored", "gap")


def faulty_odometry(run, fault, random):
    row, interval = sometime(run, random), np.median(np.diff(run.stamps))
    meanwhile = range(row, row + math.ceil(random.uniform(10, 50) / interval))
    steps = np.array([a.odometry.step_to(b.odometry) for a, b in pairwise(run)])
    sign = random.choice([-1, 1])
    if fault == "scaled":
        steps[:, :2] *= 1 + sign * random.uniform(0.05, 0.2)
    elif fault == "drifting":
        steps[:, 2] += (
            sign * random.uniform(0.003, 0.01) * np.diff(run.stamps).clip(0, 3 * interval)
        )
    elif fault == "turned":
        steps[row, 2] += sign * random.uniform(0.5, math.pi)
    elif fault == "carried":
        steps[meanwhile.start : meanwhile.stop] = 0
    elif fault == "frozen":
        steps[row:] = 0
    elif fault == "mirrored":
        steps[:, 1:] *= -1
    poses = [run.samples[0].odometry]
    for number, step in enumerate(steps.tolist()):
        is_reset = fault == "reset" and number == row
        poses.append(Pose(0.0, 0.0, 0.0) if is_reset else poses[-1].compose(Pose(*step)))
    return with_samples(
        run,
        (
            sample._replace(odometry=None if fault == "gap" and number in meanwhile else pose)
            for number, (sample, pose) in enumerate(zip(run, poses, strict=True))
        ),
    )


def faulty_ranges(run, random):
    """An offset, a wrong unit, a moved responder, swapped names, or an end to ranging."""
    fault = random.choice(["offset", "unit", "moved", "shuffled", "stopped"])
    names = sorted({name for scan in run.scans for name in scan.ranges})
    offset, moved = random.uniform(-5, 30), random.choice(names)
    other = dict(zip(names, np.roll(names, 1).tolist(), strict=True))

    def change(scan):
        ranges = {
            "offset": {name: metres + offset for name, metres in scan.ranges.items()},
            "unit": {name: 3.28 * metres for name, metres in scan.ranges.items()},
            "moved": {name: m + 8 * (name == moved) for name, m in scan.ranges.items()},
            "shuffled": {other[name]: metres for name, metres in scan.ranges.items()},
            "stopped": {},
        }[fault if scan.bssids or fault == "moved" else "offset"]
        return replace(scan, ranges=ranges)

    return with_scans(run, change, sometime(run, random) * (fault == "stopped"))


def with_second_receiver(run, second, random):
    """The scans of `second` between those of the run. It may be offset, stuck or late."""
    fault = random.choice(["none", "other", "stuck", "late"])
    scans = (other_receiver(second, random) if fault == "other" else second).scans
    if fault == "stuck":
        row = sometime(run, random)
        scans = scans[:row] + scans[row : row + 1] * (len(scans) - row)
    elif fault == "late":
        scans = scans[:1] * 30 + scans[:-30]
    samples = []
    for sample, scan in zip(run, scans, strict=False):
        samples.append(sample._replace(scan=sample.scan.of_device("first@robot")))
        stamp = sample.scan.stamp + 0.01
        samples.append(sample._replace(scan=replace(scan, stamp=stamp, device="second@robot")))
    return with_samples(run, samples)
