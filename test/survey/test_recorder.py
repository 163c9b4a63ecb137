import math
from contextlib import ExitStack

import pytest

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.scan import Reading, RssiScan
from ssp_localization.formats.survey_file import SurveyWriter, read_survey
from ssp_localization.formats.waypoints import Waypoints
from ssp_localization.survey.recording.itinerary import Itinerary
from ssp_localization.survey.recording.recorder import Recorder
from ssp_localization.survey.settings import RecordingSettings

PLAN = Waypoints(tuple(Pose(x, 0, 0) for x in (0, 2, 4)), 2.0)


@pytest.fixture
def start(tmp_path):
    """Each call is a new session on the same file."""
    with ExitStack() as session:

        def start_session(plan=None, **settings):
            session.close()
            writer = session.enter_context(SurveyWriter(tmp_path / "s"))
            return Recorder(writer, RecordingSettings(**settings), plan)

        yield start_session


@pytest.fixture
def stored(tmp_path):
    return lambda: read_survey(tmp_path / "s")


def scan(stamp, device="", level=-50):
    return RssiScan.from_levels(stamp, {"a": level}, device)


def at(x, yaw=0.0):
    return lambda stamp: Pose(x, 0, yaw)


def feed(recorder, scans, pose_at, frame="map", **more):
    for one in scans:
        one = one if isinstance(one, RssiScan) else scan(one)
        if recorder.admit(one):
            recorder.record(one, pose_at, frame, **more)
    while recorder.pending:
        recorder.committer.poll()
        assert not recorder.committer.problem


def kept_out(recorder):
    return {reason.value: count for reason, count in recorder.kept_out.items()}


def stop_and_go(stamp):
    """Stands at x = 0 until 10 s, drives to x = 2 by 14 s, and stands again."""
    return Pose(min(max(stamp - 10, 0) / 2, 2), 0, 0)


def test_in_motion_every_scan_is_stored_at_its_own_stamp(start, stored):
    feed(start(), [9, 10, 11, 13.5], stop_and_go)
    assert stored().positions[:, 0].tolist() == [0, 0, 0.5, 1.75]


def test_the_antenna_turns_with_the_robot(start, stored):
    recorder = start(antenna_x=0.5, antenna_y=0.1, floor=3)
    feed(recorder, [1], at(2, math.pi / 2), odometry=Pose(7, 0, 0))
    (sample,) = stored()
    assert sample.pose == pytest.approx((1.9, 0.5, math.pi / 2))
    assert sample.odometry == pytest.approx((7.5, 0.1, 0))
    assert sample.floor == 3


def test_each_scan_that_is_kept_out_is_counted_with_its_reason(start, stored):
    recorder = start()
    feed(recorder, [5, 5, 4, scan(6, level=math.nan), scan(7, "second phone")], at(0))
    feed(recorder, [8], lambda stamp: None)
    for deviation in (1.3, math.nan):
        feed(recorder, [9], at(0), deviation=deviation)
    assert "uncertain" in recorder.state()[1]
    recorder.paused = True
    feed(recorder, [10], at(0))
    recorder.paused = False
    feed(recorder, [11], at(0), deviation=0.9)
    assert stored().stamps.tolist() == [5, 11]
    assert recorder.state() == ("recording", "")
    assert recorder.handled == 10
    assert kept_out(recorder) == {
        "repeated": 2,
        "bad scan": 1,
        "other device": 1,
        "no pose": 1,
        "uncertain pose": 2,
        "paused": 1,
    }


def test_a_named_device_wins_over_the_first(start, stored):
    feed(start(device="b"), [scan(1, "a"), scan(2, "b")], at(0))
    assert stored().stamps.tolist() == [2]


def test_a_looping_bag_adds_nothing_but_a_restarted_clock_does(start, stored):
    recorder = start()
    feed(recorder, [1, 2], at(0))
    recorder.new_run()
    feed(recorder, [1, scan(2, level=-51)], at(0))
    feed(start(), [1, 2, 3], at(0))
    assert [run.stamps.tolist() for run in stored().runs()] == [[1, 2], [2], [3]]


