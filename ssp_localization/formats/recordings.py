"""A SURVEY or a RUN, whatever its format."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR, is_odometry_frame
from ssp_localization.core.recording import Recording
from ssp_localization.formats.atomic import head
from ssp_localization.formats.bag import NoScansError, is_bag, read_bag
from ssp_localization.formats.joining import with_pose_files
from ssp_localization.formats.map_file import is_map
from ssp_localization.formats.scan_lines import is_scan_lines, read_scan_lines
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.formats.survey_file import is_survey, read_survey
from ssp_localization.sources.capture import is_capture

_CAPTURES = (".pcap", ".pcapng", ".cap")


def read_recording(
    path: str | Path, settings: ReadSettings | None = None, *, truth: bool = True
) -> Recording:
    """Read a survey file, table, bag, capture or `ssp scan` output; without `truth`, no poses."""
    path, settings = Path(path), settings or ReadSettings()
    try:
        recording = _of_device(_read(path, settings, truth), settings.device)
        recording = with_pose_files(recording, settings, truth)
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
            "use a separate command for each kind"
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
        if settings.odometry_file and settings.odom_topic:  # the topic is one of that file
            settings = replace(settings, odom_topic="none")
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


def _of_device(recording: Recording, device: str) -> Recording:
    """`device` names one receiver, or a carrier with all of its receivers."""
    known = ", ".join(sorted({repr(scan.device) for scan in recording.scans})[:20])
    if not device:
        if all(len({scan.carrier for scan in run.scans}) == 1 for run in recording.runs()):
            return recording
        note = f"it has scans of the devices {known}; --device chooses one"
        return replace(recording, notes=(*recording.notes, note))
    rows = [row for row, s in enumerate(recording.scans) if device in (s.device, s.carrier)]
    if not rows:
        raise SspError(f"{recording.source} has no scans of the device {device!r}, only of {known}")
    return recording.select(rows)
