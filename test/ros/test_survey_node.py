import math
import random
import resource
import shutil
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TransformStamped
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from ssp_localization.msg import SurveyStatus
from std_msgs.msg import Empty
from visualization_msgs.msg import MarkerArray

from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.scan import RssiScan
from ssp_localization.formats.survey_file import read_survey, write_survey
from ssp_localization.formats.waypoints import Waypoints, write_waypoints
from ssp_localization.ros import convert
from ssp_localization.ros.diagnostics import ERROR, WARN
from ssp_localization.ros.node import BEST_EFFORT, LATCHED
from ssp_localization.simulation.protocols import csi_site, robot_site


def scan(stamp):
    return RssiScan.from_levels(stamp, {f"02:00:00:00:00:{n:02x}": -40 - n for n in range(40)})


class Rig:
    """A robot whose poses, on the topic `pose`, and scans are played by the test."""

    def __init__(self, ros, folder, namespace=""):
        self.namespace = namespace
        self.ros, self.file, self.plan = ros, folder / "site.survey", folder / "plan.yaml"
        write_waypoints(Waypoints(tuple(Pose(x, 0, 0) for x in (0, 2, 4)), 2.0), self.plan)
        self.statuses = ros.collect(SurveyStatus, f"{namespace}/survey/status", LATCHED)
        self.poses = ros.publisher(Odometry, f"{namespace}/pose", subscribers=0)
        kind, topic = convert.scan_topic("RSSI")
        self.scans = ros.publisher(kind, f"{namespace}/{topic}", subscribers=0)

    @property
    def status(self):
        return self.statuses[-1]

    def start(self, **changes):
        parameters = {"file": self.file, "pose_topic": "pose", "review_period": 0, "max_wait": 60}
        self.statuses.clear()
        self.process = self.ros.start("survey", self.namespace, **{**parameters, **changes})
        self.ros.wait(lambda: self.statuses and self.scans.get_subscription_count())

    def locate(self, stamp, x, frame="map"):
        self.poses.publish(convert.odometry_message(stamp, Pose(x, 0, 0), frame, "base_link"))

    def play(self, message, repeat=None):
        """Send a scan, and wait until it is dealt with. Poses are best-effort, so they repeat."""
        before = self.status.scans
        self.scans.publish(message)
        self.ros.wait(lambda: self.status.scans > before, repeat)

    def step(self, stamp, x, frame="map"):
        self.play(convert.scan_message(scan(stamp)), lambda: self.locate(stamp, x, frame))

    def kept_out(self):
        return dict(zip(self.status.kept_out_reasons, self.status.kept_out_counts, strict=True))

    def stored(self):
        self.ros.wait(lambda: not self.status.waiting)
        return read_survey(self.file)


@pytest.fixture
def rig(ros, tmp_path):
    return Rig(ros, tmp_path)


def test_a_burst_of_real_scans_is_stored_as_its_table_has_them(ros, rig, site):
    table = site("robot-corridor")[0]
    rig.start()
    rig.step(-1, 0)
    for sample in table:
        rig.poses.publish(convert.odometry_message(sample.scan.stamp, sample.pose, "/map", ""))
        rig.scans.publish(convert.scan_message(sample.scan))
    ros.wait(lambda: rig.status.scans == 1 + len(table))
    stored = rig.stored().select(range(1, 1 + len(table)))
    assert stored.frame == "map"
    assert np.array_equal(stored.positions, table.positions)
    assert np.array_equal(stored.stamps, table.stamps)
    assert [s.bssids for s in stored.scans] == [s.bssids for s in table.scans]
    assert [s.rssi.tolist() for s in stored.scans] == [s.rssi.tolist() for s in table.scans]


def test_csi(ros, rig):
    original = csi_site().survey.scans[0]
    rig.scans = ros.publisher(*convert.scan_topic("CSI"), subscribers=0)
    rig.start()
    rig.play(convert.scan_message(original), lambda: rig.locate(original.stamp, 3))
    (stored,) = rig.stored().scans
    assert np.array_equal(stored.amplitude, original.amplitude.astype(np.float32))
    assert np.array_equal(stored.phase, original.phase.astype(np.float32))


def test_a_scan_waits_for_a_late_best_effort_pose(ros, rig):
    poses = ros.publisher(PoseStamped, "late", BEST_EFFORT, subscribers=0)
    rig.locate = lambda stamp, x, frame="map": poses.publish(
        PoseStamped(header=convert.header(stamp, frame), pose=convert.pose_message(Pose(x, 0, 0)))
    )
    rig.start(pose_topic="late")
    rig.step(10, 1)
    rig.scans.publish(convert.scan_message(scan(10.25)))
    ros.wait(lambda: rig.status.waiting == 1)
    ros.wait(lambda: rig.status.stored == 2, lambda: rig.locate(11, 5))
    assert rig.stored().positions[:, 0].tolist() == [1, 2]


