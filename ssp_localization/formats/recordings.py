"""A SURVEY or a RUN, whatever its format."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR, is_odometry_frame
from ssp_localization.core.recording import Recording
from ssp_localization.formats.association import check_matches
from ssp_localization.formats.atomic import head
from ssp_localization.formats.bag import NoScansError, is_bag, read_bag
from ssp_localization.formats.map_file import is_map
from ssp_localization.formats.matching import runs_overlap
from ssp_localization.formats.scan_lines import is_scan_lines, read_scan_lines
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.formats.survey_file import is_survey, read_survey
from ssp_localization.formats.table import write_table
from ssp_localization.formats.tum import is_tum, read_tum, write_tum
from ssp_localization.sources.capture import is_capture

_CAPTURES = (".pcap", ".pcapng", ".cap")


def read_recording(
    path: str | Path, settings: ReadSettings | None = None, *, truth: bool = True
) -> Recording:
    """Read a survey file, a table, a bag or `ssp scan` output; without `truth`, no poses."""
    path, settings = Path(path), settings or ReadSettings()
    try:
        recording = _of_device(_read(path, settings, truth), settings.device)
        if truth and settings.truth_file:
            recording = _with_tum(recording, Path(settings.truth_file), settings.pose_tolerance)
    except OSError as error:
        raise SspError(
            f"cannot read {error.filename or path}: {error.strerror or error}"
        ) from error
    return recording


def join_runs(recordings: Sequence[Recording]) -> Recording:
    """One after another. Of several, each run is named after its file, so that none merge."""
    first, *others = recordings
    if not others:
        return first
    frames = {each.frame: each.source for each in recordings if each.frame}
    if len(frames) > 1:
        named = " and ".join(f"{source} in {frame!r}" for frame, source in frames.items())
        raise SspError(f"the runs have their poses in different frames: {named}")
    if len({each.at_antenna for each in recordings}) > 1:
        raise SspError(
            "a survey file holds the antenna's poses, and other runs the base's; "
            "give the two kinds apart"
        )
    samples = tuple(
        sample._replace(run=f"{each.source}:{sample.run}" if sample.run else each.source)
        for each in recordings
        for sample in each
    )
    return Recording(
        samples,
        next(iter(frames), ""),
        ", ".join(each.source for each in recordings),
        tuple(f"{each.source}: {note}" for each in recordings for note in each.notes),
        first.at_antenna,
    )


def export(recording: Recording, path: str | Path) -> None:
    """Write a scan table or, if the name ends in .tum, the true poses."""
    if not is_tum(Path(path)):
        write_table(recording, path)
    elif any(sample.pose for sample in recording):
        write_tum([sample.pose for sample in recording], recording, Path(path))
    else:
        raise SspError(f"{recording.source} has no positions to write as TUM")


def _read(path: Path, settings: ReadSettings, truth: bool) -> Recording:
    if path.is_file() and is_survey(path):
        survey = read_survey(path)
        if truth:
            return survey
        blind = (sample._replace(pose=None, floor=NO_FLOOR, room="") for sample in survey)
        return replace(survey, samples=tuple(blind))
    if folders := _survey_bags(path):
        return _read_survey_bags(folders, settings, truth)
    if is_bag(path):
        return read_bag(path, settings, truth=truth and not settings.truth_file)
    if path.is_file() and is_map(path):
        raise SspError(f"{path} is a radio map, not scans; give a survey, a table or a bag here")
    if path.is_file() and (path.suffix.lower() in _CAPTURES or is_capture(head(path))):
        from ssp_localization.formats.captures import read_capture  # dpkt may be missing

        return read_capture(path)
    if path.is_file() and is_scan_lines(path):
        return read_scan_lines(path)
    from ssp_localization.formats.table.reader import read_table  # pandas is slow to import

    return read_table(path, settings, truth=truth)


def _survey_bags(path: Path) -> list[Path]:
    """The bags that survey.launch.py has recorded into this folder, oldest first."""
    is_own_bag = (path / "metadata.yaml").exists()
    return [] if is_own_bag else sorted(filter(Path.is_dir, path.glob("survey-*")))


def _read_survey_bags(folders: list[Path], settings: ReadSettings, truth: bool) -> Recording:
    recordings, empty = [], []
    for folder in folders:
        try:
            recordings.append(_read(folder, settings, truth))
        except NoScansError as error:  # a launch that was ended at once
            empty.append(str(error))
    if not recordings:
        raise SspError(empty[0])
    if len(recordings) > 1 and (drifting := [r for r in recordings if is_odometry_frame(r.frame)]):
        raise SspError(
            f"{drifting[0].source} has only odometry, whose frame no other bag shares; name one bag"
        )
    joined = join_runs(recordings)
    return replace(joined, source=str(folders[0].parent), notes=(*empty, *joined.notes))


def _with_tum(recording: Recording, path: Path, tolerance: float) -> Recording:
    if runs_overlap(recording):
        raise SspError(
            f"the runs of {recording.source} overlap in time, so {path} cannot tell them apart; "
            "give one run at a time"
        )
    trajectory = read_tum(path)
    poses = [trajectory.at(stamp, tolerance) for stamp in recording.stamps.tolist()]
    notes = check_matches(poses, str(path), tolerance)
    samples = tuple(s._replace(pose=pose) for s, pose in zip(recording, poses, strict=True))
    return replace(recording, samples=samples, frame="", notes=(*recording.notes, *notes))


def _of_device(recording: Recording, device: str) -> Recording:
    devices = [scan.device for scan in recording.scans]
    known = ", ".join(sorted(map(repr, set(devices)))[:20])
    if not device:
        if all(len({scan.device for scan in run.scans}) == 1 for run in recording.runs()):
            return recording
        note = f"it has scans of the devices {known}; --device chooses one"
        return replace(recording, notes=(*recording.notes, note))
    if device not in devices:
        raise SspError(f"{recording.source} has no scans of the device {device!r}, only of {known}")
    return recording.select(row for row, name in enumerate(devices) if name == device)
