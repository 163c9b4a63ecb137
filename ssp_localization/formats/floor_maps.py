"""How options and parameters name an occupancy map for each floor."""

import re
from collections.abc import Sequence
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR

FLOOR_PREFIX = r"\s*(-?\d+)\s*=\s*"


def maps_by_floor(entries: Sequence[str], name: str) -> dict[int, Path]:
    """From the entries `FLOOR=map.yaml` of the setting `name`. A single one needs no floor."""
    maps = {}
    for entry in entries:
        prefix = re.match(FLOOR_PREFIX, entry)
        floor, path = (int(prefix[1]), entry[prefix.end() :]) if prefix else (NO_FLOOR, entry)
        if floor in maps or (not prefix and len(entries) > 1):
            raise SspError(
                f"{name} takes one map for each floor, such as 2=second.yaml, and not {entry!r}"
            )
        maps[floor] = Path(path.strip()).expanduser().absolute()
    return maps
