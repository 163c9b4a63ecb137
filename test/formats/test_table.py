import gzip
import math
import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import RssiScan
from ssp_localization.formats.recordings import read_recording
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.formats.table import header, sheet, write_table

with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def read(tmp_path):
    """Read a table whose lines are given apart by spaces."""

    def read_lines(lines, options=None, truth=True, end="\n"):
        (tmp_path / "t.csv").write_text(lines.replace(" ", "\n") + end, encoding="utf-8")
        return read_recording(tmp_path / "t.csv", options, truth=truth)

    return read_lines


def levels(recording):
    return [dict(zip(scan.bssids, scan.rssi.tolist(), strict=True)) for scan in recording.scans]


def test_every_column(read):
    (sample,) = read(
        "run,time,x,y,yaw,floor,odom_x,odom_y,odom_yaw,device,room,AA-BB-CC-DD-EE-FF,ap2 "
        "lap,2.5,1,-2,0.5,-1.0,3,4,-0.25,pixel,lab,-61.5,"
    )
    assert sample[1:] == (Pose(1, -2, 0.5), -1, Pose(3, 4, -0.25), "lap", "lab")
    assert (sample.scan.stamp, sample.scan.device) == (2.5, "pixel")
    assert levels(Recording((sample,))) == [{"aa:bb:cc:dd:ee:ff": -61.5}]


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "0", "100", "-100", "-1e2", "-104.5", "-9999"])
def test_not_heard(read, cell):
    assert levels(read(f"ap1,ap2 {cell},-99.5")) == [{"ap2": -99.5}]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("20250102030405", 1735787045),
        ("20250102030405600", 1735787045.6),
        ("20250102030405600000", 1735787045.6),
        ("20250102_030405.6", 1735787045.6),
        ("202501020304", 1735787040),
        ("20250102T030405+01", 1735783445),
        ("1735787045600", 1735787045.6),
        ("2025010203040560", 2025010203.04056),  # 16 digits count microseconds
    ],
)
def test_compact_dates_and_epoch_times(read, cell, expected):
    assert read(f"time,ap1 {cell},-50").stamps[0] == pytest.approx(expected, abs=1e-6, rel=0)


def test_a_count_in_a_named_unit_is_no_date(read):
    recording = read("up,ap1 20250102030405,-50", ReadSettings(column=("time (ns)=up",)))
    assert recording.stamps[0] == pytest.approx(20250.102030405)


@pytest.mark.parametrize(
    ("table", "named", "expected"),
    [
        ("x,y,hall,lab,noise 1,2,-50,-60,-90", ("ap=hall", "ap=L*"), {"hall": -50, "lab": -60}),
        ("x,y,hall,lab 1,2,-50,-60", ("ap=*",), {"hall": -50, "lab": -60}),
        ("x,y,from,power 1,2,a,-50 1,2,b,-60", ("bssid=From", "rssi=power"), {"a": -50, "b": -60}),
        ("x,y,mac,ap1 1,2,phone,-50", ("bssid=",), {"ap1": -50}),
        ("x,y,east,ap1 7,2,1,-50", ("x=east",), {"ap1": -50}),
    ],
)
def test_columns_named_by_the_user(read, table, named, expected):
    recording = read(table, ReadSettings(column=named))
    assert (levels(recording), recording.positions.tolist()) == ([expected], [[1, 2]])


def test_titles_that_number_an_access_point(read):
    recording = read("Logger_Time_Stamp(ms),AP1_RTT(m),AP1_RSS(dBm),rssi_ap2 500,3.5,-50,-60")
    assert (levels(recording), recording.stamps[0]) == ([{"ap1_rss": -50, "rssi_ap2": -60}], 0.5)
    assert recording.notes == ("columns not used: AP1_RTT(m)",)


def test_other_radios_are_left_out(read):
    recording = read("time,mac,rssi,type 1,a,-50,WIFI 1,262_1_7,-80,LTE 1,b,-60,BLE")
    assert (levels(recording), recording.notes[0][:6]) == ([{"a": -50}], "2 rows")


