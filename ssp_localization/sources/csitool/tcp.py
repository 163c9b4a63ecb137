"""CSI from another computer, which holds the card and connects to us."""

from __future__ import annotations

import asyncio

from ssp_localization.core.errors import SspError
from ssp_localization.sources.csitool.decoder import IntelDecoder
from ssp_localization.sources.errors import binding
from ssp_localization.sources.feed import Feed
from ssp_localization.sources.logs import CHUNK
from ssp_localization.sources.stream import GATHER, Stream

PORT = 8090
MAX_CONNECTIONS = 8


async def listen(feed: Feed) -> None:
    await _Senders(feed).serve()


class _Senders:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._open: dict[asyncio.StreamWriter, Stream] = {}

    async def serve(self) -> None:
        address, port = self._feed.settings.address, self._feed.settings.port or PORT
        with binding(address, port):
            server = await asyncio.start_server(self._receive, address, port)
        self._feed.tell(f"listening on {address} port {port}")
        try:
            await asyncio.Future()
        finally:
            server.close()
            for connection in self._open:
                connection.close()

    async def _receive(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer = writer.get_extra_info("peername")[0]
        try:
            stream = self._admit(peer, writer)
            while data := await reader.read(CHUNK):
                stream.put(data)
                await asyncio.sleep(GATHER)
        except (SspError, OSError) as error:
            self._feed.report(f"closed the connection from {peer}: {error}")
        except asyncio.CancelledError:
            pass  # before Python 3.12, asyncio logs a cancelled handler with a traceback
        finally:
            self._open.pop(writer, None)
            writer.close()

    def _admit(self, peer: str, writer: asyncio.StreamWriter) -> Stream:
        if not self._feed.settings.admits_peer(peer):
            raise SspError("it is not among peers")
        # Senders never reconnect, so a quiet one stays until its place is needed.
        if len(self._open) >= MAX_CONNECTIONS:
            quietest = min(self._open, key=lambda connection: self._open[connection].heard)
            del self._open[quietest]
            quietest.close()
        self._open[writer] = Stream(self._feed, IntelDecoder(), peer)
        return self._open[writer]
