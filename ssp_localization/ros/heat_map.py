"""Values at scattered positions as a smooth surface for RViz."""

from __future__ import annotations

from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree
from visualization_msgs.msg import Marker

from ssp_localization.core.arrays import Floats
from ssp_localization.core.colours import Scale
from ssp_localization.ros import markers

MAX_SQUARES = 1200  # each costs microseconds of Python that scans wait for
BLUR = 0.6  # of the spacing between positions
# RViz paints what is transparent in the order of its origin's distance, whatever its height. So a
# heat map's origin lies this many times further below the floor than its surface.
SINKING = 1e4

_SHADES, _OPACITIES = 63, 15
_TRIANGLES = np.array([(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)])  # the two of a square


def heat_map(
    name: str,
    frame: str,
    positions: Floats,
    values: Floats,
    scale: Scale,
    spacing: float,
    height: float,
) -> Any:
    """Coloured by `scale`, and fading out around the values that are not NaN.

    `spacing` is that of the positions, and `height` is below zero; both are in metres.
    """
    shown = ~np.isnan(values)
    if not shown.any():
        return markers.erased(name, frame)
    positions, values = positions[shown], scale.shares(values[shown])
    step = max(spacing / 2, float(np.ptp(positions, axis=0).max()) / 300)
    while True:
        corner, shades, opacity = _raster(positions, values, step, spacing)
        seen = opacity > 0
        squares = np.argwhere(seen[:-1, :-1] | seen[1:, :-1] | seen[:-1, 1:] | seen[1:, 1:])
        if len(squares) <= MAX_SQUARES:
            break
        step *= 1.05 * (len(squares) / MAX_SQUARES) ** 0.5
    vertices = np.ravel_multi_index(tuple((squares[:, None] + _TRIANGLES).T), seen.shape).T.ravel()
    nodes, order = np.unique(vertices, return_inverse=True)
    places = np.unravel_index(nodes, seen.shape)
    points = markers.points(corner + step * np.column_stack(places), height * (1 - SINKING))
    colors = list(map(partial(_color, scale), shades[places].tolist(), opacity[places].tolist()))
    result = markers.marker(name, frame, Marker.TRIANGLE_LIST, 1.0)
    result.pose.position.z = height * SINKING
    result.points = [points[index] for index in order.tolist()]
    result.colors = [colors[index] for index in order.tolist()]
    return result


def _raster(
    positions: Floats, values: Floats, step: float, spacing: float
) -> tuple[Floats, Any, Any]:
    """A lattice's corner, and its nodes' shades and opacities."""
    blur = max(BLUR * spacing / step, 0.8)  # in steps
    margin = int(3 * blur) + 2
    corner = positions.min(axis=0) - margin * step
    shares, nodes = np.modf((positions - corner) / step)
    nodes = nodes.astype(int)
    sums = np.zeros((2, *(nodes.max(axis=0) + margin + 1)))
    for side in product((0, 1), repeat=2):  # bilinear shares, for the four nodes around each
        weights = np.where(side, shares, 1 - shares).prod(axis=1)
        for layer, amounts in zip(sums, (weights, weights * values), strict=True):
            np.add.at(layer, tuple((nodes + side).T), amounts)
    density, total = gaussian_filter(sums, (0, blur, blur), mode="constant")
    usual = np.median(density[tuple(nodes.T)])
    shades = np.rint(_SHADES * total / np.maximum(density, 1e-12)).astype(int)
    # However coarse the lattice, the colour ends about one spacing or one step from the data.
    places = corner + step * np.moveaxis(np.indices(density.shape), 0, -1)
    reach = 1.25 * max(spacing, step)
    distances, _ = KDTree(positions).query(places, distance_upper_bound=reach)
    fading = np.minimum(2 * density / usual - 0.15, 2 * (1 - distances / reach))
    opacity = np.rint(_OPACITIES * fading.clip(0, 1)).astype(int)
    return corner, shades, opacity


@cache
def _color(scale: Scale, shade: int, opacity: int) -> Any:
    return markers.rgba([*scale.ramp(np.array(shade / _SHADES)), opacity / _OPACITIES])
