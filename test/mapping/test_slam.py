from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

from benchmarks.judge.buildings import Building, Wheels
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.recording import Recording
from ssp_localization.mapping.merge import join
from ssp_localization.mapping.slam.known import KnownPosition
from ssp_localization.mapping.slam.solve import close_loops, is_raw_odometry, only_odometry
from ssp_localization.mapping.slam.tuning import Tuning
from ssp_localization.simulation.protocols import csi_site, robot_site


@pytest.fixture(scope="module")
def laps():
    return robot_site().survey


@pytest.fixture(scope="module")
def run():
    return robot_site().run


def changed(recording, change, rows=slice(None)):
    samples = list(recording)
    samples[rows] = map(change, samples[rows])
    return replace(recording, samples=tuple(samples))


def later(sample, seconds):
    return sample._replace(scan=replace(sample.scan, stamp=sample.scan.stamp + seconds))


def closed(recording, *known, **tuning):
    return close_loops(only_odometry(recording), known, Tuning(**tuning))


def error(slam, truth):
    """The mean distance after a rigid fit."""
    known = ~np.isnan(slam.survey.positions[:, 0])
    found, true = (
        p[known] - p[known].mean(axis=0) for p in (slam.survey.positions, truth.positions)
    )
    turn = orthogonal_procrustes(found, true)[0]
    assert np.linalg.det(turn) > 0
    return np.linalg.norm(found @ turn - true, axis=1).mean()


def assert_good(recording, limit=0.5, **tuning):
    slam = closed(recording, **tuning)
    assert (slam.problem(), slam.notes) == ("", ())
    assert error(slam, recording) < limit
    return slam


@pytest.mark.parametrize("name", ["robot-corridor", "robot-loop"])
def test_real_drives(site, name):
    for recording in site(name):
        assert_good(recording, 0.6)


@pytest.mark.parametrize("seed", range(1, 5))
def test_the_stated_error_is_of_the_right_size(seed):
    run = robot_site(seed).run
    slam = assert_good(run)
    assert 1 / 3 < error(slam, run) / slam.error < 3


def test_the_first_scan_keeps_its_odometry_and_headings_follow_the_path(laps):
    slam = closed(laps)
    assert slam.survey.samples[0].pose == pytest.approx(laps.samples[0].odometry, abs=0.05)
    turned = [found.pose.yaw - true.pose.yaw for found, true in zip(slam.survey, laps, strict=True)]
    assert abs(np.exp(1j * np.array(turned)).mean()) > 0.995
    assert np.median(np.linalg.norm(np.diff(laps.positions[slam.closures], axis=1), axis=2)) < 1.5


def test_true_poses_change_nothing(run):
    wrong = changed(run, lambda s: s._replace(pose=Pose(7, 7, 7)))
    assert np.array_equal(closed(wrong).survey.positions, closed(run).survey.positions)


@pytest.mark.parametrize("pause", [0, 20, 5000])
def test_a_reset(laps, pause):
    origin = laps.samples[430].odometry
    reset = changed(
        laps,
        lambda s: later(s, pause)._replace(odometry=origin.step_to(s.odometry)),
        slice(430, None),
    )
    assert len(set(assert_good(reset).drive)) == 1 + (pause > 30)


def test_a_drive_that_only_seems_to_go_on_is_joined_by_its_fingerprints(laps, run):
    first, second = laps.select(range(400)), changed(run, lambda s: later(s, 400))
    assert len(set(assert_good(join([first, second])).drive)) == 2


def test_a_drive_without_a_loop_is_held_by_another(laps, run):
    assert_good(join([run.select(range(30, 130)), laps]))


def test_a_drive_in_many_pieces(laps):
    assert_good(laps, piece=45)


def test_two_robots_whose_rows_alternate(laps, run):
    other = changed(run, lambda s: s._replace(scan=s.scan.of_device("other"), run="survey"))
    assert_good(Recording(tuple(s for pair in zip(laps, other, strict=False) for s in pair)))


