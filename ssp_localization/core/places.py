"""The places of a site: its floors, and survey scans grouped into reference points."""

from dataclasses import dataclass

import numpy as np

from ssp_localization.core.arrays import Floats, Ints

FLOOR_GAP = 1e4  # m: so high that no search for neighbours reaches another floor
WIDEST_SPACING = 10.0  # m


@dataclass(frozen=True, eq=False)
class ReferencePoints:
    positions: Floats  # [point, (x, y)], m: the mean position of its scans
    floors: Ints  # [point]
    of_scan: Ints  # [scan]: the point that it belongs to

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def counts(self) -> Ints:
        return np.bincount(self.of_scan, minlength=len(self))

    def members(self) -> list[Ints]:
        """The scans of each point, in the survey's order."""
        return np.split(np.argsort(self.of_scan, kind="stable"), np.cumsum(self.counts)[:-1])


def relative_positions(positions: Floats) -> tuple[Floats, Floats]:
    """Split into a corner and offsets from it, which are the same wherever the origin lies."""
    corner = positions.min(axis=0)
    return corner, np.round(positions - corner, 6)


def as_complex(positions: Floats) -> Floats:
    """x + iy of each [..., (x, y)]."""
    return positions[..., 0] + 1j * positions[..., 1]


def as_pairs(positions: Floats) -> Floats:
    """The inverse of `as_complex`."""
    return np.stack([positions.real, positions.imag], axis=-1)


def with_floors_apart(positions: Floats, floors: Ints, height: float = FLOOR_GAP) -> Floats:
    """[place, (x, y, z)], with floors `height` metres apart."""
    return np.column_stack([positions, floors * height])


def usual_spacing(positions: Floats, floors: Ints, least: float) -> float:
    """The median distance in metres from a place to its nearest neighbour."""
    from scipy.spatial import KDTree

    places = with_floors_apart(relative_positions(positions)[1], floors)
    gaps = KDTree(places).query(places, 2)[0][:, 1]
    return float(np.clip(np.median(gaps), least, max(least, WIDEST_SPACING)))


def group_scans(positions: Floats, floors: Ints, spacing: float) -> ReferencePoints:
    """Make one point of the scans in each square, `spacing` metres wide, of each floor."""
    corner, offsets = relative_positions(positions)
    # Squares are centred on the corner, so that stops on a grid fall in their middles.
    cells = np.column_stack([floors, np.floor(offsets / spacing + 0.5).astype(int)])
    unique, of_scan, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    of_scan = of_scan.ravel()
    sums = np.column_stack([np.bincount(of_scan, axis) for axis in offsets.T])
    return ReferencePoints(corner + sums / counts[:, None], unique[:, 0], of_scan)
