"""Naming Bluetooth beacons. Devices with rotating addresses are people's phones, and get none."""

from __future__ import annotations

from collections.abc import Mapping

from ssp_localization.core.scan import BLUETOOTH, normalize_bssid
from ssp_localization.sources.recent import Recent

APPLE = 76  # the company number under which every iBeacon advertises
EDDYSTONE = 0xFEAA  # its service

_MANUFACTURER_DATA, _SERVICE_DATA = 0xFF, 0x16  # types of an advertisement's fields


class BeaconNames:
    """Remembers each address's identity, since beacons alternate it with other advertisements."""

    def __init__(self) -> None:
        self._identities: Recent[str, str] = Recent(4096)

    def name(
        self,
        address: str,
        is_random: bool,
        by_company: Mapping[int, bytes],
        by_service: Mapping[int, bytes],
    ) -> str:
        """The name for an advertisement's sender; empty if it has no lasting one."""
        address = normalize_bssid(address)
        if identity := _ibeacon(by_company) or _eddystone(by_service):
            self._identities[address] = identity
        if address in self._identities:
            return BLUETOOTH + self._identities[address]
        is_fixed = not is_random or _top_bits(address) == 0b11  # public, or random but static
        return BLUETOOTH + address if is_fixed else ""


def name_by_address(address: str) -> str:
    """For an address that is not known to be public or random; empty if it may be rotating."""
    return BLUETOOTH + address if _top_bits(address) >= 0b10 else ""


def advertised(data: bytes) -> tuple[dict[int, bytes], dict[int, bytes]]:
    """What a raw advertisement holds by company and by service. A field is length, type, data."""
    fields: dict[int, dict[int, bytes]] = {_MANUFACTURER_DATA: {}, _SERVICE_DATA: {}}
    while data and data[0]:
        field, data = data[1 : 1 + data[0]], data[1 + data[0] :]
        if field and field[0] in fields:
            fields[field[0]][int.from_bytes(field[1:3], "little")] = field[3:]
    return fields[_MANUFACTURER_DATA], fields[_SERVICE_DATA]


def _ibeacon(by_company: Mapping[int, bytes]) -> str:
    data = by_company.get(APPLE, b"")
    if len(data) < 23 or data[:2] != b"\x02\x15":
        return ""
    major, minor = int.from_bytes(data[18:20], "big"), int.from_bytes(data[20:22], "big")
    return f"ibeacon:{data[2:18].hex()}:{major}:{minor}"


def _eddystone(by_service: Mapping[int, bytes]) -> str:
    data = by_service.get(EDDYSTONE, b"")
    is_uid = len(data) >= 18 and data[0] == 0
    return f"eddystone:{data[2:12].hex()}:{data[12:18].hex()}" if is_uid else ""


def _top_bits(address: str) -> int:
    return int(address[:2], 16) >> 6
