"""The simulator node's parameters."""

import re
from dataclasses import dataclass
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.settings import Settings, setting
from ssp_localization.formats.floor_maps import FLOOR_PREFIX, maps_by_floor
from ssp_localization.ros.parameters import numbers_in
from ssp_localization.simulation.protocols import PROTOCOLS

FOLLOWERS = ("survey", "localizer", "evaluator")
LIVE = ("floor", "pose", "scan_period", "radio", "wheels")  # can be set while it obeys cmd_vel


@dataclass(frozen=True)
class SimulatorParameters(Settings):
    file: str = setting("", "A scan table or survey to replay; empty simulates the building.")
    protocol: str = setting(
        "robot",
        "Which kind of survey and run to simulate, as in `ssp simulate`.",
        choices=PROTOCOLS,
    )
    drive: str = setting(
        "run",
        "Play the protocol's survey or its run. With cmd_vel, the robot obeys that topic instead.",
        choices=("survey", "run", "cmd_vel"),
    )
    occupancy_map: str = setting(
        "",
        "A map_server YAML file to simulate instead of the built-in building, or several floors as "
        "`0=ground.yaml,1=first.yaml`.",
    )
    floor: int = setting(NO_FLOOR, "The robot's floor, if the maps are numbered.", minimum=NO_FLOOR)
    route: str = setting(
        "",
        "A file of waypoints, as from `ssp plan`, to drive there and back. By default, the robot "
        "covers the whole floor.",
    )
    pose: str = setting(
        "",
        "With cmd_vel, the robot's pose as `X Y YAW` in metres and radians. By default, the "
        "route's start.",
    )
    scan_period: float = setting(1.0, "With cmd_vel, time between scans.", unit="s", minimum=0.05)
    radio: bool = setting(True, "With cmd_vel, false stops the scans.")
    wheels: bool = setting(True, "With cmd_vel, false stops the odometry.")
    seed: int = setting(0, "The random seed of the building's radio and of the drives.", minimum=0)
    rate: float = setting(
        1.0, "Multiple of real time; 0 is as fast as the other nodes answer.", minimum=0
    )
    wait_for: tuple[str, ...] = setting(
        (),
        f"Nodes that must be running before the first scan, out of {', '.join(FOLLOWERS)}. "
        "By default, it starts a second after the scans have a subscriber.",
    )
    patience: float = setting(
        60.0, "How long to wait for a node that does not answer.", unit="s", minimum=0
    )
    broadcast_tf: bool = setting(False, "Broadcast the truth as map -> base_link.")
    laser: bool = setting(
        False, "Publish what Nav2 needs: a laser's `scan`, and odom -> base_link."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.wait_for:
            if name not in FOLLOWERS:
                raise SspError(f"wait_for takes {', '.join(FOLLOWERS)}, not {name!r}")
        if self.drive == "cmd_vel" and (self.file or not self.rate):
            raise SspError("drive:=cmd_vel needs a rate above 0, and no file")
        if self.protocol != "robot" and (
            self.drive == "cmd_vel" or self.occupancy_map or self.route
        ):
            raise SspError("cmd_vel, occupancy_map and route need the protocol robot")

    @property
    def floor_maps(self) -> dict[int, Path]:
        text = self.occupancy_map
        entries = text.split(",") if re.match(FLOOR_PREFIX, text) else [text]
        return maps_by_floor(entries, "occupancy_map") if text else {}

    @property
    def start(self) -> Pose | None:
        if self.pose and len(numbers_in(self.pose)) != 3:
            raise SspError(f"pose must be `X Y YAW`, not {self.pose!r}")
        return Pose(*numbers_in(self.pose)) if self.pose else None
