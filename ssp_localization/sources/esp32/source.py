"""The esp32 source: a board, what a board has printed, or a log that is still being written."""

from __future__ import annotations

from ssp_localization.core.errors import SspError
from ssp_localization.sources.contract import Source
from ssp_localization.sources.esp32 import at
from ssp_localization.sources.esp32.board import NO_CSI, REMEDIES, SILENCE, listen_to_board
from ssp_localization.sources.esp32.csi import LineDecoder
from ssp_localization.sources.feed import Feed
from ssp_localization.sources.logs import CHUNK, follow_log, play_log
from ssp_localization.sources.saved import player


async def listen(feed: Feed) -> None:
    if feed.settings.follow:
        with feed.expecting_scans(SILENCE, NO_CSI):
            await follow_log(LineDecoder, feed)
    else:
        await listen_to_board(feed)


async def play(feed: Feed, speed: float | None) -> None:
    try:
        with feed.settings.path.open("rb") as file:
            is_csi = LineDecoder.recognizes(file.read(CHUNK))
    except OSError as error:
        raise SspError(f"{feed.settings.path}: {error.strerror}") from error
    await (
        play_log(LineDecoder, feed, speed) if is_csi else player(at.parse, REMEDIES)(feed, speed)
    )


SOURCE = Source(listen, play, ("RSSI", "CSI"), decoder=LineDecoder, selectors=("serial",))
