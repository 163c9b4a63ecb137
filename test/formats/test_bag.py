import math
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("rosbags", reason="bags need `pip install rosbags mcap`")

from mcap import writer as mcap
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer
from rosbags.typesys import get_types_from_msg

from ssp_localization.core.errors import SspError
from ssp_localization.formats.bag import types, write_bag
from ssp_localization.formats.exports import export
from ssp_localization.formats.recordings import read_recording
from ssp_localization.mapping.fit import fit
from ssp_localization.simulation.protocols import csi_site, robot_site
from ssp_localization.tracking.localizer import locate


@pytest.fixture(scope="module")
def drive():
    return robot_site(1).run.select(range(120))


def raw_messages(folder):
    with Reader(folder) as reader:
        return [(c.topic, c.msgtype, time, bytes(data)) for c, time, data in reader.messages()]


def with_rosbags(folder, messages, storage="SQLITE3", mode="NONE"):
    writer = Writer(folder, version=9, storage_plugin=StoragePlugin[storage])
    writer.set_compression(CompressionMode[mode], CompressionFormat.ZSTD)
    with writer:
        kinds = dict(message[:2] for message in messages)
        connections = {
            topic: writer.add_connection(topic, kind, typestore=types.typestore())
            for topic, kind in kinds.items()
        }
        for topic, _, time, data in messages:
            writer.write(connections[topic], time, data)
    return folder


def with_mcap(folder, messages, compression="NONE", **options):
    """One file by the format's own library, with no definitions in it."""
    folder.mkdir()
    with (folder / "run_0.mcap").open("wb") as file:
        writer = mcap.Writer(file, compression=mcap.CompressionType[compression], **options)
        writer.start("ros2")
        channels = {
            topic: writer.register_channel(topic, "cdr", writer.register_schema(kind, "", b""))
            for topic, kind in dict(message[:2] for message in messages).items()
        }
        for topic, _, time, data in messages:
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    return folder / "run_0.mcap"


def as_humble(folder, messages):
    with closing(sqlite3.connect(next(with_rosbags(folder, messages).glob("*.db3")))) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
            "ALTER TABLE topics DROP COLUMN type_description_hash"
        )
    return folder


