"""How likely the levels along a path are, if each access point is a Gaussian process.

All access points share one kernel. Each observation is predicted from a few near ones that come
earlier in a coarse-to-fine order (Vecchia, 1988), so the cost follows the length of the path.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.places import as_pairs, with_floors_apart
from ssp_localization.mapping.slam.levels import Observations

# The kernel's logarithms a priori: the variance and the length in metres of the path loss, the same
# of shadowing, the variance that only one pass shares, and the noise. Variances are in units of
# `Observations.scale`.
USUAL_KERNEL = np.log([6.0, 15.0, 0.5, 4.0, 0.05, 0.15])
KERNEL_DEVIATION = 0.7
SAME_PASS = 3.0  # m of travel over which scans share what people and doors do to them
BLUR = 0.3  # m: an observation is a mean over some ground, which rounds the kernel's peak
PASSES, PLACE = 4, 1.5  # only the first few observations in a square of this width predict others
GOLDEN = (5**0.5 - 1) / 2  # the golden ratio, whose multiples modulo 1 are evenly spread
BATCH = 2000  # observations whose matrices are in memory at once


class Linearized(NamedTuple):
    """Fisher scoring as least squares: the information is J'J, and the cost's gradient is J'r."""

    jacobian: Any  # sparse; by each observation's x, then y, then the log of its wheels' scale
    residuals: Floats
    kernel_step: Floats  # to the likeliest kernel


class Likelihood:
    """For positions near the ones that it is made with, since those choose the neighbours."""

    def __init__(self, observations: Observations, positions: Floats, neighbours: int) -> None:
        self._count, self._worth = len(positions), observations.independent
        self._observations = observations
        self._sets = _conditioning_sets(positions, observations.floor, neighbours)

    def cost(self, positions: Floats, stretch: Floats, kernel: Floats) -> float:
        """Minus the log-likelihood. Each observation's distances are divided by exp(stretch)."""
        total = float(np.sum(((kernel - USUAL_KERNEL) / KERNEL_DEVIATION) ** 2)) / 2
        for sets in self._batches():
            terms = _Terms(self._observations, sets, positions, stretch, kernel)
            last = np.broadcast_to(np.eye(sets.shape[1])[:, -1:], (*sets.shape, 1))
            solved = np.linalg.solve(terms.covariance, last)
            precision = solved[:, -1, 0]
            squares = (solved * (terms.scatter @ solved)).sum(axis=(1, 2)) / precision
            # Each observation's scale is uncertain, which gives the residuals heavy tails.
            total += self._worth * float(np.sum(np.log1p(squares) - np.log(precision) / 2))
        return total

    def linearized(self, positions: Floats, stretch: Floats, kernel: Floats) -> Linearized:
        rows, residuals = [sparse.csr_matrix((0, 3 * self._count))], [np.zeros(0)]
        information = np.eye(len(kernel)) / KERNEL_DEVIATION**2
        gradient = information @ (kernel - USUAL_KERNEL)
        for sets in self._batches():
            terms = _Terms(self._observations, sets, positions, stretch, kernel)
            by_place, by_kernel, own = terms.linearized(self._worth)
            information += by_kernel.T @ by_kernel
            gradient += by_kernel.T @ own
            columns = np.hstack([sets, sets + self._count, sets[:, -1:] + 2 * self._count])
            columns = np.repeat(columns, sets.shape[1], axis=0)
            starts = columns.shape[1] * np.arange(len(own) + 1)
            shape = len(own), 3 * self._count
            rows.append(sparse.csr_matrix((by_place.ravel(), columns.ravel(), starts), shape))
            residuals.append(own)
        step = -np.linalg.solve(information, gradient)
        step /= max(abs(step).max(), 1)
        return Linearized(sparse.vstack(rows, "csr"), np.concatenate(residuals), step)

    def _batches(self) -> list[Ints]:
        return [self._sets[start : start + BATCH] for start in range(0, self._count, BATCH)]


