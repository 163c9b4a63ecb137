"""Ranges and transmitters, which format 1 and the released messages have no place for."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2 import Writer

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import CsiScan, Link, RssiScan
from ssp_localization.formats import survey_schema
from ssp_localization.formats.bag import write_bag
from ssp_localization.formats.bag.folder import open_bag
from ssp_localization.formats.bag.full_scans import holds_twice, scan_topics
from ssp_localization.formats.bag.writer import scan_message, write_message
from ssp_localization.formats.recordings import read_recording
from ssp_localization.formats.survey_file import SurveyWriter, read_survey, write_survey

A, B = "00:00:5e:00:53:0a", "00:00:5e:00:53:0b"
PINNED = Path(__file__).parent / "format1" / "pinned"


def link(transmitter, *shape):
    values = np.random.default_rng(shape).random((2, *shape), np.float32)
    return Link(*values, np.full(shape[0], -50, np.float32), transmitter)


LEVELS = RssiScan.from_levels(1.0, {A: -50})
SCANS = {
    "rssi": [LEVELS, replace(LEVELS, stamp=2.0, ranges={A: -0.25, B: 12.5})],
    "csi": [
        CsiScan.from_links(1.0, [link("", 2, 30, 3)]),
        CsiScan.from_links(2.0, [link(B, 4, 52, 1), link(A, 1, 30, 3)]),
    ],
}


def recording(scans):
    return Recording(tuple(Sample(scan, Pose(1.0, 2.0, 0.0)) for scan in scans), "map")


def assert_same(found, expected):
    np.testing.assert_equal(*([vars(scan) for scan in scans] for scans in (found, expected)))


def layout(path):
    with closing(sqlite3.connect(path)) as database:
        names = [row[0] for row in database.execute("SELECT tbl_name FROM sqlite_master")]
        tables = {name: database.execute(f"PRAGMA table_info({name})").fetchall() for name in names}
        return tables, database.execute("PRAGMA user_version").fetchall()


@pytest.mark.parametrize("kind", SCANS)
def test_a_released_survey_is_read_untouched_and_upgraded_when_resumed(kind, tmp_path):
    path = Path(shutil.copy(PINNED / f"{kind}.survey", tmp_path))
    before = read_survey(path)
    assert path.read_bytes() == (PINNED / path.name).read_bytes()
    with SurveyWriter(path) as writer:
        for sample in recording(SCANS[kind]):
            writer.append(sample, before.frame)
    assert_same(read_survey(path).scans, before.scans + SCANS[kind])
    write_survey(recording(SCANS[kind]), tmp_path / "new")
    assert layout(path) == layout(tmp_path / "new")


def test_an_upgrade_that_fails_leaves_the_survey_as_it_was(tmp_path, monkeypatch):
    path = Path(shutil.copy(PINNED / "csi.survey", tmp_path))
    failing = survey_schema._FROM_FORMAT_1.replace("COMMIT", "SELECT * FROM absent")
    monkeypatch.setattr(survey_schema, "_FROM_FORMAT_1", failing)
    with pytest.raises(SspError, match="cannot write"):
        SurveyWriter(path)
    assert layout(path) == layout(PINNED / path.name)
    assert_same(read_survey(path).scans, read_survey(PINNED / path.name).scans)


@pytest.mark.parametrize("kind", SCANS)
def test_a_bag_holds_each_scan_once(kind, tmp_path):
    write_bag(recording(SCANS[kind]), tmp_path / "bag")
    with open_bag(tmp_path / "bag") as bag:
        assert scan_topics(bag, topic := f"/{SCANS[kind][0].topic}") == [f"{topic}/full"]
    assert_same(read_recording(tmp_path / "bag").scans, SCANS[kind])


@pytest.mark.parametrize("kind", SCANS)
@pytest.mark.parametrize("twice", [True, False])
def test_a_recorded_bag_may_hold_scans_on_either_topic_or_on_both(kind, twice, tmp_path):
    topic = f"/{SCANS[kind][0].topic}"
    with Writer(tmp_path / "bag", version=8) as writer:
        for scan in SCANS[kind]:
            for full in (True, False) if twice else (scan.needs_full_message,):
                message = scan_message(scan.stamp, scan, full)
                write_message(writer, topic + "/full" * full, scan.stamp, message)
    assert_same(read_recording(tmp_path / "bag").scans, SCANS[kind])
    with open_bag(tmp_path / "bag") as bag:
        assert holds_twice(bag, topic) == twice


def test_ranges_are_cells_and_can_stand_alone():
    assert SCANS["rssi"][1].cells() == {A: -50, f"range:{A}": -0.25, f"range:{B}": 12.5}
    RssiScan.from_readings(0.0, [], ranges={A.upper(): 3}).check()
    with pytest.raises(SspError, match="not a distance"):
        replace(LEVELS, ranges={A: np.nan}).check()


def test_a_survey_of_oversized_scans_is_refused_for_their_size():
    scan = RssiScan.from_levels(0.0, {f"ap{n}": -50 for n in range(5000)})
    with pytest.raises(SspError, match="5000 readings; the limit is 4096"):
        recording([scan]).usable()
