"""Who may use the page: its own tab, and off loopback only with the token."""

import hmac
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from aiohttp import web

from ssp_localization.core.errors import SspError
from ssp_localization.sources.token import is_exposed

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; connect-src 'self' ws: wss:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the address may hold the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def guard(token: str) -> Any:
    """Middleware that refuses other web pages, and requests without the token if there is one."""

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        if token and not _has_token(request, token):
            raise web.HTTPUnauthorized(text="The address must end in /TOKEN/, with your token.")
        if not token and not _names_loopback(request):
            # Another site can point its own name at 127.0.0.1, and would then count as this one.
            raise web.HTTPForbidden(text="Open this page as localhost, or give it a token.")
        if _is_from_another_page(request):
            raise web.HTTPForbidden(text="Other web pages may not use this one.")
        return await handler(request)

    return guarded


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def _has_token(request: web.Request, token: str) -> bool:
    given = request.path.removeprefix("/").partition("/")[0]
    return given.isascii() and hmac.compare_digest(given.lower(), token.lower())


def _names_loopback(request: web.Request) -> bool:
    try:
        return not is_exposed(urlsplit(f"//{request.host}").hostname or "")
    except (SspError, ValueError):
        return False


def _is_from_another_page(request: web.Request) -> bool:
    """Following a link to the page is allowed, since the other page sees nothing of it."""
    headers = request.headers
    if "Origin" in headers and headers["Origin"].partition("://")[2] != request.host:
        return True
    is_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    return headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and not is_link
