import math
import pathlib
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry, Path
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from ssp_localization.msg import CsiFrame, LocalizerStatus, RoomEstimate
from visualization_msgs.msg import Marker, MarkerArray

from ssp_localization.core.pose import Pose
from ssp_localization.core.scan import RssiScan
from ssp_localization.formats.map_file import save_map
from ssp_localization.mapping.fit import fit
from ssp_localization.ros import convert
from ssp_localization.ros.node import LATCHED
from ssp_localization.simulation.protocols import csi_site, robot_site
from ssp_localization.tracking.localizer import Localizer, locate
from ssp_localization.tracking.settings import LocalizerSettings

WARN = DiagnosticStatus.WARN
ROOT = pathlib.Path(__file__).parents[2]


def positions(messages):
    return np.array([convert.pose_from_message(message)[:2] for message in messages])


def offline(building, rows, **settings):
    estimates = locate(building.map, building.run.select(rows), LocalizerSettings(**settings))
    return [estimate.pose[:2] for estimate in estimates]


def test_each_scan_gets_the_offline_pose_and_a_status(robot, building):
    localizer = robot()
    statuses = [localizer.send(scan) for scan in building.run.scans[:5]]
    poses = localizer.await_poses(5)

    np.testing.assert_allclose(positions(poses), offline(building, range(5), odometry=False))
    assert [convert.seconds(pose.header.stamp) for pose in poses] == [1, 2, 3, 4, 5]
    assert [status.scans for status in statuses] == [1, 2, 3, 4, 5]
    assert poses[0].header.frame_id == "map"
    assert (np.diag(poses[0].pose.covariance.reshape(6, 6))[2:] >= 1e6).all()


def test_each_fix_gets_the_offline_room(ros, robot, building):
    rooms, run = ros.collect(RoomEstimate, "wifi/room"), building.run.select(range(0, 150, 30))
    localizer = robot()
    for scan in run.scans:
        localizer.send(scan)
    ros.wait(lambda: len(rooms) == len(run))

    expected = locate(building.map, run, LocalizerSettings(odometry=False))
    assert len({message.room for message in rooms}) > 1
    for message, estimate in zip(rooms, expected, strict=True):
        assert convert.seconds(message.header.stamp) == estimate.stamp
        assert message.room == estimate.room
        assert message.probability == pytest.approx(estimate.room_probability)


def test_bad_scans_get_a_reason_and_no_pose(robot, building):
    first, second, third = building.run.scans[:3]
    localizer = robot()
    localizer.send(second)
    bad = {
        "nan": replace(third, rssi=third.rssi * math.nan),
        "no readings": RssiScan.from_levels(3.0, {}),
        "no access point": RssiScan.from_levels(3.0, {"00:00:5e:00:53:ff": -50.0}),
        "repeats": second,
        "goes back": first,
    }
    for reason, scan in bad.items():
        status = localizer.send(scan)
        assert status.status == LocalizerStatus.NO_FIX
        assert reason in status.reason
    assert localizer.send(third).status != LocalizerStatus.NO_FIX
    assert [convert.seconds(pose.header.stamp) for pose in localizer.await_poses(2)] == [2, 3]


def test_a_stamp_from_the_far_future_does_not_block_the_track_for_good(robot, building):
    localizer = robot()
    localizer.send(replace(building.run.scans[0], stamp=2e9))
    statuses = [localizer.send(scan).status for scan in building.run.scans[1:5]]
    assert LocalizerStatus.NO_FIX not in statuses[2:]


def test_reset_and_a_clock_jump_each_start_a_new_track(ros, robot, building):
    localizer = robot(use_sim_time=True)
    scans = building.run.scans
    localizer.send(scans[40])
    assert ros.call("localizer/reset").success
    localizer.send(scans[20])

    clock = ros.publisher(Clock, "/clock")

    def set_clock(time, evidence):
        ros.wait(evidence, repeat=lambda: clock.publish(Clock(clock=convert.stamp_message(time))))

    set_clock(21.0, lambda: any(d.header.stamp.sec == 21 for d in ros.diagnostics))
    set_clock(1.0, lambda: "the clock went back" in localizer.process.output)
    localizer.send(scans[0])
    fresh = [offline(building, [row], odometry=False)[0] for row in (40, 20, 0)]
    np.testing.assert_allclose(positions(localizer.await_poses(3)), fresh)


def test_a_bag_that_loops_without_a_clock_loses_no_scan(robot, building):
    localizer = robot()
    for scan in 3 * building.run.scans[:4]:
        assert localizer.send(scan).status != LocalizerStatus.NO_FIX
    laps = 3 * offline(building, range(4), odometry=False)
    np.testing.assert_allclose(positions(localizer.await_poses(12)), laps)


