import math
import time
from dataclasses import replace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped

from ssp_localization.core.pose import Pose
from ssp_localization.ros import convert
from ssp_localization.ros.node import LATCHED
from ssp_localization.tracking.localizer import Localizer

LENIENT = {"seed_max_age": 600.0, "seed_max_deviation": 500.0}


@pytest.fixture
def samples(building):
    """The run, ending about now."""
    start = math.floor(time.time()) - 20
    return [s._replace(scan=replace(s.scan, stamp=start + s.scan.stamp)) for s in building.run]


def amcl_pose(sample, pose=None, deviation=0.0):
    """At the sample's scan, and by default at its true pose."""
    message = PoseWithCovarianceStamped(header=convert.header(sample.scan.stamp, "map"))
    message.pose.pose = convert.pose_message(pose or sample.pose)
    message.pose.covariance[0] = deviation**2
    return message


def test_a_seed_is_the_fix_and_does_not_come_back_into_the_tracker(ros, robot, building, samples):
    localizer, expected = robot(**LENIENT), Localizer(building.map)
    assert "no scan has arrived" in ros.call("localizer/seed_amcl").message
    for sample in samples[:10]:
        localizer.send(sample.scan)
        fix = expected.update(sample.scan)
    assert "is AMCL running" in ros.call("localizer/seed_amcl").message

    seeds = ros.collect(PoseWithCovarianceStamped, "initialpose")
    ros.wait(lambda: ros.call("localizer/seed_amcl").success)
    seed = ros.wait(lambda: seeds)[0]
    assert seed.header.frame_id == "map"
    assert convert.seconds(seed.header.stamp) > fix.stamp
    np.testing.assert_allclose(convert.pose_from_message(seed)[:2], fix.pose[:2])
    covariance = convert.covariance_from_message(seed)
    assert covariance.min() == 0
    assert np.linalg.eigvalsh(covariance[:2, :2] - fix.covariance).min() > 0
    assert covariance[2, 2] == pytest.approx(math.pi**2)

    ros.diagnostic("localizer: fix")
    localizer.send(samples[10].scan)
    after = convert.pose_from_message(localizer.await_poses(11)[-1])
    np.testing.assert_allclose(after[:2], expected.update(samples[10].scan).pose[:2])
    assert "the track continues" not in localizer.process.output


@pytest.mark.parametrize("reseed", [False, True])
def test_the_watchdog_reports_a_lost_amcl_and_reseeds_only_if_told(ros, robot, samples, reseed):
    seeds = ros.collect(PoseWithCovarianceStamped, "initialpose")
    amcl = ros.publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED, subscribers=0)

    def report(sample, error):
        amcl.publish(amcl_pose(sample, Pose(sample.pose.x + error, sample.pose.y)))

    report(samples[0], 0.0)  # AMCL was there first
    localizer = robot(watchdog_reseed=reseed, **LENIENT)
    ros.diagnostic("localizer: amcl", "no Wi-Fi fix has been compared")
    for sample in samples[:10]:
        report(sample, 0.0)
        localizer.send(sample.scan)
    ros.diagnostic("localizer: amcl", "Wi-Fi agree", DiagnosticStatus.OK)
    report(samples[10], 30.0)  # only once, since a later pose would answer the seed
    for sample in samples[10:25]:
        localizer.send(sample.scan)
    if reseed:
        seeded = convert.pose_from_message(ros.wait(lambda: seeds)[0])
        assert seeded.distance_to(samples[15].pose) < 5
        ros.diagnostic("localizer: amcl", "AMCL is lost; waiting", DiagnosticStatus.WARN)
    else:
        ros.diagnostic("localizer: amcl", "disagree", DiagnosticStatus.ERROR)
        assert not seeds
    ros.node.destroy_publisher(amcl)
    ros.diagnostic("localizer: amcl", "AMCL has stopped", DiagnosticStatus.ERROR)


def test_a_seed_from_an_old_fix_lands_on_the_moving_robot(ros, robot, samples):
    seeds = ros.collect(PoseWithCovarianceStamped, "initialpose")
    localizer = robot(odometry=True, max_wait=60.0, **LENIENT)
    localizer.drive(samples[:80])
    predictions = ros.collect(PoseWithCovarianceStamped, "wifi/predicted_pose")
    now = samples[87]
    ros.wait(
        lambda: predictions and convert.seconds(predictions[-1].header.stamp) == now.scan.stamp,
        repeat=lambda: localizer.publish_odometry(now.scan.stamp, now.odometry),
    )
    ros.wait(lambda: ros.call("localizer/seed_amcl").success)
    seed = ros.wait(lambda: seeds)[0]
    assert seed.header.stamp == predictions[-1].header.stamp
    assert (
        convert.pose_from_message(seed).distance_to(now.pose)
        < 1
        < 2.5
        < samples[79].pose.distance_to(now.pose)
    )


def test_an_amcl_that_falls_silent_is_not_agreed_with(ros, robot, samples):
    seeds = ros.collect(PoseWithCovarianceStamped, "initialpose")
    amcl = ros.publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED, subscribers=0)
    amcl.publish(amcl_pose(samples[0]))
    localizer = robot(odometry=True, max_wait=60.0, watchdog_reseed=True, auto_seed=True, **LENIENT)
    ros.diagnostic("localizer: amcl", "no Wi-Fi fix has been compared")
    localizer.drive(samples[:30])
    ros.diagnostic("localizer: amcl", "silent while the robot drives", DiagnosticStatus.ERROR)
    assert not seeds


def test_an_amcl_that_stays_wide_is_seeded_again_but_not_for_ever(ros, robot, samples):
    seeds = ros.collect(PoseWithCovarianceStamped, "initialpose")
    amcl = ros.publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED, subscribers=0)
    localizer = robot(odometry=True, max_wait=60.0, auto_seed=True, **LENIENT)
    ros.diagnostic("localizer: amcl", "AMCL has no pose")
    for sample in samples[:100]:
        if seeds:
            amcl.publish(amcl_pose(sample, deviation=1.1))
        localizer.drive([sample])
    ros.diagnostic("localizer: amcl", "Wi-Fi agree")
    before, _, after = localizer.process.output.partition("the heading has been found")
    assert 0 < before.count("AMCL has not settled") <= 5
    assert "seeded AMCL" not in after.partition("\n")[2]
    stamps = [convert.seconds(seed.header.stamp) for seed in seeds[:-1]]
    assert np.diff(stamps).min() >= 4  # 2 m


def test_an_amcl_that_restarts_before_it_answers_a_seed_has_no_pose(ros, robot, samples):
    ros.collect(PoseWithCovarianceStamped, "initialpose")
    amcl = ros.publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED, subscribers=0)
    amcl.publish(amcl_pose(samples[0], Pose(50, 50)))
    localizer = robot(watchdog_reseed=True, **LENIENT)
    ros.diagnostic("localizer: amcl", "no Wi-Fi fix has been compared")
    for sample in samples[:15]:
        localizer.send(sample.scan)
    ros.diagnostic("localizer: amcl", "AMCL is lost; waiting")
    ros.node.destroy_publisher(amcl)
    ros.publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
    ros.diagnostic("localizer: amcl", "AMCL has no pose")
