"""The decoders of the Atheros, ESP32 and Nexmon logs, against slow encoders and csiread."""

import asyncio
import contextlib
import itertools
import socket
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.captures import pcapng
from ssp_localization import api
from ssp_localization.core.errors import SspError
from ssp_localization.sources.atheros import AtherosDecoder
from ssp_localization.sources.esp32.csi import LineDecoder
from ssp_localization.sources.logs import read_csi_scans, read_packets
from ssp_localization.sources.nexmon.pcap import PcapDecoder
from ssp_localization.sources.packets import Grouper

A, B = "00:00:5e:00:53:0a", "00:00:5e:00:53:0b"


def octets(address):
    return bytes.fromhex(address.replace(":", ""))


def random_csi(seed, *shape, top=512):
    real, imaginary = np.random.default_rng(seed).integers(-top, top, (2, *shape))
    return real + 1j * imaginary


def atheros(csi, microseconds=0, sender=A, order="<"):
    subcarriers, antennas, streams = csi.shape
    values = [csi[k, rx, tx] for k, tx, rx in np.ndindex(subcarriers, streams, antennas)]
    numbers = [int(part) & 1023 for value in values for part in (value.imag, value.real)]
    packed = sum(n << 10 * i for i, n in enumerate(numbers)).to_bytes(
        len(numbers) * 5 // 4, "little"
    )
    frame = bytes(10) + octets(sender) + bytes(20) if sender else b""
    fields = microseconds, len(packed), 2437, *csi.shape, 45, len(frame)
    body = struct.pack(order + "QHH4x4B3xH", *fields) + packed + frame
    return struct.pack(order + "H", len(body)) + body


def esp32(csi, microseconds=0, sender=A, dialect=24):
    numbers = [str(int(part)) for value in csi.ravel() for part in (value.imag, value.real)]
    head, size = f"CSI_DATA,7,{sender.upper()},-50,11", len(numbers)
    if dialect == 25:
        line = f"{head},{'0,' * 13}{microseconds},0,9,0,0,2.5,384,[{' '.join(numbers)} ]"
    else:
        before, after = ("0," * 13, "0,9,0") if dialect == 24 else ("0," * 4, "9,0")
        line = f'{head},{before}{microseconds},{after},{size},1,"[{",".join(numbers)}]"'
    return f"{line}\r\n".encode()


def datagram(values, sender=A, sequence=0, antenna=0, stream=0, primary=0):
    chanspec = {64: 2, 128: 3, 256: 4}[len(values)] << 11 | primary << 8 | 42
    fields = 0x1111, -50, 0x80, octets(sender), sequence, antenna | stream << 3, chanspec, 0x65
    parts = [int(part) for value in values for part in (value.real, value.imag)]
    return struct.pack(f"<HbB6s4H{len(parts)}h", *fields, *parts)


def pcap(payloads, order="<", link=1, nanoseconds=False):
    """A payload each millisecond."""
    data = struct.pack(order + "I16xI", 0xA1B23C4D if nanoseconds else 0xA1B2C3D4, link)
    for number, payload in enumerate(payloads):
        frame = bytes({1: 14, 113: 16}[link]) + b"\x45" + bytes(8) + b"\x11" + bytes(18) + payload
        ticks = number * (10**6 if nanoseconds else 1000)
        data += struct.pack(order + "4I", 1_700_000_000, ticks, len(frame), len(frame)) + frame
    return data


def decode(radio, *pieces):
    decoder = radio()
    batches = [*(batch for piece in pieces for batch in decoder.feed(piece)), *decoder.finish()]
    return [
        (round(b.stamps[row], 6), b.rssi[row], b.transmitters[row], b.matrix(row))
        for b in batches
        for row in range(len(b))
    ]


def atheros_log(order="<", flag=b""):
    first, second = random_csi(0, 56, 3, 2), random_csi(1, 114, 1, 1)
    log = flag + atheros(first, 2**32 - 400, A, order) + atheros(second, 600, "", order)
    return AtherosDecoder, log, [(0, -50, A, first), (0.001, -50, "", second)]


def esp32_log(dialect):
    first, second = random_csi(0, 64, 1, 1), random_csi(1, 128, 1, 1)
    cut = esp32(first, 0, B, dialect)[:150]
    log = b"\xff\x00ets Jun  8 2016\r\n\x1b[0;32mI (29) boot: [ok]\x1b[0m\r\ntype,id,CSI_DATA\r\n"
    log += esp32(first, 2**31 - 400, A, dialect) + cut + b"rst:0x1\r\n" + cut
    log += esp32(second, 600 - 2**31, B, dialect)
    return LineDecoder, log, [(0, -50, A, first), (0.001, -50, B, second)]


def nexmon_log(**options):
    first, second = random_csi(0, 64, 2, 2), random_csi(1, 128, 1, 1)
    places = itertools.product((0, 1), repeat=2)
    parts = [datagram(first[:, rx, tx], A, 5, 3 * rx, tx) for rx, tx in places]
    log = pcap([*parts, b"other traffic", *[datagram(second.ravel(), B)] * 2], **options)
    return PcapDecoder, log, [(0, -50, A, first), (0.005, -50, B, second), (0.006, -50, B, second)]


