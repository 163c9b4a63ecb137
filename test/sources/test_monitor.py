"""Beacons from captures, and from stand-ins for tcpdump and iw."""

import contextlib
import itertools
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.captures import AD_HOC, DATA, PROBE_REQUEST, PROBE_RESPONSE, frame, pcap, pcapng
from ssp_localization.cli.main import main
from ssp_localization.core.errors import SspError
from ssp_localization.formats.recordings import read_recording
from ssp_localization.sources.monitor.frames import BeaconDecoder

A, B, C, CLIENT = (f"00:00:5e:00:53:0{digit}" for digit in "abcd")
T = 1_700_000_000.0
FRAMES = [
    (T, frame(A, -50)),
    (T + 0.1, frame(B, -70, 5180, PROBE_RESPONSE)),
    (T + 0.4, frame(A, -53)),
    (T + 1.2, frame(A, -60)),
    (T + 7.5, frame(A, -60)),
]
FORMATS = pytest.mark.parametrize("write", [pcap, pcapng])


@pytest.fixture
def read(tmp_path):
    def read_bytes(data):
        (tmp_path / "beacons.pcap").write_bytes(data)
        return read_recording(tmp_path / "beacons.pcap")

    return read_bytes


def levels(recording):
    return [dict(zip(scan.bssids, scan.rssi.tolist(), strict=True)) for scan in recording.scans]


@FORMATS
def test_each_second_is_averaged_and_stamped_by_hand(read, write):
    recording = read(write(FRAMES))
    assert levels(recording) == [{A: -51.5, B: -70}, {A: -60}, {A: -60}]
    assert recording.stamps - T == pytest.approx([0.15, 1.2, 7.5], abs=1e-5)
    assert (recording.scans[0].frequency.tolist(), recording.notes) == ([2412, 5180], ())


def test_the_command_prints_the_captures_own_times_and_no_names(tmp_path, capsys):
    (tmp_path / "capture").write_bytes(pcap(FRAMES))
    assert main(["scan", "monitor", "--file", str(tmp_path / "capture"), "--deny", B]) == 0
    output = capsys.readouterr().out
    stamps = [json.loads(line)["stamp"] - T for line in output.splitlines()]
    assert stamps == pytest.approx([0.2, 1.2, 7.5], abs=1e-5)
    assert ("secret" in output, B in output) == (False, False)


@pytest.mark.parametrize(
    "other",
    [
        frame(CLIENT, -40, kind=PROBE_REQUEST),
        frame(B, -40, kind=DATA, sender=CLIENT),
        frame(B, -40, sender=CLIENT),
        frame(CLIENT, -40, capability=AD_HOC),
        frame(CLIENT, -40, kind=PROBE_RESPONSE, capability=0),
        frame(B, -40, flags=0x40),
        frame(B, None),
        frame(B, 0),
        frame(B, -40)[:50],
        b"",
    ],
    ids=range(10),
)
def test_only_sound_beacons_of_access_points_count(read, other):
    assert levels(read(pcap([(T, frame(A, -50)), (T, other)]))) == [{A: -50}]


def test_an_access_point_counts_on_its_own_channel_alone(read):
    (scan,) = read(pcap([(T, frame(A, -75, 2417)), (T, frame(A, -50, 2412))])).scans
    assert scan.readings()[0][:3] == (A, -50, 2412)


def test_a_clock_that_is_set_back_starts_a_new_scan(read):
    frames = [(T + time, frame(A, -50 - n)) for n, time in enumerate([0, 1.1, 0.99, -60])]
    assert levels(read(pcap(frames))) == [{A: -50}, {A: -51.5}, {A: -53}]


@FORMATS
@given(cuts=st.lists(st.integers(0, 1200), max_size=8))
def test_a_stream_may_be_cut_anywhere(write, cuts):
    data, decoder = write(FRAMES), BeaconDecoder()
    pieces = (data[a:b] for a, b in itertools.pairwise([0, *sorted(cuts), None]))
    found = [beacon.rssi for piece in pieces for beacon in decoder.feed(piece)]
    assert (found, decoder.capture.rest) == ([-50, -70, -53, -60, -60], b"")


