"""What a survey or a map holds at each place, in one form for drawing."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.colours import COUNT, ERROR, Scale
from ssp_localization.core.errors import SspError
from ssp_localization.core.places import usual_spacing, with_floors_apart
from ssp_localization.core.recording import Recording
from ssp_localization.models.levels import level_table
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.survey.review.coverage import SQUARE
from ssp_localization.survey.review.quality import Quality, heard_levels
from ssp_localization.survey.review.weak_places import ErrorField, Revisit


class Layer(NamedTuple):
    title: str
    values: Floats  # one for each place; NaN where unknown
    scale: Scale


class SurveyedGround(NamedTuple):
    positions: Floats  # [place, (x, y)], m
    floors: Ints
    spacing: float  # m
    bssids: tuple[str, ...]
    heights: Any  # sparse [place, access point]: the mean level in dB above UNHEARD_DBM
    layers: list[Layer]


def ground_of_survey(survey: Recording, quality: Quality | None) -> SurveyedGround:
    if quality is None:
        raise SspError(f"{survey.source} has neither positions nor odometry to draw it by")
    survey, table = survey.usable(), np.array(quality.places, float)
    positions, floors, (scans, heard, errors) = table[:, :2], table[:, 2].astype(int), table.T[3:]
    layers = [Layer("Expected error (m)", errors, ERROR), Layer("Scans", scans, COUNT)]
    bssids: tuple[str, ...] = ()
    heights = sparse.csr_matrix((len(table), 0))
    if heard.any():
        layers.append(Layer("Access points", heard, COUNT))
        tree = KDTree(with_floors_apart(positions, floors))
        place = tree.query(with_floors_apart(survey.positions, survey.floors))[1]
        rows = np.arange(len(survey))
        gather = sparse.csr_matrix((np.ones(len(rows)), (place, rows)), (len(table), len(rows)))
        bssids, of_scans = heard_levels(survey)
        heights = (gather @ of_scans).multiply((gather @ of_scans.sign()).power(-1)).tocsr()
    spacing = usual_spacing(positions, floors, SQUARE)
    return SurveyedGround(positions, floors, spacing, bssids, heights, layers)


class MapReview:
    """What a radio map says about its own quality. Each part is worked out when first asked for."""

    def __init__(self, radio_map: RadioMap) -> None:
        self.radio_map = radio_map
        self._places = with_floors_apart(radio_map.model.positions, radio_map.model.floors)

    @cached_property
    def errors(self) -> Floats:
        """Of a single scan at each of the map's positions, in metres; NaN if unknown."""
        return self._field.at(self._places) if self._field else np.full(len(self._places), np.nan)

    @cached_property
    def weak_places(self) -> list[Revisit]:
        return self._field.weak_places() if self._field else []

    def ground(self) -> SurveyedGround:
        model, spacing = self.radio_map.model, self.radio_map.calibration.spacing
        layers = [Layer("Expected error (m)", self.errors, ERROR)]
        if self._heights.nnz:
            layers.append(Layer("Access points", self._heights.getnnz(axis=1), COUNT))
        return SurveyedGround(
            model.positions, model.floors, spacing, model.bssids, self._heights, layers
        )

    @cached_property
    def _heights(self) -> Any:
        return level_table(self.radio_map.model)

    @cached_property
    def _field(self) -> ErrorField | None:
        error = self.radio_map.expected_error
        if error is None or not self._heights.nnz:
            return None
        return ErrorField(self._places, self._heights, error.mean)
