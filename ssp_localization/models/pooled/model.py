"""The default RSSI model behind the common contract."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import cast

import numpy as np

from ssp_localization.core.arrays import Bools, Floats
from ssp_localization.core.calibration import Calibration
from ssp_localization.core.evidence import Evidence
from ssp_localization.core.ground import Ground
from ssp_localization.core.places import group_scans
from ssp_localization.core.recording import Recording
from ssp_localization.core.scan import RssiScan, Scan
from ssp_localization.models.contract import Audibility, Fitter, Misfit, Model, Parts, Scorer
from ssp_localization.models.pooled import sensors
from ssp_localization.models.pooled.receiver import Receiver
from ssp_localization.models.pooled.sensor_map import SensorMap
from ssp_localization.models.pooled.tuning import Tuning, candidates
from ssp_localization.models.settings import FitSettings

CELLS_PER_SPACING = 2  # pooling lets cells be finer than the paper's reference points
SHOWN_IF_HEARD = 0.5  # the share of scans


@dataclass(frozen=True, eq=False)
class Pooled(Model):
    """For each access point in each cell: the chance of hearing it, and its reading if heard."""

    name = "pooled"
    version = 2
    options = ("spacing",)
    usual_tempering = 1.6

    maps: tuple[SensorMap, ...]  # one for each sensor, all over the same cells

    @classmethod
    def of(cls, maps: Sequence[SensorMap]) -> Pooled:
        ground, cells = maps[0].ground, slice(maps[0].ground.cell_count)
        levels = (each.access_points.bssids for each in maps if each.sensor != sensors.RANGING)
        bssids = tuple(sorted(name for names in levels for name in names))
        return cls(ground.positions[cells], ground.floors[cells], bssids, tuple(maps))

    @classmethod
    def fit(cls, survey: Recording, settings: FitSettings) -> Model:
        return next(cls.fitters(survey, settings))(np.ones(len(survey), bool))

    @classmethod
    def fitters(
        cls, survey: Recording, settings: FitSettings, tuning: Tuning | None = None
    ) -> Iterator[Fitter]:
        from ssp_localization.models.pooled import fitting, layout  # only fitting needs SciPy

        width, tuning = settings.spacing / CELLS_PER_SPACING, tuning or Tuning()
        cells = group_scans(survey.positions, survey.floors, width)
        ground, place = layout.tiled_cells(cells.positions, cells.floors, width)
        surveys = [
            fitting.SensorSurvey(sensor, scans, ground, place[cells.of_scan], tuning)
            for sensor, scans in fitting.by_sensor(cast("list[RssiScan]", survey.scans)).items()
        ]

        def fit_with(tuning: Tuning, used: Bools) -> Pooled:
            return cls.of([each.fit(used, tuning) for each in surveys])

        return (partial(fit_with, each) for each in candidates(tuning, ground.spacings[0]))

    def updated(self, drives: Recording, deviations: Floats, settings: FitSettings) -> Pooled:
        from ssp_localization.models.pooled.updating import updated

        return Pooled.of(
            updated(self.maps, drives, deviations, settings.spacing / CELLS_PER_SPACING)
        )

    def sizes(self, scan: RssiScan, position: int) -> tuple[int, float] | None:
        """Of the first sensor alone, since a scan need not have the others."""
        first = self.maps[0]
        part = sensors.split(scan).get(first.sensor)
        return (len(part.bssids), first.usual_counts.item(position)) if part else None

    def moved(self, move: Callable[[Floats], Floats]) -> Pooled:
        grounds = (
            replace(each.ground, positions=move(each.ground.positions)) for each in self.maps
        )
        pairs = zip(self.maps, grounds, strict=True)
        return Pooled.of([replace(each, ground=ground) for each, ground in pairs])

    @cached_property
    def sensors(self) -> tuple[str, ...]:
        return tuple(each.sensor for each in self.maps)

    def ground(self, sensor: int, spacing: float) -> Ground:
        return self.maps[sensor].ground

    def parts(self, scan: RssiScan) -> dict[int, Scan | None]:
        parts: dict[int, Scan | None] = {}
        split = sensors.split(scan)
        for number, each in enumerate(self.maps):
            if part := split.get(each.sensor):
                is_unknown = each.access_points.column_of.keys().isdisjoint(part.bssids)
                parts[number] = None if is_unknown else part
        return parts

    def scorer(self, calibration: Calibration, sensor: int = 0) -> Scorer:
        return Receiver(self.maps[sensor], calibration.of_sensor(sensor), sensor)

    def log_likelihood(self, scan: RssiScan) -> Floats:
        total = np.zeros(len(self.positions))
        for sensor, part in self._known_parts(scan):
            field, measured = self.maps[sensor].field, self._receivers[sensor].measure(part)[0]
            match = field.match(measured, np.flatnonzero(field.tiles.grids == 0))
            total += match.log_likelihood[: len(total)]
        return total

    def evidence(self, scan: RssiScan) -> Evidence:
        found = (self._receivers[n].among(part, None) for n, part in self._known_parts(scan))
        return Evidence.combined([each[0] for each in found if each])

    def trials(
        self, part: RssiScan, sensor: int, choices: Sequence[Bools]
    ) -> Iterator[tuple[Evidence, Misfit]]:
        return filter(None, (self._receivers[sensor].among(part, cells) for cells in choices))

    def expected_levels(self, bssid: str) -> Floats:
        for each in self._level_maps:
            if (column := each.access_points.column_of.get(bssid)) is not None:
                heard, mean, _ = each.field.table[:, each.field.row[column]].reshape(3, -1)
                levels = np.where(heard >= SHOWN_IF_HEARD, mean, np.nan)
                return levels[: len(self.positions)].astype(np.float32)
        return super().expected_levels(bssid)

    @cached_property
    def audibility(self) -> Audibility:
        by_bssid, by_position = dict[str, float](), np.zeros(len(self.positions))
        for each in self._level_maps:
            heard, row = each.field.table[0].astype(np.float32), each.field.row
            totals = heard.sum(axis=1)[row].sum(axis=1).tolist()
            by_bssid |= dict(zip(each.access_points.bssids, totals, strict=True))
            by_position += each.usual_counts
        return Audibility(by_bssid, by_position)

    @cached_property
    def distrusted(self) -> tuple[str, ...]:
        return tuple(sorted({name for each in self.maps for name in each.distrusted}))

    def save(self) -> Parts:
        parts = {
            f"{each.sensor}/{n}": part for each in self.maps for n, part in each.save().items()
        }
        return {"sensors": self.sensors, **parts}

    @classmethod
    def load(cls, parts: Parts, version: int) -> Pooled:
        if version == 1:
            from ssp_localization.models.pooled.version1 import sensor_maps

            return cls.of(sensor_maps(parts))

        def own(sensor: str) -> Parts:
            prefix = f"{sensor}/"
            return {
                n.removeprefix(prefix): part for n, part in parts.items() if n.startswith(prefix)
            }

        return cls.of([SensorMap.load(sensor, own(sensor)) for sensor in parts["sensors"]])

    def _known_parts(self, scan: RssiScan) -> list[tuple[int, RssiScan]]:
        return [(n, cast("RssiScan", part)) for n, part in self.parts(scan).items() if part]

    @property
    def _level_maps(self) -> list[SensorMap]:
        return [each for each in self.maps if each.sensor != sensors.RANGING]

    @cached_property
    def _receivers(self) -> list[Receiver]:
        """One for each sensor, which knows nothing yet."""
        return [cast("Receiver", self.scorer(Calibration(), n)) for n in range(len(self.maps))]
