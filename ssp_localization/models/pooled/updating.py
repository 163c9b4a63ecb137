"""Adding later drives to the sums of a map."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.ground import Ground
from ssp_localization.core.places import group_scans, with_floors_apart
from ssp_localization.core.recording import Recording
from ssp_localization.core.scan import AccessPoints, Readings, RssiScan
from ssp_localization.models.pooled import layout, sensors, weights
from ssp_localization.models.pooled.fitting import SensorSurvey, by_sensor, check_size
from ssp_localization.models.pooled.pooling import RARELY_HEARD
from ssp_localization.models.pooled.sensor_map import SensorMap
from ssp_localization.models.pooled.sums import FRESH, HEARD, SQUARES, Sums
from ssp_localization.models.pooled.tuning import LEARNED, Tuning

BESIDE = 0.75  # spacings from the nearest cell at which a scan gets a new one
MOST_SCANS = 40.0  # that a cell remembers; beyond them, older ones fade
# The largest weight of a scan that the map itself has placed. With more, the map would reinforce
# its own errors.
LOCATED = 0.2
SHARP = 0.3  # m of deviation at which such a scan counts half as much
PLACE = 3.0  # m: the width of the squares in which access points are heard or missed
LEAST_PLACES = 4.0  # such squares that must agree before an access point counts as new or gone
CHANGED = 5.0  # times more, or less, often heard than the map expects; a gone one fades as much
MISSED = 4.0  # m from a drive within which a gone access point fades
NEIGHBOURS = 12  # visited cells from which another cell takes a new access point
REACH = 12.0  # m from a drive over which a new access point is taken to fade
SLOPE = 1.5  # dB per metre by which its level may differ from where it was read
VAGUE = 1.0  # m of deviation in the scans that showed a new access point, at which it counts half


def updated(
    maps: Sequence[SensorMap], drives: Recording, deviations: Floats, width: float
) -> list[SensorMap]:
    """The maps after they have also seen these scans, whose positions have these deviations."""
    growth = _Growth(maps[0].ground, drives, width)
    learned = {name: getattr(maps[0].field.tuning, name) for name in LEARNED}
    old, parts = (
        {each.sensor: each for each in maps},
        by_sensor(cast("list[RssiScan]", drives.scans)),
    )
    runs = np.unique([f"{s.run}\n{s.scan.device}" for s in drives], return_inverse=True)[1]
    result = []
    for sensor in [*old, *(sensor for sensor in parts if sensor not in old)]:
        tuning = (
            old[sensor].field.tuning
            if sensor in old
            else sensors.tuning_for(sensor, Tuning(**learned))
        )
        before = old.get(sensor) or _empty(sensor, maps[0].ground, tuning)
        names, worth = before.access_points, before.field.worth
        sums = before.sums.gathered(growth.of_old, len(growth.cells))
        if sensor in parts:
            rows = np.array(list(parts[sensor]))
            lesson = _Lesson(before, parts[sensor], growth, runs[rows], deviations[rows])
            names, sums, worth = lesson.added_to(sums)
        ground = layout.with_grids(growth.cells) if sensor == sensors.RANGING else growth.cells
        result.append(SensorMap.pooling(sensor, names, ground, sums, worth, tuning))
    return result


class _Growth:
    """A map's cells, with new ones where scans lie beside them."""

    def __init__(self, old: Ground, scans: Recording, width: float) -> None:
        positions, floors = old.positions[: old.cell_count], old.floors[: old.cell_count]
        places = with_floors_apart(scans.positions, scans.floors)
        gaps, nearest = KDTree(with_floors_apart(positions, floors)).query(places)
        is_new, cell = gaps > BESIDE * old.spacings[0], nearest.copy()
        if is_new.any():
            new = group_scans(scans.positions[is_new], scans.floors[is_new], old.spacings[0])
            cell[is_new] = len(floors) + new.of_scan
            positions, floors = np.vstack([positions, new.positions]), np.append(floors, new.floors)
        self.cells, moved = layout.tiled_cells(positions, floors, width)
        self.of_old: Ints = moved[: old.cell_count]
        self.of_scan: Ints = moved[cell]
        self.nearest_old: Ints = nearest
        self.is_mapped: Bools = gaps <= 2 * old.spacings[0]
        self.is_new: Bools = is_new