LOGS = {
    "atheros": atheros_log(),
    "atheros with a flag": atheros_log("<", b"\x00"),
    "atheros on a router": atheros_log(">", b"\xff"),
    **{f"esp32 with {fields} fields": esp32_log(fields) for fields in (14, 24, 25)},
    "nexmon": nexmon_log(),
    "nexmon otherwise": nexmon_log(order=">", link=113, nanoseconds=True),
}


@pytest.mark.parametrize("name", LOGS)
@given(cuts=st.lists(st.integers(0, 3000), max_size=6))
def test_a_log_cut_anywhere_gives_its_packets(name, cuts):
    radio, log, expected = LOGS[name]
    edges = [0, *sorted(cuts), None]
    np.testing.assert_equal(
        decode(radio, *(log[a:b] for a, b in itertools.pairwise(edges))), expected
    )


@pytest.mark.parametrize("name", LOGS)
def test_a_log_gives_its_packets_byte_by_byte_and_is_recognized(name, tmp_path):
    radio, log, expected = LOGS[name]
    np.testing.assert_equal(decode(radio, *(bytes([byte]) for byte in log)), expected)
    (tmp_path / "log").write_bytes(log)
    warnings = []
    scans = list(read_csi_scans(tmp_path / "log", 1, warnings.append))
    assert [scan.transmitter for scan in scans] == [row[2] for row in expected]
    assert [text.rpartition(": ")[2] for text in warnings] == (
        ["left out 2 damaged records"] if radio is LineDecoder else []
    )
    for scan in scans:  # -50 dBm over noise of -92
        assert np.square(scan.amplitude).sum(axis=2).mean() == pytest.approx(10**4.2, rel=1e-4)


@pytest.mark.parametrize("name", ["atheros", "esp32 with 24 fields", "nexmon"])
@given(st.lists(st.tuples(st.integers(0, 3000), st.binary(max_size=2)), max_size=5))
def test_damaged_logs_give_sound_scans_or_our_error(name, edits):
    radio, log, _ = LOGS[name]
    damaged = bytearray(log)
    for place, replacement in edits:
        for start in (place, place % 160):
            damaged[start : start + len(replacement) or None] = replacement or damaged[start + 1 :]
    decoder = radio()
    with contextlib.suppress(SspError), np.errstate(all="raise", under="ignore"):
        for packets in [*decoder.feed(bytes(damaged)), *decoder.finish()]:
            for scan in Grouper(1).add(packets):
                scan.check()


@pytest.mark.parametrize(
    "numbers", ["1,2,3", "1,-,3,4", "1,2-3,4,5", "1,E (9) wifi2", "1,2," * 40 + "1,2"]
)
def test_an_esp32_line_with_damaged_numbers_is_skipped(numbers):
    good = esp32(random_csi(0, 32))
    assert len(decode(LineDecoder, good.split(b"[")[0] + f'[{numbers}]"\n'.encode() + good)) == 1


@pytest.mark.parametrize(("width", "primary", "centre"), [(64, 0, 0), (128, 1, 32), (256, 1, -32)])
def test_nexmons_fingerprint_is_the_primary_channel(width, primary, centre, tmp_path):
    subcarriers = np.fft.fftfreq(width, 1 / width)
    values = np.exp(1j * (subcarriers - centre) / 100) * 10_000
    (tmp_path / "log").write_bytes(pcap([datagram(values, primary=primary)]))
    (scan,) = read_csi_scans(tmp_path / "log", 1)
    assert (100 * scan.phase.ravel()).round().tolist() == [*range(-26, 0), *range(1, 27)]


def test_the_antennas_of_a_bcm4366c0_keep_their_ratio():
    def floats(antenna, exponent):  # -1024 + 512j, times 2 ** exponent
        word = 1 << 29 | 1024 << 18 | 512 << 6 | exponent & 63
        return datagram(np.ones(64), antenna=antenna)[:16] + struct.pack(
            "<H64I", 0x6A, *[word] * 64
        )

    ((*_, csi),) = decode(PcapDecoder, pcap([floats(0, -9), floats(1, -11)]))
    assert csi[0].ravel().tolist() == [-1024 + 512j, -256 + 128j]


def test_status_words_do_not_drown_a_bcm4366c0s_values(tmp_path):
    words = [700 << 18 | -20 & 63] * 64
    words[28:31] = [2047 << 18 | 31] * 3
    (tmp_path / "log").write_bytes(
        pcap([datagram(np.ones(64))[:16] + struct.pack("<H64I", 0x6A, *words)])
    )
    (scan,) = read_csi_scans(tmp_path / "log", 1)
    assert scan.amplitude.ravel() == pytest.approx([10**2.1] * 52, rel=1e-4)


