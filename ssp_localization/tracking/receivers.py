"""Which of a carrier's receivers to believe when they disagree."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import NamedTuple

MEMORY = 10  # scans over which a receiver's fault is averaged
SILENT = 15.0  # s after its latest scan at which a receiver no longer counts
INCUMBENT = 0.6  # the odds that the receiver which began the track, not another, is at fault
FAULTY = 3.0  # times their usual errors: how far apart two receivers are if one is at fault
SCALE = 0.4  # the square of the density's scale on each axis, over that of its mean error
REPAIR = 0.03  # the least chance that a scan is sound, so that the odds stay finite
NEWS = 0.3  # the share of a comparison that is new, since the errors of both persist
CONFLICTS = -6.0, 60.0  # the limits of the log odds, so that a fault can begin and can end


class Sighting(NamedTuple):
    """Where one scan alone puts the carrier."""

    innovation: complex  # m from where the track expected it
    floor: int
    error: float  # m, the usual one of its sensor


class Record(NamedTuple):
    """Of one sensor of one receiver."""

    sensor: int
    stamp: float  # s, of its latest scan
    scans: int  # so far, up to MEMORY
    fault: float  # a running mean of the probability that its scans do not fit the map anywhere
    sighting: Sighting | None  # None while it is the only receiver
    conflicts: Mapping[Hashable, float]  # the log odds that it contradicts each earlier receiver


class Receivers(NamedTuple):
    records: Mapping[Hashable, Record]  # of those heard lately, in the order of their first scans

    def heard(
        self, name: Hashable, sensor: int, stamp: float, fault: float, sighting: Sighting | None
    ) -> Receivers:
        """Compare a scan with those of the other receivers.

        Comparing it with the track would not do, since a precise sensor can draw the track along.
        """
        records = {n: record for n, record in self.records.items() if stamp - record.stamp < SILENT}
        own = records.setdefault(name, Record(sensor, stamp, 0, 0.0, sighting, {}))
        conflicts, (least, most) = {}, CONFLICTS
        for other, record in records.items():
            if other == name:
                break
            theirs = record.sighting
            news = NEWS * _log_odds_of_conflict(sighting, theirs) if sighting and theirs else 0
            conflicts[other] = min(max(own.conflicts.get(other, 0.0) + news, least), most)
        scans = min(own.scans + 1, MEMORY)
        fault = own.fault + (fault - own.fault) / scans
        records[name] = Record(sensor, stamp, scans, fault, sighting, conflicts)
        return Receivers(records)

    def fault_odds(self) -> dict[Hashable, float]:
        """The odds that each contradicts the one that fits the map best, which is believed."""
        records, first = self.records, next(iter(self.records))
        if len(records) == 1:
            return {first: 0.0}
        best = min(records, key=lambda n: records[n].fault * (INCUMBENT if n == first else 1))
        return {
            name: math.exp(own.conflicts.get(best, records[best].conflicts.get(name, -math.inf)))
            + max(own.fault - records[best].fault, 0) / (1 - own.fault + REPAIR)
            for name, own in records.items()
        }


def _log_odds_of_conflict(first: Sighting, second: Sighting) -> float:
    """Either way their difference has Student's density in the plane, with 4 degrees of freedom."""
    apart = abs(first.innovation - second.innovation) if first.floor == second.floor else 1e6
    squared = apart**2 / (SCALE * (first.error**2 + second.error**2))
    return 3 * math.log((4 + squared) / (4 + squared / FAULTY**2)) - 2 * math.log(FAULTY)
