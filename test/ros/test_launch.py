"""The launch files under the real `ros2 launch`, and the demo without it."""

import json
import os
import re
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from ament_index_python import get_packages_with_prefixes
from geometry_msgs.msg import PoseWithCovarianceStamped
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from rosbags.rosbag2 import Writer

from benchmarks.graph import require
from ssp_localization.cli.main import main as ssp
from ssp_localization.formats.bag import write_bag
from ssp_localization.formats.bag.writer import scan_message, write_message
from ssp_localization.formats.recordings import read_recording
from ssp_localization.formats.table import write_table
from ssp_localization.ros import convert

DEMO = Path(__file__).parents[2] / "scripts" / "demo"


def metrics(folder):
    assert (folder / "report.html").is_file()
    return json.loads((folder / "metrics.json").read_text())


def test_the_demo_shows_what_ssp_gains_and_spares_an_earlier_survey(ros, tmp_path):
    (tmp_path / "site-1.survey").write_text("earlier")
    demo = ros.execute(sys.executable, DEMO, "--output", tmp_path)
    assert ros.exit_code(demo, patience=400) == 0
    alone = metrics(tmp_path / "wifi-only")
    assert alone["scored"] > 300
    assert alone["mean"] < alone["baselines"]["No window"]["mean"]
    assert f"{alone['mean']:.2f}" in demo.output
    assert (tmp_path / "site-1.survey").read_text() == "earlier"


def test_the_demo_launch_ends_by_itself_and_leaves_the_metrics(ros, tmp_path):
    require("ros2launch")
    without = {"rviz": "false"} if "rviz2" in get_packages_with_prefixes() else {}
    launch = ros.launch("demo.launch.py", output=tmp_path, namespace="one", **without)
    ros.diagnostic("one/survey: scans")
    assert ros.exit_code(launch, patience=400) == 0
    assert metrics(tmp_path)["mean"] < 2


def test_localize_layers_its_parameters_and_keeps_to_its_namespace(ros, building, tmp_path):
    own = {"max_speed": 2.0, "path_length": 7, "map": str(building.file)}
    (tmp_path / "my.yaml").write_text(yaml.safe_dump({"/**/localizer": {"ros__parameters": own}}))
    arguments = {"namespace": "one", "config": tmp_path / "my.yaml", "max_speed": 1, "source": "iw"}
    launch = ros.launch(
        "localize.launch.py", interface="absent", antenna_x=0.3, device="007", **arguments
    )
    poses = ros.collect(PoseWithCovarianceStamped, "/one/wifi/pose")
    scans = ros.publisher(convert.scan_topic("RSSI")[0], "/one/wifi/scan")
    scans.publish(convert.scan_message(replace(building.run.scans[0], device="007")))
    ros.wait(lambda: poses and ("bridge", "/one") in ros.node.get_node_names_and_namespaces())

    names = ["max_speed", "path_length", "antenna_x", "device"]
    values = ros.call("/one/localizer/get_parameters", GetParameters, names=names).values
    assert list(map(parameter_value_to_python, values)) == [1.0, 7, 0.3, "007"]
    assert launch.stop() == 0


@pytest.mark.parametrize("pushed", ["", "one"])
def test_an_including_file_keeps_its_map_and_gives_its_namespace(ros, building, tmp_path, pushed):
    ours = "$(find-pkg-share ssp_localization)/launch/localize.launch.py"
    (tmp_path / "robot.launch.xml").write_text(f"""<launch>
      <arg name="map" default="office.yaml"/> <arg name="bridge" default="false"/>
      <group>
        <push-ros-namespace namespace="one"/>
        <include file="{ours}"><arg name="radio_map" value="{building.file}"/></include>
        <arg name="config" default="nav2.yaml"/> <log message="has $(var map), $(var config)"/>
      </group>
    </launch>""")
    arguments = {"namespace": pushed} if pushed else {}
    launch = ros.launch(tmp_path / "robot.launch.xml", lidar="theirs", **arguments)
    ros.diagnostic("one/localizer: scans")
    assert "has office.yaml, nav2.yaml" in launch.output


@pytest.fixture
def bag(building, tmp_path):
    require("ros2bag")
    write_bag(building.run.select(range(40)), tmp_path / "run")
    return tmp_path / "run"


