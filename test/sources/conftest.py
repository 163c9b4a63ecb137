"""Stand-in programs, a csitool encoder, and a source that runs beside the test."""

import asyncio
import os
import socket
import struct
import sys
import textwrap
import time

import numpy as np
import pytest

from ssp_localization.sources.feed import Feed
from ssp_localization.sources.receivers import receivers
from ssp_localization.sources.runner import keep_listening
from ssp_localization.sources.settings import SourceSettings

PATIENCE = 60.0  # s; only a failing test waits this long


class Listener:
    """`async with` runs a source; its scans, packets and messages gather here."""

    def __init__(self, source, **settings):
        self.scans, self.stamps, self.told = [], [], []
        (self.receiver,) = receivers(source, SourceSettings(**settings))
        self.feed = Feed(
            self.receiver.settings,
            self.scans.append,
            self.told.append,
            lambda p, _: self.stamps.extend(p.stamps),
        )

    async def __aenter__(self):
        self._task = asyncio.create_task(keep_listening(self.receiver, self.feed))
        return self

    async def __aexit__(self, *_):
        self._task.cancel()
        await asyncio.wait([self._task])

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.told
            await asyncio.sleep(0.005)

    async def hears(self, text):
        await self.until(lambda: any(text in line for line in self.told))

    def run(self, scans=0, told=None):
        async def wait():
            async with self:
                await self.until(lambda: len(self.scans) >= scans)
                if told:
                    await self.hears(told)

        asyncio.run(wait())
        return self


@pytest.fixture
def listener():
    return Listener


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """`stand_in(name, python)` puts a program on an otherwise empty PATH.

    The code sees `arguments` and the number of the `call`. The result lists the calls so far.
    """
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(name, code):
        log = tmp_path / f"{name}.calls"
        log.touch()
        (tmp_path / name).write_text(
            f"#!{sys.executable} -SE\n"
            "import os, sys, time\n"
            "arguments = ' '.join(sys.argv[1:])\n"
            f"with open({os.fspath(log)!r}, 'a+') as log:\n"
            "    print(arguments, file=log); log.seek(0); call = len(log.readlines())\n"
            + textwrap.dedent(code)
        )
        (tmp_path / name).chmod(0o755)
        return lambda: log.read_text().splitlines()

    return install


@pytest.fixture(scope="session")
def record():
    """Encodes whole-numbered CSI, [subcarrier, stored row, stream], a bit at a time."""

    def encode(csi=None, counter=0, chains=(40, 0, 0), noise=-90, gain=30, order=(0, 1, 2)):
        csi = np.full((30, 3, 1), 3 + 4j) if csi is None else np.asarray(csi)
        bits = ""
        for subcarrier in csi:
            bits += "101"
            for value in subcarrier.ravel():
                bits += "".join(f"{int(part) & 255:08b}"[::-1] for part in (value.real, value.imag))
        payload = int(bits[::-1], 2).to_bytes((len(bits) + 7) // 8, "little")
        rows = sum(antenna << 2 * row for row, antenna in enumerate(order))
        fields = (counter % 2**32, *csi.shape[1:], *chains, noise, gain, rows, len(payload))
        body = b"\xbb" + struct.pack("<I4x5BbBBH2x", *fields) + payload
        return len(body).to_bytes(2, "big") + body

    return encode
