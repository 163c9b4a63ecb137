"""The converters, on tiny made-up files in the layouts of the public data sets."""

import math
import pickle
import sys
import types

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from ssp_localization.cli.main import main
from ssp_localization.datasets import competition, library, logs, robot
from ssp_localization.formats.recordings import read_recording

A, B = "02:00:00:00:00:00", "02:00:00:00:00:01"
WIFINE = "0,1,2,num_visible_APs,timestamp,x,y,z,floorID\n"


@pytest.fixture
def put(tmp_path):
    """`put(name, content)` writes a file among the sources, and gives its path."""

    def write(name, content=b""):
        path = tmp_path / "sources" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def run(tmp_path, capsys):
    def datasets(*words):
        code = main(["datasets", str(tmp_path / "sources"), "-o", str(tmp_path / "data"), *words])
        return types.SimpleNamespace(exit_code=code, output="".join(capsys.readouterr()))

    return datasets


@pytest.fixture
def convert(run, tmp_path):
    """`convert(site)` gives the filled cells of each row of the survey, and of the runs."""

    def rows(path):
        table = pd.read_csv(path)
        assert len(read_recording(path).samples) == len(table)
        return [row.dropna().to_dict() for _, row in table.iterrows()]

    def site(name):
        result = run(name)
        assert result.exit_code == 0, result.output
        return [rows(tmp_path / f"data/sites/{name}/{t}.csv.gz") for t in ("survey", "runs")]

    return site


@pytest.fixture
def wifine(put):
    put("WiFine/train/train_4_1.csv", WIFINE + "-40.0,-100.0,-100.0,1,0.0,1.23456,2,1.4,0\n")
    return put("WiFine/val/val_5_1.csv", WIFINE + "-100.0,-100.0,-70.0,1,5.5,3,4,5.4,1\n")


class Ros1:
    """Pickles as a ROS 1 message does: as the list of its fields."""

    __module__ = "made_up_msgs"

    def __init__(self, *fields):
        self.fields = list(fields)

    def __getstate__(self):
        return self.fields


def pickled(messages):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, Ros1.__module__, types.SimpleNamespace(Ros1=Ros1))
        return pickle.dumps(messages, protocol=2)


def test_a_robots_scans_get_mean_levels_and_the_poses_at_their_middles(put, convert):
    def header(seconds):
        return Ros1(0, Ros1(seconds, 500_000_000), "map")

    def pose(x, yaw):
        return Ros1(Ros1(x, 7.0, 0.0), Ros1(0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)))

    def scan(seconds, **beacons):
        return Ros1(seconds * 10**9, 1000, list(beacons), [], [Ros1(b) for b in beacons.values()])

    turn = [(10, 0.0, 3.0), (14, 8.0, 3.4 - math.tau)]  # through 180 degrees
    messages = {
        "rss": [scan(9, early=[-1]), scan(11, b=[-50, -54]), scan(13, a=[-80], b=[-60])],
        "poses": [Ros1(header(t), Ros1(pose(x, yaw), [0.0] * 36)) for t, x, yaw in turn],
        "odom": [Ros1(header(t), pose(-t, 0.5)) for t in (8, 16)],
    }
    for drive in ("b14test1", "b14test2"):
        for topic, content in messages.items():
            put(
                f"ros-wifi-localization/tests/bags/processed_data/{drive}{topic}.p",
                pickled(content),
            )
    survey, runs = convert("robot-corridor")
    same = {"run": "b14test1", "y": 7, "odom_y": 7, "odom_yaw": 0.5}
    assert survey == [
        same | {"time": 0, "x": 2, "yaw": 3.1, "odom_x": -11, A: -52},
        same | {"time": 2, "x": 6, "yaw": -2.983, "odom_x": -13, A: -60, B: -80},
    ]
    assert runs == [row | {"run": "b14test2"} for row in survey]


def test_a_pickle_cannot_call_a_function(put, run, tmp_path):
    calls_mkdir = f"cos\nmkdir\n(V{tmp_path / 'made'}\ntR."
    put("ros-wifi-localization/tests/bags/processed_data/b14test1rss.p", calls_mkdir)
    assert "is not as published" in run("robot-corridor").output
    assert not (tmp_path / "made").exists()


def test_wifines_walks_keep_their_names_and_floors(wifine, convert):
    assert convert("three-floors") == [
        [{"run": "train_4_1", "time": 0, "x": 1.235, "y": 2, "floor": 0, A: -40}],
        [{"run": "val_5_1", "time": 5.5, "x": 3, "y": 4, "floor": 1, B: -70}],
    ]


def put_matlab(put, name, tests):
    database = {
        "trainingMacs": np.array([[-50.4, 0], [100, 100], [-60, -70]]),
        "trainingLabels": np.array([[x, 2, 11.1, 3, 0] for x in range(3)]),
        "testMacs": np.tile([100, -80], (tests, 1)),
        "testLabels": np.array([[x, 5, 3.7, 1, 0] for x in range(tests)]),
    }
    savemat(put(f"SURIMI/original_datasets/{name}.mat"), {"database": database})