class _Terms:
    """The matrices [observation, member, member] of some conditioning sets."""

    def __init__(
        self, seen: Observations, sets: Ints, positions: Floats, stretch: Floats, kernel: Floats
    ) -> None:
        def differences(values: Floats) -> Floats:
            return values[:, :, None] - values[:, None, :]

        own = sets[:, -1]
        is_member = (sets != own[:, None]) & (seen.floor[sets] == seen.floor[own, None])
        is_member[:, -1] = True
        both = is_member[:, :, None] & is_member[:, None, :]
        levels = seen.levels[sets]
        self.scatter = levels @ levels.swapaxes(1, 2) * both / seen.scale[own, None, None]

        wide, length, fine, fine_length, passing, noise = np.exp(kernel)
        self._shrink = np.exp(-stretch[own])[:, None, None]
        self._apart = differences(positions[sets]) * self._shrink
        distance = np.sqrt(self._apart.real**2 + self._apart.imag**2 + BLUR**2)
        lengths = distance / length
        decay, rough = wide * np.exp(-lengths) * both, fine * np.exp(-distance / fine_length) * both
        same_pass = passing * np.exp(-abs(differences(seen.travel[sets])) / SAME_PASS) * both
        smooth, white = (1 + lengths) * decay, noise * np.eye(sets.shape[1])
        self.covariance = smooth + rough + same_pass + white
        self._parts = smooth, rough, same_pass, white, decay, distance, length, fine_length

    def linearized(self, worth: float) -> tuple[Floats, Floats, Floats]:
        """The rows by the members' x and y and the stretch, those by the kernel, the residuals.

        With K = L L', the last row of L's inverse, w, gives the whitened error of the prediction.
        A change dK moves the prediction by the first entries of L^-1 dK w, and its log variance by
        the last.
        """
        smooth, rough, same_pass, white, decay, distance, length, fine_length = self._parts
        whitening = np.linalg.inv(np.linalg.cholesky(self.covariance))
        w = whitening[:, -1, :, None]
        residuals = -(whitening @ (self.scatter @ w))[..., 0]
        residuals *= 2 / (1 - residuals[:, -1:])  # the weight that the heavy tails give it
        residuals[:, -1] += 1
        weights = np.sqrt(worth * np.append(np.ones(w.shape[1] - 1), 0.5))

        slopes = -(decay / length**2 + rough / fine_length / distance) * self._apart
        moves = slopes.swapaxes(1, 2) * w.swapaxes(1, 2) + np.eye(w.shape[1]) * (slopes @ w)
        moves *= self._shrink
        stretching = -(slopes * self._apart.conj()).real @ w
        by_place = whitening @ np.concatenate([moves.real, moves.imag, stretching], axis=2)
        by_length = (distance / length) ** 2 * decay, distance / fine_length * rough
        changes = smooth, by_length[0], rough, by_length[1], same_pass, white
        by_kernel = whitening @ np.concatenate([change @ w for change in changes], axis=2)
        return (
            by_place * weights[:, None],
            (by_kernel * weights[:, None]).reshape(-1, len(changes)),
            (residuals * weights).ravel(),
        )


def _conditioning_sets(positions: Floats, floors: Ints, neighbours: int) -> Ints:
    """[observation, member]: its neighbours and then itself, which also fills any gaps."""
    count, places = len(positions), with_floors_apart(as_pairs(positions), floors)
    sets = np.repeat(np.arange(count)[:, None], neighbours + 1, axis=1)
    # Later laps are predicted from the first ones alone, which keeps the equations sparse.
    is_late = np.zeros(count, bool)
    by_square = np.lexsort((places // PLACE).T)
    squares = places[by_square] // PLACE
    is_late[by_square[PASSES:]] = (squares[PASSES:] == squares[:-PASSES]).all(axis=1)
    order, early = np.argsort(np.arange(count) * GOLDEN % 1 + is_late), count - is_late.sum()

    done = min(neighbours, early)
    for rank in range(done):
        sets[order[rank], :rank] = order[:rank]
    while done < count:
        end = count if done == early else min(done * 3 // 2, early)
        nearest = KDTree(places[order[:done]]).query(places[order[done:end]], neighbours)[1]
        found = order[nearest.clip(max=done - 1)]
        sets[order[done:end], :-1] = np.where(nearest < done, found, order[done:end, None])
        done = end
    return sets


def kernel_along(observations: Observations) -> Floats:
    """The kernel that each pass shows by itself, as if it were straight."""
    positions, kernel = observations.travel + 0j, USUAL_KERNEL
    likelihood = Likelihood(observations, positions, 6)
    for _ in range(5):
        kernel = kernel + likelihood.linearized(positions, 0 * positions.real, kernel).kernel_step
    return kernel
