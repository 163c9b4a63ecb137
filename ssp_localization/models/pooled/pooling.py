"""From the sums of the cells to a field: each place averages the cells around it."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.ground import Ground
from ssp_localization.core.places import group_scans, relative_positions, with_floors_apart
from ssp_localization.models.pooled.sums import HEARD, Sums
from ssp_localization.models.pooled.tiles import NO_PLACE, TILE, Tiles
from ssp_localization.models.pooled.tuning import Tuning

REACH = 6.0  # bandwidths, at which the kernel has fallen to 0.25%
RARELY_HEARD = 0.005  # a tile stores no access point that is heard less than this at every place

# Gives the readings to expect of some access points at some places; the two broadcast.
Trend = Callable[[Ints, Ints], Floats]


def pool(
    sums: Sums, access_points: int, ground: Ground, tuning: Tuning, trend: Trend | None = None
) -> tuple[Ints, Floats]:
    """A field's `row` and `table`. If there is a trend, what it leaves over is pooled."""
    if trend:
        sums = sums.less(trend(sums.columns, sums.cells))
    tiles = Tiles.of(ground)
    unheard = np.full((3, 1, TILE), [[[0]], [[sums.baseline]], [[tuning.prior_deviation]]], "f2")
    blocks, row, row_count = [unheard], np.zeros((access_points, len(tiles.grids)), np.int32), 1
    for tile, (columns, scans, moments) in enumerate(_averages(sums, ground, tiles, tuning)):
        heard, fresh, total, squares = moments
        mean = total / (fresh + tuning.faint_scans)
        scatter = np.maximum(squares - 2 * mean * total + fresh * mean**2, 0)
        prior = tuning.prior_scans
        variance = (scatter + prior * tuning.prior_deviation**2) / (fresh + prior)
        if grid := tiles.grids[
            tile
        ]:  # a range varies evenly over the square that a place stands for
            variance += ground.spacings[grid] ** 2 / 12
        mean += trend(columns[:, None], tiles.places[tile]) if trend else sums.baseline
        blocks.append(np.array([np.minimum(heard / scans, 1), mean, np.sqrt(variance)], "f2"))
        row[columns, tile] = row_count + np.arange(len(columns))
        row_count += len(columns)
    return row, np.concatenate(blocks, axis=1)


def _averages(
    sums: Sums, ground: Ground, tiles: Tiles, tuning: Tuning
) -> Iterator[tuple[Ints, Floats, Floats]]:
    """For each tile: its access points, its scans [place], their moments [4, column, place]."""
    cells = slice(ground.cell_count)
    offsets = ground.positions - relative_positions(ground.positions[cells])[0]
    places = with_floors_apart(offsets.round(6), ground.floors)
    # Many visits of one cell share its standing waves, so they must not outvote its neighbours.
    votes = (1 / (1 + sums.scans / tuning.cell_scans)).astype(np.float32)
    for grid, spacing in enumerate(ground.spacings):
        sources, summed, weights = places[cells], sums, votes
        if grid:  # adding up the cells of each square first keeps the work small
            squares = group_scans(sources[:, :2], ground.floors[cells], spacing / 2)
            sources = with_floors_apart(squares.positions, squares.floors)
            summed = sums.weighted(votes).gathered(squares.of_scan, len(squares))
            weights = np.ones(len(squares), np.float32)
        bandwidth = spacing * (0.5 if grid else tuning.bandwidth)
        tree, starts = KDTree(sources), np.searchsorted(summed.cells, np.arange(len(sources) + 1))
        for tile in tiles.places[tiles.grids == grid]:
            targets = places[np.where(tile == NO_PLACE, tile[0], tile)]
            pairs = KDTree(targets).sparse_distance_matrix(
                tree, REACH * bandwidth, output_type="ndarray"
            )
            near = np.unique(pairs["j"])
            distances = cdist(sources[near], targets)
            distances -= distances.min(axis=0)
            kernel = np.exp(-np.minimum(distances / bandwidth, 30), dtype=np.float32)
            kernel *= weights[near, None]
            columns, table = _table(summed, starts, near)
            moments, scans = table @ kernel, summed.scans[near] @ kernel + np.float32(1e-6)
            kept = (moments[HEARD] >= RARELY_HEARD * scans).any(axis=1)
            yield columns[kept], scans, moments[:, kept]


def _table(sums: Sums, starts: Ints, cells: Ints) -> tuple[Ints, Floats]:
    """The access points heard in some cells, and their moments as [moment, column, cell]."""
    sizes = starts[cells + 1] - starts[cells]
    entries = np.arange(sizes.sum()) + np.repeat(starts[cells] - (sizes.cumsum() - sizes), sizes)
    of_entry = sums.columns[entries]
    is_heard = np.bincount(of_entry) > 0
    columns = np.flatnonzero(is_heard)
    table = np.zeros((len(sums.moments), len(columns) * len(cells)), np.float32)
    at = (is_heard.cumsum() - 1)[of_entry] * len(cells) + np.repeat(np.arange(len(cells)), sizes)
    for values, moment in zip(table, sums.moments, strict=True):
        values[at] = moment[entries]
    return columns, table.reshape(len(table), len(columns), len(cells))
