"""Reference points in the reachable free space of an occupancy map, and a route through them."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.formats.occupancy import FREE, OccupancyMap
from ssp_localization.formats.waypoints import MAX_WAYPOINTS, Waypoints
from ssp_localization.survey.planning.roads import Roads, Territories, tiles
from ssp_localization.survey.planning.tour import Graph, short_tour
from ssp_localization.survey.settings import PlanSettings

MAX_ROAD_NODES = 2_000_000  # beyond this, driving distances are measured on a coarser grid
CLOSEST = 0.55  # spacings: the least distance between points
STOP_OVERHEAD = 3.0  # s to brake, settle and set off again


@dataclass(frozen=True, eq=False)
class Plan:
    waypoints: Waypoints
    route: Floats  # [step, (x, y)], m: the way through the waypoints
    reachable_area: float  # m^2 in which the robot's centre can be
    unreachable_area: float  # m^2 that are wide enough, but cut off
    settings: PlanSettings

    @property
    def length(self) -> float:
        return float(np.linalg.norm(np.diff(self.route, axis=0), axis=1).sum())

    @property
    def driving_time(self) -> float:
        return self.length / self.settings.speed

    @property
    def stopping_time(self) -> float:
        # The sweep that is under way when the robot stops does not count.
        scanning = (self.settings.scans_per_point + 1) * self.settings.scan_period
        return len(self.waypoints) * (scanning + STOP_OVERHEAD)


def plan(
    grid: OccupancyMap,
    settings: PlanSettings | None = None,
    start: tuple[float, float] | None = None,
) -> Plan:
    """Cover the region around `start`, or the largest one.

    No place that is clear of the walls is more than one spacing's drive from a point.
    """
    settings = settings or PlanSettings()
    spacing = settings.spacing / grid.resolution
    if spacing < 2:
        raise SspError(f"the spacing must be at least two cells, {2 * grid.resolution:g} m")
    passable, clear = _free_space(grid, settings)
    region = _region(grid, passable, clear, start)
    lattice = _on_grid(clear & region, spacing)  # first, since it refuses too many points
    widest = int(min(settings.robot_radius / grid.resolution, spacing / 4))
    fitting = math.ceil(math.sqrt(np.count_nonzero(region) / MAX_ROAD_NODES))
    roads = Roads(region, max(widest, fitting))
    points, territories = _place_points(lattice, clear & region, roads, spacing)
    positions = grid.to_world(points)
    first = np.linalg.norm(positions - (start or positions.min(axis=0)), axis=1).argmin()
    order, route = _route(points, roads, territories, int(first))
    areas = [np.count_nonzero(part) * grid.resolution**2 for part in (region, passable & ~region)]
    waypoints = Waypoints(_facing_onward(positions[order]), settings.spacing, settings.frame)
    return Plan(waypoints, grid.to_world(route), areas[0], areas[1], settings)


def route_through(grid: OccupancyMap, positions: Floats, settings: PlanSettings) -> Floats:
    """[step, (x, y)] in metres: the shortest way through the positions, in their order."""
    if len(positions) < 2:
        raise SspError("a route needs at least two waypoints")
    passable, _ = _free_space(grid, settings)
    cells = np.rint(grid.to_cells(positions)).astype(int)
    for number, cell in enumerate(cells, 1):
        if (cell < 0).any() or (cell >= passable.shape).any() or not passable[tuple(cell)]:
            raise SspError(f"waypoint {number} is not {settings.robot_radius:g} m clear of walls")
    roads = Roads(passable, max(int(settings.robot_radius / grid.resolution / 2), 1))
    ways = []
    for number, (start, end) in enumerate(pairwise(cells), 2):
        if (way := roads.way(start, end)) is None:
            raise SspError(f"no way leads to waypoint {number}")
        ways.append(way)
    return grid.to_world(np.concatenate(ways))


def _free_space(grid: OccupancyMap, settings: PlanSettings) -> tuple[Bools, Bools]:
    """Where the robot's centre can be, and where a point can."""
    free = grid.cells == FREE
    passable = _eroded(free, settings.robot_radius / grid.resolution + 0.5)
    clear = passable & _eroded(free, settings.clearance / grid.resolution + math.sqrt(0.5))
    if not clear.any():
        margin = max(settings.clearance, settings.robot_radius)
        raise SspError(
            f"the map has no free space {margin:g} m from its walls; check its negate and "
            "free_thresh, or lower the clearance"
        )
    return passable, clear


def _eroded(free: Bools, radius: float) -> Bools:
    """The cells with only free ones nearer than `radius`.

    Taking the disc row by row needs a tenth of the time and memory of a distance transform.
    """
    reach, (height, width) = math.ceil(radius) - 1, free.shape
    if 2 * reach >= min(height, width):
        return np.zeros_like(free)
    padded, kept = np.pad(free, reach), free.copy()
    spans, half = padded[:, reach : reach + width].copy(), 0  # free for `half` cells either side
    for down in range(reach, -1, -1):
        while (half + 1) ** 2 + down**2 < radius**2:
            half += 1
            for start in (reach - half, reach + half):
                spans &= padded[:, start : start + width]
        for start in (reach - down, reach + down):
            kept &= spans[start : start + height]
    return kept


