"""The CSI_DATA lines of esp-csi and ESP32-CSI-Tool, amid whatever else the board prints."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Ints
from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import ADDRESS, normalize_bssid
from ssp_localization.sources.clocks import CardClock
from ssp_localization.sources.packets import Complexes, Decoder, Packets

MARK = b"CSI_DATA,"
AS_PRINTED = "keep the lines as the board printed them, not as a spreadsheet saves them"
MAX_NUMBERS = 2048  # in a line; the firmwares print at most half as many
MAX_LINE = 8 * MAX_NUMBERS  # bytes


class _Dialect(NamedTuple):
    """Places among the fields between the mark and the numbers."""

    counter: int  # µs
    size: int  # the most numbers that the line may hold
    values: int | None  # in the legacy training field, which comes first and is in every frame
    secondary: (
        int | None
    )  # the secondary channel, on chips whose order of subcarriers depends on it


_DIALECTS = {  # by the count of those fields
    23: _Dialect(17, 21, 64, 16),  # esp-csi
    13: _Dialect(8, 11, None, None),  # esp-csi on the C5, C6 and C61, with one training field
    24: _Dialect(17, 23, 64, 16),  # ESP32-CSI-Tool
}
_INVALID = 2  # leading values that the hardware may overwrite
_DIGITS = 5  # at most, in a number

# After the dialect: transmitter, level, counter, size, whether the subcarriers ascend, numbers.
_Line = tuple[_Dialect, str, int, int, int, bool, bytes]


class LineDecoder(Decoder):
    """A line that a restart or an overrun has damaged is skipped."""

    name = "esp32"

    def __init__(self) -> None:
        self._line = b""  # the unfinished last one
        self._clock = CardClock()

    @staticmethod
    def recognizes(head: bytes) -> bool:
        return MARK in head

    def feed(self, data: bytes) -> Iterator[Packets]:
        _, *pieces = (data := self._line + data).split(MARK)
        begun = max(data.rfind(b"]") + 1, data.rfind(b"\n") + 1, data.rfind(MARK))
        self._line = data[begun:][-MAX_LINE:]
        self.rest = self._line if MARK in self._line else b""
        self.skipped += len(pieces) - bool(self.rest)
        for dialect, lines in groupby(filter(None, map(_parsed, pieces)), itemgetter(0)):
            if packets := self._packets(dialect, list(lines)):
                self.skipped -= len(packets)
                yield packets

    def finish(self) -> list[Packets]:
        if not self._clock.started:
            raise SspError(f"no CSI_DATA line in it is whole; {AS_PRINTED}")
        return []

    def _packets(self, dialect: _Dialect, lines: list[_Line]) -> Packets | None:
        _, *columns, texts = zip(*lines, strict=True)
        numbers, counts = _numbers(texts)
        transmitters, rssi, counters, sizes, ascending = map(np.array, columns)
        whole = (counts > 0) & (counts % 2 == 0) & (counts <= sizes)
        whole &= ~ascending | (counts >= 2 * (dialect.values or 0))
        if not whole.any():
            return None
        pairs = (numbers if whole.all() else numbers[whole.repeat(counts)]).reshape(-1, 2)
        shapes = np.ones((whole.sum(), 3), int)
        shapes[:, 0] = counts[whole] // 2
        csi = np.zeros((len(shapes), shapes[:, 0].max()), np.complex64)
        held = np.arange(csi.shape[1]) < shapes[:, :1]
        csi.imag[held], csi.real[held] = pairs.T
        if (rows := ascending[whole]).any():
            csi[rows, : dialect.values] = _from_centre(csi[rows, : dialect.values])
        stamps, levels = self._clock.seconds(counters[whole]), rssi[whole].astype(float)
        carriers = slice(_INVALID, dialect.values)
        return Packets(stamps, levels, csi[..., None, None], shapes, transmitters[whole], carriers)


def _from_centre(ascending: Complexes) -> Complexes:
    """Subcarriers -32 to 31 in the order of a board without a secondary channel: 0 to 31 first."""
    ascending[:, :_INVALID] = 0  # they become guard subcarriers, inside the fingerprint
    return np.fft.ifftshift(ascending, axes=1)


def _parsed(piece: bytes) -> _Line | None:
    """From what follows a mark."""
    head, _, tail = piece.partition(b"[")
    numbers, closed, _ = tail.partition(b"]")
    fields = head.split(b",")
    dialect = _DIALECTS.get(len(fields) - 1)
    if not (dialect and closed) or numbers.translate(None, b"0123456789-, "):
        return None
    try:
        rssi, size = int(fields[2]), int(fields[dialect.size])
        counter, transmitter = int(fields[dialect.counter]) % 2**32, _address(fields[1])
        ascending = dialect.secondary is not None and int(fields[dialect.secondary]) != 0
    except ValueError:
        return None
    sound = transmitter and -128 <= rssi < 128 and 0 < size <= MAX_NUMBERS
    return (dialect, transmitter, rssi, counter, size, ascending, numbers) if sound else None


@lru_cache(maxsize=1024)
def _address(field: bytes) -> str:
    return normalize_bssid(field.decode()) if re.fullmatch(ADDRESS.encode(), field) else ""


def _numbers(texts: Sequence[bytes]) -> tuple[Ints, Ints]:
    """The whole numbers in all the texts, and how many each has. Quicker than `np.fromstring`."""
    padding = _DIGITS + 1
    text = np.frombuffer(b" " * padding + b" ".join(texts) + b" ", np.uint8)
    is_digit = text >= ord("0")
    ends = np.flatnonzero(is_digit[padding:-1] > is_digit[padding + 1 :])
    numbers, negative = np.zeros(len(ends), np.int32), np.zeros(len(ends), bool)
    within = np.ones(len(ends), bool)
    for place in range(padding):  # from each number's last digit backwards
        character = text[padding - place :].take(ends)
        negative |= within & (character == ord("-"))
        within &= character >= ord("0")
        if not within.any():
            break
        numbers += ((character - ord("0")) * within).astype(np.int32) * 10**place
    numbers *= 1 - 2 * negative.view(np.int8)
    edges = np.cumsum([0, *(len(each) + 1 for each in texts)])
    return numbers, np.diff(ends.searchsorted(edges))
