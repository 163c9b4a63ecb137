"""From captured 802.11 frames to access points' levels. Nothing else of a frame is kept."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ssp_localization.core.errors import SspError
from ssp_localization.sources.capture import DPKT, Capture
from ssp_localization.sources.errors import needing

with needing(DPKT):
    import dpkt
    from dpkt.compat import ntole
    from dpkt.ieee80211 import IEEE80211
    from dpkt.radiotap import Radiotap

_RADIOTAP = 127  # the link type of 802.11 frames with radiotap headers
_BEACON, _PROBE_RESPONSE = b"\x80", b"\x50"  # their first bytes: version, type and subtype
_BAD_CHECKSUM = 0x40  # among radiotap's flags


class Beacon(NamedTuple):
    """One beacon or probe response."""

    stamp: float  # s since 1970
    bssid: str
    rssi: int  # dBm
    frequency: int  # MHz that the receiver was tuned to; 0 if unknown


class BeaconDecoder:
    """Turns a capture's bytes, cut anywhere, into beacons."""

    def __init__(self) -> None:
        self.capture = Capture()
        self._frames = self._without_level = 0

    def feed(self, data: bytes) -> Iterator[Beacon]:
        for stamp, frame in self.capture.feed(data):
            if self.capture.link_type != _RADIOTAP:
                break
            self._frames += 1
            if beacon := self._beacon(stamp, frame):
                yield beacon
        if self.capture.link_type not in (None, _RADIOTAP):
            raise SspError(
                f"its frames have no radiotap headers (link type {self.capture.link_type}), so "
                "they carry no levels; capture with tcpdump on an interface in monitor mode"
            )

    def why_none(self) -> str:
        """The reason, if it has given no beacon."""
        if not self._frames:
            return "the capture is empty, or cut off before its first frame"
        if self._without_level:
            return "its radiotap headers give no level in dBm; capture with another adapter"
        return "none of its frames is an access point's beacon or probe response"

    def _beacon(self, stamp: float, frame: bytes) -> Beacon | None:
        start = int.from_bytes(frame[2:4], "little")  # the radiotap header's length
        kind = frame[start : start + 1]
        if kind not in (_BEACON, _PROBE_RESPONSE):  # most frames, so dpkt is spared them
            return None
        try:
            radio = Radiotap(frame[:start])
            header = IEEE80211.MGMT_Frame(frame[start + IEEE80211.__hdr_len__ :])
            capability = IEEE80211.Capability(ntole(IEEE80211.Beacon(header.data).capability))
        except (dpkt.Error, IndexError):
            return None
        is_corrupt = radio.version or (radio.flags_present and radio.flags.val & _BAD_CHECKSUM)
        # Clients beacon in ad hoc networks, and phones answer probes when they use Wi-Fi Direct.
        is_client = capability.ibss or (kind == _PROBE_RESPONSE and not capability.ess)
        if is_corrupt or is_client or header.src != header.bssid:
            return None
        if not radio.ant_sig_present:
            self._without_level += 1
            return None
        channel = getattr(radio, "channel", None) or getattr(radio, "chanplus", None)
        frequency = channel.freq if channel else 0
        return Beacon(stamp, header.bssid.hex(":"), radio.ant_sig.db, frequency)
