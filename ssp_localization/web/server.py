"""Serving the page from a thread of its own, so that the caller is free to feed it robots."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from ssp_localization.core.errors import SspError
from ssp_localization.formats.plan_image import MAX_BYTES
from ssp_localization.sources.token import read_token
from ssp_localization.web.access import Handler, add_headers, guard
from ssp_localization.web.page import Page
from ssp_localization.web.settings import ServerSettings
from ssp_localization.web.store import ConflictError, SiteStore

REFRESH_PERIOD = 0.5  # s between looks at the map and the site file
FORM_OVERHEAD = 100_000  # bytes that an upload may have beside its image


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs a traceback even for bad HTTP, as when a browser tries https."""
    error = record.exc_info and record.exc_info[1]
    return not isinstance(error, HttpProcessingError | ConnectionError)


_LOGGER = logging.getLogger(__name__)
_LOGGER.addFilter(_is_our_fault)


@contextmanager
def serving(page: Page, settings: ServerSettings) -> Iterator[str]:
    """Give the page's address, with the word TOKEN in place of the secret."""
    token = read_token(settings.address, settings.token_file, "see the robots and change the site")
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server = _Server(page, token)
    try:
        port = asyncio.run_coroutine_threadsafe(server.start(settings), loop).result()
        host = f"[{settings.address}]" if ":" in settings.address else settings.address
        yield f"http://{host}:{port}/" + ("TOKEN/" if token else "")
    finally:
        asyncio.run_coroutine_threadsafe(server.stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class _Server:
    def __init__(self, page: Page, token: str) -> None:
        self._page, self._token = page, token

    async def start(self, settings: ServerSettings) -> int:
        """Give the port."""
        middlewares: list[Any] = [guard(self._token), _explaining]
        app = web.Application(middlewares=middlewares, client_max_size=MAX_BYTES + FORM_OVERHEAD)
        app.add_routes(self._page.routes("/{token}" if self._token else ""))
        if self._token:
            app.router.add_get("/{token}", _add_slash)
        app.on_response_prepare.append(add_headers)
        self._runner = web.AppRunner(app, access_log=None, logger=_LOGGER)
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, settings.address, settings.port).start()
        except OSError as error:
            raise SspError(
                f"cannot listen on {settings.address} port {settings.port}: {error.strerror}; "
                "choose another port, or one of this computer's addresses"
            ) from error
        self._watching = asyncio.create_task(_watch(self._page.store))
        return int(self._runner.addresses[0][1])

    async def stop(self) -> None:
        """End all requests at once, since a page's live connection never ends by itself."""
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for connection in self._runner.server.connections if self._runner.server else ():
            connection.force_close()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._runner.cleanup()


async def _watch(store: SiteStore) -> None:
    while True:
        await asyncio.sleep(REFRESH_PERIOD)
        await asyncio.to_thread(store.refresh)


async def _add_slash(request: web.Request) -> web.Response:
    """The page's links are relative to its folder."""
    raise web.HTTPFound(request.path + "/")


@web.middleware
async def _explaining(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Answer bad input with the line that a command would print."""
    try:
        return await handler(request)
    except ConflictError as error:
        return web.Response(status=409, text=str(error))
    except (SspError, OSError) as error:
        return web.Response(status=400, text=str(error).encode(errors="replace").decode())
    except web.HTTPRequestEntityTooLarge:
        return web.Response(status=413, text=f"the upload is over {MAX_BYTES / 1e6:g} MB")
