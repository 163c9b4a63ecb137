"""The CSI of one span of time, transmitter by transmitter."""

from __future__ import annotations

import io
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.scan.access_points import AccessPoints, LinkKey, normalize_bssid
from ssp_localization.core.scan.base import NewMessage, Rows, Scan, Table

MAX_LINKS = 32  # in a scan


class Link(NamedTuple):
    """The paper's H x W image (equation 9): H packets of one transmitter's first stream."""

    amplitude: Floats  # [packet, subcarrier, receive antenna], the square root of the SNR
    phase: Floats  # rad, shaped like amplitude
    rssi: Floats  # dBm, one a packet
    transmitter: str = ""  # its address, if the receiver says

    @property
    def key(self) -> LinkKey:
        return LinkKey(self.transmitter, *self.amplitude.shape[1:])

    def check(self) -> None:
        shape = self.amplitude.shape
        if len(shape) != 3 or self.phase.shape != shape or self.rssi.shape != shape[:1]:
            raise SspError("the CSI amplitudes, phases and levels do not match in shape")
        if not all(np.isfinite(part).all() for part in (self.amplitude, self.phase, self.rssi)):
            raise SspError("the CSI holds NaN or infinity")
        if not self.amplitude.any():
            raise SspError("the CSI is empty")


_NO_LINK = Link(np.zeros((0, 0, 0)), np.zeros((0, 0, 0)), np.zeros(0))


@dataclass(frozen=True, eq=False)
class CsiScan(Scan):
    """Its arrays are those of its first link. `others` are the links heard meanwhile."""

    kind = "CSI"
    default_model = "biloc"
    topic, message, full_message = "wifi/csi", "CsiFrame", "CsiLinks"
    tables = (
        Table(
            "csi",
            "amplitude BLOB NOT NULL, phase BLOB NOT NULL, rssi BLOB NOT NULL, "
            "transmitter TEXT NOT NULL, number INTEGER NOT NULL",
            "number",
        ),
    )

    amplitude: Floats
    phase: Floats
    rssi: Floats
    device: str = ""
    transmitter: str = ""
    others: tuple[Link, ...] = ()

    @classmethod
    def from_links(cls, stamp: float, links: Iterable[Link], device: str = "") -> CsiScan:
        (amplitude, phase, rssi, transmitter), *others = list(links) or [_NO_LINK]
        return cls(stamp, amplitude, phase, rssi, device, transmitter, tuple(others))

    @property
    def links(self) -> tuple[Link, ...]:
        return Link(self.amplitude, self.phase, self.rssi, self.transmitter), *self.others

    @property
    def link_keys(self) -> tuple[LinkKey, ...]:
        return tuple(link.key for link in self.links)

    def link(self, key: LinkKey) -> Link | None:
        """The first that can be compared with `key`."""
        return next((link for link in self.links if link.key.matches(key)), None)

    @property
    def bssids(self) -> tuple[str, ...]:
        return ()

    def check(self) -> None:
        super().check()
        if len(self.links) > MAX_LINKS:
            raise SspError(f"the scan has {len(self.links)} links; the limit is {MAX_LINKS}")
        for link in self.links:
            link.check()

    def keeping(self, admits: Callable[[str], bool]) -> CsiScan:
        kept = (link for link in self.links if not link.transmitter or admits(link.transmitter))
        return self.from_links(self.stamp, kept, self.device)

    @property
    def shape(self) -> str:
        return self.link_keys[0].shape

    @classmethod
    def comparable(cls, scans: Sequence[Any]) -> list[Scan | None]:
        """Each transmitter keeps its commonest shape.

        Unnamed links count as the only named transmitter's. Among several they are nobody's.
        """
        names = {key.transmitter for scan in scans for key in scan.link_keys} - {""}
        unnamed = next(iter(names)) if len(names) == 1 else ""
        heard = [
            [link._replace(transmitter=link.transmitter or unnamed) for link in scan.links]
            for scan in scans
        ]
        counts = Counter(link.key for links in heard for link in links)
        commonest = {key.transmitter: key for key, _ in reversed(counts.most_common())}
        keys = {commonest[name] for name in names or {""}}
        kept = ([link for link in links if link.key in keys] for links in heard)
        return [
            cls.from_links(scan.stamp, links, scan.device) if links else None
            for scan, links in zip(scans, kept, strict=True)
        ]

    def vector(self, access_points: AccessPoints) -> Floats:
        parts = [
            link.amplitude.mean(axis=0, dtype=float).ravel()
            if (link := self.link(key))
            else np.zeros(key.subcarriers * key.antennas)
            for key in access_points.links or self.link_keys
        ]
        return np.concatenate(parts)

    @property
    def needs_full_message(self) -> bool:
        return bool(self.transmitter or self.others)

    def message_fields(self, new: NewMessage) -> dict[str, Any]:
        return _fields(self.links[0])

    def full_message_fields(self, new: NewMessage) -> dict[str, Any]:
        links = [new("CsiLink", transmitter=k.transmitter, **_fields(k)) for k in self.links]
        return {"links": links}

    @classmethod
    def from_message(cls, stamp: float, message: Any) -> CsiScan:
        links = map(_from_fields, getattr(message, "links", [message]))
        return cls.from_links(stamp, links, message.device)

    def rows(self) -> tuple[Rows, ...]:
        links = enumerate(self.links)
        return ([(*map(_to_blob, link[:3]), link.transmitter, number) for number, link in links],)

    @classmethod
    def from_rows(cls, stamp: float, device: str, *tables: Rows) -> CsiScan:
        links = (Link._make([*map(_from_blob, row[:3]), row[3]]) for row in tables[0])
        return cls.from_links(stamp, links, device)


def _fields(link: Link) -> dict[str, Any]:
    arrays = {"rssi": link.rssi, "amplitude": link.amplitude, "phase": link.phase}
    flat = {name: array.astype(np.float32).ravel() for name, array in arrays.items()}
    return {"subcarriers": link.key.subcarriers, "antennas": link.key.antennas, **flat}


def _from_fields(message: Any) -> Link:
    shape = (len(message.rssi), message.subcarriers, message.antennas)
    amplitude, phase = np.array(message.amplitude), np.array(message.phase)
    if amplitude.size == phase.size == math.prod(shape):  # otherwise `check` names the mismatch
        amplitude, phase = amplitude.reshape(shape), phase.reshape(shape)
    transmitter = normalize_bssid(getattr(message, "transmitter", ""))
    return Link(amplitude, phase, np.array(message.rssi), transmitter)


def _to_blob(array: Floats) -> bytes:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()


def _from_blob(blob: bytes) -> Floats:
    return np.load(io.BytesIO(blob), allow_pickle=False)
