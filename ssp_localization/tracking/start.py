"""Checking with the first scans whether a robot stands where it is expected to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from ssp_localization.core.arrays import Floats
from ssp_localization.core.estimate import Estimate
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.scan import Scan
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.tracking.localizer import Localizer
from ssp_localization.tracking.settings import LocalizerSettings

# Scans at one spot share most of their error, so this many or more count as one observation.
POOLED_SCANS = 3
MAX_SCANS = 15  # after which a start that is still not confirmed is given up
CONFIRMING_RATIO = 2.0  # how much likelier the scans must be at a start than anywhere on the map


class Start(NamedTuple):
    """A pose at which the robot may have been switched on."""

    name: str  # for messages
    pose: Pose
    covariance: Floats  # 3 x 3, of (x, y, yaw)
    floor: int = NO_FLOOR

    @classmethod
    def at(cls, estimate: Estimate, name: str = "the fix") -> "Start":
        assert estimate.pose is not None
        covariance = np.diag([0.0, 0.0, estimate.yaw_variance])
        covariance[:2, :2] = estimate.covariance
        return cls(name, estimate.pose, covariance, int(estimate.floor))


class StartCheck:
    """Takes the scans of a robot that stands. Of two starts that both fit, the first is taken."""

    def __init__(
        self, radio_map: RadioMap, settings: LocalizerSettings, starts: Sequence[Start]
    ) -> None:
        self._map, self._starts, self._antenna = radio_map, starts, settings.antenna
        self._localizer = Localizer(radio_map, replace(settings, window="none"))
        self._log_likelihood = np.zeros(len(radio_map.model.positions))
        self._scans = 0

    @property
    def has_failed(self) -> bool:
        return self._scans >= MAX_SCANS

    def add(self, scan: Scan) -> Start | None:
        """The start that the scans so far confirm, if any."""
        if not self._localizer.update(scan).pose or not (layers := self._localizer.layers()):
            return None
        self._log_likelihood += np.log(np.maximum(layers.likelihood, np.finfo(np.float32).tiny))
        self._scans += 1
        for start in self._starts:
            if (log_ratio := self._log_likelihood_ratio(start)) > 0:
                return start if log_ratio >= np.log(CONFIRMING_RATIO) else None
        return None

    def _log_likelihood_ratio(self, start: Start) -> float:
        """Of the scans, between the robot being at `start` and being anywhere on the map."""
        model = self._map.model
        pooled = self._log_likelihood / max(self._scans, POOLED_SCANS)
        variance = start.covariance[:2, :2].trace() / 2 + (self._map.calibration.error / 2) ** 2
        offsets = model.positions - start.pose.carrying(self._antenna)[:2]
        log_weights = -(offsets**2).sum(axis=1) / (2 * variance)
        log_weights[(model.floors != start.floor) & (start.floor != NO_FLOOR)] = -np.inf
        if log_weights.max() < -(3**2) / 2:  # no surveyed ground within three deviations
            return -np.inf
        at_start = logsumexp(pooled + log_weights) - logsumexp(log_weights)
        return float(at_start - logsumexp(pooled, b=1 / len(pooled)))
