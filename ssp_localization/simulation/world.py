"""Where a simulated robot can be: the built-in building, or any occupancy maps."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy import ndimage

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.formats.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from ssp_localization.simulation import building

COVERAGE = 8.0  # m from an access point to the furthest free place, as in the built-in building
MIN_ACCESS_POINTS, MAX_ACCESS_POINTS = 4, 100  # on a floor
WALL_STEP, WALL_REACH = 0.2, 40.0  # m between the points of a ray that look for walls; m along it


class World:
    """The built-in building: one floor without a number."""

    def __init__(self) -> None:
        self.access_points: Floats = building.ACCESS_POINTS  # [access point, (x, y)]
        self.access_point_floors: Ints = np.full(len(self.access_points), NO_FLOOR)

    @cached_property
    def maps(self) -> Mapping[int, OccupancyMap]:
        image = building.occupancy_image()[::-1]
        kinds = [image == building.FREE, image == building.OCCUPIED]
        cells = np.select(kinds, [FREE, OCCUPIED], UNKNOWN)
        origin = Pose(-building.MARGIN, -building.MARGIN, 0.0)
        return {NO_FLOOR: OccupancyMap(cells, building.RESOLUTION, origin)}

    def map_of(self, floor: int) -> OccupancyMap:
        if floor not in self.maps:
            numbers = ", ".join(str(number) for number in self.maps if number != NO_FLOOR)
            remedy = f"set floor to one of {numbers}" if numbers else "leave floor unset"
            raise SspError(f"the simulator has no such floor; {remedy}")
        return self.maps[floor]

    def walls_between(self, positions: Floats, floor: int) -> Ints:
        """[position, access point]: how many of the floor's walls the straight line crosses."""
        return building.walls_between(positions, self.access_points)

    def room_at(self, x: float, y: float) -> str:
        return building.room_at(x, y)


class MappedWorld(World):
    """A floor for each map, with access points spread evenly over its free space."""

    def __init__(self, maps: Mapping[int, OccupancyMap], seed: int) -> None:
        rng = np.random.default_rng([seed, 3])
        self.maps = maps
        placed = [_spread_access_points(grid, rng) for grid in maps.values()]
        self.access_points = np.vstack(placed)
        self.access_point_floors = np.repeat(list(maps), list(map(len, placed)))
        # Walls are thickened so that a ray's points cannot step over one.
        self._walls = {
            floor: ndimage.maximum_filter(grid.cells != FREE, int(WALL_STEP / grid.resolution) + 1)
            for floor, grid in maps.items()
        }

    def walls_between(self, positions: Floats, floor: int) -> Ints:
        grid, walls = self.maps[floor], self._walls[floor]
        along = np.arange(0, WALL_REACH, WALL_STEP)
        counts = np.zeros((len(positions), len(self.access_points)), int)
        for row, position in enumerate(positions):
            offsets = self.access_points - position
            shares = (along / np.hypot(*offsets.T).clip(WALL_STEP)[:, None]).clip(max=1)
            cells = np.rint(grid.to_cells(position + shares[..., None] * offsets[:, None]))
            rows, columns = cells.clip(0, np.subtract(walls.shape, 1)).astype(int).T
            in_wall = walls[rows, columns]  # [step, access point]
            counts[row] = (in_wall[1:] & ~in_wall[:-1]).sum(axis=0)
        return counts

    def room_at(self, x: float, y: float) -> str:
        return ""


def _spread_access_points(grid: OccupancyMap, rng: np.random.Generator) -> Floats:
    """Each goes to the free place that is furthest from those before it."""
    stride = max(round(0.5 / grid.resolution), 1)
    free = grid.to_world(stride * np.argwhere(grid.cells[::stride, ::stride] == FREE))
    if not len(free):
        raise SspError(f"{grid.image} has no free space")
    placed = [rng.choice(free)]
    distances = np.hypot(*(free - placed[0]).T)
    while len(placed) < (MAX_ACCESS_POINTS if distances.max() > COVERAGE else MIN_ACCESS_POINTS):
        placed.append(free[distances.argmax()])
        distances = np.minimum(distances, np.hypot(*(free - placed[-1]).T))
    return np.array(placed)
