"""The answers of the ESP-AT firmware to AT+CWLAP and AT+BLESCAN."""

from __future__ import annotations

import math
import re

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import ADDRESS, Reading
from ssp_localization.sources.averaging import Window
from ssp_localization.sources.beacon_names import BeaconNames, advertised
from ssp_localization.sources.esp32.csi import AS_PRINTED
from ssp_localization.sources.freshness import Sweep
from ssp_localization.sources.selection import channel_frequency

END = re.compile(r"^(OK|ERROR)[ \r]*$", re.MULTILINE)

# A network's name is not escaped and may imitate these fields, so the line's last ones count.
_ROW = re.compile(
    rf'\+CWLAP:\((?:.*,)?(-?[0-9]{{1,3}}),"({ADDRESS})"(?:,([0-9]{{1,3}}))?[-0-9,]*\)'
)
BLE_END = "+BLESCANDONE"
_HEX = r'"?((?:[0-9A-Fa-f]{2})*)"?'
_ADVERTISEMENT = re.compile(rf'\+BLESCAN:"?({ADDRESS})"?,(-?[0-9]{{1,3}}),{_HEX},{_HEX},([0-9])')


def parse(text: str) -> list[Sweep]:
    """A saved session, with one or more sweeps. Other commands' answers are skipped."""
    answers = END.split(text)[::2]
    sweeps = [Sweep(readings(answer), "esp32") for answer in answers if "+CWLAP:" in answer]
    if not sweeps:
        raise SspError(f"it has no answer to AT+CWLAP and no CSI_DATA line; {AS_PRINTED}")
    return sweeps


def readings(answer: str) -> list[Reading]:
    rows = (_ROW.search(line[-300:]) for line in answer.split("\n"))
    return [
        Reading(bssid, float(rssi), float(channel_frequency(int(channel or 0)) or math.nan))
        for rssi, bssid, channel in (row.groups() for row in rows if row)
    ]


def parse_beacons(text: str) -> list[Sweep]:
    """A saved session, with one or more Bluetooth scans."""
    names = BeaconNames()
    answers = [answer for answer in text.split(BLE_END) if "+BLESCAN:" in answer]
    if not answers:
        raise SspError(f"it has no answer to AT+BLESCAN; {AS_PRINTED}")
    return [beacons(answer, names, "ble", duration=0.0) for answer in answers]


def beacons(answer: str, names: BeaconNames, device: str, duration: float) -> Sweep:
    """The lines carry no time, so each counts as heard in the middle of the scan."""
    window = Window(0.0)
    for address, rssi, data, _, address_type in _ADVERTISEMENT.findall(answer):
        if name := names.name(address, address_type != "0", *advertised(bytes.fromhex(data))):
            window.add(duration / 2, name, float(rssi))
    return window.sweep(device, duration)
