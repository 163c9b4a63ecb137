"""The monitor source. tcpdump captures the beacons, while iw hops from channel to channel."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence

from ssp_localization.core.errors import SspError
from ssp_localization.sources.averaging import Window
from ssp_localization.sources.contract import Source
from ssp_localization.sources.feed import Feed, Remedies
from ssp_localization.sources.freshness import Sweep
from ssp_localization.sources.monitor.files import read_sweeps
from ssp_localization.sources.monitor.frames import BeaconDecoder
from ssp_localization.sources.monitor.radio import Radio, find_radio
from ssp_localization.sources.programs import Program, permission_remedy
from ssp_localization.sources.saved import play_dated
from ssp_localization.sources.selection import AddressFilter, parse_channels

REMEDIES = Remedies(empty="check the antenna and channels", stale="")

SHORTEST_DWELL = 0.13  # s on a channel; access points beacon every 0.1024 s
MAX_CHANNELS = 6  # of the busiest, so that a round over them takes about a second
POLL = 0.02  # s between reads: frames decode faster together than one by one

_TCPDUMP = Program(
    "tcpdump",
    "tcpdump",
    setup_remedies={"not permitted|have permission": permission_remedy("tcpdump", "cap_net_raw")},
    remedies={
        "not up|went down|disappeared|no such device": "the radio is down or unplugged; "
        "run `rfkill unblock wifi` and `sudo ip link set INTERFACE up`"
    },
)
# The kernel applies the filter and the length, so clients' frames and payloads never reach us.
_OPTIONS = ("--immediate-mode", "--packet-buffered", "--snapshot-length=256", "-w", "-")
_FILTER = "type mgt subtype beacon or type mgt subtype probe-resp"


async def listen(feed: Feed) -> None:
    settings = feed.settings
    radio = await find_radio(settings.interface, settings.timeout)
    with _TCPDUMP.running("-i", radio.interface, *_OPTIONS, _FILTER) as read:
        hopper = _Hopper(radio, read)
        frequencies = parse_channels(settings.channels) or await _busiest(hopper, radio, feed)
        while True:
            feed.put_sweep(await hopper.round(frequencies, settings.interval), REMEDIES)


async def play(feed: Feed, speed: float | None) -> None:
    sweeps = read_sweeps(feed.settings.path, feed.settings.interval, feed.tell)
    await play_dated(feed, sweeps, REMEDIES, speed)


class _Hopper:
    def __init__(self, radio: Radio, read: Callable[[], bytes]) -> None:
        self._radio, self._read, self._decoder = radio, read, BeaconDecoder()
        self._tuned = 0  # MHz

    async def round(self, frequencies: Sequence[int], duration: float) -> Sweep:
        """Listen on each channel in turn, for `duration` seconds in all if that is long enough."""
        start = time.monotonic()
        window = Window(start)
        for number, frequency in enumerate(frequencies, 1):
            if frequency != self._tuned:
                await self._radio.tune(frequency)
                self._tuned = frequency
            share_ends = start + duration * number / len(frequencies)
            await self._listen(window, max(share_ends, time.monotonic() + SHORTEST_DWELL))
        return window.sweep(self._radio.interface, time.monotonic())

    async def _listen(self, window: Window, until: float) -> None:
        while (left := until - time.monotonic()) > 0:
            await asyncio.sleep(min(left, POLL))
            epoch = time.time() - time.monotonic()  # anew each time, since the clock may be set
            for stamp, bssid, rssi, frequency in self._decoder.feed(self._read()):
                window.add(stamp - epoch, bssid, rssi, frequency)


async def _busiest(hopper: _Hopper, radio: Radio, feed: Feed) -> list[int]:
    """The MHz of the channels with the most wanted access points."""
    everywhere = await radio.frequencies()
    feed.note(f"{radio.interface}: searching {len(everywhere)} channels for the busiest")
    heard = (await hopper.round(everywhere, duration=0.0)).readings
    admits = AddressFilter(feed.settings.allow, feed.settings.deny).admits
    counts = Counter(r.frequency for r in heard if r.frequency in everywhere and admits(r.bssid))
    if not counts:
        raise SspError(f"{radio.interface}: no access point on any channel; check the antenna")
    busiest = sorted(int(frequency) for frequency, _ in counts.most_common(MAX_CHANNELS))
    feed.tell(
        f"{radio.interface}: the busiest channels are {','.join(map(str, busiest))}; "
        "set channels to them, so that the survey and later runs hear the same access points"
    )
    return busiest


SOURCE = Source(listen, play, selectors=("interface",), dated=True)
