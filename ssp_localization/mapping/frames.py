"""Whether two radio maps of one building share their frame."""

import math

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.core.scan import UNHEARD_DBM, RssiScan
from ssp_localization.mapping.align import Offset, find_offset
from ssp_localization.models.levels import level_table
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.tracking.localizer import Localizer

TRIED = 400  # positions of the old map that are looked for in the new one
NOTICEABLE = 0.5  # m by which a floor plan may be off unnoticed
# A true change of frame leaves at most this share of the error. Moved access points leave more.
EXPLAINS = 0.75


def frame_change(old: RadioMap, new: RadioMap) -> Offset | None:
    """The motion from the old map's frame to the new one's; None if they are the same.

    The scans that the old map expects at its positions are located on the new one. Raises if the
    two have too little in common to tell.
    """
    model, localizer = old.model, Localizer(new)
    if np.array_equal(model.positions, new.model.positions):
        return None
    rows = np.arange(0, len(model.positions), math.ceil(len(model.positions) / TRIED))
    bssids, located = np.array(model.bssids, object), []
    for heard in level_table(model)[rows]:
        localizer.reset()
        scan = RssiScan(0.0, tuple(bssids[heard.indices]), heard.data.astype(float) + UNHEARD_DBM)
        pose = localizer.update(scan).pose
        located.append(pose[:2] if pose else (math.nan, math.nan))
    offset = find_offset(model.positions[rows], np.array(located))
    if offset is None or (deviation := offset.deviation(model.positions)) == math.inf:
        raise SspError("the old and the new map have too little in common to compare their frames")
    is_clear = (
        offset.distance > max(NOTICEABLE, 2 * deviation) and offset.after < EXPLAINS * offset.before
    )
    return offset if is_clear else None
