"""A site's floor plan, rooms and colour scales in Matplotlib's plots."""

from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D

from ssp_localization.core.arrays import Floats
from ssp_localization.core.colours import WALLS, Scale
from ssp_localization.core.site import SiteLayout
from ssp_localization.formats.occupancy import OccupancyMap
from ssp_localization.formats.occupancy_plot import MAX_PIXELS, draw_walls
from ssp_localization.formats.plan_image import read_plan_image


class Backdrop:
    """What lies under the data of one floor. An occupancy map takes the place of its plan."""

    def __init__(self, floor: int, layout: SiteLayout | None, walls: OccupancyMap | None) -> None:
        layout = layout or SiteLayout()
        self._walls = walls
        self._rooms = [room for room in layout.rooms if room.floor == floor]
        self._points = [point for point in layout.points if point.floor == floor]
        plan, self._plan = layout.plan(floor), None
        if plan and plan.placement and not walls:
            self._plan = plan.placement, read_plan_image(plan.image, MAX_PIXELS)

    def __bool__(self) -> bool:
        return bool(self._walls or self._plan)

    def draw(self, axes: Any, low: Floats, high: Floats, names: bool = True) -> None:
        """Fill the axes between two corners in metres, and limit them to that."""
        if self._walls:
            draw_walls(axes, self._walls, low, high, WALLS)
        if self._plan:
            placement, (picture, (width, height), _) = self._plan
            transform = Affine2D.from_values(*placement.matrix) + axes.transData
            axes.imshow(picture, extent=(0, width, height, 0), transform=transform, zorder=-1)
        if names:
            self._draw_names(axes)
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))

    def _draw_names(self, axes: Any) -> None:
        for room in self._rooms:
            axes.fill(*np.transpose(room.corners), fill=False, ec=WALLS, ls="--", lw=0.8)
            _label(axes, room.name, np.mean(room.corners, axis=0), "center")
        for point in self._points:
            axes.plot(*point.position, "D", ms=4, c=WALLS)
            _label(axes, point.name, point.position, "bottom")


def draw_scale(figure: Any, scale: Scale, **where: Any) -> None:
    """A colour bar; `where` is its `ax` or `cax`."""
    colours = LinearSegmentedColormap.from_list(scale.label, scale.colours)
    ticks = np.linspace(0, 1, len(scale.ticks))
    bar = figure.colorbar(ScalarMappable(Normalize(), colours), ticks=ticks, **where)
    bar.set_ticklabels([f"{tick:g}" for tick in scale.ticks])
    bar.set_label(scale.label)
    bar.outline.set_visible(False)


def _label(axes: Any, name: str, position: Any, alignment: str) -> None:
    text = name.replace("$", r"\$")  # or Matplotlib would read it as mathematics
    style = {"size": 8, "path_effects": [withStroke(linewidth=2, foreground="white")]}
    axes.text(*position, text, ha="center", va=alignment, clip_on=True, **style)
