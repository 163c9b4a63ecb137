"""A board on a serial port. We find out which firmware it runs, and at which baud rate."""

from __future__ import annotations

import asyncio
import errno
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ssp_localization.core.errors import SspError
from ssp_localization.sources.beacon_names import BeaconNames
from ssp_localization.sources.errors import SetupError, needing
from ssp_localization.sources.esp32 import at
from ssp_localization.sources.esp32.csi import MARK, LineDecoder
from ssp_localization.sources.feed import Feed, Remedies
from ssp_localization.sources.freshness import Sweep
from ssp_localization.sources.logs import CHUNK
from ssp_localization.sources.programs import every
from ssp_localization.sources.stream import Stream

REMEDIES = Remedies(empty="check the board's antenna", stale="reset the board")
NO_BEACONS = Remedies(
    empty="no Bluetooth beacon with a fixed address or identity is in reach", stale=""
)

BAUDS = (115200, 921600)  # ESP-AT's, and the CSI firmwares'
ESPRESSIF = 0x303A  # its USB vendor number
POLL = 0.01  # s between reads
PROBE = 1.5  # s that the board gets at each baud rate
SILENCE = 5.0  # s
NO_CSI = "no CSI is arriving, or too little to fill a scan; start the sender or ping the board"
NO_ANSWER = (
    "neither an answer to AT nor CSI; ESP-AT listens on the pins of UART1, not on the port that "
    "flashes it, and the CSI firmwares need a sender; set baud if it is unusual"
)
# Keep the settings out of the flash; station mode; list only level, address and channel.
SET_UP = ("AT+SYSSTORE=0", "AT+CWMODE=1", "AT+CWLAPOPT=,28")
# Act as a client; listen without sending, and all the time instead of the default 15% of it.
BLUETOOTH_SET_UP = ("AT+BLEINIT=1", "AT+BLESCANPARAM=0,0,0,160,160")


async def listen_to_board(feed: Feed) -> None:
    """CSI or Wi-Fi sweeps, whichever the firmware gives."""
    await _listen(feed, wifi=True, bluetooth=feed.settings.bluetooth)


async def scan_for_beacons(feed: Feed) -> None:
    await _listen(feed, wifi=False, bluetooth=True)


async def _listen(feed: Feed, wifi: bool, bluetooth: bool) -> None:
    with _open(feed.settings.serial) as port:
        try:
            await _Board(port, feed, wifi, bluetooth).run()
        except OSError as error:
            raise SspError(f"{port.name} was unplugged or failed; plug it in again") from error


