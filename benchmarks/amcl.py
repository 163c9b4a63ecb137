"""Trials beside Nav2's real AMCL, at its defaults, in the simulated building.

Needs ROS 2 and Nav2: tools/with-ros python -m benchmarks.amcl [TRIAL...]
"""

import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from ssp_localization.msg import LocalizerStatus, SurveyStatus
from std_srvs.srv import Empty

from benchmarks.graph import Graph, require
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.formats.map_file import save_map
from ssp_localization.formats.survey_file import read_survey
from ssp_localization.formats.waypoints import Waypoints, write_waypoints
from ssp_localization.mapping.fit import fit
from ssp_localization.ros import convert
from ssp_localization.ros.node import LATCHED
from ssp_localization.ros.processes import private_domain
from ssp_localization.ros.simulator.parameters import SimulatorParameters
from ssp_localization.ros.simulator.robot import Robot
from ssp_localization.simulation.files import write_occupancy_map
from ssp_localization.simulation.protocols import robot_site
from ssp_localization.simulation.radio import Radio
from ssp_localization.simulation.robot import Route, drifting_odometry
from ssp_localization.simulation.world import World
from ssp_localization.tracking.localizer import Localizer
from ssp_localization.tracking.watchdog import deviation

SPEED = 0.4  # m/s
LASER_RATE = 3  # Hz; AMCL takes a scan only every 0.25 m
STARTS = 12


def drive(start, *spells, seed=0):
    """From `start` metres along a lap, by turns driving and standing for so many seconds."""
    rng = np.random.default_rng([seed, 7])
    driven = np.cumsum([0, *np.repeat(np.arange(1, len(spells) + 1) % 2, spells)])  # s
    truth = Route([rng.uniform(-0.5, 0.5)]).poses(start + SPEED * driven)
    scans = Radio(0).scans(np.arange(1.0, len(truth) + 1), np.array(truth)[:, :2], rng)
    odometry = drifting_odometry(driven, truth, rng)
    samples = (Sample(s, p, odometry=o) for s, p, o in zip(scans, truth, odometry, strict=True))
    return Recording(tuple(samples), "map")


def with_hole(survey):
    """Without 12 m of the south corridor."""
    x, y = survey.positions.T
    return survey.select(np.flatnonzero(~((x > 5) & (x < 17) & (y < 2))))


