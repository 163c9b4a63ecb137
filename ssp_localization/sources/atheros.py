"""Logs of the Atheros CSI Tool. A record is a length, a status, the CSI and the received frame."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import partial

import numpy as np

from ssp_localization.core.arrays import Ints
from ssp_localization.core.errors import SspError
from ssp_localization.sources.clocks import CardClock
from ssp_localization.sources.contract import Source
from ssp_localization.sources.feed import Feed
from ssp_localization.sources.logs import follow_log, play_log
from ssp_localization.sources.packets import Complexes, Decoder, Packets, addresses, rows_at
from ssp_localization.sources.settings import SourceSettings

NOISE_DBM = -95.0  # ath9k's nominal noise floor, above which the card counts its level
SILENCE = 5.0  # s
NO_CSI = "the log gains no CSI; ping an 802.11n access point ten times a second"

_STATUS = np.dtype(
    [
        ("length", "u2"),  # bytes of the record after this field
        ("counter", "u8"),  # µs
        ("csi_size", "u2"),  # bytes
        ("unused", "V6"),
        ("shape", "u1", 3),  # subcarriers, antennas, streams
        ("level", "i1"),  # dB
        ("chains", "V3"),
        ("frame_size", "u2"),  # bytes
    ]
)
_SIZES = {order: struct.Struct(order + "H8xH13xH") for order in "<>"}
_SENDER = 10  # the place of the transmitter's address in a frame
_NOT_ATHEROS = "so this is damaged, or no log of the Atheros CSI Tool"


class AtherosDecoder(Decoder):
    """Numbers are in the logging computer's byte order. Some loggers write a flag byte first."""

    name = "atheros"
    unnamed = "set the driver to log the received frames"

    def __init__(self) -> None:
        self._order = ""
        self._offset = 0  # of `rest` in the stream
        self._clock = CardClock()

    @staticmethod
    def recognizes(head: bytes) -> bool:
        return _layout(head) is not None

    def feed(self, data: bytes) -> Iterator[Packets]:
        data, start = self.rest + data, 0
        if not self._order:
            self.rest = data
            if len(data) <= _STATUS.itemsize:
                return
            if not (layout := _layout(data)):
                raise SspError(f"it starts with no record, {_NOT_ATHEROS}")
            self._order, start = layout
        starts, sizes, sound, self.missing = [], _SIZES[self._order].unpack_from, True, 0
        end, last, fixed = len(data), len(data) - _STATUS.itemsize, _STATUS.itemsize - 2
        while start <= last:
            length, csi_size, frame_size = sizes(data, start)
            if not (sound := length == fixed + csi_size + frame_size):
                break
            if start + 2 + length > end:
                self.missing = start + 2 + length - end
                break
            if csi_size:
                starts.append(start)
            start += 2 + length
        self.rest, self._offset = data[start:], self._offset + start
        if starts and (packets := self._unpack(data, np.array(starts))):
            yield packets
        if not sound:
            raise SspError(f"byte {self._offset}: a record's sizes do not add up, {_NOT_ATHEROS}")

    def finish(self) -> list[Packets]:
        if not self._clock.started:
            raise SspError("no CSI record in it; the card measures only 802.11n frames")
        return []

    def _unpack(self, data: bytes, starts: Ints) -> Packets | None:
        """A record whose shape does not fit its size is left out."""
        layout = _STATUS.newbyteorder(">" if self._order == ">" else "<")
        status = rows_at(data, starts, _STATUS.itemsize).view(layout)
        shapes = status["shape"][:, 0].astype(int)
        fits = np.isin(shapes[:, 0], (56, 114)) & ((shapes[:, 1:] - 1) // 3 == 0).all(axis=1)
        fits &= 20 * shapes.prod(axis=1) <= 8 * status["csi_size"][:, 0].astype(int)
        self.skipped += len(fits) - int(fits.sum())
        if not fits.any():
            return None
        status, shapes, starts = status[fits, 0], shapes[fits], starts[fits] + _STATUS.itemsize
        csi = _csi(data, starts, shapes)
        named = status["frame_size"] >= _SENDER + 6
        senders = rows_at(data, np.where(named, starts + status["csi_size"] + _SENDER, 0), 6)
        stamps = self._clock.seconds(status["counter"])
        transmitters = np.where(named, addresses(senders), "")
        return Packets(stamps, status["level"] + NOISE_DBM, csi, shapes, transmitters)


def _layout(head: bytes) -> tuple[str, int] | None:
    """The byte order and the place of the first record."""
    for start in (0, 1):
        for order, sizes in _SIZES.items():
            if len(head) >= start + sizes.size:
                length, csi_size, frame_size = sizes.unpack_from(head, start)
                adds_up = length == _STATUS.itemsize - 2 + csi_size + frame_size
                # In the wrong order, sizes without a carry add up too; the channel tells.
                (megahertz,) = struct.unpack_from(order + "H", head, start + 12)
                if adds_up and 2300 < megahertz < 6200:
                    return order, start
    return None


def _csi(data: bytes, starts: Ints, shapes: Ints) -> Complexes:
    """[packet, subcarrier, antenna, stream]. In the log, the antenna changes fastest."""
    if (shapes == shapes[0]).all():
        subcarriers, antennas, streams = shapes[0]
        parts = _ten_bit_pairs(rows_at(data, starts, shapes[0].prod() * 5 // 2))
        values = parts.astype(np.float32).view(np.complex64)
        return values.reshape(-1, subcarriers, streams, antennas).swapaxes(2, 3)
    csi = np.zeros((len(starts), *shapes.max(axis=0)), np.complex64)
    for shape in np.unique(shapes, axis=0):
        alike = (shapes == shape).all(axis=1)
        csi[(alike, *map(slice, shape))] = _csi(data, starts[alike], shapes[alike])
    return csi


def _ten_bit_pairs(packed: Ints) -> Ints:
    """Real and imaginary parts in turn.

    Stored are signed 10-bit numbers, low bit first and imaginary first: two values in five bytes.
    """
    padded = np.append(packed, np.zeros(3, np.uint8))
    both: Ints = np.ndarray(packed.size // 5, "<i8", padded, 0, (5,)).copy()
    second = both >> 20 << 32
    both &= 0xFFFFF
    both |= second
    values = both.view("<u4")
    real = values >> 4 & 0xFFC0
    values <<= 22
    values |= real
    return values.view("<i2") >> 6  # each part was at the top of its half, for its sign


async def listen(feed: Feed) -> None:
    with feed.expecting_scans(SILENCE, NO_CSI):
        await follow_log(AtherosDecoder, feed)


def _check(settings: SourceSettings) -> None:
    raise SspError("atheros reads the log of `recvCSI FILE`; set file, and follow while it grows")


SOURCE = Source(listen, partial(play_log, AtherosDecoder), ("CSI",), _check, AtherosDecoder)
