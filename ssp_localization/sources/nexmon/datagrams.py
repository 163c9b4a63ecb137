"""Nexmon's datagrams to packets. Each holds one antenna and stream of one received frame."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.sources.packets import Complexes, Packets, addresses, rows_at, runs

Refuse = Callable[[str, int], None]  # hears why so many datagrams are left out

MAGIC = b"\x11\x11"
HEADER = np.dtype(
    [
        ("magic", "<u2"),
        ("rssi", "i1"),  # dBm; old firmware has more of the magic here
        ("control", "u1"),
        ("transmitter", "u1", 6),
        ("sequence", "<u2"),
        ("config", "<u2"),  # the antenna and the stream, three bits each
        ("chanspec", "<u2"),
        ("chip", "<u2"),
    ]
)

_INTEGER_CHIPS = (0x0065, 0xA6DC)  # bcm43455c0
_FLOAT_CHIPS = (0x006A, 0xE834)  # bcm4366c0
_NOT_NEXMON = "a datagram is not Nexmon's"
_LEGACY = np.r_[-26:0, 1:27]  # the subcarriers of a 20 MHz channel that every frame fills
_TOP_BIT = 10  # of a frame's largest value, as other readers scale it


class Joiner:
    """Joins the datagrams of a frame, which come together, into a packet."""

    def __init__(self) -> None:
        self._held = np.zeros((0, 0), np.uint8), np.zeros(0)  # a frame that may go on

    def add(
        self, data: bytes, starts: Ints, sizes: Ints, stamps: Floats, refuse: Refuse
    ) -> Iterator[Packets]:
        """Take the datagrams at these places in `data`."""
        for alike in runs(sizes):
            if (size := int(sizes[alike.start])) < HEADER.itemsize:
                refuse(_NOT_NEXMON, alike.stop - alike.start)
                continue
            rows = rows_at(data, starts[alike], size)
            header = _header(rows)
            magic, chip, chanspec = (header[n].astype(int) for n in ("magic", "chip", "chanspec"))
            for same in runs(magic << 32 | chip << 16 | chanspec):
                if fault := _fault(header[same.start], size):
                    refuse(fault, same.stop - same.start)
                else:
                    yield from self._join(rows[same], stamps[alike][same])

    def flush(self) -> list[Packets]:
        (rows, stamps), self._held = self._held, (self._held[0][:0], self._held[1][:0])
        return [_packets(rows, stamps, _firsts(_header(rows)))] if len(rows) else []

    def _join(self, rows: Ints, stamps: Floats) -> Iterator[Packets]:
        held, held_stamps = self._held
        if held.shape[1] == rows.shape[1] and np.array_equal(held[:1, 14:18], rows[:1, 14:18]):
            rows, stamps = np.vstack([held, rows]), np.r_[held_stamps, stamps]
        else:
            yield from self.flush()
        firsts = _firsts(_header(rows))
        last = np.flatnonzero(firsts)[-1]
        self._held = rows[last:].copy(), stamps[last:]
        if last:
            yield _packets(rows[:last], stamps[:last], firsts[:last])


def _header(rows: Ints) -> Ints:
    return rows[:, : HEADER.itemsize].copy().view(HEADER)[:, 0]


def _width(chanspec: int) -> int:
    """In subcarriers."""
    return 16 << (chanspec >> 11 & 7)


def _fault(header: Ints, size: int) -> str:
    chip, width = int(header["chip"]), _width(int(header["chanspec"]))
    if header["magic"].tobytes() != MAGIC:
        return _NOT_NEXMON
    if chip not in _INTEGER_CHIPS + _FLOAT_CHIPS:
        return f"the chip {chip:#06x} is neither a bcm43455c0 nor a bcm4366c0"
    if width not in (64, 128, 256) or size < HEADER.itemsize + 4 * width:
        return f"a datagram of {size} bytes does not hold its 20, 40 or 80 MHz channel"
    return ""


def _places(header: Ints) -> tuple[Ints, Ints]:
    """Each datagram's antenna and stream. Firmwares differ in which byte holds them."""
    config = header["config"] | header["config"] >> 8
    return config.astype(int) & 3, config.astype(int) >> 3 & 3


