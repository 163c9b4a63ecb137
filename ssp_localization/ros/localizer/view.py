"""What RViz shows of the localizer: the path, the paper's figure 5, and one access point."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ssp_localization.core.arrays import Bools, Floats
from ssp_localization.core.colours import LEVEL, PROBABILITY, STATUS, Scale, rgb
from ssp_localization.core.estimate import Estimate
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.scan import Scan, normalize_bssid
from ssp_localization.models.contract import Model
from ssp_localization.ros import markers
from ssp_localization.ros.heat_map import heat_map
from ssp_localization.ros.localizer.parameters import LocalizerParameters
from ssp_localization.ros.node import SspNode
from ssp_localization.ros.on_demand import PathPublisher
from ssp_localization.tracking.localizer import Localizer
from ssp_localization.tracking.watchdog import deviation

FAINTEST = 0.01  # of a layer's maximum; fainter cells are left out
REDRAW = 0.5  # m of dead reckoning after which the robot is drawn again


class LocalizerView:
    def __init__(
        self, node: SspNode[LocalizerParameters], localizer: Localizer, frame: str
    ) -> None:
        self._node, self._localizer, self._frame = node, localizer, frame
        self._path = PathPublisher(node, "wifi/path", node.settings.path_length)
        self._markers = markers.MarkerPublisher(node, self._draw)
        self._ground: tuple[Model, int, Any] | None = None  # the marker of a map's floor
        self._warning = ""
        self.reset()

    @property
    def _model(self) -> Model:
        return self._localizer.radio_map.model

    def reset(self) -> None:
        self._scan: Scan | None = None
        self._estimate = Estimate.no_fix(math.nan, "no scan has arrived")
        self._floor = int(self._model.floors.min())
        self._path.clear(self._frame)
        self._markers.changed()

    def add(self, scan: Scan, estimate: Estimate) -> None:
        self._estimate = estimate
        if estimate.pose:
            self._scan, self._floor = scan, estimate.floor
            self._path.add(estimate.stamp, estimate.pose, self._frame)
        self._markers.changed()

    def show(self, warning: str, predicted: Estimate | None) -> None:
        """Between scans: why the robot is not ready, and where the odometry has it."""
        shown = self._estimate.pose
        if shown and predicted and predicted.pose and shown.distance_to(predicted.pose) > REDRAW:
            self._estimate = predicted
            self._markers.changed()
        if warning != self._warning:
            self._warning = warning
            self._markers.changed()

    def _draw(self) -> Iterator[Any]:
        shown = self._model.floors == self._floor
        yield self._surveyed_ground(shown)
        yield self._heat_map("access point", self._levels(), LEVEL, shown, height=-0.05)
        layers = self._localizer.layers()
        for rank, name in enumerate(("window", "likelihood", "posterior"), -4):
            values = getattr(layers, name, None)
            if values is not None:
                values = np.where(values >= FAINTEST, values, np.nan)
            yield self._heat_map(name, values, PROBABILITY, shown, height=0.01 * rank)
        fix = self._estimate
        color = markers.AMBER if self._warning else (*rgb(STATUS[fix.status]), 1.0)
        yield markers.ellipse("ellipse", self._frame, fix, color, height=0.1)
        yield markers.robot("robot", self._frame, fix.pose, color)
        yield markers.title(
            "status", self._frame, _status(fix, self._warning), self._model.positions
        )

    def _surveyed_ground(self, shown: Bools) -> Any:
        if not self._ground or self._ground[:2] != (self._model, self._floor):
            positions, spacing = self._model.positions[shown], max(self._tile, 0.5)
            marker = markers.ground("surveyed ground", self._frame, positions, spacing)
            self._ground = self._model, self._floor, marker
        return self._ground[2]

    def _heat_map(
        self, name: str, values: Floats | None, scale: Scale, shown: Bools, height: float
    ) -> Any:
        if values is None:
            return markers.erased(name, self._frame)
        positions = self._model.positions[shown]
        return heat_map(name, self._frame, positions, values[shown], scale, self._tile, height)

    def _levels(self) -> Floats | None:
        """The chosen access point's expected level at each position, in dBm."""
        model = self._model
        bssid = normalize_bssid(self._node.settings.access_point)
        if not bssid and self._scan and model.bssids:
            columns, rssi = model.access_points.known(self._scan)
            bssid = model.access_points.bssids[columns[rssi.argmax()]] if len(rssi) else ""
        if bssid not in model.access_points.column_of:
            return None
        return model.expected_levels(bssid)

    @property
    def _tile(self) -> float:
        """The usual distance between neighbouring positions, in metres."""
        return min(self._localizer.radio_map.calibration.spacing, 5.0)


def _status(fix: Estimate, warning: str) -> str:
    state = ["not ready", warning] if warning else [fix.status.value, fix.reason]
    parts = [": ".join(filter(None, state))]
    if fix.pose and fix.covariance is not None:
        parts.append(f"({fix.pose.x:.1f}, {fix.pose.y:.1f}) +/- {deviation(fix.covariance):.1f} m")
        parts += [f"floor {fix.floor}"] * (fix.floor != NO_FLOOR)
    return "   ".join(parts)
