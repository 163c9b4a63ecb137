"""A survey or a map as one self-contained page: its facts, its coverage and its heat maps."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib.figure import Figure

from ssp_localization.core.colours import LEVEL
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.scan import UNHEARD_DBM
from ssp_localization.core.site import SiteLayout
from ssp_localization.formats.atomic import atomic_write, head
from ssp_localization.formats.occupancy import OccupancyMap
from ssp_localization.formats.site_plot import Backdrop, draw_scale
from ssp_localization.survey.review.ground import SurveyedGround
from ssp_localization.survey.review.info import Facts, weak_places, worded
from ssp_localization.survey.review.raster import Raster, as_png

PAGE = "info.html"
GENERATOR = '<meta name="generator" content="ssp info">'
MOST_FLOORS, MOST_TILES = 20, 5000
PIXELS, TILE_PIXELS = 500, (32, 120)  # along the longer side; tiles shrink as they get many
OPACITY = 0.85  # of a heat map over a floor plan


class Tile(NamedTuple):
    """One access point on one floor."""

    bssid: str
    peak: float  # dBm
    image: str


def write_page(
    path: Path,
    title: str,
    facts: Facts,
    ground: SurveyedGround,
    occupancy: OccupancyMap | None = None,
    layout: SiteLayout | None = None,
) -> None:
    numbers = np.unique(ground.floors).tolist()
    floors = [_Floor(ground, n, Backdrop(n, layout, occupancy)) for n in numbers[:MOST_FLOORS]]
    peaks = np.array([floor.peaks for floor in floors])
    # Each access point's best floor comes first, and then the other floors by strength.
    ranks = np.where(peaks > 0, peaks + 1000 * (peaks == peaks.max(axis=0)), 0)
    shown = (ranks > 0) & ((-ranks).argsort(axis=None).argsort().reshape(ranks.shape) < MOST_TILES)
    pixels = int(np.interp(shown.sum(), (200, 2000), TILE_PIXELS[::-1]))
    source = Path(__file__).with_name("page.html.j2").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined).render(
        title=title,
        facts=worded(facts),
        weak_places=weak_places(facts),
        distrusted=set(facts.get("distrusted", ())),
        floors=[
            (floor, list(floor.tiles(np.flatnonzero(chosen), pixels)))
            for floor, chosen in zip(floors, shown, strict=True)
        ],
        omitted=(len(numbers) - len(floors), int(np.sum(ranks > 0) - shown.sum())),
        scale=LEVEL,
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))


def is_page(path: Path) -> bool:
    return GENERATOR.encode() in head(path)


class _Floor:
    def __init__(self, ground: SurveyedGround, number: int, backdrop: Backdrop) -> None:
        self._ground, self._backdrop, self._places = ground, backdrop, ground.floors == number
        self.number = number
        self.name = "" if number == NO_FLOOR else f"Floor {number}"
        self._positions = ground.positions[self._places]
        self._heights = ground.heights[self._places].tocsc()
        self.peaks = self._heights.max(axis=0).toarray().ravel() if ground.bssids else np.zeros(0)
        self._raster = Raster(self._positions, ground.spacing, PIXELS)
        self._size = self._raster.high - self._raster.low
        self.aspect = self._size[0] / self._size[1]

    def layers(self) -> Iterator[tuple[str, str]]:
        """The title and the picture of each that has values."""
        low, high = self._raster.low, self._raster.high
        for title, values, scale in self._ground.layers:
            if np.isnan(values[self._places]).all():
                continue
            figure = Figure((6, np.clip(4.8 / self.aspect, 1.2, 6) + 0.7), constrained_layout=True)
            axes = figure.add_subplot(xlabel="x (m)", ylabel="y (m)")
            image = self._raster.heat_map(values[self._places], scale).convert("RGBA")
            opacity = OPACITY if self._backdrop else 1.0
            axes.imshow(image, extent=(low[0], high[0], low[1], high[1]), alpha=opacity)
            self._backdrop.draw(axes, low, high)
            draw_scale(figure, scale, ax=axes, shrink=0.8)
            yield title, _figure_url(figure)

    def walls(self) -> str:
        """The floor plan alone, to lie over each tile."""
        figure = Figure(4 * self._size / self._size.max())
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        self._backdrop.draw(axes, self._raster.low, self._raster.high, names=False)
        return _figure_url(figure)

    def tiles(self, columns: Any, pixels: int) -> Iterator[Tile]:
        """Strongest first."""
        raster = Raster(self._positions, self._ground.spacing, pixels)
        for column in sorted(columns, key=lambda column: -self.peaks[column]):
            heights = self._heights[:, column].toarray().ravel()
            image = raster.heat_map(np.where(heights, UNHEARD_DBM + heights, np.nan), LEVEL)
            peak = UNHEARD_DBM + self.peaks[column]
            yield Tile(self._ground.bssids[column], peak, _url(as_png(image)))


def _figure_url(figure: Figure) -> str:
    figure.savefig(file := io.BytesIO(), format="png", dpi=90, transparent=True)
    return _url(file.getvalue())


def _url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