def test_ranges_are_no_levels(read):
    recording = read("ap1,range:AP1,range:AA-00-00-00-00-02(cm) -50,-0.5,250 -60,,")
    assert levels(recording) == [{"ap1": -50}, {"ap1": -60}]
    assert [scan.ranges for scan in recording.scans] == [
        {"ap1": -0.5, "aa:00:00:00:00:02": 2.5},
        {},
    ]


def test_a_row_between_spaces_needs_every_cell(tmp_path):
    (tmp_path / "t.txt").write_text("time  ap1  ap2\n0     -50  -60\n1          -61\n")
    with pytest.raises(SspError, match="line 3 has too few cells"):
        read_recording(tmp_path / "t.txt")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "it is empty"),
        ("1,2,-50", "no header"),
        ("x,y,ap1", "no scans"),
        ("x,y,battery 1,2,80", "no column holds an access point"),
        ("x,y,ap1 1,2,-50 1,2,73", r"line 3, column ap1: '73'.*percent quality"),
        ("time,bssid,signal 1,ap1,73%", "percent quality"),
        ("x,y,hall,lab 1,2,-50,-60", "no column holds.*hall, lab.*--column 'ap=PATTERN'"),
        ("time,station,rssi 1,a,-50", "--column bssid=TITLE"),
        ("time,bssid,power,ap1 1,a,-50,-60", "--column rssi=TITLE"),
        ("bssid,first_seen,last_seen,rssi a,1,9,-50", "lists networks"),
        ("time,ap1 250102030405,-50", "line 2, column time.*is no time"),
        ("lon,lat,ap1 0,0,-50 8.001,50.001,-50 8.002,50.002,-52", "degrees of latitude"),
        ("x,y,ap1 one,2,-50", r"line 2, column x: 'one' is not a number"),
        ("x,y,ap1 inf,2,-50", "not finite"),
        ("x,y,ap1 1e300,2,-50", "too large"),
        ("x,y,floor,ap1 1,2,1.5,-50", "no floor"),
        ("x,y,ap1 1,5,2,-50", "line 2 has more cells"),
        ('x,y,ap1,note 1,2,-50,"a 3,4,-60,b', "line 2: .*quotation marks"),
        ("x;y;ap1 1,5;1.234;-50", "decimal comma.*decimal point"),
        ("x(furlong),y,ap1 1,2,-50", "is in furlong"),
        ("x,X,y,ap1 1,2,3,-50", "two columns are named"),
        ("aa:00:00:00:00:01,AA-00-00-00-00-01 -50,-60", "2 columns are named after aa:00"),
        ("time,ap1 01/02/2025,-50", "ISO 8601"),
        ("time,ap1 45717.39583,-50 45717.39585,-51", "count of days"),
        ("lon,lat,ap1 -0.0671,39.9925,-50 -0.0675,39.9929,-52", "degrees of latitude"),
        ("x,y,ap1 -0.0671,39.9925,-50 -0.0675,39.9929,-82", "degrees of latitude"),
        ("x,y,yaw,ap1 1,2,10,-50 1,3,95,-50", "yaw looks like degrees"),
        ("time,bssid,rssi 1,a,-50 2,b,-50 3,c,-50", "a scan of its own"),
        ("time,bssid,rssi 1,a,-50 ,b,-50", "line 3 lacks its time"),
        ("scan,x,y,bssid,rssi 1,0,0,a,-50 1,5,0,a,-60", "scan elsewhere"),
        ("x,y,file 1,2,absent.dat", "line 2, column file.*absent.dat"),
        ("x\0,\0y\0", "UTF-8"),
    ],
)
def test_refusal_names_the_file_and_the_cause(read, table, message):
    with pytest.raises(SspError, match=rf"t\.csv.*{message}"):
        read(table)


def test_a_robot_that_stands_still_is_not_in_degrees(read):
    assert len(read("x,y,ap1 3.001,4.002,-50 3.002,4.001,-54")) == 2


def test_declared_degrees_become_radians(read):
    assert read("x,y,yaw_deg,ap1 1,2,90,-50").samples[0].pose.yaw == pytest.approx(math.pi / 2)


