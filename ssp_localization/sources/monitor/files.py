"""A finished capture, as sweeps on the capture's own clock."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import SAME_INSTANT
from ssp_localization.sources.averaging import SHORTEST_WINDOW, Window
from ssp_localization.sources.errors import file_error
from ssp_localization.sources.freshness import Sweep
from ssp_localization.sources.monitor.frames import Beacon, BeaconDecoder

CHUNK = 1 << 18  # bytes
DEVICE = "monitor"

Warn = Callable[[str], None]


def read_sweeps(path: Path, interval: float, warn: Warn) -> Iterator[tuple[float, Sweep]]:
    """A sweep for every `interval` seconds that has a beacon, after the time at which it ends."""
    interval = max(interval, SHORTEST_WINDOW)
    beacons = _beacons(path, warn)
    first = next(beacons)
    window, end = Window(first.stamp), first.stamp + interval
    window.add(*first)
    for beacon in beacons:
        # Frames may be a little out of order. A longer step back is a clock that was set.
        if not end - 2 * interval <= beacon.stamp < end - SAME_INSTANT:
            yield end, window.sweep(DEVICE, end)
            passed = math.floor((beacon.stamp + SAME_INSTANT - first.stamp) / interval)
            start = first.stamp + passed * interval
            window, end = Window(start), start + interval
        window.add(*beacon)
    yield end, window.sweep(DEVICE, end)


def _beacons(path: Path, warn: Warn) -> Iterator[Beacon]:
    """At least one. Damage ends the capture, since nothing marks where the next frame starts."""
    decoder, count = BeaconDecoder(), 0
    try:
        with path.open("rb") as file:
            while data := file.read(CHUNK):
                for beacon in decoder.feed(data):
                    count += 1
                    yield beacon
        if not count:
            raise SspError(decoder.why_none())
        if decoder.capture.rest:
            warn("the capture is cut off; its last frame was left out")
    except (OSError, SspError) as error:
        if not count:
            raise file_error(path, error) from error
        warn(f"{error} after beacon {count:,}; the rest was left out")
