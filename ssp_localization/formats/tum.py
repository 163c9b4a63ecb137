"""TUM trajectories, as evo reads and writes them: `time x y z qx qy qz qw` a line."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose, Trajectory, yaw_of_quaternion
from ssp_localization.core.recording import Recording, end_to_end
from ssp_localization.formats.association import PoseLog
from ssp_localization.formats.atomic import atomic_write, head
from ssp_localization.formats.messages import is_rotation
from ssp_localization.formats.table.cells import epoch_seconds


def is_tum(path: Path) -> bool:
    return path.suffix.lower() == ".tum"


def starts_as_tum(path: Path) -> bool:
    """Whether the first line that is no comment has eight numbers, with spaces between."""
    text = re.sub("#.*", "", head(path).decode("utf-8-sig", errors="replace"))
    return re.match(r"\s*([-+.\deE]+[ \t]+){7}[-+.\deE]+\s", text + "\n") is not None


def read_tum(path: Path, tolerance: float) -> PoseLog:
    """It interpolates between poses that are within `tolerance` seconds."""
    trajectory, poses = Trajectory(), sorted(read_stamped_poses(path))
    for stamp, pose in poses:
        trajectory.add(stamp, pose)

    def at(stamps: list[float]) -> list[Pose | None]:
        return [trajectory.at(stamp, tolerance) for stamp in stamps]

    return PoseLog(str(path), "", np.array([stamp for stamp, _ in poses]), at)


def read_stamped_poses(path: Path) -> list[tuple[float, Pose]]:
    """In the file's order."""
    poses = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if words := line.partition("#")[0].split():
                poses.append(_stamped_pose(words, f"{path}, line {number}"))
    if not poses:
        raise SspError(f"{path} holds no poses")
    return poses


def write_tum(
    poses: Sequence[Pose | None], run: Recording, path: Path, zeros: str = "0.0 0.0 0.0"
) -> None:
    """One pose or None for each of the run's scans. An unknown yaw is written as 0."""
    stamps = end_to_end(run.stamps, (sample.run for sample in run))
    write_stamped_poses(zip(stamps.tolist(), poses, strict=True), path, zeros)


def write_stamped_poses(
    poses: Iterable[tuple[float, Pose | None]], path: Path, zeros: str = "0.0 0.0 0.0"
) -> None:
    with atomic_write(path) as file:
        for stamp, pose in poses:
            if pose and math.isfinite(stamp):
                half = 0.0 if math.isnan(pose.yaw) else pose.yaw / 2
                line = f"{stamp} {pose.x} {pose.y} {zeros} {math.sin(half)} {math.cos(half)}\n"
                file.write(line.encode())


def _stamped_pose(words: list[str], place: str) -> tuple[float, Pose]:
    try:
        stamp, x, y, _, qx, qy, qz, qw = values = [float(word) for word in words]
    except ValueError:
        raise SspError(f"{place}: expected `time x y z qx qy qz qw`, with spaces between") from None
    if not all(map(math.isfinite, values)):
        raise SspError(f"{place}: the pose holds NaN or infinity; remove the line")
    yaw = yaw_of_quaternion(qx, qy, qz, qw) if is_rotation(qx, qy, qz, qw) else math.nan
    try:
        return epoch_seconds(stamp), Pose(x, y, yaw)
    except SspError as error:
        raise SspError(f"{place}: {error}") from None
