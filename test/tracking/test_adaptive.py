"""The default tracker on made-up likelihoods, against Kalman filters and sampling."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ssp_localization.core.calibration import Calibration
from ssp_localization.core.estimate import Status
from ssp_localization.core.evidence import DISTANCES, Evidence
from ssp_localization.core.ground import Ground
from ssp_localization.core.pose import NO_FLOOR, Pose, wrap_angle
from ssp_localization.tracking.adaptive import AdaptiveTracker
from ssp_localization.tracking.settings import LocalizerSettings
from ssp_localization.tracking.smoother import FilterStep, smooth

GRID = np.indices((81, 41)).reshape(2, -1).T / 2  # 40 x 20 m
QUALITY = Calibration(spacing=0.5, tempering=1.0, correlation=0.0, mean_error=1.0)


class Follower:
    """A tracker with its latest track."""

    def __init__(self, tracker):
        self.tracker, self.track = tracker, tracker.start()

    def seed(self, *pose):
        self.track = self.tracker.seeded(*pose)

    def update(self, stamp, evidence, odometry=None, receiver=0):
        self.track, estimate = self.tracker.step(self.track, stamp, {receiver: evidence}, odometry)
        return estimate

    def predict(self, stamp, odometry):
        return self.tracker.predict(self.track, stamp, odometry)


def tracker(cells=GRID, floors=None, **choices):
    ground = Ground.of_cells(
        cells, np.full(len(cells), NO_FLOOR) if floors is None else floors, 0.5
    )
    return Follower(
        AdaptiveTracker([ground], QUALITY, LocalizerSettings(**{"max_speed": 1} | choices))
    )


def taken_at(distance):
    """The log-likelihoods of a scan that shows its distance from surveyed ground to a factor 2."""
    return -2 * np.square(np.log((distance + 1) / (np.array([*DISTANCES, 400]) + 1)))


def bump(x, y, deviation=1.0):
    return Evidence(
        np.arange(len(GRID)),
        -0.5 * ((GRID - (x, y)) ** 2).sum(axis=1) / deviation**2,
        distances=taken_at(0),
    )


def either(first, second, odds=0.0):
    return first._replace(
        log_likelihood=np.logaddexp(first.log_likelihood, second.log_likelihood + odds)
    )


def circuit(steps=240, drift=0.0):
    """True poses around a circle at 0.4 m/s, and odometry whose heading drifts in rad/s."""
    truth, odometry = [Pose(20, 3, 0)], [Pose(-5, 9, 2)]
    for _ in range(steps):
        truth.append(truth[-1].compose(Pose(0.4, 0, 0.06)))
        odometry.append(odometry[-1].compose(Pose(0.4, 0, 0.06 + drift)))
    return truth, odometry


def follow(truth, odometry, **choices):
    """The estimates and errors of scans that are 0.8 m off on each axis."""
    random, adaptive = np.random.default_rng(0), tracker(**choices)
    estimates = [
        adaptive.update(second, bump(*random.normal(pose[:2], 0.8)), wheels)
        for second, (pose, wheels) in enumerate(zip(truth, odometry, strict=True))
    ]
    return estimates, np.array(
        [e.pose.distance_to(t) for e, t in zip(estimates, truth, strict=True)]
    )


def test_odometry_reveals_the_heading_despite_drift():
    truth, odometry = circuit(drift=math.radians(0.5))
    estimates, errors = follow(truth, odometry)
    assert math.isnan(estimates[0].pose.yaw)
    turns = [wrap_angle(e.pose.yaw - t.yaw) for e, t in zip(estimates, truth, strict=True)]
    assert np.abs(turns[100:]).mean() < math.radians(4)
    assert errors.mean() < 0.7 * follow(truth, [None] * len(truth))[1].mean()


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(lambda i, all_: all_[i] if i < 90 else all_[90].step_to(all_[i]), id="reset"),
        pytest.param(lambda i, all_: None if i % 40 > 30 else all_[i], id="gaps"),
        pytest.param(lambda i, all_: all_[i] if i < 90 else None, id="stops"),
        pytest.param(lambda i, all_: all_[min(i, 90)], id="freezes"),
    ],
)
def test_faulty_odometry_is_hardly_worse_than_none(fault):
    truth, odometry = circuit()
    errors = follow(truth, [fault(i, odometry) for i in range(len(truth))])[1]
    assert errors.mean() < 1.1 * follow(truth, [None] * len(truth))[1].mean()
    assert errors.max() < 4


def test_a_parked_robot_keeps_its_heading():
    truth, odometry = circuit(drift=math.radians(0.5))
    estimates, _ = follow(truth + truth[-1:] * 200, odometry + odometry[-1:] * 200)
    assert abs(wrap_angle(estimates[-1].pose.yaw - truth[-1].yaw)) < math.radians(10)


def test_a_gyro_that_drifts_while_parked_does_not_turn_the_heading():
    truth, odometry = circuit()
    parked = [odometry[-1]._replace(yaw=odometry[-1].yaw + 0.002 * s) for s in range(1, 501)]
    last = follow(truth + truth[-1:] * 500, odometry + parked)[0][-1]
    assert abs(wrap_angle(last.pose.yaw - truth[-1].yaw)) < 2 * math.sqrt(last.yaw_variance) < 0.4


@pytest.mark.parametrize("scale", [0.85, 1.15])
def test_the_odometrys_scale_is_learned(scale):
    truth, odometry = circuit()
    scaled = [Pose(scale * x, scale * y, yaw) for x, y, yaw in odometry]
    assert follow(truth, scaled)[1][80:].mean() < 1.4 * follow(truth, odometry)[1][80:].mean()


def test_two_receivers_on_one_topic_never_mislead():
    adaptive = tracker()
    for second in range(40):
        x = (5, 30)[second % 2] + 0.1 * second
        estimate = adaptive.update(second, bump(x, 10))
        assert estimate.status is not Status.TRACKING or abs(estimate.pose.x - x) < 1


def test_a_seed_without_a_yaw_variance_leaves_the_heading_unknown():
    adaptive = tracker()
    adaptive.seed(Pose(10, 10, 1.0), np.diag([0.1, 0.1, math.nan]), NO_FLOOR)
    estimate = adaptive.update(0, bump(10, 10), Pose(0, 0, 0))
    assert estimate.pose == pytest.approx((10, 10, math.nan), abs=0.01, nan_ok=True)


def test_a_top_speed_set_too_low_is_raised():
    truth, _ = circuit()
    right, low = (follow(truth, [None] * len(truth), max_speed=v)[1] for v in (1, 0.2))
    assert low[60:].mean() < 1.1 * right[60:].mean()


def test_one_wild_scan_is_doubted_and_a_second_overrules_the_window():
    adaptive = tracker()
    places = [5] * 5 + [30] + [5] * 3 + [30] * 3
    estimates = [adaptive.update(second, bump(x, 10)) for second, x in enumerate(places)]
    assert [round(e.pose.x) for e in estimates] == [5] * 10 + [30] * 2
    assert [e.status for e in estimates[-4:]] == [
        Status.TRACKING,
        Status.AMBIGUOUS,
        Status.RELOCALIZED,
        Status.TRACKING,
    ]


def test_scans_in_no_order_are_each_located():
    adaptive, places = tracker(), np.random.default_rng(0).uniform(3, (37, 17), (40, 2))
    errors = [
        math.dist(adaptive.update(second, bump(*place)).pose[:2], place)
        for second, place in enumerate(places)
    ]
    assert np.median(errors) < 0.5


def test_two_places_that_fit_alike_are_ambiguous_until_seeded():
    twins = either(bump(5, 10), bump(30, 10))
    adaptive = tracker()
    assert adaptive.update(0, twins).status is Status.AMBIGUOUS
    adaptive.seed(Pose(29, 10), np.eye(3), NO_FLOOR)
    estimate = adaptive.update(1, twins)
    assert estimate.status is Status.TRACKING
    assert 29 < estimate.pose.x < 30


def test_a_position_is_never_averaged_across_floors():
    floors = (GRID[:, 0] > 20).astype(int)
    adaptive = tracker(floors=floors)
    estimate = adaptive.update(0, either(bump(15, 10), bump(25, 10), 0.1))
    assert (estimate.floor, estimate.pose.x) == (1, pytest.approx(25, abs=0.05))


def test_a_seeded_heading_carries_the_pose_forward_and_changes_nothing():
    adaptive = tracker()
    adaptive.seed(Pose(10, 10, math.pi / 2), np.diag([0.1, 0.1, 1e-4]), NO_FLOOR)
    adaptive.update(0, bump(10, 10), Pose(3, 3, 0))
    first = adaptive.predict(1, Pose(3.8, 3, 0.1))
    assert first.pose == pytest.approx((10, 10.8, math.pi / 2 + 0.1), abs=0.01)
    assert adaptive.predict(1, Pose(3.8, 3, 0.1)).pose == first.pose
    assert adaptive.predict(1, Pose(90, 0, 0)) is None


@given(st.integers(0, 999))
def test_any_input_leaves_a_sound_estimate(seed):
    random, adaptive, stamp = np.random.default_rng(seed), tracker(), 1.7e9
    for _ in range(25):
        stamp += 10 ** random.uniform(-5, 4)
        wheels = Pose(*random.normal(0, 10 ** random.uniform(-3, 3), 3))
        likelihood = bump(*random.uniform(0, 30, 2), 10 ** random.uniform(-2, 2))
        estimate = adaptive.update(stamp, likelihood, wheels if random.random() < 0.7 else None)
        assert np.isfinite(estimate.pose[:2]).all()
        assert np.linalg.eigvalsh(estimate.covariance).min() > 0


def test_odometry_carries_the_track_over_unsurveyed_ground():
    surveyed = abs(GRID[:, 0] - 22) > 12
    adaptive, statuses = tracker(GRID[surveyed]), []
    for second, x in enumerate(np.arange(0.2, 40, 0.4)):
        logs, gap = bump(x, 10).log_likelihood[surveyed], max(12 - abs(x - 22), 0)
        evidence = Evidence.everywhere(logs)._replace(distances=taken_at(gap))
        estimate = adaptive.update(second, evidence, Pose(0, x, math.pi / 2))
        assert estimate.mahalanobis_squared(x, 10) < 6
        assert abs(estimate.pose.x - x) < 3  # the scans are up to 12 m off
        statuses.append(estimate.status)
    assert statuses[60] is Status.DEAD_RECKONING
    assert Status.RELOCALIZED not in statuses
    assert statuses[-1] is Status.TRACKING


@pytest.mark.parametrize("odometry", [None, Pose(0, 0, 0)])
def test_parking_off_the_survey_never_makes_the_fix_sure(odometry):
    adaptive, evidence = tracker(), bump(20, 10)._replace(distances=taken_at(12))
    estimates = [adaptive.update(3.0 * scan, evidence, odometry) for scan in range(1200)]
    assert {estimate.status for estimate in estimates} == {Status.AMBIGUOUS}
    assert estimates[-1].mahalanobis_squared(32, 10) < 6


def test_a_seeded_robot_that_stays_parked_keeps_its_pose_despite_a_standing_wave():
    adaptive, random = tracker(), np.random.default_rng(0)
    adaptive.seed(Pose(10, 10, 1.0), np.diag([0.01, 0.01, 0.001]), NO_FLOOR)
    for scan in range(1200):
        last = adaptive.update(3.0 * scan, bump(*random.normal((11.2, 10), 0.4)), Pose(0, 0, 0))
    assert last.status is Status.TRACKING
    assert last.pose == pytest.approx((10, 10, 1.0), abs=0.3)
    assert last.yaw_variance < 0.01


def test_scans_from_another_site_get_no_fix():
    estimate = tracker().update(0, bump(20, 10)._replace(distances=30 * np.eye(6)[-1]))
    assert (estimate.status, estimate.pose) == (Status.NO_FIX, None)


def test_the_heading_survives_a_reset_of_the_odometry():
    truth, odometry = circuit()
    estimates, _ = follow(
        truth, odometry[:150] + [odometry[150].step_to(p) for p in odometry[150:]]
    )
    assert abs(wrap_angle(estimates[151].pose.yaw - truth[151].yaw)) < 0.2


def test_a_receiver_that_contradicts_the_first_is_not_followed():
    adaptive = tracker()
    for second in range(40):
        adaptive.update(second, bump(5 + 0.3 * second, 5), receiver="sound")
        estimate = adaptive.update(second + 0.1, bump(30, 15), receiver="stuck")
        assert estimate.pose.distance_to(Pose(5 + 0.3 * second, 5)) < 1.5


def smoothed(places, floors=None, odometry=None):
    """The filtered and the smoothed estimates of scans that are 0.8 m off on each axis."""
    adaptive, random, links = tracker(floors=floors), np.random.default_rng(0), []
    for second, place in enumerate(places):
        evidence = bump(*random.normal(place[:2], 0.8))
        adaptive.update(second, evidence, odometry and odometry[second])
        links.append(FilterStep.of(adaptive.track))
    passes = [link.fix for link in links], smooth(links)
    return [[fix.estimate(adaptive.tracker.origin) for fix in each] for each in passes]


def mean_error(estimates, truth):
    return np.mean([math.dist(e.pose[:2], t[:2]) for e, t in zip(estimates, truth, strict=True)])


def test_smoothing_beats_filtering_and_knows_the_heading_earlier():
    truth, odometry = circuit()
    before, after = smoothed(truth, odometry=odometry)
    assert mean_error(after, truth) < 0.7 * mean_error(before, truth)
    assert math.isnan(before[3].pose.yaw)
    assert abs(after[3].pose.yaw - truth[3].yaw) < 0.15


def test_smoothing_carries_nothing_back_over_a_jump():
    before, after = smoothed([(5, 5)] * 15 + [(35, 15)] * 15)
    jump = [estimate.status for estimate in before].index(Status.RELOCALIZED)
    assert after[jump - 1].pose[:2] == before[jump - 1].pose[:2]
    assert mean_error(after[:15], [(5, 5)] * 15) < 0.6


def test_smoothing_carries_nothing_back_over_a_change_of_floor():
    before, after = smoothed([(14 + 0.5 * step, 10) for step in range(25)], (GRID[:, 0] > 20) * 1)
    last = max(row for row, estimate in enumerate(before) if estimate.floor == 0)
    assert after[last].pose[:2] == before[last].pose[:2]
    assert after[last - 3].pose[:2] != before[last - 3].pose[:2]


def test_smoothing_goes_on_across_a_reset_of_the_odometry():
    truth, odometry = circuit()
    reset = odometry[:120] + [odometry[120].step_to(pose) for pose in odometry[120:]]
    before, after = smoothed(truth, odometry=reset)
    assert mean_error(after[110:130], truth[110:130]) < mean_error(before[110:130], truth[110:130])
