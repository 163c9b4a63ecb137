"""The default localizer, whole."""

import functools
import math
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest

from benchmarks import trials
from benchmarks.judge import faults
from benchmarks.judge.buildings import Building
from benchmarks.judge.scenarios import draw
from benchmarks.judge.scoring import Score, best_knn
from benchmarks.sites import SITES
from ssp_localization.api import (
    Localizer,
    LocalizerSettings,
    Pose,
    Reading,
    RssiScan,
    SspError,
    Status,
    fit,
    locate,
)
from ssp_localization.simulation.protocols import robot_site


@pytest.fixture(scope="module")
def simulated():
    survey, run, _ = robot_site(0)
    return fit(survey), run.select(range(80))


@pytest.fixture(scope="module")
def real(site):
    """`real(name, run=..., **settings)` gives the figures of the default localizer."""
    fitted = functools.cache(lambda name: fit(site(name)[0]))

    def figures(name, run=None, **choices):
        run, choices = run or site(name)[1], {"max_speed": SITES[name], "odometry": False} | choices
        return trials.Figures.of(list(locate(fitted(name), run, LocalizerSettings(**choices))), run)

    return figures


def positions(radio_map, run):
    return np.array([estimate.pose[:2] for estimate in locate(radio_map, run)])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda scan: replace(scan, rssi=scan.rssi * math.nan), "reads nan"),
        (lambda scan: replace(scan, rssi=-scan.rssi), "not a level in dBm"),
        (lambda scan: RssiScan.from_levels(scan.stamp, {"new": -50}), "no access point"),
        (lambda scan: RssiScan.from_levels(scan.stamp, {}), "no readings"),
        (lambda scan: replace(scan, stamp=math.nan), "stamp is nan"),
        (lambda scan: replace(scan, stamp=scan.stamp - 1), "repeats"),
        (lambda scan: replace(scan, stamp=scan.stamp - 4), "goes back by 3 s"),
    ],
)
def test_a_bad_scan_gets_a_reason_and_leaves_the_track_alone(simulated, change, reason):
    radio_map, run = simulated
    clean, troubled = Localizer(radio_map), Localizer(radio_map)
    for scan in run.scans[:10]:
        clean.update(scan)
        troubled.update(scan)
    refused = troubled.update(change(run.scans[10]))
    assert (refused.status, refused.pose) == (Status.NO_FIX, None)
    assert reason in refused.reason
    assert troubled.update(run.scans[10]).pose[:2] == clean.update(run.scans[10]).pose[:2]


def test_a_clock_that_restarts_costs_one_scan(simulated):
    radio_map, run = simulated
    localizer = Localizer(radio_map)
    fixes = [localizer.update(scan).pose is not None for scan in run.scans[:5] * 2]
    assert fixes == [True] * 5 + [False] + [True] * 4


def test_a_seed_with_nan_is_refused(simulated):
    with pytest.raises(SspError, match="NaN"):
        Localizer(simulated[0]).seed(Pose(math.nan, 0), np.eye(3))


def test_estimates_depend_on_neither_the_truth_nor_later_scans(simulated):
    radio_map, run = simulated
    blind = replace(run, samples=tuple(s._replace(pose=None, floor=7) for s in run.samples[:30]))
    assert (positions(radio_map, blind) == positions(radio_map, run)[:30]).all()


def test_interleaved_devices_keep_their_own_tracks(simulated):
    radio_map, run = simulated
    first = run.select(range(40))
    second = trials.with_scans(run.select(range(40, 80)), lambda scan: replace(scan, device="b"))
    both = replace(run, samples=tuple(chain(*zip(first, second, strict=True))))
    assert (positions(radio_map, both)[1::2] == positions(radio_map, second)).all()


