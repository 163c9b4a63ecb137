"""Sweeps from wpa_supplicant and ESP-AT, and ranges from iw."""

import contextlib
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import Reading
from ssp_localization.sources import iw, wpa
from ssp_localization.sources.esp32 import at

A, B, C = (f"00:00:5e:00:53:0{digit}" for digit in "abc")
WPA = (
    f"Selected interface 'wlan0'\nid=3\nbssid={A}\nfreq=2412\nlevel=-50\nage=0\n====\n"
    f"id=9\nbssid={B}\nfreq=5180\nlevel=-71\nage=94\n####\n"
)
AT = (
    "ets Jun  8 2016\r\nready\r\nAT+CWMODE=1\r\n\r\nOK\r\nAT+CWLAP\r\n"
    f'+CWLAP:(3,"x",-1,"{C}",1)",-50,"{A}",1,-1,-1,4,4,7,0)\r\n'
    f'+CWLAP:(-71,"{B}",36)\r\n\r\nOK\r\n'
)
FTM = f"""Peer measurements (cookie 4):
  Peer {A}: status=0 (SUCCESS) @81000000
    FTM
      RSSI_AVG: 4294967236
      RTT_AVG: 1
      DIST_AVG: -250
  Peer {B}: status=0 (SUCCESS) @81000000
    FTM
      RTT_AVG: 100000
  Peer {C}: status=3 (FAILURE) @81000000
    FTM failed: NO_RESPONSE (1)
wdev 0x1 (phy #0): peer measurement complete
"""
SCAN = f"""BSS {B}(on wlan0)
\tfreq: 5180
\tsignal: -70.00 dBm
\tlast seen: 0 ms ago
\t\t * secondary channel offset: above
\t\t * channel width: 1 (80 MHz)
\t\t * center freq segment 1: 42
\t\t * FTM Responder
BSS {A}(on wlan0)
\tfreq: 2412.0
\tsignal: -50.00 dBm
\tlast seen: 0 ms ago
\t\t * FTM Responder
BSS {C}(on wlan0)
\tfreq: 2412
\tsignal: -40.00 dBm
\tlast seen: 0 ms ago
\tSSID: * FTM Responder
"""


def test_wpas_entries():
    first, second = wpa.parse(WPA + WPA)
    assert first.readings == second.readings == [(A, -50, 2412, 0), (B, -71, 5180, 94)]
    with pytest.raises(SspError, match="alone has ages"):
        wpa.parse(f"bssid / frequency / signal level / flags / ssid\n{A}\t2412\t-50\t[ESS]\tx\n")


def test_esp_ats_rows_whatever_a_network_is_called():
    (sweep,) = at.parse(AT)
    np.testing.assert_equal(sweep.readings, [(A, -50, 2412, math.nan), (B, -71, 5180, math.nan)])


def test_ftm_results_by_hand():
    first, second = iw.parse(FTM + FTM)
    assert first.ranges == second.ranges == pytest.approx({A: -0.25, B: 14.9896}, abs=1e-4)
    assert [reading[:2] for reading in first.readings] == [(A, -60)]


def test_failed_ranging_names_its_reason():
    (sweep,) = iw.parse(FTM[FTM.index(f"  Peer {C}") :].replace("NO_RESPONSE", "REJECTED"))
    assert (sweep.readings, sweep.ranges) == ([], {})
    assert "ranging failed with REJECTED" in sweep.note


@pytest.mark.parametrize(("parse", "text"), [(wpa.parse, WPA), (at.parse, AT), (iw.parse, FTM)])
@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 9), st.text(max_size=4)), max_size=5))
def test_damaged_text_gives_sweeps_or_our_error(parse, text, edits):
    for start, length, replacement in edits:
        text = text[:start] + replacement + text[start + length :]
    with contextlib.suppress(SspError):
        for sweep in parse(text):
            assert all(math.isfinite(reading.rssi) for reading in sweep.readings)
            assert all(map(math.isfinite, sweep.ranges.values()))


