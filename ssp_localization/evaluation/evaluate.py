"""One run against its map and, if it has ground truth, beside no window and k-NN."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate
from ssp_localization.core.pose import Pose, is_odometry_frame
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import RssiScan
from ssp_localization.evaluation.knn import weighted_knn
from ssp_localization.evaluation.metrics import Comparison, Evaluation
from ssp_localization.evaluation.windowless import with_and_without_window
from ssp_localization.mapping.align import find_offset
from ssp_localization.models.contract import Model
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.tracking.ageing import Ageing, Changes
from ssp_localization.tracking.localizer import locate
from ssp_localization.tracking.settings import LocalizerSettings

MAX_KNN_LEVELS = 10_000_000  # points x access points that k-NN takes from a map
NO_TRUTH = (
    "The run has no true positions, so its errors are unknown; x and y columns, a pose topic or "
    "--truth-file give them"
)


def evaluate(
    radio_map: RadioMap,
    run: Recording,
    settings: LocalizerSettings | None = None,
    survey: Recording | None = None,
    *,
    smooth: bool = False,
) -> Evaluation:
    """k-NN uses the raw scans of `survey` if it is given, and otherwise the map's mean levels.

    A run without true positions gets its statuses and changed access points, and no baselines.
    """
    chosen, model = settings or LocalizerSettings(), radio_map.model
    run = without_false_truth(radio_map, run).at_base(chosen.antenna)
    if any(sample.pose for sample in run):
        check_truth(radio_map, run)
        comparisons, notes = _compared(radio_map, run, chosen, survey, smooth)
    else:
        name = "No window" if chosen.window == "none" else "SSP"
        comparisons = {name: _timed(lambda: locate(radio_map, run, chosen, smooth=smooth), run)}
        notes = [*run.notes, NO_TRUTH]
    about_map = {"model": model.name, "frame": radio_map.frame, "scans": radio_map.scan_count}
    sections = {"localizer": asdict(chosen), "map": about_map | dict(radio_map.settings)}
    changes = changes_seen(model, run, next(iter(comparisons.values())).estimates)
    return Evaluation(run.source, comparisons, sections, notes, changes)


def without_false_truth(radio_map: RadioMap, run: Recording) -> Recording:
    """Poses that are raw odometry say nothing about the map's frame, but they help the track."""
    if not is_odometry_frame(run.frame) or run.frame == radio_map.frame:
        return run
    samples = tuple(s._replace(pose=None, odometry=s.odometry or s.pose) for s in run)
    return replace(run, samples=samples, frame="")


def changes_seen(model: Model, run: Recording, estimates: Iterable[Estimate]) -> Changes | None:
    """None if the model has no access points."""
    if not model.bssids:
        return None
    ageing = Ageing(model)
    for scan, estimate in zip(run.scans, estimates, strict=True):
        ageing.add(scan, estimate)
    return ageing.changes


def _compared(
    radio_map: RadioMap,
    run: Recording,
    settings: LocalizerSettings,
    survey: Recording | None,
    smooth: bool,
) -> tuple[dict[str, Comparison], list[str]]:
    """The localizer and its baselines, with notes on how to read them."""
    comparisons, notes = _located(radio_map, run, settings, smooth), list(run.notes)
    if ssp := comparisons.get("SSP"):
        if smooth:
            notes.append("SSP is smoothed here: each position also uses later scans")
        if any(e.pose and not math.isnan(e.pose.yaw) for e in ssp.estimates):
            notes.append("SSP uses odometry here; --no-odometry compares Wi-Fi alone")
    if survey is not None:
        comparisons["k-NN on the survey"] = _timed(lambda: weighted_knn(survey, run), run)
    elif points := _as_survey(radio_map.model):
        comparisons["k-NN on the map"] = _timed(lambda: weighted_knn(points, run), run)
        notes.append(
            f"k-NN searches the map's mean levels at {len(points):,} points, which can do worse "
            "than raw scans; `ssp evaluate --survey` uses those"
        )
    else:
        notes.append("k-NN on this map needs the raw scans; `ssp evaluate --survey` uses them")
    if offset := _clear_offset(next(iter(comparisons.values()))):
        notes.append(f"The map and the truth {offset}; `ssp align` moves the map")
    return comparisons, notes


