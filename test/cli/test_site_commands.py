"""The commands with a site file, with scans from a pipe, and without ground truth."""

import csv
import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.floor_plan import floor_plan, pixel
from ssp_localization import api
from ssp_localization.cli.main import main
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.simulation.radio import BSSIDS

ROOT = Path(__file__).resolve().parents[2]
SITE = f"""
plans:
- image: plan.png
  pairs:
  - {{pixel: {list(pixel(0, 0))}, position: [0, 0]}}
  - {{pixel: {list(pixel(21, 16))}, position: [21, 16]}}
rooms:
- {{name: "=West $<b>$", corners: [[-1, -1], [10, -1], [10, 17], [-1, 17]]}}
- {{name: East, corners: [[10, -1], [22, -1], [22, 17], [10, 17]]}}
points:
- {{name: dock, position: [1, 1]}}
"""


def changed(recording, **fields):
    return replace(recording, samples=tuple(sample._replace(**fields) for sample in recording))


@pytest.fixture(scope="module")
def site():
    survey, run, _ = api.simulate("robot")
    return api.fit(changed(survey, room="")), changed(run, room="")


@pytest.fixture
def ssp(site, tmp_path, monkeypatch, capsys):
    """Runs a command beside a map and its site file, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    api.save_map(site[0], "office.map")
    api.write_table(site[1], "run.csv")
    Path("office.site.yaml").write_text(SITE)
    floor_plan().save("plan.png")

    def run(line, code=0, piped=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
        assert main(line.split()) == code
        return capsys.readouterr()

    return run


def line_of(scan, device):
    return json.dumps({"stamp": scan.stamp, "device": device, **scan.printed()}) + "\n"


def test_locate_and_evaluate_take_the_drawn_rooms(ssp, site):
    ssp("locate office.map run.csv -o out.csv")
    named = [
        row["room"] == "East" for row in csv.DictReader(io.StringIO(Path("out.csv").read_text()))
    ]
    right = np.mean(np.array(named) == (site[1].positions[:, 0] > 10))
    assert 0.9 < right <= 1
    for subject in ("office.map", "out.csv --site office.site.yaml"):
        assert "Right room" in ssp(f"evaluate {subject} run.csv -o out").out
        assert json.loads(Path("out/metrics.json").read_text())["room_hit_rate"] == right
    assert "=West $&lt;b&gt;$" in Path("out/report.html").read_text(encoding="utf-8")


def test_evaluate_without_truth_names_what_has_changed(ssp, site):
    def renamed(scan):
        levels = {r.bssid.replace(BSSIDS[0], "02:00:00:00:ff:ff"): r.rssi for r in scan.readings()}
        return api.RssiScan.from_levels(scan.stamp, levels)

    blind = tuple(s._replace(scan=renamed(s.scan), pose=None) for s in site[1])
    api.write_table(api.Recording(blind), "blind.csv")
    said = ssp("evaluate office.map blind.csv -o out").out
    metrics = json.loads(Path("out/metrics.json").read_text())
    assert f"{metrics['statuses']['tracking'] / len(blind):.1%} tracking" in said
    assert (metrics["mean"], metrics["access_points"]["gone"]) == (None, [BSSIDS[0]])
    assert ["New", "02:00:00:00:ff:ff"] in map(str.split, said.splitlines())
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "The drive" in page
    assert "Error over time" not in page


def test_raw_odometry_is_no_truth_but_helps_the_track(site):
    by_wheels = tuple(s._replace(pose=s.odometry, odometry=None) for s in site[1])
    evaluation = api.evaluate(site[0], api.Recording(by_wheels, "odom"))
    assert evaluation.metrics.scored == 0
    assert evaluation.subject.estimates[-1].pose == list(api.locate(*site))[-1].pose


def test_info_gives_the_error_with_odometry_and_draws_the_plan(ssp, site):
    facts = json.loads(ssp("info office.map --json").out)
    assert 0.5 < facts["tracking_error"] / api.evaluate(*site).metrics.mean < 2
    assert facts["site"] == {"plans": 1, "rooms": ["=West $<b>$", "East"], "points": ["dock"]}
    assert "1 floor plan, 2 rooms, 1 named point" in ssp("info office.map -o page").out
    Path("plan.png").write_text("no picture")
    assert "plan.png is not a PNG" in ssp("info office.map -o page", code=1).err
    assert "`ssp view MAP`" in ssp("info office.map -o page --occupancy plan.png", code=2).err


def test_piped_devices_have_a_track_each_and_a_bad_line_is_skipped(ssp, site):
    walks = {"one": site[1].scans[:30], "two": site[1].scans[100:130]}
    lines = [line_of(walks[name][row], name) for row in range(30) for name in walks]
    printed = ssp("locate office.map -", piped="".join([*lines[:9], "rubbish\n", *lines[9:]]))
    assert "line 10" in printed.err
    rows = list(csv.DictReader(io.StringIO(printed.out)))
    for name, scans in walks.items():
        alone = api.locate(site[0], api.Recording(tuple(map(api.Sample, scans))))
        xs = [float(row["x"]) for row in rows if row["device"] == name]
        assert xs == pytest.approx([estimate.pose.x for estimate in alone])
    assert {row["room"] for row in rows} == {"'=West $<b>$", "East"}
    assert "no scan came" in ssp("locate office.map -", code=1).err


def test_each_estimate_is_printed_before_the_next_scan_comes(ssp, site):
    command = [sys.executable, "-m", "ssp_localization.cli.main", "locate"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*command, Path.cwd() / "office.map", "-"], cwd=ROOT, text=True, **pipes
    ) as process:
        assert process.stdout.readline().startswith("run,time,x,y")
        for scan in site[1].scans[:3]:
            print(line_of(scan, "pi"), end="", file=process.stdin, flush=True)
            assert float(process.stdout.readline().split(",")[1]) == scan.stamp
        assert process.communicate() == ("", "")


def test_label_sets_floors_and_rooms_and_replaces_none_unasked(ssp, site):
    samples = tuple(s._replace(run=f"run-{row // 5}") for row, s in enumerate(site[1].samples[:10]))
    api.write_survey(api.Recording(samples), "s.survey")

    def labels():
        return [(sample.floor, sample.room) for sample in api.read_recording("s.survey")]

    assert "'run-1': 5 scans in 4 s; floor none" in ssp("label s.survey").out
    ssp("label s.survey --room Kitchen --run run-1 --start 1 --end 2")
    assert labels()[5:9] == [(NO_FLOOR, room) for room in ("", "Kitchen", "Kitchen", "")]
    ssp("label s.survey --floor 0")
    assert "of 2 scans" in ssp("label s.survey --room Hall", code=1).err
    assert "no run 'run-7'" in ssp("label s.survey --room Hall --run run-7", code=1).err
    ssp("label s.survey --floor -1 --run run-0 --force")
    assert labels()[4:7] == [(-1, ""), (0, ""), (0, "Kitchen")]
    assert "not a survey file" in ssp("label run.csv --floor 1", code=1).err
    ssp("label run.csv --floor 1 -o copy.survey")
    assert api.read_recording("copy.survey").floors.tolist() == [1] * len(site[1])


def test_the_site_file_survives_fit_and_update_and_follows_align(ssp, site):
    ssp("fit run.csv -o office.map --force")
    ssp("update office.map run.csv -o renewed.map")
    assert Path("office.site.yaml").read_text() == SITE
    assert api.load_site("renewed.map")[1] == api.load_site("office.map")[1]
    new_frame = api.Pose(50, 0, np.pi / 2)
    moved = tuple(sample._replace(pose=new_frame.compose(sample.pose)) for sample in site[1])
    api.write_table(api.Recording(moved), "moved.csv")
    ssp("align office.map moved.csv -o office.map")
    assert api.load_site("office.map")[1].point("dock").position == pytest.approx((49, 1), abs=0.5)
