"""The paper's windows and posterior, against hand calculations and a slow loop."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ssp_localization.core.calibration import Calibration
from ssp_localization.core.estimate import Status
from ssp_localization.core.evidence import Evidence
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.scan import RssiScan
from ssp_localization.tracking.paper import PaperTrack, PaperTracker, ScanPool
from ssp_localization.tracking.settings import LocalizerSettings
from ssp_localization.tracking.windows import WINDOWS

AS_PRINTED = {
    "none": lambda d, s: 1,
    "circular": lambda d, s: float(d <= s),
    "gaussian": lambda d, s: math.exp(-(d**2) / (2 * s**2)),
    "hann": lambda d, s: math.cos(math.pi * d / (2 * (d + s))) ** 2,
    "tukey": lambda d, s: 1 if d < s else (1 + math.cos(math.pi * d / (2 * (d + s)))) / 2,
}
LINE = np.array([(0.0, 0.0), (2.0, 0.0), (4.0, 0.0)])


def evidence(likelihood):
    return Evidence.everywhere(np.log(likelihood))


class Paper(PaperTracker):
    """With its latest track."""

    track = PaperTrack()

    def seed(self, *pose):
        self.track = self.seeded(*pose)._replace(stamp=self.track.stamp)

    def update(self, stamp, evidence):
        self.track, estimate = self.step(self.track, stamp, {0: evidence})
        return estimate


def tracker(positions=LINE, floors=None, **choices):
    floors = np.full(len(positions), NO_FLOOR) if floors is None else np.array(floors)
    settings = LocalizerSettings(**choices)
    return Paper(positions, floors, Calibration(tempering=1.0), settings)


@pytest.mark.parametrize(
    ("window", "values"),
    [
        ("none", [1, 1, 1, 1]),
        ("circular", [1, 1, 1, 0]),
        ("gaussian", [1, 0.88250, 0.60653, 0.13534]),
        ("hann", [1, 0.75, 0.5, 0.25]),
        ("tukey", [1, 1, 0.85355, 0.75]),
    ],
)
def test_windows_at_0_half_one_and_two_sigma(window, values):
    assert np.exp(WINDOWS[window](np.array([0.0, 2, 4, 8]), 4)) == pytest.approx(values, abs=1e-5)


def test_the_posterior_by_hand():
    paper = tracker(max_speed=1, top_k=1)
    assert paper.update(0, evidence([0.8, 0.1, 0.1])).pose[:2] == (0, 0)
    # After 2 s, sigma is 2 m, so the window is 1, 0.60653, 0.13534.
    estimate = paper.update(2, evidence([0.2, 0.35, 0.45]))
    products = np.array([0.2, 0.212286, 0.060901])
    assert estimate.pose[:2] == (2, 0)
    assert paper.layers(paper.track).posterior == pytest.approx(products / products.max(), rel=1e-4)
    variance = 4 * (0.2 + 0.060901) / products.sum() + 0.25
    assert estimate.covariance == pytest.approx(np.diag([variance, 0.25]), rel=1e-4)


@given(st.sampled_from(sorted(WINDOWS)), st.integers(1, 4), st.integers(0, 999))
def test_the_tracker_equals_a_slow_loop(window, k, seed):
    random = np.random.default_rng(seed)
    positions = random.uniform(0, 10, (25, 2))
    paper, previous, stamp = tracker(positions, window=window, top_k=k, max_speed=2), None, 0
    for _ in range(6):
        elapsed, likelihood = random.uniform(0.3, 2), random.uniform(0.01, 1, 25)
        stamp += elapsed
        prior = [1] * 25
        if previous is not None:
            prior = [AS_PRINTED[window](math.dist(p, previous), 2 * elapsed) for p in positions]
        posterior = likelihood * (prior if any(prior) else 1)
        best = [i for i in sorted(range(25), key=lambda i: -posterior[i])[:k] if posterior[i]]
        previous = positions[best].mean(axis=0)
        assert paper.update(stamp, evidence(likelihood)).pose[:2] == pytest.approx(previous)


def test_a_circle_that_holds_no_point_is_a_uniform_prior():
    paper = tracker(window="circular", sigma=0.5, top_k=1)
    paper.seed(Pose(1, 0), np.eye(3), NO_FLOOR)
    assert paper.update(0, evidence([0.1, 0.1, 0.8])).pose[:2] == (4, 0)


def test_the_best_points_come_from_one_floor():
    estimate = tracker(floors=[1, 2, 1], top_k=3).update(0, evidence([0.3, 0.4, 0.3]))
    assert (estimate.pose[:2], estimate.floor) == ((2, 0), 2)


def test_scans_pool_at_a_stop_and_part_when_it_ends():
    pool = ScanPool(LocalizerSettings(align_at_stops=True, scans_per_update=2))
    scan = RssiScan.from_levels(0, {"a": -50})
    xs = [0, 1, 1.01, 1.02, 1.02, 2]
    seen = [(len(pool.add(scan, Pose(x, 0))), pool.is_aligning) for x in xs]
    assert seen == [(1, False), (2, False), (2, False), (3, True), (4, True), (2, False)]


def test_a_window_that_traps_the_estimate_is_not_called_tracking():
    paper = tracker(LINE * 10, window="circular", sigma=1.0)
    assert paper.update(0, evidence([1, 1e-9, 1e-9])).status is Status.AMBIGUOUS  # the mean of 3
    paper.seed(Pose(0, 0), np.eye(3), NO_FLOOR)
    assert paper.update(1, evidence([1, 1e-9, 1e-9])).status is Status.TRACKING
    trapped = paper.update(2, evidence([1e-9, 1e-9, 1]))
    assert (trapped.pose[:2], trapped.status) == ((0, 0), Status.AMBIGUOUS)
    foreign = paper.update(3, evidence([1, 1e-9, 1e-9])._replace(distances=20 * np.eye(6)[-1]))
    assert (foreign.pose[:2], foreign.reason) == ((0, 0), "the scan fits no place on this map")
