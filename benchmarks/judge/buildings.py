"""Simulated buildings of random shape, their radios, and drives through them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import BLUETOOTH, RssiScan

LAYOUTS = ("corridors", "hall", "aisles")
CEILING = 2.0  # m from the receiver up to the access points
FLOOR_LOSS = 14.0  # dB for each floor in between
WAVES = 24  # that make up one random field
Junction = tuple[int, int]


class Waves:
    """One Gaussian random field for each transmitter."""

    def __init__(self, count, deviation, length, random):
        self._amplitude = deviation * math.sqrt(2 / WAVES)
        # Wave numbers from a mixture of lengths make the field rough, as real shadowing is.
        lengths = length * np.exp(random.normal(0, 0.6, (count, 1, WAVES)))
        self._vectors = (random.normal(size=(count, 2, WAVES)) / lengths).astype("f4")
        self._phases = random.uniform(0, math.tau, (count, 1, WAVES)).astype("f4")

    def at(self, positions):
        """[position, transmitter]"""
        angles = positions.astype("f4") @ self._vectors + self._phases
        return self._amplitude * np.cos(angles).sum(axis=2).T


class Transmitters:
    """Path loss, walls, shadowing and standing waves. Each radio may send several names."""

    def __init__(self, building, count, power, names_each, prefix, random):
        self._building, self._radio = building, np.repeat(np.arange(count), names_each)
        margin = 5.0
        self.positions = random.uniform(-margin, building.size + margin, (count, 2))
        self._floors = random.integers(building.floors, size=count)
        self._power = power + random.normal(0, 3, count)  # dBm at 1 m
        self._exponent, self._sensitivity = random.uniform(2.2, 3.2), random.uniform(-94, -86)
        self._noise, self._dropout = random.uniform(1.5, 4.0), random.uniform(0.01, 0.15)
        shadowing = random.uniform(2.5, 5.0), random.uniform(3.0, 6.0)
        self._fields = [
            [Waves(count, *shadowing, random), Waves(count, 2.5, 0.15, random)]
            for _ in range(building.floors)
        ]
        site = random.integers(256)
        self.names = np.array(
            [
                f"{prefix}02:51:{site:02x}:00:{n >> 8:02x}:{n & 255:02x}"
                for n in range(len(self._radio))
            ],
            object,
        )

    def distances(self, positions):
        return np.hypot(np.linalg.norm(positions[:, None] - self.positions, axis=2), CEILING)

    def levels(self, positions, floors, random):
        """[position, name] in dBm, NaN where it is not heard."""
        mean = self._power - 10 * self._exponent * np.log10(self.distances(positions))
        mean -= self._building.wall_loss(positions, self.positions)
        mean -= FLOOR_LOSS * np.abs(floors[:, None] - self._floors)
        for floor, fields in enumerate(self._fields):
            here = floors == floor
            mean[here] += sum(field.at(positions[here]) for field in fields)
        faded = (mean + random.normal(0, self._noise, mean.shape))[:, self._radio]
        levels = np.minimum(np.round(faded + random.normal(0, 0.7, faded.shape)), -20)
        heard = levels + random.normal(0, 2, levels.shape) > self._sensitivity
        return np.where(heard & (random.random(levels.shape) > self._dropout), levels, np.nan)


@dataclass(frozen=True)
class Wheels:
    """The errors of one robot's odometry."""

    scale: float = 1.0
    drift: float = 0.0  # rad/s
    turning: float = 1.0  # the factor on each turn
    noise: float = 0.0  # m, and rad, after 1 m

    @classmethod
    def drawn(cls, random) -> Wheels:
        scale, turning = 1 + random.normal(0, 0.015, 2)
        drift = random.normal(0, 0.004) * random.choice([0.1, 1.0])
        return cls(scale, drift, turning, random.uniform(0.004, 0.02))

    def odometry(self, poses, interval, random):
        reckoned = [Pose(0.0, 0.0, 0.0)]
        for before, after in pairwise(poses):
            distance = before.distance_to(after)
            step = np.array(before.step_to(after)) * (self.scale, self.scale, self.turning)
            step += random.normal(0, self.noise * math.sqrt(distance), 3)
            step[2] += self.drift * interval * (distance > 0)
            reckoned.append(reckoned[-1].compose(Pose(*step.tolist())))
        return reckoned


