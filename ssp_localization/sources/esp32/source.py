"""The esp32 source. It finds out which firmware the board runs, and at which baud rate."""

from __future__ import annotations

import asyncio
import errno
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ssp_localization.core.errors import SspError
from ssp_localization.sources.contract import SetupError, Source
from ssp_localization.sources.esp32 import at
from ssp_localization.sources.esp32.csi import MARK, LineDecoder
from ssp_localization.sources.feed import Feed, Remedies
from ssp_localization.sources.freshness import Sweep
from ssp_localization.sources.logs import CHUNK, follow_log, play_log
from ssp_localization.sources.programs import every
from ssp_localization.sources.saved import player
from ssp_localization.sources.stream import Stream

REMEDIES = Remedies(empty="check the board's antenna", stale="reset the board")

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


async def listen(feed: Feed) -> None:
    if feed.settings.follow:
        with feed.expecting_scans(SILENCE, NO_CSI):
            return await follow_log(LineDecoder, feed)
    with _open(feed.settings.serial) as port:
        try:
            await _Board(port, feed).run()
        except OSError as error:
            raise SspError(f"{port.name} was unplugged or failed; plug it in again") from error


async def play(feed: Feed, speed: float | None) -> None:
    try:
        with feed.settings.path.open("rb") as file:
            is_csi = LineDecoder.recognizes(file.read(CHUNK))
    except OSError as error:
        raise SspError(f"{feed.settings.path}: {error.strerror}") from error
    await (
        play_log(LineDecoder, feed, speed) if is_csi else player(at.parse, REMEDIES)(feed, speed)
    )


class _Board:
    def __init__(self, port: Any, feed: Feed) -> None:
        self._port, self._feed = port, feed

    async def run(self) -> None:
        while True:
            for baud in [self._feed.settings.baud] if self._feed.settings.baud else BAUDS:
                self._port.baudrate = baud
                heard = await self._ask("AT", PROBE, lambda text: _has_csi(text) or _ended(text))
                if _has_csi(heard):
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
        for command in SET_UP:
            await self._ask(command, PROBE, _ended)  # old firmware refuses some, and still sweeps
        settings = self._feed.settings
        async for asked in every(settings.interval):
            answer = await self._ask("AT+CWLAP", settings.timeout, _ended_or_restarted)
            end = at.END.search(answer)
            if not end or end[1] != "OK":
                raise SspError(
                    f"{self._port.name}: the board restarted or refused to sweep; if that keeps "
                    "happening, check its power supply"
                )
            took = time.monotonic() - asked  # the board keeps no cache, so this bounds the ages
            readings = [reading._replace(age=took / 2) for reading in at.readings(answer)]
            self._feed.put_sweep(Sweep(readings, "esp32", took), REMEDIES)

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


def _open(name: str) -> Any:
    try:
        import serial
    except ImportError:
        raise SetupError("esp32 needs pyserial; run `sudo apt install python3-serial`") from None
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


SOURCE = Source(listen, play, ("RSSI", "CSI"), decoder=LineDecoder, selectors=("serial",))
