"""The usual baseline: the mean position of the survey scans with the nearest fingerprints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.places import with_floors_apart
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording
from ssp_localization.core.scan import AccessPoints, Scan
from ssp_localization.tracking.paper import FLOOR_HEIGHT, POINT_VARIANCE
from ssp_localization.tracking.settings import LocalizerSettings
from ssp_localization.tracking.windows import gaussian

BATCH = 128  # scans whose distances one matrix product gives


def weighted_knn(survey: Recording, run: Recording, k: int = 3) -> list[Estimate]:
    """The k survey scans with the nearest fingerprints, weighted by 1 / distance."""
    neighbours = _Neighbours(survey, k)
    return [neighbours.average(*each) for each in neighbours.log_distances(run.scans)]


def soft_range_knn(
    survey: Recording, run: Recording, settings: LocalizerSettings, k: int = 3
) -> list[Estimate]:
    """The same, with each distance times exp(D^2 / 2 sigma^2), D from the previous fix."""
    neighbours, estimates = _Neighbours(survey, k), []
    for track in run.runs():
        previous = None
        for scan, costs in neighbours.log_distances(track.scans):
            if costs is not None and previous is not None and scan.stamp > previous.stamp:
                sigma = settings.reach(scan.stamp - previous.stamp)
                costs = costs - gaussian(neighbours.metres_from(previous), sigma)
            estimates.append(estimate := neighbours.average(scan, costs))
            previous = estimate if estimate.pose else previous
    return estimates


class _Neighbours:
    def __init__(self, survey: Recording, k: int) -> None:
        self._survey = survey = survey.usable().of_commonest_shape()
        self._access_points, self._k = AccessPoints.heard_in(survey.scans), min(k, len(survey))
        self._places = with_floors_apart(survey.positions, survey.floors, FLOOR_HEIGHT)
        self._features = np.array(
            [s.vector(self._access_points) for s in survey.scans], order="F"
        ).T
        self._squares = np.einsum("ij,ij->j", self._features, self._features)

    def log_distances(self, scans: Sequence[Scan]) -> Iterator[tuple[Scan, Floats | None]]:
        """Each scan with its distances from the survey's; None if it cannot be compared."""
        for start in range(0, len(scans), BATCH):
            batch = scans[start : start + BATCH]
            vectors = np.array([self._vector(scan) for scan in batch])
            heard = vectors.any(axis=0)  # consecutive scans hear few of a large site's radios
            squares = (-2 * vectors[:, heard]) @ self._features[heard]
            squares += self._squares
            for scan, vector, own in zip(batch, vectors, squares, strict=True):
                own = np.maximum(own + vector @ vector, 1e-12)
                yield scan, np.log(own) / 2 if vector.any() else None

    def metres_from(self, fix: Estimate) -> Floats:
        place = with_floors_apart(np.array([fix.pose])[:, :2], np.array([fix.floor]), FLOOR_HEIGHT)
        return np.linalg.norm(self._places - place, axis=1)

    def average(self, scan: Scan, costs: Floats | None) -> Estimate:
        """Of the k survey scans of least cost, as far as they are on the best one's floor."""
        if costs is None:
            reason = scan.fault() or "the scan has nothing in common with the survey"
            return Estimate.no_fix(scan.stamp, reason)
        rows = costs.argpartition(self._k - 1)[: self._k]
        floors, positions = self._survey.floors[rows], self._survey.positions[rows]
        floor = floors.item(costs[rows].argmin())
        weights = np.exp(costs[rows].min() - costs[rows], dtype=float) * (floors == floor)
        weights /= weights.sum()
        offsets = positions - (mean := weights @ positions)
        covariance = offsets.T * weights @ offsets + POINT_VARIANCE * np.eye(2)
        pose = Pose(*mean.tolist())
        return Estimate(scan.stamp, Status.TRACKING, "", pose, covariance, floor=floor)

    def _vector(self, scan: Scan) -> Floats:
        """All zeros for a scan that is unsound or of another shape."""
        nothing = np.zeros_like(self._features[:, 0])
        vector = nothing if scan.fault() else scan.vector(self._access_points)
        return vector if len(vector) == len(nothing) else nothing
