"""The robot's own radio, through NetworkManager."""

from __future__ import annotations

import math
import re
import time
from contextlib import suppress
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import ADDRESS, Reading
from ssp_localization.sources.contract import Source
from ssp_localization.sources.errors import SetupError
from ssp_localization.sources.feed import Feed, Remedies
from ssp_localization.sources.freshness import Sweep
from ssp_localization.sources.programs import Program, every, first_radio
from ssp_localization.sources.saved import player
from ssp_localization.sources.selection import channel_frequency

REMEDIES = Remedies(
    empty="run `nmcli radio wifi on`, and check that `nmcli device` shows the radio as managed",
    stale="NetworkManager did not rescan; if that keeps happening, use the iw source",
)

LINKS = Path("/proc/net/wireless")

_LIST = ("--terse", "--fields", "IN-USE,BSSID,FREQ,SIGNAL", "device", "wifi", "list")
_NMCLI = Program(
    "nmcli",
    "network-manager",
    setup_remedies={
        r"not authorized|wifi\.scan:(no|auth)": "no permission to rescan outside a desktop login; "
        "allow org.freedesktop.NetworkManager.wifi.scan in a polkit rule, or use the iw source",
    },
    remedies={
        "not running|could not create nmclient": "NetworkManager is not running; start it, "
        "or use the iw source",
        "not found|not a wi-fi device": "no such radio; set interface to one that "
        "`nmcli device` lists as wifi",
        "scanning not allowed": "the radio is busy or off, so NetworkManager refuses to rescan; "
        "run `nmcli radio wifi on`, or use a second radio",
    },
)

# Units are translated, and only a rate's has a slash. A network's name usually comes before both.
_FREQUENCY = re.compile(r"([2-7][0-9]{3})\s[^\s\d/]{1,12}")
_RATE = re.compile(r"[0-9]+\s\S+/\S+")


def parse(text: str, link: float | None = None) -> list[Sweep]:
    """The output of `nmcli --terse device wifi list`, with its fields in any order.

    `link` is the connected access point's level in dBm, if it is known from elsewhere.
    """
    readings = []
    for number, line in enumerate(text.splitlines(), 1):
        if reading := _reading(line.strip(), link):
            readings.append(reading)
        elif line.strip():
            raise _NMCLI.explain(line) or SspError(
                f"line {number} has no clear BSSID and signal; "
                f"save the output of `nmcli {' '.join(_LIST)}`"
            )
    if any(r.bssid.startswith("00:01:02:") and r.frequency == 2417 for r in readings):
        raise SetupError(
            "NetworkManager runs on iwd here and invents the BSSIDs; use the iw source"
        )
    return [Sweep(readings, "nmcli")]


async def listen(feed: Feed) -> None:
    settings = feed.settings
    interface = settings.interface or first_radio()
    if refusal := _NMCLI.explain(await _permissions()):
        raise refusal
    arguments = (*_LIST, "ifname", interface, "--rescan", "yes")
    async for asked in every(settings.interval):
        listed = await _NMCLI.run(*arguments, timeout=settings.timeout)
        (sweep,) = parse(listed, _link_level(interface))
        feed.put_sweep(Sweep(sweep.readings, interface, time.monotonic() - asked), REMEDIES)


async def _permissions() -> str:
    """A rescan that is refused lists the cache and succeeds, so only these can tell."""
    try:
        return await _NMCLI.run("--terse", "general", "permissions", timeout=5.0)
    except SspError:
        return ""  # the listing fails likewise, and says why


def _link_level(interface: str) -> float | None:
    """The kernel's, since NetworkManager's changes scale with whatever last set it."""
    with suppress(OSError):
        row = rf"^ *{re.escape(interface)}: +\S+ +\S+ +(-[0-9]{{1,2}})\b"
        if found := re.search(row, LINKS.read_text(), re.MULTILINE):
            return float(found[1])
    return None


def _reading(line: str, link: float | None) -> Reading | None:
    fields = [field.replace("\\:", ":") for field in re.findall(r"(?:\\.|[^:\\])+", line)]
    bssid = next((field for field in fields if re.fullmatch(ADDRESS, field)), None)
    megahertz = (_FREQUENCY.fullmatch(field) for field in reversed(fields))
    frequency = next((float(found[1]) for found in megahertz if found), math.nan)
    quality = _quality(fields, frequency)
    if bssid is None or quality is None:
        return None
    if "*" in fields or fields[0] == "yes":  # IN-USE or ACTIVE: the link's own scale
        return Reading(bssid, link or quality - 120.0, frequency)
    # NetworkManager maps -100 to -40 dBm onto 0 to 100%.
    return Reading(bssid, (6 * quality - 1000) / 10, frequency)


def _quality(fields: list[str], frequency: float) -> int | None:
    """SIGNAL is the one bare number besides CHAN; among the default fields it follows RATE."""
    rates = [index for index, field in enumerate(fields) if _RATE.fullmatch(field)]
    numbers = _numbers(fields)
    if len(numbers) > 1 and rates:
        numbers = _numbers(fields[rates[-1] :])
    channels = [number for number in numbers if channel_frequency(number) == frequency]
    if len(numbers) > 1 and channels:
        numbers.remove(channels[0])
    return numbers[0] if len(numbers) == 1 and numbers[0] <= 100 else None


def _numbers(fields: list[str]) -> list[int]:
    return [int(field) for field in fields if re.fullmatch("[0-9]{1,3}", field)]


SOURCE = Source(listen, player(parse, REMEDIES), selectors=("interface",))
