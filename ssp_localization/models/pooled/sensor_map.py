"""The part of the default model that belongs to one sensor."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.ground import Ground
from ssp_localization.core.scan import AccessPoints
from ssp_localization.models.contract import Parts
from ssp_localization.models.pooled import sensors
from ssp_localization.models.pooled.field import Field
from ssp_localization.models.pooled.sums import Sums
from ssp_localization.models.pooled.tiles import Tiles
from ssp_localization.models.pooled.tuning import LEARNED, Tuning

WORTHLESS = 0.01  # the worth below which an access point is called distrusted


@dataclass(frozen=True, eq=False)
class SensorMap:
    sensor: str
    access_points: AccessPoints
    ground: Ground
    sums: Sums
    field: Field

    @classmethod
    def pooling(
        cls,
        sensor: str,
        access_points: AccessPoints,
        ground: Ground,
        sums: Sums,
        worth: Floats,
        tuning: Tuning,
    ) -> SensorMap:
        """With the field that these sums give. `tuning` is the sensor's own."""
        from ssp_localization.models.pooled.pooling import pool  # locating does without SciPy
        from ssp_localization.models.pooled.responders import geometry

        is_ranging = sensor == sensors.RANGING and len(sums.cells)
        trend = geometry(sums, ground, len(worth)) if is_ranging else None
        row, table = pool(sums, len(worth), ground, tuning, trend)
        return cls(
            sensor, access_points, ground, sums, _field(ground, sums, row, table, worth, tuning)
        )

    @cached_property
    def distrusted(self) -> tuple[str, ...]:
        columns = np.flatnonzero(self.field.worth < WORTHLESS)
        return tuple(self.access_points.bssids[column] for column in columns)

    @cached_property
    def usual_counts(self) -> Floats:
        """[cell]: how many access points a scan hears there."""
        heard = self.field.table[0]
        by_tile = [heard[rows[rows > 0]].sum(axis=0, dtype=np.float32) for rows in self.field.row.T]
        return np.concatenate(by_tile)[: self.ground.cell_count]

    def save(self) -> Parts:
        ground, field = self.ground, self.field
        return {
            "names": self.access_points.bssids,
            **{
                name: getattr(ground, name) for name in ("positions", "floors", "grids", "spacings")
            },
            **{f"sums.{name}": part for name, part in self.sums._asdict().items()},
            **{name: getattr(field, name) for name in ("row", "table", "worth")},
            **{name: getattr(field.tuning, name) for name in LEARNED},
        }

    @classmethod
    def load(cls, sensor: str, parts: Parts) -> SensorMap:
        ground = Ground(parts["positions"], parts["floors"], parts["grids"], parts["spacings"])
        sums = Sums(*(parts[f"sums.{name}"] for name in Sums._fields))
        tuning = sensors.tuning_for(sensor, Tuning(**{name: parts[name] for name in LEARNED}))
        field = _field(ground, sums, parts["row"], parts["table"], parts["worth"], tuning)
        return cls(sensor, AccessPoints(parts["names"]), ground, sums, field)


def _field(
    ground: Ground, sums: Sums, row: Ints, table: Floats, worth: Floats, tuning: Tuning
) -> Field:
    """A cell that has no scans of this sensor is not scored."""
    return Field(tuning, Tiles.of(ground).only(sums.scans > 0), row, table, worth)