def test_without_truth_its_columns_are_not_read(read):
    (sample,) = read("x,X,y(furlong),yaw,floor,ap1 ?,?,inf,=1,attic,-50", truth=False)
    assert (sample.pose, sample.floor) == (None, NO_FLOOR)


def test_a_scan_with_no_readings_or_no_position_keeps_its_row(read):
    recording = read("time,x,y,ap1 0,1,2, 1,,,-50")
    assert levels(recording) == [{}, {"ap1": -50}]
    assert [sample.pose is None for sample in recording] == [False, True]


def test_a_last_line_that_is_cut_off_is_left_out(read):
    recording = read("time,ap1,ap2 0,-75,-60 1,-7", end="")
    assert levels(recording) == [{"ap1": -75, "ap2": -60}]
    assert "cut off" in recording.notes[0]


def test_uji_starts_a_track_where_time_does_not_advance(read):
    recording = read("WAP001,USERID,TIMESTAMP -50,1,20 -50,1,25 -50,2,7 -50,2,7")
    assert [len(run) for run in recording.runs()] == [2, 1, 1]


def test_one_device_can_be_chosen(read):
    table = "device,ap1 a,-50 b,-60"
    assert "devices 'a', 'b'" in read(table).notes[0]
    assert levels(read(table, ReadSettings(device="b"))) == [{"ap1": -60}]
    with pytest.raises(SspError, match="only of 'a', 'b'"):
        read(table, ReadSettings(device="c"))


def test_limits(read):
    with pytest.raises(SspError, match="over 20,000 columns"):
        read(",".join(f"ap{number}" for number in range(header.MAX_COLUMNS + 1)))
    with pytest.raises(SspError, match="line 2 has over"):
        read("x,y,ap1 " + "," * (sheet.MAX_LINE + 1))
    with pytest.raises(SspError, match="over 1,000,000 scans"):
        read("ap1" + " -50" * (sheet.MAX_SCANS + 1))


@pytest.mark.parametrize(
    "content", [b"x,y,ap1\n", gzip.compress(b"x,y,ap1\n1,2,-50\n", mtime=0)[:-12]]
)
def test_a_damaged_gzip_file(tmp_path, content):
    (tmp_path / "t.csv.gz").write_bytes(content)
    with pytest.raises(SspError, match=r"t\.csv\.gz"):
        read_recording(tmp_path / "t.csv.gz")


@pytest.mark.parametrize("times", [("", ""), ("0", "0.001")])
def test_the_file_column_reads_csi_logs(read, data, tmp_path, times):
    shutil.copy(data / "csi/captures/example.dat", tmp_path / "log.dat")  # 26 packets
    recording = read("time,x,y,file {},1,2,log.dat {},3,4,log.dat".format(*times))
    assert recording.kind == "CSI"
    assert recording.positions.tolist() == [[1, 2], [1, 2], [3, 4], [3, 4]]
    assert (np.diff(recording.stamps) > 0).all()
    assert recording.scans[0].amplitude[0, 0] == pytest.approx([6.291, 11.974, 21.688], abs=1e-3)
    with pytest.raises(SspError, match="CSI does not fit"):
        write_table(recording, tmp_path / "out.csv")


names = st.sampled_from(
    ["", "lap 1", "=cmd|' /C calc'!A0", "'=1", "-3", 'a,"b";\nc', "#2", "é", "a\r=1"]
)
bssids = st.sampled_from(["aa:00:00:00:00:01", "wap001", "7", "x", "=1+1", "lobby (2.4)", "ap:a"])
dbm = st.integers(-399, -1).map(lambda quarters: quarters / 4)
poses = st.builds(Pose, st.floats(200, 1e7), st.floats(-1e7, 1e7), st.floats(-3.2, 3.2))
scans = st.builds(
    RssiScan.from_levels, st.floats(0, 2e9), st.dictionaries(bssids, dbm, min_size=1), names
)
floors = st.just(NO_FLOOR) | st.integers(-5, 99)
samples = st.builds(Sample, scans, st.none() | poses, floors, st.none() | poses, names, names)


