"""Keeping a carrier's scans in the order of their stamps."""

import math

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import SAME_INSTANT
from ssp_localization.core.scan import Scan

LONGEST_DELAY = 10.0  # s by which one receiver's scans may trail another's


class StampOrder:
    """Each receiver's stamps must rise. Between receivers they may be a little out of order."""

    def __init__(self) -> None:
        self._latest: dict[str, float] = {}  # by device, of those that are not far behind
        self._newest = -math.inf
        self._refused = math.inf  # the stamp of the previous scan, if it came too late

    def is_next(self, scan: Scan) -> bool:
        return scan.stamp > self._limit(scan) + SAME_INSTANT

    def has_restarted(self, scan: Scan) -> bool:
        """Whether it follows on from a scan that came too late, which means a new clock."""
        return self._refused < scan.stamp < self._limit(scan)

    def accept(self, scan: Scan) -> None:
        """Raise unless it is next."""
        if not self.is_next(scan):
            self._refused, late = scan.stamp, self._limit(scan) - scan.stamp
            raise SspError(
                f"the stamp goes back by {late:g} s" if late > SAME_INSTANT else "the stamp repeats"
            )
        self._newest, self._refused = max(self._newest, scan.stamp), math.inf
        oldest = self._newest - LONGEST_DELAY
        self._latest = {device: stamp for device, stamp in self._latest.items() if stamp > oldest}
        self._latest[scan.device] = scan.stamp

    def _limit(self, scan: Scan) -> float:
        return self._latest.get(scan.device, self._newest - LONGEST_DELAY)
