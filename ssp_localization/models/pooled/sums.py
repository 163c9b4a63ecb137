"""A sensor's survey summed up by cell: all that pooling, and a later update, need of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Bools, Floats, Ints

HEARD, FRESH, TOTAL, SQUARES = range(4)  # the moments


class Sums(NamedTuple):
    """One entry for each cell and access point that was heard there, ordered by both.

    Its moments are the number of scans that heard it, the number of fresh readings, and the sum
    and the sum of squares of those readings less `baseline`.
    """

    scans: Floats  # [cell]
    cells: Ints  # [entry]
    columns: Ints  # [entry]: the access point
    moments: Floats  # [moment, entry]
    baseline: float  # a level that is only just heard, in dBm; 0 for ranges

    @classmethod
    def merging(
        cls, scans: Floats, cells: Ints, columns: Ints, moments: Floats, baseline: float
    ) -> Sums:
        """From entries in any order. Those of one cell and access point are added."""
        cells, columns, order, starts = entries_of(cells, columns)
        added = np.add.reduceat(moments[:, order], starts, axis=1, dtype=np.float32)
        return cls(scans.astype(np.float32), cells, columns, added, baseline)

    @classmethod
    def added(cls, parts: Sequence[Sums]) -> Sums:
        """Of sums over the same cells, access points and baseline."""
        return cls.merging(
            np.sum([part.scans for part in parts], axis=0),
            np.concatenate([part.cells for part in parts]),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.moments for part in parts], axis=1),
            parts[0].baseline,
        )

    def gathered(self, into: Ints, count: int) -> Sums:
        """With each cell added to the one that `into` names, among `count` new ones."""
        scans = np.bincount(into, self.scans, count)
        return self.merging(scans, into[self.cells], self.columns, self.moments, self.baseline)

    def kept(self, entries: Bools) -> Sums:
        if entries.all():
            return self
        cells, columns = self.cells[entries], self.columns[entries]
        return self._replace(cells=cells, columns=columns, moments=self.moments[:, entries])

    def of_columns(self, chosen: Bools) -> Sums:
        """With only some access points, which are numbered anew."""
        kept = self.kept(chosen[self.columns])
        return kept._replace(columns=(np.cumsum(chosen, dtype=np.int32) - 1)[kept.columns])

    def weighted(self, weights: Floats) -> Sums:
        """With each cell's scans counting this many times."""
        weights = weights.astype(np.float32)
        return self._replace(scans=self.scans * weights, moments=self.moments * weights[self.cells])

    def less(self, values: Floats) -> Sums:
        """With a value taken from all readings of each entry."""
        heard, fresh, total, squares = self.moments.astype(float)
        shifted = total - fresh * values, squares - values * (2 * total - fresh * values)
        return self._replace(moments=np.array([heard, fresh, *shifted], np.float32))


def entries_of(cells: Ints, columns: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The distinct pairs of cell and column, the order that sorts all, and where each starts."""
    width = np.int64(columns.max(initial=0) + 1)
    keys = cells * width + columns
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
    first = order[starts]
    return cells[first].astype(np.int32), columns[first].astype(np.int32), order, starts
