"""Markers for RViz."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from ssp_localization.core.arrays import Floats
from ssp_localization.core.colours import GROUND, STATUS, rgb
from ssp_localization.core.estimate import ELLIPSE_95, Estimate, Status
from ssp_localization.core.pose import Pose
from ssp_localization.ros import convert
from ssp_localization.ros.node import SspNode
from ssp_localization.ros.on_demand import OnDemand

Color = tuple[float, float, float, float]  # red, green, blue and opacity, from 0 to 1

MAX_DOTS = 5000  # each costs microseconds of Python that scans wait for
MAX_STRIPS = 800  # of the surveyed ground; likewise
REPEAT = 2.0  # s: RViz drops the markers that are not ticked, and all when its clock goes back

WHITE, INK = (1.0, 1.0, 1.0, 1.0), (0.1, 0.12, 0.16, 1.0)
BLUE, AMBER = ((*rgb(STATUS[status]), 1.0) for status in (Status.TRACKING, Status.AMBIGUOUS))

_ANGLES = np.linspace(0, math.tau, 33)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


class MarkerPublisher(OnDemand):
    """Publishes the markers of `draw()` on `~/markers`."""

    def __init__(
        self, node: SspNode[Any], draw: Callable[[], Iterable[Any]], period: float = 0.5
    ) -> None:
        def make() -> Any:
            return MarkerArray(markers=list(draw()))

        super().__init__(node, MarkerArray, "~/markers", make, period, REPEAT)
        node.on_settings_change.append(self.changed)

    def erase(self) -> None:
        self._publisher.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL)]))


def marker(name: str, frame: str, kind: int, size: float, color: Color = (1, 1, 1, 1)) -> Any:
    """An empty marker. RViz has a check box for each name. Its zero stamp means the latest TF."""
    result = Marker(ns=name, type=kind, color=rgba(color), scale=Vector3(x=size, y=size, z=size))
    result.header.frame_id = frame
    result.pose.orientation.w = 1.0
    return result


def erased(name: str, frame: str) -> Any:
    result = marker(name, frame, Marker.POINTS, 1.0)
    result.action = Marker.DELETE
    return result


def rgba(color: Sequence[float]) -> Any:
    red, green, blue, opacity = map(float, color)
    return ColorRGBA(r=red, g=green, b=blue, a=opacity)


def points(positions: Floats, height: float = 0.0) -> list[Any]:
    return [Point(x=x, y=y, z=height) for x, y in np.asarray(positions, float).tolist()]


def ground(name: str, frame: str, positions: Floats, spacing: float) -> Any:
    """The ground around positions that lie `spacing` metres apart. A large site's is coarser."""
    side = spacing / 2
    while len(strips := _strips(positions, side)) > MAX_STRIPS:
        side *= 1.5
    corners = strips[:, [(0, 1), (2, 1), (2, 3), (0, 1), (2, 3), (0, 3)]]
    result = marker(name, frame, Marker.TRIANGLE_LIST, 1.0)
    # RViz draws an occupancy map up to 0.2 m below its height, and its walls must stay on top.
    result.points = points(corners.reshape(-1, 2), -0.3)
    result.colors = [rgba((*rgb(GROUND), 1.0))] * len(result.points)  # or RViz would shade it
    return result


def _strips(positions: Floats, side: float) -> Floats:
    """[strip, (x0, y0, x1, y1)]: the runs of lattice squares that hold or touch a position."""
    neighbours = np.indices((3, 3)).reshape(2, -1).T - 1
    held = np.unique(np.floor(positions / side), axis=0)
    squares = np.unique((held[:, None] + neighbours).reshape(-1, 2), axis=0)  # by x, then by y
    breaks = (np.diff(squares, axis=0) != (0, 1)).any(axis=1)
    return side * np.hstack([squares[np.r_[True, breaks]], squares[np.r_[breaks, True]] + 1])


def robot(name: str, frame: str, pose: Pose | None, color: Color) -> Any:
    """A disc with a white rim, and with a point only if the heading is known."""
    if pose is None:
        return erased(name, frame)
    result = marker(name, frame, Marker.TRIANGLE_LIST, 1.0)
    heading = not math.isnan(pose.yaw)
    outline = _CIRCLE[5:-5] if heading else _CIRCLE
    if heading:
        outline = np.vstack([(1.9, 0), outline, (1.9, 0)])
    fan = np.stack([0 * outline[1:], outline[:-1], outline[1:]], axis=1).reshape(-1, 2)
    for radius, height, shade in ((0.38, 0.2, WHITE), (0.29, 0.22, color)):
        result.points += points(radius * fan, height)
        result.colors += [rgba(shade)] * len(fan)
    result.pose = convert.pose_message(pose)
    return result


def title(name: str, frame: str, text: str, positions: Floats) -> Any:
    """A line of text above `positions`, in a size that suits their extent."""
    low, high = positions.min(axis=0), positions.max(axis=0)
    size = max(float((high - low).max()) / 30, 0.4)
    position = np.array([(low[0] + high[0]) / 2, high[1] + 1.0 + size])
    result = marker(name, frame, Marker.TEXT_VIEW_FACING, size, INK)
    result.scale.x, result.scale.y = size / 3, 0.0  # x is the width of a space
    result.pose.position, result.text = points(position[None], 0.3)[0], text
    return result


def ellipse(name: str, frame: str, estimate: Estimate, color: Color, height: float = 0.0) -> Any:
    """The outline that holds the truth 95 times in 100."""
    if estimate.pose is None or estimate.covariance is None:
        return erased(name, frame)
    outline = _CIRCLE @ np.linalg.cholesky(ELLIPSE_95 * estimate.covariance).T + estimate.pose[:2]
    result = marker(name, frame, Marker.LINE_STRIP, 0.08, color)
    result.scale.y = result.scale.z = 0.0  # RViz warns of scales that a line ignores
    result.points = points(outline, height)
    return result