def test_a_matlab_files_test_scans_make_one_walk(put, convert):
    put_matlab(put, "DSI1", tests=2)
    assert convert("grid-walk") == [
        [{"x": 0, "y": 2, A: -50}, {"x": 2, "y": 2, A: -60, B: -70}],
        [{"run": "walk", "x": x, "y": 5, B: -80} for x in (0, 1)],
    ]


def test_lone_scans_are_thinned_evenly_to_1200_runs(put, convert):
    put_matlab(put, "TUT3", tests=2399)
    _, runs = convert("lone-tut3")
    assert runs == [
        {"run": f"scan{x}", "x": x, "y": 5, "floor": 1, B: -80} for x in range(0, 2399, 2)
    ]


def test_laps_keep_a_scan_every_two_seconds_with_or_without_ranges(put, convert):
    lap = pd.DataFrame({"M1 Time Stamp (ms)": [0, 1900, 2100, 3900, 4000]})
    for n in range(1, 9):
        lap[f"AP{n} RSS (dBm)"] = {1: -50, 5: [0, -61, -62, -63, -64]}.get(n, 0)
        lap[f"AP{n} RTT Distance (m)"] = {1: 9.543, 5: [0, 1, 2, 3, 4]}.get(n, 0)
    lap["M1 Ground Truth_x"], lap["M1 Ground Truth_y"] = range(5), 0
    for n in (7, 9, 10, 11):
        name = f"RTT-Indoor-localization-data-set/raw_data/Shopping Mall/{n}/{n}13.csv"
        put(name, lap.to_csv(index=False))
    survey, runs = convert("few-aps")
    same = {"run": "lap11", "y": 0, A: -50}
    assert [row["run"] for row in survey[::3]] == ["lap7", "lap9", "lap10"]
    assert runs == [
        same | {"time": 0, "x": 0},
        same | {"time": 2.1, "x": 2, B: -62},
        same | {"time": 4, "x": 4, B: -64},
    ]
    assert convert("few-aps-ranges")[1][1] == runs[1] | {f"range:{A}": 9.54, f"range:{B}": 2}


def test_a_phones_logs_are_split_and_placed_between_their_waypoints(put, convert):
    log = (
        "#\tstartTime:1000\n"
        "500\tTYPE_WIFI\tearly\t00:00:5e:00:53:09\t-30\t2412\t400\n"
        "1000\tTYPE_WAYPOINT\t0.0\t10.0\n"
        "1500\tTYPE_GYROSCOPE\t0.1\t0.2\t0.3\t3\n"
        "2000\tTYPE_WIFI\t咖啡 shop\t00:00:5e:00:53:02\t-48\t2412\t1900\n"
        "2000\tTYPE_WIFI\t\t00:00:5e:00:53:01\t-70\t5180\t100\n"
        "4000\tTYPE_WIFI\t\t00:00:5e:00:53:01\t-71\t5180\t3900\n"
        "5000\tTYPE_WAYPOINT\t8.0\t10.0\n"
    )
    folder = "indoor-location-competition-20/data/site1/F2/path_data_files"
    for name in "acdefg":
        put(f"{folder}/{name}.txt", log)
    put(f"{folder}/b.txt", log + "#" * competition.SIZE_LIMIT)
    survey, runs = convert("mall-floor")
    assert [row["run"] for row in survey[::2]] == ["trace1", "trace2", "trace3", "trace4"]
    assert [row["run"] for row in runs[::2]] == ["trace0", "trace5"]
    assert runs[:2] == [
        {"run": "trace0", "time": 0, "x": 2, "y": 10, A: -48, B: -70},
        {"run": "trace0", "time": 2, "x": 6, "y": 10, B: -71},
    ]


def test_the_librarys_months_keep_their_dates(put, convert):
    folder = "long-term-uji-indoor-localization-public-dataset/UJI_LIB_DB_v2/db"
    for month in library.MONTHS:
        for name in ("trn01", "tst01", "tst02"):
            stem = f"{folder}/{month:02}/{name}"
            put(f"{stem}rss.csv", "-50,100,100\n" if month < 12 else "100,100,-60\n")
            put(f"{stem}crd.csv", "1.5,2.5,3\n")
            put(f"{stem}tms.csv", f"197001{month:02}000102250\n")
    survey, runs = convert("two-years")
    place = {"x": 1.5, "y": 2.5, "floor": 3}
    assert survey == [place | {"run": "month01-trn01", "time": 62.25, A: -50}]
    assert len(runs) == 16
    assert runs[-1] == place | {"run": "month24-tst02", "time": 23 * 86400 + 62.25, B: -60}


