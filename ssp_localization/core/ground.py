"""The places at which a model can say how likely a scan is."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ssp_localization.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Ground:
    """Places, listed grid by grid. Grid 0 holds the surveyed cells.

    A fingerprint is known only where it was surveyed, so most sensors have no other grid. Ranges
    can be predicted anywhere. For them there is one grid for each of the further `DISTANCES`,
    which is that coarse and reaches that far beyond the survey.
    """

    positions: Floats  # [place, (x, y)], m
    floors: Ints  # [place]
    grids: Ints  # [place], rising
    spacings: tuple[float, ...]  # m between neighbouring places, for each grid

    @classmethod
    def of_cells(cls, positions: Floats, floors: Ints, spacing: float) -> Ground:
        return cls(positions, floors, np.zeros(len(floors), int), (spacing,))

    def __len__(self) -> int:
        return len(self.grids)

    @cached_property
    def starts(self) -> Ints:
        """[grid + 1]: where the places of each grid begin."""
        return np.searchsorted(self.grids, np.arange(len(self.spacings) + 1))

    @property
    def cell_count(self) -> int:
        return int(self.starts[1])
