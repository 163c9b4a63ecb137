"""Writing a recording in the format that the output's name asks for."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.recording import Recording
from ssp_localization.formats.bag import read_bag_poses, write_bag, write_bag_file
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.formats.table import write_table
from ssp_localization.formats.tum import write_stamped_poses, write_tum

Writer = Callable[[Recording, Path], None]


def export(recording: Recording, name: str | Path) -> None:
    writer_for(name)(recording, Path(name))


def writer_for(name: str | Path) -> Writer:
    """Raise unless the name asks for a known format. A pipe or a device gets a table."""
    path = Path(name)
    if writer := next((w for end, w in WRITERS.items() if str(name).lower().endswith(end)), None):
        return writer
    if path.parent == Path("/dev") or path.is_fifo():
        return write_table
    raise SspError(
        f"{name} names no known format; end it in .csv or .csv.gz for a table, .tum for poses, "
        ".mcap or .db3 for a bag, or / for a bag's folder"
    )


def left_out(recording: Recording, writer: Writer) -> list[str]:
    """Notes on what the format has no place for, and users would miss."""
    if writer not in (write_bag, write_bag_file):
        return []
    labels = {
        "floors": (recording.floors != NO_FLOOR).any(),
        "rooms": any(sample.room for sample in recording),
        "the division into runs": len(recording.runs()) > 1,
    }
    return [f"a bag has no place for {what}" for what, is_there in labels.items() if is_there]


def export_bag_poses(bag: Path, path: Path, settings: ReadSettings) -> tuple[int, list[str]]:
    """Write all true poses of a bag as TUM. Return their number, and notes."""
    logs = read_bag_poses(bag, settings, truth=True, odometry=False)
    assert logs.truth
    poses = logs.truth.path()
    write_stamped_poses(poses, path)
    return len(poses), list(logs.notes)


def _write_poses(recording: Recording, path: Path) -> None:
    if not any(sample.pose for sample in recording):
        raise SspError(f"{recording.source} has no positions to write as TUM")
    write_tum([sample.pose for sample in recording], recording, path)


WRITERS: dict[str, Writer] = {
    ".csv": write_table,
    ".csv.gz": write_table,
    ".tum": _write_poses,
    ".mcap": write_bag_file,
    ".db3": write_bag_file,
    "/": write_bag,
}