class Building:
    """Ways on a grid of junctions: corridors between rooms, an open hall, or long aisles."""

    def __init__(self, random, layout=None, floors=1, lane=None):
        self.layout, self.floors = layout or random.choice(LAYOUTS), floors
        if self.layout == "corridors":
            gaps = [random.uniform(9, 22, random.integers(low, low + 2)) for low in (2, 1)]
            self.width, self._wall = random.uniform(1.0, 2.0), random.uniform(1.5, 4.0)
        else:
            lane = lane or random.uniform(1.5, 4.0)
            gaps = [random.uniform(15, 35, 1), np.full(random.integers(5, 9), lane)]
            is_hall = self.layout == "hall"
            self.width, self._wall = (lane, 0.0) if is_hall else (0.5, random.uniform(0.5, 2.0))
        self._x, self._y = (np.r_[0, each.cumsum()] for each in gaps)
        self.size = np.array([self._x[-1], self._y[-1]])
        self._ways = self._draw_ways(random)
        radios = int(np.prod(self.size + 10) / random.uniform(40, 200) + 4) * floors
        self.wifi = Transmitters(self, radios, -36, random.integers(1, 4, radios), "", random)
        self.bluetooth = Transmitters(self, 8 * floors, -55, 1, BLUETOOTH, random)
        self._responders = Transmitters(self, random.integers(4, 9), -30, 1, "rtt:", random)
        count = len(self._responders.names)
        self._detours = Waves(count, random.uniform(0.3, 1.0), 2.0, random)
        self._delays = random.normal(1, 1, count)  # m that each responder adds

    def wall_loss(self, starts, ends):
        """[start, end] in dB. A wall stands between each two neighbouring ways."""
        crossed = 0
        for axis, ways in enumerate((self._x, self._y)):
            walls = (ways[1:] + ways[:-1]) / 2
            first, second = (np.searchsorted(walls, each[:, axis]) for each in (starts, ends))
            crossed = crossed + np.abs(first[:, None] - second)
        return self._wall * crossed

    def tour(self, random):
        """The corners of a route over every way and back to its start."""
        if self.layout != "corridors":
            lanes = [[(0, row), (1, row)][:: (-1) ** row] for row in range(len(self._y))]
            junctions = [junction for lane in lanes for junction in lane]
            return self._corners([*junctions, (junctions[-1][0], 0), (0, 0), (0, 1)], 0.1, random)
        route, untravelled = (
            [(0, 0)],
            {frozenset((a, b)) for a in self._ways for b in self._ways[a]},
        )
        while untravelled:
            route += self._route_to(route[-1], set().union(*untravelled))
            onward = [n for n in self._ways[route[-1]] if frozenset((route[-1], n)) in untravelled]
            route.append(onward[random.integers(len(onward))])
            untravelled -= {frozenset(way) for way in pairwise(route)}
        return self._corners(route + self._route_to(route[-1], {(0, 0)}) + route[1:2], 0.3, random)

    def errand(self, length, random):
        """The corners of a random route of about this many metres."""
        route = [sorted(self._ways)[random.integers(len(self._ways))]]
        corners = np.zeros((1, 2))
        while np.linalg.norm(np.diff(corners, axis=0), axis=1).sum() < length:
            onward = [n for n in self._ways[route[-1]] if n not in route[-2:-1]] or route[-2:-1]
            route.append(onward[random.integers(len(onward))])
            corners = self._corners(route, 1.0, random)
        return corners

    def drive(self, corners, speed, interval, wheels, random, *, floors=0, sensors=("wifi",)):
        """A recording along the corners. `floors` gives the floor of each corner, or of all."""
        along = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
        steps = speed * interval * random.uniform(0.8, 1.2, int(along[-1] / speed / interval))
        travel = steps.cumsum()[steps.cumsum() < along[-1]]
        nearby = travel[:, None] + np.linspace(-0.5, 0.5, 5)  # which rounds the corners
        x, y = (np.interp(nearby, along, axis) for axis in corners.T)
        yaw = np.arctan2(y[:, -1] - y[:, 0], x[:, -1] - x[:, 0])
        rows = np.column_stack([x.mean(axis=1), y.mean(axis=1), yaw])
        poses = [Pose(*row) for row in rows.tolist()]
        on_floor = np.broadcast_to(floors, len(corners))[np.searchsorted(along, travel) - 1]
        stamps = interval * np.arange(1.0, len(poses) + 1)
        scans = self.scans(stamps, rows[:, :2], on_floor, sensors, random)
        odometry = wheels.odometry(poses, interval, random) if wheels else [None] * len(poses)
        samples = map(Sample, scans, poses, on_floor.tolist(), odometry)
        return Recording(tuple(samples), "map", "a simulated drive")

    def scans(self, stamps, positions, floors, sensors, random):
        radios = [getattr(self, name) for name in sensors if name != "ranges"]
        names = np.concatenate([np.zeros(0, object), *(radio.names for radio in radios)])
        levels = [radio.levels(positions, floors, random) for radio in radios]
        levels = np.hstack([np.zeros((len(stamps), 0)), *levels])
        ranges = self._ranges(positions, floors, random) if "ranges" in sensors else None
        return [
            RssiScan(stamp, tuple(names[heard]), row[heard], ranges=ranges[n] if ranges else {})
            for n, (stamp, row, heard) in enumerate(
                zip(stamps.tolist(), levels, np.isfinite(levels), strict=True)
            )
        ]

    def _ranges(self, positions, floors, random):
        metres = self._responders.distances(positions) + self._delays + self._detours.at(positions)
        metres += 0.4 * random.standard_t(3, metres.shape)
        heard = np.isfinite(self._responders.levels(positions, floors, random))
        names = self._responders.names
        return [
            dict(zip(names[kept], row[kept].round(2).tolist(), strict=True))
            for row, kept in zip(metres, heard, strict=True)
        ]

    def _draw_ways(self, random):
        """The neighbours of each junction. Some inner corridors are missing."""
        columns, rows = len(self._x), len(self._y)
        ways = {(column, row): [] for column in range(columns) for row in range(rows)}
        for column, row in ways:
            is_inner = self.layout == "corridors" and 0 < column < columns - 1
            for other in ((column + 1, row), (column, row + 1)):
                if other in ways and not (is_inner and other[1] > row and random.random() < 0.4):
                    ways[column, row].append(other)
                    ways[other].append((column, row))
        return ways

    def _route_to(self, start: Junction, goals: set[Junction]) -> list[Junction]:
        """The junctions after `start` on a shortest route to any goal."""
        routes, seen = [[start]], {start}
        for route in routes:
            if route[-1] in goals:
                return route[1:]
            routes += [[*route, onward] for onward in self._ways[route[-1]] if onward not in seen]
            seen.update(self._ways[route[-1]])
        raise AssertionError("every junction can be reached")

    def _corners(self, route, share, random):
        """With each corner off the middle of its way, by up to this share of the way's width."""
        middles = np.array([(self._x[column], self._y[row]) for column, row in route])
        return middles + share * self.width * random.uniform(-0.5, 0.5, middles.shape)
