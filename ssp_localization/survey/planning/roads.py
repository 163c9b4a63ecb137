"""Driving distances in free space, and between neighbouring reference points."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ssp_localization.core.arrays import Bools, Floats, Ints

_STEPS = ((0, 1), (1, 0), (1, 1), (1, -1))  # each pair of neighbouring cells once


def tiles(mask: Bools, width: int) -> Bools:
    """Cut into squares: [tile row, tile column, row, column], padded with False."""
    padded = np.pad(mask, [(0, -length % width) for length in mask.shape])
    return padded.reshape(len(padded) // width, width, -1, width).swapaxes(1, 2)


class Roads:
    """The passable cells as a graph whose nodes are squares of cells. Lengths are in cells."""

    def __init__(self, passable: Bools, width: int) -> None:
        self._shape, self._width = passable.shape, width
        squares = tiles(passable, width).any(axis=(2, 3))
        self.centres = np.argwhere(squares) * width + (width - 1) / 2  # [node, (row, column)]
        self._node_of = np.full(squares.shape, -1, np.int32)
        self._node_of[squares] = np.arange(len(self.centres))
        self._edges = self._join()
        self._graph = self._edges.tocsr()

    def _join(self) -> sparse.coo_matrix:
        padded = np.pad(self._node_of, 1, constant_values=-1)
        starts, ends, lengths = [], [], []
        for down, right in _STEPS:
            beside = np.roll(padded, (-down, -right), (0, 1))
            joined = (padded >= 0) & (beside >= 0)
            starts.append(padded[joined])
            ends.append(beside[joined])
            lengths.append(np.full(len(ends[-1]), math.hypot(down, right) * self._width))
        entries = np.concatenate(lengths), (np.concatenate(starts), np.concatenate(ends))
        return sparse.coo_matrix(entries, shape=(len(self.centres),) * 2)

    def nodes(self, cells: Ints) -> Ints:
        return self._node_of[tuple((cells // self._width).T)]

    def territories(self, points: Ints) -> Territories:
        """Give each node to the nearest of the points, which are cells in different squares."""
        seeds = self.nodes(points)
        distance, toward, seed = csgraph.dijkstra(
            self._graph, False, seeds, return_predecessors=True, min_only=True
        )
        point_of_seed = np.zeros(len(self.centres), int)
        point_of_seed[seeds] = np.arange(len(points))
        return Territories(self._edges, distance, toward, point_of_seed[seed], len(points))

    def way(self, start: Ints, end: Ints) -> Floats | None:
        """The cells along the shortest drive between two cells; None if there is none."""
        first, last = self.nodes(np.array([start, end])).tolist()
        # Most waypoints are neighbours, and a search that may stop early is far quicker.
        for limit in (2 * math.dist(start, end) + 4 * self._width, math.inf):
            _, toward = csgraph.dijkstra(self._graph, False, last, True, limit=limit)
            if first == last or toward[first] >= 0:
                return self.centres[_follow(toward, first)]
        return None

    def cells_where(self, chosen: Bools) -> Bools:
        """The cells of the chosen nodes."""
        squares = chosen[self._node_of] & (self._node_of >= 0)
        cells = squares.repeat(self._width, 0).repeat(self._width, 1)
        return cells[: self._shape[0], : self._shape[1]]


@dataclass(frozen=True, eq=False)
class Territories:
    edges: sparse.coo_matrix
    distance: Floats  # [node]: to its point
    toward: Ints  # [node]: the next node on the way there; negative at the point
    point: Ints  # [node]
    count: int

    def crossings(self) -> list[dict[int, tuple[float, int, int]]]:
        """For each point and neighbour: the shortest drive, and its nodes at their border."""
        border = self.point[self.edges.row] != self.point[self.edges.col]
        ends = np.array([self.edges.row[border], self.edges.col[border]])
        lengths = self.distance[ends].sum(axis=0) + self.edges.data[border]
        pairs = self.point[ends].min(axis=0) * self.count + self.point[ends].max(axis=0)
        order = np.argsort(lengths, kind="stable")
        best = order[np.unique(pairs[order], return_index=True)[1]]
        found: list[dict[int, tuple[float, int, int]]] = [{} for _ in range(self.count)]
        columns = (*self.point[ends[:, best]], lengths[best], *ends[:, best])
        for a, b, length, near, far in zip(*(column.tolist() for column in columns), strict=True):
            found[a][b], found[b][a] = (length, near, far), (length, far, near)
        return found

    def way_home(self, node: int) -> list[int]:
        return _follow(self.toward, node)


def _follow(toward: Ints, node: int) -> list[int]:
    way = [node]
    while (node := toward[node]) >= 0:
        way.append(node)
    return way
