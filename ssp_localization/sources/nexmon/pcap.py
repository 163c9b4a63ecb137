"""Nexmon's datagrams in a capture by tcpdump."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.sources.capture import Capture, is_capture
from ssp_localization.sources.clocks import CardClock
from ssp_localization.sources.nexmon.datagrams import MAGIC, Joiner
from ssp_localization.sources.packets import Decoder, Packets, rows_at

_IP_AND_UDP = 28  # bytes
_LINK_HEADERS = {1: 14, 113: 16, 276: 20, 101: 0}  # bytes: Ethernet, `-i any` twice, raw IP


class PcapDecoder(Decoder):
    """Other traffic in the capture is skipped, as are datagrams that cannot be read."""

    name = "nexmon"

    def __init__(self) -> None:
        self._fault = "capture with `tcpdump -i wlan0 dst port 5500 -w FILE`"
        self._capture, self._joiner, self._clock = Capture(), Joiner(), CardClock(bits=62)

    @staticmethod
    def recognizes(head: bytes) -> bool:
        return is_capture(head)

    def feed(self, data: bytes) -> Iterator[Packets]:
        frames: list[tuple[float, bytes]] = []
        try:
            frames.extend(self._capture.feed(data))
        except SspError:
            yield from self._unpack(frames)  # those before the damage
            raise
        self.rest, self.missing = self._capture.rest, self._capture.missing
        yield from self._unpack(frames)

    def finish(self) -> list[Packets]:
        if last := self._joiner.flush():
            return last
        raise SspError(f"no CSI in it; {self._fault}")

    def _refuse(self, fault: str, count: int) -> None:
        self._fault, self.skipped = fault, self.skipped + count

    def _unpack(self, frames: list[tuple[float, bytes]]) -> Iterator[Packets]:
        if not frames:
            return
        if (link := self._capture.link_type) not in _LINK_HEADERS:
            raise SspError(f"its link type is {link}; capture on wlan0, not on the monitor")
        seconds, contents = zip(*frames, strict=True)
        data, lengths = b"".join(contents), np.fromiter(map(len, contents), int)
        sizes = lengths - _LINK_HEADERS[link] - _IP_AND_UDP
        starts = lengths.cumsum() - sizes
        ours = sizes >= len(MAGIC)
        if ours.any():
            ip = rows_at(data, starts[ours] - _IP_AND_UDP, _IP_AND_UDP + len(MAGIC))
            marks = ip[:, [0, 9, _IP_AND_UDP, _IP_AND_UDP + 1]]
            ours[ours] = (marks == (0x45, 17, *MAGIC)).all(axis=1)  # IPv4, UDP
        if ours.any():
            stamps = self._clock.seconds(np.rint(1e6 * np.array(seconds)[ours]))
            yield from self._joiner.add(data, starts[ours], sizes[ours], stamps, self._refuse)
