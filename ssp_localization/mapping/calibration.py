"""Testing a model against held-out parts of its survey: one procedure for every model."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.calibration import Calibration, SensorCalibration
from ssp_localization.core.errors import SspError
from ssp_localization.core.evidence import DISTANCES, Evidence
from ssp_localization.core.places import relative_positions, usual_spacing, with_floors_apart
from ssp_localization.core.progress import progress
from ssp_localization.core.recording import Recording
from ssp_localization.core.scan import KINDS
from ssp_localization.mapping.folds import split_into_folds, typical_scans
from ssp_localization.models.contract import Fitter, Model
from ssp_localization.models.registry import MODELS
from ssp_localization.models.settings import FitSettings

TEMPERINGS = 2 ** np.arange(-9, 2.5, 0.5, dtype=np.float32)
# A smoother model must lower the error by this factor, since the gaps in a held-out survey favour
# it.
CLEARLY_BETTER = 1.03
AS_GOOD = 1.02  # errors within this factor of the best count as equal to it
TESTED_SCANS, MOST_REVIEWED = 600, 3000
SHARED_WITHIN = 3.0  # m
LARGEST_SAMPLE = 20_000  # scans around the middle of a survey that stand for all of it
LEAST_MOVING = 100  # scans in motion that it takes to measure a lag
CLEARLY = 0.65  # the share of their fixes that must lag behind the carrier
LONGEST_LAG = 10.0  # s
HOLES = 150  # held-out scans around which holes are cut
LEAST_SPREAD = 0.1  # the smallest deviation of the misfit, for a survey without noise


class Trial(NamedTuple):
    """Held-out scans, each located alone."""

    fitter: Fitter
    scans: Ints
    misses: Floats  # [tempering, scan, (x, y)], m from the truth to the posterior mean
    sensors: int  # how many the model has

    @property
    def errors(self) -> Floats:
        """[tempering, scan], m; capped, so that one mistyped position cannot swamp the mean."""
        return _capped(np.linalg.norm(self.misses, axis=2))

    @property
    def best_error(self) -> float:
        return float(self.errors.mean(axis=1).min())

    @property
    def modest(self) -> int:
        """The index of the lowest tempering that does as well as the best."""
        return int(np.argmax(self.errors.mean(axis=1) <= AS_GOOD * self.best_error))


class HeldOut:
    """A survey, split into folds."""

    def __init__(self, survey: Recording, tested_folds: int) -> None:
        self._survey, self._scans = survey, survey.scans
        self._corner, self._truth = relative_positions(survey.positions)
        distance = np.linalg.norm(self._truth - np.median(self._truth, axis=0), axis=1)
        self._middle: Bools = distance <= np.sort(distance)[:LARGEST_SAMPLE][-1]
        self._folds = np.full(len(survey), -1)
        self._folds[self._middle] = split_into_folds(survey.select(np.flatnonzero(self._middle)))
        is_tested = self._middle & (self._folds < tested_folds) & typical_scans(survey)
        self._tested = np.flatnonzero(is_tested & (self._folds.max() > 0))

    def best(self, fitters: Iterable[Fitter]) -> Trial | None:
        """Try the fitters until they do worse. None if the survey is too small to test."""
        best = None
        for fitter in progress(fitters, "calibrating"):
            trial = self.trial(fitter, TESTED_SCANS)
            if trial is None or (best and trial.best_error > best.best_error):
                break
            if best is None or CLEARLY_BETTER * trial.best_error < best.best_error:
                best = trial
        return best

    def trial(self, fitter: Fitter, most: int) -> Trial | None:
        """Locate up to `most` scans, each by a model that lacks its fold."""
        rows, misses, sensors = [], [], set[str]()

        def locate(model: Model, cells: Floats, row: int) -> None:
            with suppress(SspError):  # it has only access points of its own fold
                model.check(self._scans[row])
                evidence = model.evidence(self._scans[row])
                means = _posteriors(evidence, TEMPERINGS) @ cells[evidence.cells]
                rows.append(row)
                misses.append(means - self._truth[row])
                sensors.update(model.sensors)

        self._hold_out(fitter, most, locate)
        if not rows:
            return None
        return Trial(fitter, np.array(rows), np.swapaxes(misses, 0, 1), len(sensors))

    def in_holes(self, trial: Trial, tempering: float) -> list[SensorCalibration]:
        """Match each sensor's scans with only the cells beyond each of DISTANCES from them."""
        results: list[list[list[tuple[float, ...]]]] = [
            [[] for _ in DISTANCES] for _ in range(trial.sensors)
        ]

        def match(model: Model, cells: Floats, row: int) -> None:
            offsets = cells - self._truth[row]
            gaps = np.hypot(*offsets.T)
            for sensor, part in model.parts(self._scans[row]).items():
                choices = [gaps >= distance for distance in DISTANCES]
                trials = model.trials(part, sensor, choices) if part else ()
                for distance, own, (evidence, misfit) in zip(
                    DISTANCES, results[sensor], trials, strict=False
                ):
                    (weights,) = _posteriors(evidence, np.array([tempering], np.float32))
                    # Around a hole the likely cells may average to its middle, which beyond the
                    # edge of a survey they cannot.
                    near = np.hypot(*(weights @ offsets[evidence.cells]))
                    own.append((weights @ gaps[evidence.cells] if distance else near, *misfit))

        self._hold_out(trial.fitter, HOLES * trial.sensors, match)
        return list(map(_sensor_calibration, results))

    def _hold_out(
        self, fitter: Fitter, most: int, test: Callable[[Model, Floats, int], None]
    ) -> None:
        """Test up to `most` rows, in pairs, each with a model that lacks its fold and its cells."""
        rows = self._tested
        rows = rows[np.arange(len(rows)) // 2 % max(math.ceil(len(rows) / most), 1) == 0]
        for fold in np.unique(self._folds[rows]):
            model = fitter(self._middle & (self._folds != fold))
            cells = np.round(model.positions - self._corner, 6)
            for row in rows[self._folds[rows] == fold].tolist():
                test(model, cells, row)
            del model  # before the next is made, since each may take hundreds of megabytes


def fit_calibrated(
    model: type[Model], survey: Recording, settings: FitSettings, tuning: Any = None
) -> tuple[Model, Calibration]:
    """Fit the whole survey in the way that does best on its held-out parts."""
    fitters = model.fitters(survey, settings, tuning)
    first, held_out = next(fitters), HeldOut(survey, model.tested_folds)
    trial = held_out.best(chain([first], fitters))
    calibration = _measured(model, survey, held_out, trial) if trial else Calibration()
    fitted = (trial.fitter if trial else first)(np.ones(len(survey), bool))
    spacing = usual_spacing(fitted.positions, fitted.floors, least=0.5)
    return fitted, replace(calibration, spacing=spacing if len(fitted.positions) > 1 else 1.0)


def _measured(
    model: type[Model], survey: Recording, held_out: HeldOut, trial: Trial
) -> Calibration:
    errors, tempering = trial.errors[trial.modest], float(TEMPERINGS[trial.modest])
    # Gaps in a held-out survey favour flat likelihoods, so go halfway to the usual value.
    tempering = math.sqrt(tempering * (model.usual_tempering or tempering))
    median, p95 = np.percentile(errors, [50, 95]).tolist()
    return Calibration(
        tempering=tempering,
        tracking_tempering=model.tracking_tempering or tempering,
        lag=_lag(survey, trial.scans, trial.misses[trial.modest]),
        correlation=_correlation(trial.scans, trial.misses[trial.modest]),
        tested=len(errors),
        mean_error=float(errors.mean()),
        median_error=median,
        p95_error=p95,
        sensors=tuple(held_out.in_holes(trial, tempering)),
    )


def held_out_errors(survey: Recording) -> Floats:
    """Each usable scan's error in metres, located alone by the default model without its fold.

    In a large survey, a scan that was not tried takes the error of the nearest that was. All are
    NaN if the survey is tiny or has no access points.
    """
    errors, model = np.full(len(survey), np.nan), MODELS[KINDS[survey.kind].default_model]
    if survey.scans[0].bssids:
        held_out = HeldOut(survey, model.tested_folds)
        best = held_out.best(model.fitters(survey, FitSettings()))
        if best and (trial := held_out.trial(best.fitter, MOST_REVIEWED)):
            errors[trial.scans] = trial.errors[trial.modest]
            if len(survey) > MOST_REVIEWED:
                places = with_floors_apart(survey.positions, survey.floors)
                gaps, nearest = KDTree(places[trial.scans]).query(places)
                near = np.isnan(errors) & (gaps <= SHARED_WITHIN)
                errors[near] = errors[trial.scans[nearest[near]]]
    return errors


def _posteriors(evidence: Evidence, temperings: Floats) -> Floats:
    """[tempering, cell], under a uniform prior."""
    relative = (evidence.log_likelihood - evidence.log_likelihood.max()).astype(np.float32)
    posteriors = np.exp(np.maximum(temperings[:, None] * relative, -50))
    return posteriors / posteriors.sum(axis=1, keepdims=True)


def _capped(errors: Floats) -> Floats:
    return np.minimum(errors, 20 * np.percentile(errors, 95, axis=-1, keepdims=True))


def _sensor_calibration(results: list[list[tuple[float, ...]]]) -> SensorCalibration:
    """From the error, misfit and unfamiliarity of each scan at each distance."""
    tables = [np.array(each).T for each in results if len(each) > len(results[0]) / 4]
    if not tables:
        return Calibration().of_sensor(0)
    errors = np.maximum.accumulate([_capped(table[0]).mean() for table in tables])
    misfits = np.maximum.accumulate([np.median(table[1]) for table in tables])
    spread, unfamiliarity = max(tables[0][1].std(), LEAST_SPREAD), tables[0][2].mean()
    return SensorCalibration.extended(
        errors.tolist(), misfits.tolist(), float(spread), float(unfamiliarity)
    )


def _correlation(scans: Ints, misses: Floats) -> float:
    """Of the misses of consecutive scans, by their directions, so that no outlier decides it."""
    directions = misses / np.maximum(np.linalg.norm(misses, axis=1, keepdims=True), 1e-9)
    products = (directions[1:] * directions[:-1]).sum(axis=1)[np.diff(scans) == 1]
    return float(np.clip(products.sum() / (len(products) + 1), 0, 1))


def _lag(survey: Recording, scans: Ints, misses: Floats) -> float:
    """How long ago the carrier was where the scans put it, if they clearly trail it."""
    before, after = np.maximum(scans - 1, 0), np.minimum(scans + 1, len(survey) - 1)
    offsets = relative_positions(survey.positions)[1]
    first, second = offsets[scans] - offsets[before], offsets[after] - offsets[scans]
    elapsed = survey.stamps[after] - survey.stamps[before]
    moving = ((first * second).sum(axis=1) > 0) & (elapsed > 0)
    if np.count_nonzero(moving) < LEAST_MOVING:
        return 0.0
    velocity = (first + second)[moving] / elapsed[moving, None]
    delays = -(misses[moving] * velocity).sum(axis=1) / (velocity**2).sum(axis=1)
    if np.mean(delays > 0) < CLEARLY:
        return 0.0
    return round(min(float(np.median(delays)), LONGEST_LAG), 2)