def test_each_stop_gets_its_scans_once_the_robot_has_settled(start, stored):
    recorder = start(mode="stops", scans_per_point=3)
    feed(recorder, range(6, 16), stop_and_go)
    assert recorder.state() == ("recording", "1 of 3 scans")
    assert not recorder.may_leave(Pose(2, 0))
    feed(recorder, range(16, 20), stop_and_go)
    assert stored().stamps.tolist() == [6, 7, 8, 15, 16, 17]
    assert kept_out(recorder) == {"not needed": 4, "moving": 4}
    assert recorder.may_leave(Pose(2, 0))
    assert not recorder.may_leave(Pose(4, 0))


def test_a_sweep_that_began_on_the_way_is_not_the_stops(start, stored):
    readings = [Reading("a", -50, age=0.1), Reading("b", -60, age=3.1)]
    feed(start(mode="stops"), [RssiScan.from_readings(t, readings) for t in (17, 18)], stop_and_go)
    assert stored().stamps.tolist() == [18]


def test_turning_on_the_spot_is_no_stop(start):
    recorder = start(mode="stops")
    feed(recorder, [1, 2], lambda stamp: Pose(0, 0, 0.3 * stamp))
    assert kept_out(recorder) == {"moving": 2}


def test_a_stop_resumes_where_it_was_cut_off(start, stored):
    settings = {"mode": "stops", "scans_per_point": 3, "antenna_x": 0.4}
    feed(start(**settings), [1, 2], at(0))
    recorder = start(**settings)
    feed(recorder, [3, 4], at(0))
    assert stored().stamps.tolist() == [1, 2, 3]
    assert recorder.discard() == 3


def test_a_discarded_stop_is_taken_again(start, stored):
    recorder = start(PLAN, mode="stops", scans_per_point=2)
    feed(recorder, [1, 2], at(0))
    feed(recorder, [3, 4], at(2))
    assert recorder.discard() == 2
    assert list(recorder.coverage.gaps) == [1, 2]
    feed(recorder, [5, 6, 7], at(2))
    assert stored().stamps.tolist() == [1, 2, 5, 6]


def test_in_motion_the_last_point_is_the_last_metre(start, stored):
    recorder = start()
    with pytest.raises(SspError, match="no point"):
        recorder.discard()
    feed(recorder, range(5), lambda stamp: Pose(0.4 * stamp, 0, 0))
    assert recorder.discard() == 2
    assert stored().stamps.tolist() == [0, 1, 2]


def test_on_call_only(start, stored):
    recorder = start(mode="service", scans_per_point=2)
    feed(recorder, [1], at(0))
    recorder.capture()
    feed(recorder, [2], at(0))
    with pytest.raises(SspError, match="1 of 2"):
        recorder.capture()
    feed(recorder, [3, 4], at(0))
    assert stored().stamps.tolist() == [2, 3]
    with pytest.raises(SspError, match="mode service"):
        start().capture()


def test_frames_are_never_mixed(start, stored):
    feed(start(), [1], at(0))
    recorder = start()
    feed(recorder, [2], at(0), "odom")
    assert recorder.state()[0] == "error"
    assert "'map', not 'odom'" in recorder.error
    feed(recorder, [3], at(0))
    assert not recorder.error
    assert stored().stamps.tolist() == [1, 3]


def test_floors_are_given_for_all_scans_or_none(start):
    feed(start(floor=1), [1], at(0))
    with pytest.raises(SspError, match="set the floor"):
        start()
    assert len(start(PLAN, floor=2).coverage.gaps) == 3
    assert len(start(PLAN, floor=1).coverage.gaps) == 2


def test_a_survey_in_an_odometry_frame_resumes_anywhere_as_a_new_run(start, stored):
    feed(start(), [100], at(20), "odom", deviation=1e3)
    feed(start(), [5000], at(0), "odom")
    assert [run.positions[:, 0].tolist() for run in stored().runs()] == [[20], [0]]


