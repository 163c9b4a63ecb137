"""Scans on topics. Those with ranges or named transmitters use TOPIC/full, the others TOPIC."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ssp_localization.core.scan import FULL, Scan
from ssp_localization.ros.convert import full_scan_type, scan_from_message, scan_message, scan_topic
from ssp_localization.ros.diagnostics import Input
from ssp_localization.ros.node import RELIABLE, SspNode
from ssp_localization.sources.recent import Recent


class ScanPublisher:
    def __init__(self, node: SspNode[Any], kind: str) -> None:
        self._plain = node.create_publisher(*scan_topic(kind), RELIABLE)
        self.topic: str = self._plain.topic_name
        self._full = node.create_publisher(full_scan_type(kind), self.topic + FULL, RELIABLE)

    @property
    def has_subscribers(self) -> bool:
        return any(each.get_subscription_count() for each in (self._plain, self._full))

    def publish(self, scan: Scan, frame: str) -> None:
        publisher = self._full if scan.needs_full_message else self._plain
        if publisher.get_subscription_count():
            publisher.publish(scan_message(scan, frame, scan.needs_full_message))


def listen_to_scans(node: SspNode[Any], kind: str, callback: Callable[[Scan], None]) -> Input:
    """`callback` gets each scan once, although older bags hold it on both topics."""
    plain_type, topic = scan_topic(kind)
    watched = Input(node, topic, RELIABLE)
    arrived_in_full: Recent[tuple[str, int, int], bool] = Recent(4 * RELIABLE.depth)

    def receive(message: Any, full: bool) -> None:
        identity = message.device, message.header.stamp.sec, message.header.stamp.nanosec
        if arrived_in_full.pop(identity, full) == full:
            arrived_in_full[identity] = full
            watched.note(message)
            callback(scan_from_message(message))

    # The resolved name lets one remapping move both topics. The first subscription is served first.
    node.listen(full_scan_type(kind), watched.topic + FULL, partial(receive, full=True))
    node.listen(plain_type, topic, partial(receive, full=False))
    return watched
