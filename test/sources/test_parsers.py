import contextlib
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ssp_localization.core.errors import SspError
from ssp_localization.sources import adb, http, iw, nmcli
from ssp_localization.sources.freshness import Freshness
from ssp_localization.sources.phones import Phones
from ssp_localization.sources.settings import SourceSettings

A, B, C, D = (f"00:00:5e:00:53:0{digit}" for digit in "abcd")
NAN = math.nan

IW = f"""\
BSS {A}(on wlp2s0) -- associated
\tlast seen: 500.000s [boottime]
\tfreq: 2437.0
\tsignal: -57.50 dBm
\tlast seen: 250 ms ago
\tSSID: signal: -1.00 dBm
\tBSS Load:
\t\t * station count: 1
BSS {B} (on wlp2s0)
\tlast seen: 498.250s [boottime]
\tfreq: 5180
\tsignal: -80.00 dBm
BSS {C}(on wlp2s0)
\tsignal: 60/100
\tlast seen: 0 ms ago
"""
ADB = f"""\
    BSSID              Frequency      RSSI           Age(sec)     SSID          Flags
  {A}       2412        -61              2.401    flat 3.14 x   [WPA2-PSK-CCMP][ESS]
  {B}       5180    -79(0:-80/1: -8)     0,500                  [ESS]
  {C}       5955    -90(0:-90)         >1000.0    far           [ESS]
  {D}       2462        -70            ___?___    1.5           [ESS]
"""
NMCLI = "00\\:00\\:5E\\:00\\:53\\:0A:2412 MHz:100\n00\\:00\\:5E\\:00\\:53\\:0B:5180 MHz:45\n"
FIND3 = json.dumps({"f": "x", "d": "pixel", "t": 1, "s": {"wifi": {A: -50}, "bluetooth": {B: -9}}})
TERMUX = json.dumps(
    [
        {"bssid": A, "frequency_mhz": 2412, "rssi": -50, "ssid": "home", "timestamp": 90_000_000},
        {"bssid": B, "frequency_mhz": 5180, "rssi": -70, "ssid": "", "timestamp": 88_500_000},
    ]
)
SAMPLES = [(iw, IW), (adb, ADB), (nmcli, NMCLI), (http, FIND3), (http, TERMUX)]


def check(sweeps, device, readings):
    (sweep,) = sweeps
    assert sweep.device == device
    np.testing.assert_equal([tuple(reading) for reading in sweep.readings], readings)


def test_iw():
    check(iw.parse(IW), "wlp2s0", [(A, -57.5, 2437, 0.25), (B, -80, 5180, 2), (C, NAN, NAN, 0)])


def test_adb():
    expected = [(A, -61, 2412, 2.401), (B, -79, 5180, 0.5), (C, -90, 5955, 1000)]
    check(adb.parse(ADB), "adb", [*expected, (D, -70, 2462, NAN)])


def test_adb_reads_past_a_makers_extra_column():
    check(adb.parse(f"  {A}  2412  -61  8  1.250  net  [ESS]"), "adb", [(A, -61, 2412, 1.25)])


def test_adb_keeps_saved_lists_apart():
    assert [len(s.readings) for s in adb.parse(f"{ADB}No scan results\n{ADB}")] == [4, 0, 4]


def test_nmcli():
    check(nmcli.parse(NMCLI), "nmcli", [(A.upper(), -40, 2412, NAN), (B.upper(), -73, 5180, NAN)])


@pytest.mark.parametrize(
    "line",
    [
        "45:{}",
        "a\\:b\\\\:{}:45:2437 MHz",
        "{}:45:6:2437 MHz",
        " :{}:77:Infra:6:54 Mbit/s:45:**:WPA2",
    ],
)
def test_nmcli_finds_the_signal_among_other_fields(line):
    (sweep,) = nmcli.parse(line.format(A.replace(":", "\\:")))
    assert sweep.readings[0][:2] == (A, -73)


@pytest.mark.parametrize(
    ("line", "level", "frequency"),
    [
        ("{}:2412 МГц:70", -58, 2412),
        ("{}:5180\u00a0MHz:1170 Mo/s:70", -58, 5180),
        (" :{}:lab:Infra:36:540 Mb/s:55:▂▄__:WPA2", -67, NAN),
        ("*:{}:2412 MHz:80", -40, 2412),
        ("yes:{}:2412 MHz:45", -75, 2412),
    ],
)
def test_nmcli_in_other_languages_and_for_the_connected_access_point(line, level, frequency):
    check(nmcli.parse(line.format(A.replace(":", "\\:"))), "nmcli", [(A, level, frequency, NAN)])


