"""A bag's true poses and odometry, whether or not it has scans."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.formats.association import PoseLog, PoseLogs
from ssp_localization.formats.bag.receipts import Receipts, clock_lag
from ssp_localization.formats.bag.streams import PoseTopic, TransformTree
from ssp_localization.formats.bag.topics import Topics, is_named_truth, is_static, only
from ssp_localization.formats.settings import ReadSettings

# The robot's poses and its odometry may differ by this many metres, plus half of the distance
# driven.
_SLIP = 1.0
_STEP = 1.0  # s between the poses at which the two are compared


class PoseCollector:
    """Takes the messages of its `topics`, and then chooses among them."""

    def __init__(self, topics: Topics, settings: ReadSettings, truth: bool) -> None:
        self._settings, self._wants_truth = settings, truth
        self._notes: list[str] = []
        self._odom_topic = topics.odometry(settings.odom_topic)
        self._sources = topics.truth(settings.truth_topic, self._odom_topic) if truth else []
        self._tf_topics = self._transform_topics(topics.transforms())
        self._tree = TransformTree(settings.map_frame, settings.base_frame)
        posed = {self._odom_topic, *self._sources} - {"", *self._tf_topics}
        self._poses = {topic: PoseTopic(topic) for topic in posed}
        self.topics = {*posed, *self._tf_topics}

    def add(self, topic: str, received: float, message: Any) -> None:
        if topic in self._poses:
            self._poses[topic].add(received, message)
        else:
            self._tree.add(message, is_static(topic))

    def logs(self, scans: Receipts | None = None) -> PoseLogs:
        """The odometry is brought to the clock of the `scans`, or else to that of a pose topic."""
        if self._odom_topic:
            others = [self._poses[name].receipts for name in self._sources if name in self._poses]
            self._synchronize(scans or next(iter(others), None))
        truth_topic = self._truth_topic()
        truth = self._log(truth_topic) if truth_topic else None
        if truth_topic in self._poses and not self._poses[truth_topic].has_headings:
            self._notes.append(f"{_invalid(truth_topic)}, so its poses have no heading")
        odometry = None
        if self._has_odometry and self._odom_topic != truth_topic:  # truth must not steer the fixes
            odometry = self._odometry_log()
        elif self._odom_topic not in ("", truth_topic):
            self._notes.append(f"{_invalid(self._odom_topic)}, so the odometry is left out")
        return PoseLogs(truth, odometry, tuple(self._notes))

    @property
    def _has_odometry(self) -> bool:
        """Without a heading, a step of the odometry has no direction on the robot."""
        return bool(self._odom_topic) and self._poses[self._odom_topic].has_headings

    def _synchronize(self, reference: Receipts | None) -> None:
        odometry = self._poses[self._odom_topic]
        if reference and (lag := clock_lag(odometry.receipts, reference)):
            odometry.delay(lag)
            self._notes.append(
                f"the clock of {self._odom_topic} is {abs(lag):.1f} s "
                f"{'behind' if lag > 0 else 'ahead of'} the rest of the bag; its stamps are "
                "corrected here, but synchronize the robot's clocks before you localize live"
            )

    def _log(self, topic: str) -> PoseLog:
        stream, tolerance = self._poses.get(topic, self._tree), self._settings.pose_tolerance
        at = partial(stream.at, tolerance=tolerance)
        if topic in self._poses and topic != self._odom_topic and self._has_odometry:
            wheels = self._poses[self._odom_topic]
            at = partial(self._poses[topic].bridged, tolerance=tolerance, odometry=wheels)
        return PoseLog(topic, stream.frame, stream.stamps, at)

    def _odometry_log(self) -> PoseLog:
        log = self._log(self._odom_topic)

        def at(stamps: list[float]) -> list[Pose | None]:
            return [pose if pose and not math.isnan(pose.yaw) else None for pose in log.at(stamps)]

        return log._replace(at=at)

    def _transform_topics(self, topics: list[str]) -> set[str]:
        """Each chosen /tf, with the /tf_static beside it."""
        spaces = {topic.rpartition("/")[0] for topic in self._sources if topic in topics}
        return {topic for topic in topics if topic.rpartition("/")[0] in spaces}

    def _truth_topic(self) -> str:
        sources = self._sources
        if not self._settings.truth_topic:
            sources = list(filter(self._could_be_the_robot, sources))
            if self._tree.is_connected:  # the same poses as AMCL's topic, and far more of them
                sources = [topic for topic in sources if not topic.endswith("/amcl_pose")]
        if sources:
            return only(sources, "true poses", "--truth-topic")
        if self._tree.lacks_base:
            raise SspError(self._tree.describe())
        if self._wants_truth and self._tf_topics:
            self._notes.append(self._tree.describe())
        if self._wants_truth and self._odom_topic:
            self._notes.append(f"positions come from {self._odom_topic}, and odometry drifts")
            return self._odom_topic
        return ""

    def _could_be_the_robot(self, topic: str) -> bool:
        """The robot's poses move from second to second about as far as its odometry does."""
        if topic in self._tf_topics:
            return self._tree.is_connected
        if not self._odom_topic or is_named_truth(topic) or topic.endswith("/amcl_pose"):
            return True
        wheels = self._log(self._odom_topic).path(_STEP)
        poses = self._log(topic).at([stamp for stamp, _ in wheels])
        pairs = [(a[:2], b[:2]) for a, (_, b) in zip(poses, wheels, strict=True) if a]
        steps = np.linalg.norm(np.diff(np.array(pairs).reshape(-1, 2, 2), axis=0), axis=2)
        if np.ptp(steps, axis=1).sum() <= _SLIP + steps.max(axis=1).sum() / 2:
            return True
        self._notes.append(
            f"{topic} is not used, since it does not move as the odometry does; "
            "--truth-topic takes it"
        )
        return False


def _invalid(topic: str) -> str:
    return f"the orientation of {topic} is invalid (its quaternions do not have length 1)"
