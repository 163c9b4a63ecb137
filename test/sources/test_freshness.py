import math

import pytest

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import Reading
from ssp_localization.sources.freshness import Freshness, StaleError, Sweep
from ssp_localization.sources.receivers import receivers
from ssp_localization.sources.settings import SourceSettings

A, B, C = "00:00:5e:00:53:0a", "00:00:5e:00:53:0b", "02:00:00:00:00:0c"
READINGS = [
    Reading(A.upper(), -50, 2412, 1.0),
    Reading(B, -60, 5180, 3.0),
    Reading(C, -70, 2437, 7),
]


def scan(readings=READINGS, duration=0.0, **settings):
    return Freshness(SourceSettings(**settings)).scan(Sweep(readings, "radio", duration), 100.0)


def test_old_readings_go_and_the_stamp_is_the_mean_sighting():
    assert (scan().bssids, scan().stamp) == ((A, B), 98.0)
    assert scan(max_age=2).bssids == (A,)


def test_a_slow_sweep_keeps_its_own_readings():
    assert scan(duration=7.5).bssids == (A, B, C)


def test_without_ages_the_stamp_is_the_middle_of_the_sweep():
    assert scan([Reading(A, -50)], duration=3).stamp == 98.5


def test_readings_that_prove_nothing_go():
    doubtful = [Reading(B, -50), Reading(B, 0, age=0), Reading(C, math.nan, age=0)]
    assert scan([READINGS[0], *doubtful]).bssids == (A,)


@pytest.mark.parametrize(("age", "repeats"), [(math.nan, True), (2.5, True), (0.5, False)])
def test_unchanged_levels_repeat_the_cache_unless_sighted_anew(age, repeats):
    freshness = Freshness(SourceSettings())
    freshness.scan(Sweep([Reading(A, -50, age=0.5), Reading(B, -60, age=0.5)], "one"), 0.0)
    again = [Reading(A, -50, age=age)]
    assert freshness.scan(Sweep(again, "another"), 2.0).device == "another"
    if repeats:
        with pytest.raises(StaleError):
            freshness.scan(Sweep(again, "one"), 2.0)
    else:
        assert freshness.scan(Sweep(again, "one"), 2.0).stamp == 1.5


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"allow": ("00-00-5E-00-53-0B",)}, (B,)),
        ({"deny": ("02:*",)}, (A, B)),
        ({"allow": ("00:00:5e:*",), "deny": ("00005e00530a",)}, (B,)),
        ({"channels": "6, 36"}, (B, C)),
        ({"channels": "2412"}, (A,)),
    ],
)
def test_selection(settings, kept):
    assert scan(max_age=10, **settings).bssids == kept


def test_a_selection_that_leaves_nothing_says_so():
    with pytest.raises(SspError, match="filtered out"):
        scan(deny=("*",))


@pytest.mark.parametrize(
    ("source", "settings", "cause"),
    [
        ("http", {"address": "0.0.0.0"}, "token_file"),
        ("http", {"address": "::"}, "token_file"),
        ("http", {"token_file": "absent"}, "cannot read token_file"),
        ("nexmon", {"address": "0.0.0.0"}, "set peers"),
        ("atheros", {}, "set file"),
        ("http", {"address": ""}, "address"),
        ("csitool", {"address": "192.0.2.1"}, "set peers"),
        ("csitool", {"peers": ("laptop",)}, "peers"),
        ("csitool", {"follow": True}, "file"),
        ("iw", {"interface": "--help"}, "interface"),
        ("iw,iw", {}, "listed twice"),
        ("iw,wpa", {"file": "saved"}, "one source"),
        ("iw,http", {"address": "0.0.0.0"}, "token_file"),
        ("http:wlan0", {}, "no choice of device"),
        ("iw:--help", {}, "interface"),
        ("iw", {"channels": "1,20"}, "'20'"),
        ("iw", {"allow": ("office",)}, "no BSSID"),
    ],
)
def test_unsafe_or_mistaken_settings_are_refused(source, settings, cause):
    with pytest.raises(SspError, match=cause):
        receivers(source, SourceSettings(**settings))


@pytest.mark.parametrize("token", ["", "short", "my-HTTP-secret"])
def test_a_weak_token_is_refused(token, tmp_path):
    (tmp_path / "token").write_text(token)
    with pytest.raises(SspError, match=r"8 or more .* without 'http'"):
        receivers("http", SourceSettings(token_file=str(tmp_path / "token")))
