"""Several surveys of one site as one, in one frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ssp_localization.core.arrays import Bools, Ints
from ssp_localization.core.errors import SspError
from ssp_localization.core.places import as_complex, with_floors_apart
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.recording import Recording
from ssp_localization.core.rooms import Rooms
from ssp_localization.mapping.align import Offset, find_offset
from ssp_localization.mapping.fingerprints import ELSEWHERE, Fingerprints
from ssp_localization.mapping.slam.solve import close_loops, is_raw_odometry, only_odometry

MOST_COMPARED = 4000  # scans of each survey
MOST_TRIED = 500  # fingerprints


def merge(
    surveys: Sequence[Recording], replace_within: float = 0.0, keep_poses: bool = False
) -> tuple[Recording, tuple[str, ...]]:
    """Join surveys, oldest first, and say what was done to them.

    Unless `keep_poses`, raw odometry has its loops closed, and the others' frames must agree.
    A scan is dropped where a later survey has one within `replace_within` metres on its floor.
    """
    raw = [is_raw_odometry(survey) for survey in surveys]
    if keep_poses:
        surveys = [_at_odometry(s) if r else s for s, r in zip(surveys, raw, strict=True)]
        raw = [False] * len(raw)
    if raw == [False]:
        return surveys[0], ()
    posed = [survey.usable() for survey, r in zip(surveys, raw, strict=True) if not r]
    whole = join([only_odometry(s) if r else s for s, r in zip(surveys, raw, strict=True)])
    if not keep_poses:
        _check_frames(posed)
    number = np.repeat(np.arange(len(surveys)), [len(survey) for survey in surveys])
    notes: tuple[str, ...] = ()
    if any(raw):
        slam = close_loops(whole)
        if problem := slam.problem():
            raise SspError(f"{whole.source}: {problem}; --keep-poses fits it as it is")
        whole, notes = slam.survey, (f"the poses come from odometry: {slam}", *slam.notes)
    if replace_within > 0 and (replaced := _replaced(whole, number, replace_within)).any():
        whole = _inheriting_rooms(whole).select(np.flatnonzero(~replaced))
        notes += (f"later surveys replace {replaced.sum()} scans",)
    return whole, notes


def join(surveys: Sequence[Recording]) -> Recording:
    """One after another, each with runs of its own."""
    if len(surveys) == 1:
        return surveys[0]
    _check_alike(surveys)
    return Recording(
        tuple(s._replace(run=f"{n}/{s.run}") for n, each in enumerate(surveys, 1) for s in each),
        frame=max(survey.frame for survey in surveys),
        source=" + ".join(survey.source for survey in surveys),
        notes=tuple(note for survey in surveys for note in survey.notes),
        at_antenna=all(survey.at_antenna for survey in surveys),
    )


def _at_odometry(survey: Recording) -> Recording:
    return replace(survey, samples=tuple(s._replace(pose=s.pose or s.odometry) for s in survey))


def _inheriting_rooms(survey: Recording) -> Recording:
    """Runs that name no room take the others' labels, which thus outlast replaced scans."""
    labelled, rooms = {sample.run for sample in survey if sample.room}, Rooms.of(survey)
    rows = [row for row, s in enumerate(survey) if rooms and s.pose and s.run not in labelled]
    samples = list(survey)
    for row, room in zip(rows, rooms.at(survey.positions[rows], survey.floors[rows]), strict=True):
        samples[row] = samples[row]._replace(room=str(room))
    return replace(survey, samples=tuple(samples))


def _check_alike(surveys: Sequence[Recording]) -> None:
    first = max(surveys, key=lambda survey: bool(survey.frame))
    for survey in surveys:
        if survey.frame not in ("", first.frame):
            raise SspError(
                f"{first.source} is in the frame {first.frame!r} and {survey.source} in "
                f"{survey.frame!r}; only surveys in one frame can be merged"
            )
        if survey.kind != first.kind:
            raise SspError(
                f"{first.source} holds {first.kind} scans and {survey.source} {survey.kind}; "
                "fit one map to each"
            )
        if (survey.floors.max() == NO_FLOOR) != (first.floors.max() == NO_FLOOR):
            raise SspError(
                f"only one of {first.source} and {survey.source} gives floors; give both a floor"
            )


def _check_frames(surveys: Sequence[Recording]) -> None:
    """Frames of one name still differ if the SLAM map was remade in between."""
    for number, survey in enumerate(surveys[1:], 1):
        earlier = [sample for each in surveys[:number] for sample in each]
        offset = _offset(Recording(tuple(earlier)), survey)
        if offset and offset.is_clear:
            raise SspError(
                f"the frame of {survey.source} disagrees with that of the surveys before it: the "
                f"same fingerprints lie {offset.distance:.1f} m apart, by {offset}; move the older "
                "ones with `ssp align OLD NEW -o MOVED`, or fit them as they are with --keep-poses"
            )


def _offset(one: Recording, other: Recording) -> Offset | None:
    """From the places of one survey to those with the same fingerprints in the other."""
    parts = [
        [sample for sample in each.samples[:: 1 + len(each) // MOST_COMPARED] if sample.scan.bssids]
        for each in (one, other)
    ]
    if not all(parts):
        return None
    both = Recording((*parts[0], *parts[1]))
    steps = abs(np.diff(as_complex(both.positions)))
    steps[len(parts[0]) - 1] = ELSEWHERE
    prints = Fingerprints(both.scans, np.r_[0, steps.cumsum()], 1.0)
    ones, others = np.split(np.arange(len(prints)), np.searchsorted(prints.scan, [len(parts[0])]))
    others = others[:: 1 + len(others) // MOST_TRIED]
    table, floors = prints.table(others, ones), both.floors[prints.scan]
    table[floors[others, None] != floors[ones]] = np.inf
    pairs = prints.scan[np.array([table.argmin(axis=1), others])][:, table.min(axis=1) < 1]
    return find_offset(*both.positions[pairs])


def _replaced(survey: Recording, number: Ints, radius: float) -> Bools:
    """Whether a usable scan with a higher `number` lies within the radius of each."""
    places, replaced = (
        with_floors_apart(survey.positions, survey.floors),
        np.zeros(len(survey), bool),
    )
    sound = {id(sample) for sample in survey.usable()}
    usable = np.array([id(sample) in sound for sample in survey])
    for each in range(number[usable].max()):
        own = (number == each) & ~np.isnan(places[:, 0])
        replaced[own] = KDTree(places[usable & (number > each)]).query(places[own])[0] <= radius
    return replaced
