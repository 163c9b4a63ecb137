"""The page in headless Chromium.

With SSP_SCREENSHOTS set to a folder, every test runs on both screens, and each state is saved.
"""

import io
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.browser import MISSING, chromium, has_chromium
from benchmarks.floor_plan import PIXELS_PER_METRE, pixel
from ssp_localization import api
from ssp_localization.core.colours import ERROR, LEVEL
from ssp_localization.formats.site_file import read_site_file
from ssp_localization.simulation.files import write_occupancy_map

if not has_chromium():
    if os.environ.get("SSP_REQUIRE_BROWSER"):
        pytest.fail(MISSING)
    pytest.skip(MISSING, allow_module_level=True)

from playwright.sync_api import expect

expect.set_options(timeout=30_000)  # only a failure waits this long

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 760}},
    "phone": {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True},
}
SCREENSHOTS = os.environ.get("SSP_SCREENSHOTS")
KITCHEN = "Kitchen <img src=x>"
TURNS = [(20, 1), (20, 15), (2.8, 15)]  # of the survey's laps


class Tab:
    """One person's view of the page."""

    def __init__(self, browser, screen, url):
        self.page, self._screen, self.errors = browser.new_page(**SCREENS[screen]), screen, []
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.goto(url)
        expect(self["#connection"]).to_have_text("Connected")

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def on_screen(self, pane, point):
        """Where a position on the `map`, or a pixel of the `picture`, is shown."""
        script = """async ([pane, point]) => {
            const viewport = (await import("./static/scene.js"))[pane];
            for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
            const { left, top } = viewport.svg.getBoundingClientRect();
            const [x, y] = viewport.toScreen(point);
            return [left + x, top + y];
        }"""
        return self.page.evaluate(script, [pane, list(point)])

    def click(self, pane, point):
        pointer = self.page.touchscreen.tap if self._screen == "phone" else self.page.mouse.click
        pointer(*self.on_screen(pane, point))

    def draw(self, button, name, positions):
        self.press(button)
        for position in positions:
            self.click("map", position)
        self["#name"].fill(name)

    def save(self):
        self.press("Save")
        expect(self["#draft"]).to_be_hidden()

    def colour_at(self, position):
        x, y = self.on_screen("map", position)
        return Image.open(io.BytesIO(self.page.screenshot())).getpixel((round(x), round(y)))[:3]

    def looks_right(self, state):
        """Nothing has failed, and nothing is wider than the screen."""
        assert not self.errors
        for part in ("body", "aside"):
            assert self[part].evaluate("part => part.scrollWidth <= part.clientWidth")
        if SCREENSHOTS:
            self.page.wait_for_timeout(400)
            self.page.screenshot(path=Path(SCREENSHOTS, f"{state}-{self._screen}.png"))


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(params=SCREENS if SCREENSHOTS else ["desktop"])
def tab(browser, request):
    """`tab(url)` opens the page."""
    opened = []

    def open_tab(url):
        opened.append(Tab(browser, request.param, url))
        return opened[-1]

    yield open_tab
    for each in opened:
        each.page.close()
        assert not each.errors


def scans_until_the_kitchen(run):
    """A drive that ends in the middle of the building's one room."""
    last = next(row for row, s in enumerate(run) if row > 50 and s.room == "room" and s.pose.y < 8)
    return run.scans[:last]