class Nav2:
    """map_server, AMCL, and the simulator's robot, which keeps in step with them."""

    def __init__(self, ros, folder):
        self._ros, self._start = ros, 0.0  # s added to the stamps of a drive
        require("nav2_amcl")
        ros.run("nav2_map_server", "map_server", yaml_filename=write_occupancy_map(folder))
        from tf2_msgs.msg import TFMessage

        self._links = ros.collect(TFMessage, "/tf")
        self.poses = ros.collect(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
        self.seeds = ros.collect(PoseWithCovarianceStamped, "initialpose")
        self._statuses = {
            "localizer": ros.collect(LocalizerStatus, "localizer/status", LATCHED),
            "survey": ros.collect(SurveyStatus, "survey/status", LATCHED),
        }
        self._scans = ros.publisher(*convert.scan_topic("RSSI"), subscribers=0)
        ros.node.settings = SimulatorParameters(laser=True)
        self._robot, self.amcl = Robot(ros.node, "map", World().map_of(NO_FLOOR), True), None
        ros.activate("map_server")

    def start_amcl(self, pose=None):
        """A new one, at `pose` or without one."""
        ros = self._ros
        if self.amcl:
            self.amcl.stop()
            ros.wait(lambda: not ros.node.count_publishers("amcl_pose"))
            self._start += 1000
        known = {f"initial_pose.{k}": float(v) for k, v in pose._asdict().items()} if pose else {}
        robot = {"base_frame_id": "base_link", "use_sim_time": True, "set_initial_pose": bool(pose)}
        self.amcl = ros.run("nav2_amcl", "amcl", **robot, **known)
        ros.activate("amcl")
        ros.wait(lambda: "Received a" in self.amcl.output)
        self.poses.clear()
        self.seeds.clear()
        self._placed = bool(pose)

    def localize_globally(self):
        self._ros.call("reinitialize_global_localization", Empty)
        self._placed = True

    def play(self, run, listener=None):
        """With `LASER_RATE` laser scans per second, each once AMCL has answered the one before."""
        for before, sample in zip(run.samples[:1] + run.samples, run, strict=False):
            for fraction in np.linspace(0, 1, LASER_RATE + 1)[1:].tolist():
                stamp = self._start + sample.scan.stamp - 1 + fraction
                truth = before.pose.interpolate(sample.pose, fraction)
                odometry = before.odometry.interpolate(sample.odometry, fraction)
                publish = partial(self._robot.publish, stamp, truth, odometry)
                self._links.clear()
                self._ros.wait(self._has_answered, publish)
            if listener:
                self._send(replace(sample.scan, stamp=stamp), self._statuses[listener], publish)

    def _has_answered(self):
        """With map -> odom. Until it has a pose there is only the robot's own transform."""
        frame = "map" if self._placed or self.seeds else "odom"
        return any(link.header.frame_id == frame for m in self._links for link in m.transforms)

    def _send(self, scan, statuses, repeat):
        self._ros.wait(lambda: statuses and self._scans.get_subscription_count())
        handled, due = statuses[-1].scans, time.monotonic() + 0.5
        self._scans.publish(convert.scan_message(scan))
        self._ros.wait(
            lambda: statuses[-1].scans > handled, lambda: time.monotonic() > due and repeat()
        )

    def errors(self, run):
        """Of each of AMCL's poses, in metres."""
        stamps = [convert.seconds(message.header.stamp) - self._start for message in self.poses]
        truth = np.column_stack([np.interp(stamps, run.stamps, axis) for axis in run.positions.T])
        found = [convert.pose_from_message(message)[:2] for message in self.poses]
        return np.linalg.norm(found - truth, axis=1) if found else np.array([np.inf])


def start_localizer(ros, map_file, **parameters):
    return ros.start("localizer", map=map_file, use_sim_time=True, max_wait=30, **parameters)


def survey_beside_amcl(ros, folder, run, lost=False, **parameters):
    """The errors of the poses that were stored, and AMCL."""
    parameters.update(file=folder / "site.survey", use_sim_time=True, review_period=0)
    nav2, survey = Nav2(ros, folder), ros.start("survey", **parameters)
    nav2.start_amcl(None if lost else run.samples[0].pose)
    if lost:
        nav2.localize_globally()
    ros.diagnostic("survey: pose")
    nav2.play(run, "survey")
    assert survey.stop() == 0
    truth = {sample.scan.stamp: sample.pose for sample in run}
    stored = read_survey(folder / "site.survey")
    return np.array([s.pose.distance_to(truth[s.scan.stamp]) for s in stored]), nav2


def through_a_hole(ros, folder, run):
    """The number of seeds that a correct AMCL gets, and its largest error."""
    save_map(fit(with_hole(robot_site().survey)), folder / "hole.map")
    nav2 = Nav2(ros, folder)
    start_localizer(ros, folder / "hole.map", watchdog_reseed=True)
    nav2.start_amcl(run.samples[0].pose)
    ros.diagnostic("localizer: amcl")
    nav2.play(run, "localizer")
    return len(nav2.seeds), nav2.errors(run).max()


@contextmanager
def trial():
    with (
        private_domain(),
        tempfile.TemporaryDirectory() as folder,
        closing(Graph(Path(folder))) as ros,
    ):
        yield ros, Path(folder)


def cold_starts(seeded=True):
    good = 0
    with trial() as (ros, folder):
        nav2 = Nav2(ros, folder)
        if seeded:
            save_map(fit(robot_site().survey), folder / "site.map")
            start_localizer(ros, folder / "site.map", auto_seed=True)
        for number, start in enumerate(np.linspace(0, Route([0]).length, STARTS, endpoint=False)):
            run = drive(start, 0, 10 * (number % 2), 30, seed=number)
            nav2.start_amcl()
            if seeded:
                ros.call("localizer/reset")
                ros.diagnostic("localizer: amcl", "AMCL has no pose")
            else:
                nav2.localize_globally()
            nav2.play(run, seeded and "localizer")
            good += (error := nav2.errors(run)[-1]) < 0.5
            print(f"  {('moving', 'parked')[number % 2]}: {error:.2f} m, {len(nav2.seeds)} seeds")
    print(f"{'auto_seed' if seeded else 'Global localization'}: {good} of {STARTS} within 0.5 m")


def global_starts():
    cold_starts(seeded=False)


def surveys():
    for name, run in [("Healthy", drive(0, 239)), *(("Lost", drive(s, 40)) for s in (5, 25))]:
        with trial() as (ros, folder):
            errors, nav2 = survey_beside_amcl(ros, folder, run, lost=name == "Lost")
        spreads = [deviation(convert.covariance_from_message(pose)) for pose in nav2.poses]
        print(
            f"{name} AMCL: {len(errors)} of {len(run)} scans stored, {(errors > 1).sum()} of them "
            f"over 1 m wrong; it is {np.median(nav2.errors(run)):.2f} m wrong (median) and "
            f"reports {min(spreads):.2f} to {max(spreads):.2f} m"
        )


def stops():
    run = drive(0, *12 * (7, 13))
    plan = Waypoints(tuple(sample.pose for sample in run.samples[10::20]), 2.8)
    with trial() as (ros, folder):
        write_waypoints(plan, folder / "plan.yaml")
        statuses = ros.collect(SurveyStatus, "survey/status", LATCHED)
        survey_beside_amcl(ros, folder, run, mode="stops", plan=folder / "plan.yaml")
    print(f"At stops: {len(plan) - statuses[-1].gaps} of {len(plan)} waypoints are complete")


def holes():
    for seed in range(3):
        with trial() as (ros, folder):
            seeds, error = through_a_hole(ros, folder, drive(-10, 80, seed=seed))
        print(f"Through a 12 m hole: {seeds} seeds; AMCL is at most {error:.2f} m wrong")


def old_fixes():
    """What the node would send as the seed, at each scan of a drive after its first minute."""
    site, errors = robot_site(), []
    localizer = Localizer(fit(site.survey))
    for sample, later in zip(site.run, site.run.samples[8:], strict=False):
        fix = localizer.update(sample.scan, sample.odometry)
        if sample.scan.stamp > 60 and (seed := localizer.predict(later.scan.stamp, later.odometry)):
            errors.append((fix.pose.distance_to(sample.pose), seed.pose.distance_to(later.pose)))
    for name, column in zip(("fixes", "seeds 8 s later"), np.transpose(errors), strict=True):
        median, p95 = np.percentile(column, [50, 95])
        print(
            f"{len(column)} {name}: median {median:.2f} m, 95% within {p95:.2f} m, "
            f"{np.mean(column < 0.6):.0%} within 0.6 m"
        )


if __name__ == "__main__":
    trials = {f.__name__: f for f in (cold_starts, global_starts, surveys, stops, holes, old_fixes)}
    for name in sys.argv[1:] or trials:
        trials[name]()
