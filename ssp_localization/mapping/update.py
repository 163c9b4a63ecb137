"""Learning from later drives, and saying what the map gained and what was left out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.calibration import Calibration
from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate
from ssp_localization.core.ledger import Ledger
from ssp_localization.core.places import usual_spacing
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.wording import counted
from ssp_localization.mapping.agreement import Fixes
from ssp_localization.mapping.calibration import TESTED_SCANS, HeldOut
from ssp_localization.mapping.fit import admitted, origin_now
from ssp_localization.mapping.placing import Placed, Placer
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.models.settings import FitSettings
from ssp_localization.tracking.settings import LocalizerSettings

MOST_SOURCES = 50  # files that a map's origin lists by name
COMPARED_SCANS = 2000  # the most scans that are located again, to report the new map's fit
TESTED_FOLDS = 2
LEAST_TESTED = 50  # held-out scans that renew the expected error


class Fit(NamedTuple):
    """How well some drives are located on a map, by Wi-Fi alone."""

    tracking: float  # the share of their scans that have this status
    deviation: float  # m, the median of what their fixes state

    @classmethod
    def of(cls, estimates: list[Estimate]) -> Fit:
        fixes = Fixes.of(estimates)
        return cls(float(fixes.tracking.mean()), float(np.sqrt(2 * np.median(fixes.variances))))

    def __str__(self) -> str:
        within = (
            f"with an uncertainty of about {self.deviation:.1f} m"
            if np.isfinite(self.deviation)
            else "mostly without a fix"
        )
        return f"{self.tracking:.0%} tracking, {within}"


@dataclass(frozen=True)
class Update:
    radio_map: RadioMap  # the one that was given, if there was nothing new
    posed: int = 0  # scans that were learned at their own poses
    located: int = 0  # scans that were learned on the smoothed track
    known: int = 0  # scans that the map had learned before
    left_out: int = 0  # all other scans; the notes say why
    new_access_points: tuple[str, ...] = ()
    gone_access_points: tuple[str, ...] = ()  # faded, or dropped
    new_places: int = 0
    before: Fit | None = None  # how the drives fit the map as it was
    after: Fit | None = None
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        others = [f"{self.known:,} were learned before"] * bool(self.known)
        others += [f"{self.left_out:,} were left out"] * bool(self.left_out)
        if not self.posed + self.located:
            return (
                f"nothing new to learn; of the scans, {' and '.join(others) or 'none were given'}"
            )
        return (
            f"learned from {self.posed + self.located:,} scans "
            f"({', '.join([f'{self.posed:,} at their own poses', *others])}); access points: "
            f"{len(self.new_access_points):,} new, {len(self.gone_access_points):,} fading; "
            f"{self.new_places:,} new places"
        )


def update(
    radio_map: RadioMap,
    runs: Recording | Sequence[Recording],
    settings: LocalizerSettings | None = None,
) -> Update:
    """Learn from the new scans of some drives, with or without poses.

    Raises if none can be placed, unless the map has learned from them before.
    """
    sources = list(runs) if isinstance(runs, Sequence) else [runs]
    settings, fitting = settings or LocalizerSettings(), FitSettings(**radio_map.settings)
    radio_map.model.check_updatable()
    waiting, known = _new_drives(radio_map.ledger, sources)

    # A drive that the map cannot place may fit once the others have been learned.
    learned: list[tuple[Recording, Placed]] = []
    new_map, refused = radio_map, list[tuple[Recording, Placed]]()
    while waiting:
        placer = Placer(new_map, settings)
        placed = [(drive, placer.place(admitted(drive, fitting))) for drive in waiting]
        taken, refused = (
            [each for each in placed if bool(each[1].samples) == yes] for yes in (True, False)
        )
        if not taken:
            break
        taught = _taught(new_map, taken, fitting)
        # The silence of gone access points has pulled the tracks towards where they were faint,
        # so the drives are placed again on the map that they have just corrected.
        if _gone(new_map, taught) and any(placed.deviations.any() for _, placed in taken):
            placer = Placer(taught, settings)
            again = [(drive, placer.place(admitted(drive, fitting))) for drive, _ in taken]
            taken = [new if new[1].samples else old for new, old in zip(again, taken, strict=True)]
            taught = _taught(new_map, taken, fitting)
        new_map = taught
        learned, waiting, refused = learned + taken, [drive for drive, _ in refused], []

    notes = tuple(note for each in (*learned, *refused) for note in _notes(*each))
    left_out = sum(sum(placed.left_out.values()) for _, placed in (*learned, *refused))
    if not learned:
        if refused and not known:
            raise SspError(
                f"no drive could be placed, so the map is as it was. {'; '.join(notes[:3])}"
            )
        return Update(radio_map, known=known, left_out=left_out, notes=notes)

    names = (*radio_map.origin.surveys, *dict.fromkeys(drive.source for drive, _ in learned))
    now = origin_now(names[:1] + names[1:][1 - MOST_SOURCES :], radio_map.origin.warnings)
    origin = replace(
        now, updates=radio_map.origin.updates + 1, alignments=radio_map.origin.alignments
    )
    new_map = replace(new_map, origin=origin)
    deviations = np.concatenate([placed.deviations for _, placed in learned])
    before, after = radio_map.model.audibility.by_bssid, new_map.model.audibility.by_bssid
    compared = _first_scans([drive for drive, _ in learned])
    placers = Placer(radio_map, settings), Placer(new_map, settings)
    fits = [
        Fit.of([e for drive in compared for e in each.located(drive, False)]) for each in placers
    ]
    return Update(
        new_map,
        posed=int(np.sum(deviations == 0)),
        located=int(np.sum(deviations > 0)),
        known=known,
        left_out=left_out,
        new_access_points=tuple(bssid for bssid in after if bssid not in before),
        gone_access_points=_gone(radio_map, new_map),
        new_places=len(new_map.model.positions) - len(radio_map.model.positions),
        before=fits[0],
        after=fits[1],
        notes=notes,
    )


def _new_drives(ledger: Ledger, sources: list[Recording]) -> tuple[list[Recording], int]:
    """The scans that are not in the ledger, by run and carrier, and how many are."""
    drives, known = [], 0
    for source in sources:
        is_known, rows = ledger.knows(source), defaultdict[tuple[str, str], list[int]](list)
        for row, sample in enumerate(source):
            rows[sample.run, sample.scan.carrier] += [] if is_known[row] else [row]
        drives += [source.select(own) for own in rows.values() if own]
        known, ledger = known + int(is_known.sum()), ledger + Ledger.of(source)
    return drives, known


def _taught(
    radio_map: RadioMap, drives: list[tuple[Recording, Placed]], fitting: FitSettings
) -> RadioMap:
    samples: list[Sample] = []
    for number, (_, placed) in enumerate(drives):
        samples += [sample._replace(run=str(number)) for sample in placed.samples]
    scans, deviations = Recording(tuple(samples)), np.concatenate([p.deviations for _, p in drives])
    model = radio_map.model.updated(scans, deviations, fitting)
    calibration = _renewed(radio_map, scans, deviations, fitting)
    return replace(
        radio_map,
        model=model,
        calibration=replace(
            calibration, spacing=usual_spacing(model.positions, model.floors, least=0.5)
        ),
        scan_count=radio_map.scan_count + len(scans),
        rooms=radio_map.rooms.updated(scans),
        ledger=radio_map.ledger + Ledger.of(*(drive for drive, _ in drives)),
    )


def _renewed(
    radio_map: RadioMap, scans: Recording, deviations: Floats, fitting: FitSettings
) -> Calibration:
    """With the expected error measured again: parts of the drives are held out of the update.

    The drives stand for the share of the map that they cover. Those without poses are compared
    with their own track, which flatters, so they can only raise it.
    """
    old, model = radio_map.calibration, radio_map.model
    trial = HeldOut(scans, TESTED_FOLDS).trial(
        lambda used: model.updated(scans.select(np.flatnonzero(used)), deviations[used], fitting),
        TESTED_SCANS,
    )
    if trial is None or len(trial.scans) < LEAST_TESTED:
        return old
    errors = trial.errors[trial.modest]
    measured = np.array([errors.mean(), *np.percentile(errors, [50, 95])])
    earlier = np.array([old.mean_error, old.median_error, old.p95_error])
    if deviations.any():
        measured = np.maximum(measured, earlier)
    drives, whole = (
        len(np.unique(each // 3, axis=0)) for each in (scans.positions, model.positions)
    )
    share = min(drives / whole, 1) if old.tested else 1
    mean, median, p95 = (earlier + share * (measured - earlier)).tolist()
    return replace(
        old, tested=old.tested or len(errors), mean_error=mean, median_error=median, p95_error=p95
    )


def _gone(old: RadioMap, new: RadioMap) -> tuple[str, ...]:
    before, after = old.model.audibility.by_bssid, new.model.audibility.by_bssid
    return tuple(bssid for bssid in before if after.get(bssid, 0) < 0.6 * before[bssid])


def _first_scans(drives: list[Recording]) -> list[Recording]:
    """Up to COMPARED_SCANS of the latest drives."""
    chosen, left = [], COMPARED_SCANS
    for drive in reversed(drives):
        if left > 0:
            chosen.append(drive.select(range(min(left, len(drive)))))
        left -= len(drive)
    return chosen


def _notes(drive: Recording, placed: Placed) -> Iterator[str]:
    run = drive.samples[0].run
    name = f"{drive.source}, run {run}" if run else drive.source
    if placed.wrong_poses:
        yield f"{name}: did not use {counted(placed.wrong_poses, 'pose')} that the scans contradict"
    for matter, count in Counter(placed.left_out).items():
        yield f"{name}: left out {count:,} of {len(drive):,} scans, which {matter}"
