"""Locating several robots or phones whose scans arrive mixed."""

from ssp_localization.core.estimate import Estimate
from ssp_localization.core.scan import Scan
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.tracking.localizer import Localizer
from ssp_localization.tracking.settings import LocalizerSettings

MAX_CARRIERS = 200  # beyond this, the one that has been silent longest loses its track


class Carriers:
    """A track for each carrier."""

    def __init__(self, radio_map: RadioMap, settings: LocalizerSettings) -> None:
        self._radio_map, self._settings = radio_map, settings
        self._localizers: dict[str, Localizer] = {}  # the most recently heard comes last

    def update(self, scan: Scan) -> Estimate:
        localizer = self._localizers.pop(scan.carrier, None)
        localizer = localizer or Localizer(self._radio_map, self._settings)
        self._localizers[scan.carrier] = localizer
        if len(self._localizers) > MAX_CARRIERS:
            del self._localizers[next(iter(self._localizers))]
        return localizer.update(scan)

    def use(self, radio_map: RadioMap) -> None:
        """Go on with this map. A new model may lie in another frame, so its tracks start anew."""
        if radio_map.model is not self._radio_map.model:
            self._radio_map = radio_map
            self._localizers.clear()
