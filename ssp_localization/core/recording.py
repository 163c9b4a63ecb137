"""Scans with what is known about where they were taken: a survey, or a run to locate."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.scan import Scan


class Sample(NamedTuple):
    """One scan and its circumstances."""

    scan: Scan
    pose: Pose | None = None  # the truth, in the recording's frame
    floor: int = NO_FLOOR
    odometry: Pose | None = None  # in the odometry's own frame
    run: str = ""  # a new name starts a new track
    room: str = ""  # the truth; empty if unlabelled


@dataclass(frozen=True, eq=False)
class Recording:
    """Samples in the order of their source."""

    samples: tuple[Sample, ...]
    frame: str = ""  # of the poses; empty where the source names none
    source: str = "the recording"  # what messages call it, usually a path
    notes: tuple[str, ...] = ()  # what the reader left out or assumed, for the user
    at_antenna: bool = False  # poses and odometry are the antenna's, as the survey node stores them

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    @property
    def scans(self) -> list[Scan]:
        return [sample.scan for sample in self]

    @cached_property
    def kind(self) -> str:
        kinds = {sample.scan.kind for sample in self}
        if not kinds:
            raise SspError(f"{self.source} holds no scans")
        if len(kinds) > 1:
            raise SspError(
                f"{self.source} mixes {' and '.join(sorted(kinds)[::-1])} scans; keep one kind"
            )
        return kinds.pop()

    @cached_property
    def stamps(self) -> Floats:
        return np.array([sample.scan.stamp for sample in self], float)

    @cached_property
    def positions(self) -> Floats:
        """[sample, (x, y)] in metres, NaN where there is no pose."""
        rows = [sample.pose[:2] if sample.pose else (math.nan, math.nan) for sample in self]
        return np.array(rows, float).reshape(-1, 2)

    @cached_property
    def floors(self) -> Ints:
        return np.array([sample.floor for sample in self], int)

    def select(self, rows: Iterable[int]) -> Recording:
        return replace(self, samples=tuple(self.samples[row] for row in rows))

    def usable(self) -> Recording:
        """The samples that a survey can use: those with a pose and a sound scan."""
        if not any(sample.pose for sample in self):
            raise SspError(f"{self.source} has no positions; a survey needs x and y for its scans")
        usable = self.select(row for row, s in enumerate(self) if s.pose and not s.scan.fault())
        if not usable.samples:
            fault = next(sample.scan.fault() for sample in self if sample.pose)
            raise SspError(
                f"{self.source} has no scan with both a position and valid readings; "
                f"in the first, {fault}"
            )
        if len(set((usable.floors == NO_FLOOR).tolist())) > 1:
            raise SspError(f"{self.source} gives a floor for only some scans; give one for all")
        return usable

    def of_commonest_shape(self) -> Recording:
        """What can be compared: a card may switch antennas off for a while."""
        pairs = zip(self, self.samples[0].scan.comparable(self.scans), strict=True)
        samples = (s if scan is s.scan else s._replace(scan=scan) for s, scan in pairs if scan)
        return replace(self, samples=tuple(samples))

    def at_base(self, antenna: Pose) -> Recording:
        """With the poses and odometry of the robot's base, if they were those of its antenna."""
        if not (self.at_antenna and any(antenna)):
            return self
        back = antenna.inverse()
        samples = tuple(
            s._replace(
                pose=s.pose and s.pose.carrying(back),
                odometry=s.odometry and s.odometry.carrying(back),
            )
            for s in self
        )
        return replace(self, samples=samples, at_antenna=False)

    def runs(self) -> list[Recording]:
        """Split wherever the run's name changes."""
        groups = groupby(self, key=lambda sample: sample.run)
        return [replace(self, samples=tuple(samples)) for _, samples in groups]


def end_to_end(stamps: Iterable[float], runs: Iterable[str], pause: float = 60.0) -> Floats:
    """The stamps, with each run that starts before the previous one ends moved behind it."""
    moved, shift, end, current = [], 0.0, -math.inf, None
    for stamp, run in zip(stamps, runs, strict=True):
        if run != current and math.isfinite(stamp):
            current = run
            shift = math.ceil(end + pause - stamp) if stamp <= end else 0.0
        moved.append(stamp + shift)
        end = max(end, stamp + shift)
    return np.array(moved, float)
