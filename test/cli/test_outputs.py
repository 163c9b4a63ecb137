"""A command replaces only a result that it can make again."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ssp_localization import api
from ssp_localization.cli.main import COMMANDS, main
from ssp_localization.simulation.files import write_occupancy_map
from ssp_localization.simulation.protocols import robot_site

EXPORTS = ("survey.csv", "log.mcap", "truth.tum")


@pytest.fixture(scope="module")
def site():
    site = robot_site(2)
    survey = site.survey.select(range(100))
    return survey, site.run.select(range(10)), api.fit(survey, "horus")


@pytest.fixture
def ssp(site, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    survey, run, radio_map = site
    api.write_table(survey, "survey.csv")
    api.write_survey(survey, "survey.db")
    api.write_table(run, "run.csv")
    api.save_map(radio_map, "site.map")
    api.save_map(radio_map, "other.map")
    write_occupancy_map(tmp_path)
    Path("log.mcap").write_bytes(b"\x89MCAP0\r\n")
    Path("truth.tum").write_text("1.0 2.0 3.0 0.0 0.0 0.0 0.0 1.0\n")
    return lambda line: (main(line.split()), capsys.readouterr().err)


def files():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("command", "name"),
    [("locate site.map run.csv", name) for name in ("survey.db", "other.map", *EXPORTS)]
    + [("export run.csv", name) for name in EXPORTS],
)
def test_data_is_replaced_only_by_force(ssp, command, name):
    before = files()
    code, error = ssp(f"{command} -o {name}")
    assert (code, "--force" in error, files()) == (1, True, before)
    assert ssp(f"{command} -o {name} --force")[0] == 0
    assert ssp(f"{command} -o new-{name}")[0] == 0
    after = files()
    assert after.pop(Path(name)) == after.pop(Path(f"new-{name}")) != before.pop(Path(name))
    assert after == before


@pytest.mark.parametrize(
    ("line", "change"),
    [
        ("locate site.map run.csv -o out.csv", "--max-speed 1"),
        ("locate site.map run.csv -o out.csv.gz", "--max-speed 1"),
        ("locate site.map run.csv -o out.tum", "--max-speed 1"),
        ("evaluate site.map run.csv -o .", "--max-speed 1"),
        ("plan map.yaml --spacing 4", "--spacing 5"),
        ("export run.csv -o out.csv.gz", ""),
    ],
)
def test_a_command_replaces_its_own_result(ssp, line, change):
    assert (ssp(line)[0], ssp(f"{line} {change}")[0]) == (0, 0)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("evaluate site.map run.csv -o .", "settings.yaml"),
        ("study survey.csv run.csv -o .", "history.csv"),
        ("plan map.yaml", "waypoints.png"),
    ],
)
def test_a_users_file_with_the_name_of_a_result_stays(ssp, line, name):
    Path(name).write_text("localizer:\n  ros__parameters: {}\n")
    before = files()
    assert f"{name} exists" in ssp(line)[1]
    assert files() == before


def test_edited_waypoints_stay(ssp):
    ssp("plan map.yaml --spacing 5")
    with Path("waypoints.yaml").open("a") as file:
        file.write("- {x: 1.0, y: 1.0}\n")
    before = files()
    assert (ssp("plan map.yaml --spacing 5")[0], files()) == (1, before)
    assert ssp("plan map.yaml --spacing 5 --force")[0] == 0


def test_not_even_force_replaces_an_input(ssp):
    assert "is an input" in ssp("export run.csv -o run.csv --force")[1]


def test_a_killed_writer_leaves_nothing(tmp_path):
    program = f"""
import os, pathlib
from ssp_localization.formats.atomic import atomic_write
with atomic_write(pathlib.Path({str(tmp_path / "out.csv")!r})) as file:
    file.write(bytes(100_000))
    os.kill(os.getpid(), {signal.SIGKILL:d})
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2])
    assert (done.returncode, list(tmp_path.iterdir())) == (-signal.SIGKILL, [])


def test_help_lists_the_commands_without_importing_the_slow_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "ssp_localization.cli.main", "--help"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    assert "Write a survey or a run as a scan table, a bag or poses." in done.stdout
    assert not re.search("scipy|pandas|matplotlib", done.stderr)