@given(st.floats(0, 1), st.lists(st.floats(0.1, 3), min_size=1, max_size=20))
def test_wpa_passes_a_sighting_once_however_it_is_polled(first, pauses):
    sightings, times = wpa.Sightings(), first + np.cumsum([0, *pauses])
    passed = [sightings.new([Reading(A, -50, 2412, int(now))], now, now + 0.01) for now in times]
    assert [len(readings) for readings in passed] == [1] + [0] * len(pauses)
    assert sightings.new([Reading(A, -50, 2412, 0)], times[-1] + 3, times[-1] + 3)


def test_a_sweep_stays_whole_although_one_level_is_unchanged():
    sightings, old = wpa.Sightings(), Reading(C, -80, 2412, 9)
    sightings.new([Reading(A, -50, 2412, 0), Reading(B, -60, 2412, 0), old], 10, 10)
    second = sightings.new([Reading(A, -51, 2412, 0), Reading(B, -60, 2412, 0), old], 10.5, 10.5)
    assert [reading.bssid for reading in second] == [A, B]


def test_wpa_says_when_the_supplicant_hangs(listener, stand_in):
    stand_in("wpa_cli", "print('BSS command timed out.')")
    assert "does not answer" in listener("wpa").run(told="wpa_cli").feed.problem


def test_wpa_pages_through_a_long_list_and_starts_no_sweep(listener, stand_in):
    calls = stand_in(
        "wpa_cli",
        """
        first = int(arguments.split("RANGE=")[1].split("-")[0])
        for n in range(first, min(first + 60, 150)):
            print(f"id={n}\\nbssid=00:00:5e:00:53:{n:02x}\\nlevel=-50\\nage={n % 2 * 90}")
            print("####" if n == 149 else "====")
        """,
    )
    (scan, *_) = listener("wpa", interface="wlan7").run(scans=1).scans
    assert len(scan.bssids) == 75
    assert calls()[:3] == [f"-i wlan7 bss RANGE={n}- MASK=0x20287" for n in (0, 60, 120)]
    assert not any("scan" in call for call in calls())


def test_wpa_sweeps_if_asked_to(listener, stand_in):
    calls = stand_in("wpa_cli", f"print('OK' if 'scan' in arguments else {WPA!r} * (call > 2))")
    listener("wpa", interface="wlan7", sweep=True, channels="1,6", interval=0).run(scans=1)
    assert calls()[1] == "-i wlan7 scan TYPE=ONLY only_new=1 freq=2412,2437"


@pytest.mark.parametrize(
    ("error", "remedy"), [("Permission denied", "netdev"), ("No such file", "ctrl_interface")]
)
def test_wpas_failures_name_their_remedies(listener, stand_in, error, remedy):
    printed = f"Failed to connect to non-global ctrl_ifname: wlan0  error: {error}"
    stand_in("wpa_cli", f"sys.exit({printed!r})")
    assert remedy in listener("wpa").run(told="wpa_cli").feed.problem


def test_iw_ranges_the_responders_before_and_after_a_sweep(listener, stand_in, tmp_path):
    stand_in(
        "iw",
        f"""
        if "scan" in arguments:
            sys.exit(print({SCAN!r}))
        open({str(tmp_path / "asked")!r}, "w").write(open(sys.argv[-1]).read())
        print({FTM!r}.replace("-250", str(1000 * call)))
        """,
    )
    scans = listener("iw", ranges=True, interval=0.5).run(scans=2).scans
    assert [scan.ranges[A] for scan in scans[:2]] == [2, (3 + 5) / 2]
    assert (tmp_path / "asked").read_text().splitlines() == [
        f"{A} bw=20 cf=2412 cf1=2412 asap",
        f"{B} bw=80 cf=5180 cf1=5210 asap",
    ]


def test_a_radio_that_cannot_range_goes_on_with_levels(listener, stand_in):
    refusal = "command failed: Operation not supported (-95)"
    stand_in("iw", f"print({SCAN!r}) if 'scan' in arguments else sys.exit({refusal!r})")
    bridge = listener("iw", ranges=True, interval=0).run(scans=2)
    assert [len(scan.bssids) for scan in bridge.scans[:2]] == [3, 3]
    assert ["cannot measure" in line for line in bridge.told] == [True]
