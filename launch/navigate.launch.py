"""Navigate on Wi-Fi, alone or beside AMCL: the bridge, the localizer, the supervisor and Nav2."""

import atexit
import shutil
from pathlib import Path
from tempfile import mkdtemp

from ament_index_python import get_packages_with_prefixes

from ssp_localization.core.errors import SspError
from ssp_localization.formats.occupancy import read_occupancy_map, write_occupancy_map
from ssp_localization.ros.launching import BRIDGE, LOCALIZER, ROBOT, describe
from ssp_localization.survey.planning.ground import surveyed_ground

ARGUMENTS = {
    "occupancy_map": ("", "The map_server YAML to plan on; empty takes the surveyed ground."),
    "amcl": ("false", "Let AMCL provide map -> odom. It needs a laser's occupancy_map."),
    "nav2_config": ("", "A parameter file that overrides config/nav2.yaml."),
    "scan_topic": ("scan", "The obstacle sensor's sensor_msgs/LaserScan."),
    **LOCALIZER,
    **ROBOT,
    **BRIDGE,
}
# In the order of their start. The planner waits for the robot's pose, and holds up those after
# it, so the behaviours that can find that pose come before.
SERVERS = {
    "map_server": "nav2_map_server",
    "amcl": "nav2_amcl",
    "controller_server": "nav2_controller",
    "behavior_server": "nav2_behaviors",
    "planner_server": "nav2_planner",
    "bt_navigator": "nav2_bt_navigator",
}
# A busy computer delays messages. That must neither cost a scan its odometry, nor Nav2 its goal.
TOLERANT = {"max_wait": 5.0, "transform_tolerance": 0.5}


def generate_launch_description():
    return describe(__file__, ARGUMENTS, actions)


def actions(launch):
    amcl = launch.flag("amcl")
    if not set(SERVERS.values()) <= get_packages_with_prefixes().keys():
        raise SspError("Nav2 is not installed; install navigation2")
    launch["broadcast_tf"], launch["auto_seed"] = str(not amcl), str(amcl)
    for name in ("scan", launch.topic("scan")):  # the costmaps resolve it differently by release
        launch.remappings[name] = launch.topic(launch["scan_topic"])
    ours = [
        *launch.bridge(),
        launch.node("localizer", **TOLERANT),
        launch.node("supervisor"),
        *launch.web(),
    ]
    viewer = launch.rviz_on_radio_map()
    names = [name for name in SERVERS if amcl or name != "amcl"]
    return [
        *ours,
        launch.nav2_node("nav2_map_server", "map_server", yaml_filename=str(occupancy_map(launch))),
        *(launch.nav2_node(SERVERS[name], name) for name in names[1:]),
        launch.nav2_node("nav2_lifecycle_manager", "lifecycle_manager", node_names=names),
        *viewer,
    ]


def occupancy_map(launch):
    if launch["occupancy_map"]:
        file = Path(launch["occupancy_map"]).expanduser().absolute()
        read_occupancy_map(file)  # map_server would fail later, and less clearly
        return file
    if launch.flag("amcl"):
        raise SspError("AMCL needs a laser's map; give occupancy_map:=FILE.yaml")
    radio_map = launch.radio_map()
    if len(set(radio_map.model.floors.tolist())) > 1:
        raise SspError("the map has several floors; give one's `ssp ground` as occupancy_map")
    file = Path(mkdtemp(prefix="ssp-"), "ground.yaml")
    atexit.register(shutil.rmtree, file.parent)
    write_occupancy_map(surveyed_ground(radio_map), file)
    return file
