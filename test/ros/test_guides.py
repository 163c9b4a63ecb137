"""The guides for robots, with their commands as written, under the real launch and Nav2."""

import os
import signal
import subprocess

import pytest
from ssp_localization.msg import Readiness, SurveyStatus

from benchmarks.graph import require
from ssp_localization.ros.node import LATCHED

LONGEST = 300  # s that a command may take


@pytest.fixture
def terminals(ros, guide):
    require("nav2_controller")
    require("ros2action")

    started = []

    class Terminals:
        def open(self, name):
            """Give the guide's other blocks of commands."""
            self._alias, *blocks = guide(name)
            return blocks

        def start(self, block):
            started.append(ros.execute("bash", "-c", f"exec {block}", start_new_session=True))
            return started[-1]

        def run(self, block):
            command = ["bash", "-e", "-O", "expand_aliases", "-c", f"{self._alias}\n{block}"]
            done = subprocess.run(command, capture_output=True, text=True, timeout=LONGEST)
            print(done.stdout, done.stderr)
            assert done.returncode == 0
            return done.stdout

        def survey(self, recorder, simulator):
            statuses = ros.collect(SurveyStatus, "survey/status", LATCHED)
            process = self.start(recorder)
            ros.wait(lambda: statuses)
            self.run(simulator)
            process.stop()

        def navigate(self, simulator, launch):
            states = ros.collect(Readiness, "localizer/ready", LATCHED)
            self.start(simulator), self.start(launch)
            ros.wait(lambda: states and (states[-1].ready or states[-1].needs_driving))

    yield Terminals()
    for process in started:  # as Ctrl-C does, since `ros2 run` passes no signal on
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
            process.wait(LONGEST)


def test_from_a_survey_to_a_goal_without_a_laser_map(terminals):
    recorder, laps, fit, robot, launch, find_pose, goal = terminals.open("without-a-laser")
    terminals.survey(recorder, laps)
    assert "loop closures" in terminals.run(fit)
    terminals.navigate(robot, launch)
    assert "the robot is ready" in terminals.run(find_pose)
    assert "status: SUCCEEDED" in terminals.run(goal)


def test_adding_wifi_to_a_robot_with_amcl(terminals):
    simulate, recorder, laps, fit, robot, launch, goal, update = terminals.open("beside-amcl")
    terminals.run(simulate)
    terminals.survey(recorder, laps)
    assert "Expected error" in terminals.run(fit)
    terminals.navigate(robot, launch)
    assert terminals.run(goal).count("status: SUCCEEDED") == 2
    output = terminals.run(update)
    assert "learned from" in output
    assert "success=True" in output