def score(
    estimates: Iterable[Estimate], run: Recording, survey: Recording | None = None
) -> Evaluation:
    """Any tool's estimates, one for each scan, by the same rules; with `survey`, beside k-NN."""
    _require_truth(run)
    subject, notes = Comparison(list(estimates), run.samples), list(run.notes)
    if len(subject.estimates) != len(run):
        raise SspError(
            f"there are {len(subject.estimates):,} estimates for {len(run):,} scans; "
            "give `Estimate.no_fix` for a scan without one"
        )
    comparisons = {"Estimates": subject}
    if survey is not None:
        comparisons["k-NN on the survey"] = _timed(lambda: weighted_knn(survey, run), run)
    if subject.metrics.max == 0:
        notes.append("The estimates equal the truth; if other columns hold them, use --column")
    if offset := _clear_offset(subject):
        notes.append(f"The estimates and the truth {offset}")
    return Evaluation(run.source, comparisons, notes=notes)


def check_truth(radio_map: RadioMap, run: Recording) -> None:
    _require_truth(run)
    if radio_map.frame and run.frame and radio_map.frame != run.frame:
        raise SspError(
            f"the truth of {run.source} is in the frame {run.frame!r}, but the map in "
            f"{radio_map.frame!r}; choose another --truth-topic or, if the two coincide, "
            "evaluate the table that `ssp export` makes"
        )


def _require_truth(run: Recording) -> None:
    if not any(sample.pose for sample in run):
        raise SspError(
            f"{run.source} has no true positions; give x and y columns, a pose topic or "
            "--truth-file, or use `ssp locate`"
        )


def _located(
    radio_map: RadioMap, run: Recording, settings: LocalizerSettings, smooth: bool
) -> dict[str, Comparison]:
    if settings.window == "none":
        return {"No window": _timed(lambda: locate(radio_map, run, settings), run)}
    if smooth:  # it ends a run before it answers, and the run's evidence may not fit in memory
        ssp = _timed(lambda: locate(radio_map, run, settings, smooth=True), run)
        return {"SSP": ssp} | _located(radio_map, run, replace(settings, window="none"), False)
    ssp, windowless = with_and_without_window(radio_map, run, settings)
    return {"SSP": ssp, "No window": windowless}


def _clear_offset(subject: Comparison) -> str:
    """The end of a sentence, if a rigid motion explains the errors."""
    offset = find_offset(subject.estimated_positions, subject.true_positions)
    if not (offset and offset.is_clear):
        return ""
    return (
        f"seem to be in different frames: {offset} would bring the median error from "
        f"{offset.before:.2f} to {offset.after:.2f} m"
    )


def _timed(method: Callable[[], Iterable[Estimate]], run: Recording) -> Comparison:
    start = time.perf_counter()
    estimates = list(method())
    return Comparison(estimates, run.samples, time.perf_counter() - start)


def _as_survey(model: Model) -> Recording:
    """The scan that the map expects at each of its points, or at an even share of them."""
    bssids = np.array(model.access_points.bssids, object)
    step = math.ceil(len(model.positions) * len(bssids) / MAX_KNN_LEVELS)
    levels = np.array([model.expected_levels(bssid)[::step].copy() for bssid in bssids]).T
    if np.isnan(levels).all():
        return Recording(())
    points = zip(
        levels, model.positions[::step].tolist(), model.floors[::step].tolist(), strict=True
    )
    samples = []
    for row, position, floor in points:
        heard = ~np.isnan(row)
        samples.append(
            Sample(RssiScan(0.0, tuple(bssids[heard]), row[heard]), Pose(*position), floor)
        )
    return Recording(tuple(samples), source="the map")
