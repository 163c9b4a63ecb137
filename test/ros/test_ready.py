"""Readiness and starts without help, on the simulated robot that obeys cmd_vel."""

import math
import signal

import pytest
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.action import ActionClient, ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from ssp_localization.action import FindPose
from ssp_localization.msg import Readiness
from visualization_msgs.msg import MarkerArray

from ssp_localization.ros.node import LATCHED

DOCK = "8 1 0"
# Simulated time runs fast, so a busy computer must not pass for a silent driver.
PATIENT = {"use_sim_time": True, "ready_odometry_age": 5.0, "max_wait": 5.0}


def simulate(ros, pose=DOCK):
    return ros.start("simulator", drive="cmd_vel", pose=pose, rate=5)


def wait_for(ros, states, reason):
    states.clear()
    return ros.wait(lambda: states and states[-1].reason.startswith(reason) and states[-1])


def wait_until_ready(ros, states):
    states.clear()
    return ros.wait(lambda: states and states[-1].ready and states[-1])


@pytest.fixture
def states(ros):
    return ros.collect(Readiness, "localizer/ready", LATCHED)


def test_the_dock_makes_ready_and_a_silent_input_ends_it(ros, building, states):
    ros.start("localizer", map=building.file, dock=DOCK, ready_scan_age=8.0, **PATIENT)
    assert wait_for(ros, states, "waiting for a scan").scan_age == math.inf
    simulate(ros)
    assert wait_until_ready(ros, states).heading_deviation < math.radians(10)

    ros.set("simulator", radio=False)
    assert not wait_for(ros, states, "no usable scan").needs_driving
    ros.diagnostic("localizer: fix", "no usable scan", DiagnosticStatus.WARN)
    pictures = ros.collect(MarkerArray, "localizer/markers")
    assert ros.wait(lambda: pictures)[0].markers[-1].text.startswith("not ready: no usable scan")

    ros.set("simulator", radio=True)
    wait_until_ready(ros, states)
    ros.set("simulator", wheels=False)
    ros.diagnostic("localizer: ready", "the odometry has stopped", DiagnosticStatus.WARN)


def test_a_pose_survives_a_power_cut_but_not_a_move(ros, building, states, tmp_path):
    file = tmp_path / "robot.pose"

    def switch_on(pose, **more):
        localizer = ros.start("localizer", map=building.file, pose_file=file, **more, **PATIENT)
        return localizer, simulate(ros, pose)

    def cut_power(localizer, simulator):
        ros.wait(file.exists)
        localizer.send_signal(signal.SIGKILL)
        simulator.stop()

    nodes = switch_on(DOCK, dock=DOCK)
    cut_power(*nodes)
    nodes = switch_on(DOCK)
    ros.wait(lambda: "the remembered pose" in nodes[0].output and "ready to" in nodes[0].output)
    cut_power(*nodes)

    localizer, _ = switch_on("18 1 0")
    ros.wait(lambda: "do not confirm" in localizer.output and not file.exists())
    assert wait_for(ros, states, "the heading is unknown").needs_driving
    assert "ready to" not in localizer.output


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"dock": "1 2"}, "X Y YAW"),
        ({"dock": "attic"}, "no point named"),
        ({"broadcast_tf": True, "tracker": "paper"}, "for the heading"),
    ],
)
def test_settings_that_cannot_work_are_refused(ros, building, parameters, cause):
    localizer = ros.start("localizer", map=building.file, **parameters)
    assert ros.exit_code(localizer) == 1
    assert cause in localizer.output


def test_the_supervisor_cancels_goals_only_while_the_robot_is_not_ready(ros):
    """Cancelling needs no action's type, so any action can play Nav2's part."""
    ready, goals = ros.publisher(Readiness, "localizer/ready", LATCHED, subscribers=0), []
    ActionServer(
        ros.node,
        FindPose,
        "navigate_to_pose",
        lambda _: FindPose.Result(),
        callback_group=ReentrantCallbackGroup(),
        handle_accepted_callback=goals.append,
        cancel_callback=lambda _: CancelResponse.ACCEPT,
    )

    def say(state):
        return lambda: ready.publish(state)

    ros.start("supervisor")
    client = ActionClient(ros.node, FindPose, "supervisor/find_pose")
    ros.wait(
        lambda: client.server_is_ready() and len(ros.diagnostics) > 1, say(Readiness(ready=True))
    )
    navigation = ActionClient(ros.node, FindPose, "navigate_to_pose")
    ros.wait(navigation.server_is_ready, say(Readiness(ready=True)))
    navigation.send_goal_async(FindPose.Goal())

    sent = client.send_goal_async(FindPose.Goal())
    ros.wait(sent.done, say(Readiness(ready=True)))
    outcome = sent.result().get_result_async()
    ros.wait(lambda: outcome.done() and goals, say(Readiness(ready=True)))
    assert (outcome.result().status, outcome.result().result.distance) == (
        GoalStatus.STATUS_SUCCEEDED,
        0,
    )
    assert not goals[0].is_cancel_requested
    ros.wait(
        lambda: goals[0].is_cancel_requested, say(Readiness(reason="the odometry has stopped"))
    )
