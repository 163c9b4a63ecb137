import csv
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from PIL import Image

from ssp_localization.cli.main import main
from ssp_localization.core.version import VERSION
from ssp_localization.evaluation.study.report import is_study, study_files
from ssp_localization.formats.occupancy import read_occupancy_map
from ssp_localization.formats.recordings import read_recording
from ssp_localization.formats.survey_file import write_survey
from ssp_localization.formats.table import write_table
from ssp_localization.simulation.protocols import PROTOCOLS, Site, csi_site, robot_site


def ssp(*arguments):
    return main([str(argument) for argument in arguments])


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    assert ssp("simulate", "-o", folder, "--protocol", "robot", "--seed", 3) == 0
    return folder


@pytest.mark.parametrize(("name", "options"), [("runs.csv.gz", []), ("run_bag", ["--bag"])])
def test_the_simulated_run_reads_back(tmp_path, name, options):
    assert ssp("simulate", "-o", tmp_path, "--protocol", "robot", "--seed", 3, *options) == 0
    run, read = robot_site(3).run, read_recording(tmp_path / name)
    assert read.positions == pytest.approx(run.positions)
    assert read.samples[-1].odometry == pytest.approx(run.samples[-1].odometry)
    assert sorted(read.scans[-1].rssi) == sorted(run.scans[-1].rssi)


def test_the_occupancy_map_lines_up_with_the_survey(simulated):
    occupancy = read_occupancy_map(simulated / "map.yaml")

    def cells(points):
        return occupancy.cells[tuple(occupancy.to_cells(np.array(points)).astype(int).T)].tolist()

    assert set(cells(robot_site(3).survey.positions)) == {0}
    assert cells([(10, 2.01), (0.3, 5.7), (10, 5), (2.8, 2)]) == [100, 100, -1, 0]


def test_simulate_never_overwrites(tmp_path, capsys):
    (tmp_path / "survey.csv.gz").write_text("mine")
    assert ssp("simulate", "-o", tmp_path, "--protocol", "robot") == 1
    assert "never overwritten" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_study_writes_its_tables_and_plots(simulated, tmp_path, capsys):
    run = tmp_path / "run.csv"
    write_table(robot_site(3).run.select(range(30)), run)
    options = ["--max-speed", 0.5, "--spacing", 1.5, "--model", "kernel", "--model", "pooled"]
    assert ssp("study", simulated / "survey.csv.gz", run, "-o", tmp_path, *options) == 0

    accuracy = {(r["method"], r["variant"]): r for r in rows_of(tmp_path / "accuracy.csv")}
    assert len(accuracy) == 2 * 5 + 5  # five variants of each model, and the baselines
    page = (tmp_path / "study.md").read_text()
    cell = "{:.2f} ± ".format(float(accuracy["kernel", "with SSP"]["mean"]))
    assert cell in page
    assert cell[:4] in capsys.readouterr().out
    counts = [len(rows_of(tmp_path / f"{name}.csv")) for name in ("windows", "history", "time")]
    assert counts == [16, 4, 2]
    pictures = re.findall(r"\((\w+\.png)\)", page)
    assert len(pictures) == 9
    for name in pictures:
        with Image.open(tmp_path / name) as image:
            assert np.ptp(np.asarray(image)) > 0
        pdf = (tmp_path / name).with_suffix(".pdf").read_bytes()
        assert (pdf[:4], b"/Type3" in pdf) == (b"%PDF", False)
        assert ElementTree.parse((tmp_path / name).with_suffix(".svg")).getroot().tag[-3:] == "svg"
    assert cell.replace("±", r"$\pm$") in (tmp_path / "accuracy.tex").read_text()
    assert set(study_files(tmp_path)) == set(tmp_path.iterdir()) - {run}
    assert all(map(is_study, study_files(tmp_path)))
    settings = yaml.safe_load((tmp_path / "study.yaml").read_text())
    assert (settings["localizer"]["max_speed"], settings["fit"]["spacing"]) == (0.5, 1.5)
    assert (settings["version"], settings["seeds"], settings["learned"]) == (VERSION, [0], [])


