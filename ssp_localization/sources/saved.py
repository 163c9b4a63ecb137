"""A scanner's saved output in place of the device."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.sources.clocks import EPOCH
from ssp_localization.sources.errors import file_error
from ssp_localization.sources.feed import Feed, Remedies
from ssp_localization.sources.freshness import Sweep
from ssp_localization.sources.programs import MAX_OUTPUT


def player(
    parse: Callable[[str], list[Sweep]], remedies: Remedies
) -> Callable[[Feed, float | None], Awaitable[None]]:
    """The `play` of a source whose file is text: a sweep each `interval` at speed 1."""

    async def play(feed: Feed, speed: float | None) -> None:
        for index, sweep in enumerate(read_sweeps(feed.settings.path, parse)):
            await asyncio.sleep(feed.settings.interval / speed if index and speed else 0)
            feed.put_sweep(sweep, remedies)

    return play


async def play_dated(
    feed: Feed, sweeps: Iterable[tuple[float, Sweep]], remedies: Remedies, speed: float | None
) -> None:
    """Play sweeps that each come after the time of their end, in seconds since 1970."""
    due, previous = time.monotonic(), math.inf
    for end, sweep in sweeps:
        if speed is None:
            await feed.pace(end)
            feed.put_sweep(sweep, remedies, end - EPOCH)
        else:
            due += max(end - previous, 0.0) / speed if speed else 0.0
            await asyncio.sleep(due - time.monotonic())
            feed.put_sweep(sweep, remedies)
        previous = end


def read_sweeps(path: Path, parse: Callable[[str], list[Sweep]]) -> list[Sweep]:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_OUTPUT + 1)
        if len(text) > MAX_OUTPUT:
            raise SspError(f"over {MAX_OUTPUT >> 20} MB of saved output; split the file")
        sweeps = parse(text)
        for sweep in sweeps:
            _refuse_run_together(sweep)
    except (OSError, SspError) as error:
        raise file_error(path, error) from error
    return sweeps


def _refuse_run_together(sweep: Sweep) -> None:
    """A scanner may list an access point twice, but not most of them."""
    repeats = len(sweep.readings) - len({reading.bssid for reading in sweep.readings})
    if repeats >= max(3, len(sweep.readings) / 3):
        raise SspError("several sweeps run together here; save each to a file of its own")
