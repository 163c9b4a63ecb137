"""What a source talks to: it passes fresh scans on, counts them and holds the current problem."""

from __future__ import annotations

import asyncio
import math
import time
from bisect import bisect
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Bools
from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import Scan
from ssp_localization.core.wording import counted
from ssp_localization.sources.freshness import Freshness, NothingHeardError, StaleError, Sweep
from ssp_localization.sources.packets import Grouper, Packets
from ssp_localization.sources.problems import ProblemLog
from ssp_localization.sources.recent import Recent
from ssp_localization.sources.selection import AddressFilter
from ssp_localization.sources.settings import SourceSettings


class Remedies(NamedTuple):
    """What users of one source should do about a list that gave no scan."""

    empty: str
    stale: str


class Feed:
    """Stamps are on `time.monotonic`. The counts and `problem` may be read from any thread."""

    def __init__(
        self,
        settings: SourceSettings,
        on_scan: Callable[[Scan], None],
        tell: Callable[[str], None],
        on_packets: Callable[[Packets, str], None] = lambda packets, device: None,
        carrier: str = "",
    ) -> None:
        self.settings = settings
        self.tell = tell
        # A file that keeps its own stamps awaits this before each scan, with the time since 1970.
        self.pace: Callable[[float], Awaitable[None]] = lambda stamp: asyncio.sleep(0)
        self.problem = ""  # with its remedy; a fresh scan clears it
        self.scans = 0
        self.packets = 0
        self.access_points: Recent[str, None] = Recent(100_000)
        self._carrier = carrier
        self._problems = ProblemLog(tell)
        self._noted: Recent[str, None] = Recent()
        self._on_scan, self._on_packets = on_scan, on_packets
        self._freshness = Freshness(settings)
        self._addresses = AddressFilter(settings.allow, settings.deny)
        self._max_age = math.inf if settings.replays else settings.max_age
        self._grouper = Grouper(settings.packets, self._max_age)
        self._started = time.monotonic()
        self._arrivals: deque[float] = deque(maxlen=100_000)

    def put_sweep(self, sweep: Sweep, remedies: Remedies, end: float | None = None) -> bool:
        """Pass on what is fresh in a sweep that ends now or at `end`; tell whether anything was."""
        device = self._name(sweep.device)
        self.note(sweep.note)
        try:
            scan = self._freshness.scan(sweep, time.monotonic() if end is None else end)
        except NothingHeardError as error:
            self.report(f"{device}: {error}; {sweep.note or remedies.empty}")
        except StaleError as error:
            self.report(f"{device}: {error}; {remedies.stale}")
        except SspError as error:
            self.report(f"{device}: {error}")
        else:
            self._pass_on(scan)
        return not self.problem

    def put_packets(self, packets: Packets, device: str, remedy: str = "") -> None:
        """`remedy` says how to make the device name its packets' transmitters."""
        packets = packets[self._admitted(packets, remedy)]
        fresh = packets[time.monotonic() - packets.stamps <= self._max_age]
        if packets and not fresh:
            self.report(f"CSI arrives over {self._max_age:g} s late; check the link to the card")
        self.packets += len(fresh)
        self._on_packets(fresh, self._name(device))
        for scan in self._grouper.add(fresh, device):
            self._pass_on(scan)

    def report(self, problem: str) -> None:
        if problem != self.problem:
            self.problem = problem
            self._problems.add(problem, time.monotonic())

    def note(self, text: str) -> None:
        """Tell, only once, of something that does not stop the scans."""
        if text and text not in self._noted:
            self._noted[text] = None
            self.tell(text)

    @contextmanager
    def expecting_scans(self, seconds: float, problem: str) -> Iterator[None]:
        """Meanwhile, report `problem` whenever scans stop so long with no other explanation."""

        async def watch(since: float) -> None:
            while True:
                await asyncio.sleep(0.5)
                latest = max(since, self._arrivals[-1]) if self._arrivals else since
                if time.monotonic() - latest > seconds and not self.problem:
                    self.report(problem)

        watchdog = asyncio.create_task(watch(time.monotonic()))
        try:
            yield
        finally:
            watchdog.cancel()

    def scans_per_minute(self) -> float:
        """Over the last minute."""
        now, arrivals = time.monotonic(), list(self._arrivals)
        span = min(60.0, max(now - self._started, 1.0))
        return 60 / span * (len(arrivals) - bisect(arrivals, now - span))

    def summary(self) -> str:
        parts = [counted(self.scans, "fresh scan")]
        if not self.settings.replays:
            parts.append(f"{self.scans_per_minute():.1f} scans per minute")
        if self.packets:
            parts.append(counted(self.packets, "CSI packet"))
        if self.access_points or not self.packets:
            parts.append(counted(len(self.access_points), "access point") + " heard")
        return ", ".join(parts)

    def _pass_on(self, scan: Scan) -> None:
        self.problem = ""
        self.scans += 1
        self._arrivals.append(time.monotonic())
        self.access_points.update(dict.fromkeys(scan.bssids))
        self._on_scan(scan.of_device(self._name(scan.device)))

    def _name(self, device: str) -> str:
        """The name in scans of a device that its source calls `RECEIVER@CARRIER` or `NAME`."""
        if self._carrier:
            return f"{device.replace('@', '-')}@{self._carrier}"
        chosen, receiver = self.settings.device, device.rpartition("@")[0]
        if chosen and receiver:
            return f"{receiver}@{chosen.rpartition('@')[2]}"
        return chosen or device

    def _admitted(self, packets: Packets, remedy: str) -> Bools:
        """Apply the allow and deny lists to the transmitters, where the log names them."""
        senders = set(packets.transmitters.tolist())
        admitted = {sender for sender in senders if self._addresses.admits(sender)}
        if senders == {""} and not admitted:
            self.report(f"allow needs the transmitters; {remedy}")
        self.access_points.update(dict.fromkeys(sorted(admitted - {""})))
        if len(self.access_points) > 1 and not self.settings.allow:
            self.note("CSI comes from several transmitters; list the fixed ones in allow")
        return np.array([sender in admitted for sender in packets.transmitters.tolist()], bool)
