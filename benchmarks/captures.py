"""Made-up captures of Wi-Fi beacons, for the benchmarks and the tests. No library writes them."""

import struct
from collections.abc import Iterable, Iterator

import numpy as np

from ssp_localization.core.recording import Recording

BEACON, PROBE_RESPONSE, PROBE_REQUEST, DATA = 0x80, 0x50, 0x40, 0x08
ACCESS_POINT, AD_HOC = 1, 2  # capability bits
RADIOTAP = 127

Frames = Iterable[tuple[float, bytes]]


def frame(
    bssid: str,
    rssi: int | None,
    frequency: int = 2412,
    kind: int = BEACON,
    capability: int = ACCESS_POINT,
    sender: str = "",
    flags: int = 0,
) -> bytes:
    """With a radiotap header as Linux writes it for a radio with a level for each antenna."""
    present = 0xA000000F | (rssi is not None) << 5  # time, flags, rate, channel; level; one more
    fields = struct.pack("<II4xQBBHH", present, 0x820, 123456, flags, 2, frequency, 0xA0)
    fields += struct.pack("b", rssi) if rssi is not None else b""
    fields += struct.pack("bB", -20, 0)  # the first antenna's own level
    addresses = bytes.fromhex(f"ffffffffffff{sender or bssid}{bssid}".replace(":", ""))
    header = struct.pack("<H2x18s2xQHH", kind, addresses, 0, 100, capability)
    return struct.pack("<2xH", 4 + len(fields)) + fields + header + b"\x00\x06secret" + bytes(100)


def pcap(frames: Frames, link_type: int = RADIOTAP) -> bytes:
    records = (
        struct.pack("<4I", *divmod(round(stamp * 1e6), 10**6), len(data), len(data)) + data
        for stamp, data in frames
    )
    return struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, link_type) + b"".join(records)


def pcapng(frames: Frames, link_type: int = RADIOTAP) -> bytes:
    """With times in nanoseconds, and statistics at the end, as dumpcap writes it."""

    def block(kind: int, body: bytes) -> bytes:
        body += bytes(-len(body) % 4)
        length = struct.pack("<I", len(body) + 12)
        return struct.pack("<I", kind) + length + body + length

    def packet(stamp: float, data: bytes) -> bytes:
        ticks = divmod(round(stamp * 1e6) * 1000, 2**32)
        return block(6, struct.pack("<5I", 0, *ticks, len(data), len(data)) + data)

    section = block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
    interface = block(1, struct.pack("<H2xIHHB7x", link_type, 65535, 9, 1, 9))
    return section + interface + b"".join(packet(*each) for each in frames) + block(5, bytes(12))


def frames_of(recording: Recording, seed: int = 0) -> Iterator[tuple[float, bytes]]:
    """Three beacons for each reading, around its level and in the second around its scan."""
    rng = np.random.default_rng(seed)
    for scan in recording.scans:
        frames = []
        for bssid, rssi in zip(scan.bssids, scan.rssi.round().astype(int).tolist(), strict=True):
            spread = int(rng.integers(3))
            for level in (rssi - spread, rssi, rssi + spread):
                frames.append((scan.stamp + rng.uniform(-0.5, 0.5), frame(bssid, level)))
        yield from sorted(frames)
