import json

import pytest

from ssp_localization.formats.table import write_table
from ssp_localization.ros import convert

TFMessage = pytest.importorskip("tf2_ros", reason="tf2_ros is not installed").TFMessage


def test_map_to_odom_is_sent_only_if_asked_for(ros, robot, building):
    robot(max_wait=60.0, odometry=True).drive(building.run.samples[:60])
    assert not ros.node.count_publishers("/tf")


def test_map_to_odom_waits_for_ready_is_smooth_and_outlasts_an_odometry_reset(ros, robot, building):
    messages = ros.collect(TFMessage, "/tf")
    localizer = robot(max_wait=60.0, odometry=True, broadcast_tf=True, ready_odometry_age=60.0)
    samples = building.run.samples[:90]
    origin = samples[80].odometry
    samples = [
        *samples[:80],
        *(s._replace(odometry=origin.step_to(s.odometry)) for s in samples[80:]),
    ]
    localizer.drive(samples[:2])
    ros.diagnostic("localizer: transform", "withheld until the robot is ready: the heading")
    assert not messages
    localizer.drive(samples[2:])

    def links():
        sent = (message.transforms[0] for message in messages)
        return {
            round(convert.seconds(link.header.stamp)) - 1: convert.planar_pose(
                link.transform.translation, link.transform.rotation
            )
            for link in sent
        }

    frames = ros.wait(lambda: 88 in links() and links())
    for row in range(70, 89):
        pose = frames[row].compose(samples[row].odometry)
        assert pose.distance_to(samples[row].pose) < 1.5
        if row not in (70, 80):
            assert frames[row - 1].compose(samples[row].odometry).distance_to(pose) < 0.1


def test_truth_from_tf_scores_like_truth_from_a_topic(ros, building, tmp_path):
    write_table(building.run.select(range(30)), tmp_path / "run.csv")
    means = []
    for truth in ("/tf", "ground_truth"):
        nodes = [
            ros.start("localizer", map=building.file, max_wait=30),
            ros.start("evaluator", output=tmp_path, truth_topic=truth, max_wait=30),
        ]
        listeners = ["localizer", "evaluator"]
        options = {"rate": 0, "broadcast_tf": True, "wait_for": listeners}
        assert ros.exit_code(ros.start("simulator", file=tmp_path / "run.csv", **options)) == 0
        assert [node.stop() for node in nodes] == [0, 0]
        metrics = json.loads((tmp_path / "metrics.json").read_text())
        assert metrics["scored"] == 30
        means.append(metrics["mean"])
    assert means[0] == pytest.approx(means[1])