def test_study_compares_sites_and_another_tools_estimates(tmp_path, capsys):
    arguments = []
    for seed, name in enumerate(("office", "hall")):
        site, folder = robot_site(seed), tmp_path / name
        run = site.run.select(range(20))
        write_table(site.survey.select(range(150)), folder / "survey.csv")
        write_table(run, folder / "run.csv")
        rows = (f"{s.scan.stamp},{s.pose.x + seed + 1},{s.pose.y}" for s in run)
        (folder / "mine.csv").write_text("\n".join(["time,x,y", *rows]))
        arguments += [folder / "survey.csv", folder / "run.csv"]
        arguments += ["--estimates", f"my tool={folder / 'mine.csv'}"]
    options = ["-o", tmp_path / "study", "--model", "pooled"]
    assert ssp("study", *arguments[:-2], *options) != 0
    assert "once for each RUN" in capsys.readouterr().err

    assert ssp("study", *arguments, *options) == 0
    rows = [r for r in rows_of(tmp_path / "study/methods.csv") if r["method"] == "my tool"]
    assert [(r["site"], float(r["mean_error_all"])) for r in rows] == [("office", 1), ("hall", 2)]
    page = (tmp_path / "study/study.md").read_text()
    assert "| my tool | 1.00 (1.00 to 1.00) | 2.00 (2.00 to 2.00) |" in page
    assert "| pooled, adaptive tracker |" in page
    assert all(
        map(is_study, study_files(tmp_path / "study") + study_files(tmp_path / "study/hall"))
    )


def test_study_gives_the_spread_over_simulated_sites(tmp_path, monkeypatch):
    def short(seed):
        site = robot_site(seed)
        return Site(site.survey.select(range(100)), site.run.select(range(10)), site.max_speed)

    monkeypatch.setitem(PROTOCOLS, "robot", short)
    assert (
        ssp("study", "--simulate", "robot", "--seeds", 2, "--model", "pooled", "-o", tmp_path) == 0
    )
    errors = [float(row["pooled with SSP"]) for row in rows_of(tmp_path / "errors.csv")]
    means = np.reshape(errors, (2, 10)).mean(axis=1)
    row = rows_of(tmp_path / "accuracy.csv")[1]
    assert float(row["mean"]) == pytest.approx(means.mean(), abs=1e-3)
    assert float(row["seed_std"]) == pytest.approx(np.ptp(means) / np.sqrt(2), abs=1e-3)
    assert np.ptp(means) > 0.01


@pytest.mark.parametrize("inputs", ["", "survey.csv", "survey.csv run.csv --simulate robot"])
def test_study_takes_either_files_or_a_protocol(inputs, tmp_path, capsys):
    assert ssp("study", *inputs.split(), "-o", tmp_path) != 0
    assert "either SURVEY and RUN, or --simulate" in capsys.readouterr().err


def test_a_users_table_beside_an_older_study_stays(tmp_path, capsys):
    (tmp_path / "study.yaml").write_text("input:\n  survey: survey.csv\n")
    for name in ("accuracy.csv", "accuracy.tex"):
        (tmp_path / name).write_text("numbers")
    assert ssp("study", "--simulate", "robot", "-o", tmp_path) == 1
    assert "accuracy.tex exists" in capsys.readouterr().err


def test_study_takes_csi_and_refuses_a_mix(simulated, tmp_path, capsys):
    survey, run = tmp_path / "survey.db", tmp_path / "run.db"
    site = csi_site()
    write_survey(site.survey.select(range(0, 150, 30)), survey)
    write_survey(site.run.select(range(3)), run)
    assert ssp("study", survey, run, "-o", tmp_path, "--learned", "none") == 0
    assert [row["model"] for row in rows_of(tmp_path / "time.csv")] == ["fila", "biloc"]
    assert ssp("study", survey, simulated / "runs.csv.gz", "-o", tmp_path) == 1
    assert "holds RSSI scans" in capsys.readouterr().err


def test_study_never_writes_over_its_input(simulated, tmp_path, capsys):
    run = tmp_path / "history.csv"
    write_table(robot_site(3).run, run)
    assert ssp("study", simulated / "survey.csv.gz", run, "-o", tmp_path) == 1
    assert "is an input" in capsys.readouterr().err
