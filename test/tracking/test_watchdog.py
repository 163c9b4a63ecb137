from dataclasses import replace

import numpy as np
import pytest

from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.mapping.fit import fit
from ssp_localization.ros.localizer.parameters import LocalizerParameters
from ssp_localization.tracking.localizer import locate
from ssp_localization.tracking.watchdog import Watchdog, as_seed, check_seed, is_narrower


def fix(deviation=0.5, status=Status.TRACKING):
    return Estimate(100.0, status, "why", Pose(0, 0), deviation**2 * np.eye(2))


def alarms(distances, estimate):
    watchdog = Watchdog(distance=3.0, scans=3)
    return [watchdog.compare(estimate, Pose(d, 0)) or int(watchdog.alarm) for d in distances]


def test_the_alarm_needs_sustained_disagreement_and_ends_with_sustained_agreement():
    assert alarms([9, 0, 9, 9, 0, 9, 9, 0, 0, 0], fix()) == [0, 0, 0, 0, 0, 0, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("distance", "estimate"), [(2.9, fix(0.01)), (9, fix(3.0)), (9, Estimate.no_fix(0.0, "why"))]
)
def test_a_near_wide_or_absent_fix_accuses_nobody(distance, estimate):
    assert not any(alarms([distance] * 10, estimate))


@pytest.mark.parametrize("status", [status for status in Status if status is not Status.TRACKING])
def test_only_a_tracking_fix_accuses(status):
    assert not any(alarms([9] * 10, fix(status=status)))


@pytest.mark.parametrize(("floor", "alarm"), [(1, False), (2, True), (NO_FLOOR, False)])
def test_the_right_place_on_the_wrong_floor_is_disagreement(floor, alarm):
    watchdog = Watchdog(distance=3.0, scans=1)
    watchdog.compare(replace(fix(), floor=1), Pose(0, 0), floor)
    assert watchdog.alarm == alarm


def test_a_seed_has_no_negative_entry_and_bounds_the_fix():
    covariance = np.array([[1.0, -0.6], [-0.6, 0.5]])
    seed = as_seed(replace(fix(), covariance=covariance))
    assert seed.covariance.min() == 0
    assert np.linalg.eigvalsh(seed.covariance - covariance).min() > -1e-12
    assert (seed.pose.yaw, seed.yaw_variance) == (0, np.pi**2)
    np.testing.assert_allclose(as_seed(fix(1.0), moved=2.0).covariance, 3 * np.eye(2))


def test_a_fix_is_narrower_than_amcl_only_with_a_heading_and_as_the_seed_that_it_makes():
    oriented = replace(fix(0.5), pose=Pose(0, 0, 1.0), yaw_variance=0.1)
    assert [is_narrower(oriented, amcl) for amcl in (0.49, 0.51)] == [False, True]
    assert not is_narrower(replace(oriented, yaw_variance=np.nan), 5.0)
    assert not is_narrower(Estimate.no_fix(100.0, "why"), 5.0)
    slanted = replace(oriented, covariance=np.array([[0.8, -0.2], [-0.2, 0.1]]))  # 0.92 m long
    assert [is_narrower(slanted, amcl) for amcl in (0.99, 1.01)] == [False, True]


@pytest.mark.parametrize(
    ("estimate", "now", "cause"),
    [
        (Estimate.no_fix(100.0, "why"), 100, "no fix: why"),
        (fix(status=Status.AMBIGUOUS), 100, "ambiguous: why"),
        (fix(), 111, "11 s old"),
        (fix(2.1), 100, "deviation is 2.10 m"),
    ],
)
def test_a_poor_seed_is_refused_with_its_reason(estimate, now, cause):
    check_seed(fix(1.9), 109, max_age=10, max_deviation=2)
    with pytest.raises(SspError, match=cause):
        check_seed(estimate, now, max_age=10, max_deviation=2)


@pytest.mark.parametrize("name", ["robot-corridor", "robot-loop"])
def test_on_real_robots_there_is_no_false_alarm_and_a_jump_is_reported(site, name):
    survey, run = site(name)
    radio_map = fit(survey)
    for odometry in (False, True):
        settings = LocalizerParameters(max_speed=0.5, odometry=odometry)
        pairs = list(zip(locate(radio_map, run, settings), run, strict=True))
        watchdog = Watchdog(settings.watchdog_distance, settings.watchdog_scans)
        for estimate, sample in pairs:
            watchdog.compare(estimate, sample.pose)
            assert not watchdog.alarm

        # Where the scans fit badly, the ellipse is honestly too wide to rule out a jump of 10 m.
        alarms = []
        for start in range(len(pairs) - 10):
            watchdog.reset()
            x, y = 10 * np.cos(start), 10 * np.sin(start)
            for estimate, sample in pairs[start : start + 10]:
                watchdog.compare(estimate, Pose(sample.pose.x + x, sample.pose.y + y))
            alarms.append(watchdog.alarm)
        assert np.mean(alarms) > (0.97 if odometry else 0.75)