class _Lesson:
    """What the drives show one sensor's map."""

    def __init__(
        self,
        old: SensorMap,
        scans: dict[int, RssiScan],
        growth: _Growth,
        runs: Ints,
        deviations: Floats,
    ) -> None:
        self._old, self._scans, self._growth, self._deviations = old, scans, growth, deviations
        rows, tuning = np.array(list(scans)), old.field.tuning
        self._cells, self._is_new = growth.of_scan[rows], growth.is_new[rows]
        self._nearest = growth.nearest_old[rows]
        self._is_mapped = growth.is_mapped[rows] & (old.sums.scans[self._nearest] > 0)
        self._readings = readings = Readings.of(list(scans.values()))
        self._names = np.array(
            sorted({*old.access_points.bssids, *readings.access_points.bssids}), object
        )
        check_size(len(growth.cells), len(self._names))
        self._of_old, self._of_read = (
            np.searchsorted(self._names, np.array(each.bssids, object))
            for each in (old.access_points, readings.access_points)
        )
        # However long a drive stays in a cell, it counts as one visit.
        visit = np.unique(runs * len(growth.cells) + self._cells, return_inverse=True)[1]
        self._visits = weights.by_ground(visit, tuning.visit_scans)
        self._offsets = self._receiver_offsets(runs)

    def added_to(self, old: Sums) -> tuple[AccessPoints, Sums, Floats]:
        """The access points, sums and worth, given the map's sums in the new cells."""
        old = old._replace(columns=self._of_old[old.columns])
        if not len(old.cells) and self._old.sensor != sensors.RANGING:
            old = old._replace(baseline=float(np.percentile(self._readings.level, 10)))
        expected, heard = self._times_heard()
        gone, come = (
            expected > CHANGED * heard + LEAST_PLACES,
            heard > CHANGED * expected + LEAST_PLACES,
        )

        is_posed = (self._deviations == 0) | self._is_new
        trust = np.where(is_posed, 1, LOCATED / (1 + (self._deviations / SHARP) ** 2))
        new = self._sums(self._visits * trust, old.baseline)
        places = with_floors_apart(self._growth.cells.positions, self._growth.cells.floors)
        visited = np.flatnonzero(new.scans)
        gaps, near = KDTree(places[visited]).query(
            places, np.arange(min(NEIGHBOURS, len(visited))) + 1
        )

        faded = old.moments.copy()
        is_missed = gone[old.columns] & (gaps[old.cells, 0] < MISSED + self._deviations.mean())
        faded[HEARD, is_missed] /= CHANGED
        backdated = _backdated(
            new.kept(come[new.columns]), old.scans, gaps, visited[near], self._spacing
        )
        whole = Sums.added([old._replace(moments=faded), new, backdated])
        whole = whole.weighted(MOST_SCANS / np.maximum(whole.scans, MOST_SCANS))

        # An unknown access point that was heard only now and then on mapped ground is a passer-by.
        is_admitted = come.copy()
        is_admitted[self._of_old] = True
        is_admitted[self._of_read[self._readings.column[~self._is_mapped[self._readings.scan]]]] = (
            True
        )
        is_heard = whole.moments[HEARD] >= RARELY_HEARD * whole.scans[whole.cells]
        whole = whole.kept(is_admitted[whole.columns] & is_heard)
        kept = np.bincount(whole.columns, minlength=len(self._names)) > 0
        return AccessPoints(tuple(self._names[kept])), whole.of_columns(kept), self._worth()[kept]

    @property
    def _spacing(self) -> float:
        return self._growth.cells.spacings[0]

    def _receiver_offsets(self, runs: Ints) -> Floats:
        """[scan]: by how much the receiver of its drive reads above the map."""
        readings, field = self._readings, self._old.field
        columns = self._old.access_points.columns(readings.access_points.bssids)[readings.column]
        is_known = (columns >= 0) & self._is_mapped[readings.scan]
        scan, columns = readings.scan[is_known], columns[is_known]
        heard, mean, _ = field.at(columns, self._nearest[scan])
        weight = heard**2 * field.worth[columns] * self._visits[scan]
        residuals, count = weight * (readings.level[is_known] - mean), runs.max() + 1
        return (
            np.bincount(runs[scan], residuals, count) / (np.bincount(runs[scan], weight, count) + 1)
        )[runs]

    def _times_heard(self) -> tuple[Floats, Floats]:
        """[access point]: in how many mapped squares it should have been heard, and was."""
        readings, old, count = self._readings, self._old.sums, len(self._names)
        # Each square counts once, so that a robot at its dock shows nothing about other places.
        positions, floors = self._growth.cells.positions, self._growth.cells.floors
        width = max(PLACE, 2 * float(np.median(self._deviations)))
        squares = group_scans(positions[self._cells], floors[self._cells], width)
        visits = self._is_mapped / squares.counts[squares.of_scan]
        heard = np.bincount(self._of_read[readings.column], visits[readings.scan], count)
        # A receiver that reports nothing as weak as an access point has not missed it.
        weakest = np.minimum.reduceat(readings.level, readings.starts[:-1]) - self._offsets
        by_cell = np.bincount(self._nearest, visits, len(old.scans))
        cutoffs = np.bincount(self._nearest, visits * weakest, len(old.scans)) / (by_cell + 1e-9)
        levels = old.baseline + old.moments[2] / (old.moments[FRESH] + 1e-9)
        is_loud = (levels > cutoffs[old.cells] - self._old.field.tuning.prior_deviation) | (
            self._old.sensor == sensors.RANGING
        )
        shares = old.moments[HEARD] / old.scans[old.cells] * is_loud
        return np.bincount(self._of_old[old.columns], shares * by_cell[old.cells], count), heard

    def _sums(self, of_scan: Floats, baseline: float) -> Sums:
        readings, tuning = self._readings, self._old.field.tuning
        heard, values = (
            of_scan[readings.scan],
            readings.level - self._offsets[readings.scan] - baseline,
        )
        fresh = heard * weights.fresh_weights(readings, tuning.chance_repeats)
        # A level that was read at an uncertain place is that much less certain itself.
        blur = (SLOPE * self._deviations[readings.scan]) ** 2 * (
            self._old.sensor != sensors.RANGING
        )
        moments = np.array([heard, fresh, fresh * values, fresh * (values**2 + blur)])
        scans = np.bincount(self._cells, of_scan, len(self._growth.cells))
        return Sums.merging(
            scans, self._cells[readings.scan], self._of_read[readings.column], moments, baseline
        )

    def _worth(self) -> Floats:
        """[access point]: as before, or as the drives show it."""
        worth, old = np.ones(len(self._names), np.float32), self._old
        if len(self._names) > len(self._of_old):
            tuning = replace(Tuning(), bandwidth=old.field.tuning.bandwidth)
            survey = SensorSurvey(
                old.sensor, self._scans, self._growth.cells, self._growth.of_scan, tuning
            )
            worth[self._of_read] = survey.worth / (1 + (np.median(self._deviations) / VAGUE) ** 2)
        worth[self._of_old] = old.field.worth
        return worth


