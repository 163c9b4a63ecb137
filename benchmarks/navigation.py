"""Trials of navigate.launch.py with the real Nav2, on the simulated robot that obeys cmd_vel.

Needs ROS 2 and Nav2: tools/with-ros python -m benchmarks.navigation [TRIAL...] [--first N]
"""

import math
import os
import time
from contextlib import contextmanager
from pathlib import Path

import click
import numpy as np
import yaml
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.srv import GetState
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient
from rclpy.time import Time
from ssp_localization.action import FindPose
from ssp_localization.msg import Readiness

from benchmarks.amcl import trial
from benchmarks.graph import require
from ssp_localization.core.pose import wrap_angle
from ssp_localization.formats.map_file import save_map
from ssp_localization.mapping.fit import fit
from ssp_localization.ros import convert
from ssp_localization.ros.node import LATCHED
from ssp_localization.simulation.files import write_occupancy_map
from ssp_localization.simulation.protocols import robot_site
from ssp_localization.simulation.robot import Route

RATE = 3.0  # multiple of real time


def random_pose(rng, away_from=None, nearest=8.0, furthest=15.0):
    """Anywhere along the corridors and through the room, facing any way."""
    while True:
        route = Route([rng.uniform(-0.7, 0.7)])
        pose = route.poses(rng.uniform(0, route.length, 1))[0]._replace(yaw=rng.uniform(-3.1, 3.1))
        if not away_from or nearest < pose.distance_to(away_from) < furthest:
            return pose


class Robot:
    """The simulator and the launch file. It notes the errors of TF's pose while ready."""

    def __init__(self, ros, folder, seed=0, amcl=False, walls=True, rate=RATE):
        require("nav2_bt_navigator")
        import tf2_ros
        from nav2_msgs.action import NavigateToPose

        self._ros, self._seed, self._rate = ros, seed, rate
        save_map(fit(robot_site(seed).survey), folder / "site.map")
        self._arguments = {
            "map": folder / "site.map",
            "pose_file": folder / "robot.pose",
            "nav2_config": _quickened_nav2(folder, rate),
            "amcl": amcl,
            **({"occupancy_map": write_occupancy_map(folder)} if walls else {}),
        }
        self._buffer = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, ros.node)
        self._goal_type = NavigateToPose.Goal
        self._navigate = ActionClient(ros.node, NavigateToPose, "navigate_to_pose")
        self._find_pose = ActionClient(ros.node, FindPose, "supervisor/find_pose")
        ros.node.create_subscription(Odometry, "ground_truth", self._take_truth, 10)
        self._states = ros.collect(Readiness, "localizer/ready", LATCHED)
        self.errors = []  # (m, degrees)

    def switch_on(self, pose, **arguments):
        self.time, self.truth, self.driven = 0.0, pose, 0.0
        options = {"drive": "cmd_vel", "laser": True, "seed": self._seed, "rate": self._rate}
        self._buffer.clear()
        self._states.clear()
        self._launch = self._ros.launch(
            "navigate.launch.py", bridge=False, use_sim_time=True, **self._arguments, **arguments
        )
        self._ros.wait(lambda: self._states)
        self._simulator = self._ros.start("simulator", pose=_words(pose), **options)
        self._ros.wait(lambda: self.time)

    def cut_power(self):
        """The localizer gets no chance to save anything."""
        for line in self._launch.output.splitlines():
            if "[localizer-" in line and "process started with pid" in line:
                os.kill(int(line.rpartition("[")[2].strip("]")), 9)
        self._ros.exit_code(self._launch)
        self._simulator.stop()
        self.wait(1.0, real_time=True)

    @property
    def ready(self):
        return bool(self._states) and self._states[-1].ready

    @property
    def reason(self):
        return self._states[-1].reason

    def wait(self, seconds, until=lambda: False, real_time=False):
        clock = (lambda: os.times().elapsed) if real_time else (lambda: self.time)
        end = clock() + seconds
        self._ros.wait(lambda: until() or clock() > end, patience=60 + 5 * seconds)
        return until()

    def find_pose(self, **limits):
        return self.finish(self._send(self._find_pose, FindPose.Goal(**limits)))

    def head_for(self, pose):
        def is_active():
            return (
                self._ros.call("bt_navigator/get_state", GetState).current_state.label == "active"
            )

        self._ros.wait(is_active)
        target = PoseStamped(header=convert.header(0.0, "map"), pose=convert.pose_message(pose))
        return self._send(self._navigate, self._goal_type(pose=target))

    def finish(self, outcome):
        """Whether the action succeeds."""
        done = self.wait(300, outcome.done)
        return done and outcome.result().status == GoalStatus.STATUS_SUCCEEDED

    def collisions(self):
        return int(self._ros.diagnostic("simulator: robot").values[0].value)

    def _send(self, client, goal):
        self._ros.wait(client.server_is_ready)
        self.wait(0.5, real_time=True)  # for the server to discover this client
        sent = client.send_goal_async(goal)
        self._ros.wait(sent.done)
        return sent.result().get_result_async()

    def _take_truth(self, message):
        before, self.truth = self.truth, convert.pose_from_message(message)
        self.time = convert.seconds(message.header.stamp)
        self.driven += before.distance_to(self.truth)
        if self.ready and self._buffer.can_transform("map", "base_link", Time()):
            link = self._buffer.lookup_transform("map", "base_link", Time()).transform
            pose = convert.planar_pose(link.translation, link.rotation)
            turn = math.degrees(abs(wrap_angle(pose.yaw - self.truth.yaw)))
            self.errors.append((pose.distance_to(self.truth), turn))


def _words(pose):
    return " ".join(f"{part:.3f}" for part in pose)


