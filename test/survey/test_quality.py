from dataclasses import replace

import numpy as np
import pytest

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import RssiScan
from ssp_localization.formats.waypoints import Waypoints
from ssp_localization.mapping.drift import find_drift
from ssp_localization.mapping.fit import fit
from ssp_localization.simulation.protocols import csi_site, robot_site
from ssp_localization.survey.review.ground import MapReview
from ssp_localization.survey.review.quality import review
from ssp_localization.survey.review.weak_places import tracking_error


def by_odometry(recording):
    return replace(
        recording, samples=tuple(s._replace(pose=s.odometry, odometry=None) for s in recording)
    )


@pytest.fixture(scope="module")
def laps():
    return robot_site().survey


@pytest.mark.parametrize("name", ["robot-corridor", "robot-loop"])
def test_real_odometry_is_found_to_drift(site, name):
    for recording in site(name):
        assert find_drift(by_odometry(recording)).found


@pytest.mark.parametrize(
    "name", ["robot-corridor", "robot-loop", "grid-walk", "few-aps", "mall-floor", "lone-tut2"]
)
def test_true_poses_are_not(site, name):
    for recording in site(name):
        assert not find_drift(recording).found


def test_drift_names_two_places_that_are_really_one(laps):
    drifted = by_odometry(laps)
    drift = find_drift(drifted)
    rows = [np.linalg.norm(drifted.positions - place, axis=1).argmin() for place in drift.places]
    assert drift.found
    assert np.linalg.norm(np.subtract(*laps.positions[rows])) < 3
    assert not find_drift(laps).found


def test_exact_positions_in_no_order_are_not_drift(laps):
    drift = find_drift(laps.select(np.random.default_rng(0).permutation(len(laps))))
    assert (drift.found, drift.suspected) == (False, False)


def test_look_alike_places_on_one_true_lap_are_not_drift(laps):
    samples = list(laps)[:130]
    for row in range(70, 95):
        copied = replace(samples[row - 60].scan, stamp=laps.stamps[row])
        samples[row] = samples[row]._replace(scan=copied)
    drift = find_drift(replace(laps, samples=tuple(samples)))
    assert drift.contradictions > drift.revisits / 2
    assert not drift.found


def test_raw_odometry_is_judged_with_its_loops_closed(laps):
    raw = replace(by_odometry(laps), frame="odom")
    assert review(raw).expected_error.mean < 1.3 * review(laps).expected_error.mean
    line = (s._replace(pose=Pose(1.5 * s.scan.stamp, 0, 0)) for s in raw.samples[:110])
    unclosed = review(replace(raw, samples=tuple(line)))
    assert unclosed.expected_error is None
    assert "never seen to return" in unclosed.loops


def test_points_and_gaps_by_hand():
    heard = [(0.1, "abc"), (-0.2, "abd"), (10.3, "ab"), (7, "abc")]
    samples = (
        Sample(RssiScan.from_levels(stamp, dict.fromkeys(names, -50)), Pose(x, 0))
        for stamp, (x, names) in enumerate(heard)
    )
    plan = Waypoints((Pose(0, 0), Pose(10, 0), Pose(20, 0)), 2.0)
    quality = review(Recording(tuple(samples)), plan, scans_needed=2)
    assert [(p.x, p.scans, p.access_points) for p in quality.places] == [
        (0, 2, 4),
        (10, 1, 2),
        (7, 1, 3),
    ]
    assert (quality.planned, quality.gaps) == (3, 2)
    assert [(p.x, p.reason) for p in quality.revisit][-3:] == [
        (10, "only 2 access points"),
        (10, "1 of 2 scans"),
        (20, "not surveyed"),
    ]


def test_a_place_with_wrong_scans_heads_the_list(laps):
    spoilt = np.flatnonzero(np.linalg.norm(laps.positions - (20, 8), axis=1) < 2)
    samples, random = list(laps), np.random.default_rng(0)
    for row in spoilt:
        other = laps.samples[random.integers(len(laps))].scan
        samples[row] = samples[row]._replace(scan=replace(other, stamp=laps.stamps[row]))
    worst = review(replace(laps, samples=tuple(samples))).revisit[0]
    assert np.hypot(worst.x - 20, worst.y - 8) < 2.5
    assert (worst.needs, "scans that disagree" in worst.reason) == ("another visit", True)


def corridor(seed, step_at=lambda x: 0.25):
    """Levels change by 2 dB per metre, except between x = 40 and 55 m, where they stay."""
    random, x, samples = np.random.default_rng(seed), 0.0, []
    while (x := x + step_at(x)) < 80:
        along = x - np.clip(x - 40, 0, 15)
        levels = -40 - 2 * np.abs(along - np.arange(0, 70, 13)) + random.normal(0, 3, 6)
        heard = {f"ap{number}": level for number, level in enumerate(levels) if level > -90}
        samples.append(Sample(RssiScan.from_levels(len(samples), heard), Pose(x, 0)))
    return Recording(tuple(samples))


@pytest.mark.parametrize("seed", range(3))
def test_ground_that_sounds_alike_needs_an_access_point_in_every_survey(seed):
    survey = corridor(seed)
    for places in (review(survey).revisit, MapReview(fit(survey)).weak_places):
        weak = [place for place in places if "expected error" in place.reason]
        assert 38 < weak[0].x < 57  # the error is largest at the ends of that stretch
        assert weak[0].needs == "another access point"


def test_weak_ground_that_was_hurried_over_needs_a_visit_first():
    worst = review(corridor(0, lambda x: 2.0 if 35 < x < 60 else 0.25)).revisit[0]
    assert (35 < worst.x < 60, worst.needs) == (True, "another visit")


def test_the_tracking_error_is_a_kalman_filters_steady_state():
    single, variance = 4.4, 0.0
    noise = 2 / np.pi * single**2  # for each axis, of one scan in every 4.4 m
    for _ in range(1000):
        predicted = variance + 0.1**2 * single
        variance = predicted * noise / (predicted + noise)
    assert tracking_error(single) == pytest.approx(np.sqrt(np.pi / 2 * variance), rel=0.03)


@pytest.mark.parametrize("count", [1, 2, 7, 30])
def test_a_survey_that_has_just_begun(laps, count):
    quality = review(laps.select(range(count)))
    assert sum(place.scans for place in quality.places) == count
    assert not quality.drift.found


def test_a_csi_survey():
    quality = review(csi_site().survey.select(range(200)))
    assert sum(place.scans for place in quality.places) == 200
    assert not any("access point" in place.reason for place in quality.revisit)


def test_a_plan_in_another_frame_is_refused(laps):
    with pytest.raises(SspError, match="'map', but the plan in 'world'"):
        review(laps, Waypoints((Pose(0, 0),), 1.0, "world"))
