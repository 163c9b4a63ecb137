"""Calling a scanner's program: no shell, a time limit, and nothing left running."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import signal
import subprocess
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from ssp_localization.core.errors import SspError
from ssp_localization.sources.errors import SetupError

MAX_OUTPUT = 16 << 20  # bytes; iw prints about 3 kB an access point


@dataclass(frozen=True)
class Program:
    """Remedies are keyed by patterns in what a failed call printed."""

    name: str
    package: str  # of Debian and Ubuntu
    setup_remedies: Mapping[str, str] = field(default_factory=dict)
    remedies: Mapping[str, str] = field(default_factory=dict)

    async def run(self, *arguments: str, timeout: float) -> str:
        """Its standard output."""
        loop = asyncio.get_running_loop()
        try:
            process, call = await loop.subprocess_exec(
                _Call,
                self.name,
                *arguments,
                **_isolated(),
            )
        except FileNotFoundError:
            raise self._not_installed() from None
        deadline = loop.call_later(timeout, call.ended.set)
        try:
            await call.ended.wait()
        finally:
            deadline.cancel()
            if (code := process.get_returncode()) is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.get_pid(), signal.SIGKILL)
                await call.exited.wait()
            process.close()
        if call.overflowed:
            raise SspError(f"{self.name} printed more than {MAX_OUTPUT >> 20} MB")
        if code is None:
            raise SspError(
                f"{self.name} gave no answer in {timeout:g} s and was ended; "
                "if that keeps happening, replug the device or raise timeout"
            )
        output, errors = (printed.decode(errors="replace") for printed in call.printed.values())
        if code:
            raise self._failure(code, errors, output)
        return output

    @contextlib.contextmanager
    def running(self, *arguments: str) -> Iterator[Callable[[], bytes]]:
        """Keep it running, and give a function for what it has printed since the last call.

        That function raises once the program has ended.
        """

        def read() -> bytes:
            code = process.poll()
            if process.stdout and (data := process.stdout.read()):
                return data
            if code is not None:
                errors.seek(0)
                raise self._failure(code, errors.read(MAX_OUTPUT).decode(errors="replace"))
            return b""

        with TemporaryFile() as errors:
            try:
                process = subprocess.Popen(
                    [self.name, *arguments], stdout=subprocess.PIPE, stderr=errors, **_isolated()
                )
            except FileNotFoundError:
                raise self._not_installed() from None
            with process:
                assert process.stdout
                os.set_blocking(process.stdout.fileno(), False)
                try:
                    yield read
                finally:
                    process.kill()

    def explain(self, printed: str) -> SspError | None:
        """The error for a failure that the program printed, if it is a known one."""
        for kind, remedies in ((SetupError, self.setup_remedies), (SspError, self.remedies)):
            for pattern, remedy in remedies.items():
                if re.search(pattern, printed, re.IGNORECASE):
                    return kind(f"{self.name}: {remedy}")
        return None

    def _not_installed(self) -> SetupError:
        return SetupError(
            f"{self.name} is not on PATH; install it with `sudo apt install {self.package}`"
        )

    def _failure(self, code: int, errors: str, output: str = "") -> SspError:
        return self.explain(errors + output) or SspError(
            f"{self.name} failed with code {code}: {errors.strip()[:200]!r}"
        )


def permission_remedy(program: str, capability: str) -> str:
    return (
        f"no permission; join a group that may run a copy of {program} with {capability} "
        "(see Permissions in docs/hardware.md)"
    )


def _isolated() -> dict[str, Any]:
    """In a session of its own, so that Ctrl-C spares it and its children can be ended with it."""
    environment = {**os.environ, "LC_ALL": "C"}
    return {"stdin": subprocess.DEVNULL, "env": environment, "start_new_session": True}


class _Call(asyncio.SubprocessProtocol):
    """Ends with the program's output, or soon after its exit: adb's daemon keeps the pipes open."""

    def __init__(self) -> None:
        self.printed = {1: bytearray(), 2: bytearray()}
        self.exited, self.ended, self.overflowed = asyncio.Event(), asyncio.Event(), False

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.printed[fd] += data
        if len(self.printed[fd]) > MAX_OUTPUT:
            self.overflowed = True
            self.ended.set()

    def process_exited(self) -> None:
        self.exited.set()
        asyncio.get_running_loop().call_later(0.2, self.ended.set)

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()


async def every(seconds: float) -> AsyncIterator[float]:
    """Yield the monotonic time, with at least `seconds` from one turn's start to the next."""
    while True:
        start = time.monotonic()
        yield start
        await asyncio.sleep(start + seconds - time.monotonic())


def first_radio() -> str:
    radios = sorted(path.parent.name for path in Path("/sys/class/net").glob("*/wireless"))
    return radios[0] if radios else "wlan0"