def _quickened_nav2(folder, rate):
    """Nav2's loops run on the wall clock, so they must keep up with the simulated one."""
    trees = Path(require("nav2_bt_navigator"), "share", "nav2_bt_navigator", "behavior_trees")
    tree = (trees / "navigate_to_pose_w_replanning_and_recovery.xml").read_text()
    (folder / "tree.xml").write_text(tree.replace('hz="1.0"', f'hz="{rate}"'))
    rates = {
        "bt_navigator": {"default_nav_to_pose_bt_xml": str(folder / "tree.xml")},
        "global_costmap": {"update_frequency": 2.0 * rate},
        "controller_server": {"controller_frequency": 10.0 * rate},
        "behavior_server": {"cycle_frequency": 10.0 * rate},
        "local_costmap": {"update_frequency": 3.0 * rate},
        "lifecycle_manager": {"bond_timeout": 0.0},  # a busy computer misses quickened heartbeats
    }
    sections = {f"/**/{node}": {"ros__parameters": values} for node, values in rates.items()}
    (folder / "nav2.yaml").write_text(yaml.safe_dump(sections))
    return folder / "nav2.yaml"


@contextmanager
def robot_of(number, **options):
    """Each trial has its own radio, start and goal."""
    with trial() as (ros, folder):
        yield ros, Robot(ros, folder, number, **options), np.random.default_rng([number, 9])


def parked_starts(numbers, **options):
    reached, searches, errors = 0, [], []
    for number in numbers:
        with robot_of(number, **options) as (_, robot, rng):
            robot.switch_on(start := random_pose(rng))
            found, searched, goal = robot.find_pose(), robot.driven, random_pose(rng, start)
            if robot.truth.distance_to(goal) < 5:
                goal = random_pose(rng, robot.truth)
            arrived = found and robot.finish(robot.head_for(goal))
            metres, degrees = np.max(robot.errors or [(0, 0)], axis=0)
            reached += arrived
            searches.append(searched)
            errors.append((metres, degrees))
            print(
                f"  {number}: {'ready' if found else robot.reason} after {searched:.1f} m; "
                f"{'reached' if arrived else 'MISSED'}, {robot.truth.distance_to(goal):.2f} m off; "
                f"while ready at most {metres:.2f} m and {degrees:.0f} degrees wrong; "
                f"{robot.collisions()} collisions",
                flush=True,
            )
    metres, degrees = np.max(errors, axis=0)
    print(
        f"{reached} of {len(numbers)} goals reached; find_pose drove {np.median(searches):.1f} m "
        f"in the median and {max(searches):.1f} m at most; "
        f"while ready at most {metres:.2f} m and {degrees:.0f} degrees wrong"
    )


def wifi_only(numbers):
    parked_starts(numbers, amcl=False)


def on_surveyed_ground(numbers):
    parked_starts(numbers, amcl=False, walls=False)


def beside_amcl(numbers):
    parked_starts(numbers, amcl=True)


def restarts(numbers):
    """In real time, since starting the nodes takes what it takes."""
    for number in numbers:
        with robot_of(number, amcl=bool(number % 2), rate=1.0) as (_, robot, rng):
            robot.switch_on(dock := random_pose(rng), dock=_words(dock))
            assert robot.wait(20, lambda: robot.ready), robot.reason
            robot.finish(robot.head_for(random_pose(rng, dock, 3, 5)))
            robot.cut_power()
            launched = time.monotonic()
            robot.switch_on(place := robot.truth)
            ready = robot.wait(20, lambda: robot.ready)
            restart = (
                f"ready {time.monotonic() - launched:.1f} s after the launch and "
                f"{robot.time - 1:.1f} s after the first scan, having driven {robot.driven:.2f} m"
            )
            robot.cut_power()
            robot.errors.clear()
            robot.switch_on(random_pose(rng, place, 9.5, 10.5))
            robot.wait(20)
            claimed = any(metres > 3 for metres, _ in robot.errors)
            print(
                f"  {number}, {('Wi-Fi only', 'AMCL')[number % 2]}: "
                f"{restart if ready else 'NOT READY'}; moved 10 m, it "
                f"{'CLAIMS' if claimed else 'does not claim'} the old pose",
                flush=True,
            )


def cuts(numbers):
    for number in numbers:
        amcl, part = number % 4 > 1, ("radio", "wheels")[number % 2]
        with robot_of(number, amcl=amcl) as (ros, robot, rng):
            robot.switch_on(dock := random_pose(rng), dock=_words(dock))
            assert robot.wait(20, lambda: robot.ready), robot.reason
            outcome = robot.head_for(random_pose(rng, dock, 14, 25))
            robot.wait(60, lambda: robot.driven > 4)
            ros.set("simulator", **{part: False})
            robot.errors.clear()
            driven, cut = robot.driven, robot.time
            robot.wait(60, lambda: not robot.ready)
            seconds, arrived = robot.time - cut, robot.finish(outcome)
            robot.wait(2)
            stopped = robot.driven
            robot.wait(5)
            print(
                f"  {number}, {part} cut{' beside AMCL' * amcl}: not ready after {seconds:.1f} s, "
                f"at most {np.max(robot.errors, axis=0)[0]:.2f} m wrong; it drove "
                f"{stopped - driven:.1f} m more, then {robot.driven - stopped:.2f} m; "
                f"the goal {('ended', 'SUCCEEDED')[arrived]}",
                flush=True,
            )


TRIALS = {f.__name__: f for f in (wifi_only, beside_amcl, on_surveyed_ground, restarts, cuts)}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(TRIALS)))
@click.option("--first", default=0, help="The seed of the first trial.")
@click.option("--count", default=20, help="Trials of each kind.")
def main(names, first, count):
    for name in names or TRIALS:
        print(name)
        TRIALS[name](range(first, first + count))


if __name__ == "__main__":
    main()
