import base64
import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ssp_localization.cli.main import main
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import RssiScan
from ssp_localization.formats.map_file import load_map
from ssp_localization.formats.recordings import read_recording
from ssp_localization.formats.survey_file import write_survey
from ssp_localization.formats.table import write_table
from ssp_localization.simulation.files import write_occupancy_map
from ssp_localization.simulation.protocols import robot_site


@pytest.fixture(scope="module")
def site():
    return robot_site()


def with_poses(recording, pose, **fields):
    return replace(recording, samples=tuple(s._replace(pose=pose(s)) for s in recording), **fields)


@pytest.fixture
def ssp(tmp_path, monkeypatch, capsys, site):
    """Runs a command in a folder with a drive that has no poses, and gives all that it printed."""
    monkeypatch.chdir(tmp_path)
    write_table(with_poses(site.run, lambda _: None), "drive.csv")

    def run(line, code=0):
        assert main(line.split()) == code
        return "".join(capsys.readouterr())

    return run


def known(recording, *rows):
    places = np.column_stack([recording.stamps, recording.positions])[list(rows)]
    return " ".join("--known {} {} {}".format(*place) for place in places)


@pytest.mark.parametrize("output", ["out.csv", "out.survey"])
def test_slam_writes_a_pose_for_each_row_and_a_picture(ssp, site, output):
    printed = ssp(f"slam drive.csv -o {output} {known(site.run, 0, 70)}")
    assert "times the odometry's" in printed
    assert "Expected error  0." in printed
    found = read_recording(output)
    assert found.stamps.tolist() == site.run.stamps.tolist()
    assert np.linalg.norm(found.positions - site.run.positions, axis=1).mean() < 0.6
    with Image.open(f"{output}.png") as picture:
        assert picture.width > 500


def test_slam_replaces_nothing_unless_forced(ssp):
    Path("mine.csv").write_text("my only copy")
    assert "--force" in ssp("slam drive.csv -o mine.csv", code=1)
    assert "is an input" in ssp("slam drive.csv -o drive.csv --force", code=1)
    assert Path("mine.csv").read_text() == "my only copy"
    ssp("slam drive.csv -o mine.csv --force")
    ssp("slam drive.csv -o mine.csv")


def test_a_path_that_never_returns_gives_no_survey_and_no_map(ssp, site):
    line = (s._replace(pose=None, odometry=Pose(1.5 * s.scan.stamp, 0, 0)) for s in site.run)
    write_table(replace(site.run, samples=tuple(line)[:110]), "open.csv")
    assert "drive back" in ssp("slam open.csv -o out.csv", code=1)
    assert "drive back" in ssp("fit open.csv -o m", code=1)
    assert not any(map(Path.exists, (Path("out.csv"), Path("m"))))
    ssp("slam open.csv -o out.csv --max-error 99")
    ssp("fit open.csv -o m --model horus --keep-poses")


def test_fit_closes_the_loops_of_odometry_surveys_and_merges_them(ssp, site):
    write_survey(with_poses(site.survey, lambda s: s.odometry, frame="odom"), "odom.survey")
    assert "2 drives" in ssp("fit odom.survey drive.csv -o m --model horus")
    radio_map = load_map("m")
    assert (radio_map.frame, radio_map.scan_count) == ("map", len(site.survey) + len(site.run))
    positions = radio_map.model.positions
    widest = np.linalg.norm(positions[:, None] - positions, axis=2).max()
    assert widest == pytest.approx(23.5, abs=1.5)  # between opposite corners of the outer lane
    assert "loop closures" in ssp("info odom.survey")


def test_align_moves_a_map_in_place_and_a_survey_into_a_new_file(ssp, site):
    motion = Pose(30, 0, np.radians(30))
    write_survey(site.survey, "old.survey")
    write_survey(with_poses(site.run, lambda s: motion.compose(s.pose), frame="new"), "new.survey")
    ssp("fit old.survey -o m")
    expected = [motion.compose(Pose(*xy))[:2] for xy in load_map("m").model.positions]
    assert "degrees" in ssp("align m new.survey -o m")
    assert load_map("m").frame == "new"
    assert np.linalg.norm(load_map("m").model.positions - expected, axis=1).mean() < 0.4
    assert "is an input" in ssp("align old.survey new.survey -o old.survey", code=1)
    ssp("align old.survey new.survey -o moved.survey")
    assert "ssp align" in ssp("fit moved.survey new.survey -o m --model horus", code=1)
    ssp("fit moved.survey new.survey -o m --model horus --force")


def heat_maps(page):
    found = re.findall(r'<img alt="" src="data:image/png;base64,([^"]+)"></div>([^,]+),', page)
    return {name: np.array(Image.open(io.BytesIO(base64.b64decode(png)))) for png, name in found}


@pytest.mark.parametrize("file", ["<b>.survey", "m"])
def test_the_page_shows_where_each_access_point_is_strong_and_keeps_text_as_text(ssp, file):
    def sample(x, y):
        levels = {"<script>north-east": -90 + 2 * (x + y), "west": -40 - 4 * x}
        return Sample(RssiScan.from_levels(x + 13 * y, levels), Pose(x, y))

    write_survey(Recording(tuple(sample(x, y) for y in range(13) for x in range(13))), "<b>.survey")
    write_occupancy_map(Path())
    ssp("fit <b>.survey -o m --model horus")
    for _ in range(2):
        ssp(f"info {file} -o page --occupancy map.yaml")
    page = Path("page/info.html").read_text(encoding="utf-8")
    assert not re.search("<script|<b>|https?:", page)
    assert 'alt="Expected error (m) at each place"' in page
    shades = heat_maps(page)["&lt;script&gt;north-east"]
    row, column = np.argwhere(shades == shades.max()).mean(axis=0) / shades.shape
    assert row < 0.3 < 0.7 < column


def test_the_page_of_a_drive_with_floors_replaces_no_other_page(ssp, site):
    floors = (s._replace(floor=row // 160 - 1) for row, s in enumerate(site.run))
    write_table(Recording(tuple(floors)), "floors.csv")
    Path("info.html").write_text("my own")
    assert "--force" in ssp("info floors.csv -o .", code=1)
    ssp("info floors.csv -o . --force")
    assert "Access points on floor -1" in Path("info.html").read_text(encoding="utf-8")
    write_table(Recording((Sample(site.run.scans[0]),)), "bare.csv")
    assert "neither positions nor odometry" in ssp("info bare.csv -o .", code=1)
