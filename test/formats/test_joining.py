"""A log of scans, joined with the poses and the odometry in other files."""

import math
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rosbags", reason="bags need `pip install rosbags mcap`")

from rosbags.rosbag2 import Writer

from ssp_localization.cli.main import main
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import RssiScan
from ssp_localization.formats.bag.writer import odometry_message, scan_message, write_message
from ssp_localization.formats.clock_offset import ClockOffset
from ssp_localization.formats.exports import export
from ssp_localization.formats.recordings import read_recording
from ssp_localization.formats.settings import ReadSettings

T = 1_700_000_000.0
TIMES = np.arange(0.0, 300.0)


def there_and_back(time):
    """Along a corridor and back, with a wait at the far end."""
    return Pose(np.interp(time, [0, 100, 130, 300], [0, 40, 40, 0]), 2.0, 0.5)


def laps(time):
    return Pose(8 * math.cos(time / 10), 8 * math.sin(time / 10), 0.5)


def wheels(pose):
    return Pose(pose.x + 100, pose.y, -1.0)


def scans(route):
    rng = np.random.default_rng(0)
    senders = rng.uniform(-10, 45, (12, 2))
    for time in TIMES:
        distances = np.hypot(*(senders - route(time)[:2]).T)
        levels = -35 - 30 * np.log10(distances + 2) + rng.normal(0, 2, 12)
        yield RssiScan.from_levels(
            T + time, {f"ap{n}": dbm for n, dbm in enumerate(levels.round())}
        )


@pytest.fixture
def drive(tmp_path):
    """Write log.csv, and a bag whose clock is `ahead`. Return a function that joins them."""

    def write(route=there_and_back, ahead=0.0, with_scans=False, base_lag=0.0, quaternion=None):
        heard = list(scans(route))
        export(Recording(tuple(map(Sample, heard))), tmp_path / "log.csv")
        with Writer(tmp_path / "bag", version=8) as writer:
            for time in np.arange(-20.0, 320.0):
                now = T + time + ahead
                odometry = odometry_message(now - base_lag, wheels(route(time)), "odom")
                if quaternion:
                    q = odometry.pose.pose.orientation
                    q.z, q.w = quaternion
                write_message(writer, "/odom", now, odometry)
                write_message(writer, "/amcl_pose", now, odometry_message(now, route(time), "map"))
                if with_scans and time in TIMES:
                    write_message(
                        writer, "/wifi/scan", now + 3, scan_message(now, heard[int(time)])
                    )
        files = {"truth_file": str(tmp_path / "bag"), "odometry_file": str(tmp_path / "bag")}
        return lambda truth=True, **options: read_recording(
            tmp_path / "log.csv", ReadSettings(**{**files, **options}), truth=truth
        )

    return write


def worst_error(recording, route=there_and_back, field="pose"):
    expected = [wheels(route(t)) if field == "odometry" else route(t) for t in TIMES]
    return abs(np.array([getattr(sample, field) for sample in recording]) - expected).max()


def test_each_scan_gets_its_pose_and_odometry(drive):
    join = drive()
    joined, blind = join(), join(truth=False)
    assert max(worst_error(joined), worst_error(joined, field="odometry")) < 1e-6
    assert (joined.frame, len(joined.notes)) == ("map", 1)
    assert (blind.samples[0].pose, worst_error(blind, field="odometry") < 1e-6) == (None, True)


def test_a_bag_without_scans_is_exported_as_poses_that_join_alike(drive, tmp_path, capsys):
    join, bag = drive(), str(tmp_path / "bag")
    assert main(["export", bag, "-o", str(tmp_path / "truth.tum")]) == 0
    assert main(["export", bag, "--truth-topic", "odom", "-o", str(tmp_path / "odom.tum")]) == 0
    assert main(["export", bag, "-o", str(tmp_path / "scans.csv")]) == 1
    errors = capsys.readouterr().err
    assert ("340 poses" in errors, "end the output in .tum" in errors) == (True, True)
    joined = join(truth_file=str(tmp_path / "truth.tum"), odometry_file=str(tmp_path / "odom.tum"))
    assert max(worst_error(joined), worst_error(joined, field="odometry")) < 1e-6


def test_the_truth_is_never_the_odometry_too(drive):
    assert drive()(truth_topic="/odom").samples[0].odometry is None


