"""Scans. A kind of scan is one subclass of `Scan`, and no other code asks which kind it holds."""

from ssp_localization.core.scan.access_points import (
    ADDRESS,
    BLUETOOTH,
    UNHEARD_DBM,
    AccessPoints,
    LinkKey,
    Readings,
    normalize_bssid,
)
from ssp_localization.core.scan.base import FULL, Reading, Scan, Table
from ssp_localization.core.scan.csi import MAX_LINKS, CsiScan, Link
from ssp_localization.core.scan.rssi import MAX_RANGE, MAX_READINGS, WEAKEST_DBM, RssiScan

KINDS: dict[str, type[Scan]] = {scan.kind: scan for scan in (RssiScan, CsiScan)}

__all__ = [
    "ADDRESS",
    "BLUETOOTH",
    "FULL",
    "KINDS",
    "MAX_LINKS",
    "MAX_RANGE",
    "MAX_READINGS",
    "UNHEARD_DBM",
    "WEAKEST_DBM",
    "AccessPoints",
    "CsiScan",
    "Link",
    "LinkKey",
    "Reading",
    "Readings",
    "RssiScan",
    "Scan",
    "Table",
    "normalize_bssid",
]
