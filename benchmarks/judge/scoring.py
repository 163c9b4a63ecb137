"""The figures by which estimates are judged."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ssp_localization.core.estimate import ELLIPSE_95, Estimate, Status
from ssp_localization.core.places import with_floors_apart
from ssp_localization.core.recording import Recording
from ssp_localization.evaluation.metrics import Comparison

ELLIPSE_999 = -2 * math.log(0.001)
MISLEADING = 3.0  # m
NEAR = 3.0  # m from a survey scan
NEIGHBOURS = (1, 3, 5, 9, 15, 25)


@dataclass(frozen=True)
class Score:
    error: float  # m, the mean over all scans
    misleading: float  # the share of fixes that say `tracking`, but are far outside their ellipse
    inside: float  # the share of fixes whose 95% ellipse holds the truth
    tracking: float  # the share of sound scans near surveyed ground that say so
    fixed: float  # the share of those scans that get a position

    @classmethod
    def of(cls, estimates: list[Estimate], run: Recording, survey: Recording) -> Score:
        errors = Comparison(estimates, run.samples).all_errors
        fixed = np.array([estimate.pose is not None for estimate in estimates])
        tracking = np.array([estimate.status is Status.TRACKING for estimate in estimates])
        pairs = zip(estimates, run.positions.tolist(), strict=True)
        squares = np.array([estimate.mahalanobis_squared(*truth) for estimate, truth in pairs])
        misleading = tracking & (errors > MISLEADING) & (squares > ELLIPSE_999)
        ground = KDTree(with_floors_apart(survey.positions, survey.floors))
        near = ground.query(with_floors_apart(run.positions, run.floors))[0] <= NEAR
        near &= [not scan.fault() for scan in run.scans]
        return cls(
            float(errors.mean()),
            _share(misleading[fixed]),
            _share(squares[fixed] < ELLIPSE_95),
            _share(tracking[near]),
            _share(fixed[near]),
        )


def best_knn(survey: Recording, run: Recording) -> float:
    """The least mean error in metres of twelve kinds of k-NN, chosen with the answers in view."""
    known, asked = _features(survey, run)
    errors = []
    with np.errstate(invalid="ignore"):
        tables = cdist(asked, known), cdist(asked**math.e, known**math.e, "braycurtis")
    for distances in map(np.nan_to_num, tables):
        order = np.argsort(distances, axis=1)[:, : max(NEIGHBOURS)]
        weights = 1 / (np.take_along_axis(distances, order, axis=1) + 1e-9)
        for count in NEIGHBOURS:
            shares = weights[:, :count] / weights[:, :count].sum(axis=1, keepdims=True)
            found = (shares[..., None] * survey.positions[order[:, :count]]).sum(axis=1)
            errors.append(np.linalg.norm(found - run.positions, axis=1).mean())
    return float(min(errors))


def _features(survey: Recording, run: Recording):
    """Levels, or minus the ranges if there are any, from 0 for not heard up to 1."""
    is_ranged = all(any(scan.ranges for scan in each.scans) for each in (survey, run))
    rows = [
        {name: -metres for name, metres in scan.ranges.items()}
        if is_ranged
        else dict(zip(scan.bssids, scan.rssi.tolist(), strict=True))
        for scan in (*survey.scans, *run.scans)
    ]
    columns = {name: n for n, name in enumerate(sorted(set().union(*rows[: len(survey)])))}
    table = np.full((len(rows), len(columns) + 1), np.nan)
    for values, row in zip(table, rows, strict=True):
        values[[columns.get(name, -1) for name in row]] = list(row.values())
    table = table[:, :-1]
    lowest, highest = np.nanmin(table[: len(survey)]) - 1, np.nanmax(table[: len(survey)])
    table = np.nan_to_num((table - lowest) / (highest - lowest)).clip(0)
    return table[: len(survey)], table[len(survey) :]


def _share(values) -> float:
    return float(np.mean(values)) if len(values) else math.nan
