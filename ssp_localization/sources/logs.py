"""Logs of CSI: finished ones, read in constant memory, and growing ones."""

from __future__ import annotations

import asyncio
import logging
import os
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import CsiScan
from ssp_localization.core.wording import counted
from ssp_localization.sources.contract import SOURCES
from ssp_localization.sources.errors import SetupError, file_error
from ssp_localization.sources.feed import Feed
from ssp_localization.sources.packets import Decoder, Grouper, Packets
from ssp_localization.sources.stream import Stream

CHUNK = 1 << 20  # bytes
POLL = 0.02  # s between looks at a growing log
OWN_ZEROS = 4  # the most NUL bytes that a whole record is likely to end in

Warn = Callable[[str], None]
_log_warning: Warn = logging.getLogger(__name__).warning


def read_packets(
    path: str | Path, warn: Warn = _log_warning, radio: type[Decoder] | None = None
) -> Iterator[Packets]:
    """Read the log of this radio, or of any. `warn` hears of a cut-off end."""
    try:
        with Path(path).open("rb") as log:
            head = log.read(CHUNK)
            decoder = (radio or _radio_of(head))()
            left = yield from _decode(decoder, chain([head], iter(partial(log.read, CHUNK), b"")))
    except (OSError, SspError) as error:
        raise file_error(Path(path), error) from error
    if decoder.skipped:
        warn(f"{path}: left out {counted(decoder.skipped, 'damaged record')}")
    if left:
        warn(f"{path} is cut off mid-record; its last {left} bytes were left out")


def read_csi_scans(
    path: str | Path, packets: int = 10, warn: Warn = _log_warning
) -> Iterator[CsiScan]:
    """Group any radio's log into scans of `packets` packets, each stamped with their mean time."""
    grouper = Grouper(packets)
    for batch in read_packets(path, warn):
        yield from grouper.add(batch)


async def play_log(radio: type[Decoder], feed: Feed, speed: float | None) -> None:
    start, size = time.monotonic(), feed.settings.packets
    for batch in read_packets(feed.settings.path, feed.tell, radio):
        for first in range(0, len(batch), size):
            packets = batch[first : first + size]
            if speed:
                packets = replace(packets, stamps=start + packets.stamps / speed)
            elif speed is not None:
                packets = replace(packets, stamps=np.full(len(packets), time.monotonic()))
            await asyncio.sleep(packets.stamps[-1] - time.monotonic() if speed else 0)
            feed.put_packets(packets, radio.name, radio.unnamed)


async def follow_log(radio: type[Decoder], feed: Feed) -> None:
    """Pass on what is appended from now on, also after the logger has begun the file anew."""
    path = feed.settings.path
    if not path.is_file():
        raise SspError(f"{path} is not a file; start the program that logs to it")
    old = path.stat().st_size
    feed.tell(f"following {path}")
    try:
        while True:
            await _read(Stream(feed, radio()), path, old)
            old = 0
    except SspError as error:
        raise SetupError(f"{path}: {error}") from error


def _radio_of(head: bytes) -> type[Decoder]:
    """csitool's logs have no mark of their own, so its decoder comes last and names any fault."""
    radios = (SOURCES[name].decoder for name in ("nexmon", "atheros", "esp32", "csitool"))
    return next(radio for radio in radios if radio and radio.recognizes(head))


def _decode(decoder: Decoder, chunks: Iterator[bytes]) -> Generator[Packets, None, int]:
    """Return how many bytes were left over. A power cut leaves NUL bytes at the end of a file."""
    # Once it has freed a block this large, glibc stops returning each chunk's arrays to the
    # kernel. Faulting them in again would take longer than the decoding.
    np.empty(16 * CHUNK, np.uint8)
    zeros = 0  # held back until something else follows them
    for chunk in chunks:
        if data := chunk.rstrip(b"\0"):
            while zeros > CHUNK:
                yield from decoder.feed(bytes(CHUNK))
                zeros -= CHUNK
            yield from decoder.feed(bytes(zeros) + data)
            zeros = 0
        zeros += len(chunk) - len(data)
    if decoder.missing == zeros or decoder.missing <= min(zeros, OWN_ZEROS):
        zeros -= decoder.missing
        yield from decoder.feed(bytes(decoder.missing))
    yield from decoder.finish()
    return len(decoder.rest) + zeros


async def _read(stream: Stream, path: Path, old: int) -> None:
    """Return once the file is truncated or replaced."""
    with path.open("rb", buffering=0) as log:
        while data := log.read(min(CHUNK, old - log.tell())):
            stream.skip(data)
            await asyncio.sleep(0)
        opened = os.fstat(log.fileno())
        while os.path.samestat(opened, named := path.stat()) and named.st_size >= log.tell():
            if data := log.read(CHUNK):
                stream.put(data)
            await asyncio.sleep(0 if len(data) == CHUNK else POLL)