def test_a_reset_during_the_survey_starts_a_new_run(start, stored):
    recorder = start()
    for stamp, x in enumerate([5, 6, 7, 0.1, 1]):
        recorder.observe(stamp, Pose(x, 0, 0), "odom")
        feed(recorder, [stamp], at(x), "odom")
    assert [run.positions[:, 0].tolist() for run in stored().runs()] == [[5, 6, 7], [0.1, 1]]
    assert not recorder.error


def test_the_itinerary_skips_what_is_done_and_waits_for_scans(start):
    feed(start(PLAN), [1, 2], at(0.2))
    recorder = start(PLAN, mode="stops", scans_per_point=2)
    itinerary, robot = Itinerary(PLAN, recorder), Pose(2.2, 0, 0)
    assert itinerary.next_goal(Pose(0, 0, 0)).x == 2
    itinerary.goal_ended(robot, reached=False)  # InputAtWaypoint timed out
    feed(recorder, [3], at(robot.x))
    assert itinerary.next_goal(robot) is None
    feed(recorder, [4], at(robot.x))
    assert itinerary.next_goal(robot).x == 4
    itinerary.goal_ended(robot, reached=False)  # blocked
    assert itinerary.next_goal(robot) is None
    assert itinerary.finished
    itinerary.restart()
    assert itinerary.next_goal(robot).x == 4


def test_an_uncertain_pose_does_not_hold_the_robot_for_ever(start):
    recorder = start(mode="stops", scans_per_point=2)
    feed(recorder, [1], at(0), deviation=2.0)
    assert not recorder.may_leave(Pose(0, 0))
    feed(recorder, [2], at(0), deviation=2.0)
    assert recorder.may_leave(Pose(0, 0))


@pytest.mark.parametrize(("nav2_works", "then"), [(True, 6), (False, 0)])
def test_three_misses_in_a_row_put_nav2_to_the_test(start, nav2_works, then):
    plan, robot = Waypoints(tuple(Pose(x, 0, 0) for x in (0, 2, 4, 6)), 2.0), Pose(-5, 0, 0)
    itinerary = Itinerary(plan, start(plan))
    for x in (0, 2, 4):
        assert itinerary.next_goal(robot).x == x
        itinerary.goal_ended(robot, reached=False)
    assert itinerary.next_goal(robot) == robot
    with ExitStack() if nav2_works else pytest.raises(SspError, match="reaches no goal"):
        itinerary.goal_ended(robot, reached=nav2_works)
    assert itinerary.next_goal(robot).x == then


def test_the_receivers_of_one_carrier_are_stored_each_in_its_own_order(start, stored):
    recorder = start()
    heard = [(2, "wlan0@robot"), (1.5, "ble@robot"), (3, "wlan0@other"), (1, "ble@robot")]
    feed(recorder, [scan(*each) for each in heard], at(0))
    assert [(s.stamp, s.device) for s in stored().scans] == heard[:2]
    assert kept_out(recorder) == {"other device": 1, "repeated": 1}


def test_a_stop_waits_for_each_receiver_until_it_falls_silent(start, stored):
    recorder = start(mode="stops", scans_per_point=2)
    feed(recorder, [scan(5, "wlan0@robot"), *(scan(t, "ble@robot") for t in (5, 6, 7))], at(0))
    assert len(stored()) == 3
    assert not recorder.may_leave(Pose(0, 0))
    feed(recorder, [scan(60, "ble@robot")], at(0))
    assert recorder.may_leave(Pose(0, 0))


def test_the_room_labels_the_scans_from_when_it_is_set(start, stored):
    recorder = start(room="Kitchen")
    feed(recorder, [1], at(0))
    recorder.reconfigure(RecordingSettings(room="Hall"), None)
    feed(recorder, [2], at(1))
    assert [sample.room for sample in stored()] == ["Kitchen", "Hall"]
