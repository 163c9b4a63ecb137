"""The bridge node: publishes a source's fresh scans."""

from __future__ import annotations

import asyncio
import math
import threading
import time
from contextlib import suppress
from dataclasses import replace

from ssp_localization.core.scan import Scan
from ssp_localization.ros.bridge.parameters import BridgeParameters
from ssp_localization.ros.convert import frame_name
from ssp_localization.ros.diagnostics import ERROR, OK, WARN, Health
from ssp_localization.ros.node import SspNode, run
from ssp_localization.ros.scans import ScanPublisher
from ssp_localization.sources.clocks import EPOCH
from ssp_localization.sources.feed import Feed
from ssp_localization.sources.receivers import Receiver, receivers
from ssp_localization.sources.recent import Recent
from ssp_localization.sources.runner import keep_listening, stop

DISCOVERY = 0.5  # s for a subscriber's other topics to be matched too
NO_CLOCK = "use_sim_time is set but nothing publishes /clock, so scans cannot be stamped"


class _RewoundError(Exception):
    """Simulated time has gone back, so a file that follows it starts again."""


class Bridge(SspNode[BridgeParameters]):
    """The sources run and publish on a thread of their own, so they never hold up the executor."""

    def __init__(self) -> None:
        super().__init__("bridge", BridgeParameters)
        chosen = receivers(self.settings.source, self.settings)
        kinds = dict.fromkeys(kind for receiver in chosen for kind in receiver.source.kinds)
        self._by_kind = {kind: ScanPublisher(self, kind) for kind in kinds}
        self._feeds = [(receiver, self._feed(receiver)) for receiver in chosen]
        self._latest: Recent[str, float] = Recent()  # each device's stamp
        self._playback = ""  # what the file is waiting for, or that it has ended
        # Under simulated time, as beside a playing bag, a dated file keeps its stamps.
        is_dated = self.settings.replays and chosen[0].source.dated
        self._keeps_stamps = is_dated and self.get_parameter("use_sim_time").value
        self._failure: Exception | None = None
        self._closing, self._rewound = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._until_closed()))
        self._thread.start()

    def on_clock_jump(self) -> None:
        self._latest = Recent()
        self._rewound.set()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        if self._failure:
            raise self._failure

    def _feed(self, receiver: Receiver) -> Feed:
        def log(text: str) -> None:
            if text == feed.problem:
                self.get_logger().warning(text)
            else:
                self.get_logger().info(text)

        feed = Feed(receiver.settings, self._publish, log, carrier=receiver.carrier)
        name = f"source {receiver.name}" if receiver.carrier else "source"
        self.diagnose(name, lambda: self._health(receiver, feed))
        return feed

    async def _until_closed(self) -> None:
        work = [asyncio.create_task(self._run_source(*pair)) for pair in self._feeds]
        while not self._closing.is_set() and not all(task.done() for task in work):
            await asyncio.wait(work, timeout=0.1)
        await stop(work)

    async def _run_source(self, receiver: Receiver, feed: Feed) -> None:
        try:
            if self.settings.replays:
                await self._play(receiver, feed)
            else:
                await keep_listening(receiver, feed)
        except Exception as error:
            self._failure, self.finished = error, True

    async def _play(self, receiver: Receiver, feed: Feed) -> None:
        """A file is played once, so not before someone listens."""
        with self.settings.path.open("rb"):  # fail now if it is missing
            topics = " or ".join(each.topic for each in self._by_kind.values())
            self._playback = f"waiting for a subscriber to {topics}"
        while not (any(each.has_subscribers for each in self._by_kind.values()) and self.now()):
            await asyncio.sleep(0.05)
        await asyncio.sleep(DISCOVERY)
        feed.pace = self._await_clock
        while True:
            self._playback = ""
            self._rewound.clear()
            with suppress(_RewoundError):
                await receiver.source.play(
                    feed, None if self._keeps_stamps else self.settings.speed
                )
                self._playback = f"played {self.settings.file} to its end: {feed.summary()}"
                feed.tell(self._playback)
            while not (self._keeps_stamps and self._rewound.is_set()):
                await asyncio.sleep(0.05)

    async def _await_clock(self, stamp: float) -> None:
        await asyncio.sleep(0)
        while not self._rewound.is_set() and (ahead := stamp - self.now()) > 0:
            self._playback = f"the file's next scan is {ahead:,.0f} s ahead of /clock"
            await asyncio.sleep(0.002)
        self._playback = ""
        if self._rewound.is_set():
            raise _RewoundError

    def _publish(self, scan: Scan) -> None:
        if not (now := self.now()):
            return
        offset = EPOCH if self._keeps_stamps else now - time.monotonic()
        stamp = max(0.0, scan.stamp + offset)
        stamp = max(stamp, self._latest.get(scan.device, -math.inf) + 1e-6)
        self._latest[scan.device] = stamp
        frame = frame_name(self.settings.frame_id)
        self._by_kind[scan.kind].publish(replace(scan, stamp=stamp), frame)

    def _health(self, receiver: Receiver, feed: Feed) -> Health:
        values = {
            "source": receiver.name,
            "scans": feed.scans,
            "scans per minute": feed.scans_per_minute(),
            "access points": len(feed.access_points),
            "CSI packets": feed.packets,
        }
        problem = feed.problem if self.now() else NO_CLOCK
        if problem:
            return Health(WARN if feed.scans_per_minute() else ERROR, problem, values)
        if not feed.scans:
            return Health(WARN, self._playback or "waiting for the first scan", values)
        return Health(OK, self._playback or feed.summary(), values)


def main() -> int:
    return run(Bridge)
