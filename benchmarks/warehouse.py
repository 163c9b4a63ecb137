"""A simulated warehouse: long aisles between racks, with a few access points placed at random."""

import numpy as np

from ssp_localization.api import Pose, Recording, RssiScan, Sample
from ssp_localization.simulation.robot import drifting_odometry

AISLE_SPACING = 4.0  # m
STEP = 0.5  # m between scans, which are a second apart
WAVES = 40  # that make up a random field


class Warehouse:
    """The seed fixes the building and its radio; each drive has randomness of its own."""

    def __init__(self, seed: int, length: float = 60, aisles: int = 8, radios: int = 10) -> None:
        self._seed, self._length, self._aisles = seed, length, aisles
        random = np.random.default_rng(seed)
        self._radios = random.uniform(0, (length, AISLE_SPACING * (aisles - 1)), (radios, 2))
        self._names = np.array([f"02:00:00:00:00:{n:02x}" for n in range(radios)], object)
        self._shadowing, self._ripple = (
            (
                random.normal(0, 1 / scale, (radios, 2, WAVES)),
                random.uniform(0, 7, (radios, 1, WAVES)),
            )
            for scale in (5.0, 0.1)
        )

    def drive(self, number: int, passes: int = 2) -> Recording:
        """Up one aisle and down the next, through all of them and back."""
        random = np.random.default_rng([self._seed, number])
        corners = []
        for turn in range(passes):
            for aisle in range(self._aisles)[:: (-1) ** turn]:
                y = AISLE_SPACING * aisle + random.uniform(-0.5, 0.5)
                corners += [(0, y), (self._length, y)][:: (-1) ** (len(corners) // 2)]
        along = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
        travelled = np.arange(random.uniform(0, STEP), along[-1], STEP)
        x, y = (np.interp(travelled, along, axis) for axis in np.transpose(corners))
        poses = list(map(Pose, x, y, np.arctan2(np.gradient(y), np.gradient(x))))
        stamps = np.arange(1.0, len(poses) + 1)
        levels = self._levels(np.column_stack([x, y]))
        levels = np.round(levels + random.normal(0, 3, levels.shape))
        samples = (
            Sample(RssiScan(stamp, tuple(self._names[row > -90]), row[row > -90]), pose, odometry=o)
            for stamp, row, pose, o in zip(
                stamps, levels, poses, drifting_odometry(stamps, poses, random), strict=True
            )
        )
        return Recording(tuple(samples), "map", f"warehouse drive {number}")

    def _levels(self, positions: np.ndarray) -> np.ndarray:
        """[position, radio] in dBm: path loss, and 3 dB each of shadowing and standing waves."""
        distances = np.hypot(np.linalg.norm(positions[:, None] - self._radios, axis=2), 4)
        levels = -32 - 28 * np.log10(distances)
        for vectors, phases in (self._shadowing, self._ripple):
            levels += 3 * np.sqrt(2 / WAVES) * np.cos(positions @ vectors + phases).sum(axis=2).T
        return levels
