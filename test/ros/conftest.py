"""Real nodes in processes of their own, talking over DDS on a private domain."""

import importlib.util
import os
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from ssp_localization.formats.map_file import save_map
from ssp_localization.mapping.fit import fit
from ssp_localization.simulation.protocols import robot_site

ROOT = Path(__file__).resolve().parents[2]
HAS_ROS = all(importlib.util.find_spec(name) for name in ("rclpy", "ssp_localization.msg"))

if HAS_ROS:
    from geometry_msgs.msg import PoseWithCovarianceStamped
    from nav_msgs.msg import Odometry
    from ssp_localization.msg import LocalizerStatus, RssiScan

    from benchmarks.graph import Graph
    from ssp_localization.ros import convert
    from ssp_localization.ros.node import LATCHED
    from ssp_localization.ros.processes import private_domain


class _WithoutRos(pytest.File):
    def collect(self):
        reason = "rclpy or the built messages are missing; `make test` sets them up"
        (pytest.fail if os.environ.get("SSP_REQUIRE_ROS") else pytest.skip)(reason)


def pytest_pycollect_makemodule(module_path, parent):
    return None if HAS_ROS else _WithoutRos.from_parent(parent, path=module_path)


class Robot:
    """A localizer node on the simulated building's map, fed one scan at a time."""

    def __init__(self, ros, map_file, **parameters):
        self._ros = ros
        self._poses = ros.collect(PoseWithCovarianceStamped, "wifi/pose")
        # Subscriptions are announced in order, so a status shows that the poses will come too.
        self._statuses = ros.collect(LocalizerStatus, "localizer/status", LATCHED)
        if parameters.get("odometry"):
            self._odometry = ros.node.create_publisher(Odometry, "odom", 10)
        self.process = ros.start("localizer", map=map_file, **parameters)
        self._scans = ros.publisher(RssiScan, "wifi/scan")
        ros.wait(lambda: self._statuses)

    def publish(self, scan):
        self._scans.publish(convert.scan_message(scan))

    def publish_odometry(self, stamp, pose):
        self._odometry.publish(convert.odometry_message(stamp, pose, "odom", "base_link"))

    def send(self, scan, repeat=None):
        """Publish a scan, and return the status that answers it."""
        count = len(self._statuses)
        self.publish(scan)
        return self._ros.wait(lambda: self._statuses[count:], repeat)[0]

    def drive(self, samples):
        for sample in samples:
            odometry = partial(self.publish_odometry, sample.scan.stamp, sample.odometry)
            assert self.send(sample.scan, repeat=odometry).odometry

    def await_poses(self, count):
        self._ros.wait(lambda: len(self._poses) >= count)
        return self._poses


@pytest.fixture(scope="session")
def building(tmp_path_factory):
    """The simulated building's radio `map`, its `file`, and a `run` through it."""
    site = robot_site()
    radio_map, file = fit(site.survey), tmp_path_factory.mktemp("building") / "site.map"
    save_map(radio_map, file)
    return SimpleNamespace(map=radio_map, file=file, run=site.run)


@pytest.fixture
def robot(ros, building):
    """`robot(**parameters)` starts a `Robot`."""
    return partial(Robot, ros, building.file)


@pytest.fixture
def ros(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("ros")
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("ROS_LOG_DIR", str(folder))
    monkeypatch.setenv("ROS_HOME", str(folder))
    with private_domain():
        graph = Graph(folder)
        yield graph
        try:
            graph.close()
        finally:
            for process in graph.processes:
                print(*process.args[2:], f"\n{process.output}")  # pytest shows it on failure
