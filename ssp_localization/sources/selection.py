"""Which access points users want: by address and by channel."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import BLUETOOTH


class AddressFilter:
    """Allow and deny lists of BSSIDs and beacons, with `*` as a wildcard. Deny wins."""

    def __init__(self, allow: Iterable[str], deny: Iterable[str]) -> None:
        self._allow = [_pattern("allow", entry) for entry in allow] or ["*"]
        self._deny = [_pattern("deny", entry) for entry in deny]

    def admits(self, bssid: str) -> bool:
        digits = _digits(bssid)
        allowed = any(fnmatchcase(digits, pattern) for pattern in self._allow)
        return allowed and not any(fnmatchcase(digits, pattern) for pattern in self._deny)


def parse_channels(text: str) -> list[int]:
    """MHz for a list of channel numbers (2.4 and 5 GHz) and frequencies (any band)."""
    return [_frequency(word) for word in text.replace(",", " ").split()]


def channel_frequency(channel: int) -> int | None:
    """MHz of a 2.4 or 5 GHz channel."""
    if channel == 14:
        return 2484
    if 1 <= channel <= 13:
        return 2407 + 5 * channel
    return 5000 + 5 * channel if 32 <= channel <= 177 else None


def _frequency(word: str) -> int:
    number = int(word) if re.fullmatch("[0-9]{1,5}", word) else 0
    frequency = number if number >= 2400 else channel_frequency(number)
    if frequency is None:
        raise SspError(f"channels: {word!r} is neither a Wi-Fi channel nor a frequency in MHz")
    return frequency


def _pattern(setting: str, entry: str) -> str:
    pattern = _digits(entry)
    if not re.fullmatch(r"[0-9a-f]{12}|[0-9a-f]*\*[0-9a-f*]*|ble:[\w:*]+", pattern):
        raise SspError(
            f"{setting}: {entry!r} is no BSSID; write aa:bb:cc:dd:ee:ff, aa:bb:cc:* or, for "
            "Bluetooth beacons, ble:*"
        )
    return pattern


def _digits(address: str) -> str:
    """A beacon's name keeps its colons, which part its numbers."""
    name = address.strip().lower().replace("-", "")
    return name if name.startswith(BLUETOOTH) else name.replace(":", "")