def _region(
    grid: OccupancyMap, passable: Bools, clear: Bools, start: tuple[float, float] | None
) -> Bools:
    labels, count = ndimage.label(passable)
    bands = zip(np.array_split(labels, 16), np.array_split(clear, 16), strict=True)  # for memory
    sizes = np.sum([np.bincount(band[chosen], minlength=count + 1) for band, chosen in bands], 0)
    if start is None:
        return labels == sizes.argmax()
    # A robot on its dock is nearer to the wall than it would drive: look around it.
    cell = grid.to_cells(np.array(start))
    reach = 0.5 / grid.resolution + 1
    corner, far = (
        np.nan_to_num(cell + d).clip(0, labels.shape).astype(int) for d in (-reach, reach)
    )
    near = np.argwhere(passable[corner[0] : far[0] + 1, corner[1] : far[1] + 1]) + corner
    distances = np.linalg.norm(near - cell, axis=1)
    if (
        not (distances <= reach).any()
        or not sizes[label := labels[tuple(near[distances.argmin()])]]
    ):
        raise SspError(f"the start ({start[0]:g}, {start[1]:g}) is not in the map's open space")
    return labels == label


def _place_points(
    added: Ints, allowed: Bools, roads: Roads, spacing: float
) -> tuple[Ints, Territories]:
    """Lay the first points, then add more where walls hide a place from those laid so far."""
    points = np.empty((0, 2), int)
    while True:
        points = np.concatenate([points, _thin(added, CLOSEST * spacing)])
        points = points[np.sort(np.unique(roads.nodes(points), return_index=True)[1])]
        territories = roads.territories(points)
        uncovered = allowed & roads.cells_where(territories.distance > spacing)
        if not uncovered.any():
            return points, territories
        added = _on_grid(uncovered, spacing)


def _on_grid(allowed: Bools, spacing: float) -> Ints:
    """The allowed cell nearest to each square's middle, those nearest to theirs first."""
    rows, columns = (np.flatnonzero(allowed.any(axis=axis)) for axis in (1, 0))
    box = allowed[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    width = min(round(spacing), max(box.shape))
    margins = [-length % width // 2 for length in box.shape]  # centres the grid
    squares = tiles(np.pad(box, [(margin, 0) for margin in margins]), width)
    used = np.argwhere(squares.any(axis=(2, 3)))
    if len(used) > MAX_WAYPOINTS:
        raise SspError(
            f"that makes {len(used):,} points, and the limit is {MAX_WAYPOINTS:,}; "
            "raise the spacing or crop the map"
        )
    offsets = np.indices((width, width)).reshape(2, -1).T
    by_distance = np.argsort(((offsets - width // 2) ** 2).sum(axis=1), kind="stable")
    rank = squares[tuple(used.T)].reshape(len(used), -1)[:, by_distance].argmax(axis=1)
    cells = used * width + offsets[by_distance[rank]] + (rows[0], columns[0]) - margins
    return cells[np.argsort(rank, kind="stable")]


def _thin(points: Ints, distance: float) -> Ints:
    """Drop each point that is near an earlier one."""
    kept = np.ones(len(points), bool)
    for earlier, later in sorted(KDTree(points).query_pairs(distance)):
        kept[later] &= not kept[earlier]
    return points[kept]


def _route(
    points: Ints, roads: Roads, territories: Territories, first: int
) -> tuple[list[int], Floats]:
    """The visiting order, and the cells along the way."""
    crossings = territories.crossings()
    links = [{other: crossing[0] for other, crossing in each.items()} for each in crossings]
    graph = Graph(links, roads.centres[roads.nodes(points)])
    order = short_tour(graph, first)
    steps: list[Floats | Ints] = [points[[first]]]
    for a, b in pairwise(graph.walk(order)):
        _, near, far = crossings[a][b]
        way = roads.centres[territories.way_home(near)[::-1] + territories.way_home(far)]
        onto_points = np.linspace(points[a] - way[0], points[b] - way[-1], len(way))
        steps.append((way + onto_points)[1:])
    return order, np.concatenate(steps)


def _facing_onward(positions: Floats) -> tuple[Pose, ...]:
    """Head each pose the way that the robot arrives, so that it need not turn on the spot."""
    arrivals = np.diff(positions, axis=0, prepend=positions[:1])
    yaws = np.arctan2(arrivals[:, 1], arrivals[:, 0])
    return tuple(map(Pose._make, np.column_stack([positions, yaws]).tolist()))
