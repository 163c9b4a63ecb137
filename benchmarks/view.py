"""The page of `ssp view` on the simulated campus: opening it, its delay, and its memory."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.browser import MISSING, chromium, has_chromium
from benchmarks.measuring import run_parts, show
from benchmarks.speed import CAMPUS, campus
from ssp_localization import api
from ssp_localization.core.rooms import Room
from ssp_localization.core.site import SiteLayout
from ssp_localization.formats.site_file import site_path, write_site_file

ROBOTS, RATE, DURATION = 20, 2.0, 60.0  # and their scans per second, for so many seconds
UPDATES = 100_000
ROOM = 10  # m: the campus is cut into 500 square rooms

# Notes the time whenever a frame has been drawn in which a robot's fix is a new one.
WATCH = """async () => {
    const { on, state } = await import("./static/state.js");
    const latest = new Map();
    window.shown = [];
    on("draw", () => {
        const moved = state.robots.filter((r) => latest.get(r.name) !== `${r.position}`);
        for (const robot of moved) latest.set(robot.name, `${robot.position}`);
        setTimeout(() => shown.push(...moved.map((r) => [r.name, r.position, Date.now() / 1000])));
    });
}"""


@cache
def campus_site() -> tuple[TemporaryDirectory[str], Path, list[api.Scan]]:
    survey, run = campus()
    folder = TemporaryDirectory()
    api.save_map(api.fit(survey), path := Path(folder.name, "campus.map"))
    rooms = tuple(
        Room(f"{x}/{y}", ((x, y), (x + ROOM, y), (x + ROOM, y + ROOM), (x, y + ROOM)))
        for x in range(0, CAMPUS[0], ROOM)
        for y in range(0, CAMPUS[1], ROOM)
    )
    write_site_file(SiteLayout(rooms=rooms), site_path(path))
    return folder, path, run.scans


@contextmanager
def viewing(browser: Any) -> Iterator[tuple[subprocess.Popen[str], Any]]:
    """The command, and a page that has drawn the surveyed ground."""
    path, page = campus_site()[1], browser.new_page(bypass_csp=True)
    command = [sys.executable, "-m", "ssp_localization.cli.main", "view", path, "-", "--port", "0"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            with page.expect_request_finished(lambda request: "layers/ground" in request.url):
                page.goto(url)
            page.evaluate("new Promise((end) => requestAnimationFrame(() => setTimeout(end)))")
            yield server, page
        finally:
            page.close()
            server.terminate()


def scan_of(robot: int, step: int) -> api.Scan:
    """The robots follow each other around the campus, at 1 m per scan."""
    scans = campus_site()[2]
    heard = scans[(25 * robot + step) % 503]  # that many make a lap
    return api.RssiScan(float(step), heard.bssids, heard.rssi, device=f"robot {robot}")


def send(server: subprocess.Popen[str], scan: api.Scan) -> None:
    line = json.dumps({"stamp": scan.stamp, "device": scan.device, **scan.printed()})
    print(line, file=server.stdin, flush=True)


def cpu_seconds(server: subprocess.Popen[str]) -> float:
    fields = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def opening() -> None:
    campus_site()
    times = []
    with chromium() as browser:
        for _ in range(5):
            start = time.perf_counter()
            with viewing(browser) as (server, page):
                opened, cpu = time.perf_counter(), cpu_seconds(server)
                with page.expect_request_finished(lambda request: "layers/error" in request.url):
                    page.get_by_role("button", name="Quality").click()
                times.append((opened - start, cpu, time.perf_counter() - opened))
    medians = (f"{seconds:.1f}" for seconds in np.median(times, axis=0))
    show(
        [
            "From the command to the drawn page, s",
            "The server's CPU time",
            "Then the expected error, s",
        ],
        [medians],
    )


def delay() -> None:
    """From writing a scan into the pipe until the browser has drawn that scan's fix."""
    radio_map, steps = api.load_map(campus_site()[1]), range(round(RATE * DURATION))
    scan_behind, sent = {}, {}
    for robot in range(ROBOTS):
        localizer = api.Localizer(radio_map)
        for step in steps:
            if pose := localizer.update(scan_of(robot, step)).pose:
                scan_behind[f"robot {robot}", round(pose.x, 3), round(pose.y, 3)] = robot, step

    def feed(server: subprocess.Popen[str]) -> None:
        start = time.time()
        for step in steps:
            for robot in range(ROBOTS):
                sent[robot, step] = due = start + (step + robot / ROBOTS) / RATE
                time.sleep(max(due - time.time(), 0))
                send(server, scan_of(robot, step))

    with chromium() as browser, viewing(browser) as (server, page):
        start = time.perf_counter()
        send(server, scan_of(ROBOTS, 0))  # the model builds its tables for the very first scan
        page.wait_for_selector(".robot")
        first = f"{time.perf_counter() - start:.2f}"
        page.evaluate(WATCH)
        feeder = threading.Thread(target=feed, args=[server])
        feeder.start()
        page.wait_for_timeout(1000 * (DURATION + 2))
        feeder.join()
        shown = page.evaluate("shown")
    drawn = ((scan_behind.get((name, *(position or ()))), at) for name, position, at in shown)
    delays = [at - sent[scan] for scan, at in drawn if scan]
    figures = (f"{seconds:.2f}" for seconds in np.percentile(delays, [50, 99, 100]))
    show(
        ["Scans", "Drawn", "Median delay, s", "99th percentile", "Longest", "The very first"],
        [[len(sent), len(delays), *figures, first]],
    )


def memory() -> None:
    def megabytes(server: subprocess.Popen[str]) -> str:
        status = Path(f"/proc/{server.pid}/status").read_text()
        return "{:.1f}".format(int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024)

    sizes = {}
    with chromium() as browser, viewing(browser) as (server, _):
        for update in range(1, UPDATES + 1):
            send(server, scan_of(update % ROBOTS, update // ROBOTS))
            if update % (UPDATES // 5) == 0 or update == UPDATES // 20:
                sizes[f"{update:,}"] = megabytes(server)
    show(["Updates", *sizes], [["The server's memory, MB", *sizes.values()]])


if __name__ == "__main__":
    if not has_chromium():
        sys.exit(f"skipped: {MISSING}")
    run_parts(opening, delay, memory)
