"""The robot's own radio, through `iw`."""

from __future__ import annotations

import math
import re
import time
from tempfile import NamedTemporaryFile

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import ADDRESS, Reading
from ssp_localization.sources import ftm
from ssp_localization.sources.contract import Source
from ssp_localization.sources.feed import Feed, Remedies
from ssp_localization.sources.freshness import Sweep
from ssp_localization.sources.programs import Program, every, first_radio, permission_remedy
from ssp_localization.sources.saved import player
from ssp_localization.sources.selection import AddressFilter, parse_channels

REMEDIES = Remedies(
    empty="check the antenna and channels",
    stale="the driver answers from its cache; try another radio",
)

IW = Program(
    "iw",
    "iw",
    setup_remedies={
        "not permitted": permission_remedy("iw", "cap_net_admin"),
        "invalid argument": "the radio refuses a channel; keep to those that `iw list` shows",
    },
    remedies={
        "resource busy": "the radio is down, or busy with a network or another scan; "
        "if that keeps happening, use the nmcli source or a second radio",
        "scan aborted": "the scan was aborted, as when the radio is busy joining a network; "
        "if that keeps happening, use a second radio",
        "no such device": "no such radio; set interface to one that `iw dev` lists",
        "network is down|rf-kill": "the radio is down; run `rfkill unblock wifi` and "
        "`sudo ip link set INTERFACE up`",
    },
)
_FTM = Program(
    "iw",
    "iw",
    remedies={
        "not supported": "this radio cannot measure them; Intel's AX200 and AX210 can",
        "invalid argument": "the radio refuses the request; keep to channels on which it may send",
    },
)

# iw escapes line breaks in names, so an access point cannot forge these lines.
_BLOCK = re.compile(rf"^BSS ({ADDRESS})", re.MULTILINE)
_FREQUENCY, _SIGNAL, _AGE_MS, _BOOT_TIME = (
    re.compile(r"^[ \t]+" + line.format(r"([0-9]{1,12}(?:\.[0-9]+)?)"), re.MULTILINE)
    for line in ("freq: {}", "signal: -{} dBm", "last seen: {} ms ago", r"last seen: {}s \[boot")
)


def parse(text: str) -> list[Sweep]:
    """The output of `iw dev INTERFACE scan`, of one or more FTM requests, or of one of each."""
    if not ftm.PEER.search(text):
        return [_scan(text)[0]]
    if _BLOCK.search(text):
        measured = ftm.results(text)
        return [_scan(text)[0]._replace(ranges=measured.ranges, note=measured.note)]
    return [ftm.results(part) for part in ftm.COMPLETE.split(text) if ftm.PEER.search(part)]


async def listen(feed: Feed) -> None:
    settings = feed.settings
    interface = settings.interface or first_radio()
    arguments = ["dev", interface, "scan", "flush"]
    if frequencies := parse_channels(settings.channels):
        arguments += ["freq", *map(str, frequencies)]
    admits, requests = AddressFilter(settings.allow, settings.deny).admits, ""
    async for asked in every(settings.interval):
        # Ranged before and after the sweep, so that the mean is of its middle, like the levels.
        before = await _ranges(requests, interface, feed)
        sweep, offers = _scan(await IW.run(*arguments, timeout=settings.timeout))
        swept = time.monotonic()
        if settings.ranges:
            requests = "".join([line for b, line in offers.items() if admits(b)][: ftm.MAX_PEERS])
            feed.note("" if requests else "no access point in reach offers Wi-Fi RTT")
        after = await _ranges(requests, interface, feed)
        ranges = before | after | {b: (before[b] + after[b]) / 2 for b in before if b in after}
        now = time.monotonic()
        waited = round(now - swept, 3) if requests else 0.0
        readings = [reading._replace(age=reading.age + waited) for reading in sweep.readings]
        feed.put_sweep(Sweep(readings, interface, now - asked, ranges), REMEDIES)


async def _ranges(requests: str, interface: str, feed: Feed) -> dict[str, float]:
    """If ranging fails, the levels go on alone."""
    if not requests:
        return {}
    with NamedTemporaryFile("w") as file:
        file.write(requests)
        file.flush()
        command = "dev", interface, "measurement", "ftm_request", file.name
        try:
            measured = ftm.results(await _FTM.run(*command, timeout=feed.settings.timeout))
        except SspError as error:
            feed.note(f"no ranges: {error}")
            return {}
    feed.note(measured.note)
    return dict(measured.ranges)


def _scan(text: str) -> tuple[Sweep, dict[str, str]]:
    """With the FTM request for each responder, strongest first. A signal not in dBm is NaN."""
    preamble, *parts = _BLOCK.split(text)
    if not parts and preamble.strip():
        raise IW.explain(preamble) or SspError("this is not the output of `iw dev wlan0 scan`")
    bssids, blocks = parts[::2], parts[1::2]
    readings = [
        Reading(bssid, -_number(_SIGNAL, block), _number(_FREQUENCY, block), age)
        for bssid, block, age in zip(bssids, blocks, _ages(blocks), strict=True)
    ]
    pairs = sorted(zip(readings, blocks, strict=True), key=lambda pair: -pair[0].rssi)
    requests = {r.bssid: line for r, block in pairs if (line := ftm.request(r, block))}
    interface = re.match(r" ?\(on ([\w.-]+)\)", blocks[0]) if blocks else None
    return Sweep(readings, interface[1] if interface else "iw"), requests


def _ages(blocks: list[str]) -> list[float]:
    """In seconds. Where a block has only its time since boot, the others tell what "now" is."""
    ages = [_number(_AGE_MS, block) / 1000 for block in blocks]
    seen = [_number(_BOOT_TIME, block) for block in blocks]
    pairs = list(zip(seen, ages, strict=True))
    now = max((when + (age if age > 0 else 0) for when, age in pairs if when > 0), default=math.nan)
    return [now - when if math.isnan(age) else age for when, age in pairs]


def _number(pattern: re.Pattern[str], block: str) -> float:
    found = pattern.search(block)
    return float(found[1]) if found else math.nan


SOURCE = Source(listen, player(parse, REMEDIES), selectors=("interface",))
