"""Access points: their names, and their place as the columns of a matrix of levels."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, repeat
from typing import Any, NamedTuple, Protocol

import numpy as np

from ssp_localization.core.arrays import Floats, Ints

UNHEARD_DBM = -100.0  # what the paper's models and the baselines put for a silent access point
ADDRESS = r"[0-9A-Fa-f]{2}(?:[:-][0-9A-Fa-f]{2}){5}"  # a BSSID in text
BLUETOOTH = "ble:"  # begins the name of a Bluetooth beacon, which stands in the place of a BSSID


@lru_cache(maxsize=16384)
def normalize_bssid(text: str) -> str:
    """Give `aa:bb:cc:dd:ee:ff` for any spelling of an address, and other names in lower case."""
    name = text.strip().lower()
    if re.fullmatch(ADDRESS.replace("[:-]", "[:-]?"), name):
        return ":".join(re.findall("[0-9a-f]{2}", name))
    return name


class LinkKey(NamedTuple):
    """Whose CSI it is, and its shape."""

    transmitter: str
    subcarriers: int
    antennas: int

    @property
    def shape(self) -> str:
        return f"{self.subcarriers} subcarriers on {self.antennas} antennas"

    def matches(self, other: LinkKey) -> bool:
        """Whether the two can be compared. An unnamed transmitter may be any."""
        unnamed = not (self.transmitter and other.transmitter)
        return self[1:] == other[1:] and (unnamed or self.transmitter == other.transmitter)


class Heard(Protocol):
    """The part of a scan that says who was heard, and how strongly."""

    @property
    def bssids(self) -> tuple[str, ...]: ...

    @property
    def rssi(self) -> Floats: ...

    @property
    def link_keys(self) -> tuple[LinkKey, ...]: ...


@dataclass(frozen=True, eq=False)
class AccessPoints:
    bssids: tuple[str, ...]  # sorted, so that the order of a file's columns cannot matter
    links: tuple[LinkKey, ...] = ()  # of CSI, likewise

    @classmethod
    def heard_in(cls, scans: Iterable[Heard]) -> AccessPoints:
        bssids: set[str] = set()
        links: set[LinkKey] = set()
        for scan in scans:
            bssids.update(scan.bssids)
            links.update(scan.link_keys)
        return cls(tuple(sorted(bssids)), tuple(sorted(links)))

    def __len__(self) -> int:
        return len(self.bssids)

    @cached_property
    def column_of(self) -> dict[str, int]:
        return {bssid: column for column, bssid in enumerate(self.bssids)}

    def columns(self, bssids: Iterable[str]) -> Ints:
        """-1 for an unknown one."""
        return np.fromiter(map(self.column_of.get, bssids, repeat(-1)), int)

    def known(self, scan: Heard) -> tuple[Ints, Floats]:
        """The rising columns of the scan's known access points, and their levels in dBm."""
        columns = self.columns(scan.bssids)
        order = columns.argsort()[np.count_nonzero(columns < 0) :]
        return columns[order], scan.rssi[order]

    def levels(self, scans: Sequence[Heard], unheard: float = UNHEARD_DBM) -> Floats:
        """[scan, access point] in dBm."""
        matrix = np.full((len(scans), len(self) + 1), unheard, np.float32)
        for row, scan in enumerate(scans):
            matrix[row].put(self.columns(scan.bssids), scan.rssi)
        return np.ascontiguousarray(matrix[:, :-1])  # the last column took the unknown ones


class Readings(NamedTuple):
    """The readings of many RSSI scans as one flat list, by scan and then by rising column."""

    access_points: AccessPoints
    starts: Ints  # [scan + 1]: where each scan's readings begin
    scan: Ints  # [reading]
    column: Ints  # [reading]
    level: Floats  # [reading], dBm

    @classmethod
    def of(cls, scans: Sequence[Heard]) -> Readings:
        access_points, sizes = AccessPoints.heard_in(scans), [len(scan.bssids) for scan in scans]
        column = access_points.columns(chain.from_iterable(scan.bssids for scan in scans))
        row = np.repeat(np.arange(len(scans), dtype=np.int32), sizes)
        order = np.argsort(row * np.int64(len(access_points)) + column, kind="stable")
        level = np.concatenate([scan.rssi for scan in scans], dtype=np.float32)[order]
        return cls(access_points, np.cumsum([0, *sizes]), row, column[order].astype("i4"), level)

    def matrix(self, values: Floats) -> Any:
        """A value for each reading, as a sparse [scan, access point]."""
        from scipy import sparse

        shape = len(self.starts) - 1, len(self.access_points)
        return sparse.csr_matrix((values, self.column, self.starts), shape)
