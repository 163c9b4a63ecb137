"""Packet captures, as tcpdump and Wireshark write them: pcap and pcapng."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from typing import Any

from ssp_localization.core.errors import SspError
from ssp_localization.sources.errors import needing

MAX_RECORD = 1 << 20  # bytes
DPKT = "reading captures needs dpkt; run `sudo apt install python3-dpkt` or `pip install dpkt`"

_BLOCK_HEADER = 8  # bytes, in pcapng
_MAGICS = {  # pcap in microseconds, pcap in nanoseconds, and pcapng
    magic.to_bytes(4, order)
    for magic in (0xA1B2C3D4, 0xA1B23C4D, 0x0A0D0D0A)
    for order in ("big", "little")
}


def is_capture(head: bytes) -> bool:
    """Whether a file that starts so is pcap or pcapng."""
    return head[:4] in _MAGICS


class Capture:
    """Turns a capture's bytes, cut anywhere, into frames."""

    def __init__(self) -> None:
        with needing(DPKT):
            import dpkt

        self.link_type: int | None = None  # what kind of frames it holds, once its header has come
        self.rest = b""  # what has come of an unfinished record,
        self.missing = 0  # and how many bytes that lacks at least
        self._dpkt, self._file = dpkt, _Arrived()
        self._reader: Any = None

    def feed(self, data: bytes) -> Iterator[tuple[float, bytes]]:
        """Yield each frame that `data` completes, after its time in seconds since 1970."""
        file, used = self._file, 0
        data = file.hold(data)
        try:
            if self._reader is None:
                if len(data) >= 4 and not is_capture(data):
                    raise SspError("this is no pcap or pcapng file")
                self._reader = self._dpkt.pcap.UniversalReader(file)
                self.link_type, used = self._reader.datalink(), file.tell()
            for stamp, frame in self._reader:  # each loop goes on where the file stands
                used = file.tell()
                yield float(stamp), frame
        except _IncompleteError as error:
            file.seek(used)
            # A pcapng file may end in whole blocks that hold no frame, such as statistics.
            is_whole = used == len(data) or (error.wanted == _BLOCK_HEADER and not error.got)
            self.rest = b"" if is_whole else data[used:]
            self.missing = 0 if is_whole else error.wanted - error.got
        except (self._dpkt.Error, struct.error, ValueError, OverflowError) as error:
            raise SspError("the capture is damaged") from error


class _IncompleteError(Exception):
    def __init__(self, wanted: int, got: int) -> None:
        self.wanted, self.got = wanted, got  # bytes


class _Arrived(io.BytesIO):
    """The bytes that have come so far. dpkt would take a short read for a whole frame."""

    def hold(self, more: bytes) -> bytes:
        """Drop what has been read, and return all that is left to read."""
        data = super().read() + more
        self.seek(0)
        self.truncate()
        self.write(data)
        self.seek(0)
        return data

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= MAX_RECORD:
            raise ValueError(f"a record of {size} bytes")
        data = super().read(size)
        if len(data) < size:
            raise _IncompleteError(size, len(data))
        return data
