"""A scan reaches a node once, whether it comes on either topic or, from an older bag, on both."""

import time
from dataclasses import replace

from nav_msgs.msg import Odometry
from ssp_localization.msg import RangedScan, SurveyStatus

from ssp_localization.core.pose import Pose
from ssp_localization.core.scan import RssiScan
from ssp_localization.formats.survey_file import read_survey
from ssp_localization.ros.convert import odometry_message, scan_message, scan_topic
from ssp_localization.ros.node import LATCHED


def test_on_either_topic_and_under_a_remapping(ros, tmp_path):
    file, waits = tmp_path / "site.survey", {"max_wait": 60, "pose_tolerance": 60}
    survey = ros.start("survey", remap={"wifi/scan": "mast"}, file=file, pose_topic="odom", **waits)
    odometry = ros.publisher(Odometry, "odom")
    statuses = ros.collect(SurveyStatus, "survey/status", LATCHED)
    publishers = {
        "released": ros.publisher(scan_topic("RSSI")[0], "mast"),
        "full": ros.publisher(RangedScan, "mast/full"),
    }

    def stand():
        odometry.publish(odometry_message(time.time(), Pose(2.0, 3.0, 0.0), "odom", "base_link"))

    ros.wait(lambda: len(ros.diagnostics) > 2, repeat=stand)  # a pose must precede the scans
    orders = [("full", "released"), ("released",), ("full",)]
    for count, order in enumerate(orders, 1):
        scan = replace(RssiScan.from_levels(time.time(), {"a": -50}), ranges={"a": count})
        for name in order:
            publishers[name].publish(scan_message(scan, full=name == "full"))
            ros.wait(lambda n=count: statuses and statuses[-1].stored == n, repeat=stand)
    assert "repeat" not in str(statuses)
    assert survey.stop() == 0
    assert [scan.ranges for scan in read_survey(file).scans] == [{"a": 1}, {}, {"a": 3}]
