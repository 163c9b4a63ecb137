"""Confirming a start by the scans, and finding the heading with a laser."""

import math

import numpy as np
import pytest

from ssp_localization.core.pose import NO_FLOOR, Pose, wrap_angle
from ssp_localization.formats.occupancy import FREE, OCCUPIED, OccupancyMap
from ssp_localization.mapping.fit import fit
from ssp_localization.simulation.laser import ANGLES, laser_ranges
from ssp_localization.simulation.protocols import robot_site
from ssp_localization.simulation.radio import Radio
from ssp_localization.simulation.robot import Route
from ssp_localization.simulation.world import World
from ssp_localization.tracking.laser_match import match_laser
from ssp_localization.tracking.settings import LocalizerSettings
from ssp_localization.tracking.start import MAX_SCANS, Start, StartCheck

PLACES = Route([0.3]).poses(np.arange(1.0, 60, 5))


@pytest.fixture(scope="module")
def radio_map():
    return fit(robot_site(4).survey)


def check(radio_map, truth, *expected, scans=MAX_SCANS):
    """The pose that is confirmed for a robot that stands at `truth`."""
    starts = [Start("", pose, 0.3**2 * np.eye(3)) for pose in expected]
    checker = StartCheck(radio_map, LocalizerSettings(), starts)
    positions, rng = np.tile(truth[:2], (scans, 1)), np.random.default_rng(0)
    for scan in Radio(4).scans(np.arange(1.0, scans + 1), positions, rng):
        if start := checker.add(scan):
            return start.pose
    assert checker.has_failed == (scans == MAX_SCANS)
    return None


def test_a_robot_in_place_is_confirmed_within_five_scans(radio_map):
    assert sum(check(radio_map, place, place, scans=5) == place for place in PLACES) >= 11


def test_a_robot_that_was_moved_is_not(radio_map):
    for truth in PLACES:
        elsewhere = [place for place in PLACES if place.distance_to(truth) > 9]
        assert check(radio_map, truth, Pose(500, 0, 0), *elsewhere) is None


def test_the_first_start_that_fits_is_taken(radio_map):
    truth, turned = PLACES[2], PLACES[2]._replace(yaw=2.0)
    assert check(radio_map, truth, PLACES[8], turned, truth) == turned


def match(grid, truth, fix, rng, seen=None):
    ranges = laser_ranges(seen or grid, truth, rng)
    hit = np.isfinite(ranges)
    points = ranges[hit, None] * np.column_stack([np.cos(ANGLES[hit]), np.sin(ANGLES[hit])])
    return match_laser(points, grid.to_world(np.argwhere(grid.cells == OCCUPIED)), fix, 1.5**2)


def corridor(width):
    cells = np.full((width + 2, 800), FREE)
    cells[[0, -1]] = OCCUPIED
    return OccupancyMap(cells, 0.1, Pose(-40.0, -0.05 * (width + 2), 0.0))


def test_the_laser_gives_the_right_heading_or_none():
    grid, rng, found = World().map_of(NO_FLOOR), np.random.default_rng(1), 0
    for place in PLACES:
        truth = place._replace(yaw=rng.uniform(-3, 3))
        if result := match(grid, truth, truth[:2] + rng.normal(0, 1, 2), rng):
            found += 1
            assert abs(wrap_angle(result[0].yaw - truth.yaw)) < math.radians(4)
            assert result[0].distance_to(truth) < 0.4
    assert found >= len(PLACES) / 2


def test_an_endless_corridor_has_two_headings():
    assert match(corridor(20), Pose(0, 0.3, 1), np.zeros(2), np.random.default_rng(0)) is None


def test_a_scan_of_another_place_fits_nowhere():
    rng, building = np.random.default_rng(0), World().map_of(NO_FLOOR)
    assert match(corridor(20), Pose(3, 5, 0), np.zeros(2), rng, seen=building) is None
