"""The nexmon source: the firmware's UDP datagrams, or a capture of them."""

from __future__ import annotations

import asyncio
import socket
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.sources.contract import Source
from ssp_localization.sources.errors import binding
from ssp_localization.sources.feed import Feed
from ssp_localization.sources.logs import follow_log, play_log
from ssp_localization.sources.nexmon.datagrams import Joiner
from ssp_localization.sources.nexmon.pcap import PcapDecoder
from ssp_localization.sources.recent import Recent
from ssp_localization.sources.settings import SourceSettings
from ssp_localization.sources.stream import GATHER

PORT = 5500
BATCH = 1024  # datagrams decoded together at most
BUFFER = 4 << 20  # bytes asked of the kernel, for a burst
PAUSE = 0.05  # s without a datagram that end a frame
SILENCE = 5.0  # s
NO_CSI = (
    "no CSI is arriving, or too little to fill a scan; the firmware broadcasts it, so set address "
    "to 255.255.255.255 and peers to 10.10.10.10, and let it pass rp_filter with "
    "`sudo ip address add 10.10.10.1/24 dev wlan0`; then check nexutil's channel and filters"
)


async def listen(feed: Feed) -> None:
    with feed.expecting_scans(SILENCE, NO_CSI):
        await (follow_log(PcapDecoder, feed) if feed.settings.follow else _receive(feed))


async def _receive(feed: Feed) -> None:
    settings = feed.settings
    address, port = settings.address, settings.port or PORT
    senders: Recent[str, tuple[Joiner, float]] = Recent()  # each with its latest arrival
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with socket.socket(family, socket.SOCK_DGRAM) as udp:
        with binding(address, port):
            udp.bind((address, port))
        udp.setblocking(False)
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER)
        feed.tell(f"listening on {address} port {port}")
        while True:
            now = time.monotonic()
            for peer, datagrams in _waiting(udp).items():
                if not settings.admits_peer(peer):
                    feed.report(f"dropped datagrams from {peer}: it is not among peers")
                    continue
                joiner = senders[peer][0] if peer in senders else Joiner()
                senders[peer] = joiner, now
                _put(feed, joiner, peer, datagrams, now)
            for peer, (joiner, heard) in senders.items():
                for packets in joiner.flush() if now - heard > PAUSE else ():
                    feed.put_packets(packets, peer)
            await asyncio.sleep(GATHER)


def _waiting(udp: socket.socket) -> dict[str, list[bytes]]:
    by_peer = defaultdict(list)
    with suppress(BlockingIOError):
        for _ in range(BATCH):
            datagram, (peer, *_) = udp.recvfrom(2048)
            by_peer[peer].append(datagram)
    return by_peer


def _put(feed: Feed, joiner: Joiner, peer: str, datagrams: list[bytes], now: float) -> None:
    """The datagrams carry no time, so they are dated by their arrival."""
    sizes = np.array([len(datagram) for datagram in datagrams])
    stamps = now + 1e-6 * np.arange(-len(sizes), 0)

    def refuse(fault: str, count: int) -> None:
        feed.report(f"dropped datagrams from {peer}: {fault}")

    for packets in joiner.add(b"".join(datagrams), sizes.cumsum() - sizes, sizes, stamps, refuse):
        feed.put_packets(packets, peer)


def _check(settings: SourceSettings) -> None:
    if settings.exposed and not settings.peers:
        raise SspError(
            f"anyone who reaches {settings.address} could send CSI; "
            "set peers to 10.10.10.10, from which the firmware sends"
        )


SOURCE = Source(listen, partial(play_log, PcapDecoder), ("CSI",), _check, PcapDecoder)
