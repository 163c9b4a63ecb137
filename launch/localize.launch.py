"""Localize a robot: the bridge and the localizer."""

from ssp_localization.ros.launching import BRIDGE, LOCALIZER, ROBOT, describe


def generate_launch_description():
    return describe(__file__, {**LOCALIZER, **ROBOT, **BRIDGE}, actions)


def actions(launch):
    return [*launch.bridge(), launch.node("localizer"), *launch.web(), *launch.rviz_on_radio_map()]
