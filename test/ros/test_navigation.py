"""navigate.launch.py with the real Nav2, and the way that find_pose chooses."""

import math

import numpy as np
import pytest
from rclpy.action import ActionClient
from ssp_localization.action import FindPose

from benchmarks.navigation import Robot
from ssp_localization.core.pose import Pose
from ssp_localization.formats.occupancy import OccupancyMap
from ssp_localization.ros.supervisor.legs import best_turn, room_ahead


def corridor(end):
    """A costmap of a corridor along x, which a wall closes at x = `end`, for a 0.2 m radius."""
    x, y = np.meshgrid(*2 * [np.arange(-3, 3, 0.05) + 0.025])
    to_wall = np.minimum(1 - abs(y), end - x)
    costs = np.select([to_wall < 0, to_wall < 0.2], [100, 99], 0)
    return OccupancyMap(costs, 0.05, Pose(-3.0, -3.0, 0.0))


def after_a_leg(costmap, robot):
    turned = robot.compose(Pose(0.0, 0.0, best_turn(costmap, robot)))
    return turned.compose(Pose(room_ahead(costmap, turned), 0.0, 0.0))


@pytest.mark.parametrize(("end", "heading"), [(9.0, 0.0), (0.7, math.pi)])
def test_a_leg_goes_on_along_a_corridor_and_back_from_its_end(end, heading):
    x, y, yaw = after_a_leg(corridor(end), Pose(0.0, 0.0, 1.0))
    assert math.cos(yaw - heading) > math.cos(0.3)
    assert 2.5 < math.hypot(x, y) < 3


@pytest.mark.parametrize("degrees", range(15, 91, 15))
def test_a_leg_towards_a_wall_ends_with_room_to_turn(degrees):
    yaw = math.radians(degrees)
    assert 0.3 < room_ahead(corridor(9.0), Pose(0.0, 0.0, yaw)) * math.sin(yaw) < 0.65


def test_a_robot_that_touches_a_wall_leaves_it():
    robot = Pose(0.0, 0.83, 1.0)
    assert room_ahead(corridor(9.0), robot) == 0
    end = after_a_leg(corridor(9.0), robot)
    assert end.distance_to(robot) > 2
    assert end.y < robot.y


def test_a_robot_without_room_has_no_leg():
    assert after_a_leg(corridor(-1.0), Pose(0.0, 0.0, 0.0)) == (0, 0, 0)


def test_from_power_on_to_a_goal_on_the_surveyed_ground_and_a_stop(ros, tmp_path):
    robot = Robot(ros, tmp_path, walls=False)
    robot.switch_on(Pose(6.0, 1.0, 1.0))
    robot.wait(10)
    assert (robot.ready, robot.driven) == (False, 0)
    assert robot.find_pose()
    assert robot.finish(robot.head_for(goal := Pose(20.0, 8.0, 0.0)))
    assert robot.truth.distance_to(goal) < 1.5

    outcome, before = robot.head_for(Pose(3.0, 8.0, 0.0)), robot.driven
    robot.wait(30, lambda: robot.driven > before + 1)
    ros.set("simulator", wheels=False)
    assert not robot.finish(outcome)
    robot.wait(5)
    assert robot.driven < before + 2.5
    assert robot.collisions() == 0


def test_find_pose_can_be_cancelled_and_never_drives_blind(ros, tmp_path):
    robot = Robot(ros, tmp_path)
    robot.switch_on(Pose(6.0, 1.0, 0.0), scan_topic="absent")
    client = ActionClient(ros.node, FindPose, "supervisor/find_pose")
    ros.wait(client.server_is_ready)
    robot.wait(15)
    sent = client.send_goal_async(FindPose.Goal())
    assert robot.wait(10, sent.done)
    robot.wait(10)
    sent.result().cancel_goal_async()
    outcome = sent.result().get_result_async()
    ros.wait(outcome.done)
    assert (outcome.result().result.message, robot.driven) == ("cancelled", 0)


def test_find_pose_backs_away_from_a_wall_that_keeps_it_from_turning(ros, tmp_path):
    robot = Robot(ros, tmp_path)
    robot.switch_on(Pose(8.0, 0.235, -1.57))
    robot.find_pose(max_distance=2.0)
    assert 1.9 < robot.driven < 2.5
    assert robot.collisions() == 0


def test_beside_amcl_the_laser_gives_the_heading_without_a_move(ros, tmp_path):
    robot = Robot(ros, tmp_path, amcl=True)
    robot.switch_on(Pose(3.0, 4.0, 2.5))
    assert robot.wait(60, lambda: robot.errors)
    assert robot.driven == 0
    assert robot.errors[0] < (0.5, 10)
    assert robot.finish(robot.head_for(Pose(7.0, 1.0, 0.0)))
