"""Which topics of a bag are taken, and the poses that they give."""

import math

import pytest

pytest.importorskip("rosbags", reason="bags need `pip install rosbags mcap`")

from rosbags.rosbag2 import Writer

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.scan import RssiScan
from ssp_localization.formats.bag import types
from ssp_localization.formats.bag.writer import (
    header,
    new,
    odometry_message,
    scan_message,
    write_message,
)
from ssp_localization.formats.exports import export_bag_poses
from ssp_localization.formats.recordings import read_recording
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.formats.tum import read_stamped_poses

UPSIDE_DOWN = (1.0, 0.0, 0.0, 0.0)


def scans(topic="/wifi/scan", stamps=(10.25,)):
    scan = RssiScan.from_levels(0, {"aa:00:00:00:00:01": -50})
    return [(topic, scan_message(stamp, scan)) for stamp in stamps]


def poses(topic, kind=types.ODOMETRY, frame="map", y=0.0, stamps=(10, 11)):
    """From x = 0 to x = 4, turning from 3 to -3 rad the short way."""
    messages = []
    for stamp, pose in zip(stamps, (Pose(0.0, y, 3.0), Pose(4.0, y, -3.0)), strict=True):
        odometry = odometry_message(stamp, pose, frame)
        content = odometry.pose.pose if kind == types.POSE else odometry.pose
        message = odometry if kind == types.ODOMETRY else new(kind, odometry.header, content)
        messages.append((topic, message))
    return messages