class _Board:
    def __init__(self, port: Any, feed: Feed, wifi: bool, bluetooth: bool) -> None:
        self._port, self._feed, self._wifi, self._bluetooth = port, feed, wifi, bluetooth
        self._names = BeaconNames()

    async def run(self) -> None:
        while True:
            for baud in [self._feed.settings.baud] if self._feed.settings.baud else BAUDS:
                self._port.baudrate = baud
                heard = await self._ask("AT", PROBE, lambda text: _has_csi(text) or _ended(text))
                if _has_csi(heard) and self._wifi:
                    await self._stream(heard.encode("latin-1"))
                if _ended(heard):
                    await self._sweep()
            self._feed.report(f"{self._port.name}: {NO_ANSWER}")

    async def _stream(self, data: bytes) -> None:
        self._feed.tell(f"{self._port.name} sends CSI at {self._port.baudrate} baud")
        stream = Stream(self._feed, LineDecoder())
        with self._feed.expecting_scans(SILENCE, NO_CSI):
            while True:
                stream.put(data)
                await asyncio.sleep(POLL)
                data = self._port.read(CHUNK)

    async def _sweep(self) -> None:
        """After a restart the board refuses or says nothing, and the runner starts over."""
        self._feed.tell(f"{self._port.name} runs ESP-AT at {self._port.baudrate} baud")
        for command in (*SET_UP, *BLUETOOTH_SET_UP * self._bluetooth):
            await self._ask(command, PROBE, _ended)  # old firmware refuses some, and still sweeps
        async for _ in every(self._feed.settings.interval):
            if self._wifi:
                await self._sweep_wifi()
            if self._bluetooth:
                await self._scan_bluetooth()

    async def _sweep_wifi(self) -> None:
        asked = time.monotonic()
        answer = await self._ask("AT+CWLAP", self._feed.settings.timeout, _ended_or_restarted)
        self._require_ok(answer, "sweep", "check its power supply")
        took = time.monotonic() - asked  # the board keeps no cache, so this bounds the ages
        readings = [reading._replace(age=took / 2) for reading in at.readings(answer)]
        self._feed.put_sweep(Sweep(readings, "esp32", took), REMEDIES)

    async def _scan_bluetooth(self) -> None:
        asked, seconds = time.monotonic(), max(round(self._feed.settings.interval), 1)
        answer = await self._ask(f"AT+BLESCAN=1,{seconds}", seconds + PROBE, _bluetooth_ended)
        self._require_ok(answer, "scan for beacons", "check that its firmware has Bluetooth")
        device = "ble@esp32" if self._wifi else "ble"
        sweep = at.beacons(answer, self._names, device, time.monotonic() - asked)
        if sweep.readings or not self._wifi:  # beside Wi-Fi, a place without beacons is no problem
            self._feed.put_sweep(sweep, NO_BEACONS)

    def _require_ok(self, answer: str, action: str, remedy: str) -> None:
        end = at.END.search(answer)
        if not end or end[1] != "OK":
            raise SspError(
                f"{self._port.name}: the board restarted or refused to {action}; if that keeps "
                f"happening, {remedy}"
            )

    async def _ask(self, command: str, patience: float, done: Callable[[str], bool]) -> str:
        """What the board prints until its whole lines are `done`, or the time is up."""
        self._port.read(CHUNK)  # what came before is no answer
        with suppress(OSError):  # a CSI firmware may never read, and unplugging shows below
            self._port.write(f"{command}\r\n".encode())
        heard, deadline = "", time.monotonic() + patience
        while time.monotonic() < deadline and not done(heard.rpartition("\n")[0]):
            await asyncio.sleep(POLL)
            heard = heard[-CHUNK:] + self._port.read(CHUNK).decode("latin-1")
        return heard


def _has_csi(text: str) -> bool:
    return MARK.decode() in text


def _ended(text: str) -> bool:
    return bool(at.END.search(text))


def _ended_or_restarted(text: str) -> bool:
    return _ended(text) or "ready" in text.splitlines()


def _bluetooth_ended(text: str) -> bool:
    """Here `OK` only says that the scan has begun."""
    return not {at.BLE_END, "ERROR", "ready"}.isdisjoint(text.splitlines())


def _open(name: str) -> Any:
    with needing("a board needs pyserial; run `sudo apt install python3-serial`"):
        import serial
    name = name or _only_board()
    try:
        return serial.Serial(name, timeout=0, write_timeout=0.1, exclusive=True)
    except serial.SerialException as error:
        if error.errno == errno.EACCES:
            raise SetupError(f"no permission for {name}; join the group dialout") from error
        if error.errno in (errno.EAGAIN, errno.EBUSY):
            raise SspError(f"{name} is in use; end the other bridge or serial monitor") from error
        raise SspError(f"{name} is no serial port now; plug the board in, or set serial") from error


def _only_board() -> str:
    """Lidars and motor drivers use the same USB bridges as many boards, so those are not tried."""
    from serial.tools.list_ports import comports

    ports = comports()
    boards = [port.device for port in ports if port.vid == ESPRESSIF]
    if len(boards) != 1:
        names = ", ".join(port.device for port in ports if port.vid) or "none is plugged in"
        raise SspError(f"set serial to the board's port ({names}), best in /dev/serial/by-id")
    return boards[0]
