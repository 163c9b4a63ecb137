import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ssp_localization.sources import adb, nmcli, runner

A, B = "00:00:5e:00:53:0a", "00:00:5e:00:53:0b"
IW_BLOCK = f"print('BSS {A}(on wlan0)\\n\\tsignal: -%d.00 dBm\\n\\tlast seen: 9 ms ago' % call)"
HANGS = """
    if os.fork():
        open(sys.argv[0] + ".parent", "w").write(str(os.getpid()))
    else:
        open(sys.argv[0] + ".child", "w").write(str(os.getpid()))
    time.sleep(600)
"""


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    monkeypatch.setattr(runner, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(adb, "POLL", 0.01)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def test_iw_sweeps_the_chosen_radio_and_channels(listener, stand_in):
    calls = stand_in("iw", IW_BLOCK)
    bridge = listener("iw", interface="wlan7", channels="1,36", interval=0).run(scans=2)
    assert calls()[0] == "dev wlan7 scan flush freq 2412 5180"
    assert [(s.device, s.rssi[0]) for s in bridge.scans[:2]] == [("wlan7", -1), ("wlan7", -2)]


def test_a_slow_call_keeps_its_own_readings(listener, stand_in):
    stand_in("iw", "time.sleep(0.3)\n" + IW_BLOCK.replace("9 ms", "250 ms"))
    assert listener("iw", max_age=0.1).run(scans=1).scans[0].age == [0.25]


def test_nmcli_rescans_and_drops_a_repeated_list(listener, stand_in):
    calls = stand_in("nmcli", rf"print(r'{A.replace(':', chr(92) + ':')}:2412 MHz:50')")
    bridge = listener("nmcli", interface="wlan7", interval=0).run(told="did not rescan")
    assert calls()[1].endswith("device wifi list ifname wlan7 --rescan yes")
    assert [scan.rssi[0] for scan in bridge.scans] == [-70]


def test_nmcli_takes_the_links_level_from_the_kernel(listener, stand_in, tmp_path, monkeypatch):
    monkeypatch.setattr(nmcli, "LINKS", tmp_path / "wireless")
    nmcli.LINKS.write_text(" wlan0: 0000   20.  -90.  -256\n wlan7: 0000   60.  -50.  -256\n")
    stand_in("nmcli", rf"print(r'*:{A.replace(':', chr(92) + ':')}:2412 MHz:83')")
    assert listener("nmcli", interface="wlan7").run(scans=1).scans[0].rssi == [-50]


def test_adb_waits_for_the_sweep_that_it_asked_for(listener, stand_in):
    calls = stand_in(
        "adb",
        f"""
        if "list" in arguments:
            print("  {A}  2412  -%d  %.3f  net  [ESS]" % (call, 0 if call > 3 else 600))
            print("  {B}  2412  -80  900.000  net  [ESS]")
        """,
    )
    scan = listener("adb", serial="R58; reboot").run(scans=1).scans[0]
    assert calls()[0] == "-s R58; reboot shell cmd wifi start-scan"
    assert (scan.device, scan.bssids, scan.rssi[0]) == ("R58; reboot", (A,), -4)


@pytest.mark.parametrize(
    ("listed", "remedy"),
    [(f"  {A}  2412  -50  99.000  net", "Doze"), ("No scan results", "turn on Wi-Fi")],
)
def test_a_phone_that_does_not_scan(listener, stand_in, monkeypatch, listed, remedy):
    monkeypatch.setattr(adb, "LONGEST_SWEEP", 0.05)
    stand_in("adb", f"print({listed!r})")
    assert not listener("adb").run(told=remedy).scans


@pytest.mark.parametrize(
    ("name", "printed", "code", "remedy"),
    [
        ("iw", "command failed: Operation not permitted (-1)", 255, "cap_net_admin"),
        ("iw", "command failed: Device or resource busy (-16)", 240, "second radio"),
        ("iw", "command failed: No such device (-19)", 237, "iw dev"),
        ("iw", "scan aborted!", 0, "second radio"),
        ("nmcli", "org.freedesktop.NetworkManager.wifi.scan:auth", 0, "polkit"),
        ("nmcli", "Error: NetworkManager is not running.", 8, "start it"),
        ("adb", "adb: device unauthorized.", 1, "accept"),
        ("adb", "adb: no devices/emulators found", 1, "plug it in"),
        ("adb", "adb: device 'R58' not found", 1, "plug it in"),
        ("adb", "adb: more than one device/emulator", 1, "set serial"),
        ("adb", "Unknown command: start-scan", 255, "Android 11"),
        ("adb", "something new", 3, "code 3: 'something new'"),
    ],
)
def test_each_failure_names_its_remedy(listener, stand_in, name, printed, code, remedy):
    stand_in(
        name, f"print({printed!r}, file=sys.{'stderr' if code else 'stdout'}); sys.exit({code})"
    )
    assert remedy in listener(name).run(told=name).feed.problem


def test_a_missing_program_names_its_package(listener, stand_in):
    assert "apt install network-manager" in listener("nmcli").run(told="PATH").feed.problem


@pytest.mark.parametrize(
    ("failure", "told"),
    [
        ("time.sleep(600)", "no answer"),
        ("os.kill(os.getpid(), 9)", "failed"),
        ("while True: print('x' * 99999)", "printed more"),
    ],
)
def test_a_source_recovers(listener, stand_in, failure, told):
    stand_in("iw", f"if call == 1:\n    {failure}\n{IW_BLOCK}")
    bridge = listener("iw", timeout=3 if told == "no answer" else 60).run(scans=1, told=told)
    assert not bridge.feed.problem


def test_retries_back_off(listener, stand_in, monkeypatch):
    monkeypatch.setattr(runner, "LONGEST_PAUSE", 0.04)
    pauses, sleep = [], runner.asyncio.sleep
    monkeypatch.setattr(runner.asyncio, "sleep", lambda s: pauses.append(s) or sleep(s))
    stand_in("iw", f"if call < 5: sys.exit(1)\n{IW_BLOCK}")
    listener("iw", interval=9).run(scans=1)
    assert [pause for pause in pauses if 0.005 < pause < 1][:4] == [0.01, 0.02, 0.04, 0.04]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_child(stand_in, tmp_path, number):
    stand_in("iw", HANGS)
    files = [tmp_path / "iw.parent", tmp_path / "iw.child"]
    command = [sys.executable, "-m", "ssp_localization.cli.main", "scan", "iw"]
    root = Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually(lambda: all(file.exists() and file.read_text() for file in files))
        finally:
            process.send_signal(number)
        assert process.stderr.read() == "ssp: iw: no fresh scan\n"
    eventually(lambda: all(ended(file.read_text()) for file in files))
