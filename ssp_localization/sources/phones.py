"""The JSON that is posted: ours, the FIND3 scanner app's and Termux's. No sender dates a scan."""

from __future__ import annotations

import json
import math
import re
from typing import Any

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import ADDRESS, BLUETOOTH, Reading, normalize_bssid
from ssp_localization.sources.beacon_names import name_by_address
from ssp_localization.sources.freshness import Sweep
from ssp_localization.sources.recent import Recent

MAX_NAME = 64  # characters
LONGEST_SWEEP = 8.0  # s
PROMPT = 3.0  # s between two posts
CLOCK_DRIFT = 1e-3  # s per second by which a phone's clock may fall behind ours
LOCATION_OFF = "turn on Location and Wi-Fi on the phone"
ROTATING = "Bluetooth devices whose addresses may be rotating, as phones' are, are left out"

_BEACON = rf"{BLUETOOTH}({ADDRESS}|ibeacon:[0-9a-f]{{32}}(:[0-9]+){{2}}|eddystone:[0-9a-f:]{{33}})"


def documents(text: str) -> list[Any]:
    """The JSON documents in a text, which may hold several."""
    decoder, found, position = json.JSONDecoder(), [], 0
    try:
        while start := re.compile(r"\S").search(text, position):
            document, position = decoder.raw_decode(text, start.start())
            found.append(document)
    except (ValueError, RecursionError) as error:
        raise SspError(f"not JSON: {error}") from None
    return found


class Phones:
    """Reads posts, and remembers each Termux phone's clock.

    Termux lists the phone's cache however old it is, so a `live` phone's first list is only
    the mark that later ones must pass.
    """

    def __init__(self, live: bool = True) -> None:
        self._live = live
        self._clocks: Recent[str, _BootClock] = Recent()

    def sweeps(self, post: Any, device: str, now: float) -> list[Sweep]:
        """`device` names a phone whose post does not.

        FIND3's Bluetooth readings make a sweep of their own, since its Wi-Fi list may be cached.
        """
        if (wifi := self._listed(post, device, now)) is None:
            return []
        listed = _find3_bluetooth(post)
        beacons = [
            Reading(name, dbm) for address, dbm in listed if (name := name_by_address(address))
        ]
        note = ROTATING if len(beacons) < len(listed) else ""
        if not beacons:
            return [wifi._replace(note=note)]
        carrier = wifi.device.rpartition("@")[2]
        bluetooth = Sweep(beacons, f"ble@{carrier}", note=note, may_be_cached=False)
        return [bluetooth, wifi] if wifi.readings or wifi.ranges else [bluetooth]

    def _listed(self, post: Any, device: str, now: float) -> Sweep | None:
        """The post's list of readings, or None if it is known to hold nothing new."""
        match post:
            case {"API_ERROR": error} | {"error": error}:
                raise SspError(
                    f"Termux says {str(error)[:200]!r}; {LOCATION_OFF}, "
                    "and give Termux:API the location permission"
                )
            case {"s": dict(sensors)} if isinstance(levels := sensors.get("wifi", {}), dict):
                readings = [Reading(_bssid(key), _number(dbm)) for key, dbm in levels.items()]
                return Sweep(readings, _name(post.get("d") or device), 0.0, _ranges(post))
            case {"readings": list()} | {"ranges": dict()}:
                if isinstance(entries := post.get("readings", []), list):
                    name = _name(post.get("device") or device)
                    return Sweep(list(map(_reading, entries)), name, 0.0, _ranges(post))
            case list():
                return self._termux([_sighting(entry) for entry in post], _name(device), now)
        raise SspError(
            'expected {"readings": [{"bssid": ..., "rssi": ...}]}, or a post of FIND3 or Termux'
        )

    def _termux(self, seen: list[tuple[Reading, float]], device: str, now: float) -> Sweep | None:
        if not seen:
            return Sweep([], device)
        newest = max(when for _, when in seen)
        clock = self._clocks.get(device) or _BootClock()
        self._clocks[device] = clock
        prompt = now - clock.posted <= PROMPT
        mark = clock.advance(newest, now)
        if newest == mark or (mark == -math.inf and self._live):
            return None
        readings = [reading._replace(age=clock.age(when)) for reading, when in seen if when > mark]
        # Sightings that a list just before this one lacked belong to a sweep that has just ended.
        return Sweep(readings, device, LONGEST_SWEEP if prompt else 0.0)


class _BootClock:
    """A phone's seconds since boot, tied to ours by the promptest post so far."""

    def __init__(self) -> None:
        self.posted = -math.inf  # on our clock
        self._newest = -math.inf
        self._phone_now = -math.inf

    def advance(self, newest: float, now: float) -> float:
        """Note a list's newest sighting; return the previous list's, or -inf after a boot."""
        mark = self._newest if self._newest <= newest else -math.inf
        carried = self._phone_now + (now - self.posted) * (1 - CLOCK_DRIFT)
        self._phone_now = newest if mark == -math.inf else max(newest, carried)
        self._newest, self.posted = newest, now
        return mark

    def age(self, sighting: float) -> float:
        return self._phone_now - sighting


def _find3_bluetooth(post: Any) -> list[tuple[str, float]]:
    """Addresses with their levels. A key that is no address may be a person's name for a device."""
    match post:
        case {"s": {"bluetooth": dict(levels)}}:
            addresses = (key for key in levels if re.fullmatch(ADDRESS, key))
            return [(normalize_bssid(key), _number(levels[key])) for key in addresses]
    return []


def _reading(entry: Any) -> Reading:
    match entry:
        case {"bssid": bssid, "rssi": rssi}:
            frequency, age = _optional(entry.get("frequency")), _optional(entry.get("age"))
            if not age < 0:
                return Reading(_bssid(bssid), _number(rssi), frequency, age)
    raise SspError("each of the readings needs bssid and rssi, and an age is never negative")


def _ranges(post: dict[str, Any]) -> dict[str, float]:
    if not isinstance(ranges := post.get("ranges") or {}, dict):
        raise SspError("ranges must be an object of metres by BSSID")
    return {_bssid(key): _number(metres) for key, metres in ranges.items() if metres is not None}


def _sighting(entry: Any) -> tuple[Reading, float]:
    """A reading of Termux's, and its time in seconds since the phone's boot."""
    match entry:
        case {"bssid": bssid, "rssi": rssi, "timestamp": microseconds}:
            frequency = _optional(entry.get("frequency_mhz"))
            return Reading(_bssid(bssid), _number(rssi), frequency), _number(microseconds) / 1e6
    raise SspError("each entry of Termux's list needs bssid, rssi and timestamp")


def _bssid(value: Any) -> str:
    """Nothing else passes, so that no network's name can."""
    if isinstance(value, str) and len(value) < 80:
        bssid = normalize_bssid(value)
        if re.fullmatch(f"{ADDRESS}|{_BEACON}", bssid):
            return bssid
    raise SspError("an access point is not named by a BSSID such as aa:bb:cc:dd:ee:ff")


def _number(value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) < 1e18:
        raise SspError("a level, range, frequency or time is not a finite number")
    return float(value)


def _optional(value: Any) -> float:
    return math.nan if value is None else _number(value)


def _name(value: Any) -> str:
    if not isinstance(value, str) or len(value) > MAX_NAME or not value.isprintable():
        raise SspError(f"a device's name must be printable text of at most {MAX_NAME} characters")
    return value
