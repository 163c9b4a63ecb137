"""What users can choose when planning and when recording a survey."""

from dataclasses import dataclass

from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.settings import Settings, setting

SCANS_PER_POINT = 10
# m. At Nav2's defaults, AMCL reports up to 0.9 while it is 0.2 wrong, and several when it is lost.
MAX_DEVIATION = 1.2


@dataclass(frozen=True)
class PlanSettings(Settings):
    spacing: float = setting(2.0, "Distance between reference points.", unit="m", minimum=0.1)
    clearance: float = setting(
        0.4, "Keep points this far from walls and unknown space.", unit="m", minimum=0
    )
    robot_radius: float = setting(
        0.22, "The robot passes only gaps wider than twice this.", unit="m", minimum=0
    )
    frame: str = setting("map", "The frame that map_server publishes the map in.")
    speed: float = setting(
        0.3, "Mean driving speed, for the estimate of the time.", unit="m/s", minimum=0.001
    )
    scans_per_point: int = setting(
        SCANS_PER_POINT, "Scans at each stop, for the estimate of the time.", minimum=1
    )
    scan_period: float = setting(
        3.0, "Time between fresh scans, which `ssp scan` measures.", unit="s", minimum=0
    )


@dataclass(frozen=True)
class RecordingSettings(Settings):
    mode: str = setting(
        "motion",
        "Store every scan, some at each stop, or some after each call of ~/capture.",
        choices=("motion", "stops", "service"),
    )
    scans_per_point: int = setting(SCANS_PER_POINT, "Scans for each stop or call.", minimum=1)
    settle_time: float = setting(
        1.0,
        "How long the robot must stand still before a scan counts for a stop.",
        unit="s",
        minimum=0.1,
        maximum=30,
    )
    floor: int = setting(
        NO_FLOOR, "The floor being surveyed; the default means none.", minimum=NO_FLOOR, maximum=999
    )
    room: str = setting("", "The room being surveyed, which labels its scans; empty means none.")
    device: str = setting(
        "",
        "Store only the scans of this receiver or carrier. By default, the first carrier that is "
        "heard.",
    )
    antenna_x: float = setting(0.0, "The antenna's offset ahead of the robot's origin.", unit="m")
    antenna_y: float = setting(0.0, "The antenna's offset to the left.", unit="m")
    max_deviation: float = setting(
        MAX_DEVIATION,
        "Reject scans whose pose has a larger standard deviation than this.",
        unit="m",
        minimum=0,
    )
    max_speed: float = setting(
        2.0, "A faster move in an odometry frame means that it was reset.", unit="m/s", minimum=0
    )

    @property
    def scans_needed(self) -> int:
        """What a waypoint must have to count as surveyed."""
        return 1 if self.mode == "motion" else self.scans_per_point
