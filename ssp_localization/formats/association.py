"""Poses over time, from a bag or a TUM file, and the scans that get none of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose


class PoseLog(NamedTuple):
    name: str  # its topic or file
    frame: str  # empty if unknown
    stamps: Floats  # s, rising: the times of its own poses
    at: Callable[[list[float]], list[Pose | None]]  # interpolates; None where it has no pose

    def path(self, step: float = 0.0) -> list[tuple[float, Pose]]:
        """Its own poses with their times; with `step`, at most one in every so many seconds."""
        slots = self.stamps // step if step else self.stamps
        stamps = self.stamps[np.unique(slots, return_index=True)[1]].tolist()
        return [(stamp, pose) for stamp, pose in zip(stamps, self.at(stamps), strict=True) if pose]


class PoseLogs(NamedTuple):
    """What one file holds. Poses that serve as the truth are never given as odometry too."""

    truth: PoseLog | None
    odometry: PoseLog | None
    notes: tuple[str, ...] = ()


def check_matches(poses: Sequence[Pose | None], source: str, tolerance: float) -> list[str]:
    """Notes on the scans that got no pose from `source`; an error if none got one."""
    missing = poses.count(None)
    rule = f"between two poses of {source} within {tolerance:g} s"
    if missing == len(poses):
        raise SspError(
            f"no scan lies {rule}; check that both use one clock, or raise --pose-tolerance"
        )
    return [f"{missing} of {len(poses)} scans do not lie {rule}"] if missing else []