def split(folder, messages, storage="SQLITE3"):
    """Into 12 files, so that their names do not sort as text."""
    folder.mkdir()
    size, files = math.ceil(len(messages) / 12), []
    for number in range(12):
        part = folder.with_name(f"part_{number}")
        with_rosbags(part, messages[number * size :][:size], storage)
        files.append(Path(shutil.move(next(part.glob("part*")), folder)).name)
    about = {"relative_file_paths": files, "topics_with_message_count": []}
    (folder / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": about}))
    return folder


STORAGES = {
    "sqlite3": with_rosbags,
    "sqlite3, the file alone": lambda *a: next(with_rosbags(*a).glob("*.db3")),
    "sqlite3 of Humble": as_humble,
    "sqlite3, split": split,
    "sqlite3, zstd files": lambda *a: with_rosbags(*a, mode="FILE"),
    "sqlite3, zstd messages": lambda *a: with_rosbags(*a, mode="MESSAGE"),
    "mcap": lambda *a: with_rosbags(*a, "MCAP"),
    "mcap, split": lambda *a: split(*a, "MCAP"),
    "mcap, zstd files": lambda *a: with_rosbags(*a, "MCAP", "FILE"),
    "mcap, zstd chunks": lambda *a: with_mcap(*a, "ZSTD"),
    "mcap, lz4 chunks": lambda *a: with_mcap(*a, "LZ4"),
    "mcap, no chunks": lambda *a: with_mcap(*a, use_chunking=False),
}


@pytest.fixture(scope="module")
def corridor(site, tmp_path_factory):
    survey, run = site("robot-corridor")
    radio_map, folder = fit(survey), tmp_path_factory.mktemp("corridor") / "bag"
    write_bag(run, folder)
    return radio_map, run, [e.pose for e in locate(radio_map, run)], raw_messages(folder)


@pytest.fixture(scope="module")
def messages(drive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive") / "bag"
    write_bag(drive, folder)
    return raw_messages(folder)


def assert_starts_like(recording, original):
    for read, written in zip(recording, original, strict=False):
        assert (read.scan.stamp, read.scan.bssids) == (written.scan.stamp, written.scan.bssids)
        assert read.scan.rssi.tolist() == written.scan.rssi.tolist()
        steps = read.pose.step_to(written.pose), read.odometry.step_to(written.odometry)
        assert np.abs(steps).max() < 1e-12


@pytest.mark.parametrize("storage", STORAGES)
def test_each_storage_gives_what_was_written(storage, drive, messages, tmp_path):
    recording = read_recording(STORAGES[storage](tmp_path / "bag", messages))
    assert (len(recording), recording.frame) == (len(drive), "map")
    assert recording.notes == (
        "scans from /wifi/scan, true poses from /ground_truth in the frame 'map', "
        "odometry from /odom",
    )
    assert_starts_like(recording, drive)


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_a_real_run_as_a_bag_gives_the_estimates_of_its_table(storage, corridor, tmp_path):
    radio_map, _, expected, messages = corridor
    run = read_recording(STORAGES[storage](tmp_path / "bag", messages), truth=False)
    poses = [estimate.pose for estimate in locate(radio_map, run)]
    np.testing.assert_allclose(poses, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("share", [0.61, 0.75, 0.93])
@pytest.mark.parametrize(
    "make",
    [
        with_rosbags,
        STORAGES["mcap"],
        STORAGES["mcap, lz4 chunks"],
        STORAGES["mcap, no chunks"],
        lambda *a: with_mcap(*a, "ZSTD", chunk_size=20_000),
    ],
)
def test_a_cut_bag_gives_what_survives(make, share, drive, messages, tmp_path):
    make(tmp_path / "bag", messages)
    (tmp_path / "bag/metadata.yaml").unlink(missing_ok=True)
    (file,) = (tmp_path / "bag").iterdir()
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    recording = read_recording(tmp_path / "bag")
    assert len(recording) > share / 2 * len(drive)
    assert f"{len(recording)} scans survive" in recording.notes[0]
    assert_starts_like(recording, drive)


def test_a_cut_bag_with_metadata_says_how_much_is_lost(drive, messages, tmp_path):
    file = next(with_rosbags(tmp_path / "bag", messages).glob("*.db3"))
    file.write_bytes(file.read_bytes()[:150_000])
    recording = read_recording(tmp_path / "bag")
    assert f"{len(recording)} of {len(drive)} scans survive" in recording.notes[0]


@pytest.mark.parametrize("share", [0.2, 0.35, 0.5, 0.65, 0.8])
@pytest.mark.parametrize(
    ("make", "most_lost"),
    [
        (with_rosbags, 6),
        (STORAGES["mcap"], 6),
        (STORAGES["mcap, no chunks"], 6),
        (with_mcap, 6),
        (lambda *a: with_mcap(*a, enable_crcs=False), 6),
        (lambda *a: with_mcap(*a, "ZSTD", chunk_size=20_000), 45),  # those of a few chunks
        (lambda *a: with_mcap(*a, "LZ4", chunk_size=20_000), 45),
    ],
)
def test_reading_goes_on_past_a_zeroed_block(make, most_lost, share, drive, messages, tmp_path):
    make(tmp_path / "bag", messages)
    file = next(f for f in (tmp_path / "bag").iterdir() if f.name != "metadata.yaml")
    with file.open("r+b") as stored:
        stored.seek(int(share * file.stat().st_size) // 4096 * 4096)
        stored.write(bytes(4096))
    recording = read_recording(tmp_path / "bag")
    assert len(drive) - most_lost <= len(recording) < len(drive)
    assert f"{len(recording)} of {len(drive)} scans survive" in recording.notes[0]
    written = dict(zip(drive.stamps, drive, strict=True))
    for scan, pose, *_ in recording:
        assert scan.rssi.tolist() == written[scan.stamp].scan.rssi.tolist()
        assert pose is None or pose.distance_to(written[scan.stamp].pose) < 0.5


def test_a_surveys_folder_of_bags_has_a_run_for_each(drive, messages, tmp_path):
    write_bag(drive.select(range(5, 9)), tmp_path / "survey-1")
    with_rosbags(tmp_path / "survey-2", messages[:2])  # no scan yet
    write_bag(drive.select(range(3)), tmp_path / "survey-3")
    recording = read_recording(tmp_path)
    assert [run.stamps.tolist() for run in recording.runs()] == [[6, 7, 8, 9], [1, 2, 3]]
    assert "survey-2: it has no RssiScan" in recording.notes[0]


def test_ranges_survive_a_bag_and_a_table(drive, tmp_path):
    sample = drive.samples[0]
    ranged = sample._replace(scan=replace(sample.scan, ranges={"ap1": -0.25}))
    write_bag(replace(drive, samples=(ranged,)), tmp_path / "bag")
    export(read_recording(tmp_path / "bag"), tmp_path / "t.csv")
    (scan,) = read_recording(tmp_path / "t.csv").scans
    assert (scan.ranges, set(scan.bssids)) == ({"ap1": -0.25}, set(sample.scan.bssids))


def test_a_write_ahead_log_is_read_and_left_as_it_was(drive, messages, tmp_path):
    live = next(with_rosbags(tmp_path / "live", messages[:3]).glob("*.db3"))
    with closing(sqlite3.connect(live, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        ids = dict(database.execute("SELECT name, id FROM topics"))
        rows = [(ids[topic], time, data) for topic, _, time, data in messages[3:30]]
        database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)
        crashed = shutil.copytree(live.parent, tmp_path / "crashed")
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    assert len(read_recording(crashed)) == 10
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before


@pytest.mark.parametrize("storage", ["sqlite3", "mcap", "mcap, zstd chunks", "mcap, zstd files"])
def test_any_damage_gives_scans_or_our_error(storage, messages, tmp_path):
    STORAGES[storage](tmp_path / "bag", messages[:30])
    file = next(f for f in (tmp_path / "bag").iterdir() if f.name != "metadata.yaml")
    whole, rng, outcomes = file.read_bytes(), np.random.default_rng(0), set()
    for trial, place in enumerate([0, 9, *rng.integers(len(whole), size=60)]):
        rest = rng.bytes(4) + whole[place + 4 :] if trial % 2 else b""
        file.write_bytes(whole[:place] + rest)
        try:
            outcomes.add(0 < len(read_recording(file)) <= 10)
        except SspError:
            outcomes.add("refused")
    assert "refused" in outcomes
    assert False not in outcomes


def test_other_topics_are_not_decoded(drive, messages, tmp_path):
    camera = [("/camera", "sensor_msgs/msg/Image", 5, b"no image")]
    bad_scan = [("/wifi/scan", types.OURS + "RssiScan", 5, b"\0\1\0\0no scan")]
    recording = read_recording(with_rosbags(tmp_path / "bag", messages + camera * 3 + bad_scan))
    assert len(recording) == len(drive)
    assert "120 of 121 scans survive" in recording.notes[0]
    assert "1 message could not be decoded" in recording.notes[0]


def test_csi_survives_a_bag(tmp_path):
    written = csi_site().run.select(range(3))
    write_bag(written, tmp_path / "bag", "mcap")
    for read, scan in zip(read_recording(tmp_path / "bag").scans, written.scans, strict=True):
        for part in ("amplitude", "phase", "rssi"):
            np.testing.assert_array_equal(getattr(read, part), np.float32(getattr(scan, part)))


def test_a_bag_is_never_overwritten(drive, tmp_path):
    with pytest.raises(SspError, match="never overwritten"):
        write_bag(drive, tmp_path)


@pytest.mark.parametrize("name", types.DEFINITIONS)
def test_definitions_equal_the_message_files(name):
    file = Path(__file__).parents[2] / "msg" / f"{name.rpartition('/')[2]}.msg"
    ours = get_types_from_msg(types.DEFINITIONS[name], name)
    assert ours == get_types_from_msg(file.read_text(), name)
