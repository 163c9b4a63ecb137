import asyncio
import contextlib
import io
import json
import re
import socket
import time
from pathlib import Path

import aiohttp
import pytest

from ssp_localization.sources import http

A = "00:00:5e:00:53:0a"


def find3(device="pixel", level=-50):
    sensors = {"wifi": {A.upper(): level}, "bluetooth": {}}
    return {"f": "lab", "d": device, "l": "", "t": 12345, "s": sensors}


@pytest.fixture
def serve(listener, port):
    """`serve(scenario, **settings)` runs `scenario(bridge, client)` against a listener."""

    async def run(scenario, settings):
        async with listener("http", port=port, **settings) as bridge:
            await bridge.hears("listening")
            async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as client:
                await scenario(bridge, client)

    return lambda scenario, **settings: asyncio.run(run(scenario, settings))


async def post(client, path="/data", **request):
    async with client.post(path, **request) as response:
        reply = await response.json()
    assert reply["success"] == (response.status == 200)
    return response.status, reply["message"]


def test_phones_stay_apart_and_repeats_stay_in(serve):
    async def scenario(bridge, client):
        before = time.monotonic()
        for body in (find3("one"), find3("two"), find3("one", -51)):
            assert await post(client, json=body) == (200, "received")
        assert "throttling" in (await post(client, json={**find3("two"), "t": 99999}))[1]
        assert [(s.device, s.bssids) for s in bridge.scans] == [
            (d, (A,)) for d in ("one", "two", "one")
        ]
        assert all(before <= scan.stamp <= time.monotonic() for scan in bridge.scans)

    serve(scenario)


def test_the_documented_body_and_what_is_fresh_in_it(serve):
    page = (Path(__file__).parents[2] / "docs/hardware.md").read_text(encoding="utf-8")
    body = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    cached = {"readings": [{"bssid": A, "rssi": -50}], "ranges": {A: 2}}

    async def scenario(bridge, client):
        for each in (body, cached, cached, {**cached, "ranges": {A.upper(): -0.5}}):
            await post(client, json=each)
        documented, both, ranges_alone = bridge.scans
        assert (documented.device, documented.ranges) == (body["device"], body["ranges"])
        assert documented.rssi.tolist() == [reading["rssi"] for reading in body["readings"]]
        assert (both.bssids, both.ranges) == ((A,), {A: 2})
        assert (ranges_alone.bssids, ranges_alone.ranges) == ((), {A: -0.5})

    serve(scenario)


def test_find3s_bluetooth_is_a_receiver_of_its_own_without_rotating_addresses(serve):
    static, rotating = "c0:00:5e:00:53:0b", "5b:00:5e:00:53:0c"

    async def scenario(bridge, client):
        for level in (-70, -71):
            sensors = {"wifi": {A: -50}, "bluetooth": {static: level, rotating: -40, "Ada": -30}}
            await post(client, json={"d": "pixel", "s": sensors})
        beacon = ("ble@pixel", (f"ble:{static}",))
        assert [(s.device, s.bssids) for s in bridge.scans] == [beacon, ("pixel", (A,)), beacon]
        assert sum("rotating" in line for line in bridge.told) == 1
        line = {"device": "ble@cart", **bridge.scans[0].printed()}
        assert await post(client, json=line) == (200, "received")
        assert bridge.scans[-1].bssids == beacon[1]

    serve(scenario)


def test_termux_phones_have_their_own_clocks(serve):
    async def scenario(bridge, client):
        for device, seconds in [("one", 900), ("two", 5), ("one", 900), ("two", 999)]:
            body = [{"bssid": A, "rssi": -50, "ssid": "home", "timestamp": seconds * 10**6}]
            assert (await post(client, f"/data?device={device}", json=body))[0] == 200
        assert [scan.device for scan in bridge.scans] == ["two"]

    serve(scenario)


def test_the_app_sees_only_its_own_posts_on_its_websocket(serve, tmp_path):
    (tmp_path / "token").write_text("Secret-123\n")

    async def scenario(bridge, client):
        # The app lower-cases what it posts, but not the WebSocket's address.
        async with client.ws_connect("/Secret-123/ws?family=Lab&device=Pixel") as app:
            await app.send_str("Hello")
            await post(client, "/secret-123/data", json=find3("other"))
            await post(client, "/secret-123//data", json=find3("pixel"))
            assert await app.receive_json(timeout=60) == {"sensors": find3("pixel")}

    serve(scenario, token_file=str(tmp_path / "token"))


def test_nothing_passes_without_the_token(serve, monkeypatch):
    monkeypatch.setenv("SSP_TOKEN", "secret-123")

    async def scenario(bridge, client):
        for path in ("/", "/data", "/secret-124/data", "/s%C3%A9cret/data"):
            assert (await post(client, path, json=find3()))[0] == 401
        with pytest.raises(aiohttp.WSServerHandshakeError):
            await client.ws_connect("/ws?device=pixel")
        assert not bridge.scans
        assert "secret" not in "".join(bridge.told)

    serve(scenario)


def test_bad_requests_are_refused_and_the_listener_goes_on(serve):
    requests = [
        ({"data": b"\xff{"}, 400, "not JSON"),
        ({"data": b""}, 400, "one JSON document"),
        ({"json": {"hello": 1}}, 400, "FIND3"),
        ({"json": {"error": "no permission"}}, 400, "location permission"),
        ({"data": io.BytesIO(bytes(http.MAX_BODY + 1))}, 413, "1 MB"),
        ({"json": {"s": {"wifi": {f"{n:012x}": -50 for n in range(5000)}}}}, 413, "4096"),
        ({"json": {"readings": [{"bssid": A, "rssi": -50, "age": -1}]}}, 400, "never negative"),
        ({"json": {"ranges": {A: "far"}}}, 400, "finite number"),
        ({"json": find3(), "headers": {"Origin": "null"}}, 403, "web pages"),
        ({"json": find3(), "path": "/track"}, 404, "/data"),
    ]

    async def scenario(bridge, client):
        for request, status, cause in requests:
            answered, message = await post(client, **request)
            assert (answered, cause in message) == (status, True)
        assert not bridge.scans
        assert await post(client, json=find3()) == (200, "received")

    serve(scenario)


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"\x00\xd5\xbb\r\n\r\n", b"400"),
        (b"POST /data HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{", b"408"),
    ],
)
def test_broken_http_is_refused_quietly(serve, port, monkeypatch, capfd, sent, status):
    monkeypatch.setattr(http, "PATIENCE", 0.05)

    async def scenario(bridge, client):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with contextlib.closing(writer):
            writer.write(sent)
            assert status in await reader.readline()

    serve(scenario)
    assert not capfd.readouterr().err


def test_idle_connections_make_way_for_a_phone(serve, port, monkeypatch):
    monkeypatch.setattr(http, "MAX_CONNECTIONS", 2)

    async def scenario(bridge, client):
        idle = [await asyncio.open_connection("127.0.0.1", port) for _ in range(3)]
        await bridge.until(idle[0][0].at_eof)
        assert await post(client, json=find3()) == (200, "received")
        for _, writer in idle:
            writer.close()

    serve(scenario)


def test_a_port_in_use_is_named(listener):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert f"port {port}" in listener("http", port=port).run(told="cannot listen").feed.problem