@pytest.mark.parametrize("dialect", [24, 25])
@pytest.mark.parametrize("secondary", [b"1", b"2"])
def test_an_esp32s_secondary_channel_leaves_the_fingerprint_alone(dialect, secondary, tmp_path):
    def line(subcarriers):
        values = np.array([(40 + k) * (0 < abs(k) <= 26) for k in subcarriers], complex)
        values[:2] = 99  # the invalid first word
        return esp32(values, dialect=dialect).split(b",")

    plain, wide = line([*range(32), *range(-32, 0)]), line(range(-32, 32))
    wide[17] = secondary
    (tmp_path / "log").write_bytes(b",".join(plain) + b",".join(wide))
    first, second = read_csi_scans(tmp_path / "log", 1)
    np.testing.assert_array_equal(first.amplitude, second.amplitude)


def test_an_esp32s_frames_of_any_length_share_a_fingerprint(tmp_path):
    (tmp_path / "log").write_bytes(esp32(random_csi(0, 64)) + esp32(random_csi(0, 192)))
    (scan,) = read_csi_scans(tmp_path / "log", 2)
    assert scan.amplitude.shape == (2, 62, 1)


@pytest.mark.parametrize(
    ("radio", "log", "cause"),
    [
        (PcapDecoder, b"\x0a\x0d\x0d\x0a" + bytes(30), "damaged"),
        (PcapDecoder, pcap([b"other"]), "dst port 5500"),
        (PcapDecoder, pcap([datagram(np.ones(64))[:99]]), "99 bytes"),
        (PcapDecoder, pcap([datagram(np.ones(64)).replace(b"\x65\x00", b"\x03\x00")]), "chip"),
        (PcapDecoder, pcap([]) + b"\xff" * 99, "damaged"),
        (AtherosDecoder, pcap([bytes(99)]), "no log of the Atheros"),
        (AtherosDecoder, atheros(np.ones((56, 1, 1))) + b"\x01" * 99, "byte 203"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_by_cause(radio, log, cause):
    with pytest.raises(SspError, match=cause):
        decode(radio, log)


@pytest.mark.parametrize("name", ["atheros.dat", "nexmon-43455c0.pcap", "nexmon-4366c0.pcap"])
def test_real_captures_match_csiread(data, name):
    csiread, path = pytest.importorskip("csiread"), data / "csi/captures" / name
    if name == "atheros.dat":
        oracle = csiread.Atheros(str(path), 3, 2, if_report=False)
    else:
        oracle = csiread.Nexmon(str(path), path.stem.partition("-")[2], 80, if_report=False)
    oracle.read()
    found = np.concatenate([packets.csi for packets in read_packets(path)])
    if name == "atheros.dat":  # csiread lets the stream change fastest, unlike the tool itself
        found = found.swapaxes(2, 3).reshape(oracle.csi.shape)
    np.testing.assert_array_equal(found.squeeze(), oracle.csi)


def test_a_table_of_logs_is_located_by_the_transmitter_that_tells_its_places_apart(tmp_path):
    """A sounds the same everywhere and sends the most. B's antennas differ from place to place."""
    same = np.full((56, 1, 1), 100)
    for x in range(3):
        telling = np.broadcast_to([[100], [20 + 150 * x]], (114, 2, 1))
        sent = [(same, A), (telling, B), (same, A)] * 20
        log = b"".join(atheros(csi, 10**4 * n, who) for n, (csi, who) in enumerate(sent))
        (tmp_path / f"{x}.dat").write_bytes(log)
    (tmp_path / "survey.csv").write_text("x,y,file\n0,0,0.dat\n1,0,1.dat\n2,0,2.dat\n")
    survey = api.read_recording(tmp_path / "survey.csv")
    model = api.fit(survey, "fila").model
    assert model.keys == ((A, 56, 1), (B, 114, 2))
    found = [model.log_likelihood(scan).argmax() for scan in survey.scans]
    assert found == survey.positions[:, 0].tolist()


def test_a_flood_of_mixed_bad_datagrams_does_not_flood_the_log(listener, port):
    async def flood():
        async with listener("nexmon", port=port, packets=1) as nexmon:
            await nexmon.hears("listening")
            with socket.socket(type=socket.SOCK_DGRAM) as firmware:
                for number in range(200):
                    whole = datagram(np.ones(64), sequence=number)
                    for data in (whole[: 20 + number], bytes(99), whole):
                        firmware.sendto(data, ("127.0.0.1", port))
                    await asyncio.sleep(0.001)
            await nexmon.until(lambda: len(nexmon.scans) == 200)
        return nexmon.told

    assert 3 <= len(asyncio.run(flood())) <= 11


def test_nexmon_in_pcapng(tmp_path):
    headers = bytes(14) + b"\x45" + bytes(8) + b"\x11" + bytes(18)
    frames = [(n / 10, headers + datagram(np.ones(64), sequence=n)) for n in range(3)]
    (tmp_path / "log").write_bytes(pcapng(frames, link_type=1))
    warnings = []
    scans = list(read_csi_scans(tmp_path / "log", 1, warnings.append))
    assert ([scan.stamp for scan in scans], warnings) == ([0, 0.1, 0.2], [])