def test_look_alike_places_are_rejected(laps):
    def copied(sample):
        stamp = sample.scan.stamp
        return sample._replace(scan=replace(laps.samples[int(stamp) - 70].scan, stamp=stamp))

    assert assert_good(changed(laps, copied, slice(90, 130)), 1.5).rejected > 10


def test_cached_readings(laps):
    def cached(sample):
        stamp = sample.scan.stamp
        return sample._replace(
            scan=replace(laps.samples[int(stamp - 1) // 5 * 5].scan, stamp=stamp)
        )

    assert_good(changed(laps, cached))


def test_a_path_that_never_returns_is_trusted_only_if_it_is_short(laps):
    assert_good(laps.select(range(40)))
    straight = changed(laps, lambda s: s._replace(odometry=Pose(1.5 * s.scan.stamp, 0, 0)))
    assert "never seen to return" in closed(straight.select(range(110))).problem()


def test_odometry_that_belongs_to_other_scans_is_not_trusted(laps):
    def wandering(sample):
        angle = sample.scan.stamp / 13
        return sample._replace(odometry=Pose(5 * np.sin(angle), 5 * np.sin(0.7 * angle), 0))

    assert closed(changed(laps, wandering)).problem()


def test_the_lanes_of_a_hall_stay_apart():
    random = np.random.default_rng(0)
    hall = Building(random, "hall", lane=2.0)
    assert_good(hall.drive(hall.tour(random), 0.4, 1.0, Wheels(drift=0.002, noise=0.004), random))


@pytest.mark.parametrize("angle", [-2.0, 0.8])
def test_a_robot_that_is_turned_by_hand(run, angle):
    pivot = run.samples[150].odometry
    turn = pivot.compose(Pose(0, 0, angle)).compose(pivot.inverse())
    turned = changed(run, lambda s: s._replace(odometry=turn.compose(s.odometry)), slice(150, None))
    assert_good(turned, 0.7)


def test_a_carry_is_left_out_and_the_rest_is_joined(laps):
    lifted, set_down = laps.samples[300].odometry, laps.samples[340].odometry
    carried = changed(laps, lambda s: s._replace(odometry=lifted), slice(300, 340))
    carried = changed(
        carried,
        lambda s: s._replace(odometry=lifted.compose(set_down.step_to(s.odometry))),
        slice(340, None),
    )
    slam = closed(carried)
    assert np.flatnonzero(np.isnan(slam.survey.positions[:, 0])).tolist() == [*range(301, 340)]
    assert not slam.problem()
    assert error(slam, laps) < 0.5


def test_a_change_of_floor_is_found_from_the_scans(laps):
    lift = len(laps) // 2
    drive = changed(
        changed(laps, elsewhere, slice(lift, None)), lambda s: s._replace(floor=NO_FLOOR)
    )
    slam = closed(drive)
    assert "2 floors" in slam.notes[0]
    assert np.sum(slam.survey.floors != (np.arange(len(laps)) >= lift)) <= 2
    assert error(slam, laps) < 0.7


def test_scans_that_lie_far_apart_are_named_as_the_cause(laps):
    def throttled(sample):
        return sample._replace(odometry=Pose(0.9 * sample.scan.stamp, 0, 0))

    assert "27 m apart" in closed(changed(laps, throttled).select(range(0, 400, 30))).problem()


def test_odometry_in_centimetres_is_refused(run):
    scaled = changed(
        run, lambda s: s._replace(odometry=Pose(*np.multiply(s.odometry, (100, 100, 1))))
    )
    with pytest.raises(SspError, match="in metres"):
        closed(scaled)


def elsewhere(sample):
    scan = sample.scan
    renamed = replace(scan, bssids=tuple(f"other {bssid}" for bssid in scan.bssids))
    return sample._replace(scan=renamed)


def test_a_drive_of_other_ground_is_left_out_unless_it_is_on_another_floor(laps, run):
    slam = closed(join([changed(run, elsewhere), laps]))
    assert np.isnan(slam.survey.positions[:, 0]).tolist() == [True] * len(run) + [False] * len(laps)
    assert "'1/run'" in slam.notes[0]
    floors = [changed(run, lambda s, floor=floor: s._replace(floor=floor)) for floor in (1, 2)]
    slam = closed(join(floors))
    assert "no drive links the floors 1, 2" in slam.notes[0]
    assert not np.diff(slam.survey.floors[slam.closures]).any()


def known(recording, *rows):
    return [KnownPosition(recording.stamps[row], *recording.positions[row]) for row in rows]


def test_known_positions_give_the_frame_and_the_scale(laps):
    stretched = changed(
        laps, lambda s: s._replace(odometry=Pose(*np.multiply(s.odometry, (1.04, 1.04, 1))))
    )
    slam = closed(stretched, *known(laps, 0, 40, 70, 400))
    assert slam.tied
    assert np.linalg.norm(slam.survey.positions - laps.positions, axis=1).mean() < 0.5
    assert slam.survey.positions.std(axis=0) == pytest.approx(laps.positions.std(axis=0), rel=0.025)


def test_one_known_position_fixes_the_place_but_not_the_direction(laps):
    slam = closed(laps, *known(laps, 200))
    assert not slam.tied
    assert slam.survey.positions[200] == pytest.approx(laps.positions[200], abs=0.1)


def test_a_dock_closes_the_loop_of_scans_that_cannot(run):
    scan = csi_site().survey.scans[0]
    lap = changed(run, lambda s: s._replace(scan=replace(scan, stamp=s.scan.stamp)))
    assert closed(lap).problem()
    docked = closed(lap, *(KnownPosition(time, 2.8, 1.0) for time in lap.stamps[[0, -1]]))
    assert error(docked, lap) < 1.5


def test_a_late_known_position_is_outvoted_or_refused(laps):
    (late,) = known(laps, 15)
    late = late._replace(time=late.time + 20)
    slam = closed(laps, *known(laps, 0, 70, 110), late)
    assert "left out" in slam.notes[0]
    assert slam.scale == pytest.approx(1, abs=0.03)
    assert np.linalg.norm(slam.survey.positions - laps.positions, axis=1).mean() < 0.5
    with pytest.raises(SspError, match="contradicts"):
        closed(laps, *known(laps, 0), late)


@pytest.mark.parametrize(
    ("bad", "message"), [((9999, 0, 0), "no drives cover"), ((9, np.nan, 0), "finite")]
)
def test_bad_known_positions(laps, bad, message):
    with pytest.raises(SspError, match=message):
        closed(laps, *known(laps, 0, 40, 70, 110), KnownPosition(*bad))


def test_scans_without_odometry_or_readings(run):
    gappy = changed(run, lambda s: s._replace(odometry=None), slice(50, 53))
    gappy = changed(gappy, lambda s: s._replace(scan=s.scan.keeping(lambda _: False)), slice(9, 14))
    slam = closed(gappy)
    assert np.flatnonzero(np.isnan(slam.survey.positions[:, 0])).tolist() == [50, 51, 52]
    assert slam.notes == ("left out 3 scans without odometry",)
    assert error(slam, run) < 0.5


@pytest.mark.parametrize("count", [1, 2, 3, 12])
def test_a_drive_that_has_just_begun(laps, count):
    standing = changed(laps.select(range(count)), lambda s: s._replace(odometry=Pose(1, 2, 3)))
    assert closed(standing).survey.positions.tolist() == [[1, 2]] * count
    assert not closed(laps.select(range(count))).problem()


def test_what_counts_as_raw_odometry(run):
    assert is_raw_odometry(replace(run, frame="tb1/odom"))
    assert is_raw_odometry(changed(run, lambda s: s._replace(pose=None)))
    assert is_raw_odometry(changed(run, lambda s: s._replace(pose=s.odometry)))
    assert not is_raw_odometry(changed(run, lambda s: s._replace(pose=None), slice(100)))
    with pytest.raises(SspError, match="odom_x"):
        only_odometry(changed(run, lambda s: s._replace(odometry=None)))
