import numpy as np
import pytest
from scipy import stats
from sklearn.neighbors import KNeighborsRegressor

from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import AccessPoints, RssiScan
from ssp_localization.evaluation import baselines, knn
from ssp_localization.mapping.fit import fit
from ssp_localization.simulation.protocols import robot_site
from ssp_localization.tracking.settings import LocalizerSettings


def recording(*rows):
    """From rows of (dBm, x) and optionally the floor and the run."""

    def sample(stamp, level, x, floor=0, run=""):
        return Sample(RssiScan.from_levels(stamp, {"ap": level}), Pose(x, 0.0), floor, run=run)

    return Recording(tuple(sample(float(stamp), *row) for stamp, row in enumerate(rows)))


def xs(estimates):
    return [estimate.pose.x for estimate in estimates]


def test_weighted_knn_is_scikit_learns():
    survey, run, _ = robot_site()
    levels = AccessPoints.heard_in(survey.scans).levels
    peer = KNeighborsRegressor(3, weights="distance").fit(levels(survey.scans), survey.positions)
    distances, _ = peer.kneighbors(levels(run.scans), 4)
    clear = distances[:, 2] < distances[:, 3]
    found = np.array([estimate.pose[:2] for estimate in knn.weighted_knn(survey, run)])
    assert clear.mean() > 0.9
    assert found[clear] == pytest.approx(peer.predict(levels(run.scans))[clear], abs=1e-4)


def test_knn_never_averages_two_floors():
    survey = recording((-50, 0.0, 1), (-53, 9.0, 2), (-54, 4.0, 1))
    [estimate] = knn.weighted_knn(survey, recording((-51, 0.0)))
    assert (estimate.pose.x, estimate.floor) == (pytest.approx(1.0), 1)


def test_knn_invents_no_position():
    scans = [RssiScan.from_levels(0, levels) for levels in ({"other": -50}, {"ap": np.nan}, {})]
    estimates = knn.weighted_knn(recording((-50, 0.0)), Recording(tuple(map(Sample, scans))))
    assert [estimate.status for estimate in estimates] == [Status.NO_FIX] * 3


def test_a_bad_scan_shifts_no_other_in_its_batch(monkeypatch):
    monkeypatch.setattr(knn, "BATCH", 2)
    survey = recording(*((-50 - x, float(x)) for x in range(9)))
    run = recording(*((level, 0.0) for level in (np.nan, -52, -57, np.nan, -51)))
    estimates = knn.weighted_knn(survey, run, k=1)
    assert [e.pose and e.pose.x for e in estimates] == [None, 2, 7, None, 1]


def test_soft_range_knn_by_hand():
    survey = recording((-50, 0.0), (-60, 2.0))
    run = recording((-50, 0.0), (-58, 0.0), (-58, 0.0, 0, "new track"))
    estimates = knn.soft_range_knn(survey, run, LocalizerSettings(max_speed=1.0), k=2)
    near, far = 1 / 8, 1 / (2 * np.exp(2**2 / 2))
    assert xs(estimates) == pytest.approx([0, 2 * far / (near + far), 1.6], abs=1e-5)


def test_the_kalman_filter_is_the_textbooks():
    rng = np.random.default_rng(0)
    stamps, points = rng.uniform(0.5, 2, 20).cumsum(), rng.normal(0, 3, (20, 2))
    fixes = [
        Estimate(t, Status.TRACKING, pose=Pose(*p)) for t, p in zip(stamps, points, strict=True)
    ]
    observe, noise = np.eye(2, 4), 1.5**2 * np.eye(2)
    state, covariance = np.r_[points[0], 0, 0], np.diag([1.5**2, 1.5**2, 4, 4])
    expected = [points[0]]
    for dt, point in zip(np.diff(stamps), points[1:], strict=True):
        motion = np.eye(4) + dt * np.eye(4, k=2)
        process = np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], np.eye(2))
        state, covariance = motion @ state, motion @ covariance @ motion.T + process
        gain = covariance @ observe.T @ np.linalg.inv(observe @ covariance @ observe.T + noise)
        state = state + gain @ (point - observe @ state)
        covariance = (np.eye(4) - gain @ observe) @ covariance
        expected.append(state[:2])
    found = baselines.kalman_filter(fixes, recording(*[(-50, 0.0)] * 20), max_speed=2.0)
    assert np.array([estimate.pose[:2] for estimate in found]) == pytest.approx(np.array(expected))


def test_the_kalman_filter_passes_gaps_on_and_restarts_with_a_track():
    fixes = [Estimate(t, Status.TRACKING, pose=Pose(9.0 * t, 0.0)) for t in (0.0, 2.0)]
    fixes.insert(1, Estimate.no_fix(1.0, "nothing heard"))
    run = recording((-50, 0.0), (-50, 0.0), (-50, 0.0, 0, "new track"))
    _, gap, restarted = baselines.kalman_filter(fixes, run, max_speed=0.1)
    assert (gap.pose, restarted.pose.x) == (None, 18.0)


def test_the_hidden_markov_filter_is_the_forward_algorithm():
    rng = np.random.default_rng(0)
    means, heard = rng.integers(-70, -50, 12), rng.integers(-70, -50, 30)
    x = np.arange(12.0)
    radio_map = fit(recording(*zip(means, x, strict=True)), "horus")
    transitions = stats.norm.pdf(x[:, None], x, 1.5)
    transitions /= transitions.sum(axis=1, keepdims=True)
    markov = baselines.HiddenMarkov(radio_map, LocalizerSettings(max_speed=1.5, top_k=1))
    prior = np.ones(12)
    for scan, level in zip(recording(*((h, 0.0) for h in heard)).scans, heard, strict=True):
        belief = prior * stats.norm.pdf(level, means, 4)
        belief /= belief.sum()
        estimate = markov.update(scan)
        assert belief[int(estimate.pose.x)] == pytest.approx(belief.max())
        spread = belief @ (x - estimate.pose.x) ** 2
        assert estimate.covariance[0, 0] == pytest.approx(spread + 0.25, rel=1e-4)
        prior = belief @ transitions
