import io
import json
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

from ssp_localization import api
from ssp_localization.core.errors import SspError
from ssp_localization.core.rooms import NO_ROOMS
from ssp_localization.formats.plan_image import MAX_BYTES, decode_plan_image
from ssp_localization.formats.site_file import read_site_file
from ssp_localization.web.fleet import MAX_ROBOTS, TRAIL, Fleet
from ssp_localization.web.page import Page
from ssp_localization.web.server import serving
from ssp_localization.web.settings import ServerSettings
from ssp_localization.web.store import SiteStore

PAIRS = [{"pixel": [0, 0], "position": [0, 0]}, {"pixel": [100, 0], "position": [10, 0]}]


class Client:
    def __init__(self, url):
        self._port = urlsplit(url).port

    def ask(self, path, body=None, **headers):
        """The status and the body of the answer."""
        connection = HTTPConnection("127.0.0.1", self._port, timeout=60)
        try:
            connection.request("GET" if body is None else "POST", path, body, headers)
            answer = connection.getresponse()
            return answer.status, answer.read()
        finally:
            connection.close()

    def edit(self, section, before, after, **more):
        edit = {"section": section, "before": before, "after": after, **more}
        return self.ask("/edit", json.dumps(edit))

    def upload(self, **files):
        head = '--cut\r\nContent-Disposition: form-data; name="file"; filename="{}"\r\n\r\n'
        parts = (head.format(name).encode() + data + b"\r\n" for name, data in files.items())
        kind = {"Content-Type": "multipart/form-data; boundary=cut"}
        return self.ask("/plan", b"".join(parts) + b"--cut--\r\n", **kind)

    @property
    def plan(self):
        return json.loads(self.ask("/site")[1])["floors"][0]["plan"]["entry"]


@pytest.fixture
def serve(folder, monkeypatch):
    monkeypatch.delenv("SSP_TOKEN", raising=False)
    with ExitStack() as servers:

        def start(**settings):
            page = Page(SiteStore(folder / "office.map"), Fleet())
            return Client(servers.enter_context(serving(page, ServerSettings(port=0, **settings))))

        yield start


def picture(kind="png", mode="RGB", colour="red", **options):
    Image.new(mode, (40, 20), colour).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8080"}, 200),
        ({"Host": "[::1]:8080"}, 200),
        ({"Host": "rebound.example:8080"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
    ],
)
def test_only_the_page_itself_is_answered(serve, headers, status):
    assert serve().ask("/site", **headers)[0] == status


def test_another_address_needs_the_token(serve, folder):
    with pytest.raises(SspError, match="could see the robots and change the site; make a token"):
        serve(address="0.0.0.0")  # refused before anything listens
    (folder / "token").write_text("Secret-123\n")
    client = serve(token_file=str(folder / "token"))
    paths = ("/", "/site", "/wrong-token/site", "/Secret-123/site")
    assert [client.ask(path, Host="robot.example")[0] for path in paths] == [401, 401, 401, 200]


def test_a_port_in_use_is_named(serve, folder):
    page = Page(SiteStore(folder / "office.map"), Fleet())
    with serving(page, ServerSettings(port=0)) as url:
        taken = ServerSettings(port=urlsplit(url).port)
        with pytest.raises(SspError, match="choose another port"), serving(page, taken):
            pass


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/static/..%2Fpage.py", None, 404),
        ("/layers/level?bssid=absent", None, 400),
        ("/layers/ground?floor=7", None, 400),
        ("/plan?floor=first", None, 400),
        ("/drives/0", None, 404),
        ("/edit", "{", 400),
        ("/edit", "[]", 400),
        ("/edit", '{"section": "format", "after": {}}', 400),
        ("/edit", '{"section": "plans", "after": {"image": "plan.png"}}', 400),
        ("/edit", '{"section": "points", "after": {"name": "a", "position": [NaN, 0]}}', 400),
        (
            "/edit",
            '{"section": "points", "after": {"name": "a", "position": [0, 0], "floor": 3}}',
            400,
        ),
        ("/plan", "no form", 400),
    ],
)
def test_a_bad_request_is_refused_and_writes_nothing(serve, folder, path, body, status):
    before = set(folder.iterdir())
    assert serve().ask(path, body)[0] == status
    assert set(folder.iterdir()) == before


def test_an_upload_has_a_limit(serve):
    assert serve().upload(**{"big.png": bytes(MAX_BYTES + 1)}) == (
        400,
        b"big.png is over 30 MB or 100 million pixels; scale it down",
    )


def test_two_servers_of_one_site_lose_no_edit(serve, folder):
    clients = serve(), serve()

    def add(number):
        point = {"name": f"point {number}", "position": [number, 0]}
        return clients[number % 2].edit("points", None, point)[0]

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(add, range(20))) == {200}
    assert len(read_site_file(folder / "office.site.yaml").points) == 20


