import json

import numpy as np
import pytest

from ssp_localization.cli.main import main

A = "00:00:5e:00:53:0a"


@pytest.fixture
def scan(capsys):
    def run(*arguments):
        code = main(["scan", *map(str, arguments)])
        output, errors = capsys.readouterr()
        return code, [json.loads(line) for line in output.splitlines()], errors

    return run


@pytest.mark.parametrize(
    ("source", "saved", "frequency", "age"),
    [
        ("adb", f"BSSID  Frequency\n {A} 2412 -70 1.500 secret [ESS]\n", 2412, 1.5),
        ("iw", f"BSS {A}(on wlan0)\n\tsignal: -70.00 dBm\n\tSSID: secret\n", None, None),
        ("nmcli", A.upper().replace(":", "\\:") + ":secret:2412 MHz:50\n", 2412, None),
        ("http", json.dumps({"d": "pixel", "s": {"wifi": {A: -70}}}), None, None),
        (
            "http",
            json.dumps([{"bssid": A, "rssi": -70, "ssid": "secret", "timestamp": 9}]),
            None,
            0,
        ),
    ],
)
def test_saved_output_of_every_source(scan, tmp_path, source, saved, frequency, age):
    (tmp_path / "saved").write_text(saved, encoding="utf-8-sig", newline="\r\n")
    code, (line,), errors = scan(source, "--file", tmp_path / "saved")
    assert (code, list(line)) == (0, ["stamp", "device", "readings"])
    assert line["readings"] == [{"bssid": A, "rssi": -70, "frequency": frequency, "age": age}]
    assert errors == "1 fresh scan, 1 access point heard\n"


@pytest.mark.parametrize(
    ("name", "options", "count", "oldest"),
    [("old", [], 2, 0.429), ("cached", [], 16, 3.52), ("cached", ["--max-age", 60], 26, 29.17)],
)
def test_real_iw_output(scan, data, name, options, count, oldest):
    _, (line,), _ = scan("iw", "--file", data / f"scans/iw-{name}.txt", *options)
    ages = [reading["age"] for reading in line["readings"]]
    assert (len(ages), max(ages)) == (count, oldest)


def test_csi_is_a_line_a_packet_with_all_its_streams(scan, data):
    code, lines, errors = scan("csitool", "--file", data / "csi/captures/cut-mid-record.dat")
    shapes = [np.shape(line["amplitude"]) for line in lines]
    assert (code, lines[0]["stamp"]) == (0, 0)
    assert list(lines[0]) == [
        "stamp",
        "rssi",
        "amplitude",
        "phase",
        "transmitter",
        "device",
        "scaled",
        "carriers",
    ]
    assert (shapes.count((30, 3, 2)), shapes.count((30, 3, 1))) == (669, 9)
    assert "cut off mid-record" in errors


@pytest.mark.parametrize(
    ("source", "name", "count", "shape", "start", "values"),
    [
        ("atheros", "atheros.dat", 10, (56, 3, 2), 0, [-177 + 84j, -33 + 103j]),
        ("esp32", "esp32-csi-tool.csv", 60, (64, 1, 1), 2, [-1 - 20j, -5 - 25j]),
        ("nexmon", "nexmon-43455c0.pcap", 100, (256, 1, 1), 10, [25 + 1j, -14 + 16j]),
        ("nexmon", "nexmon-4366c0.pcap", 100, (256, 1, 1), 10, [-4 - 2j, -3 + 1j]),
    ],
)
def test_real_captures_of_other_radios(scan, data, source, name, count, shape, start, values):
    code, lines, errors = scan(source, "--file", data / "csi/captures" / name)
    csi = np.array([line["amplitude"] * np.exp(1j * np.array(line["phase"])) for line in lines])
    assert (code, csi.shape, "cut off" in errors) == (0, (count, *shape), name == "atheros.dat")
    assert csi[0, ..., 0].ravel()[start : start + 2] == pytest.approx(values, abs=1e-3)
    assert np.diff([line["stamp"] for line in lines]).min() > 0


def test_ranges_are_printed_and_a_line_can_be_posted_again(scan, tmp_path):
    ranged = f"BSS {A}\n signal: -70.00 dBm\n  Peer {A}: status=0 (SUCCESS)\n   DIST_AVG: 2500\n"
    (tmp_path / "iw").write_text(ranged)
    _, (line,), _ = scan("iw", "--file", tmp_path / "iw")
    (tmp_path / "line").write_text(json.dumps(line))
    _, (again,), _ = scan("http", "--file", tmp_path / "line")
    assert line["ranges"] == {A: 2.5}
    assert again | {"stamp": 0} == line | {"stamp": 0}


def test_count_ends_it(scan, data):
    assert len(scan("csitool", "--file", data / "csi/captures/example.dat", "--count", 3)[1]) == 3


@pytest.mark.parametrize(
    ("source", "saved", "cause"),
    [
        ("adb", "No scan results\n", "turn on Wi-Fi"),
        ("adb", f"{A} 2412 -70 >1000.0 net\n", "Doze"),
        ("iw", f"BSS {A}(on wlan0)\n\tsignal: 60/100\n", "no levels in dBm"),
        ("iw", f"BSS {A}(on wlan0)\n\tsignal: -70.00 dBm\n" * 5, "several sweeps"),
        ("http", "", "no fresh scan"),
        ("csitool", "not a log", "Intel 5300"),
        ("nmcli", None, "No such file"),
    ],
)
def test_a_file_without_scans_gets_one_line(scan, tmp_path, source, saved, cause):
    if saved is not None:
        (tmp_path / "saved").write_text(saved)
    code, lines, errors = scan(source, "--file", tmp_path / "saved")
    assert (code, lines, errors.count("\n")) == (1, [], 1)
    assert str(tmp_path / "saved") in errors
    assert cause in errors


def test_a_live_check_gives_the_rate_and_a_missing_program_ends_it(scan, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert scan("iw") == (1, [], "ssp: iw is not on PATH; install it with `sudo apt install iw`\n")
    block = f"BSS {A}\n signal: -70.00 dBm\n last seen: 0 ms ago"
    (tmp_path / "iw").write_text(f"#!/bin/sh\necho '{block}'")
    (tmp_path / "iw").chmod(0o755)
    code, lines, errors = scan("iw", "--count", 2, "--interval", 0)
    assert (code, len(lines)) == (0, 2)
    assert "scans per minute, 1 access point heard" in errors


@pytest.mark.parametrize("source", ["adb", "esp32", "http", "iw", "nmcli", "wpa"])
def test_utf_16_is_refused_as_such(scan, tmp_path, source):
    (tmp_path / "saved").write_text(f"CSI_DATA,1,{A},-50\r\n", encoding="utf-16")
    code, _, errors = scan(source, "--file", tmp_path / "saved")
    assert (code, "UTF-16" in errors) == (1, True)
