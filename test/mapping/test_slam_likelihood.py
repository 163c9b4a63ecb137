"""The likelihood of a path, against a whole Gaussian process and finite differences."""

import numpy as np
import pytest

from ssp_localization.mapping.slam.levels import Observations
from ssp_localization.mapping.slam.likelihood import BLUR, SAME_PASS, USUAL_KERNEL, Likelihood

COUNT, WORTH = 12, 5.0


@pytest.fixture
def case():
    random = np.random.default_rng(0)
    levels, travel = random.normal(0, 0.3, (COUNT, 4)), 1.5 * np.arange(COUNT)
    seen = Observations(np.arange(COUNT), levels, np.ones(COUNT), travel, np.zeros(COUNT), WORTH)
    return seen, random.uniform(0, 20, (COUNT, 2)) @ [1, 1j]


def test_with_every_neighbour_the_determinant_is_that_of_the_whole_process(case):
    seen, positions = case
    wide, length, fine, fine_length, passing, noise = np.exp(USUAL_KERNEL)
    distance = np.hypot(abs(positions[:, None] - positions), BLUR)
    kernel = wide * (1 + distance / length) * np.exp(-distance / length)
    kernel += fine * np.exp(-distance / fine_length) + noise * np.eye(COUNT)
    kernel += passing * np.exp(-abs(seen.travel[:, None] - seen.travel) / SAME_PASS)
    flat = Likelihood(seen._replace(levels=0 * seen.levels), positions, COUNT)
    cost = flat.cost(positions, np.zeros(COUNT), USUAL_KERNEL)
    assert cost == pytest.approx(WORTH / 2 * np.linalg.slogdet(kernel)[1])


def test_the_gradient_equals_finite_differences(case):
    seen, positions = case
    likelihood = Likelihood(seen, positions, 4)
    point = np.r_[positions.real, positions.imag, np.full(COUNT, 0.1)]

    def arguments(values):
        x, y, stretch = values.reshape(3, -1)
        return x + 1j * y, stretch, USUAL_KERNEL

    def cost(values):
        return likelihood.cost(*arguments(values))

    slopes = [(cost(point + d) - cost(point - d)) / 2e-6 for d in 1e-6 * np.eye(len(point))]
    jacobian, residuals, _ = likelihood.linearized(*arguments(point))
    assert jacobian.T @ residuals == pytest.approx(slopes, abs=1e-5)