@pytest.mark.parametrize("change", [{"max_speed": 2.0}, {"window": "hann"}, {}])
def test_another_map_or_other_settings_keep_the_track(simulated, change):
    radio_map, run = simulated
    localizer, model = Localizer(radio_map), radio_map.model
    for sample in run.samples[:60]:
        before = localizer.update(sample.scan, sample.odometry)
    wider = model.moved(lambda positions: np.vstack([positions[:-1], (-50.0, -50.0)]))
    localizer.reconfigure(replace(radio_map, model=wider), LocalizerSettings(**change))
    after = localizer.update(run.scans[60], run.samples[60].odometry)
    assert after.pose.distance_to(before.pose) < 2
    assert "window" in change or abs(after.pose.yaw - run.samples[60].pose.yaw) < 0.3


def test_odometry_carries_a_track_past_scans_of_unknown_access_points(simulated):
    radio_map, run = simulated
    localizer = Localizer(radio_map)
    for row, (scan, pose, _, odometry, *_) in enumerate(run):
        unknown = RssiScan.from_levels(scan.stamp, {"new": -50})
        estimate = localizer.update(unknown if 60 <= row < 70 else scan, odometry)
        if 60 <= row < 70:
            assert estimate.status is Status.DEAD_RECKONING
            assert estimate.pose.distance_to(pose) < 2
    assert estimate.status is Status.TRACKING


@pytest.mark.parametrize("scans", [range(1), range(30, 80)], ids=["first", "later"])
def test_a_change_of_receiver_is_no_trap(simulated, scans):
    radio_map, run = simulated
    weaker = trials.lowered(run, 10).samples
    mixed = tuple(weaker[row] if row in scans else sample for row, sample in enumerate(run))
    errors = np.linalg.norm(
        positions(radio_map, replace(run, samples=mixed)) - run.positions, axis=1
    )
    assert errors[-30:].mean() < 1


def test_another_receiver_is_recognized(simulated):
    radio_map, run = simulated
    localizer = Localizer(radio_map)
    for scan in trials.lowered(run, 8).scans:
        localizer.update(scan)
    assert localizer.learned()["receiver offset (dB)"] == pytest.approx(-8, abs=1)


@pytest.mark.parametrize("name", ["robot-corridor", "grid-walk", "few-aps", "mall-floor"])
def test_real_sites_are_located_better_than_by_any_knn_and_with_honest_ellipses(real, site, name):
    figures = real(name)
    assert figures.mean < best_knn(*site(name))
    assert figures.in_ellipse >= 0.88
    assert figures.no_fix < 0.02


@pytest.mark.parametrize("name", ["robot-corridor", "robot-loop"])
def test_real_odometry_helps_and_gives_the_heading(real, name):
    figures = real(name, odometry=True)
    assert figures.mean < real(name).mean
    assert figures.heading <= 10
    assert figures.in_ellipse >= 0.88


def test_robustness_on_a_real_site(real, site):
    name = "robot-loop"
    run, usual = site(name)[1], real(name).mean
    assert real(name, trials.lowered(run, 8)).mean <= 1.15 * usual
    assert real(name, trials.thinned(run, 0.3, seed=0)).mean <= 1.3 * usual
    assert real(name, max_speed=SITES[name] / 4).mean <= 1.1 * real(name, window="none").mean


@pytest.mark.parametrize("model", ["horus", "kernel", "histogram"])
def test_the_adaptive_tracker_takes_the_papers_models(site, model):
    survey, run = site("robot-corridor")
    settings = LocalizerSettings(max_speed=0.5, tracker="adaptive")
    figures = trials.Figures.of(list(locate(fit(survey, model), run, settings)), run)
    assert figures.mean < best_knn(survey, run)
    assert figures.no_fix < 0.01
    assert figures.heading < 10


def test_the_papers_tracker_gets_the_receivers_offset_too(real, site):
    run = trials.lowered(site("robot-loop")[1], 8)
    usual = real("robot-loop", window="gaussian").mean
    assert real("robot-loop", run, window="gaussian").mean <= 1.2 * usual


@pytest.mark.parametrize(
    ("choices", "usual", "taken"),
    [
        ({}, "paper", "paper"),
        ({"window": "none"}, "adaptive", "adaptive"),
        ({"top_k": 1}, "adaptive", "paper"),
        ({"tracker": "adaptive"}, "paper", "adaptive"),
        ({"tracker": "paper"}, "adaptive", "paper"),
    ],
)
def test_the_choice_of_tracker(choices, usual, taken):
    assert LocalizerSettings(**choices).tracker_for(usual) == taken


