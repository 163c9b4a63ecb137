"""An Android phone on USB, through `cmd wifi`: no app and no root."""

from __future__ import annotations

import math
import re
import time

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import ADDRESS, Reading
from ssp_localization.sources.contract import Source
from ssp_localization.sources.feed import Feed, Remedies
from ssp_localization.sources.freshness import Sweep
from ssp_localization.sources.programs import Program, every
from ssp_localization.sources.saved import player
from ssp_localization.sources.settings import SourceSettings

# The shell is exempt from scan throttling and from the Location switch.
REMEDIES = Remedies(
    empty="turn on Wi-Fi on the phone",
    stale="turn on Wi-Fi on the phone, and keep it out of Doze with Stay awake in the developer "
    "options",
)

POLL = 0.5  # s between looks at the phone's list
LONGEST_SWEEP = 10.0  # s after which a request counts as ignored

_ADB = Program(
    "adb",
    "adb",
    setup_remedies={
        "more than one": "several phones are plugged in; set serial to one of `adb devices`",
        "insufficient permissions|no permissions": "no permission for the phone's USB port; "
        "install android-sdk-platform-tools-common, join the group plugdev and replug it",
        "unknown command|can't find service|security ?exception": "this phone does not let "
        "`cmd wifi` scan, which needs Android 11; use the http source",
    },
    remedies={
        "unauthorized|authorizing": "the phone is unauthorized; unlock it and accept "
        "the USB debugging prompt",
        "no devices|device .*not found|offline|error: closed": "no phone is connected; plug it "
        "in, turn on USB debugging, and check serial against `adb devices`",
    },
)

_HEADER = re.compile(r"^[ \t]*(?:BSSID +Frequency.*|No scan results\s*)$", re.MULTILINE)
# Levels of single chains may follow the level, and some makers add a column before the age.
# The age is in the phone's locale.
_ROW = re.compile(
    rf"^[ \t]*({ADDRESS})[ \t]+([0-9]{{1,6}})[ \t]+(-?[0-9]{{1,4}})\b"
    r".{0,80}?[ \t]>?(\d{1,9}[.,\u066b]\d{1,9}|___\?___)(?!\S)",
    re.MULTILINE,
)


def parse(text: str) -> list[Sweep]:
    """One or more outputs of `cmd wifi list-scan-results`."""
    preamble, *lists = _HEADER.split(text)
    if _ROW.search(preamble):
        lists.insert(0, preamble)
    if not lists:
        raise _ADB.explain(text) or SspError(
            "this is not the output of `adb shell cmd wifi list-scan-results`"
        )
    return [Sweep([_reading(*row) for row in _ROW.findall(rows)], "adb") for rows in lists]


async def listen(feed: Feed) -> None:
    device = feed.settings.serial or "adb"
    async for asked in every(feed.settings.interval):
        await _wifi("start-scan", feed.settings)
        readings = await _next_list(asked, feed.settings)
        if readings is None:
            feed.report(f"{device}: no new sweep in {LONGEST_SWEEP:g} s; {REMEDIES.stale}")
        else:
            feed.put_sweep(Sweep(readings, device, time.monotonic() - asked), REMEDIES)


async def _next_list(asked: float, settings: SourceSettings) -> list[Reading] | None:
    """The phone never says whether it scans; only a sighting since the request shows it."""
    async for polled in every(POLL):
        readings = list(parse(await _wifi("list-scan-results", settings))[-1].readings)
        waited = polled - asked
        if any(reading.age < waited for reading in readings):
            return readings
        if not readings and waited > LONGEST_SWEEP / 2:
            return []
        if waited > LONGEST_SWEEP:
            break
    return None


async def _wifi(command: str, settings: SourceSettings) -> str:
    phone = ("-s", settings.serial) if settings.serial else ()
    return await _ADB.run(*phone, "shell", "cmd", "wifi", command, timeout=settings.timeout)


def _reading(bssid: str, frequency: str, rssi: str, age: str) -> Reading:
    seconds = math.nan if "?" in age else float(re.sub(r"\D", ".", age))
    return Reading(bssid, float(rssi), float(frequency), seconds)


SOURCE = Source(listen, player(parse, REMEDIES), selectors=("serial",))
