"""A plan drawn over its map."""

import math
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ssp_localization.formats.atomic import atomic_write, head
from ssp_localization.formats.occupancy import OccupancyMap
from ssp_localization.formats.occupancy_plot import draw_walls
from ssp_localization.survey.planning.plan import Plan

SOFTWARE = "ssp plan"
MAX_LABELS = 150
SHADES = 200  # stretches of the route, each of one colour


def draw_plan(plan: Plan, grid: OccupancyMap, path: Path) -> None:
    """Write a PNG in the map's frame. The route runs from light to dark."""
    positions = plan.waypoints.positions
    margin = plan.waypoints.spacing + 1
    low, high = plan.route.min(axis=0) - margin, plan.route.max(axis=0) + margin
    inches = np.clip(0.25 * (high - low).max() / plan.waypoints.spacing, 9, 20)
    gap = 72 * inches * plan.waypoints.spacing / (high - low).max()  # between points, in pt
    size = np.maximum(inches * (high - low) / (high - low).max() + 1, (6, 2))
    figure = Figure(figsize=tuple(size), constrained_layout=True)
    axes = figure.add_subplot(xlabel="x (m)", ylabel="y (m)")
    draw_walls(axes, grid, low, high, "black")
    step = math.ceil(len(plan.route) / SHADES)
    stretches = [plan.route[i : i + step + 1] for i in range(0, len(plan.route), step)]
    line = LineCollection(stretches, cmap="Blues", linewidths=min(1.8, gap / 5), capstyle="round")
    line.set_array(np.arange(len(stretches)))
    line.set_clim(-0.6 * len(stretches), len(stretches))  # the lightest blues are lost on white
    axes.add_collection(line)
    axes.plot(*positions.T, "o", color="teal", markersize=min(5, gap / 2.5), markeredgewidth=0)
    axes.plot(*positions[0], "*", color="limegreen", markersize=16, markeredgecolor="black")
    for number, (x, y) in enumerate(positions if len(positions) <= MAX_LABELS else (), 1):
        axes.annotate(str(number), (x, y), (4, 4), textcoords="offset points", fontsize=8)
    title = f"{len(positions):,} reference points, {plan.length:,.0f} m; the star is the start"
    axes.set(title=title, xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=110, metadata={"Software": SOFTWARE})


def is_picture(path: Path) -> bool:
    return f"Software\0{SOFTWARE}".encode() in head(path)