def test_a_new_map_and_new_settings_keep_the_track(ros, robot, building, tmp_path):
    localizer, expected = robot(), Localizer(building.map)
    newer = fit(robot_site().survey.select(range(0, 600, 2)))
    save_map(newer, tmp_path / "newer.map")

    def compare(rows):
        for scan in building.run.select(rows).scans:
            localizer.send(scan)
            fix = expected.update(scan)
        found = positions(localizer.await_poses(rows.stop))[-1]
        np.testing.assert_allclose(found, fix.pose[:2], atol=1e-4)

    compare(range(5))
    assert "absent.map" in ros.set("localizer", map="absent.map").reason
    assert not ros.set("localizer", broadcast_tf=True).successful
    assert ros.set("localizer", map=str(tmp_path / "newer.map"), max_speed=1).successful
    expected.reconfigure(newer, LocalizerSettings(max_speed=1))
    compare(range(5, 7))

    (tmp_path / "newer.map").write_text("cut off")
    assert not ros.call("localizer/load_map").success
    shutil.copyfile(building.file, tmp_path / "newer.map")
    assert ros.call("localizer/load_map").success
    expected.reconfigure(building.map)
    compare(range(7, 9))


def test_initialpose_seeds_the_tracker_unless_its_frame_is_foreign(ros, robot, building):
    localizer = robot(max_speed=0.5)
    seeds = ros.publisher(PoseWithCovarianceStamped, "initialpose")
    sample = building.run.samples[0]._replace(pose=building.run.samples[6].pose)
    seed = PoseWithCovarianceStamped(header=convert.header(0.0, "odom"))
    seed.pose.pose = convert.pose_message(sample.pose)
    seeds.publish(seed)
    ros.diagnostic("localizer: faults", "in frame 'odom', not 'map'")

    seed.header.frame_id = "/map"
    seeds.publish(seed)
    ros.wait(lambda: "the track continues" in localizer.process.output)
    localizer.send(sample.scan)
    expected = Localizer(building.map, LocalizerSettings(max_speed=0.5))
    expected.seed(sample.pose, 1e-4 * np.eye(3))
    seeded = expected.update(sample.scan).pose[:2]
    np.testing.assert_allclose(positions(localizer.await_poses(1))[0], seeded, atol=1e-6)
    assert not np.allclose(seeded, offline(building, [0], max_speed=0.5)[0], atol=1e-3)


def test_a_scan_waits_for_late_best_effort_odometry_but_not_for_ever(ros, robot, building):
    odometry = ros.node.create_publisher(Odometry, "odom", qos_profile_sensor_data)
    localizer = robot(max_wait=5.0)
    first, second, third = building.run.scans[:3]

    def publish(stamp):
        odometry.publish(convert.odometry_message(stamp, Pose(stamp, 0, 0), "odom", "base_link"))

    def heard():
        statuses = (status for array in ros.diagnostics for status in array.status)
        return any(
            s.name == "localizer: odometry" and s.values and s.values[1].value != "0"
            for s in statuses
        )

    ros.wait(heard, repeat=lambda: publish(0.8))
    assert localizer.send(first, repeat=lambda: publish(1.3)).odometry
    assert not localizer.send(second).odometry
    assert not localizer.send(third).odometry
    ros.diagnostic("localizer: odometry", level=WARN)


def test_odometry_carries_the_pose_between_scans(ros, robot, building):
    localizer = robot(max_speed=0.5, max_wait=60.0, odometry=True)
    predictions = ros.collect(PoseWithCovarianceStamped, "wifi/predicted_pose")
    samples = building.run.samples[:80]
    localizer.drive(samples)
    fix = convert.pose_from_message(localizer.await_poses(80)[-1])

    ahead = samples[-1].odometry.compose(Pose(0.3, 0.0, 0.0))
    latest = ros.wait(
        lambda: [p for p in predictions if convert.seconds(p.header.stamp) == 80.75],
        repeat=lambda: localizer.publish_odometry(80.75, ahead),
    )
    carried = convert.pose_from_message(latest[0])
    assert carried.distance_to(fix.compose(Pose(0.3, 0.0, 0.0))) < 0.05


def test_one_receiver_is_followed(ros, robot, building):
    localizer = robot()
    scans = building.run.scans
    localizer.send(replace(scans[0], device="left"))
    localizer.publish(replace(scans[1], device="right"))
    assert convert.seconds(localizer.send(replace(scans[2], device="left")).header.stamp) == 3
    ros.diagnostic("localizer: scans", "use_sim_time")  # these stamps are not of the wall clock
    # After a long silence another takes over.
    assert localizer.send(replace(scans[30], device="right")).scans == 3


@pytest.mark.parametrize("device", ["", "robot", "wlan0@robot, ble@robot"])
def test_the_receivers_of_one_carrier_share_the_track(robot, building, device):
    localizer = robot(device=device)
    names = ["wlan0@robot", "wlan0@phone", "ble@robot"]
    first, other, second = (
        scan.of_device(name) for scan, name in zip(building.run.scans, names, strict=False)
    )
    localizer.send(first)
    localizer.publish(other)
    status = localizer.send(second)
    assert (status.scans, convert.seconds(status.header.stamp)) == (2, second.stamp)


