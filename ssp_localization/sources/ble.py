"""Bluetooth beacons, through this computer's adapter or a board with the ESP-AT firmware."""

from __future__ import annotations

import asyncio
import time
from typing import Any

from ssp_localization.core.errors import SspError
from ssp_localization.sources.averaging import SHORTEST_WINDOW, Window
from ssp_localization.sources.beacon_names import EDDYSTONE, BeaconNames
from ssp_localization.sources.contract import Source
from ssp_localization.sources.errors import needing
from ssp_localization.sources.esp32 import at
from ssp_localization.sources.esp32.board import NO_BEACONS, scan_for_beacons
from ssp_localization.sources.feed import Feed
from ssp_localization.sources.saved import player

DEVICE = "ble"
# BlueZ reports no error when its adapter is unplugged or reset, so silence starts the scan anew.
SILENCE = 5.0  # s

_EDDYSTONE_UUID = f"0000{EDDYSTONE:x}-0000-1000-8000-00805f9b34fb"


async def listen(feed: Feed) -> None:
    if feed.settings.serial:
        return await scan_for_beacons(feed)
    with needing("ble needs bleak; run `pip install bleak`"):
        from bleak import BleakScanner
        from bleak.exc import BleakError

    adapter = _Adapter(feed)
    options: Any = {"filters": {"DuplicateData": True}, "adapter": feed.settings.interface or None}
    try:
        while True:
            scanner = BleakScanner(adapter.hear, bluez=options)
            await asyncio.wait_for(scanner.start(), feed.settings.timeout)
            try:
                await adapter.until_silent()
            finally:
                await asyncio.wait_for(scanner.stop(), feed.settings.timeout)
    except (BleakError, OSError, EOFError, asyncio.TimeoutError) as error:
        reason = next((part for part in error.args if isinstance(part, str)), "no answer")
        raise SspError(
            f"cannot scan for Bluetooth beacons ({reason}); check that BlueZ runs, "
            "and run `rfkill unblock bluetooth` and `bluetoothctl power on`"
        ) from error


class _Adapter:
    def __init__(self, feed: Feed) -> None:
        self._feed, self._names = feed, BeaconNames()
        self._heard = time.monotonic()
        self._window = Window(self._heard)

    def hear(self, device: Any, advertisement: Any) -> None:
        """Take one of bleak's reports."""
        self._heard = time.monotonic()
        is_random = device.details["props"].get("AddressType") != "public"
        by_service = {EDDYSTONE: advertisement.service_data.get(_EDDYSTONE_UUID, b"")}
        by_company = advertisement.manufacturer_data
        if name := self._names.name(device.address, is_random, by_company, by_service):
            self._window.add(self._heard, name, advertisement.rssi)

    async def until_silent(self) -> None:
        self._heard = time.monotonic()
        while time.monotonic() - self._heard < SILENCE:
            self._window = Window(time.monotonic())
            await asyncio.sleep(max(self._feed.settings.interval, SHORTEST_WINDOW))
            device = self._feed.settings.interface or DEVICE
            self._feed.put_sweep(self._window.sweep(device, time.monotonic()), NO_BEACONS)


SOURCE = Source(listen, player(at.parse_beacons, NO_BEACONS), selectors=("interface", "serial"))
