"""The pictures that the page lays over a floor."""

import numpy as np

from ssp_localization.core.colours import ERROR, LEVEL
from ssp_localization.core.errors import SspError
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.survey.review.ground import MapReview
from ssp_localization.survey.review.raster import Raster, as_png

PIXELS = 1200  # along the longer side


class Layers:
    """Of one radio map. All pictures of a floor cover the same box."""

    def __init__(self, radio_map: RadioMap) -> None:
        self.review, self._model = MapReview(radio_map), radio_map.model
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
            return as_png(raster.heat_map(self.review.errors[on_floor], ERROR))
        if bssid not in self._model.bssids:
            raise SspError("the map has no such access point")
        return as_png(raster.heat_map(self._model.expected_levels(bssid)[on_floor], LEVEL))