@with_files
@given(st.lists(samples, min_size=1, max_size=5), st.sampled_from(["t.csv", "t.csv.gz"]))
def test_a_written_table_reads_back_exactly(tmp_path, samples, name):
    written = Recording(tuple(samples))
    write_table(written, tmp_path / name)
    recording = read_recording(tmp_path / name)
    assert levels(recording) == levels(written)
    assert [(s.scan.stamp, s.scan.device, *s[1:]) for s in recording] == [
        (s.scan.stamp, s.scan.device, *s[1:]) for s in written
    ]


def test_names_are_no_formulas_to_a_spreadsheet(tmp_path):
    scan = RssiScan.from_levels(0, {"=a1": -50}, "@phone")
    write_table(Recording((Sample(scan, run="=1+1"),)), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "run,time,device,ap:=a1\n'=1+1,0,'@phone,-50\n"


def test_a_carriage_return_starts_no_row(tmp_path):
    scan = RssiScan.from_levels(0, {"ap1": -50})
    write_table(Recording((Sample(scan, run="lap\r=1+1"),)), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == b'run,time,ap1\n"lap\r=1+1",0,-50\n'


SPELLINGS = {"-50": -50, "-61.5": -61.5, "\N{MINUS SIGN}72": -72, "-7.3e1": -73, "-80dBm": -80}
SPELLINGS |= dict.fromkeys(("NaN", "n/a", "0", "100", "-100", "-110.0"))


@settings(with_files, max_examples=100)
@given(
    st.lists(st.lists(st.sampled_from(list(SPELLINGS)), min_size=3, max_size=3), min_size=1),
    st.sampled_from([",", ";", "\t", "|", " ", ", ", "   "]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(["{}", '"{}"']),
    st.sampled_from([50, 10_000]),
    st.booleans(),
)
def test_a_cell_means_the_same_in_any_table(tmp_path, rows, separator, end, quoted, block, long):
    names = ["ap1", "ap2", "ap3"]
    table = [["time", *names], *([time, *row] for time, row in enumerate(rows))]
    if long:
        readings = (
            [row[0], *pair] for row in table[1:] for pair in zip(names, row[1:], strict=True)
        )
        table = [["time", "bssid", "rssi"], *readings]
    lines = (separator.join(map(quoted.format, row)) + end for row in table)
    (tmp_path / "t.csv").write_bytes("".join(lines).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sheet, "_BLOCK", block)
        recording = read_recording(tmp_path / "t.csv")
    assert recording.stamps.tolist() == list(range(len(rows)))
    assert levels(recording) == [
        {name: SPELLINGS[cell] for name, cell in zip(names, row, strict=True) if SPELLINGS[cell]}
        for row in rows
    ]


titles = st.sampled_from(["x", "y", "lat", "time", "run", "floor", "ap1", "bssid", "rssi", "a", ""])
cells = st.sampled_from(["", "-50", "1", "1,5", "2.5", "-100", "nan", "m", '"', "2025-01-01", "\r"])


@settings(with_files, max_examples=300)
@given(st.lists(titles, max_size=6), st.lists(st.lists(cells, max_size=6)), st.sampled_from(",;"))
def test_any_table_is_read_or_refused(read, heading, rows, separator):
    try:
        recording = read(" ".join(separator.join(row) for row in (heading, *rows)))
    except SspError as error:
        message = str(error)
    else:
        message = recording.source
        assert all((scan.rssi < 0).all() for scan in recording.scans)
    assert "t.csv" in message


@pytest.mark.parametrize("glitch", ["127", "255", "3"])
def test_a_rare_impossible_level_is_left_out(read, glitch):
    wide = read("time,ap1,ap2 " + " ".join(f"{t},-50,-60" for t in range(20)) + f" 20,{glitch},-61")
    long = read("time,mac,rssi " + " ".join(f"{t},a,-50" for t in range(21)) + f" 20,b,{glitch}")
    assert (levels(wide)[-1], levels(long)[-1]) == ({"ap2": -61}, {"a": -50})
    assert wide.notes == long.notes == ("left out 1 impossible reading, above 0 dBm",)