@FORMATS
@pytest.mark.parametrize("lost", [30, 100, 180])
def test_a_capture_that_is_cut_off_gives_its_whole_frames(read, write, lost):
    recording = read(write(FRAMES)[:-lost])
    assert (len(recording), "cut off" in recording.notes[0]) == (2, True)


def test_damage_ends_a_capture_with_a_note(read):
    recording = read(pcap(FRAMES) + b"\xff" * 99)
    assert (len(recording), "damaged after beacon 5" in recording.notes[0]) == (3, True)


@FORMATS
@given(st.lists(st.tuples(st.integers(0, 500), st.binary(min_size=1, max_size=3)), max_size=5))
def test_any_damage_gives_beacons_or_our_error(write, edits):
    data = bytearray(write(FRAMES))
    for place, replacement in edits:
        data[place : place + len(replacement)] = replacement
    with contextlib.suppress(SspError):
        assert all(math.isfinite(beacon.stamp) for beacon in BeaconDecoder().feed(bytes(data)))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (pcap([]), "empty"),
        (pcapng([]), "empty"),
        (b"time,x,y\n" * 9, "no pcap"),
        (pcap(FRAMES, link_type=105), "no radiotap headers"),
        (pcapng([], link_type=1), "no radiotap headers"),
        (pcap([(T, frame(A, None))]), "no level in dBm"),
        (pcap([(T, frame(A, -50, kind=DATA))]), "none of its frames"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_useless_capture_is_refused_by_cause(read, data, cause):
    with pytest.raises(SspError, match=f"beacons.pcap: .*{cause}"):
        read(data)


@pytest.fixture
def air(stand_in, tmp_path):
    """Stand-ins for a radio that hears A on channel 1, B and C on 36, and B faintly on 40."""
    tuned = tmp_path / "tuned"
    tuned.touch()
    heard = {2412: [(A, -50)], 5180: [(B, -60), (C, -70)], 5200: [(B, -90)]}
    records = {
        str(mhz): pcap((T, frame(*each, mhz)) for each in senders)[24:]
        for mhz, senders in heard.items()
    }
    stand_in(
        "tcpdump",
        f"""
        os.write(1, {pcap([])!r})
        while True:
            os.write(1, {records!r}.get(open({str(tuned)!r}).read(), b""))
            time.sleep(0.01)
        """,
    )
    return stand_in(
        "iw",
        f"""
        if arguments == "dev":
            print("phy#1\\n\\tInterface wlan0\\n\\t\\ttype managed")
            print("phy#0\\n\\tInterface wlan1\\n\\t\\ttype monitor")
        elif arguments == "phy#0 info":
            for line in ("2412 MHz [1]", "2484 MHz [14] (disabled)", "5180.0 MHz [36] (no IR)",
                         "5200 MHz [40]", "5220 MHz [44]"):
                print("\\t\\t\\t*", line)
        else:
            open({str(tuned)!r}, "w").write(sys.argv[-1])
        """,
    )


def test_it_hops_over_the_given_channels(listener, air):
    scan = listener("monitor", channels="1,36", interval=0.4).run(scans=2).scans[1]
    assert (scan.device, sorted(scan.bssids)) == ("wlan1", [A, B, C])
    assert air()[1:4] == [f"dev wlan1 set freq {mhz}" for mhz in (2412, 5180, 2412)]


def test_it_finds_the_busiest_channels(listener, air, monkeypatch):
    monkeypatch.setattr("ssp_localization.sources.monitor.source.MAX_CHANNELS", 1)
    monitor = listener("monitor", interval=0).run(scans=2)
    assert "the busiest channels are 5180;" in monitor.told[1]
    assert [call[-4:] for call in air()[2:]] == ["2412", "5180", "5200", "5220", "5180"]


def test_it_never_tunes_a_radio_that_may_carry_the_link(listener, air):
    listener("monitor", interface="wlan0").run(told="wlan0 is not in monitor mode")
    assert set(air()) == {"dev"}


def test_a_lack_of_permission_names_the_remedy(listener, air, stand_in):
    stand_in("tcpdump", "sys.exit('tcpdump: wlan1: socket: Operation not permitted')")
    assert "cap_net_raw" in listener("monitor", channels="1").run(told="tcpdump").feed.problem
