"""Readiness, and the pose that a robot steers by."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import Pose, wrap_angle
from ssp_localization.mapping.fit import fit
from ssp_localization.simulation.protocols import robot_site
from ssp_localization.tracking.guidance import Guidance
from ssp_localization.tracking.localizer import Localizer
from ssp_localization.tracking.readiness import ReadinessMonitor, ReadinessSettings
from ssp_localization.tracking.steering import ContinuousOdometry, SmoothPose

LIMITS = ReadinessSettings()


def fix(x=0.0, metres=0.5, degrees=5.0, status=Status.TRACKING):
    variance = math.radians(degrees) ** 2
    return Estimate(0.0, status, "", Pose(x, 0.0, 0.0), metres**2 * np.eye(2), variance)


def judge(monitor, estimate, now=0.0, driven=20.0, **options):
    monitor.add_fix(now, estimate)
    monitor.add_odometry(now, driven)
    return monitor.judge(now, LIMITS, estimate, **options)


@pytest.mark.parametrize(
    ("name", "values"), [("metres", [1.5, 0.9, 1.9, 2.1, 1.5]), ("degrees", [15, 9, 19, 21, 15])]
)
def test_becoming_ready_takes_half_of_the_limit(name, values):
    monitor = ReadinessMonitor()
    states = [judge(monitor, fix(**{name: value})) for value in values]
    assert [state.ready for state in states] == [False, True, True, False, False]
    assert all(state.needs_driving != state.ready for state in states)


def test_a_given_pose_need_only_be_within_the_limits():
    monitor = ReadinessMonitor()
    monitor.reset(is_given=True)
    assert monitor.judge(0.0, LIMITS, None).reason == "waiting for a scan"
    assert judge(monitor, fix(degrees=15), driven=0.0).ready


def test_a_gap_in_the_inputs_does_not_bring_back_the_stricter_limits():
    monitor = ReadinessMonitor()
    assert judge(monitor, fix()).ready
    assert not monitor.judge(20.0, LIMITS, fix()).ready
    assert judge(monitor, fix(degrees=15), now=21.0).ready


def test_a_learned_heading_counts_only_after_10_m_also_when_it_was_lost():
    monitor = ReadinessMonitor()
    for _ in range(2):
        assert [judge(monitor, fix(), driven=4.0).ready for _ in range(3)] == [False, False, True]
        assert not judge(monitor, fix(degrees=math.nan), driven=0.0).ready


def test_an_ambiguous_fix_does_not_make_ready():
    assert not judge(ReadinessMonitor(), fix(status=Status.AMBIGUOUS)).ready


def test_stale_inputs_end_readiness_and_driving_would_not_help():
    monitor = ReadinessMonitor()
    assert judge(monitor, fix()).ready
    assert monitor.judge(0.6, LIMITS, fix()).reason == "the odometry has stopped"
    monitor.add_odometry(16.0)
    monitor.add_fix(16.0, Estimate.no_fix(16.0, "from another site"))
    state = monitor.judge(16.0, LIMITS, fix())
    assert state.reason == "no usable scan for over 15 s: from another site"
    assert (state.scan_age, state.needs_driving) == (16.0, False)


def test_dead_reckoning_lasts_until_the_drift_is_used_up_unless_a_laser_holds_the_pose():
    monitor, limit = ReadinessMonitor(), 0.4 / math.radians(5)
    judge(monitor, fix())
    assert judge(monitor, fix(limit - 0.1, status=Status.DEAD_RECKONING)).ready
    beyond = fix(limit + 0.1, status=Status.DEAD_RECKONING)
    assert judge(monitor, beyond, has_laser=True).ready
    assert "too far" in judge(monitor, beyond).reason


@pytest.mark.parametrize("vague", [fix(degrees=25), fix(degrees=math.nan), fix(2.0, metres=1.5)])
def test_a_vague_fix_neither_confirms_nor_refutes_a_laser(vague):
    monitor, laser = ReadinessMonitor(), {"in_use": Pose(0.0, 0.0, 0.0), "has_laser": True}
    fixes = [vague, fix(), vague, fix(3.0), vague]
    assert [judge(monitor, each, **laser).ready for each in fixes] == [0, 1, 1, 0, 0]


def test_a_relocalization_or_silence_ends_the_trust_in_a_laser():
    monitor, laser = ReadinessMonitor(), {"in_use": Pose(0.0, 0.0, 0.0), "has_laser": True}
    assert judge(monitor, fix(), **laser).ready
    assert not monitor.judge(20.0, LIMITS, None, **laser).ready
    elsewhere = fix(10.0, degrees=math.nan, status=Status.RELOCALIZED)
    assert not judge(monitor, elsewhere, now=21.0, **laser).ready


def test_another_pose_is_judged_by_its_distance_from_the_estimate():
    state = judge(ReadinessMonitor(), fix(metres=0.3), in_use=Pose(0, 0.4, math.radians(12)))
    assert state[1:3] == pytest.approx((0.5, math.radians(13)))
    assert not state.ready


@pytest.mark.parametrize(("period", "largest"), [(0.02, 0.005), (1.0, 0.04)])
def test_a_correction_is_spread_over_the_drive(period, largest):
    smooth, odometry, target = SmoothPose(), Pose(300.0, -200.0, 1.0), Pose(5.6, 5.8, 3.0)
    step, poses = Pose(0.5 * period, 0.0, 0.0), [smooth.approach(0.0, odometry, Pose(5, 5, 3.0))]
    for count in range(1, 250):
        odometry, target = odometry.compose(step), target.compose(step)
        poses.append(smooth.approach(period * count, odometry, target))
    shifts = [before.compose(step).distance_to(after) for before, after in pairwise(poses)]
    assert max(shifts) == pytest.approx(largest)
    assert poses[-1] == pytest.approx(target)


def test_a_robot_that_does_not_drive_keeps_its_position_and_is_turned_about_it():
    smooth, odometry, target = SmoothPose(), Pose(300.0, -200.0, 1.0), Pose(5.6, 5.8, -3.0)
    poses = [smooth.approach(0.0, odometry, Pose(5.0, 5.0, 3.0))]
    poses += [smooth.approach(0.1 * count, odometry, target) for count in range(1, 50)]
    assert min(abs(pose.yaw) for pose in poses) == pytest.approx(3.0)  # the short way round
    assert poses[-1] == pytest.approx((5.0, 5.0, -3.0))


@pytest.mark.parametrize("seed", range(5))
def test_odometry_is_joined_across_resets(seed):
    rng = np.random.default_rng(seed)
    joined, step = ContinuousOdometry(4.0, 1.0), Pose(0.05, 0.0, rng.uniform(-0.02, 0.02))
    truth = reported = Pose(*rng.uniform(-3, 3, 3))
    for count in range(200):
        truth = truth.compose(step)
        reported = Pose(0.0, 0.0, 0.0) if count in (60, 130) else reported.compose(step)
        assert joined.add(0.1 * count, reported) == pytest.approx(truth)


@pytest.mark.parametrize(("speed", "joined"), [(0.0, True), (0.5, False)])
def test_after_a_pause_only_a_robot_that_stood_is_joined(speed, joined):
    odometry = ContinuousOdometry(4.0, 1.0)
    odometry.add(0.0, Pose(18.0, 0.0, 2.0))
    before = odometry.add(0.1, Pose(18.0, 0.1 * speed, 2.0))
    assert odometry.add(5.0, Pose(0.0, 0.0, 0.0)) == pytest.approx(before if joined else (0, 0, 0))


def test_a_simulated_drive_is_steered_smoothly_and_stops_soon_after_the_scans():
    site, cut = robot_site(3), 150
    localizer = Localizer(fit(site.survey))
    guidance, frame, errors = Guidance(localizer), None, {}
    for row, (scan, truth, _, odometry, *_) in enumerate(site.run.samples[:180]):
        if row < cut:
            guidance.add_fix(scan.stamp, localizer.update(scan, odometry))
        guidance.add_odometry(scan.stamp, scan.stamp, odometry)
        if pose := guidance.steer(scan.stamp, LIMITS):
            assert not frame or frame.compose(odometry).distance_to(pose) < 0.05
            assert abs(wrap_angle(pose.yaw - truth.yaw)) < math.radians(30)
            frame, errors[row] = pose.compose(odometry.inverse()), pose.distance_to(truth)
    assert 2 < min(errors) < 60
    assert cut <= max(errors) < cut + 15
    assert np.mean(list(errors.values())) < 0.8


@pytest.mark.parametrize(("offset", "bridged"), [(1.0, True), (2.5, False)])
def test_uncertain_fixes_are_bridged_like_missing_ones_unless_they_are_far_away(offset, bridged):
    site = robot_site(3)
    localizer = Localizer(fit(site.survey))
    guidance, errors = Guidance(localizer), []
    for row, (scan, truth, _, odometry, *_) in enumerate(site.run.samples[:130]):
        estimate = localizer.update(scan, odometry)
        if row >= 100:
            localizer.reset()  # so that it predicts nothing, as without a heading
            headless = Pose(truth.x + offset, truth.y, math.nan)
            estimate = replace(estimate, pose=headless, yaw_variance=math.nan)
        guidance.add_fix(scan.stamp, estimate)
        guidance.add_odometry(scan.stamp, scan.stamp, odometry)
        if (pose := guidance.steer(scan.stamp, LIMITS)) and row >= 100:
            errors.append(pose.distance_to(truth))
    assert 3 < len(errors) <= 15 if bridged else not errors
    assert max(errors, default=0) < 0.8
