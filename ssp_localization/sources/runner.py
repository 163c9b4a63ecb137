"""Keeping a source running."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from ssp_localization.core.errors import SspError
from ssp_localization.sources.errors import SetupError
from ssp_localization.sources.feed import Feed
from ssp_localization.sources.receivers import Receiver

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 10.0  # s before a retry; the pause doubles


async def keep_listening(receiver: Receiver, feed: Feed, give_up: bool = False) -> None:
    """Listen until cancelled, retrying after each failure.

    With `give_up`, a failure that no retry can cure is raised instead.
    """
    listen, pause = receiver.source.listen, FIRST_PAUSE
    while True:
        scans = feed.scans
        try:
            await listen(feed)
        except Exception as error:
            if give_up and isinstance(error, SetupError):
                raise
            is_ours = isinstance(error, SspError)
            feed.report(str(error) if is_ours else f"{receiver.name}: {error!r}")
        if feed.scans > scans:
            pause = FIRST_PAUSE
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)


async def stop(tasks: Sequence[asyncio.Task[None]]) -> None:
    """End the sources. Left to `asyncio.run`, a program that is just starting would hang it."""
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
