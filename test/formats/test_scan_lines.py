import json

import pytest

from ssp_localization.cli.main import main
from ssp_localization.core.errors import SspError
from ssp_localization.formats.recordings import read_recording

READING = {"bssid": "00-00-5E-00-53-01", "rssi": -50, "frequency": 2412, "age": None}
LINE = json.dumps({"stamp": 7.5, "device": "a", "readings": [READING], "ranges": {"AP1": -0.25}})


def read(tmp_path, text):
    (tmp_path / "scans.jsonl").write_text(text)
    return read_recording(tmp_path / "scans.jsonl")


def test_what_ssp_scan_prints_reads_back(data, tmp_path, capsys):
    assert main(["scan", "iw", "--file", str(min((data / "scans").glob("*.txt")))]) == 0
    printed = capsys.readouterr().out
    for scan, line in zip(read(tmp_path, printed).scans, printed.splitlines(), strict=True):
        expected = [(each["bssid"], each["rssi"]) for each in json.loads(line)["readings"]]
        assert [reading[:2] for reading in scan.readings()] == expected


def test_every_field_and_a_last_line_that_is_cut_off(tmp_path):
    recording = read(tmp_path, f"{LINE}\n\n{LINE[:40]}")
    (scan,) = recording.scans
    assert (scan.stamp, scan.device, scan.ranges) == (7.5, "a", {"ap1": -0.25})
    assert scan.readings()[0][:3] == ("00:00:5e:00:53:01", -50, 2412)
    assert "cut off" in recording.notes[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"stamp": 1}', "it lacks 'readings'"),
        ("3 scans in 5 s", "as `ssp scan` prints"),
        ('{"stamp": 1, "rssi": -50, "amplitude": []}', "radio's log"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    with pytest.raises(SspError, match=f"line 2: .*{message}"):
        read(tmp_path, f"{LINE}\n{line}\n")


@pytest.mark.parametrize(
    ("source", "name"), [("csitool", "example.dat"), ("nexmon", "nexmon-43455c0.pcap")]
)
def test_printed_csi_gives_the_scans_of_the_log_itself(data, tmp_path, capsys, source, name):
    log = next((data / "csi").rglob(name))
    assert main(["scan", source, "--file", str(log)]) == 0
    printed = read(tmp_path, capsys.readouterr().out)
    (tmp_path / "table.csv").write_text(f"x,y,file\n0,0,{log}\n")
    for ours, direct in zip(
        printed.scans, read_recording(tmp_path / "table.csv").scans, strict=True
    ):
        assert ours.amplitude == pytest.approx(direct.amplitude, rel=1e-5)