def test_the_adaptive_tracker_refuses_the_papers_options():
    with pytest.raises(SspError, match="paper's tracker"):
        LocalizerSettings(tracker="adaptive", window="hann")


def test_smoothing_uses_later_scans_and_keeps_the_last_fix(simulated):
    radio_map, run = simulated
    filtered, smoothed = (list(locate(radio_map, run, smooth=smooth)) for smooth in (False, True))
    assert trials.errors(smoothed, run).mean() < 0.8 * trials.errors(filtered, run).mean()
    assert smoothed[-1].pose == filtered[-1].pose
    with pytest.raises(SspError, match="adaptive"):
        next(locate(radio_map, run, LocalizerSettings(window="hann"), smooth=True))


def test_odometry_carries_a_track_through_a_hole_in_a_real_survey(site):
    survey, run = site("robot-loop")
    holed, distances = trials.with_hole(survey, run, 0.3)
    estimates, far = list(locate(fit(holed), run)), distances > 4
    assert trials.misleading(estimates, run)[far].mean() <= 0.02
    assert np.mean([e.status is Status.DEAD_RECKONING for e in estimates], where=far) > 0.5
    assert trials.errors(estimates, run)[-50:].mean() < 1


@pytest.mark.parametrize("scale", [0.85, 1.15])
def test_the_scale_of_odometry_is_learned(real, site, scale):
    run = trials.scaled_odometry(site("robot-corridor")[1], scale)
    figures = real("robot-corridor", run, odometry=True)
    assert figures.mean < real("robot-corridor").mean
    assert figures.in_ellipse >= 0.85


def test_a_receiver_of_only_the_strongest_few(real, site):
    figures = real("robot-corridor", trials.strongest(site("robot-corridor")[1], 10))
    assert figures.mean <= 3 * real("robot-corridor").mean
    assert figures.no_fix <= 0.05


def test_a_hotspot_in_the_survey_is_distrusted():
    survey, run, _ = robot_site(0)

    def carried(scan):
        return RssiScan.from_readings(scan.stamp, [*scan.readings(), Reading("hotspot", -30)])

    first = trials.with_scans(survey.select(range(60)), carried)
    radio_map = fit(replace(survey, samples=first.samples + survey.samples[60:]))
    assert radio_map.model.distrusted == ("hotspot",)
    run = trials.with_scans(run, carried)
    assert trials.errors(list(locate(radio_map, run)), run).mean() < 0.7


def test_a_scan_of_unknown_access_points_after_a_long_gap_gets_no_fix(simulated):
    radio_map, run = simulated
    localizer = Localizer(radio_map)
    for sample in run:
        localizer.update(sample.scan, sample.odometry)
    strange = RssiScan.from_levels(run.stamps[-1] + 7200, {"new": -50})
    assert localizer.update(strange, Pose(500, 0, 0)).pose is None


def test_a_neighbouring_building_gets_no_fix(simulated):
    radio_map, _ = simulated
    levels = {f"next door {number}": -45.0 - number for number in range(20)}
    scan = RssiScan.from_levels(0, levels | {radio_map.model.bssids[0]: -91.0})
    assert Localizer(radio_map).update(scan).status is not Status.TRACKING


def test_parking_at_the_end_of_a_survey_promises_no_more():
    survey = robot_site(0).survey
    parked = faults.parked(survey, len(survey) - 1, 2 * faults.HOUR, np.random.default_rng(0))
    usual = fit(survey).expected_error.median
    assert fit(parked).expected_error.median == pytest.approx(usual, rel=0.2)