def test_silence_bad_scans_and_a_wrong_clock_are_named(ros, rig):
    rig.start(pose_topic="nowhere", max_wait=0.1)
    ros.diagnostic("survey: pose", "nothing publishes /nowhere", WARN)
    rig.play(convert.scan_message(RssiScan.from_levels(1, {"a": math.nan})))
    rig.play(convert.scan_message(scan(2)))
    assert rig.kept_out() == {"bad scan": 1, "no pose": 1}
    ros.diagnostic("survey: recording", "no pose", WARN)
    ros.diagnostic("survey: scans", "use_sim_time", WARN)


def test_services(ros, rig):
    rig.start(mode="service", scans_per_point=2)
    rig.step(1, 0)
    assert ros.call("survey/capture").success
    rig.step(2, 0)
    assert ros.call("survey/pause").success
    rig.step(3, 0)
    assert rig.status.state == "paused"
    assert ros.call("survey/resume").success
    rig.step(4, 0)
    assert (rig.status.point_scans, rig.status.point_access_points) == (2, 40)
    assert rig.kept_out() == {"not needed": 1, "paused": 1}
    assert rig.stored().stamps.tolist() == [2, 4]
    assert ros.call("survey/discard").message == "discarded 2 scans"
    assert not ros.call("survey/discard").success
    assert not rig.stored().samples


def test_a_complete_stop_releases_the_robot_and_shows_in_the_markers(ros, rig):
    releases = ros.collect(Empty, "input_at_waypoint/input")
    drawn = ros.collect(MarkerArray, "survey/markers")
    rig.start(mode="stops", scans_per_point=2, plan=rig.plan)
    for stamp in (1, 2):
        rig.step(stamp, 0.1)
    ros.diagnostic("survey: recording", "1 of 2 scans")
    assert not releases
    rig.step(3, 0.1)
    ros.wait(lambda: len(releases) > 2)
    for stamp in (4, 5):
        rig.step(stamp, 2)
    assert (rig.status.planned, rig.status.gaps) == (3, 2)
    expected = {"complete": [0], "begun": [2], "to do": [4]}

    def shown():
        return {m.ns: [p.x for p in m.points] for m in drawn[-1].markers if m.ns in expected}

    ros.wait(lambda: drawn and shown() == expected)
    layout = yaml.safe_load((Path(__file__).parents[2] / "resource/survey.rviz").read_text())
    (display,) = (d for d in layout["Visualization Manager"]["Displays"] if "Namespaces" in d)
    assert set(display["Namespaces"]) == {marker.ns for marker in drawn[-1].markers}


def test_a_looping_clock_starts_a_new_run(ros, rig):
    clock = ros.publisher(Clock, "/clock", subscribers=0)

    def set_clock(stamp):
        tick = Clock(clock=convert.stamp_message(stamp))
        ros.wait(lambda: rig.status.header.stamp == tick.clock, lambda: clock.publish(tick))

    rig.start(use_sim_time=True)
    set_clock(100)
    rig.step(100, 7)
    set_clock(5)
    rig.step(5, 1)
    assert [run.positions[:, 0].tolist() for run in rig.stored().runs()] == [[7], [1]]


def test_the_live_review_finds_drift(ros, rig):
    survey = robot_site().survey
    drifted = tuple(sample._replace(pose=sample.odometry, odometry=None) for sample in survey)
    write_survey(replace(survey, samples=drifted), rig.file)
    write_waypoints(Waypoints((Pose(500, 0, 0),), 2.0), rig.plan)
    rig.start(review_period=0.1, plan=rig.plan)
    ros.diagnostic("survey: quality", "the poses drift", WARN)
    ros.wait(lambda: rig.status.expected_error > 1)
    assert (rig.status.revisit[-1].x, rig.status.revisit_reasons[-1]) == (
        500,
        "not surveyed; needs another visit",
    )


def test_a_survey_in_an_odometry_frame_resumes_as_a_new_run(ros, rig):
    rig.start()
    rig.step(1, 12, "odom")
    rig.process.stop()
    ros.wait(lambda: not ros.node.count_publishers("survey/status"))
    rig.start()
    rig.step(600, 0, "odom")
    assert [run.stamps.tolist() for run in rig.stored().runs()] == [[1], [600]]


def test_kill_9_loses_no_scan_that_was_reported_stored(ros, tmp_path):
    moments, before = random.Random(0), []
    for life in range(6):
        # Each life has its own topics, since DDS remembers a killed node for a while.
        rig = Rig(ros, tmp_path / "robot", f"/life{life}")
        rig.start()
        assert rig.status.stored == len(before)
        stamps = range(100 * life, 100 * life + 50)
        rig.step(stamps[0], stamps[0])
        rig.stored()
        for stamp, message in [(t, convert.scan_message(scan(t))) for t in stamps[1:]]:
            rig.locate(stamp, stamp)
            rig.scans.publish(message)
        time.sleep(moments.uniform(0, 0.1))
        rig.process.kill()
        rig.process.wait()
        for _ in stamps:  # reports that were under way
            ros.executor.spin_once(timeout_sec=0.002)
        # Read a copy, so that the next life finds the files as they were left.
        copy = shutil.copytree(rig.file.parent, tmp_path / f"copy{life}")
        survey = read_survey(copy / rig.file.name)
        assert len(survey) >= rig.status.stored > len(before)
        assert survey.stamps[: len(before)].tolist() == before
        assert survey.positions[:, 0] == pytest.approx(survey.stamps)
        assert {len(one.bssids) for one in survey.scans} == {40}
        before = survey.stamps.tolist()


