"""Laying out a site's places: the surveyed cells, and the grids around them that ranges need."""

from __future__ import annotations

from itertools import product

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.evidence import DISTANCES
from ssp_localization.core.ground import Ground
from ssp_localization.core.places import relative_positions, usual_spacing, with_floors_apart
from ssp_localization.models.pooled.tiles import TILE


def tiled_cells(positions: Floats, floors: Ints, width: float) -> tuple[Ground, Ints]:
    """The ground of cells that are `width` metres wide, and the place that each cell became."""
    order = _in_tiles(with_floors_apart(relative_positions(positions)[1], floors))
    spacing = usual_spacing(positions, floors, width)
    return Ground.of_cells(positions[order], floors[order], spacing), np.argsort(order)


def with_grids(cells: Ground) -> Ground:
    corner, offsets = relative_positions(cells.positions)
    grids = [_grid(offsets, cells.floors, spacing) for spacing in DISTANCES[1:]]
    sizes = [len(cells), *(len(floors) for _, floors in grids)]
    return Ground(
        np.vstack([cells.positions, *(corner + places for places, _ in grids)]),
        np.concatenate([cells.floors, *(floors for _, floors in grids)]),
        np.repeat(np.arange(len(sizes)), sizes),
        (*cells.spacings, *DISTANCES[1:]),
    )


def _grid(offsets: Floats, floors: Ints, spacing: float) -> tuple[Floats, Ints]:
    """The squares that hold a cell, and their eight neighbours."""
    squares = np.unique(np.column_stack([np.rint(offsets / spacing).astype(int), floors]), axis=0)
    steps = np.array(list(product((-1, 0, 1), (-1, 0, 1), (0,))))
    squares = np.unique((squares[:, None] + steps).reshape(-1, 3), axis=0)
    squares = squares[_in_tiles(with_floors_apart(squares[:, :2], squares[:, 2]))]
    return spacing * squares[:, :2], squares[:, 2]


def _in_tiles(places: Floats) -> Ints:
    """An order in which each run of TILE places is compact: halve along the longest side."""
    if len(places) <= TILE:
        return np.arange(len(places))
    order = np.argsort(places[:, np.ptp(places, axis=0).argmax()], kind="stable")
    half = (len(places) + TILE - 1) // TILE // 2 * TILE
    return np.concatenate([part[_in_tiles(places[part])] for part in np.split(order, [half])])
