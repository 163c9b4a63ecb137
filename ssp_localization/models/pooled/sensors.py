"""The sensors whose readings an RSSI scan may hold. Each is mapped and scored on its own."""

from __future__ import annotations

import numpy as np

from ssp_localization.core.scan import BLUETOOTH, RssiScan
from ssp_localization.models.pooled.tuning import Tuning

RANGING, WIFI, BEACONS = "ranges", "Wi-Fi", "Bluetooth"
SENSORS = (WIFI, BEACONS, RANGING)  # the hardest to fool first: a few ranges fit somewhere
# For people: what each sensor's offset, and its distrusted transmitters, are called.
LABELS = {
    RANGING: ("range offset (m)", "distrusted responders"),
    WIFI: ("receiver offset (dB)", "distrusted access points"),
    BEACONS: ("Bluetooth offset (dB)", "distrusted beacons"),
}


def split(scan: RssiScan) -> dict[str, RssiScan]:
    """The scan's readings by sensor, as scans of their own. Ranges take the place of `rssi`.

    A sensor without readings is left out: it may be switched off, so its silence says nothing.
    """
    parts = {}
    if scan.ranges:
        metres = np.fromiter(scan.ranges.values(), float)
        parts[RANGING] = RssiScan(scan.stamp, tuple(scan.ranges), metres)
    if BLUETOOTH not in "".join(scan.bssids):
        return parts | ({WIFI: scan} if scan.bssids else {})
    names = np.array(scan.bssids, object)
    is_beacon = np.array([name.startswith(BLUETOOTH) for name in names])
    for sensor, own in ((WIFI, ~is_beacon), (BEACONS, is_beacon)):
        if own.any():
            parts[sensor] = RssiScan(scan.stamp, tuple(names[own]), scan.rssi[own])
    return parts


def tuning_for(sensor: str, tuning: Tuning) -> Tuning:
    return tuning.for_ranges() if sensor == RANGING else tuning
