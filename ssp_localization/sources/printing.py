"""The check before a survey: scans as JSON lines, and a running account of them."""

from __future__ import annotations

import asyncio
import json
import math
import signal
from collections.abc import Callable

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import Scan
from ssp_localization.sources.clocks import EPOCH
from ssp_localization.sources.feed import Feed
from ssp_localization.sources.packets import Packets
from ssp_localization.sources.receivers import Receiver, receivers
from ssp_localization.sources.runner import keep_listening, stop
from ssp_localization.sources.settings import SourceSettings

SUMMARY_PERIOD = 10.0  # s

Write = Callable[[str], None]


def print_scans(
    sources: str,
    settings: SourceSettings,
    write: Write,
    tell: Write,
    count: float = math.inf,
    duration: float | None = None,
) -> None:
    """Write lines until the file, `count` or `duration` ends, or a signal comes."""
    asyncio.run(_Printer(sources, settings, write, tell, count).run(duration))


class _Printer:
    def __init__(
        self, sources: str, settings: SourceSettings, write: Write, tell: Write, count: float
    ) -> None:
        self._write, self._tell, self._count = write, tell, count
        self._origin, self._replays = settings.file or sources, settings.replays
        self._feeds = [(each, self._feed(each)) for each in receivers(sources, settings)]
        self._lines = 0
        self._notes: list[str] = []  # about a file; held back in case they end in an error
        self._done = asyncio.Event()

    async def run(self, duration: float | None) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, self._done.set)
        if not self._replays:
            loop.call_later(SUMMARY_PERIOD, self._summarize)
        work = [asyncio.create_task(self._read(*pair)) for pair in self._feeds]
        ends = [*work, asyncio.create_task(self._done.wait())]
        ended, _ = await asyncio.wait(ends, timeout=duration, return_when=asyncio.FIRST_COMPLETED)
        await stop(work)
        for task in ended:
            task.result()
        if not self._lines:
            problems = [feed.problem for _, feed in self._feeds if feed.problem]
            raise SspError("; ".join([f"{self._origin}: no fresh scan", *problems]))
        for line in (*self._notes, *self._summaries()):
            self._tell(line)

    def _feed(self, receiver: Receiver) -> Feed:
        return Feed(
            receiver.settings, self._print_scan, self._note, self._print_packets, receiver.carrier
        )

    async def _read(self, receiver: Receiver, feed: Feed) -> None:
        if self._replays:
            await receiver.source.play(feed, None)
        else:
            await keep_listening(receiver, feed, give_up=True)

    def _summaries(self) -> list[str]:
        return [
            f"{receiver.name}: {feed.summary()}" if receiver.carrier else feed.summary()
            for receiver, feed in self._feeds
        ]

    def _summarize(self) -> None:
        for line in self._summaries():
            self._tell(line)
        asyncio.get_running_loop().call_later(SUMMARY_PERIOD, self._summarize)

    def _note(self, text: str) -> None:
        if not self._replays:
            self._tell(text)
        elif text not in self._notes:
            self._notes.append(text)

    def _print_scan(self, scan: Scan) -> None:
        if fields := scan.printed():
            self._print(scan.stamp + EPOCH, device=scan.device, **fields)

    def _print_packets(self, packets: Packets, device: str) -> None:
        stamps = packets.stamps + (0.0 if self._replays else EPOCH)
        for row, (stamp, rssi) in enumerate(zip(stamps, packets.rssi.tolist(), strict=True)):
            csi = packets.matrix(row).astype(complex)
            used = packets.carriers
            self._print(
                stamp,
                rssi=None if math.isnan(rssi) else rssi,
                amplitude=np.abs(csi).tolist(),
                phase=np.angle(csi).round(6).tolist(),
                transmitter=packets.transmitters[row] or None,
                device=device,
                scaled=packets.scaled,
                carriers=None if used is None else np.arange(len(csi))[used].tolist(),
            )

    def _print(self, stamp: float, **fields: object) -> None:
        if self._done.is_set():
            return
        self._lines += 1
        try:
            self._write(json.dumps({"stamp": round(stamp, 6), **fields}))
        except BrokenPipeError:  # the reader, such as `head`, has enough
            self._done.set()
        if self._lines >= self._count:
            self._done.set()
