"""A listener for posts: of the FIND3 scanner app with its WebSocket, Termux, or any device."""

from __future__ import annotations

import asyncio
import hmac
import logging
import time
from typing import Any

from aiohttp import web

from ssp_localization.core.errors import SspError
from ssp_localization.sources.contract import Source
from ssp_localization.sources.errors import binding
from ssp_localization.sources.feed import Feed, Remedies
from ssp_localization.sources.freshness import Sweep
from ssp_localization.sources.phones import LOCATION_OFF, Phones, documents
from ssp_localization.sources.saved import player
from ssp_localization.sources.settings import SourceSettings
from ssp_localization.sources.token import read_token

THROTTLED = (
    "if Android is throttling scans, turn off Wi-Fi scan throttling in the developer options"
)
REMEDIES = Remedies(empty=f"{LOCATION_OFF}, and let the app use the location", stale=THROTTLED)

PORT = 8005  # FIND3's own
MAX_BODY = 1 << 20  # bytes
MAX_CONNECTIONS = 64
PATIENCE = 10.0  # s for a body to arrive
SILENCE = 60.0  # s; the FIND3 app pauses for 30 s in each minute, and then has to sweep

_WAITING = "no sweep since the previous post; Termux never starts one, so keep Android scanning"

_UNLOGGED = logging.Logger(__name__, logging.CRITICAL)  # aiohttp logs bad HTTP with a traceback


def parse(text: str) -> list[Sweep]:
    """The saved bodies of one or more posts."""
    phones = Phones(live=False)
    return [sweep for post in documents(text) for sweep in phones.sweeps(post, "phone", now=0.0)]


async def listen(feed: Feed) -> None:
    address, port = feed.settings.address, feed.settings.port or PORT
    server = web.Server(
        _Endpoint(feed).answer, logger=_UNLOGGED, access_log=None, auto_decompress=False
    )
    with binding(address, port):
        listener = await asyncio.get_running_loop().create_server(server, address, port)
    feed.tell(f"listening on {address} port {port}")
    silence = (
        f"no phone sends fresh scans; run `adb reverse tcp:{port} tcp:{port}`, or check the "
        f"server address on the phone; {THROTTLED}"
    )
    try:
        with feed.expecting_scans(SILENCE, silence):
            await _limit_connections(server)
    finally:
        listener.close()
        for connection in server.connections:
            connection.force_close()


async def _limit_connections(server: web.Server) -> None:
    """Close the oldest, so that idle connections can never lock a phone out."""
    while True:
        await asyncio.sleep(0.1)
        for connection in server.connections[:-MAX_CONNECTIONS]:
            connection.force_close()


class _RefusalError(SspError):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _Endpoint:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._token = _token(feed.settings).lower()
        self._phones = Phones()
        self._watchers: dict[web.WebSocketResponse, str] = {}  # each with its device

    async def answer(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            match request.method, self._route(request):
                case "POST", ["data"] | []:
                    return _reply(200, await self._receive(request))
                case "GET", ["ws"]:
                    return await self._watch(request)
            return _reply(404, "post scans to /data")
        except SspError as error:
            self._feed.report(f"refused a request from {request.remote}: {error}")
            return _reply(error.status if isinstance(error, _RefusalError) else 400, str(error))

    def _route(self, request: web.BaseRequest) -> list[str]:
        """The path after the token, which is caseless because the app lower-cases its URL."""
        origin = request.headers.get("Origin")
        if origin and origin.partition("://")[2] != request.host:
            raise _RefusalError(403, "web pages may not send scans")
        parts = [part for part in request.path.lower().split("/") if part]
        if not self._token:
            return parts
        if not (parts and parts[0].isascii() and hmac.compare_digest(parts[0], self._token)):
            raise _RefusalError(401, "wrong token; the server address must end in /TOKEN")
        return parts[1:]

    async def _receive(self, request: web.BaseRequest) -> str:
        match documents((await _body(request)).decode("utf-8-sig", errors="replace")):
            case [post]:
                device = request.query.get("device") or str(request.remote)
                sweeps = self._phones.sweeps(post, device, time.monotonic())
            case _:
                raise SspError("the body must be one JSON document")
        if not sweeps:
            return _WAITING
        try:
            for sweep in sweeps:
                sweep.check_size()
        except SspError as error:
            raise _RefusalError(413, str(error)) from None
        for sweep in sweeps:
            self._feed.put_sweep(sweep, REMEDIES)
        message = self._feed.problem or "received"
        if isinstance(post, dict):
            await self._echo(post, str(post.get("d") or sweeps[-1].device))
        return message

    async def _watch(self, request: web.BaseRequest) -> web.StreamResponse:
        """The FIND3 app shows an error unless its posts come back to it here."""
        socket = web.WebSocketResponse(max_msg_size=4096, compress=False)
        if not socket.can_prepare(request):
            return _reply(400, "/ws is a WebSocket")
        await socket.prepare(request)
        self._watchers[socket] = request.query.get("device", "").lower()
        try:
            async for _ in socket:
                pass
        finally:
            self._watchers.pop(socket, None)
        return socket

    async def _echo(self, post: dict[str, Any], device: str) -> None:
        for socket in [s for s, name in self._watchers.items() if name == device.lower()]:
            try:
                await asyncio.wait_for(socket.send_json({"sensors": post}), 1.0)
            except (ConnectionError, asyncio.TimeoutError):
                self._watchers.pop(socket, None)


async def _body(request: web.BaseRequest) -> bytes:
    try:
        await asyncio.wait_for(request.content.readexactly(MAX_BODY + 1), PATIENCE)
    except asyncio.IncompleteReadError as whole:
        return whole.partial
    except asyncio.TimeoutError:
        raise _RefusalError(408, f"the body did not arrive in {PATIENCE:g} s") from None
    raise _RefusalError(413, f"the body is over {MAX_BODY >> 20} MB")


def _reply(status: int, message: str) -> web.Response:
    return web.json_response({"success": status == 200, "message": message}, status=status)


def _token(settings: SourceSettings) -> str:
    return read_token(settings.address, settings.token_file, "send scans")


SOURCE = Source(listen, player(parse, REMEDIES), check=_token)
