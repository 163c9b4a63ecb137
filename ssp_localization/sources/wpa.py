"""The robot's own link: the sweeps that wpa_supplicant makes anyway, through `wpa_cli`."""

from __future__ import annotations

import math
import re
import time

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import ADDRESS, MAX_READINGS, Reading
from ssp_localization.sources.contract import Source
from ssp_localization.sources.feed import Feed, Remedies
from ssp_localization.sources.freshness import Sweep
from ssp_localization.sources.programs import Program, every, first_radio
from ssp_localization.sources.saved import player
from ssp_localization.sources.selection import parse_channels
from ssp_localization.sources.settings import SourceSettings

IDLE = (
    "wpa_supplicant seldom sweeps while its link is good; give its network a bgscan, "
    "or set sweep, which may stall the link"
)
REMEDIES = Remedies(empty="check the antenna and `rfkill`", stale=IDLE)

MASK = "MASK=0x20287"  # id, bssid, freq, level, age, and a line after each entry
LEAST_INTERVAL = 2.5  # s between sweeps, so that whole seconds tell their sightings apart
SILENCE = 60.0  # s

_WPA_CLI = Program(
    "wpa_cli",
    "wpasupplicant",
    setup_remedies={
        "permission denied": "no permission for wpa_supplicant's socket; join the group that "
        "owns it, usually netdev; on Ubuntu Server, first give it to that group "
        "(see docs/hardware.md)",
    },
    remedies={
        "failed to connect|could not connect": "wpa_supplicant has no socket for this radio in "
        "/run/wpa_supplicant; set interface, and give it a ctrl_interface",
        "timed out": "wpa_supplicant does not answer; if that keeps happening, restart it",
    },
)

_FIELD = re.compile(r"^(id|freq|level|age)=(-?[0-9]{1,10})\s*$", re.MULTILINE)
_BSSID = re.compile(rf"^bssid=({ADDRESS})", re.MULTILINE)
_ENTRY, _LAST = re.compile(r"^(?=id=)", re.MULTILINE), re.compile(r"^####\s*$", re.MULTILINE)


def parse(text: str) -> list[Sweep]:
    """One or more outputs of `wpa_cli bss RANGE=ALL MASK=0x20287`."""
    lists = [entries for part in _LAST.split(text) if (entries := _entries(part))]
    if not lists and text.strip():
        raise _WPA_CLI.explain(text) or SspError(
            f"this is not the output of `wpa_cli bss RANGE=ALL {MASK}`, which alone has ages"
        )
    return [Sweep([reading for _, reading in entries], "wpa") for entries in lists or [[]]]


async def listen(feed: Feed) -> None:
    settings, sightings = feed.settings, Sightings()
    interface, asked, duration = settings.interface or first_radio(), -math.inf, 0.0
    with feed.expecting_scans(SILENCE, IDLE):
        async for now in every(min(max(settings.interval, 0.1), 1.0)):
            known = await _known(interface, settings)
            readings = sightings.new(known, now, time.monotonic())
            if readings and (duration or not settings.sweep):
                feed.put_sweep(Sweep(readings, interface, duration), REMEDIES)
            # From now on, whatever is new is of a sweep that has just ended. Beside a link,
            # one can take over 10 s.
            duration = settings.timeout
            if settings.sweep and now - asked >= max(settings.interval, LEAST_INTERVAL):
                asked = now
                await _start_sweep(interface, feed)


class Sightings:
    """Tells new sightings from cached ones, although ages are cut to whole seconds."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[float, float]] = {}  # a level, and when it was seen at most

    def new(self, readings: list[Reading], asked: float, answered: float) -> list[Reading]:
        """The readings of a sweep that no earlier list had, with their ages on average."""
        before, self._latest = self._latest, {}

        def is_new(reading: Reading) -> bool:
            level, latest = before.get(reading.bssid, (math.nan, -math.inf))
            return level != reading.rssi or asked - reading.age - 1 > latest

        # An unchanged level may be too close to call; then one that is as young vouches for it.
        youngest = min((r.age for r in readings if is_new(r)), default=-math.inf)
        new = []
        for reading in readings:
            latest = answered - reading.age
            if is_new(reading) or reading.age <= youngest:
                new.append(reading._replace(age=reading.age + 0.5))
            else:
                latest = min(latest, before[reading.bssid][1])
            self._latest[reading.bssid] = reading.rssi, latest
        return new


async def _known(interface: str, settings: SourceSettings) -> list[Reading]:
    """An answer is cut at 4,096 bytes, so a long list takes several."""
    found: dict[int, Reading] = {}
    while len(found) <= MAX_READINGS:
        first = max(found, default=-1) + 1
        page = await _ask(interface, settings, "bss", f"RANGE={first}-", MASK)
        if page.strip() and not _entries(page):
            raise _WPA_CLI.explain(page) or SspError(f"wpa_cli answers {page.strip()[:80]!r}")
        found.update(_entries(page))
        if _LAST.search(page) or max(found, default=-1) < first:
            break
    return list(found.values())


async def _start_sweep(interface: str, feed: Feed) -> None:
    """TYPE=ONLY keeps wpa_supplicant from roaming on the results."""
    frequencies = ",".join(map(str, parse_channels(feed.settings.channels)))
    arguments = ["TYPE=ONLY", "only_new=1", *[f"freq={frequencies}"] * bool(frequencies)]
    answer = await _ask(interface, feed.settings, "scan", *arguments)
    if answer.strip() == "FAIL":  # after FAIL-BUSY, the sweep under way serves as well
        feed.report(
            "wpa_supplicant refuses to sweep; run `rfkill unblock wifi`, and check channels"
        )


async def _ask(interface: str, settings: SourceSettings, *command: str) -> str:
    return await _WPA_CLI.run("-i", interface, *command, timeout=settings.timeout)


def _entries(text: str) -> list[tuple[int, Reading]]:
    entries = []
    for block in _ENTRY.split(text):
        bssid, fields = _BSSID.search(block), dict(_FIELD.findall(block))
        if bssid and {"id", "level", "age"} <= fields.keys():
            numbers = (float(fields.get(name, "nan")) for name in ("level", "freq", "age"))
            entries.append((int(fields["id"]), Reading(bssid[1], *numbers)))
    return entries


SOURCE = Source(listen, player(parse, REMEDIES), selectors=("interface",))
