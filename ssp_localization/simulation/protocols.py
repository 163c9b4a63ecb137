"""Surveys and runs in the simulated building. Those of one seed share their radio."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import Scan
from ssp_localization.simulation.beacons import with_beacons, with_poor_wifi
from ssp_localization.simulation.building import reference_grid
from ssp_localization.simulation.multipath import Multipath
from ssp_localization.simulation.radio import Radio
from ssp_localization.simulation.robot import Route, drifting_odometry
from ssp_localization.simulation.world import World

FRAME = "map"
INTERVAL = 1.0  # s between scans
PAPER_SPEEDS = (0.6, 4.0)  # m/s
ROBOT_SPEEDS = (0.3, 0.5)  # m/s


class Site(NamedTuple):
    survey: Recording
    run: Recording
    max_speed: float  # m/s


def paper_site(seed: int = 0) -> Site:
    """The paper's RSSI protocol: 365 points of 100 scans, and 175 test points at a walk."""
    radio, rng = Radio(seed), _visits(seed)
    stops = [Pose(x, y) for x, y in reference_grid().tolist() for _ in range(100)]
    walk = Route(rng.uniform(-1, 1, 7)).poses(_distances(175, PAPER_SPEEDS, rng))
    survey, run = _record("survey", radio, stops, rng), _record("run", radio, walk, rng)
    return Site(survey, run, PAPER_SPEEDS[1])


def csi_site(seed: int = 0, transmitters: int = 1) -> Site:
    """The paper's CSI protocol: 145 points along one lap, and 60 test points on the same line."""
    radio, rng, route = Multipath(seed, transmitters), _visits(seed), Route([0.0])
    stops = route.poses(np.repeat(np.linspace(0, route.length, 145, endpoint=False), 10))
    walk = route.poses(_distances(60, PAPER_SPEEDS, rng))
    survey, run = _record("survey", radio, stops, rng), _record("run", radio, walk, rng)
    return Site(survey, run, PAPER_SPEEDS[1])


def robot_site(seed: int = 0) -> Site:
    """A robot surveys five laps without stopping, then drives two. Both have odometry."""
    radio, rng = Radio(seed), _visits(seed)
    survey = _drive("survey", radio, Route(np.linspace(-1, 1, 5)), rng)
    return Site(
        survey, _drive("run", radio, Route(rng.uniform(-0.8, 0.8, 2)), rng), ROBOT_SPEEDS[1]
    )


def beacon_site(seed: int = 0) -> Site:
    """`robot_site` with Wi-Fi only in the west, and four Bluetooth beacons in the east."""
    site, rng = robot_site(seed), np.random.default_rng([seed, 4])
    survey, run = (
        with_beacons(with_poor_wifi(each), seed, rng) for each in (site.survey, site.run)
    )
    return site._replace(survey=survey, run=run)


def route_site(seed: int, world: World, floor: int, route: Route) -> Site:
    """A robot drives a route of one floor twice: once to survey, and once to be located."""
    radio, rng = Radio(seed, world), _visits(seed)
    survey, run = (_drive(name, radio, route, rng, floor) for name in ("survey", "run"))
    return Site(survey, run, ROBOT_SPEEDS[1])


def robot_drive(seed: int, number: int, laps: int = 2) -> Recording:
    """One of many later drives through `robot_site(seed)`."""
    rng = np.random.default_rng([seed, 2, number])
    return _drive(f"drive {number}", Radio(seed), Route(rng.uniform(-0.8, 0.8, laps)), rng)


PROTOCOLS: dict[str, Callable[[int], Site]] = {
    "paper": paper_site,
    "csi": csi_site,
    "csi3": partial(csi_site, transmitters=3),
    "robot": robot_site,
    "beacons": beacon_site,
}


def _visits(seed: int) -> np.random.Generator:
    """Randomness that is independent of the radio's."""
    return np.random.default_rng([seed, 1])


def _distances(count: int, speeds: tuple[float, float], rng: np.random.Generator) -> Floats:
    return np.cumsum(rng.uniform(*speeds, count) * INTERVAL)


def _drive(
    name: str, radio: Radio, route: Route, rng: np.random.Generator, floor: int = NO_FLOOR
) -> Recording:
    distances = _distances(int(route.length / ROBOT_SPEEDS[0] / INTERVAL), ROBOT_SPEEDS, rng)
    return _record(name, radio, route.poses(distances[distances < route.length]), rng, True, floor)


def _record(
    name: str,
    radio: Radio | Multipath,
    truth: Sequence[Pose],
    rng: np.random.Generator,
    wheels: bool = False,
    floor: int = NO_FLOOR,
) -> Recording:
    stamps = INTERVAL * np.arange(1.0, len(truth) + 1)  # to ROS, a stamp of 0 means "unset"
    scans: Sequence[Scan] = radio.scans(stamps, np.array(truth)[:, :2], rng, floor)
    odometry = drifting_odometry(stamps, truth, rng) if wheels else [None] * len(truth)
    samples = (
        Sample(scan, pose, floor, reckoned, run=name, room=radio.world.room_at(pose.x, pose.y))
        for scan, pose, reckoned in zip(scans, truth, odometry, strict=True)
    )
    return Recording(tuple(samples), FRAME, f"the simulated {name}")