class TestSeveralSensors:
    @pytest.fixture(scope="class")
    @staticmethod
    def hall():
        random = np.random.default_rng(3)
        building, sensors = Building(random, "corridors"), ("wifi", "bluetooth", "ranges")
        survey = building.drive(building.tour(random), 0.4, 1.0, None, random, sensors=sensors)
        run = building.drive(building.errand(80, random), 0.7, 1.0, None, random, sensors=sensors)
        return building, survey, run, fit(survey, keep_poses=True)

    @staticmethod
    def error(radio_map, run):
        return trials.errors(list(locate(radio_map, run)), run).mean()

    @staticmethod
    def wifi_only(run):
        def change(scan):
            return replace(scan.keeping(lambda name: not name.startswith("ble:")), ranges={})

        return faults.with_scans(run, change)

    def test_ranges_help_whatever_the_receiver_adds_to_them(self, hall):
        *_, run, radio_map = hall
        longer = faults.with_scans(
            run, lambda scan: replace(scan, ranges={n: m + 27 for n, m in scan.ranges.items()})
        )
        assert self.error(radio_map, longer) < self.error(radio_map, self.wifi_only(run))

    def test_a_wild_range_does_not_spoil_the_offset(self, hall):
        *_, run, radio_map = hall
        sensor = radio_map.model.sensors.index("ranges")
        scan = max(run.scans, key=lambda scan: len(scan.ranges))
        wild = replace(scan, ranges={**scan.ranges, min(scan.ranges): 90.0})
        _, scorer = radio_map.scorer(sensor).observe(radio_map.model.parts(wild)[sensor])
        assert abs(scorer.learned()["range offset (m)"]) < 1

    def test_ranges_under_swapped_names_are_ignored(self, hall):
        *_, run, radio_map = hall

        def swapped(scan):
            metres = np.roll(list(scan.ranges.values()), 1).tolist()
            return replace(scan, ranges=dict(zip(scan.ranges, metres, strict=True)))

        without = faults.with_scans(run, lambda scan: replace(scan, ranges={}))
        faulty = faults.with_scans(run, swapped)
        assert self.error(radio_map, faulty) < 1.1 * self.error(radio_map, without)

    def test_ranges_alone_locate_beside_the_survey(self, hall):
        building, survey, run, _ = hall
        ranged = faults.with_scans(
            survey, lambda scan: scan.keeping(lambda n: n.startswith("rtt:"))
        )
        positions = run.positions + np.array([0, 3.0])
        scans = building.scans(
            run.stamps, positions, run.floors, ["ranges"], np.random.default_rng(0)
        )
        samples = (
            s._replace(scan=scan, pose=Pose(*p))
            for s, scan, p in zip(run, scans, positions, strict=True)
        )
        assert self.error(fit(ranged), faults.with_samples(run, samples)) < 2

    def test_two_adapters_share_a_track_and_keep_their_own_offsets(self, hall):
        *_, run, radio_map = hall
        localizer = Localizer(radio_map)
        for scan in self.wifi_only(run).scans:
            localizer.update(scan.of_device("first@robot"))
            weaker = replace(
                scan, rssi=scan.rssi - 9, device="second@robot", stamp=scan.stamp - 0.2
            )
            assert localizer.update(weaker).pose
        learned = localizer.learned()
        offsets = [learned[f"{name}@robot: receiver offset (dB)"] for name in ("first", "second")]
        assert offsets == pytest.approx([0, -9], abs=1.5)

    def test_a_sensor_that_the_map_lacks_leaves_the_fix_as_it_is(self, simulated):
        radio_map, run = simulated
        localizer = Localizer(radio_map)
        fix = localizer.update(run.scans[0])
        again = localizer.update(
            RssiScan.from_levels(fix.stamp + 0.5, {"ble:1": -60}, "ble@simulated")
        )
        assert (again.status, again.pose[:2]) == (fix.status, fix.pose[:2])


@pytest.mark.parametrize("family", ["crop", "hole", "receiver", "ageing", "kidnapping"])
def test_few_fixes_mislead_in_drawn_buildings(family):
    scores = []
    for scenario in (draw(family, seed) for seed in (2, 4, 6)):
        estimates = list(locate(fit(scenario.survey, keep_poses=True), scenario.run))
        scores.append(Score.of(estimates, scenario.run, scenario.survey))
    assert np.mean([score.misleading for score in scores]) < 0.05
    assert np.mean([score.fixed for score in scores]) > 0.98