@pytest.mark.parametrize("ahead", [-47.3, 25.0, 5000.4, 86_400 - T])
def test_a_clock_offset_is_found(drive, ahead):
    joined = drive(ahead=ahead)()
    assert worst_error(joined) < 0.5
    assert "this is corrected" in joined.notes[-1]


@pytest.mark.parametrize("route", [there_and_back, laps])
def test_a_time_zone_is_found_exactly(drive, route):
    joined = drive(route, ahead=-5.5 * 3600)()
    assert worst_error(joined, route) < 1e-6
    assert "19800.0 s behind" in joined.notes[1]
    assert ("would hide" in joined.notes[-1]) == (route is laps)


def test_a_small_offset_is_named_but_left_alone(drive):
    joined = drive(ahead=7.0)()
    assert joined.samples[50].pose == pytest.approx(there_and_back(43))
    named = float(joined.notes[-1].partition("--clock-offset ")[2].split()[0])
    assert named == pytest.approx(7, abs=1.5)


def test_a_large_but_vague_offset_is_refused_instead_of_ignored(drive, monkeypatch):
    vague = ClockOffset(120.0, 11.0, is_needed=True, time_zone=None)
    monkeypatch.setattr("ssp_localization.formats.joining.find_offset", lambda *_: vague)
    with pytest.raises(SspError, match=r"too uncertain .* --clock-offset 120\.0"):
        drive(ahead=120.0)()


def test_steady_laps_reveal_no_offset_so_the_user_must_give_it(drive):
    join = drive(laps, ahead=1000.0)
    with pytest.raises(SspError, match=r"run from 1700000000\.0 .* --clock-offset"):
        join()
    assert worst_error(join(clock_offset="1000"), laps) < 1e-6


@pytest.mark.parametrize("lag", [20.0, -3.0, 7200.0, 0.0])
def test_odometry_on_another_clock_is_corrected(drive, tmp_path, lag):
    joined = drive(with_scans=True, base_lag=lag)()
    for recording in (joined, read_recording(tmp_path / "bag", truth=False)):
        assert worst_error(recording, field="odometry") < 1e-6
        assert any(f"/odom is {abs(lag)} s" in note for note in recording.notes) == bool(lag)


@pytest.mark.parametrize("quaternion", [(0.0, 0.0), (-0.48, 0.0), (-1.0, 1.0), (math.nan, 1.0)])
def test_odometry_with_an_invalid_orientation_is_left_out(drive, tmp_path, quaternion):
    join = drive(with_scans=True, quaternion=quaternion)
    recording = read_recording(tmp_path / "bag")
    assert (worst_error(recording) < 1e-6, recording.samples[0].odometry) == (True, None)
    assert "orientation of /odom is invalid" in recording.notes[0]
    with pytest.raises(SspError, match=r"no odometry .* orientation"):
        join(truth=False)


@pytest.mark.parametrize("name", ["run.mcap", "run.DB3", "run/"])
def test_an_exported_bag_reads_back(tmp_path, name, capsys):
    heard = [replace(scan, device="mast") for scan in scans(laps)][:2]
    samples = Sample(heard[0], Pose(1, 2), 3, Pose(4, 5, 0.5)), Sample(heard[1], Pose(2, 2, 1), 3)
    export(Recording(samples), tmp_path / "run.csv")
    assert main(["export", str(tmp_path / "run.csv"), "-o", f"{tmp_path}/{name}"]) == 0
    assert "no place for floors" in capsys.readouterr().err
    assert (tmp_path / name).is_dir() == name.endswith("/")
    first, second = read_recording(tmp_path / name)
    poses = [first.pose, first.odometry, second.pose]
    np.testing.assert_allclose(poses, [(1, 2, math.nan), (4, 5, 0.5), (2, 2, 1)])
    assert (first.scan.device, first.scan.cells()) == ("mast", heard[0].cells())


@pytest.mark.parametrize("name", ["run.xlsx", "run", "run.gz", "run.bag"])
def test_an_unknown_format_is_refused_before_any_reading(tmp_path, name, capsys):
    assert main(["export", "absent.csv", "-o", str(tmp_path / name)]) == 1
    assert ("no known format" in capsys.readouterr().err, [*tmp_path.iterdir()]) == (True, [])
