"""Several localizers that follow one run side by side, and score each scan only once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from time import perf_counter
from typing import Any

from ssp_localization.core.evidence import Evidence
from ssp_localization.models.contract import Scorer
from ssp_localization.models.radio_map import RadioMap

REMEMBERED = 8  # results; the localizers take turns, so only the latest are asked for again


class Scores:
    """Scorers are values and never see the tracker, so equal calls give equal results."""

    def __init__(self, radio_map: RadioMap) -> None:
        self.seconds = 0.0  # that scoring has taken
        self.first = cache(lambda sensor: _Shared(RadioMap.scorer(radio_map, sensor), self))
        self.observe = lru_cache(REMEMBERED)(self._observe)

    def _observe(
        self, scorer: Scorer, scan: Any, earlier: tuple[Any, ...]
    ) -> tuple[Evidence, Scorer]:
        start = perf_counter()
        evidence, later = scorer.observe(scan, earlier)
        self.seconds += perf_counter() - start
        return evidence, _Shared(later, self)


@dataclass(frozen=True, eq=False)
class SharedMap(RadioMap):
    @cached_property
    def scores(self) -> Scores:
        return Scores(self)

    def scorer(self, sensor: int = 0) -> Scorer:
        return self.scores.first(sensor)


class _Shared(Scorer):
    def __init__(self, scorer: Scorer, scores: Scores) -> None:
        self._scorer, self._scores = scorer, scores

    def observe(self, scan: Any, earlier: Sequence[Any] = ()) -> tuple[Evidence, Scorer]:
        return self._scores.observe(self._scorer, scan, tuple(earlier))

    def score(self, scan: Any, earlier: Sequence[Any] = ()) -> Evidence:
        return self.observe(scan, earlier)[0]

    def learned(self) -> Mapping[str, Any]:
        return self._scorer.learned()
