"""What the launch files share. Only they import this module, and with it `launch`."""

from __future__ import annotations

import difflib
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory, get_packages_with_prefixes
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.scan import FULL, KINDS
from ssp_localization.core.settings import Settings
from ssp_localization.formats.map_file import load_map
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.ros.bridge.parameters import BridgeParameters
from ssp_localization.ros.evaluator.parameters import EvaluatorParameters
from ssp_localization.ros.layouts import fitted_layout
from ssp_localization.ros.localizer.parameters import LocalizerParameters
from ssp_localization.ros.parameters import read_parameters
from ssp_localization.ros.survey.parameters import SurveyParameters
from ssp_localization.ros.web.parameters import WebParameters

PACKAGE = "ssp_localization"
PATIENCE = "120"  # s that a node gets for its last work, such as the report
SCANS = [kind.topic + form for form in ("", FULL) for kind in KINDS.values()]

NODES: Mapping[str, type[Settings]] = {
    "bridge": BridgeParameters,
    "evaluator": EvaluatorParameters,
    "localizer": LocalizerParameters,
    "simulator": Settings,  # it takes no arguments
    "supervisor": Settings,  # likewise
    "survey": SurveyParameters,
    "web": WebParameters,
}

Arguments = Mapping[str, tuple[str, str]]  # name: (default, description)


def parameters_of(node: str, *plain: str) -> Arguments:
    """An argument for each parameter. Given `plain` names, the others become `NODE.NAME`."""
    return {
        name if name in plain or not plain else f"{node}.{name}": ("", declaration.help)
        for name, declaration in NODES[node].declarations().items()
        if name != "player"
    }


COMMON: Arguments = {
    "namespace": ("", "Namespace of every node and topic. As in Nav2, TF moves into it too."),
    "use_sim_time": ("false", "Take the time from /clock."),
    "rviz": ("false", "Open RViz."),
}
ROBOT: Arguments = {
    "config": ("", "A parameter file that overrides those in config/."),
    "odom_topic": ("odom", "The topic of nav_msgs/Odometry."),
}
BRIDGE: Arguments = {
    "bridge": ("true", "Start the bridge; false if something else publishes the scans."),
    **parameters_of("bridge", "source", "serial", "interface"),
}
LOCALIZER: Arguments = {
    "radio_map": ("", "The same as `map`, for a launch file in which that is Nav2's."),
    "web": ("false", "Serve the site's page, with the robots of every namespace on it."),
    **parameters_of("web", "map", "site"),
    **parameters_of("localizer"),
}
_OF_LAUNCH = ("launch-prefix", "launch-prefix-filter", "sigterm_timeout", "sigkill_timeout")


def describe(file: str, arguments: Arguments, build: Callable[[Launch], list[Any]]) -> Any:
    """The description with these arguments and the common ones, whose actions `build` gives."""
    arguments = {**COMMON, **arguments}
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]

    def actions(context: Any) -> list[Any]:
        given = context.launch_configurations
        if _is_on_command_line(Path(file)):
            _refuse_unknown([pair.partition(":=")[0] for pair in context.argv], list(arguments))
        values = {name: given[name] for name in arguments}
        return build(Launch(values, given.get("ros_namespace", "")))

    # The group keeps our defaults from reaching the file that includes this one.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=actions)])])


def _is_on_command_line(file: Path) -> bool:
    """If not, the arguments there are those of a file that includes this one."""
    by_name = PACKAGE in sys.argv and file.name in sys.argv
    paths = (Path(word).resolve() for word in sys.argv if Path(word).name == file.name)
    return by_name or file.resolve() in paths


