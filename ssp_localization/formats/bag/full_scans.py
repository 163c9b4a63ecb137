"""A bag holds a scan on TOPIC, or with ranges and transmitters on TOPIC/full.

Older bags hold each scan on both.
"""

from ssp_localization.core.scan import FULL, Scan
from ssp_localization.formats.bag import types
from ssp_localization.formats.bag.folder import Bag
from ssp_localization.formats.messages import seconds


def scan_topics(bag: Bag, topic: str) -> list[str]:
    """Those of TOPIC and TOPIC/full that the bag has."""
    return [name for name in (topic, topic + FULL) if bag.types.get(name) in types.SCANS]


def each_once(scans: list[tuple[str, Scan]]) -> list[Scan]:
    """Of scans with their topics, drop those that TOPIC/full has too."""
    in_full = {(scan.device, scan.stamp) for topic, scan in scans if topic.endswith(FULL)}
    return [
        scan
        for topic, scan in scans
        if topic.endswith(FULL) or (scan.device, scan.stamp) not in in_full
    ]


def holds_twice(bag: Bag, topic: str) -> bool:
    """Whether any scan is on both TOPIC and TOPIC/full."""
    first_topic: dict[tuple[str, float], str] = {}
    return any(
        first_topic.setdefault((message.device, seconds(message.header.stamp)), name) != name
        for name, message in bag.messages(scan_topics(bag, topic))
    )
