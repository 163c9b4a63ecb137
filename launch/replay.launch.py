"""Play a bag into the localizer and the evaluator; end with it and leave the results."""

import signal
from pathlib import Path

from launch.actions import EmitEvent, ExecuteProcess, RegisterEventHandler
from launch.event_handlers import OnProcessIO
from launch.events import matches_action
from launch.events.process import SignalProcess

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import FULL
from ssp_localization.ros.launching import (
    COMMON,
    LOCALIZER,
    ROBOT,
    SCANS,
    check_exit,
    describe,
    end_launch,
    must_last,
    parameters_of,
)

ARGUMENTS = {
    "bag": ("", "The bag to play. A scan table (.csv or .csv.gz) is played by the simulator."),
    "rate": ("1.0", "Multiple of real time."),
    **parameters_of(
        "evaluator", "map", "site", "output", "truth_topic", "truth_frame", "occupancy_map"
    ),
    **LOCALIZER,
    **ROBOT,
    "use_sim_time": ("true", COMMON["use_sim_time"][1]),
}
PLAYER = "/rosbag2_player"
# A busy computer must not change the result, so scans wait for their poses as long as they may.
PATIENT = {"max_wait": 60.0}
FRESH = {"pose_file": "none"}  # a replay neither uses nor changes the pose that a robot remembers


def generate_launch_description():
    return describe(__file__, ARGUMENTS, actions)


def actions(launch):
    bag = Path(launch["bag"]).expanduser()
    if not launch["bag"] or not bag.exists():
        raise SspError(f"bag:={launch['bag']} names no bag; give its folder")
    play = play_table if ".csv" in bag.name.lower() and bag.is_file() else play_bag
    return [*play(launch, bag), *launch.web(), *launch.rviz_on_radio_map()]


def play_table(launch, table):
    launch.remappings["/clock"] = "clock"  # where the simulator publishes it
    names = ["localizer", "evaluator"]
    drive = {"file": str(table), "rate": launch.value("rate", float), "wait_for": names}
    nodes = [launch.node("localizer", **FRESH), launch.node("evaluator")]
    return [*nodes, launch.node("simulator", end_launch, **drive)]


def play_bag(launch, bag):
    """The player starts paused. At the end each process finishes its work before the next."""
    played = []

    def stop_localizer(event, context):
        check_exit(event, context)
        played.append(bag)
        stop = SignalProcess(signal_number=signal.SIGINT, process_matcher=matches_action(localizer))
        return [] if context.is_shutdown else [EmitEvent(event=stop)]

    def stop_evaluator(event, context):
        return (end_launch if played else must_last)(event, context)

    command = ["ros2", "bag", "play", str(bag), "--disable-keyboard-controls", "--clock", "100"]
    command += ["--rate", launch["rate"], "--start-paused", "--wait-for-all-acked", "10000"]
    command += ["--topics", *inputs(launch, bag)]
    player = ExecuteProcess(cmd=command, output="screen", on_exit=stop_localizer)
    localizer = launch.node("localizer", stop_evaluator, player=PLAYER, **PATIENT, **FRESH)
    nodes = [localizer, launch.node("evaluator", player=PLAYER, **PATIENT)]
    call = ["ros2", "service", "call", f"{PLAYER}/resume", "rosbag2_interfaces/srv/Resume"]
    return [*once_ready(nodes, ExecuteProcess(cmd=call)), *nodes, player]


def inputs(launch, bag):
    """Only these are played: the poses of the run that was recorded must not mix with the new."""
    import rosbag2_py

    counts = rosbag2_py.Info().read_metadata(str(bag), "").topics_with_message_count
    held = sorted(topic.topic_metadata.name for topic in counts if topic.message_count)
    if not any(launch.topic(name) in held for name in SCANS):
        raise SspError(f"{bag} has no {launch.topic('wifi/scan')}, only {', '.join(held)}")
    name = launch.setting("evaluator", "truth_topic")
    truth = {"none": [], "tf": ["tf", "tf_static"]}.get(name.lstrip("/"), [name])
    if truth and launch.topic(truth[0]) not in held:
        raise SspError(
            f"{bag} has no {launch.topic(truth[0])}; set truth_topic to none, or to the true "
            f"poses among {', '.join(held)}"
        )
    scans = [topic for topic in map(launch.topic, SCANS) if not is_repeated(bag, topic, held)]
    return [*scans, *map(launch.topic, [launch["odom_topic"], "map", *truth])]


def is_repeated(bag, topic, held):
    """Older bags hold each scan of a topic again, with more in it, on TOPIC/full."""
    if not {topic, topic + FULL} <= set(held):
        return False
    from ssp_localization.formats.bag.folder import open_bag
    from ssp_localization.formats.bag.full_scans import holds_twice

    with open_bag(bag) as opened:
        return holds_twice(opened, topic)


def once_ready(nodes, action):
    """Handlers that start `action` when each node has logged that it is ready."""
    loading = set(nodes)

    def read(event):
        if event.action not in loading or b"ready: " not in event.text:
            return None
        loading.remove(event.action)
        return None if loading else action

    handlers = (OnProcessIO(target_action=node, on_stdout=read, on_stderr=read) for node in nodes)
    return list(map(RegisterEventHandler, handlers))
