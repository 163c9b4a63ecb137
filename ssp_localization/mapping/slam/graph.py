"""The pose graph: its unknowns, and the residuals of odometry, ties and priors.

A node has a position, and the angle by which odometry's heading is off there. Positions are
complex, so a turn is a product.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.mapping.slam.matches import Pairs
from ssp_localization.mapping.slam.path import Path
from ssp_localization.mapping.slam.tuning import Tuning, Wheels

TOLERANCE = 1.5  # m by which a first guess may miss a match
SCALE, LAG = Wheels._fields.index("scale"), Wheels._fields.index("lag")


class Graph:
    """Of some rising `scans` of a path. A scan outside them stays at `fixed`."""

    def __init__(
        self,
        path: Path,
        scans: Ints,
        ties: Pairs,
        fixed: Floats,
        tuning: Tuning,
        is_pinned: bool = False,
    ) -> None:
        self._path, self._scans, self.ties, self._fixed = path, scans, ties, fixed
        self.tuning, self.is_pinned = tuning, is_pinned
        drive, time = path.drive[scans], path.time[scans]
        progress = path.travel[scans] / tuning.node_spacing + time / tuning.node_interval
        ends = (np.diff(drive) != 0) | (path.slack[scans[1:], 0] > 0)
        is_node = np.r_[True, ends | (np.diff(progress // 1) != 0)] | np.r_[ends, True]
        self.nodes = nodes = scans[is_node]
        self._node_of = np.full(len(fixed), -1)
        self._node_of[scans] = is_node.cumsum() - 1
        self._edges = np.flatnonzero(np.diff(path.drive[nodes]) == 0)
        begins = np.r_[True, np.diff(path.drive[nodes]) != 0]
        since = path.time[nodes] - np.maximum.accumulate(path.time[nodes] * begins)
        new_period = begins | np.r_[True, np.diff(since // tuning.period) != 0]
        # The unknowns: x, y and the correction of each node, then the wheels of each period.
        self._wheels = 3 * len(nodes) + len(Wheels._fields) * (new_period.cumsum() - 1)
        sizes = [3] * len(nodes) + [len(Wheels._fields)] * new_period.sum()
        self.size, self.blocks = int(sum(sizes)), np.repeat(np.arange(len(sizes)), sizes)
        self.headings = self._heading_rows()
        self.priors = self._prior_rows(self._wheels[new_period], path.drive[nodes[new_period]])
        length = np.diff(path.travel[nodes])[self._edges].clip(0.1)
        slack = path.slack[nodes[self._edges + 1]]
        self.slip = np.sqrt(tuning.slip**2 * length + slack[:, 0])
        self._length, self._heading_slack = length, slack[:, 1]

    def state(self, position: Floats, correction: Floats) -> Floats:
        """The unknowns for a guess at each scan."""
        state, nodes = np.zeros(self.size), np.searchsorted(self._scans, self.nodes)
        guess = np.column_stack([position.real, position.imag, correction])
        state[: 3 * len(nodes)] = guess[nodes].ravel()
        state[self._wheels] = self._rates(state)
        return state

    def spring(self) -> Any:
        """Rows that hold the first node, firmly unless what is fixed tells the direction."""
        return sparse.diags([0.01, 0.01, 0.1 if self.is_pinned else 1e3], shape=(3, self.size))

    def corrections(self, state: Floats) -> Floats:
        return state[2 : 3 * len(self.nodes) : 3]

    def _rates(self, state: Floats) -> Floats:
        """[node]: its drive's usual drift rate in a guess. What no scan tells stays like that."""
        drive, rates = self._path.drive[self.nodes], np.zeros(len(self.nodes))
        drift, elapsed = (
            np.diff(values)[self._edges]
            for values in (self.corrections(state), self._path.time[self.nodes])
        )
        for own in np.unique(drive[self._edges]):
            rates[drive == own] = np.median((drift / elapsed.clip(1e-3))[drive[self._edges] == own])
        return rates

    def positions(self, state: Floats) -> Floats:
        end = 3 * len(self.nodes)
        return state[0:end:3] + 1j * state[1:end:3]

    def _reckon(
        self, state: Floats, node: Ints, scan: Ints, lagging: bool = False
    ) -> tuple[Floats, Any]:
        """Where odometry leads from each node to a scan before the next, and the Jacobian."""
        path, start = self._path, self.nodes[node]
        following = np.minimum(node + 1, len(self.nodes) - 1)
        span = path.travel[self.nodes[following]] - path.travel[start]
        halfway = (path.travel[scan] - path.travel[start]) / span.clip(1e-9) / 2
        angles = 3 * node + 2, 3 * following + 2
        scale, lag = self._wheels[node] + SCALE, self._wheels[node] + LAG
        turn = np.exp(1j * ((1 - halfway) * state[angles[0]] + halfway * state[angles[1]]))
        turn *= np.exp(state[scale])
        back = -turn * path.velocity[scan] * lagging
        step = turn * (path.position[scan] - path.position[start]) + state[lag] * back
        columns = [3 * node, 3 * node + 1, *angles, scale, lag]
        slopes = [1, 1j, 1j * step * (1 - halfway), 1j * step * halfway, step, back]
        return self.positions(state)[node] + step, self._rows(columns, slopes)

    def steps(self, state: Floats) -> tuple[Floats, Any]:
        """How far odometry misses each next node, and the Jacobian.

        This counts in odometry's own metres, so that shrinking gains nothing.
        """
        following = self._edges + 1
        reached, slopes = self._reckon(state, self._edges, self.nodes[following])
        own = self._rows([3 * following, 3 * following + 1], [1, 1j])
        misses = reached - self.positions(state)[following]
        return misses, slopes - own - self._rows([self._wheels[self._edges] + SCALE], [misses])

    def gaps(self, state: Floats) -> tuple[Floats, Any]:
        """The gap of each tie, and the Jacobian."""
        if not len(self.ties.one):
            return np.zeros(0, complex), sparse.csr_matrix((0, self.size))
        (one, by_one), (other, by_other) = (self._placed(state, end) for end in self.ties[:2])
        return one - other, by_one - by_other

    def observed(self, state: Floats, scans: Ints) -> tuple[Floats, Floats, Any]:
        """Where scans were taken, the log of their wheels' scale, and the Jacobian of both."""
        places, slopes = self._placed(state, scans, lagging=True)
        node = self._node_of[scans]
        stretching = self._rows([self._wheels[node] + SCALE], [1.0 * (node >= 0)])
        return (
            places,
            stretching @ state,
            sparse.vstack([slopes.real, slopes.imag, stretching], "csr"),
        )

    def weighed(
        self, turns: Floats, steps: Floats, gaps: Floats, heading_noise: float
    ) -> tuple[float, Floats, Floats, Floats]:
        """The cost of these misses under Student's t, and the weights of their rows.

        A step whose heading is far off may also be off in position, so the two share a weight.
        """
        tail, deviation = self.tuning.tail, self.ties.deviation
        turning = np.sqrt(heading_noise**2 * self._length + self._heading_slack)
        of_edges = tail + (turns / turning) ** 2 + abs(steps / self.slip) ** 2
        of_ties = tail + abs(gaps / deviation) ** 2
        cost = (tail + 3) * np.log(of_edges / tail).sum() + (tail + 2) * np.log(
            of_ties / tail
        ).sum()
        trust = np.sqrt(np.minimum((tail + 3) / of_edges, 1))
        return (
            cost / 2,
            trust / turning,
            trust / self.slip,
            np.sqrt((tail + 2) / of_ties) / deviation,
        )

    def _placed(self, state: Floats, scans: Ints, lagging: bool = False) -> tuple[Floats, Any]:
        free, node = self._node_of[scans] >= 0, self._node_of[scans].clip(0)
        place, slopes = self._reckon(state, node, np.where(free, scans, self.nodes[0]), lagging)
        return np.where(free, place, self._fixed[scans]), slopes.multiply(free[:, None]).tocsr()

    def _heading_rows(self) -> Any:
        """The correction changes as the wheels' errors say."""
        path, edges = self._path, self._edges
        amounts = [np.diff(a[self.nodes])[edges] for a in (path.time, path.travel, path.turned)]
        columns = [3 * edges + 2, 3 * edges + 5, *(self._wheels[edges] + n for n in range(3))]
        return self._rows(columns, [1.0, -1.0, *amounts])

    def _prior_rows(self, periods: Ints, drives: Ints) -> Any:
        """A drive's wheels have small errors on average, and they change slowly."""
        rows, share = [], 1 / np.sqrt(np.bincount(drives)[drives])
        going_on = np.flatnonzero(np.diff(drives) == 0)
        for number, deviation in enumerate(self.tuning.wheels):
            columns, steady = periods + number, 1 / (self.tuning.wander * deviation)
            rows.append(self._rows([columns], [share / deviation]))
            rows.append(self._rows([columns[going_on], columns[going_on + 1]], [steady, -steady]))
        return sparse.vstack(rows)

    def _rows(self, columns: list[Ints], values: list[Any]) -> Any:
        """A sparse matrix with one entry of each pair of arrays in each row."""
        count = len(columns[0])
        data = np.column_stack([np.broadcast_to(value, count) for value in values]).ravel()
        starts = len(columns) * np.arange(count + 1)
        return sparse.csr_matrix(
            (data, np.column_stack(columns).ravel(), starts), (count, self.size)
        )

    def between_nodes(self, state: Floats) -> tuple[Floats, Floats]:
        """The position and the correction at each scan."""
        scans, node = self._scans, self._node_of[self._scans]
        correction = np.interp(scans, self.nodes, self.corrections(state))
        return self._reckon(state, node, scans)[0], correction