def test_odometry_without_a_rotation_is_refused(ros, robot):
    robot()
    odometry, message = ros.publisher(Odometry, "odom"), Odometry()
    message.pose.pose.orientation.z = 1.0
    ros.node.create_timer(0.1, lambda: odometry.publish(message))
    ros.diagnostic("localizer: faults", "quaternion")


def test_a_device_that_never_reports_is_named(ros, robot, building):
    robot(device="left").publish(building.run.scans[0])
    ros.diagnostic("localizer: scans", "no scan is from device 'left'", WARN)


def test_silent_and_incompatible_inputs_are_named(ros, building):
    ros.start("localizer", map=building.file)
    ros.diagnostic("localizer: scans", "nothing publishes /wifi/scan", WARN)
    ros.node.create_publisher(*convert.scan_topic("RSSI"), qos_profile_sensor_data)
    ros.diagnostic("localizer: scans", "best-effort", WARN)


def test_a_late_subscriber_gets_the_bounded_path_and_the_heat_maps(ros, robot, building):
    localizer = robot(path_length=3)
    for scan in building.run.scans[:6]:
        localizer.send(scan)
    paths, pictures = ros.collect(Path, "wifi/path"), ros.collect(MarkerArray, "localizer/markers")
    ros.wait(lambda: paths and pictures)
    poses = localizer.await_poses(6)
    np.testing.assert_array_equal(positions(paths[-1].poses), positions(poses[3:]))

    drawn = {marker.ns: marker for marker in pictures[-1].markers}
    layout = yaml.safe_load((ROOT / "resource/localize.rviz").read_text())
    (display,) = (
        d for d in layout["Visualization Manager"]["Displays"] if d["Name"] == "Localizer"
    )
    assert drawn.keys() == display["Namespaces"].keys()
    assert f"({poses[-1].pose.pose.position.x:.1f}, " in drawn.pop("status").text
    assert max(math.hypot(p.x, p.y) for p in drawn["robot"].points) < 0.4  # no heading, no point
    assert all(marker.points and marker.header.frame_id == "map" for marker in drawn.values())
    peak = drawn["posterior"].points[np.argmin([c.g - c.a for c in drawn["posterior"].colors])]
    assert math.dist((peak.x, peak.y), positions(poses)[-1]) < 3

    ros.wait(lambda: len(pictures) > 2)  # for a layer that is ticked while the robot stands
    assert not ros.set("localizer", access_point=3).successful
    assert ros.set("localizer", access_point="unheard").successful
    ros.wait(lambda: pictures[-1].markers[1].action == Marker.DELETE)


def test_a_csi_map_locates_csi_and_refuses_rssi(ros, building, tmp_path):
    site = csi_site()
    radio_map = fit(site.survey, "fila")
    save_map(radio_map, tmp_path / "csi.map")
    ros.start("localizer", map=tmp_path / "csi.map")
    poses = ros.collect(PoseWithCovarianceStamped, "wifi/pose")
    statuses = ros.collect(LocalizerStatus, "localizer/status", LATCHED)
    ros.publisher(*convert.scan_topic("RSSI")).publish(convert.scan_message(building.run.scans[0]))
    ros.wait(lambda: statuses and "needs CSI" in statuses[-1].reason)

    frames = ros.publisher(CsiFrame, "wifi/csi")
    frames.publish(CsiFrame(subcarriers=30, antennas=3, rssi=[-40.0], amplitude=[1.0]))
    ros.wait(lambda: "shape" in statuses[-1].reason)
    message = convert.scan_message(site.run.scans[0])
    frames.publish(message)
    ros.wait(lambda: poses)
    sent = convert.scan_from_message(message)
    np.testing.assert_allclose(positions(poses)[0], Localizer(radio_map).update(sent).pose[:2])


@pytest.mark.parametrize(
    ("node", "parameters", "cause"),
    [
        ("localizer", {}, "needs a radio map"),
        ("localizer", {"map": "absent.map"}, "absent.map"),
        ("localizer", {"max_sped": 1}, "did you mean 'max_speed'"),
        ("localizer", {"window": "square"}, "window must be one of"),
        ("simulator", {"file": "absent.csv"}, "absent.csv"),
        ("simulator", {"wait_for": ["localizer"], "patience": 0}, "localizer node did not answer"),
        ("evaluator", {"output": f"{__file__}/results"}, "results"),
    ],
)
def test_a_bad_start_gets_one_line(ros, node, parameters, cause):
    process = ros.start(node, **parameters)
    assert ros.exit_code(process) == 1
    [line] = process.output.splitlines()
    assert cause in line


def test_the_localizer_loads_no_heavy_library(ros):
    heavy = "{'matplotlib', 'pandas', 'sklearn', 'tf2_ros'} & sys.modules.keys()"
    program = f"import sys, ssp_localization.ros.localizer.node; print({heavy})"
    process = ros.execute(sys.executable, "-c", program)
    assert (ros.exit_code(process), process.output) == (0, "set()\n")
