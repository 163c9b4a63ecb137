"""What the nodes' parameters share, free of ROS so that `ssp` can read the same YAML."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ssp_localization.core.errors import SspError
from ssp_localization.core.settings import Settings, setting
from ssp_localization.formats.yaml_file import read_mapping

_SECTION = "ros__parameters"
_OF_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides")


@dataclass(frozen=True)
class PoseParameters(Settings):
    """Of a node that looks up the robot's pose at a stamp."""

    map_frame: str = setting("map", "The frame of poses from TF.")
    base_frame: str = setting("base_link", "The robot's frame in TF.")
    max_wait: float = setting(
        3.0, "Longest wait for the pose at a scan's stamp.", unit="s", minimum=0, maximum=60
    )
    pose_tolerance: float = setting(
        1.0,
        "A pose is interpolated only between messages that are this near to the scan in time.",
        unit="s",
        minimum=0,
    )


@dataclass(frozen=True)
class MapParameters(Settings):
    """Of a node that reads a radio map and its site file."""

    map: str = setting("", "The radio map that `ssp fit` wrote.")
    site: str = setting(
        "", "The site file with rooms and named points. By default, the one beside the map."
    )

    @property
    def map_file(self) -> Path:
        if not self.map:
            raise SspError("the node needs a radio map; set `map` to a file from `ssp fit`")
        return Path(self.map).expanduser()

    @property
    def site_file(self) -> Path | None:
        return Path(self.site).expanduser() if self.site else None


@dataclass(frozen=True)
class PlayerParameters(Settings):
    """Of a node that replay.launch.py starts."""

    player: str = setting(
        "",
        "Set by replay.launch.py: the node name of the paused `ros2 bag play` that must discover "
        "this node before it starts.",
    )


def numbers_in(text: str) -> list[float]:
    """Of a text such as `1.5 2, 0`; none unless all its words are finite numbers."""
    try:
        numbers = [float(word) for word in text.strip("[] ").replace(",", " ").split()]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def own_parameters(values: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out those that ROS gives every node, and empty lists, which it passes as None."""
    return {
        name: value
        for name, value in values.items()
        if str(name).partition(".")[0] not in _OF_ROS and value is not None
    }


def read_parameters(path: Path, node: str) -> dict[str, Any]:
    """What a parameter file sets for `node` in any namespace. Plain `name: value` lines do too."""
    document = read_mapping(path, "a node", required=()) or {}
    if not isinstance(document, dict):
        raise SspError(f"{path} holds no parameters; write `name: value` lines")
    sections = dict(_sections(document)) or {"": document}
    named = [name for name in sections if name.rpartition("/")[2] == node]
    shared = [name for name in sections if name.rpartition("/")[2] in ("", "*", "**")]
    if not named and not shared:
        raise SspError(f"{path} has no section for the {node} node, only {', '.join(sections)}")
    values: dict[str, Any] = {}
    for name in sections:
        if name in named + shared:
            values.update(sections[name])
    robots = [name for name in named if "*" not in name]
    if any(sections[name] != sections[robots[0]] for name in robots):
        raise SspError(f"{path} sets {' and '.join(robots)} differently; keep one of them")
    for name, value in values.items():
        if value is None:
            raise SspError(f"{path}: {name} has no value; give it one or remove it")
    return own_parameters(values)


def _sections(tree: dict[Any, Any], name: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    for key, branch in tree.items():
        if key == _SECTION and isinstance(branch or {}, dict):
            yield name, branch or {}
        elif isinstance(branch, dict):
            yield from _sections(branch, f"{name}/{str(key).strip('/')}")