@pytest.mark.parametrize("tab", SCREENS, indirect=True)
def test_from_a_survey_and_a_picture_to_a_live_robot_in_a_named_room(surveyed, folder, view, tab):
    server, on_map = view("-"), surveyed.on_map
    user = tab(server.url)
    expect(user["#no-robots"]).to_be_visible()
    user.looks_right("empty")

    user.press("Set up")
    user.looks_right("setup-empty")
    user["#upload"].set_input_files(folder / "plan.png")
    expect(user["#verdict"]).to_contain_text("not placed yet")
    user.looks_right("placing")
    for turn, verdict in zip(TURNS, ["not placed", "add a third", "fit well"], strict=True):
        user.click("picture", pixel(*turn))
        user.click("map", on_map(*turn))
        expect(user["#verdict"]).to_contain_text(verdict)
    user.click("map", on_map(2.8, 1))
    user.click("picture", pixel(10, 8))
    expect(user["#verdict"]).to_contain_text(re.compile("fit poorly.*Check pair 4"))
    user.looks_right("placing-poor")
    user.press("Undo")
    expect(user["#verdict"]).to_contain_text("fit well")
    user.looks_right("placing-good")
    user.save()

    user.draw("Draw a room", KITCHEN, [on_map(*c) for c in [(0, 2), (5.6, 2), (5.6, 14), (0, 14)]])
    user.looks_right("drawing")
    user.save()
    user.draw("Mark a point", "dock", [on_map(1, 1), on_map(4, 1)])
    user.looks_right("marking")
    user.save()
    user.looks_right("setup")
    assert user.colour_at(on_map(12, 5)) == (0xE3, 0xEC, 0xF5)  # the plan's own colour

    layout = read_site_file(folder / "office.site.yaml")
    assert abs(layout.plans[0].placement.step) == pytest.approx(1 / PIXELS_PER_METRE, rel=0.02)
    east = complex(*on_map(1, 0)) - complex(*on_map(0, 0))
    assert layout.point("dock").pose == pytest.approx((*on_map(1, 1), np.angle(east)), abs=0.1)

    user.press("Robots")
    scans = scans_until_the_kitchen(surveyed.run)
    server.send(scans, "<b>phone</b>")
    server.send(scans[:30], "cart")
    robot = user["#robots li"].first
    in_the_kitchen = re.compile(rf"<b>phone</b>.*{KITCHEN} \(\d+%\)")
    expect(robot).to_contain_text(in_the_kitchen)
    expect(user[".robot .ellipse"]).to_have_count(2)
    user.looks_right("live")
    assert user["img, b"].count() == 0

    server.stop()
    expect(user["#connection"]).to_have_text("No connection")
    expect(robot).to_contain_text("stale")
    expect(user[".robot.stale"]).to_have_count(2)
    user.looks_right("stale")

    server = view("-", port=server.port)
    server.send(scans, "<b>phone</b>")
    for each in (user, tab(server.url)):
        expect(each["#robots"]).to_contain_text(in_the_kitchen)
        expect(each[".room"]).to_have_text(KITCHEN)
        expect(each[".point"]).to_have_text("dock")
        expect(each["#map .plan"]).to_be_visible()


def test_floors_layers_and_a_nav2_map(folder, view, tab):
    survey = api.simulate("robot").survey
    floors = tuple(s._replace(floor=1 + (s.pose.y > 8), room="") for s in survey)
    api.save_map(api.fit(replace(survey, samples=floors)), folder / "office.map")
    user = tab(view().url)
    user["#floor"].select_option("2")
    user.press("Set up")
    user["#upload"].set_input_files([write_occupancy_map(folder), folder / "map.pgm"])
    expect(user["#plan-state"]).to_contain_text("22.0 by 17.0 m")
    assert read_site_file(folder / "office.site.yaml").floors == {2}

    user.press("Layers")
    for layer, scale in (("error", ERROR), ("level", LEVEL)):
        with user.page.expect_response(f"**/layers/{layer}*"):
            user[f"[value={layer}]"].check()
        expect(user["#legend"]).to_contain_text(scale.label)
        user.looks_right(f"layer-{layer}")
    user.press("Quality")
    expect(user["#facts"]).to_contain_text("while driving with odometry")
    user.looks_right("quality")
    user["#floor"].select_option("1")
    expect(user["#map .plan"]).to_be_hidden()


def test_panning_and_zooming_keep_the_spot_under_the_pointer(surveyed, view, tab):
    user, spot, other = tab(view().url), surveyed.on_map(10, 8), surveyed.on_map(12, 8)
    (x, y), beside = np.round(user.on_screen("map", spot)), user.on_screen("map", other)
    user.page.mouse.move(x, y)
    user.page.mouse.down()
    user.page.mouse.move(x + 30, y - 20)
    user.page.mouse.up()
    user.page.mouse.wheel(0, -400)
    assert user.on_screen("map", spot) == pytest.approx([x + 30, y - 20], abs=2)
    assert np.hypot(*np.subtract(user.on_screen("map", other), [x + 30, y - 20])) > 2 * np.hypot(
        *np.subtract(beside, [x, y])
    )
    user.press("Fit")
    assert user.on_screen("map", spot) == pytest.approx([x, y], abs=1)


def test_two_fingers_zoom_and_place_no_corner(browser, view):
    user = Tab(browser, "phone", view().url)
    user.press("Set up")
    user.press("Draw a room")
    before = np.subtract(user.on_screen("map", (1, 0)), user.on_screen("map", (0, 0)))
    touch = user.page.context.new_cdp_session(user.page)
    for kind, spread in (("touchStart", 30), ("touchMove", 90), ("touchEnd", 0)):
        fingers = [
            {"x": 180 + side * spread, "y": 200, "id": side + 1} for side in (-1, 1) if spread
        ]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    after = np.subtract(user.on_screen("map", (1, 0)), user.on_screen("map", (0, 0)))
    assert after == pytest.approx(3 * before, rel=0.01, abs=0.01)
    expect(user["#undo"]).to_be_disabled()
    user.page.close()


