"""Which of a carrier's receivers to believe when they disagree."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import NamedTuple

MEMORY = 10  # scans over which a receiver's record is averaged
SILENT = 15.0  # s after its latest scan at which a receiver no longer counts
PROBATION = 0.5  # the probability that a receiver which joins a track contradicts it
REPAIR = 0.03  # the least chance that a scan is sound, so that a receiver can regain trust


class Record(NamedTuple):
    """Of one sensor of one receiver."""

    sensor: int
    stamp: float  # s, of its latest scan
    scans: int  # so far, up to MEMORY
    fault: float  # a running mean of the probability that its scans do not fit the map anywhere
    outliers: float  # likewise, that they fit the map but not the track


class Receivers(NamedTuple):
    records: Mapping[Hashable, Record]  # of those heard lately, in the order of their first scans

    def heard(self, name: Hashable, sensor: int, stamp: float, fault: float) -> Receivers:
        records = {n: record for n, record in self.records.items() if stamp - record.stamp < SILENT}
        new = Record(sensor, stamp, 0, 0.0, PROBATION if records else 0.0)
        _, _, scans, usual, outliers = records.get(name, new)
        scans = min(scans + 1, MEMORY)
        records[name] = Record(sensor, stamp, scans, usual + (fault - usual) / scans, outliers)
        return Receivers(records)

    def judged(self, name: Hashable, outlier: float) -> Receivers:
        """Given the probability that its latest scan contradicted the track."""
        own = self.records[name]
        outliers = own.outliers + (outlier - own.outliers) / min(own.scans + 1, MEMORY)
        return Receivers({**self.records, name: Record(*own[:-1], outliers)})

    def fault_odds(self) -> dict[Hashable, float]:
        """The odds that each is at fault. They are 0 for the least suspect, which is believed.

        Where two that both fit the map disagree, the one that began the track is followed.
        """
        suspicions = {
            name: own.fault + (1 - own.fault) * own.outliers * (1 if rank else 0.5)
            for rank, (name, own) in enumerate(self.records.items())
        }
        least = min(suspicions.values())
        return {name: (own - least) / (1 - own + REPAIR) for name, own in suspicions.items()}