def link(parent, child, x=0.0, y=0.0, yaw=0.0, stamp=None, rotation=None):
    rotation = rotation or (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    parts = new("geometry_msgs/Vector3", x, y, 0.0), new("geometry_msgs/Quaternion", *rotation)
    transform = new("geometry_msgs/Transform", *parts)
    stamped = new("geometry_msgs/TransformStamped", header(stamp or 0, parent), child, transform)
    return [("/tf" if stamp else "/tf_static", new(types.TF, [stamped]))]


# At 10.25 s: odom is at (5, 6), turned left; the footprint 1 m along it; the base 0.5 m further.
TREE = [
    *link("/map", "odom", 5, 6, math.pi / 2, stamp=10),
    *link("/map", "odom", 5, 6, math.pi / 2, stamp=11),
    *link("odom", "base_footprint", 0, stamp=10),
    *link("odom", "base_footprint", 4, stamp=11),
    *link("base_footprint", "base_link", 0.5),
]
ODOM = poses("/odom", frame="odom", y=9.0)
A_QUARTER_ON = Pose(1, 0, 3 + (math.tau - 6) / 4)


@pytest.fixture
def read(tmp_path_factory):
    def write_and_read(messages, truth=True, **options):
        folder = tmp_path_factory.mktemp("bags") / "bag"
        with Writer(folder, version=9) as writer:
            for order, (topic, message) in enumerate(messages):
                write_message(writer, topic, 1000 + order, message)  # only header stamps count
        return read_recording(folder, ReadSettings(**options), truth=truth)

    return write_and_read


@pytest.mark.parametrize("kind", [types.ODOMETRY, types.POSE, types.POSE_WITH_COVARIANCE])
def test_a_pose_topic_is_found_by_type_and_interpolated(read, kind):
    distractions = poses("/wifi/pose", types.POSE_WITH_COVARIANCE) + poses("/goal_pose", types.POSE)
    recording = read(scans("/r1/sweep") + poses("/mocap", kind) + ODOM + distractions)
    assert recording.samples[0].pose == pytest.approx(A_QUARTER_ON)
    assert recording.samples[0].odometry == pytest.approx(A_QUARTER_ON._replace(y=9))


def test_tf_with_tf_static_is_preferred_to_amcl(read):
    recording = read(scans() + TREE + ODOM + poses("/amcl_pose", types.POSE_WITH_COVARIANCE))
    assert recording.samples[0].pose == pytest.approx((5, 7.5, math.pi / 2))
    assert recording.frame == "map"


def test_tf_through_an_upturned_sensor_and_a_common_root(read):
    tree = [
        *link("earth", "map", 1, 0, math.pi / 2),
        *link("earth", "camera", 3, 0, stamp=10.25, rotation=UPSIDE_DOWN),
        *link("camera", "base_link", 0, 1, rotation=UPSIDE_DOWN),
    ]  # the base is at (3, -1) on earth, which is (2, -1) from the map's origin
    assert read(scans() + tree).samples[0].pose == pytest.approx((-1, -2, -math.pi / 2))


def test_a_topic_named_ground_truth_wins(read):
    recording = read(scans() + TREE + poses("/ground_truth/odom", frame="world") + ODOM)
    assert recording.samples[0].pose == pytest.approx(A_QUARTER_ON)
    assert (recording.frame, recording.samples[0].odometry.y) == ("world", 9)


def test_odometry_that_serves_as_truth_does_not_reach_the_localizer(read):
    recording = read(scans() + ODOM + TREE[2:])
    assert (recording.frame, recording.samples[0].pose.y) == ("odom", 9)
    assert recording.samples[0].odometry is None
    assert "TF does not join map to base_link" in recording.notes[0]


def track(topic, frame, places):
    """A pose at each second that `places` names, along x."""
    messages = (odometry_message(t, Pose(x, 0.0, 0.0), frame) for t, x in places.items())
    if frame == "odom":
        return [(topic, message) for message in messages]
    return [(topic, new(types.POSE, each.header, each.pose.pose)) for each in messages]


@pytest.mark.parametrize(
    ("topic", "frame", "speed", "taken"),
    [
        ("/seen", "camera_link", -1.0, "/odom"),
        ("/dock_pose", "map", 1.0, "/odom"),
        ("/shelf", "map", 0.0, "/odom"),
        ("/pose", "map", 1.1, "/pose"),
    ],
)
def test_only_the_robots_pose_in_a_fixed_frame_is_truth(read, topic, frame, speed, taken):
    other = track(topic, frame, {t: 20 + speed * t for t in range(9)})
    recording = read(
        scans(stamps=range(9)) + track("/odom", "odom", {t: t for t in range(9)}) + other
    )
    assert f"true poses from {taken} " in recording.notes[-1]


def test_odometry_bridges_a_silent_pose_topic_only_nearby(read):
    wheels = dict(enumerate([0, 0, 0, 0, 0, 0.25, 0.25, 3, 0.25, 0.25]))
    amcl = track("/amcl_pose", "map", {2: 10.0})
    recording = read(scans(stamps=wheels) + track("/odom", "odom", wheels) + amcl)
    assert [s.pose and s.pose.x for s in recording] == [*[10] * 5, 10.25, 10.25, None, None, None]


def test_without_truth_no_choice_of_it_is_needed(read):
    (sample,) = read(scans() + poses("/a") + poses("/b") + ODOM, truth=False)
    assert (sample.pose, sample.odometry.y) == (None, 9)


def test_named_topics_settle_a_choice(read):
    messages = scans("/a") + scans("/b", [10.5]) + poses("/mocap", y=2.0) + TREE + ODOM
    (sample,) = read(messages, scan_topic="b", truth_topic="/mocap", odom_topic="none")
    assert (sample.pose[:2], sample.odometry) == ((2, 2), None)
    (sample,) = read(messages, scan_topic="a", truth_topic="tf", base_frame="base_footprint")
    assert sample.pose[:2] == pytest.approx((5, 7))


def test_scans_beyond_the_tolerance_are_kept_and_counted(read):
    recording = read(scans(stamps=(9.9, 10.1, 10.5)) + poses("/mocap"), pose_tolerance=0.6)
    assert [sample.pose is not None for sample in recording] == [False, False, True]
    assert recording.notes[0] == "2 of 3 scans do not lie between two poses of /mocap within 0.6 s"


@pytest.mark.parametrize(
    ("messages", "options", "message"),
    [
        (ODOM, {}, "no RssiScan or CsiFrame.*/odom"),
        (scans("/a") + scans("/b"), {}, "/a or /b; choose with --scan-topic"),
        (scans() + poses("/a") + poses("/b"), {}, "/a or /b; choose with --truth-topic"),
        (scans() + poses("/a") + TREE, {}, "/a or /tf; choose with --truth-topic"),
        (scans() + poses("/a", frame="o") + poses("/b", frame="o"), {}, "/a or /b.*--odom-topic"),
        (scans(), {"scan_topic": "/c"}, "no topic /c.*choose from /wifi/scan"),
        (scans() + TREE, {"truth_topic": "/tf", "base_frame": "b"}, "base_footprint.*--base-frame"),
        (scans() + TREE[:4] + ODOM, {}, "base_footprint.*--base-frame"),
        (scans() + poses("/a", types.POSE, "laser"), {"truth_topic": "a"}, "moves with the robot"),
        (scans(stamps=[1.7e9]) + poses("/a"), {}, "within 1 s; check that both use one clock"),
        (scans() + poses("/a") + poses("/a", frame="world"), {}, "mixes the frames"),
        (scans() + poses("/a", stamps=(100, 10)), {}, "jumps back from 100.0 to 10.0"),
    ],
)
def test_refusal_names_the_candidates_or_the_cause(read, messages, options, message):
    with pytest.raises(SspError, match=message):
        read(messages, **options)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": b""}, "holds no .db3 or .mcap"),
        ({"a_0.db3": b"", "b_0.db3": b""}, "several bags"),
        ({"a_0.db3": b"#ROSBAG V2.0"}, "ROS 1 bag"),
        ({"a_0.mcap": b"<html>"}, "neither SQLite nor MCAP"),
        ({"a_0.mcap": b""}, "cut off before the first"),
    ],
)
def test_what_is_no_bag(tmp_path, files, message):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(SspError, match=message):
        read_recording(tmp_path)


def test_the_odometry_in_tf_is_exported_from_a_bag_without_scans(tmp_path):
    with Writer(tmp_path / "bag", version=9) as writer:
        for topic, message in TREE:
            write_message(writer, topic, 1000, message)
    settings = ReadSettings(truth_topic="/tf", map_frame="odom")
    assert export_bag_poses(tmp_path / "bag", tmp_path / "odom.tum", settings)[0] == 2
    assert read_stamped_poses(tmp_path / "odom.tum") == [(10, (0.5, 0, 0)), (11, (4.5, 0, 0))]
