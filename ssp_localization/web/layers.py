"""What the page shows of a radio map: pictures to lay over a floor, and its quality."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ssp_localization.core.colours import ERROR, LEVEL
from ssp_localization.core.errors import SspError
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.survey.review.raster import Raster, as_png

if TYPE_CHECKING:
    from ssp_localization.survey.review.ground import MapReview

PIXELS = 1200  # along the longer side
SHOWN_FACTS = (
    *("expected_error", "tracking_error", "model", "scans", "access_points", "distrusted"),
    *("extent", "floors", "date", "warnings"),
)


class Layers:
    """Of one radio map. All pictures of a floor cover the same box."""

    def __init__(self, radio_map: RadioMap) -> None:
        self.radio_map, self._model = radio_map, radio_map.model
        positions, floors = self._model.positions, self._model.floors
        self._rasters = {
            floor: Raster(positions[floors == floor], radio_map.calibration.spacing, PIXELS)
            for floor in np.unique(floors).tolist()
        }

    @property
    def boxes(self) -> dict[int, list[float]]:
        """Left, bottom, right and top in metres, by floor."""
        return {floor: [*r.low.tolist(), *r.high.tolist()] for floor, r in self._rasters.items()}

    def png(self, name: str, floor: int, bssid: str = "") -> bytes:
        """`name` is `ground`, `error`, or `level` for the heat map of one access point."""
        if floor not in self._rasters:
            raise SspError("the map has no such floor")
        raster, on_floor = self._rasters[floor], self._model.floors == floor
        if name == "ground":
            return as_png(raster.ground())
        if name == "error":
            return as_png(raster.heat_map(self._review.errors[on_floor], ERROR))
        if bssid not in self._model.bssids:
            raise SspError("the map has no such access point")
        return as_png(raster.heat_map(self._model.expected_levels(bssid)[on_floor], LEVEL))

    def quality(self) -> dict[str, Any]:
        """Lines by their labels, and the weak places by what they need."""
        from ssp_localization.survey.review.info import map_facts, weak_places, worded

        facts = map_facts(self._review)
        lines = worded({name: facts.get(name) for name in SHOWN_FACTS})
        return {"lines": lines, "weak": weak_places(facts)}

    @cached_property
    def _review(self) -> MapReview:
        from ssp_localization.survey.review.ground import MapReview  # the page opens without it

        return MapReview(self.radio_map)
