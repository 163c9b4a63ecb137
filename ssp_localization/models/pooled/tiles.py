"""Neighbouring places are stored and scored together, in tiles."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Bools, Ints
from ssp_localization.core.ground import Ground

TILE = 64  # places
NO_PLACE = -1


class Tiles(NamedTuple):
    places: Ints  # [tile, TILE]; NO_PLACE fills the last tile of each grid
    grids: Ints  # [tile]

    @classmethod
    def of(cls, ground: Ground) -> Tiles:
        tiles = [
            np.append(np.arange(start, end), np.full((start - end) % TILE, NO_PLACE))
            for start, end in pairwise(ground.starts)
        ]
        grids = np.repeat(np.arange(len(tiles)), [len(places) // TILE for places in tiles])
        return cls(np.concatenate(tiles).reshape(-1, TILE), grids)

    def only(self, cells: Bools) -> Tiles:
        """Without the surveyed cells that are not chosen."""
        is_kept = cells.take(self.places, mode="clip") | (self.grids[:, None] > 0)
        return self._replace(places=np.where(is_kept, self.places, NO_PLACE))
