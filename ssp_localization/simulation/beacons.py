"""Bluetooth beacons in the east of the building, where its Wi-Fi can be made poor."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import BLUETOOTH, RssiScan
from ssp_localization.simulation import radio
from ssp_localization.simulation.building import ACCESS_POINTS, walls_between

BEACONS = np.array([(14.0, 0.2), (20.8, 3.0), (20.8, 13.0), (14.0, 15.8)])  # m
NAMES = tuple(f"{BLUETOOTH}c0:00:00:00:00:{number:02x}" for number in range(1, len(BEACONS) + 1))
WEST = 5.0  # m; with poor Wi-Fi, only the access points west of this remain

LEVEL_AT_1_M = -62.0  # dBm, of a beacon that runs on a battery
WALL_LOSS = 3.0  # dB
SENSITIVITY = -95.0  # dBm
ADVERTISEMENTS = 3  # that a receiver hears of each beacon in a second, each with its own fading


def with_poor_wifi(recording: Recording) -> Recording:
    """Without the access points in the middle and the east."""
    kept = {
        b
        for b, host in zip(radio.BSSIDS, radio.HOSTS, strict=True)
        if ACCESS_POINTS[host, 0] < WEST
    }
    samples = (sample._replace(scan=sample.scan.keeping(kept.__contains__)) for sample in recording)
    return replace(recording, samples=tuple(sample for sample in samples if sample.scan.bssids))


def with_beacons(recording: Recording, seed: int, rng: np.random.Generator) -> Recording:
    """With a second receiver's scan halfway between each two. The seed fixes the shadowing."""
    between = [_halfway(*pair) for pair in pairwise(recording)]
    levels = _levels(replace(recording, samples=tuple(between)).positions, seed, rng)
    samples = list(recording)
    for sample, row in zip(between, levels.tolist(), strict=True):
        if heard := {name: dbm for name, dbm in zip(NAMES, row, strict=True) if dbm >= SENSITIVITY}:
            scan = RssiScan.from_levels(sample.scan.stamp, heard, f"ble@{sample.scan.carrier}")
            samples.append(sample._replace(scan=scan))
    return replace(recording, samples=tuple(sorted(samples, key=lambda s: s.scan.stamp)))


def _halfway(first: Sample, second: Sample) -> Sample:
    return first._replace(
        scan=replace(first.scan, stamp=(first.scan.stamp + second.scan.stamp) / 2),
        pose=first.pose and second.pose and first.pose.interpolate(second.pose, 0.5),
        odometry=first.odometry
        and second.odometry
        and first.odometry.interpolate(second.odometry, 0.5),
    )


def _levels(positions: Floats, seed: int, rng: np.random.Generator) -> Floats:
    """[position, beacon] in dBm, by the same laws as Wi-Fi's."""
    fixed = np.random.default_rng([seed, 3])
    shadowing = radio.RandomField(radio.SHADOWING, radio.SHADOWING_LENGTH, fixed).at(positions)
    ripple = radio.RandomField(radio.RIPPLE, radio.RIPPLE_LENGTH, fixed).at(positions)
    distance = np.hypot(np.linalg.norm(positions[:, None] - BEACONS, axis=2), radio.CEILING)
    loss = 10 * radio.PATH_LOSS_EXPONENT * np.log10(distance)
    loss += WALL_LOSS * walls_between(positions, BEACONS)
    real, imaginary = rng.normal(0, np.sqrt(0.5), (2, ADVERTISEMENTS, *loss.shape))
    power = ((np.sqrt(radio.RICIAN_K) + real) ** 2 + imaginary**2) / (radio.RICIAN_K + 1)
    fading = np.mean(10 * np.log10(power), axis=0)
    return np.round(LEVEL_AT_1_M - loss + (shadowing + ripple)[:, : len(BEACONS)] + fading, 1)
