"""What the page asks of its server, and the answers."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from aiohttp import web

from ssp_localization.core import colours
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.site import FloorPlan, SiteLayout
from ssp_localization.formats.plan_image import MAX_BYTES
from ssp_localization.formats.site_schema import Entry, layout_from
from ssp_localization.web.fleet import TRAIL, Fleet, Json, floor_number
from ssp_localization.web.layers import Layers
from ssp_localization.web.plans import fit_of, shown_image, uploaded_plan
from ssp_localization.web.store import SiteStore, Snapshot, file_version

if TYPE_CHECKING:
    from ssp_localization.web.drives import Drive

T = TypeVar("T")

STATIC = Path(__file__).with_name("static")
CONTENT_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
NEWS_PERIOD = 0.1  # s between looks for new estimates
HEARTBEAT = 1.0  # s between messages when nothing happens, by which the page knows we are there


class Page:
    """Slow work runs in threads, so that it never holds up the live robots."""

    def __init__(self, store: SiteStore, fleet: Fleet, drives: Sequence[Drive] = ()) -> None:
        self.store, self._fleet, self._drives = store, fleet, drives
        self._layers = Layers(store.current.bare_map)
        # One thread each, so that two pages never work out the same thing at once.
        self._reviewing, self._locating = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def routes(self, prefix: str) -> list[web.RouteDef]:
        return [
            web.get(prefix + "/", self._static),
            web.get(prefix + "/static/{name}", self._static),
            web.get(prefix + "/site", self._site),
            web.get(prefix + "/facts", self._facts),
            web.get(prefix + "/layers/{name:ground|error|level}", self._layer),
            web.get(prefix + "/plan", self._plan),
            web.get(prefix + r"/drives/{number:\d{1,6}}", self._drive),
            web.get(prefix + "/live", self._live),
            web.post(prefix + "/plan", self._upload),
            web.post(prefix + "/fit", self._fit),
            web.post(prefix + "/edit", self._edit),
        ]

    async def _static(self, request: web.Request) -> web.Response:
        files = {file.name: file for file in STATIC.iterdir()}
        if (file := files.get(request.match_info.get("name", "index.html"))) is None:
            raise web.HTTPNotFound
        return web.Response(body=file.read_bytes(), content_type=CONTENT_TYPES[file.suffix])

    async def _site(self, request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(self._described, self.store.current))

    async def _facts(self, request: web.Request) -> web.Response:
        quality = await _run(self._reviewing, lambda: self._current_layers().quality())
        return web.json_response(quality)

    async def _layer(self, request: web.Request) -> web.Response:
        name, floor = request.match_info["name"], _floor(request.query.get("floor"))
        bssid = request.query.get("bssid", "")
        executor = self._reviewing if name == "error" else None
        png = await _run(executor, lambda: self._current_layers().png(name, floor, bssid))
        return web.Response(body=png, content_type="image/png")

    async def _plan(self, request: web.Request) -> web.Response:
        image = await asyncio.to_thread(shown_image, self._plan_of(request).image)
        return web.Response(body=image.data, content_type=image.content_type)

    async def _drive(self, request: web.Request) -> web.Response:
        if (number := int(request.match_info["number"])) >= len(self._drives):
            raise web.HTTPNotFound
        drive, radio_map = self._drives[number], self.store.current.radio_map
        text = await _run(self._locating, lambda: json.dumps(drive.described(radio_map)))
        return web.json_response(text=text)

    async def _live(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse(heartbeat=30, max_msg_size=1024, compress=False)
        await socket.prepare(request)
        sending = asyncio.create_task(self._send_news(socket))
        try:
            async for _ in socket:
                pass
        finally:
            sending.cancel()
        return socket

    async def _send_news(self, socket: web.WebSocketResponse) -> None:
        seen, sent, shown = 0, 0.0, None
        with suppress(ConnectionError):
            while True:
                site = self.store.current
                # The site's rooms may have changed, so all robots are then sent anew.
                since = seen if site is shown else 0
                seen, news = self._fleet.news(since, site.radio_map.rooms)
                if news["robots"] or site is not shown or time.monotonic() - sent > HEARTBEAT:
                    await socket.send_json(news | {"version": site.version, "anew": not since})
                    sent, shown = time.monotonic(), site
                await asyncio.sleep(NEWS_PERIOD)

    async def _upload(self, request: web.Request) -> web.Response:
        form = await request.post()
        parts = (part for part in form.values() if isinstance(part, web.FileField))
        files = {part.filename: part.file.read() for part in parts}
        before = _entry(_parsed(str(form.get("before", "null"))))
        floor = _floor(request.query.get("floor"))
        plan, image = await asyncio.to_thread(uploaded_plan, files, floor)
        await asyncio.to_thread(self.store.add_plan, plan, image, before)
        return await self._site(request)

    async def _fit(self, request: web.Request) -> web.Response:
        """Try other pairs for a floor's plan, without saving them."""
        (entry,) = self.store.entries(SiteLayout(plans=(self._plan_of(request),)), "plans")
        draft = entry | {"pairs": _parsed(await request.read())}
        (plan,) = layout_from({"plans": [draft]}, self.store.path.parent).plans
        return web.json_response(await asyncio.to_thread(fit_of, plan))

    async def _edit(self, request: web.Request) -> web.Response:
        edit = _entry(_parsed(await request.read())) or {}
        before, after = _entry(edit.get("before")), _entry(edit.get("after"))
        section, carry = str(edit.get("section")), bool(edit.get("carry"))
        await asyncio.to_thread(self.store.edit, section, before, after, carry)
        return await self._site(request)

    def _described(self, site: Snapshot) -> Json:
        layout, store = site.layout, self.store
        plans = dict(zip(layout.plans, store.entries(layout, "plans"), strict=True))
        floors = [
            {
                "floor": floor_number(floor),
                "box": box,
                "plan": (plan := layout.plan(floor)) and _described_plan(plan, plans[plan]),
            }
            for floor, box in self._current_layers().boxes.items()
        ]
        return {
            "version": site.version,
            "mapVersion": site.map_version,
            "problem": site.problem,
            "title": store.map_path.name,
            "file": store.path.name,
            "floors": floors,
            "rooms": store.entries(layout, "rooms"),
            "labels": [
                {"name": name, "floor": floor_number(floor), "position": position}
                for name, floor, position in site.bare_map.rooms.label_spots()
                if name not in {room.name for room in layout.rooms}
            ],
            "points": store.entries(layout, "points"),
            "bssids": site.bare_map.model.bssids,
            "drives": [drive.title for drive in self._drives],
            "scales": {"error": asdict(colours.ERROR), "level": asdict(colours.LEVEL)},
            "colours": {status.value: colour for status, colour in colours.STATUS.items()},
            "limits": {"upload": MAX_BYTES, "trail": TRAIL},
        }

    def _current_layers(self) -> Layers:
        if (radio_map := self.store.current.bare_map) is not self._layers.radio_map:
            self._layers = Layers(radio_map)
        return self._layers

    def _plan_of(self, request: web.Request) -> FloorPlan:
        if (plan := self.store.current.layout.plan(_floor(request.query.get("floor")))) is None:
            raise SspError("this floor has no plan")
        return plan


def _described_plan(plan: FloorPlan, entry: Entry) -> Json:
    try:
        return {"entry": entry, "version": file_version(plan.image), **fit_of(plan)}
    except SspError as error:
        return {"entry": entry, "problem": str(error)}


async def _run(executor: ThreadPoolExecutor | None, work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(executor, work)


def _floor(text: str | None) -> int:
    try:
        return int(text) if text else NO_FLOOR
    except ValueError as error:
        raise SspError("the floor must be a whole number") from error


def _parsed(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SspError("the request is not JSON") from error


def _entry(value: Any) -> Entry | None:
    if value is not None and not isinstance(value, dict):
        raise SspError("the request must hold JSON objects")
    return value