def test_a_second_plan_does_not_replace_one_that_was_not_seen(serve):
    client = serve()
    assert [client.upload(**{"a.png": picture(colour=c)})[0] for c in ("red", "blue")] == [200, 409]
    assert Image.open(io.BytesIO(client.ask("/plan")[1])).getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize(("carry", "position"), [(True, (-2, 6)), (False, (3, 1))])
def test_points_may_move_with_a_plan_that_is_placed_anew(serve, folder, carry, position):
    client = serve()
    client.upload(**{"plan.jpg": picture("jpeg")})
    client.edit("plans", client.plan, client.plan | {"pairs": PAIRS})
    client.edit("points", None, {"name": "dock", "position": [3, 1]})
    turned_and_doubled = [PAIRS[0], {"pixel": [100, 0], "position": [0, 20]}]
    client.edit("plans", client.plan, client.plan | {"pairs": turned_and_doubled}, carry=carry)
    assert read_site_file(folder / "office.site.yaml").point("dock").position == position


def test_a_nav2_map_lies_where_its_yaml_says(serve, folder):
    description = b"image: map.pgm\nresolution: 0.5\norigin: [-3, 4, 0]\n"
    client = serve()
    assert b"together with its image" in client.upload(**{"map.yaml": description})[1]
    client.upload(**{"map.yaml": description, "map.pgm": picture("ppm", "L")})
    placement = read_site_file(folder / "office.site.yaml").plans[0].placement
    assert placement.positions(np.array([[40, 0]])) == pytest.approx(np.array([[17, 14]]))


def test_a_photo_stands_upright_and_transparency_is_paper():
    turned = Image.Exif()
    turned[0x0112] = 6
    assert decode_plan_image(picture("jpeg", exif=turned), "", 100).size == (20, 40)
    clear = decode_plan_image(picture(mode="RGBA", colour=(0, 0, 0, 0)), "", 10)
    assert (clear.picture.size, clear.picture.getpixel((0, 0))) == ((10, 5), (255, 255, 255))
    deep = decode_plan_image(picture(mode="I;16", colour=100 * 257), "", 10)
    assert deep.picture.getpixel((0, 0)) == pytest.approx((100, 100, 100), abs=1)


def test_a_new_map_is_taken_in_and_a_damaged_one_is_not(folder):
    store = SiteStore(folder / "office.map")
    api.save_map(replace(store.current.bare_map, scan_count=7), folder / "office.map")
    store.refresh()
    (folder / "office.map").write_bytes(b"PK")
    store.refresh()
    assert store.current.radio_map.scan_count == 7
    assert "damaged" in store.current.problem


def fix(x, variances=(1, 1)):
    return api.Estimate(0.0, api.Status.TRACKING, "", api.Pose(x, 0), np.diag(variances))


def test_a_page_gets_only_what_it_has_not_seen():
    fleet = Fleet()
    fleet.add("idle", fix(0))
    seen, _ = fleet.news(0, NO_ROOMS)
    for x in (1, 2):
        fleet.add("busy", fix(x, (1, 4)))
    (robot,) = fleet.news(seen, NO_ROOMS)[1]["robots"]
    assert [spot["position"] for spot in robot["trail"]] == [[1, 0], [2, 0]]
    assert np.abs(robot["ellipse"]) == pytest.approx(np.diag([2.448, 4.895]), abs=1e-3)


def test_a_change_of_readiness_is_news_but_a_repeat_is_not():
    fleet = Fleet()
    fleet.set_readiness("unheard", "ready")
    fleet.add("robot", fix(0))
    seen, _ = fleet.news(0, NO_ROOMS)
    fleet.set_readiness("robot", "ready")
    seen, news = fleet.news(seen, NO_ROOMS)
    assert [(robot["readiness"], robot["trail"]) for robot in news["robots"]] == [("ready", [])]
    fleet.set_readiness("robot", "ready")
    assert fleet.news(seen, NO_ROOMS)[1] == {"names": ["robot"], "robots": []}


def test_a_robot_without_a_usable_pose_stays_at_its_last_fix():
    fleet = Fleet()
    for x in (5, math.nan):
        fleet.add("robot", fix(x))
    (robot,) = fleet.news(0, NO_ROOMS)[1]["robots"]
    assert (robot["status"], robot["position"], "ellipse" in robot) == ("no fix", [5, 0], False)


def test_the_fleet_and_its_trails_are_bounded():
    fleet = Fleet()
    for number in range(2 * MAX_ROBOTS):
        fleet.add(str(number), fix(0))
        fleet.add("steady", fix(number))
    news = fleet.news(0, NO_ROOMS)[1]
    assert len(news["names"]) == MAX_ROBOTS
    assert len(news["robots"][-1]["trail"]) == TRAIL
