"""CSI straight from the driver, with the card in this computer."""

from __future__ import annotations

import asyncio
import errno
import socket
import struct

from ssp_localization.core.errors import SspError
from ssp_localization.sources.csitool.decoder import IntelDecoder
from ssp_localization.sources.errors import SetupError
from ssp_localization.sources.feed import Feed
from ssp_localization.sources.stream import GATHER, Stream

BATCH = 256  # datagrams decoded together at most

_CONNECTOR, _SOL_NETLINK, _ADD_MEMBERSHIP = 11, 270, 1
_HEADERS = struct.Struct("=32xH2x")  # netlink's and the connector's, with the record's length


def record(datagram: bytes) -> bytes:
    """The record in a datagram, as a log would hold it."""
    if len(datagram) > _HEADERS.size:
        (length,) = _HEADERS.unpack_from(datagram)
        if 0 < length <= len(datagram) - _HEADERS.size:  # padding may follow
            return length.to_bytes(2, "big") + datagram[_HEADERS.size :][:length]
    raise SspError("netlink: a datagram holds no csitool record; check netlink_group")


async def listen(feed: Feed) -> None:
    with connect(feed.settings.netlink_group) as kernel:
        kernel.setblocking(False)
        stream = Stream(feed, IntelDecoder())
        while True:
            stream.put(_waiting_records(kernel, feed))
            await asyncio.sleep(GATHER)


def connect(group: int) -> socket.socket:
    kernel = None
    try:
        kernel = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _CONNECTOR)
        kernel.bind((0, 0))
        kernel.setsockopt(_SOL_NETLINK, _ADD_MEMBERSHIP, group)
    except OSError as error:
        if kernel:
            kernel.close()
        raise SetupError(
            f"netlink: {error.strerror}; it needs csitool's driver in this computer and "
            "root's permission; otherwise send the CSI over TCP"
        ) from error
    return kernel


def _waiting_records(kernel: socket.socket, feed: Feed) -> bytes:
    records = []
    for _ in range(BATCH):
        try:
            records.append(record(kernel.recv(1 << 16)))
        except SspError as error:
            feed.report(str(error))
        except BlockingIOError:
            break
        except OSError as error:
            if error.errno != errno.ENOBUFS:
                raise
            feed.report("the kernel dropped CSI packets; send fewer per second")
    return b"".join(records)
