import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks import trials
from benchmarks.judge import faults, upkeep
from benchmarks.judge.buildings import Building
from benchmarks.renewal import errors, replaced, without_truth
from ssp_localization.api import (
    LocalizerSettings,
    Pose,
    SspError,
    fit,
    load_map,
    read_recording,
    save_map,
    update,
    write_table,
)
from ssp_localization.cli.main import ssp
from ssp_localization.simulation.protocols import robot_drive, robot_site
from ssp_localization.survey.recording.journal import Journal

SURVEY, RUN, _ = robot_site()


@pytest.fixture(scope="module")
def radio_map():
    return fit(SURVEY)


def test_every_access_point_is_replaced_without_truth(radio_map):
    first = update(radio_map, without_truth(replaced(robot_drive(0, 3), 3)))
    assert (len(first.new_access_points), len(first.gone_access_points), first.posed) == (6, 6, 0)
    second = update(first.radio_map, without_truth(replaced(robot_drive(0, 6), 6)))
    assert errors(second.radio_map, replaced(RUN, 6)).mean() <= 1.5 * errors(radio_map, RUN).mean()


def test_one_drive_fills_a_hole():
    centre = RUN.positions[len(RUN) // 10]
    holed = fit(SURVEY.select(np.flatnonzero(np.hypot(*(SURVEY.positions - centre).T) > 6)))
    done = update(holed, without_truth(robot_drive(0, 1, laps=1)))
    inside = np.hypot(*(RUN.positions - centre).T) < 6
    assert done.new_places > 10
    assert errors(done.radio_map, RUN)[inside].mean() < 0.6 * errors(holed, RUN)[inside].mean()


def test_the_map_neither_feeds_on_its_errors_nor_grows(radio_map):
    worn = radio_map
    for number in range(8):
        worn = update(worn, without_truth(robot_drive(0, number, laps=1), False)).radio_map
    assert len(worn.model.positions) == len(radio_map.model.positions)
    assert errors(worn, RUN).mean() < 1.05 * errors(radio_map, RUN).mean()


def test_poses_are_used_until_they_get_lost(radio_map):
    drive, away = robot_drive(0, 0, laps=1), Pose(6, 0, 0)
    lost = [s._replace(pose=away.compose(s.pose)) for s in drive.samples[100:]]
    done = update(radio_map, replace(drive, samples=(*drive.samples[:100], *lost)))
    assert 85 <= done.posed <= 100
    assert done.posed + done.located == len(drive)
    assert "contradict" in done.notes[0]
    assert done.radio_map.model.positions[:, 0].max() < SURVEY.positions[:, 0].max() + 1


def test_another_receivers_offset_is_not_learned(radio_map):
    model, weaker = radio_map.model, trials.lowered(robot_drive(0, 0), 10)
    after = update(radio_map, weaker).radio_map.model
    levels = [np.nanmean(each.expected_levels(model.bssids[0])) for each in (model, after)]
    assert levels[1] == pytest.approx(levels[0], abs=0.7)


def test_drives_that_cannot_be_placed_or_hear_too_little_are_left_out(radio_map):
    foreign, good = replaced(robot_drive(0, 1, laps=1), 6), robot_drive(0, 2, laps=1)
    done = update(radio_map, [foreign, good, trials.strongest(good, 5)])
    assert done.posed + done.located == len(good)
    assert "hardly locate" in done.notes[0]
    assert "as many access points" in done.notes[1]
    with pytest.raises(SspError, match="no drive could be placed"):
        update(radio_map, foreign)


def test_ranges_are_kept_by_drives_with_and_without_them():
    def ranged(run):
        pairs = zip(run, np.hypot(*run.positions.T), strict=True)
        samples = (s._replace(scan=replace(s.scan, ranges={"ftm": metres})) for s, metres in pairs)
        return replace(run, samples=tuple(samples))

    first, drive = fit(ranged(SURVEY)), robot_drive(0, 0, laps=1)
    for each in drive, ranged(drive):
        after = update(first, each).radio_map
        assert after.model.maps[-1].access_points.bssids == ("ftm",)
        assert errors(after, ranged(RUN)).mean() < 1.1 * errors(first, ranged(RUN)).mean()


def test_the_papers_models_name_the_remedy():
    with pytest.raises(SspError, match="fit it again"):
        update(fit(SURVEY, "horus"), RUN)


def test_the_command_renews_a_map_in_place_and_smooths(radio_map, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_map(radio_map, "site.map")
    write_table(replaced(robot_drive(0, 3, laps=1), 1), Path("drive.csv"))
    result = CliRunner().invoke(ssp, ["update", "site.map", "drive.csv", "-o", "site.map"])
    assert "2 new, 2 fading" in result.output
    assert load_map("site.map").origin.surveys[-1] == "drive.csv"
    result = CliRunner().invoke(ssp, ["evaluate", "site.map", "drive.csv", "--smooth", "-o", "out"])
    assert "smoothed" in result.output


def test_a_journal_with_some_poses_and_an_antenna_is_learned_from(radio_map, tmp_path):
    settings = LocalizerSettings(antenna_x=1.5)
    drive = replace(robot_drive(0, 0, laps=1), at_antenna=True).at_base(settings.antenna)
    journal = Journal(tmp_path, "tb1", 1e7, "map", settings.antenna)
    for row, sample in enumerate(drive):
        journal.add(sample if row < 60 else sample._replace(pose=None))
    journal.close()
    done = update(radio_map, [*map(read_recording, tmp_path.iterdir())], settings)
    assert (done.posed, done.located, done.notes) == (60, len(drive) - 60, ())
    assert errors(done.radio_map, RUN).mean() < 1.05 * errors(radio_map, RUN).mean()


@pytest.mark.parametrize(
    "family", ["shifted poses", "wrong floor", "faulty odometry", "a night at a dock"]
)
def test_a_faulty_drive_does_no_damage(family):
    assert upkeep.damage(family, seed=0) < 1.05


def test_a_drive_is_learned_once_however_it_is_cut_or_stored(radio_map, tmp_path):
    drive = robot_drive(0, 0, laps=1)
    first = update(radio_map, drive.select(range(100)))
    write_table(drive, tmp_path / "grown.csv")
    second = update(first.radio_map, [read_recording(tmp_path / "grown.csv"), drive])
    assert (second.known, second.posed) == (100 + len(drive), len(drive) - 100)
    again = update(second.radio_map, [drive.select(range(40, 140)), SURVEY])
    assert again.radio_map is second.radio_map
    assert "nothing new" in str(again)


def test_a_new_floor_and_a_new_wing_are_added():
    random = np.random.default_rng(1)
    building = Building(random, "corridors", floors=2)
    ground, upper = (
        building.drive(building.tour(random), 0.5, 1.0, None, random, floors=floor)
        for floor in (0, 1)
    )
    west = ground.positions[:, 0] < building.size[0] / 2
    first = building.drive(building.tour(random), 0.5, 1.0, None, random)
    before = fit(first.select(np.flatnonzero(first.positions[:, 0] < building.size[0] / 2)))
    done = update(before, [ground, upper])
    assert done.posed > 0.95 * (len(ground) + len(upper))
    assert done.posed + done.located + done.left_out == len(ground) + len(upper)
    assert (
        errors(done.radio_map, first)[
            first.positions[:, 0] > ground.positions[west, 0].max()
        ].mean()
        < 2
    )
    assert set(done.radio_map.model.floors) == {0, 1}


def test_an_access_point_fades_only_where_it_was_missed(radio_map):
    name, drive = radio_map.model.bssids[0], robot_drive(0, 0)
    south = drive.select(np.flatnonzero(drive.positions[:, 1] < 3))
    after = update(
        radio_map, faults.with_scans(south, lambda s: s.keeping(name.__ne__))
    ).radio_map.model
    is_heard, ys = np.isfinite(after.expected_levels(name)), after.positions[:, 1]
    assert not is_heard[ys < 2].any()
    assert is_heard[ys > 10].all()


class TestCommand:
    @pytest.fixture(autouse=True)
    def folder(self, radio_map, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        save_map(radio_map, "site.map")
        Path("site.map").chmod(0o640)
        Path("journals/robot").mkdir(parents=True)
        for number in range(2):
            write_table(robot_drive(0, number, laps=1), Path(f"journals/robot/{number}.csv"))

    @staticmethod
    def run(*words):
        return CliRunner().invoke(ssp, words)

    def test_a_folder_can_be_given_at_any_time_and_the_old_map_is_kept(self):
        Path("journals/cut.survey").write_text("not a journal")
        old = Path("site.map").read_bytes()
        assert "dry run" in self.run("update", "site.map", "journals", "--dry-run").output
        assert Path("site.map").read_bytes() == old
        result = self.run("update", "site.map", "journals")
        assert "skipped" in result.output
        assert "Before: " in result.output
        new = Path("site.map").read_bytes()
        assert "nothing new" in self.run("update", "site.map", "journals").output
        assert (Path("site.map").read_bytes(), Path("site.map.previous").read_bytes()) == (new, old)
        assert {
            Path(name).stat().st_mode & 0o777 for name in ("site.map", "site.map.previous")
        } == {0o640}

    def test_fit_does_not_overwrite_what_updates_have_taught(self):
        write_table(SURVEY, Path("survey.csv"))
        assert self.run("fit", "survey.csv", "-o", "site.map").exit_code == 0
        self.run("update", "site.map", "journals")
        assert "what `ssp update` has learned" in str(
            self.run("fit", "survey.csv", "-o", "site.map").exception
        )
        assert self.run("fit", "survey.csv", "-o", "site.map", "--force").exit_code == 0
        assert load_map("site.map.previous").origin.updates == 1

    def test_two_updates_at_once_both_count(self, radio_map, monkeypatch):
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=":")
        ssp_script = Path(__file__).parents[2] / "scripts/ssp"
        both = [
            subprocess.Popen([sys.executable, ssp_script, "update", "site.map", path])
            for path in Path("journals/robot").iterdir()
        ]
        assert [process.wait() for process in both] == [0, 0]
        assert load_map("site.map").origin.updates == 2
