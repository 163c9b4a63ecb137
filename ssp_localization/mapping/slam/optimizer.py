"""The likeliest path near a guess, by Fisher scoring on the scans, the odometry and any ties."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.mapping.slam.graph import Graph
from ssp_localization.mapping.slam.levels import Observations
from ssp_localization.mapping.slam.likelihood import Likelihood

NEIGHBOURS = 10  # from which each observation is predicted while the path is optimized
JUDGES = 24  # the same number when finished paths are compared
SAMPLES = 24  # drawn from the posterior to estimate the error
SETTLED = 0.05  # m: the mean step at which to stop
WIDEST_SWING = 0.5  # rad by which one step may turn a node, since the model is linear
ASSUMED = 20.0  # the weight of the prior heading noise, as a number of residuals


class Guess(NamedTuple):
    position: Floats  # [scan], complex
    correction: Floats  # [scan], rad to add to odometry's heading
    kernel: Floats


class Solution(NamedTuple):
    guess: Guess
    cost: float  # nats
    samples: Floats  # [node, sample], complex: errors that the positions might have
    nodes: Ints  # their scans
    last_step: float  # m; large if it did not converge


def optimize(
    graph: Graph, observations: Observations, guess: Guess, iterations: int, final: bool = False
) -> Solution:
    """A `final` solution also learns how noisy the heading is, and samples the posterior."""
    state, kernel, spring = graph.state(*guess[:2]), guess.kernel, graph.spring()
    expected, edges = graph.priors @ state, len(graph.slip)
    heading_noise, samples = graph.tuning.heading_noise, np.zeros((graph.size, 0))
    pace, previous = 1.0, np.zeros(len(graph.nodes))
    for _ in range(iterations):
        places, stretch, by_state = graph.observed(state, observations.scan)
        scans = Likelihood(observations, places, NEIGHBOURS).linearized(places, stretch, kernel)
        (steps, by_steps), (gaps, by_gaps) = graph.steps(state), graph.gaps(state)
        turns = graph.headings @ state
        _, of_turns, of_steps, of_gaps = graph.weighed(turns, steps, gaps, heading_noise)
        linear = sparse.vstack([sparse.diags(of_turns) @ graph.headings, graph.priors], "csr")
        weights = np.r_[of_steps, of_gaps]
        planar = sparse.diags(weights) @ sparse.vstack([by_steps, by_gaps], "csr")
        jacobian = sparse.vstack([linear, planar.real, planar.imag], "csr")
        information = by_state.T @ (scans.jacobian.T @ scans.jacobian) @ by_state
        solve = _factorized(information + jacobian.T @ jacobian + spring.T @ spring, graph.blocks)

        misses = weights * np.r_[steps, gaps]
        residuals = np.r_[
            turns * of_turns, graph.priors @ state - expected, misses.real, misses.imag
        ]
        step = solve(jacobian.T @ residuals + by_state.T @ (scans.jacobian.T @ scans.residuals))
        # The neighbours change as the path moves, so it may swing to and fro unless it slows down.
        pace *= 0.6 if np.vdot(graph.positions(step), previous).real < 0 else 1
        step *= pace * WIDEST_SWING / max(abs(graph.corrections(step)).max(), WIDEST_SWING)
        state, kernel, previous = state - step, kernel + scans.kernel_step, graph.positions(step)
        # A swing stretches the steps, which the linear model does not see.
        unforeseen = of_steps * (graph.steps(state)[0] - steps + by_steps @ step)
        state -= solve((planar[:edges].conj().T @ unforeseen).real)

        if final:
            random = np.random.default_rng(0)
            noise, of_scans = (
                random.standard_normal((rows.shape[0], SAMPLES), "f4")
                for rows in (jacobian, scans.jacobian)
            )
            samples = solve(jacobian.T @ noise + by_state.T @ (scans.jacobian.T @ of_scans))
            # Variance component estimation: the residuals' squares over their redundancy.
            redundancy = np.sum((noise[:edges] - linear[:edges] @ samples) ** 2) / SAMPLES
            squares = np.sum((linear[:edges] @ state) ** 2) * heading_noise**2
            assumed = ASSUMED * graph.tuning.heading_noise**2
            heading_noise = np.sqrt((squares + assumed) / (redundancy + ASSUMED))
        if (moved := float(abs(previous).mean())) < SETTLED:
            break
    cost = _cost(graph, observations, state, kernel)
    found = Guess(*graph.between_nodes(state), kernel)
    return Solution(found, cost, graph.positions(samples), graph.nodes, moved)


def _cost(graph: Graph, observations: Observations, state: Floats, kernel: Floats) -> float:
    places, stretch, _ = graph.observed(state, observations.scan)
    misses = graph.headings @ state, graph.steps(state)[0], graph.gaps(state)[0]
    return (
        Likelihood(observations, places, JUDGES).cost(places, stretch, kernel)
        + graph.weighed(*misses, graph.tuning.heading_noise)[0]
        + float(np.sum((graph.priors @ state) ** 2)) / 2
    )


def _factorized(normal: Any, blocks: Ints) -> Callable[[Floats], Floats]:
    """A solver. Ordering the unknowns costs most, so that is done for their blocks."""
    symmetric = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
    members = sparse.csr_matrix((np.ones(len(blocks)), blocks, np.arange(len(blocks) + 1)))
    laplacian = csgraph.laplacian(members.T @ abs(normal) @ members).tocsc()
    pattern = laplacian + sparse.identity(laplacian.shape[0], format="csc")
    order = splu(pattern, "MMD_AT_PLUS_A", **symmetric).perm_c[blocks].argsort(kind="stable")
    factors, back = splu(normal.tocsc()[order][:, order], "NATURAL", **symmetric), order.argsort()
    return lambda right: factors.solve(right[order])[back]
