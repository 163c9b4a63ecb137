"""The model of docs/guides/comparing.md, and a source, from a package of their own."""

import csv
import json
import subprocess
import sys
import zipfile

import pytest

from ssp_localization.api import SspError, load_map, write_table
from ssp_localization.simulation.protocols import robot_site


def ssp(*arguments):
    command = [sys.executable, "-m", "ssp_localization.cli.main", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_a_model_runs_in_fit_and_study(plugin, tmp_path):
    site, survey, run = robot_site(), tmp_path / "survey.csv", tmp_path / "run.csv"
    write_table(site.survey, survey)
    write_table(site.run.select(range(60)), run)
    assert "the nearest model" in ssp("fit", survey, "-o", tmp_path / "map", "--model", "nearest")
    ssp("study", survey, run, "-o", tmp_path, "--model", "nearest", "--max-speed", 0.5)
    with (tmp_path / "accuracy.csv").open() as file:
        errors = {
            r["variant"]: float(r["mean"]) for r in csv.DictReader(file) if "near" in r["method"]
        }
    assert errors["adaptive with odometry"] < errors["without SSP"] < 3
    with pytest.raises(SspError, match="install or upgrade the package"):
        load_map(tmp_path / "map")  # this process lacks the package


def test_a_model_takes_options_of_its_own(plugin, tmp_path):
    write_table(robot_site().survey.select(range(100)), survey := tmp_path / "survey.csv")
    command = "fit", survey, "-o", tmp_path / "map", "--model", "nearest", "--model-option"
    ssp(*command, "nearest.deviation=3")
    with zipfile.ZipFile(tmp_path / "map") as archive:
        assert json.loads(archive.read("ssp_map.json"))["values"]["deviation"] == 3
    for option, message in {
        "nearest.deviaton=3": "did you mean 'deviation'",
        "nearest.deviation=wide": "deviation must be a number",
        "horus.deviation=3": "has no options of its own",
        "deviation=3": "MODEL.NAME=VALUE",
    }.items():
        with pytest.raises(subprocess.CalledProcessError) as error:
            ssp(*command, option)
        assert message in error.value.stderr


def test_a_source_runs_in_scan(plugin, tmp_path):
    (tmp_path / "saved").write_text("-42")
    assert '"rssi": -42.0' in ssp("scan", "beacon", "--file", tmp_path / "saved")
