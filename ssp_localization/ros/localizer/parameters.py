"""The localizer node's parameters."""

from dataclasses import dataclass
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.settings import setting
from ssp_localization.formats.floor_maps import maps_by_floor
from ssp_localization.ros.parameters import MapParameters, PlayerParameters, read_parameters
from ssp_localization.survey.settings import MAX_DEVIATION
from ssp_localization.tracking.readiness import ReadinessSettings
from ssp_localization.tracking.settings import LocalizerSettings


@dataclass(frozen=True)
class LocalizerParameters(MapParameters, PlayerParameters, ReadinessSettings, LocalizerSettings):
    map_frame: str = setting(
        "", "The frame of the published poses. By default the survey's, or else `map`."
    )
    device: str = setting(
        "",
        "The carrier whose scans are used, or a list of receivers separated by commas. By "
        "default, the first carrier that gets a fix.",
    )
    max_wait: float = setting(
        0.5, "Longest wait for the odometry at a scan's stamp.", unit="s", minimum=0, maximum=60
    )
    odometry_tolerance: float = setting(
        1.0,
        "Odometry is interpolated only between messages that are this near to the scan in time.",
        unit="s",
        minimum=0,
    )
    broadcast_tf: bool = setting(
        False, "Broadcast map -> odom while the robot is ready. Leave it off beside AMCL."
    )
    transform_tolerance: float = setting(
        0.2, "How far into the future map -> odom is stamped.", unit="s", minimum=0
    )
    pose_file: str = setting(
        "",
        "The file that keeps the pose across restarts, or `none`. By default, a file under ~/.ros "
        "if broadcast_tf or auto_seed is set.",
    )
    dock: str = setting(
        "",
        "Where the robot is usually switched on: `X Y YAW` in metres and radians, with an optional "
        "floor, or the name of a point in the site file.",
    )
    path_length: int = setting(1000, "Poses kept in `wifi/path`.", minimum=1, maximum=100_000)
    access_point: str = setting(
        "", "The BSSID whose heat map is drawn. By default, the strongest of the latest scan."
    )
    auto_seed: bool = setting(
        False, "Give AMCL its pose whenever it has none, as soon as the fix is good."
    )
    seed_max_deviation: float = setting(
        2.0, "Refuse to seed AMCL from a fix with a wider deviation.", unit="m", minimum=0
    )
    seed_max_age: float = setting(
        10.0, "Refuse to seed AMCL from an older fix.", unit="s", minimum=0
    )
    watchdog_distance: float = setting(
        5.0,
        "AMCL disagrees when it is this far from the fix and well outside its ellipse.",
        unit="m",
        minimum=0,
    )
    watchdog_scans: int = setting(
        5, "How many scans must disagree with AMCL before an error is reported.", minimum=1
    )
    watchdog_reseed: bool = setting(False, "Also give AMCL a new pose when that error is reported.")
    amcl_floor: int = setting(
        NO_FLOOR, "The floor of AMCL's map; the default means unknown.", minimum=NO_FLOOR
    )
    floor_maps: tuple[str, ...] = setting(
        (), "A `FLOOR=map.yaml` for each floor, to load in map_server when the robot gets there."
    )
    journal: str = setting("", "A folder in which to keep the latest drives, for `ssp update`.")
    journal_size: float = setting(
        200.0,
        "The journal's oldest drives are deleted when it grows beyond this size.",
        unit="MB",
        minimum=1,
    )
    max_deviation: float = setting(
        MAX_DEVIATION,
        "The journal leaves out AMCL's poses if their deviation is larger than this.",
        unit="m",
        minimum=0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if NO_FLOOR in self.occupancy_maps:
            raise SspError("floor_maps needs the floor of each map, as in 2=second.yaml")

    @property
    def devices(self) -> set[str]:
        return {self.device, *(name.strip() for name in self.device.split(","))} - {""}

    @property
    def occupancy_maps(self) -> dict[int, Path]:
        return maps_by_floor(self.floor_maps, "floor_maps")

    @property
    def for_locating(self) -> LocalizerSettings:
        names = LocalizerSettings.declarations()
        return LocalizerSettings(**{name: getattr(self, name) for name in names})


# These shape the node's topics, files and frames. All others can be set while it runs.
FIXED = (
    *("map_frame", "odometry", "odometry_tolerance", "max_wait", "antenna_x", "antenna_y"),
    *("broadcast_tf", "path_length", "floor_maps", "journal", "journal_size", "player"),
    *("pose_file", "dock"),
)


def read_localizer_config(path: Path) -> LocalizerSettings:
    """The part of the node's YAML that also applies offline."""
    values = read_parameters(path, "localizer")
    try:
        return LocalizerParameters.from_mapping(values).for_locating
    except SspError as error:
        raise SspError(f"{path}: {error}") from error
