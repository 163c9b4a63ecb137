import math

import numpy as np
import pytest

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import RssiScan
from ssp_localization.formats.exports import export
from ssp_localization.formats.recordings import read_recording
from ssp_localization.formats.settings import ReadSettings


def read_with(tmp_path, table, tum):
    (tmp_path / "run.csv").write_text(table)
    (tmp_path / "truth.txt").write_text(tum)
    settings = ReadSettings(truth_file=str(tmp_path / "truth.txt"))
    return read_recording(tmp_path / "run.csv", settings)


def test_poses_are_interpolated_at_the_scans_and_replace_the_tables(tmp_path):
    tum = "# time x y z qx qy qz qw\n\n11\t4 2 9 0 0 0.70710678 0.70710678\n10 0 0 9 0 0 0 1\n"
    run = read_with(tmp_path, "time,x,y,ap1\n10.5,7,7,-50\n20,7,7,-50\n", tum)
    assert run.samples[0].pose == pytest.approx((2, 1, math.pi / 4))
    assert run.samples[1].pose is None
    assert "1 of 2 scans" in run.notes[0]


def test_stamps_in_nanoseconds_match_those_of_a_table(tmp_path):
    stamp = 1_735_787_045_123_456_789
    run = read_with(tmp_path, f"time,ap1\n{stamp},-50\n", f"{stamp} 3 4 0 0 0 0 1\n")
    assert run.samples[0].pose == (3, 4, 0)


@pytest.mark.parametrize(
    ("tum", "message"),
    [
        ("", "holds no poses"),
        ("1 2 3\n", "line 1: expected `time x y z"),
        ("\n1 nan 0 0 0 0 0 1\n", "line 2: .*NaN"),
        ("99 0 0 0 0 0 0 1\n", r"--clock-offset \(98.0 would make both start together"),
    ],
)
def test_refusals(tmp_path, tum, message):
    with pytest.raises(SspError, match=message):
        read_with(tmp_path, "time,ap1\n1,-50\n", tum)


def test_runs_that_overlap_in_time_are_written_end_to_end(tmp_path):
    rows = [("a", 0.5, Pose(1, 2, math.pi)), ("a", 1.5, None), ("b", 0.5, Pose(3, 4))]
    samples = (
        Sample(RssiScan.from_levels(t, {"ap1": -50}), pose, run=run) for run, t, pose in rows
    )
    export(Recording(tuple(samples)), tmp_path / "out.tum")
    expected = [[0.5, 1, 2, 0, 0, 0, 1, 0], [61.5, 3, 4, 0, 0, 0, 0, 1]]
    np.testing.assert_allclose(np.loadtxt(tmp_path / "out.tum"), expected, atol=1e-15)


def test_one_file_cannot_serve_runs_that_overlap_in_time(tmp_path):
    with pytest.raises(SspError, match="overlap in time"):
        read_with(tmp_path, "run,time,ap1\na,1,-50\nb,1,-50\n", "1 0 0 0 0 0 0 1\n")


def test_an_invalid_quaternion_gives_no_heading_and_no_odometry(tmp_path):
    run = read_with(tmp_path, "time,ap1\n1,-50\n", "1 3 4 0 0 0 0.5 0\n")
    np.testing.assert_equal(run.samples[0].pose, (3, 4, math.nan))
    with pytest.raises(SspError, match=r"quaternion at 1\.0 s"):
        read_recording(run.source, ReadSettings(odometry_file=str(tmp_path / "truth.txt")))