@pytest.mark.parametrize("kind", ["table", "bag"])
def test_replay_loses_no_scan_and_equals_evaluate(ros, building, tmp_path, kind, request):
    recording = request.getfixturevalue("bag") if kind == "bag" else tmp_path / "run.csv"
    write_table(building.run.select(range(40)), tmp_path / "run.csv")
    launch = ros.launch(
        "replay.launch.py", bag=recording, map=building.file, output=tmp_path, rate=30
    )
    assert ros.exit_code(launch, patience=200) == 0
    assert ssp(["evaluate", *map(str, (building.file, recording, "-o", tmp_path / "offline"))]) == 0
    assert metrics(tmp_path)["scored"] == 40
    assert metrics(tmp_path)["mean"] == pytest.approx(metrics(tmp_path / "offline")["mean"])


def test_a_bag_with_each_scan_on_two_topics_replays_once(ros, building, tmp_path):
    require("ros2bag")
    with Writer(tmp_path / "old", version=8) as writer:
        for scan in building.run.scans[:20]:
            for topic in ("/wifi/scan", "/wifi/scan/full"):
                message = scan_message(scan.stamp, scan, full=topic.endswith("full"))
                write_message(writer, topic, scan.stamp, message)
    arguments = {"map": building.file, "output": tmp_path, "rate": 30, "truth_topic": "none"}
    launch = ros.launch("replay.launch.py", bag=tmp_path / "old", **arguments)
    ros.wait(lambda: ros.node.count_publishers("/wifi/scan/full"))
    assert not ros.node.count_publishers("/wifi/scan")
    assert ros.exit_code(launch, patience=200) == 0
    assert metrics(tmp_path)["no_truth"] == 20


def test_a_survey_also_records_its_topics_as_a_bag(ros, building, tmp_path):
    require("ros2bag")
    arguments = {"file": tmp_path / "site.survey", "pose_topic": "odom", "bridge": False}
    launch = ros.launch("survey.launch.py", bag=tmp_path / "bags", **arguments)
    ros.publisher(PoseWithCovarianceStamped, "wifi/scan_matcher", subscribers=0)
    scans = ros.publisher(*convert.scan_topic("RSSI"), subscribers=2)
    scans.publish(convert.scan_message(building.run.scans[0]))
    ros.diagnostic("survey: scans", "clock")
    assert launch.stop() == 0
    (folder,) = (tmp_path / "bags").iterdir()
    assert len(read_recording(folder, truth=False)) == 1
    assert "scan_matcher" not in (folder / "metadata.yaml").read_text()


def test_replay_names_a_missing_truth_at_once_and_can_do_without(ros, building, bag, tmp_path):
    arguments = {"bag": bag, "map": building.file, "output": tmp_path, "rate": 30}
    launch = ros.launch("replay.launch.py", truth_topic="mocap", **arguments)
    assert ros.exit_code(launch) == 1
    assert "has no /mocap" in launch.output
    assert "process started" not in launch.output
    assert ros.exit_code(ros.launch("replay.launch.py", truth_topic="none", **arguments)) == 0
    assert metrics(tmp_path)["no_truth"] == 40


@pytest.mark.parametrize(("node", "how"), [("evaluator", "SIGTERM"), ("localizer", "SIGKILL")])
def test_a_replay_that_loses_a_node_fails(ros, building, bag, tmp_path, node, how):
    launch = ros.launch("replay.launch.py", bag=bag, map=building.file, output=tmp_path, rate=0.2)
    ros.diagnostic("evaluator: poses", "receiving")
    (pid,) = re.findall(rf"\[{node}-\d\]: process started with pid \[(\d+)", launch.output)
    os.kill(int(pid), getattr(signal, how))
    assert ros.exit_code(launch) == 1


@pytest.mark.parametrize(
    ("file", "arguments", "cause"),
    [
        ("localize.launch.py", {"map": "absent.map", "bridge": "false"}, "absent.map"),
        ("localize.launch.py", {"config": "absent.yaml"}, "absent.yaml"),
        ("localize.launch.py", {"max_speed": "fast"}, "max_speed must be a number"),
        ("localize.launch.py", {"antena_x": 0.3}, "did you mean 'antenna_x'"),
        ("survey.launch.py", {"port": 8000}, "did you mean 'bridge.port'"),
        ("navigate.launch.py", {"amcl": "maybe"}, "amcl must be true or false"),
        ("replay.launch.py", {"bag": "absent"}, "names no bag"),
    ],
)
def test_a_bad_argument_fails_the_launch_by_name(ros, file, arguments, cause):
    launch = ros.launch(file, **arguments)
    assert ros.exit_code(launch) == 1
    assert cause in launch.output