def test_ranges_are_grouped_into_scans_at_a_pause_or_a_repeat(put, convert):
    lines = [(1.0, 5, 7), (1.1, 6, 2), (1.2, 8, 7), (2.0, 9, 2)]  # time, metres, responder
    for n in (1, 2, 3):
        name = f"FtmPE/data/Office{n}_80MHz/Office{n}_80MHz.csv"
        text = "".join(f"{t},{10 * t},0,1.4,{m},0,0,2.2,{r}\n" for t, m, r in lines)
        put(f"WiFi-Location-Core-PE-and-Measurement-Database/{name}", text)
    survey, _ = convert("office-ranges")
    same = {"run": "office2", "y": 0}
    assert survey == [
        same | {"time": 1.05, "x": 10.5, f"range:{A}": 6, f"range:{B}": 5},
        same | {"time": 1.2, "x": 12, f"range:{B}": 8},
        same | {"time": 2, "x": 20, f"range:{A}": 9},
    ]


def test_motor_commands_become_odometry(put, convert):
    folder, scans = (
        "ble-rss-fingerprints-calib2021",
        "ts,x,y,rssi_1\n5e9,1,2,-50.4\n21.2e9,1,2,-60\n",
    )
    for table, log in (
        ("calibration/calibration", "calibration/calib1"),
        ("tests/test_robot",) * 2,
    ):
        put(f"{folder}/{table}_df.csv", scans)
        put(f"{folder}/{log}_motion.txt", "0,forward,1\n10,left,1\n11.2,forward,1\n21.2,stop,1\n")
    first, second = convert("flat-ble")[1]
    assert (first["odom_x"], first[A]) == (1.4, -50)
    assert [second[f"odom_{axis}"] for axis in ("x", "y", "yaw")] == [2.8, 2.8, 1.571]


def test_a_beacons_packets_are_averaged_over_each_second(put, convert):
    folder = "Position-Annotated-BLE-RSSI-Dataset"
    packets = "".join(f"{half / 2},0001,beacon,{-60 - 2 * (half % 2)}\n" for half in range(24))
    put(f"{folder}/hst/set_1/sensor10_1.5_2.5_1.85.mbd", packets)
    put(
        f"{folder}/trk/walk_all_sensors.mbd",
        "7.0,0001,beacon,-70,1,3,1.8\n7.5,0001,beacon,-80,2,3,1.8\n",
    )
    survey, runs = convert("hall-ble")
    assert survey == [{"time": time, "x": 1.5, "y": 2.5, A: -61} for time in (10.25, 11.25)]
    assert runs == [{"run": "walk", "time": 7.25, "x": 1.5, "y": 3, A: -75}]


def test_a_sweep_hears_each_access_point_in_one_of_its_seconds():
    drive = pd.DataFrame({"time": range(17), "a": range(-50, -67, -1), "b": range(-70, -87, -1)})
    assert robot._swept(drive).to_numpy().tolist() == [[4, -50, -71], [12, -58, -79]]


def test_logs_are_copied_and_some_cut_short(put, run, tmp_path):
    for path, _ in logs.CAPTURES.values():
        put(path, bytes(30_000))
    put("CSI_IPS_2020-21/01_rawdata/d03/d03_p01_l02.dat", b"packets")
    for number in range(3):
        put(f"jc/tests/fixtures/centos-7.7/iw-scan{number}.out", f"output {number}")
    assert run("csi/spots", "csi/captures", "scans").exit_code == 0
    assert (tmp_path / "data/scans/iw-cached.txt").read_text() == "output 1"
    folder = tmp_path / "data/csi"
    assert {p.name: p.read_bytes() for p in folder.glob("spots/*")} == {
        "d03_p01_l02.dat": b"packets"
    }
    sizes = [(folder / "captures" / name).stat().st_size for name in ("atheros.dat", "example.dat")]
    assert sizes == [20_000, 30_000]


def test_another_table_is_replaced_only_by_force(wifine, run, tmp_path):
    assert [run("three-floors").exit_code for _ in range(2)] == [0, 0]
    table = tmp_path / "data/sites/three-floors/survey.csv.gz"
    made = table.read_bytes()
    table.write_bytes(b"an only copy")
    assert "--force" in run("three-floors").output
    assert table.read_bytes() == b"an only copy"
    assert run("three-floors", "--force").exit_code == 0
    assert table.read_bytes() == made


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "val/*.csv is absent"),
        ("", "is not as published"),
        ("<html>\n", "is not as published"),
    ],
)
def test_a_missing_or_damaged_copy_is_named_and_nothing_is_written(
    wifine, run, tmp_path, content, cause
):
    wifine.unlink() if content is None else wifine.write_text(content)
    result = run("three-floors")
    assert (result.exit_code, cause in result.output) == (1, True)
    assert not (tmp_path / "data").exists()
