"""The error to expect at each place, and the places where it is clearly worse than elsewhere.

A single scan's error is mostly chance, so everything here is averaged over a neighbourhood as
wide as the site's own error. What remains is a property of the building, and recurs.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ssp_localization.core.arrays import Floats
from ssp_localization.core.places import FLOOR_GAP, group_scans, with_floors_apart

VISIT, ACCESS_POINT = "another visit", "another access point"

LEAST_RADIUS = 2.0  # m over which errors are averaged
MAX_SPOTS = 1500  # at which a site is judged; each is compared with all others
WEAK = 1.2  # times the site's median error, which is more than two surveys differ by
NEVER_WEAK = 1.0  # m
THIN, FEWEST_SCANS = 1 / 3, 3  # a thin survey has less of the usual density, or fewer scans nearby
UNEXPLAINED = 2.0  # times the error that the access points explain
LISTED = 10
ODOMETRY_DRIFT = 0.1  # m per square root of a metre driven, which is 1 m after 100 m


class Revisit(NamedTuple):
    x: float
    y: float
    floor: int
    reason: str
    needs: str = VISIT


def tracking_error(single_scan_error: float) -> float:
    """The mean error in metres of a robot that drives with odometry.

    This is the steady state of a Kalman filter in which odometry drifts as a random walk. Scans
    closer together than their own error share it, so they count as one measurement.
    """
    mean_per_deviation = math.sqrt(math.pi / 2)  # of a round Gaussian in the plane
    scan_deviation = single_scan_error / mean_per_deviation
    drift_between_scans = ODOMETRY_DRIFT * math.sqrt(single_scan_error)
    tracked = mean_per_deviation * math.sqrt(scan_deviation * drift_between_scans)
    return min(tracked, single_scan_error)


class ErrorField:
    """A site's errors at evenly spread spots of its surveyed ground."""

    def __init__(
        self, places: Floats, heights: Any, mean_error: float, measured: Floats | None = None
    ) -> None:
        """`places` are a survey's scans or a map's positions, as `with_floors_apart` gives them.

        `heights` is their sparse [place, access point] of levels, with 0 for silence. `measured`
        has each place's held-out error in metres, or NaN; a map has none.
        """
        self._spots, gather, spacing = _spots(places)
        self._radius = max(mean_error, LEAST_RADIUS, spacing)
        counts = gather @ np.ones(len(places))
        around = _kernel(self._spots, self._radius)
        self._density = around @ counts

        close = _kernel(self._spots, self._radius / 2)
        levels = sparse.diags(1 / (close @ counts)) @ close @ (gather @ heights)
        confusion = _confusion(self._spots, levels, max(mean_error, spacing))
        confusion = around @ confusion / (around @ np.ones(len(counts)))
        self._explained = mean_error * confusion / max(confusion.mean(), 1e-9)

        self.errors: Floats = self._explained  # [spot], m; NaN where no scan was tried
        if measured is not None:
            totals, tried = gather @ np.nan_to_num(measured), gather @ np.isfinite(measured)
            with np.errstate(invalid="ignore"):
                self.errors = around @ totals / (around @ tried)

    def at(self, places: Floats) -> Floats:
        """The error in metres to expect at each, between those of the nearest spots."""
        distances, nearest = KDTree(self._spots).query(places, [1, 2, 3, 4][: len(self._spots)])
        weights = np.where(distances < FLOOR_GAP / 2, 1 / (distances + 1e-3) ** 2, 0)
        return (weights * self.errors[nearest]).sum(axis=1) / weights.sum(axis=1)

    def weak_places(self) -> list[Revisit]:
        """The worst first, each with what would help there."""
        listed: list[Revisit] = []
        for place in map(self._judged, self._peaks()):
            # Two peaks of one weak area lead to nearly the same middle.
            others = (other for other in listed if other.floor == place.floor)
            if all(math.dist(place[:2], other[:2]) >= 2 * self._radius for other in others):
                listed.append(place)
        return listed[:LISTED]

    def _peaks(self) -> Iterator[int]:
        errors = np.nan_to_num(self.errors)
        limit = max(WEAK * np.nanmedian(self.errors), NEVER_WEAK)
        for spot in np.argsort(-errors)[: np.count_nonzero(errors > limit)]:
            if errors[spot] >= errors[self._near(self._spots[spot])].max():
                yield spot

    def _judged(self, peak: int) -> Revisit:
        # The middle of a weak area moves less from survey to survey than its peak does.
        excess = np.nan_to_num(self.errors - np.nanmedian(self.errors)).clip(0) ** 2
        centre = self._spots[peak]
        for _ in range(3):
            centre = np.average(self._spots, axis=0, weights=excess * self._near(centre))
        is_thin = self._density[peak] < max(THIN * np.median(self._density), FEWEST_SCANS)
        is_unexplained = self.errors[peak] > UNEXPLAINED * self._explained[peak]
        reason = f"expected error {self.errors[peak]:.1f} m"
        if is_thin:
            reason, needs = f"{reason}, with few scans", VISIT
        elif is_unexplained:
            reason, needs = f"{reason}, with scans that disagree", VISIT
        else:
            reason, needs = f"{reason}, as nearby places sound alike", ACCESS_POINT
        x, y, height = centre.tolist()
        return Revisit(x, y, round(height / FLOOR_GAP), reason, needs)

    def _near(self, centre: Floats) -> Any:
        return np.linalg.norm(self._spots - centre, axis=1) < 2 * self._radius


def _spots(places: Floats) -> tuple[Floats, Any, float]:
    """At most MAX_SPOTS, the sparse [spot, place] that sums them up, and their spacing in m."""
    floors, spacing = np.rint(places[:, 2] / FLOOR_GAP).astype(int), 1.0
    most = MAX_SPOTS + len(np.unique(floors))
    while len(spots := group_scans(places[:, :2], floors, spacing)) > most:
        spacing *= 1.1 * math.sqrt(len(spots) / most)
    rows = np.arange(len(places))
    gather = sparse.csr_matrix((np.ones(len(rows)), (spots.of_scan, rows)))
    return with_floors_apart(spots.positions, spots.floors), gather, spacing


def _kernel(spots: Floats, radius: float) -> Any:
    """Sparse [spot, spot]: Gaussian weights, which are 1 at the spot itself."""
    tree = KDTree(spots)
    pairs = tree.sparse_distance_matrix(tree, 3 * radius, output_type="ndarray")
    weights = np.exp(-0.5 * (pairs["v"] / radius) ** 2)
    return sparse.csr_matrix((weights, (pairs["i"], pairs["j"])))


def _confusion(spots: Floats, levels: Any, mean_error: float) -> Floats:
    """For each spot, the mean distance in metres to the spots whose levels resemble its own.

    The noise within which levels resemble each other is that which gives the site's mean error.
    """
    dense = levels.astype(np.float32).toarray()
    products = dense @ dense.T
    differences = (products.diagonal()[:, None] + products.diagonal() - 2 * products).clip(0)
    distances = cdist(spots[:, :2], spots[:, :2]).astype(np.float32)
    low, high = 1.0, 1e6  # dB^2
    for _ in range(10):
        noise = math.sqrt(low * high)
        likeness = np.exp(-np.minimum(differences / noise, 50))
        confusion = (likeness * distances).sum(axis=1) / likeness.sum(axis=1)
        low, high = (noise, high) if confusion.mean() < mean_error else (low, noise)
    return confusion
