"""Splitting a survey so that it can be tested against itself."""

import math

import numpy as np
from scipy.spatial import KDTree

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.places import (
    group_scans,
    relative_positions,
    usual_spacing,
    with_floors_apart,
)
from ssp_localization.core.recording import Recording

FOLDS = 4
JITTER = 0.25  # m by which a parked robot's pose may wander
SQUARE = 1.0  # m
STOP_SURPLUS = 4  # a square with this many times the usual number of scans is a stop
STRETCHES = (64.0, 16.0, 4.0)  # m of travel, longest first
SHORTEST_STRETCH = 2.0  # m
LEAST_SCANS = 4  # the fewest in a stretch, since caches repeat values for about this many
COVERED = 0.25  # m: three in four held-out scans must lie this near to a kept one
STOPS_APART = 0.75  # m between distinct positions, in a survey of stops
NEAR = 2.0  # m: if whole runs are held out, half of their scans must lie this near to a kept one


def split_into_folds(survey: Recording) -> Ints:
    """The fold of each scan.

    Consecutive scans resemble each other more than a later visit will, so whole runs or
    stretches are held out, and a stop is never split. They are as long as other passes over the
    same ground allow; a survey of one pass gets short ones.
    """
    _, offsets = relative_positions(survey.positions)
    places = with_floors_apart(offsets, survey.floors)
    steps, typical = _steps(offsets), typical_scans(survey)
    _, first, spot = np.unique(places.round(2), return_index=True, return_inverse=True, axis=0)
    # In a survey of stops, later scans fall between them, so all visits to one share a fold.
    of_stops = usual_spacing(offsets[first], survey.floors[first], least=0.0) > STOPS_APART
    first = first[spot.ravel()] if of_stops else np.arange(len(survey))
    runs = np.unique([sample.run for sample in survey], return_inverse=True)[1]
    folds = (runs % FOLDS)[first]
    if runs.max() >= 2 * FOLDS and folds.any() and np.median(_gaps(places, folds)[typical]) <= NEAR:
        return folds
    for length in STRETCHES:
        folds = _deal(steps, length)[first]
        if folds.max() == FOLDS - 1 and np.percentile(_gaps(places, folds)[typical], 75) <= COVERED:
            return folds
    return _deal(steps, SHORTEST_STRETCH)[first]


def typical_scans(survey: Recording) -> Bools:
    """All but the surplus of a long stop, which would otherwise stand for the whole survey."""
    squares = group_scans(survey.positions, survey.floors, SQUARE)
    most = int(STOP_SURPLUS * np.median(squares.counts))
    typical = np.ones(len(survey), bool)
    for square in np.flatnonzero(squares.counts > most):
        typical[np.flatnonzero(squares.of_scan == square)[most:]] = False
    return typical


def _steps(positions: Floats) -> Floats:
    """The metres travelled before each scan. Jitter in the poses of a parked robot is no travel."""
    steps, anchor = [], positions[0].tolist()
    for position in positions.tolist():
        step = math.dist(position, anchor)
        steps.append(step if step > JITTER else 0.0)
        anchor = position if step > JITTER else anchor
    return np.array(steps)


def _deal(steps: Floats, length: float) -> Ints:
    """Cut the path into stretches and deal them out in turn."""
    stretches, stretch, travelled, scans = [], 0, 0.0, 0
    for step in steps.tolist():
        travelled += step
        if travelled > length and scans >= LEAST_SCANS and step > 0:
            stretch, travelled, scans = stretch + 1, 0.0, 0
        stretches.append(stretch)
        scans += 1
    return np.array(stretches) % FOLDS


def _gaps(places: Floats, folds: Ints) -> Floats:
    """From each scan to the nearest of another fold, in metres."""
    gaps = np.empty(len(places))
    for fold in np.unique(folds):
        gaps[folds == fold] = KDTree(places[folds != fold]).query(places[folds == fold])[0]
    return gaps
