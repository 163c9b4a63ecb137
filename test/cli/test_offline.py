"""`ssp locate`, `ssp evaluate` and `ssp export`, called as a user would."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

from ssp_localization import api
from ssp_localization.cli.main import main
from ssp_localization.simulation.protocols import csi_site, robot_site


@pytest.fixture(scope="module")
def site():
    site = robot_site(2)
    return site._replace(run=site.run.select(range(60))), api.fit(site.survey)


@pytest.fixture
def ssp(site, tmp_path, monkeypatch, capsys):
    """Runs a command beside site.map, survey.csv and run.csv; gives its code and its output."""
    monkeypatch.chdir(tmp_path)
    api.save_map(site[1], "site.map")
    api.write_table(site[0].survey, "survey.csv")
    api.write_table(site[0].run, "run.csv")
    return lambda line: (main(line.split()), capsys.readouterr())


def rows(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def save(name, rows):
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def numbers(name, *columns):
    return np.array([[float(row[column]) for column in columns] for row in rows(name)])


def test_locate_writes_the_localizers_estimates(ssp, site):
    assert ssp("locate site.map run.csv -o out.csv --max-speed 0.5")[0] == 0
    header = "run,time,x,y,yaw,floor,cov_xx,cov_xy,cov_yy,status,room,room_probability"
    assert ",".join(rows("out.csv")[0]) == header
    estimates = api.locate(site[1], site[0].run, api.LocalizerSettings(max_speed=0.5))
    expected = [[e.stamp, *e.pose[:2], *e.covariance[0], e.covariance[1, 1]] for e in estimates]
    written = numbers("out.csv", "time", "x", "y", "cov_xx", "cov_xy", "cov_yy")
    np.testing.assert_allclose(written, expected, atol=1e-9)
    assert "tracking" in {row["status"] for row in rows("out.csv")}


def test_locate_reads_neither_the_truth_nor_later_scans(ssp):
    garbage = {"x": "?", "y": "1e999", "yaw": "north", "floor": "attic"}
    save("start.csv", [row | garbage for row in rows("run.csv")[:20]])
    ssp("locate site.map run.csv -o whole.csv")
    assert ssp("locate site.map start.csv -o part.csv")[0] == 0
    assert rows("part.csv") == rows("whole.csv")[:20]


def test_each_of_several_files_starts_a_run(ssp):
    save("again.csv", rows("run.csv"))
    ssp("locate site.map run.csv -o one.csv")
    assert ssp("locate site.map run.csv again.csv -o two.csv")[0] == 0
    np.testing.assert_array_equal(numbers("two.csv", "x"), np.tile(numbers("one.csv", "x"), (2, 1)))
    assert {row["run"].partition(":")[0] for row in rows("two.csv")} == {"run.csv", "again.csv"}
    assert "120 scans: 120 scored" in ssp("evaluate site.map run.csv again.csv -o out")[1].out


def test_a_scan_without_a_fix_keeps_its_row_and_is_counted(ssp):
    run = [row | {"run": "=1+1"} for row in rows("run.csv")]
    run[3].update({name: "" for name in run[3] if ":" in name})
    save("gap.csv", run)
    ssp("locate site.map gap.csv -o out.csv")
    expected = ["'=1+1", "4", *[""] * 7, "no fix: the scan has no readings", "", ""]
    assert list(rows("out.csv")[3].values()) == expected
    assert "60 scans: 59 scored, 1 without a fix" in ssp("evaluate site.map gap.csv -o out")[1].out


def test_evaluate_agrees_with_locate_with_and_without_the_window(ssp):
    Path("node.yaml").write_text("/**:\n  ros__parameters:\n    max_speed: 0.5\n")
    code, printed = ssp("evaluate site.map run.csv -o out --config node.yaml --survey survey.csv")
    metrics = json.loads(Path("out/metrics.json").read_text())
    assert (code, list(metrics["baselines"])) == (0, ["No window", "k-NN on the survey"])
    for options, figures in (("", metrics), ("--window none", metrics["baselines"]["No window"])):
        ssp(f"locate site.map run.csv -o out.csv --max-speed 0.5 {options}")
        errors = np.hypot(*(numbers("out.csv", "x", "y") - numbers("run.csv", "x", "y")).T)
        assert figures["mean"] == pytest.approx(errors.mean())
        assert f"{errors.mean():.2f} m" in printed.out
    assert yaml.safe_load(Path("out/settings.yaml").read_text())["localizer"]["max_speed"] == 0.5


@pytest.mark.parametrize(
    ("name", "unknown"),
    [("out.csv", ()), ("out.tum", ("ellipse_coverage", "floor_hit_rate", "statuses"))],
)
def test_written_estimates_score_as_the_map_does(ssp, name, unknown):
    run = rows("run.csv")
    for row in run[0], run[30]:
        row.update({title: "" for title in row if ":" in title or "odom" in title})
    save("gaps.csv", run)
    ssp(f"locate site.map gaps.csv run.csv -o {name}")
    figures = []
    for subject in "site.map", name, name:  # each replaces the report before it
        assert ssp(f"evaluate {subject} gaps.csv run.csv -o out")[0] == 0
        figures.append(json.loads(Path("out/metrics.json").read_text()))
    direct, _, scored = figures
    assert direct["no_fix"] == 2
    assert direct["mean_error_all"] > direct["mean"]
    for key in direct.keys() - {
        "baselines",
        "ms_per_scan",
        "room_hit_rate",
        "access_points",
        *unknown,
    }:
        assert scored[key] == pytest.approx(direct[key]), key


def test_a_tool_earns_nothing_by_skipping_scans(ssp):
    save("theirs.csv", [{title: rows("run.csv")[0][title] for title in ("time", "x", "y")}])
    printed = ssp("evaluate theirs.csv run.csv -o out --survey survey.csv")[1].out
    metrics, truth = json.loads(Path("out/metrics.json").read_text()), numbers("run.csv", "x", "y")
    assert (metrics["mean"], list(metrics["baselines"])) == (0, ["k-NN on the survey"])
    assert metrics["mean_error_all"] == pytest.approx(np.hypot(*(truth - truth[0]).T).mean())
    assert f"{metrics['mean_error_all']:.2f} m" in printed
    assert "The estimates equal the truth" in printed


def test_knn_without_a_survey_searches_the_map_and_says_so(site):
    evaluation = api.evaluate(site[1], site[0].run)
    assert evaluation.comparisons["k-NN on the map"].metrics.mean < 3
    assert "uses odometry" in evaluation.notes[0]
    assert "the map's mean levels" in evaluation.notes[1]


def test_knn_on_csi_needs_the_survey():
    site = csi_site()
    evaluation = api.evaluate(api.fit(site.survey.select(range(100)), "fila"), site.run)
    assert list(evaluation.comparisons) == ["SSP", "No window"]
    assert "--survey" in evaluation.notes[0]


def test_truth_in_another_frame_is_refused(site):
    with pytest.raises(api.SspError, match="frame 'world', but the map in 'map'"):
        api.evaluate(site[1], replace(site[0].run, frame="world"))


def test_a_survey_file_exports_as_the_table_of_its_scans(ssp, site):
    api.write_survey(site[0].run, "run.db3")  # named like a bag, and SQLite like one
    assert ssp("export run.db3 -o again.csv")[0] == 0
    assert rows("again.csv") == rows("run.csv")


def test_tum_for_estimates_and_truth(ssp):
    ssp("locate site.map run.csv -o out.csv")
    ssp("locate site.map run.csv -o out.tum")
    ssp("export run.csv -o run.tum")
    for name in ("out", "run"):
        expected = numbers(f"{name}.csv", "time", "x", "y")
        np.testing.assert_array_equal(np.loadtxt(f"{name}.tum")[:, :3], expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("locate site.map absent.csv -o out.csv", "cannot read absent.csv"),
        ("locate run.csv site.map -o out.csv", "run.csv is not a radio map"),
        ("locate site.map site.map -o out.csv", "site.map is a radio map"),
        ("locate site.map run.csv -o run.csv", "run.csv is an input"),
        ("locate site.map run.csv -o ./site.map", "site.map is an input"),
        ("export run.csv -o run.csv", "run.csv is an input"),
        ("export run.csv --truth-file blind.csv -o blind.csv", "blind.csv is an input"),
        ("export blind.csv -o out.tum", "blind.csv has no positions"),
        ("evaluate survey.csv run.csv -o out", "survey.csv: it holds scans"),
        ("evaluate absent.csv run.csv -o out", "cannot read absent.csv"),
        ("evaluate site.map run.csv -o run.csv", "cannot write run.csv"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(ssp, line, message):
    Path("blind.csv").write_text("time,ap1\n1,-50\n")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    code, printed = ssp(line)
    assert (code, printed.err.count("\n")) == (1, 1)
    assert message in printed.err
    assert {file: file.read_bytes() for file in Path().iterdir()} == before