def _refuse_unknown(names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in (*known, *_OF_LAUNCH):
            near = [other for other in known if other.endswith(f".{name}")]
            near = near or difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {near[0]!r}?" if near else "--show-args lists them"
            raise SspError(f"unknown argument {name!r}; {hint}")


class Launch:
    """The arguments of one launch, and the actions that follow from them."""

    def __init__(self, arguments: Mapping[str, str], pushed: str) -> None:
        self._arguments = dict(arguments)
        self._share = Path(get_package_share_directory(PACKAGE))
        # Nav2's files both push their `namespace` and hand it down.
        own, pushed = self["namespace"].rstrip("/"), pushed.strip("/")
        if not own.startswith("/"):
            own = pushed if f"/{pushed}".endswith(f"/{own}") else f"{pushed}/{own}"
        self.namespace = "/" + own.strip("/")
        self.remappings = {"/tf": "tf", "/tf_static": "tf_static"}
        if "odom_topic" in arguments:
            self.remappings["odom"] = self["odom_topic"]
        if "radio_map" in arguments:  # a YAML file is Nav2's `map`, from the file that includes us
            is_ours = not self["map"].lower().endswith((".yaml", ".yml"))
            self["map"] = self["radio_map"] or self["map"] * is_ours

    def __getitem__(self, name: str) -> str:
        return self._arguments[name]

    def __setitem__(self, name: str, value: str) -> None:
        self._arguments[name] = value

    def flag(self, name: str) -> bool:
        if self[name].lower() not in ("true", "false", "1", "0"):
            raise SspError(f"{name} must be true or false, not {self[name]!r}")
        return self[name].lower() in ("true", "1")

    def value(self, name: str, kind: type) -> Any:
        """The argument in the type of a setting. A list is `a,b` or `[a, b]`."""
        if kind is tuple:
            items = (item.strip(" '\"") for item in self[name].strip("[]").split(","))
            return [item for item in items if item] or None
        try:
            return self.flag(name) if kind is bool else kind(self[name])
        except ValueError:
            wanted = "a whole number" if kind is int else "a number"
            raise SspError(f"{name} must be {wanted}, not {self[name]!r}") from None

    def topic(self, name: str) -> str:
        """The full name of a topic, for programs that know no namespace."""
        return name if name.startswith("/") else f"{self.namespace.rstrip('/')}/{name}"

    def node(self, name: str, on_exit: Any = None, **parameters: Any) -> Any:
        """A node of ours, set by config/, then `parameters`, then `config`, then its arguments."""
        given = {**self._given(name), "use_sim_time": self.flag("use_sim_time")}
        defaults = [file for file in [self._share / "config" / f"{name}.yaml"] if file.exists()]
        return Node(
            package=PACKAGE,
            executable=name,
            name=name,
            parameters=[*defaults, _verbatim(parameters), *self._config(), _verbatim(given)],
            on_exit=on_exit or must_last,
            sigterm_timeout=PATIENCE,
            **self._placement(),
        )

    def nav2_node(self, package: str, name: str, **parameters: Any) -> Any:
        """One of Nav2's, set by config/nav2.yaml, then `nav2_config`, then `parameters`."""
        files = [self._share / "config" / "nav2.yaml", *self._config("nav2_config")]
        parameters["use_sim_time"] = self.flag("use_sim_time")
        return Node(  # without a name, which would also rename the costmap within it
            package=package,
            executable=name,
            parameters=[*files, _verbatim(parameters)],
            on_exit=lambda event, context: (
                None if context.is_shutdown else must_last(event, context)
            ),
            **self._placement(),
        )

    def setting(self, node: str, name: str) -> Any:
        """What the node will have for a parameter."""
        values = {name: NODES[node].declarations()[name].default}
        for file in self._config():
            with suppress(SspError):  # it may be for other nodes only; a node reports its faults
                values |= read_parameters(file, node)
        return (values | self._given(node))[name]

    def bridge(self) -> list[Any]:
        """The bridge, if it is asked for. It needs the `BRIDGE` arguments."""
        return [self.node("bridge", end_launch)] if self.flag("bridge") else []

    def web(self) -> list[Any]:
        """The web node, if it is asked for. It needs the `LOCALIZER` arguments."""
        files = {name: self.setting("localizer", name) for name in ("map", "site")}
        return [self.node("web", **files)] if self.flag("web") else []

    def wants_rviz(self) -> bool:
        if self.flag("rviz") and not has_rviz():
            raise SspError("RViz is not installed; install rviz2, or give rviz:=false")
        return self.flag("rviz")

    def rviz(
        self, layout: str, site: Any = None, frame: str = "map", odom: Pose | None = None
    ) -> list[Any]:
        """RViz, if it is asked for, with a layout from resource/ and the `site` in view.

        `odom` places the odometry's frame, where nothing else does.
        """
        if not self.wants_rviz():
            return []
        file = fitted_layout(self._share / "resource" / layout, site, frame)
        # RViz stays on the wall clock, since it drops the floor plan when its clock goes back.
        viewer = Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", str(file)],
            on_exit=lambda *_: file.unlink(),
            **self._placement(),
        )
        # RViz warns for as long as no transform names its frame.
        child, (x, y, yaw) = ("odom", odom) if odom else ("rviz_anchor", (0, 0, 0))
        link = {"frame-id": frame, "child-frame-id": child, "x": x, "y": y, "yaw": yaw}
        anchor = Node(
            package="tf2_ros",
            executable="static_transform_publisher",
            name="rviz_anchor",
            arguments=[word for key, value in link.items() for word in (f"--{key}", str(value))],
            **{**self._placement(), "output": "log"},
        )
        return [viewer, anchor]

    def radio_map(self) -> RadioMap:
        if not (file := self.setting("localizer", "map")):
            raise SspError("give the radio map that `ssp fit` wrote, as map:=FILE")
        return load_map(Path(file).expanduser())

    def rviz_on_radio_map(self) -> list[Any]:
        if not (self.flag("rviz") and self.setting("localizer", "map")):
            return self.rviz("localize.rviz")
        radio_map = self.radio_map()
        frame = self.setting("localizer", "map_frame") or radio_map.frame or "map"
        return self.rviz("localize.rviz", radio_map.model.positions, frame)

    def _config(self, argument: str = "config") -> list[Path]:
        if not (config := self._arguments.get(argument)):
            return []
        if not (file := Path(config).expanduser()).is_file():
            raise SspError(f"{argument}: there is no file {config}")
        return [file]

    def _given(self, node: str) -> dict[str, Any]:
        """The node's parameters among the arguments."""
        given = {}
        for name, declaration in NODES[node].declarations().items():
            argument = f"{node}.{name}" if f"{node}.{name}" in self._arguments else name
            if self._arguments.get(argument):
                given[name] = self.value(argument, type(declaration.default))
        return given

    def _placement(self) -> dict[str, Any]:
        remappings = list(self.remappings.items())
        return {"namespace": self.namespace, "remappings": remappings, "output": "screen"}


def _verbatim(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """`launch` would read a text such as a serial number as YAML."""
    return {
        name: ParameterValue(value, value_type=list[str] if type(value) is list else type(value))
        for name, value in parameters.items()
        if value is not None
    }


def has_rviz() -> bool:
    return "rviz2" in get_packages_with_prefixes()


def check_exit(event: Any, context: Any) -> None:
    """An `on_exit` handler that makes `ros2 launch` fail if the process did."""
    interrupted = context.is_shutdown and abs(event.returncode) == signal.SIGINT
    if event.returncode and not interrupted:
        how = "failed; its message is above" if event.returncode > 0 else "was killed by a signal"
        raise SspError(f"{event.process_name} {how}")


def end_launch(event: Any, context: Any) -> list[Any]:
    """An `on_exit` handler that also stops the other processes."""
    check_exit(event, context)
    return [] if context.is_shutdown else [Shutdown(reason=f"{event.process_name} has ended")]


def must_last(event: Any, context: Any) -> None:
    """An `on_exit` handler for a process that has no reason to end before the launch."""
    check_exit(event, context)
    if not context.is_shutdown:
        raise SspError(f"{event.process_name} was stopped from outside the launch")