def _empty(sensor: str, ground: Ground, tuning: Tuning) -> SensorMap:
    """The map of a sensor that was not surveyed."""
    cells, nothing = ground.cell_count, np.zeros(0, np.int32)
    sums = Sums(np.zeros(cells, np.float32), nothing, nothing, np.zeros((4, 0), np.float32), 0.0)
    ground = Ground.of_cells(ground.positions[:cells], ground.floors[:cells], ground.spacings[0])
    return SensorMap.pooling(
        sensor, AccessPoints(()), ground, sums, np.zeros(0, np.float32), tuning
    )


def _backdated(new: Sums, earlier: Floats, gaps: Floats, near: Ints, spacing: float) -> Sums:
    """What each cell's `earlier` scans would have read of the access points that came since.

    Without it the new ones would seem silent, and rule out every cell that was not visited again.
    `near` are the visited cells next to each cell, and `gaps` their distances in metres.
    """
    shares = np.exp((gaps[:, :1] - gaps) / (2 * spacing + gaps[:, :1] / 2))
    shares *= earlier[:, None] / (shares * new.scans[near]).sum(axis=1, keepdims=True)
    shares *= np.exp(-np.square(gaps[:, :1] / REACH)) * (gaps[:, :1] < 2 * REACH)
    count, width = len(earlier), int(new.columns.max(initial=0)) + 1
    spread = sparse.csr_matrix(
        (shares.ravel(), near.ravel(), np.arange(count + 1) * near.shape[1]), (count, count)
    )
    spread.eliminate_zeros()
    moments = [
        spread @ sparse.csr_matrix((each, (new.cells, new.columns)), (count, width))
        for each in new.moments
    ]
    cells, columns = moments[HEARD].nonzero()
    values = np.array(
        [np.asarray(each[cells, columns]).ravel() if len(cells) else [] for each in moments]
    )
    values[SQUARES] += values[FRESH] * (SLOPE * gaps[cells, 0]) ** 2
    return Sums(0 * earlier, cells, columns, values, new.baseline)