def test_a_full_disk_is_reported_and_recording_goes_on_after_it(ros, rig):
    rig.start()
    unlimited = resource.prlimit(rig.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(rig.process.pid, resource.RLIMIT_FSIZE, (50_000, unlimited[1]))
    for stamp in range(40):
        rig.step(stamp, 0)
    ros.diagnostic("survey: recording", "free space", ERROR)
    assert 0 < rig.status.stored == len(read_survey(rig.file)) == 40 - rig.status.waiting < 40
    resource.prlimit(rig.process.pid, resource.RLIMIT_FSIZE, unlimited)
    rig.step(40, 0)
    assert rig.stored().stamps.tolist() == list(range(41))
    assert rig.status.state == "recording"


def test_stopping_on_a_full_disk_says_how_many_scans_are_lost(ros, rig):
    rig.start()
    resource.prlimit(rig.process.pid, resource.RLIMIT_FSIZE, (50_000, 50_000))
    for stamp in range(40):
        rig.step(stamp, 0)
    assert rig.process.stop() == 1
    assert f"{40 - len(read_survey(rig.file))} scans could not be stored" in rig.process.output


def test_every_scan_of_a_burst_is_accounted_for(ros, rig):
    rig.scans = ros.publisher(*convert.scan_topic("RSSI"), qos=10, subscribers=0)
    rig.start()
    rig.step(0, 0)
    assert ros.call("survey/pause").success
    message = convert.scan_message(RssiScan.from_levels(1, {"a": -50}))
    rig.process.send_signal(signal.SIGSTOP)
    for _ in range(6000):
        rig.scans.publish(message)
    rig.process.send_signal(signal.SIGCONT)
    ros.wait(lambda: rig.status.scans == 6001)
    assert rig.kept_out().keys() == {"paused", "dropped"}


def test_the_floor_and_its_plan_change_while_running(ros, rig, tmp_path):
    rig.start(floor=0, plan=rig.plan)
    rig.step(1, 0)
    assert "set the floor" in ros.set("survey", floor=NO_FLOOR).reason
    assert "absent" in ros.set("survey", floor=1, plan="absent").reason
    rig.step(2, 2)
    write_waypoints(Waypoints((Pose(0, 0, 0), Pose(8, 0, 0)), 2.0), tmp_path / "upstairs.yaml")
    assert ros.set("survey", floor=1, plan=str(tmp_path / "upstairs.yaml")).successful
    rig.step(3, 0)
    assert (rig.status.planned, rig.status.gaps) == (2, 1)
    assert [run.floors.tolist() for run in rig.stored().runs()] == [[0, 0], [1]]


def test_a_second_writer_and_bad_parameters_end_with_one_line(ros, rig, tmp_path):
    rig.start()
    cases = {
        "another survey node": {"file": rig.file},
        "not a survey file": {"file": rig.plan},
        "drive needs a plan": {"file": tmp_path / "other", "drive": True},
    }
    for number, (message, parameters) in enumerate(cases.items()):
        process = ros.start("survey", f"n{number}", pose_topic="pose", **parameters)
        assert ros.exit_code(process) == 1
        (line,) = process.output.splitlines()
        assert message in line
    rig.step(1, 0)
    assert len(rig.stored()) == 1


def test_tf_that_lags_and_amcl_that_is_unsure(ros, rig):
    tf2_ros = pytest.importorskip("tf2_ros")
    broadcaster = tf2_ros.TransformBroadcaster(ros.node)
    amcl = ros.publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED, subscribers=0)

    def link(stamp, parent, child, x, y):
        message = TransformStamped(header=convert.header(stamp, parent), child_frame_id=child)
        message.transform.translation.x, message.transform.translation.y = float(x), float(y)
        return message

    def locate(stamp, x, frame=None):
        links = [link(stamp, "map", "odom", 0, 30), link(stamp, "odom", "base_link", x, 0)]
        broadcaster.sendTransform(links)

    def report(stamp, deviation):
        message = PoseWithCovarianceStamped(header=convert.header(stamp, "map"))
        message.pose.covariance[7] = deviation**2
        amcl.publish(message)
        ros.wait(lambda: amcl.get_subscription_count() == 2)
        ros.diagnostic("survey: recording")

    rig.locate = locate
    rig.start(pose_topic="", map_frame="/map", antenna_x=0.5)
    ros.diagnostic("survey: pose", "no transform map -> base_link", WARN)
    report(9, 2.0)
    rig.step(10, 1)
    assert rig.kept_out() == {"uncertain pose": 1}
    report(10.1, 0.1)
    rig.scans.publish(convert.scan_message(scan(10.25)))
    ros.wait(lambda: rig.status.waiting == 1)
    ros.wait(lambda: rig.status.stored, lambda: locate(11, 5))
    assert rig.stored().positions.tolist() == [[2.5, 30]]
    assert rig.stored().frame == "map"
