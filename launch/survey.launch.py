"""Record a survey: the bridge, the survey node and, if asked for, a bag."""

import re
import time
from pathlib import Path

from launch.actions import ExecuteProcess, LogInfo, RegisterEventHandler
from launch.event_handlers import OnProcessIO

from ssp_localization.formats.waypoints import read_waypoints
from ssp_localization.ros.launching import BRIDGE, ROBOT, SCANS, describe, must_last, parameters_of

ARGUMENTS = {
    **parameters_of("survey"),
    "bag": ("", "Also record scans and poses as a bag, in a new folder within this one."),
    **ROBOT,
    **BRIDGE,
}


def generate_launch_description():
    return describe(__file__, ARGUMENTS, actions)


def actions(launch):
    survey = launch.node("survey")
    return [*viewer(launch, survey), *launch.bridge(), survey, *bag_recorder(launch)]


def viewer(launch, survey):
    if not launch.wants_rviz():
        return []
    if plan := launch.setting("survey", "plan"):
        waypoints = read_waypoints(Path(plan).expanduser())
        return launch.rviz("survey.rviz", waypoints.positions, waypoints.frame)
    if topic := launch.setting("survey", "pose_topic"):
        notice = LogInfo(msg=f"RViz opens when the first pose on {topic} has named its frame")
        return [notice, viewer_at_first_pose(launch, survey)]
    return launch.rviz("survey.rviz", frame=launch.setting("survey", "map_frame"))


def viewer_at_first_pose(launch, survey):
    opened = []

    def read(event):
        named = re.search(rb"poses are in the frame '(.+)'", event.text)
        if opened or not named:
            return None
        opened.extend(launch.rviz("survey.rviz", frame=named[1].decode()))
        return opened

    return RegisterEventHandler(OnProcessIO(target_action=survey, on_stdout=read, on_stderr=read))


def bag_recorder(launch):
    if not launch["bag"]:
        return []
    # rosbag2 refuses a folder that exists, and a survey is resumed with the same command.
    folder = Path(launch["bag"]).expanduser() / time.strftime("survey-%Y%m%d-%H%M%S")
    topics = {*SCANS, "tf", "tf_static", "amcl_pose", "map"}
    topics |= {launch["odom_topic"], launch.setting("survey", "pose_topic")} - {""}
    command = ["ros2", "bag", "record", "--output", str(folder)]
    command += ["--use-sim-time"] * launch.flag("use_sim_time")
    # Only a pattern names topics in the same way from Humble to Lyrical.
    command += ["--regex", f"^({'|'.join(sorted(map(launch.topic, topics)))})$"]
    return [ExecuteProcess(cmd=command, output="screen", on_exit=must_last)]