def test_nmcli_refuses_the_bssids_that_it_invents_under_iwd():
    with pytest.raises(SspError, match="iwd"):
        nmcli.parse(r" :00\:01\:02\:00\:00\:07:2417 MHz:70")


def test_nmcli_does_not_guess_between_two_numbers():
    with pytest.raises(SspError, match=r"line 1 .*BSSID,FREQ,SIGNAL"):
        nmcli.parse(A.replace(":", "\\:") + ":6:45")


def test_find3():
    check(http.parse(FIND3), "pixel", [(A, -50, NAN, NAN)])


def test_termux():
    check(http.parse(TERMUX), "phone", [(A, -50, 2412, 0), (B, -70, 5180, 1.5)])


def termux_ages(phones, now, *sightings):
    post = [
        {"bssid": bssid, "rssi": -50, "timestamp": seconds * 1e6}
        for bssid, seconds in zip((A, B), sightings, strict=False)
    ]
    sweep = next(iter(phones.sweeps(post, "phone", now)), None)
    with contextlib.suppress(SspError):
        return sweep and Freshness(SourceSettings()).scan(sweep, now).age.round(1).tolist()


def test_only_an_advancing_termux_timestamp_proves_freshness():
    phones = Phones()
    assert termux_ages(phones, 0, 500, 499) is None  # the cache may be hours old
    assert termux_ages(phones, 1, 500, 499) is None
    assert termux_ages(phones, 2, 600, 499) == [0]
    assert termux_ages(phones, 6, 603, 602) == [1, 2]
    assert termux_ages(phones, 60, 610, 609) is None  # new, but long ago
    assert termux_ages(phones, 90, 20) is None  # rebooted
    assert termux_ages(phones, 99, 29) == [0]


def test_a_slow_termux_sweep_keeps_its_own_readings():
    phones = Phones()
    termux_ages(phones, 0, 100)
    termux_ages(phones, 7, 100)
    assert termux_ages(phones, 8, 108, 101) == [0, 7]


@pytest.mark.parametrize(
    ("source", "text", "cause"),
    [
        (iw, "scan aborted!\n", "aborted"),
        (iw, ADB, "not the output"),
        (adb, "error: device unauthorized.", "accept"),
        (adb, IW, "not the output"),
        (nmcli, "Error: NetworkManager is not running.", "start it"),
        (http, '{"API_ERROR": "Location needs to be enabled"}', "turn on Location"),
        (http, '{"s": {"wifi": {"home": -50}}}', "not named by a BSSID"),
        (http, FIND3.replace("-50", "NaN"), "finite"),
        (http, FIND3.replace("-50", "9" * 400), "finite"),
        (http, FIND3.replace("pixel", "\\u0000"), "printable"),
        (http, "[" * 100_000, "not JSON"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_output_is_refused_by_cause(source, text, cause):
    with pytest.raises(SspError, match=cause):
        source.parse(text)


def scans_or_our_error(source, text):
    with contextlib.suppress(SspError):
        for sweep in source.parse(text):
            scan = Freshness(SourceSettings()).scan(sweep, 0.0)
            assert all(len(bssid) == 17 for bssid in scan.bssids)
            try:
                scan.check()
            except SspError as error:
                pytest.fail(str(error))


@pytest.mark.parametrize(("source", "sample"), SAMPLES, ids=range(len(SAMPLES)))
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.text(max_size=6))))
def test_damaged_output_gives_sound_scans_or_our_error(source, sample, edits):
    for share, length, replacement in edits:
        start = int(share * len(sample))
        sample = sample[:start] + replacement + sample[start + length :]
        scans_or_our_error(source, sample)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just(A),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["s", "wifi", A]), inner),
    max_leaves=5,
)
ENTRY = st.fixed_dictionaries(
    {"bssid": st.just(A) | VALUES, "rssi": st.just(-50) | VALUES, "timestamp": VALUES},
    optional={"frequency_mhz": VALUES},
)


@given(VALUES | st.lists(ENTRY) | st.fixed_dictionaries({"d": VALUES, "s": VALUES}))
def test_any_json_gives_sound_scans_or_our_error(post):
    scans_or_our_error(http, json.dumps(post))