def _firsts(header: Ints) -> Ints:
    """Whether each datagram begins a frame. Some never number theirs, so a repeat does too."""
    antenna, stream = _places(header)
    firsts = np.r_[True, (header["transmitter"][1:] != header["transmitter"][:-1]).any(axis=1)]
    firsts[1:] |= header["sequence"][1:] != header["sequence"][:-1]
    bits, seen = (1 << 4 * antenna + stream).tolist(), 0
    for row in np.flatnonzero(~firsts).tolist():
        seen = bits[row - 1] | (0 if firsts[row - 1] else seen)
        firsts[row] = seen & bits[row]
    return firsts


def _packets(rows: Ints, stamps: Floats, firsts: Ints) -> Packets:
    header = _header(rows)
    chanspec = int(header["chanspec"][0])
    width = _width(chanspec)
    payload = rows[:, HEADER.itemsize : HEADER.itemsize + 4 * width]
    frame, starts = np.cumsum(firsts) - 1, np.flatnonzero(firsts)
    is_integer = header["chip"][0] in _INTEGER_CHIPS
    # Frames differ in width, but each fills the primary 20 MHz. The rest may be noise or junk.
    primary = 64 * (chanspec >> 8 & 7) + 32 - width // 2
    carriers = (primary + _LEGACY) % width
    values = _integers(payload) if is_integer else _floats(payload, frame, starts, carriers)
    # Numbered among the antennas and streams that the firmware was told to report.
    antenna, stream = (_ranks(place, frame, starts) for place in _places(header))
    counts = [np.maximum.reduceat(rank, starts) + 1 for rank in (antenna, stream)]
    shapes = np.column_stack([np.full(len(starts), width), *counts])
    if firsts.all():
        csi = values[:, :, None, None]
    else:
        csi = np.zeros((len(starts), *shapes.max(axis=0)), np.complex64)
        csi[frame, :, antenna, stream] = values
    header = header[starts]
    rssi = np.where(header["rssi"] < 0, header["rssi"], np.nan)
    return Packets(stamps[starts], rssi, csi, shapes, addresses(header["transmitter"]), carriers)


def _ranks(places: Ints, frame: Ints, starts: Ints) -> Ints:
    """How many lower places each datagram's frame has."""
    lower = np.bitwise_or.reduceat(1 << places, starts)[frame] & (1 << places) - 1
    return (lower & 1) + (lower >> 1 & 1) + (lower >> 2)


def _integers(payload: Ints) -> Complexes:
    return payload.copy().view("<i2").astype(np.float32).view(np.complex64)


def _floats(payload: Ints, frame: Ints, starts: Ints, carriers: Ints) -> Complexes:
    """Two signs and 11-bit magnitudes with one exponent, scaled alike throughout a frame.

    Only the `carriers` in use set the scale, since others may hold status words that dwarf them.
    """
    words = payload.copy().view("<i4")
    scale = ((words << 26 >> 26) + 127) << 23  # the bits of the float 2 ** exponent
    parts = np.empty((*words.shape, 2), np.float32)
    for part, shift in enumerate((18, 6)):
        sign = (words << (20 - shift)) & -(1 << 31)
        magnitude = ((words >> shift) & 0x7FF).astype(np.float32)
        np.multiply(magnitude, (sign | scale).view(np.float32), out=parts[..., part])
    flat = parts.reshape(len(words), -1)
    peaks = abs(parts[:, carriers]).max(axis=(1, 2))
    _, top = np.frexp(np.maximum.reduceat(peaks, starts)[frame])
    flat *= np.ldexp(np.float32(1), _TOP_BIT + 1 - top)[:, None]
    return np.trunc(flat, out=flat).view(np.complex64)
