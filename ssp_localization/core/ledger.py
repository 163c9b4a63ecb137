"""Which scans a map has learned, so that none is learned twice."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.recording import Recording
from ssp_localization.core.scan import Scan

PERIOD = 30.0  # s; the first scan in each such period is remembered, to recognize its drive
ROUNDING = 1e-3  # s by which a file may have changed a stamp


@dataclass(frozen=True, eq=False)
class Ledger:
    """The time span of each drive, and digests of a few of its scans by which it is known again.

    So a journal that has grown, or a drive that was cut or converted, adds only its new scans.
    """

    marks: Ints  # [mark]: digests
    spans: Floats  # [mark, (first, last)], s: of the drive that each mark belongs to

    def __bool__(self) -> bool:
        return len(self.marks) > 0

    @classmethod
    def of(cls, *recordings: Recording) -> Ledger:
        marks, spans = [np.zeros(0, np.uint64)], [np.zeros((0, 2))]
        for recording in recordings:
            for rows, own in _drives(recording):
                stamps = recording.stamps[rows]
                marks.append(own)
                spans.append(np.tile([stamps.min(), stamps.max()], (len(own), 1)))
        return cls(np.concatenate(marks), np.concatenate(spans))

    def __add__(self, other: Ledger) -> Ledger:
        """A drive that has grown replaces its earlier entry."""
        kept = ~other._covers(self)
        return Ledger(
            np.append(self.marks[kept], other.marks), np.vstack([self.spans[kept], other.spans])
        )

    def knows(self, recording: Recording) -> Bools:
        """[scan]: whether it has been learned."""
        known = np.zeros(len(recording), bool)
        for rows, marks in _drives(recording):
            stamps = recording.stamps[rows]
            for first, last in np.unique(self.spans[np.isin(self.marks, marks)], axis=0):
                known[rows] |= (first - ROUNDING <= stamps) & (stamps <= last + ROUNDING)
        return known

    def includes(self, other: Ledger) -> bool:
        """Whether every drive of the other is wholly in this one."""
        drive = np.unique(other.spans, axis=0, return_inverse=True)[1].ravel()
        return bool(np.bincount(drive, self._covers(other)).all())

    def _covers(self, other: Ledger) -> Bools:
        """[other's mark]: whether this has that mark, in a drive that is at least as long."""
        if not self:
            return np.zeros(len(other.marks), bool)
        order = np.lexsort((-np.ptp(self.spans, axis=1), self.marks))
        found = order.take(np.searchsorted(self.marks[order], other.marks), mode="clip")
        first, last = (self.spans[found] - other.spans).T
        return (self.marks[found] == other.marks) & (first <= ROUNDING) & (last >= -ROUNDING)


EMPTY_LEDGER = Ledger(np.zeros(0, np.uint64), np.zeros((0, 2)))


def _drives(recording: Recording) -> Iterator[tuple[Ints, Ints]]:
    """The rows of each run and device, and their marks."""
    drives = defaultdict[tuple[str, str], list[int]](list)
    for row in np.flatnonzero(np.isfinite(recording.stamps)).tolist():
        sample = recording.samples[row]
        drives[sample.run, sample.scan.device].append(row)
    for rows in map(np.array, drives.values()):
        firsts = np.unique(recording.stamps[rows] // PERIOD, return_index=True)[1]
        scans = (recording.samples[row].scan for row in rows[firsts].tolist())
        yield rows, np.frombuffer(b"".join(map(_digest, scans)), "<u8")


def _digest(scan: Scan) -> bytes:
    """Of what every file format keeps of a scan."""
    values = np.sort(np.round([*np.ravel(scan.rssi), *getattr(scan, "ranges", {}).values()]))
    stamp = np.float64(round(scan.stamp, 2))
    content = np.append(stamp, values).astype("<f8") + 0.0  # without -0.0
    return hashlib.blake2b(content.tobytes(), digest_size=8).digest()
