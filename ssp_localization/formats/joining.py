"""Giving a recording the true poses and the odometry that were logged in other files."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.formats.association import PoseLog, PoseLogs, check_matches
from ssp_localization.formats.bag import is_bag, read_bag_poses
from ssp_localization.formats.clock_offset import ClockOffset, find_offset
from ssp_localization.formats.matching import runs_overlap
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.formats.tum import read_tum

# s. Scanners hand over their lists up to this late, so a smaller offset need not be the clock's.
SCANNER_DELAY = 10.0
PATH_STEP = 0.5  # s between the poses that an offset is fitted to

_CORRECTED = "this is corrected, and --clock-offset overrides it"


def with_pose_files(recording: Recording, settings: ReadSettings, truth: bool) -> Recording:
    """Apply `truth_file`, if `truth` is wanted, and `odometry_file`."""
    truth_path = Path(settings.truth_file) if truth and settings.truth_file else None
    odometry_path = Path(settings.odometry_file) if settings.odometry_file else None
    if truth_path and odometry_path and truth_path.samefile(odometry_path):
        return _joined(recording, truth_path, settings, truth=True, odometry=True)
    if truth_path:
        recording = _joined(recording, truth_path, settings, truth=True, odometry=False)
    if odometry_path:
        recording = _joined(recording, odometry_path, settings, truth=False, odometry=True)
    return recording


def _joined(
    recording: Recording, path: Path, settings: ReadSettings, truth: bool, odometry: bool
) -> Recording:
    if runs_overlap(recording):
        raise SspError(
            f"the runs of {recording.source} overlap in time, so {path} cannot tell them apart; "
            "give one run at a time"
        )
    logs = _read(path, settings, truth, odometry)
    notes = [f"{path}: {note}" for note in logs.notes]
    main = logs.truth or logs.odometry
    assert main
    if (offset := settings.fixed_clock_offset) is None:
        offset = _clock_offset(recording, main, path, notes)
    stamps, samples = (recording.stamps + offset).tolist(), recording.samples

    def with_poses(log: PoseLog) -> Iterator[tuple[Sample, Pose | None]]:
        poses = log.at(stamps)
        notes.extend(check_matches(poses, log.name, settings.pose_tolerance))
        return zip(samples, poses, strict=True)

    if logs.truth:
        samples = tuple(sample._replace(pose=pose) for sample, pose in with_poses(logs.truth))
    if logs.odometry:
        samples = tuple(
            sample._replace(odometry=pose) for sample, pose in with_poses(logs.odometry)
        )
    frame = logs.truth.frame if logs.truth else recording.frame
    return replace(recording, samples=samples, frame=frame, notes=(*recording.notes, *notes))


def _read(path: Path, settings: ReadSettings, truth: bool, odometry: bool) -> PoseLogs:
    if is_bag(path):
        return read_bag_poses(path, settings, truth=truth, odometry=odometry)
    log = read_tum(path, settings.pose_tolerance)
    if not truth:
        if invalid := [stamp for stamp, pose in log.path() if math.isnan(pose.yaw)]:
            raise SspError(
                f"{path}: the quaternion at {invalid[0]} s does not have length 1, "
                "and odometry needs a valid orientation"
            )
        return PoseLogs(None, log)
    return PoseLogs(log, None, ("it is the truth, so it is not used as odometry too",) * odometry)


def _clock_offset(recording: Recording, log: PoseLog, path: Path, notes: list[str]) -> float:
    """The offset to use. One that is too uncertain to use is named instead."""
    rows = np.array([(time, pose.x, pose.y) for time, pose in log.path(PATH_STEP)]).reshape(-1, 3)
    found = find_offset(recording.scans, rows[:, 0], rows[:, 1:])
    stamps = recording.stamps
    overlaps = ((stamps >= log.stamps[0]) & (stamps <= log.stamps[-1])).any()
    if found and found.time_zone is not None:
        if zone := found.time_zone:
            notes.append(f"{_clock(path, zone)}, as in another time zone; {_CORRECTED}")
        if found.error > SCANNER_DELAY:
            notes.append(
                f"this path would hide a clock offset of up to {found.error:.0f} s; "
                "if you know of one, give --clock-offset"
            )
        return zone
    is_certain = found and found.is_needed and found.error <= SCANNER_DELAY
    if found and is_certain and (abs(found.best) > SCANNER_DELAY or not overlaps):
        notes.append(f"{_clock(path, found.best)}, {_give_or_take(found)}; {_CORRECTED}")
        return found.best
    if not overlaps:
        raise SspError(_apart(recording, log, path, found))
    if found and found.is_needed and abs(found.best) > SCANNER_DELAY + found.error:
        raise SspError(
            f"{_clock(path, found.best)}, {_give_or_take(found)}, which is too uncertain to "
            f"correct; give the exact offset, or this guess, as --clock-offset {found.best:.1f}"
        )
    if found:
        notes.append(
            f"the scans fit the poses better if {_clock(path, found.best)}, "
            f"{_give_or_take(found)}; --clock-offset {found.best:.1f} corrects that"
        )
    return 0.0


def _clock(path: Path, offset: float) -> str:
    side = "ahead of" if offset > 0 else "behind"
    return f"the clock of {path} is {abs(offset):.1f} s {side} the scans'"


def _give_or_take(found: ClockOffset) -> str:
    return f"give or take {max(found.error, 1):.0f} s"


def _apart(recording: Recording, log: PoseLog, path: Path, found: ClockOffset | None) -> str:
    first, last = np.nanmin(recording.stamps), np.nanmax(recording.stamps)
    guess = (
        f"{found.best:.1f} fits best, {_give_or_take(found)}"
        if found
        else f"{log.stamps[0] - first:.1f} would make both start together"
    )
    return (
        f"the scans of {recording.source} run from {first:.1f} to {last:.1f} s, but the poses of "
        f"{path} from {log.stamps[0]:.1f} to {log.stamps[-1]:.1f} s; if they are of one drive, "
        f"give the seconds to add to the scans' times as --clock-offset ({guess})"
    )
