"""An occupancy map of the surveyed ground, for a robot that has no laser map to plan on."""

import numpy as np
from scipy import ndimage

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.formats.occupancy import FREE, MAX_CELLS, OCCUPIED, OccupancyMap
from ssp_localization.models.radio_map import RadioMap

RESOLUTION = 0.1  # m
MARGIN = 0.8  # m: a small robot's radius, and the localizer's usual error twice over


def surveyed_ground(
    radio_map: RadioMap, floor: int | None = None, margin: float = MARGIN
) -> OccupancyMap:
    """Free within `margin` metres of a surveyed position. The rest is occupied, to be avoided."""
    model = radio_map.model
    floors = sorted(set(model.floors.tolist()))
    if floor is None and len(floors) == 1:
        floor = floors[0]
    if floor not in floors:
        numbers = ", ".join(map(str, floors))
        held = "no floors; name none" if floors == [NO_FLOOR] else f"the floors {numbers}; name one"
        raise SspError(f"the radio map has {held}")
    positions = model.positions[model.floors == floor]
    corner = np.floor(positions.min(axis=0) - margin - 1)
    width, height = np.ceil((positions.max(axis=0) + margin + 1 - corner) / RESOLUTION)
    if width * height > MAX_CELLS:
        raise SspError(f"the surveyed ground spans over {MAX_CELLS:,} cells of {RESOLUTION} m")
    unsurveyed = np.ones((int(height), int(width)), bool)
    columns, rows = ((positions - corner) / RESOLUTION).astype(int).T
    unsurveyed[rows, columns] = False
    is_free = RESOLUTION * ndimage.distance_transform_edt(unsurveyed) <= margin
    cells = np.where(is_free, FREE, OCCUPIED).astype(np.int8)
    return OccupancyMap(cells, RESOLUTION, Pose(float(corner[0]), float(corner[1]), 0.0))


def count_pieces(grid: OccupancyMap) -> int:
    """Of the free space, between which no path leads."""
    return ndimage.label(grid.cells == FREE)[1]
