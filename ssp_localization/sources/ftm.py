"""Wi-Fi RTT through `iw`: requests for fine timing measurement (FTM), and their results."""

from __future__ import annotations

import re
from collections import defaultdict
from statistics import fmean

from ssp_localization.core.scan import ADDRESS, Reading
from ssp_localization.sources.freshness import Sweep

MAX_PEERS = 5  # in one request, as Intel's driver takes no more
METRES_A_PICOSECOND = 299_792_458e-12 / 2  # of the round trip

COMPLETE = re.compile(r"^.*peer measurement complete.*$", re.MULTILINE)
PEER = re.compile(rf"^[ \t]*Peer ({ADDRESS}): status=([0-9]+)", re.MULTILINE)

_VALUE = re.compile(r"^[ \t]+(RSSI|RTT|DIST)_AVG: (-?[0-9]{1,20})\s*$", re.MULTILINE)
_REASON = re.compile(r"FTM failed: ([A-Z_]{1,30})")
_STATUS_NAME = re.compile(r" \(([A-Z_]{1,30})\)")
_RESPONDER = re.compile(r"^[ \t]+\* FTM Responder", re.MULTILINE)
_WIDE = re.compile(r"^[ \t]+\* channel width: 1 .*\n[ \t]+\* center freq segment 1: ([0-9]+)", re.M)
_SECONDARY = re.compile(r"^[ \t]+\* secondary channel offset: (above|below)", re.MULTILINE)


def request(reading: Reading, block: str) -> str:
    """The line that asks an access point for its range; empty if its scan block offers none.

    A range is as fine as the channel is wide, so all of it is used, up to 80 MHz.
    """
    if not (_RESPONDER.search(block) and reading.frequency > 0):
        return ""
    primary = centre = int(reading.frequency)
    width = 20
    if (wide := _WIDE.search(block)) and abs(5000 + 5 * int(wide[1]) - primary) in (10, 30):
        width, centre = 80, 5000 + 5 * int(wide[1])
    elif secondary := _SECONDARY.search(block):
        width, centre = 40, primary + (10 if secondary[1] == "above" else -10)
    return f"{reading.bssid} bw={width} cf={primary} cf1={centre} asap\n"


def results(text: str) -> Sweep:
    """The output of one `iw dev INTERFACE measurement ftm_request`. The note names failures."""
    _, *parts = PEER.split(text)
    ranges, levels, reasons = defaultdict(list), {}, set()
    for bssid, status, block in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        values = {name: int(number) for name, number in _VALUE.findall(block)}
        if status != "0" or "FTM failed" in block:
            named = _REASON.search(block) or _STATUS_NAME.match(block)
            reasons.add(named[1] if named else f"status {status[:3]}")
            continue
        if "DIST" in values:
            ranges[bssid].append(values["DIST"] / 1000)
        elif "RTT" in values:
            ranges[bssid].append(values["RTT"] * METRES_A_PICOSECOND)
        if (
            "RSSI" in values
        ):  # printed unsigned; Intel's driver gives whole dBm, unlike nl80211's spec
            levels[bssid] = float((values["RSSI"] + 2**31) % 2**32 - 2**31)
    means = {bssid: fmean(bursts) for bssid, bursts in ranges.items()}
    readings = [Reading(*level) for level in levels.items()]
    return Sweep(readings, "iw", ranges=means, note=_failure(sorted(reasons)))


def _failure(reasons: list[str]) -> str:
    remedy = "the access point must be in reach and have its FTM responder turned on"
    return f"ranging failed with {' and '.join(reasons)}; {remedy}" if reasons else ""
