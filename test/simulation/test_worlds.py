"""Any occupancy map as a building, and the robot that drives in it."""

import math

import numpy as np
import pytest

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.formats.occupancy import FREE, OCCUPIED, OccupancyMap
from ssp_localization.simulation.protocols import route_site
from ssp_localization.simulation.radio import Radio
from ssp_localization.simulation.robot import Route
from ssp_localization.simulation.vehicle import RADIUS, Vehicle, fits
from ssp_localization.simulation.world import COVERAGE, MappedWorld
from ssp_localization.survey.planning.plan import route_through
from ssp_localization.survey.settings import PlanSettings


def rooms():
    """30 x 6 m, with thin walls at x = 10 and 20 m whose doors are at the north end."""
    cells = np.full((120, 600), FREE)
    cells[:80, [200, 400]] = OCCUPIED
    return OccupancyMap(cells, 0.05, Pose(0.0, 0.0, 0.0))


def test_a_steady_command_drives_a_circle_and_the_wheels_follow():
    robot = Vehicle(rooms(), Pose(5.0, 1.0, 0.0), np.random.default_rng(0))
    for _ in range(100):
        robot.drive(Pose(0.5, 0.0, 0.5), math.pi / 0.5 / 100)
    assert robot.pose[:2] == pytest.approx((5.0, 3.0), abs=1e-3)
    assert robot.wheels.odometry[:2] == pytest.approx((0.0, 2.0), abs=0.15)


def test_a_wall_stops_the_robot_at_any_speed_and_it_can_back_away():
    robot = Vehicle(rooms(), Pose(9.0, 1.0, 0.0), np.random.default_rng(0))
    for _ in range(40):
        robot.drive(Pose(100.0, 0.0, 0.0), 0.05)
    assert 9.65 < robot.pose.x <= 10 - RADIUS + 0.03
    assert robot.collisions == 1
    assert robot.wheels.odometry.x < 0.9
    robot.drive(Pose(-0.5, 0.0, 0.0), 0.05)
    assert robot.velocity.x == -0.5
    with pytest.raises(SspError, match="does not fit"):
        robot.place(rooms(), Pose(10.0, 1.0, 0.0))


def test_access_points_cover_the_floor_and_walls_are_counted():
    world = MappedWorld({0: rooms()}, seed=1)
    places = np.argwhere(np.ones((30, 6))) + 0.5
    assert np.linalg.norm(places[:, None] - world.access_points, axis=2).min(1).max() < COVERAGE + 1
    world.access_points = np.array([(5.0, 1.0), (15.0, 2.0), (25.0, 1.0)])
    assert world.walls_between(np.array([(2.0, 1.0)]), 0).tolist() == [[0, 1, 2]]


def test_the_own_floor_is_heard_best():
    world = MappedWorld({0: rooms(), 1: rooms()}, seed=1)
    places = np.argwhere(np.ones((30, 6))) + 0.5
    gains = (Radio(1, world).mean_levels(places, 1) - Radio(1, world).mean_levels(places, 0)).mean(
        0
    )
    upstairs = world.access_point_floors == 1
    assert (gains[: len(upstairs)] > 10).tolist() == upstairs.tolist()
    with pytest.raises(SspError, match="one of 0, 1"):
        world.map_of(2)


def test_a_route_goes_through_the_doors():
    grid, settings = rooms(), PlanSettings(robot_radius=0.35)
    corners = route_through(grid, np.array([(2.0, 1.0), (15.0, 1.0), (28.0, 1.0)]), settings)
    site = route_site(0, MappedWorld({3: grid}, 0), 3, Route.there_and_back(corners))
    assert all(fits(grid, sample.pose) and sample.floor == 3 for sample in site.survey)
    assert np.linalg.norm(site.run.positions - (15, 1), axis=1).min() < 0.5
    with pytest.raises(SspError, match="waypoint 2 is not"):
        route_through(grid, np.array([(2.0, 1.0), (10.0, 1.0)]), settings)
