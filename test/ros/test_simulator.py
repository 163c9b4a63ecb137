"""The simulator node in a building of the user's, and under remote control."""

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry

from ssp_localization.core.pose import Pose
from ssp_localization.formats.occupancy import FREE, OccupancyMap, write_occupancy_map
from ssp_localization.formats.waypoints import Waypoints, write_waypoints
from ssp_localization.ros import convert


@pytest.fixture
def floors(tmp_path):
    """Two halls of 12 x 4 m, one above the other."""
    hall = OccupancyMap(np.full((40, 120), FREE), 0.1, Pose(100.0, 0.0, 0.0))
    write_occupancy_map(hall, tmp_path / "hall.yaml")
    return f"0={tmp_path}/hall.yaml, 1={tmp_path}/hall.yaml"


def test_a_route_is_driven_there_and_back(ros, floors, tmp_path):
    write_waypoints(Waypoints((Pose(101, 1, 0), Pose(108, 1, 0)), 1.0), tmp_path / "route.yaml")
    truth, scans = ros.collect(Odometry, "ground_truth"), ros.collect(*convert.scan_topic("RSSI"))
    options = {"occupancy_map": floors, "floor": 1, "route": tmp_path / "route.yaml", "rate": 0}
    assert ros.exit_code(ros.start("simulator", **options)) == 0
    x = [message.pose.pose.position.x for message in truth]
    assert (x[0], max(x), x[-1]) == pytest.approx((101, 108, 101), abs=0.6)
    assert len(scans) > 14 / 0.5


def test_a_lift_changes_which_access_points_are_strongest(ros, floors):
    scans = ros.collect(*convert.scan_topic("RSSI"))
    ros.start("simulator", drive="cmd_vel", occupancy_map=floors, floor=0, rate=10)

    def strongest():
        scans.clear()
        ros.wait(lambda: len(scans) > 2)
        return max(scans[-1].readings, key=lambda reading: reading.rssi).bssid.split(":")[4]

    assert int(strongest(), 16) <= 4
    assert ros.set("simulator", floor=1).successful
    assert int(strongest(), 16) > 4
    assert "one of 0, 1" in ros.set("simulator", floor=2).reason


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_the_simulator_obeys_either_kind_of_command_up_to_a_wall(ros, kind):
    truth = ros.collect(Odometry, "ground_truth")
    ros.start("simulator", drive="cmd_vel", pose="8 1 1.57", rate=5)
    commands, command = ros.publisher(kind, "cmd_vel"), kind()
    getattr(command, "twist", command).linear.x = 0.5
    ros.wait(
        lambda: truth and truth[-1].pose.pose.position.y > 1.7, lambda: commands.publish(command)
    )
    count = len(truth)
    ros.wait(lambda: len(truth) > count + 50, lambda: commands.publish(command))
    assert convert.pose_from_message(truth[-1])[:2] == pytest.approx((8, 1.75), abs=0.04)
    assert not ros.set("simulator", pose="10 8 0").successful  # inside the offices