def test_a_recorded_drive_plays(surveyed, view, tab):
    user = tab(view("drive.csv").url)
    expect(user["#findings"]).to_contain_text("0 new, 0 gone, 0 changed")
    user["#time"].fill("120")
    expect(user["#clock"]).to_contain_text("2:00 /")
    expect(user["path.body"]).to_be_visible()  # an arrow, since odometry gives a heading
    box = user["path.body"].bounding_box()
    truth = user.on_screen("map", surveyed.on_map(*surveyed.run.positions[120]))
    assert [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2] == pytest.approx(
        truth, abs=45
    )
    user.looks_right("drive")
    user["#time"].fill("290")
    user["#speed"].select_option("60")
    user.press("Play")
    expect(user["#clock"]).to_have_text(re.compile(r"^(\S+) / \1$"))


def test_two_people_never_silently_undo_each_other(surveyed, folder, view, tab):
    url = view().url
    one, other = tab(url), tab(url)
    for user, name, left in ((one, "West", 2), (other, "East", 12)):
        user.press("Set up")
        user.draw(
            "Draw a room", name, [surveyed.on_map(left + x, y) for x, y in [(0, 3), (6, 3), (3, 9)]]
        )
    for user in (one, other):
        user.save()
    for user, name in ((one, "First"), (other, "Second")):
        expect(user["#rooms li"]).to_have_count(2)
        user["#rooms li"].first.get_by_text("Edit").click()
        user["#name"].fill(name)
    one.save()
    other.press("Save")
    expect(other["#message"]).to_contain_text("someone else has changed")
    other.looks_right("conflict")
    other.press("Cancel")
    other["#rooms li"].last.get_by_text("Delete").click()
    expect(one[".room"]).to_have_text(["First"])


def test_bad_files_get_a_clear_error_and_lose_nothing(folder, view, tab):
    server = view("-")
    user, site_file = tab(server.url), folder / "office.site.yaml"
    server.send([api.RssiScan.from_levels(1.0, {"unknown": -50})], "visitor")
    expect(user["#robots"]).to_contain_text("no fix: ")
    user.looks_right("no-fix")

    user.press("Set up")
    user["#upload"].set_input_files(folder / "plan.png")
    user.press("Cancel")
    saved = site_file.read_text()
    for name, content, message in (
        ("cut.png", (folder / "plan.png").read_bytes()[:999], "cut.png is not a PNG.* is damaged"),
        ("plan.pdf", b"%PDF-1.7", "plan.pdf is a PDF; convert it with `pdftoppm"),
    ):
        (folder / name).write_bytes(content)
        user["#upload"].set_input_files(folder / name)
        expect(user["#message"]).to_contain_text(re.compile(message))
    user.looks_right("bad-image")
    assert site_file.read_text() == saved

    site_file.write_text(broken := saved + "rooms: [")
    expect(user["#problem"]).to_contain_text("not valid YAML")
    user.press("Remove")
    expect(user["#message"]).to_contain_text("mend that first")
    user.looks_right("bad-site-file")
    assert site_file.read_text() == broken
    site_file.write_text(saved.replace(".png", ".gone"))
    expect(user["#problem"]).to_contain_text("cannot read the floor plan")
    user.looks_right("missing-image")


def test_another_page_can_neither_read_nor_change_it(browser, folder, view):
    url, page = view().url, browser.new_page(bypass_csp=True)
    page.goto(view().url)  # another port is another origin
    script = """async (url) => {
        const settled = (target, event) => new Promise((end) => {
            target.addEventListener(event, () => end(true));
            target.onerror = () => end(false);
        });
        const after = { name: "planted", position: [0, 0] };
        const body = JSON.stringify({ section: "points", before: null, after });
        await fetch(`${url}edit`, { method: "POST", mode: "no-cors", body }).catch(() => {});
        return [
            await fetch(`${url}site`).then(() => true, () => false),
            await settled(Object.assign(new Image(), { src: `${url}layers/ground` }), "load"),
            await settled(new WebSocket(`${url.replace("http", "ws")}live`), "message"),
        ];
    }"""
    assert page.evaluate(script, url) == [False, False, False]
    assert not (folder / "office.site.yaml").exists()
    assert page.evaluate(script, page.url) == [True, True, True]
    assert (folder / "office.site.yaml").exists()
    page.close()


def test_the_page_works_under_its_token(view, tab):
    url = view(SSP_TOKEN="Secret-123").url
    user = tab(url.replace("TOKEN/", "Secret-123"))
    expect(user["#title"]).to_have_text("office.map")
