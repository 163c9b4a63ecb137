"""From a bag to a recording."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.progress import progress
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import Scan
from ssp_localization.core.wording import counted
from ssp_localization.formats.association import check_matches
from ssp_localization.formats.bag import NoScansError
from ssp_localization.formats.bag.folder import Bag, DamageError, open_bag
from ssp_localization.formats.bag.full_scans import each_once, scan_topics
from ssp_localization.formats.bag.streams import PoseTopic, TransformTree
from ssp_localization.formats.bag.topics import Topics, is_named_truth, is_static, only
from ssp_localization.formats.messages import scan_from_message
from ssp_localization.formats.settings import ReadSettings

_SLIP = 1.0  # m by which the robot's poses and its odometry may differ, beside half the way


def read_bag(path: Path, settings: ReadSettings, truth: bool) -> Recording:
    try:
        with open_bag(path) as bag:
            while True:
                with suppress(DamageError):  # at most once a file
                    return _Reader(bag, settings, truth).recording(str(path))
    except SspError as error:
        raise type(error)(f"{path}: {error}") from error


class _Reader:
    def __init__(self, bag: Bag, settings: ReadSettings, truth: bool) -> None:
        self._bag, self._settings, self._wants_truth = bag, settings, truth
        self._scans: list[Scan] = []
        self._notes: list[str] = []
        topics = Topics(bag, settings.map_frame, self._notes)
        self._scan_topic = topics.scans(settings.scan_topic)
        self._odom_topic = topics.odometry(settings.odom_topic)
        self._sources = topics.truth(settings.truth_topic, self._odom_topic) if truth else []
        self._tf_topics = self._transform_topics(topics.transforms())
        self._tree = TransformTree(settings.map_frame, settings.base_frame)
        posed = {self._odom_topic, *self._sources} - {"", *self._tf_topics}
        self._poses = {topic: PoseTopic(topic) for topic in posed}

    def recording(self, source: str) -> Recording:
        self._decode()
        poses: list[Pose | None] = [None] * len(self._scans)
        odometry, frame, taken = poses, "", [f"scans from {self._scan_topic}"]
        if truth_topic := self._truth_topic():
            poses, frame = (
                self._at_scans(truth_topic),
                self._poses.get(truth_topic, self._tree).frame,
            )
            self._notes += check_matches(poses, truth_topic, self._settings.pose_tolerance)
            taken.append(f"true poses from {truth_topic} in the frame {frame!r}")
        if self._odom_topic and self._odom_topic != truth_topic:  # truth must not steer the fixes
            odometry = self._at_scans(self._odom_topic)
            taken.append(f"odometry from {self._odom_topic}")
            if missing := odometry.count(None):
                self._notes.append(f"{self._odom_topic} has no odometry for {missing} scans")
        samples = zip(self._scans, poses, odometry, strict=True)
        return Recording(
            tuple(Sample(scan, pose, odometry=odometry) for scan, pose, odometry in samples),
            frame,
            source,
            (*self._notes, ", ".join(taken)),
        )

    def _at_scans(self, topic: str) -> list[Pose | None]:
        stamps, tolerance = [scan.stamp for scan in self._scans], self._settings.pose_tolerance
        if topic in self._poses and self._odom_topic not in ("", topic):
            return self._poses[topic].bridged(stamps, tolerance, self._poses[self._odom_topic])
        return self._poses.get(topic, self._tree).at(stamps, tolerance)

    def _transform_topics(self, topics: list[str]) -> set[str]:
        """Each chosen /tf, with the /tf_static beside it."""
        spaces = {topic.rpartition("/")[0] for topic in self._sources if topic in topics}
        return {topic for topic in topics if topic.rpartition("/")[0] in spaces}

    def _decode(self) -> None:
        bag, bag.undecodable = self._bag, 0
        with_scans, scans = scan_topics(bag, self._scan_topic), []
        wanted, read = {*with_scans, *self._poses, *self._tf_topics}, Counter[str]()
        for topic, message in progress(bag.messages(wanted), "reading"):
            read[topic] += 1
            if topic in with_scans:
                scans.append((topic, scan_from_message(message)))
            elif topic in self._poses:
                self._poses[topic].add(message)
            else:
                self._tree.add(message, is_static(topic))
        self._scans = each_once(scans)
        if not self._scans:
            raise NoScansError(f"{self._scan_topic} holds no scans that can be read")
        missing = Counter({topic: bag.recorded.get(topic, 0) for topic in sorted(wanted)}) - read
        if bag.is_damaged or bag.undecodable or missing:
            self._notes.insert(0, self._damage(missing))

    def _damage(self, missing: Counter[str]) -> str:
        stamps, lost = (
            np.sort([scan.stamp for scan in self._scans]),
            max(missing.pop(topic, 0) for topic in scan_topics(self._bag, self._scan_topic)),
        )
        total = f" of {len(stamps) + lost}" if self._bag.recorded else ""
        parts = [
            "the bag is damaged, cut off or was not closed",
            f"{len(stamps)}{total} scans survive, over {np.ptp(stamps):.0f} s, "
            f"with gaps of up to {np.diff(stamps).max(initial=0):.0f} s",
            *(f"{topic} lacks {counted(count, 'message')}" for topic, count in missing.items()),
        ]
        if self._bag.undecodable:
            parts.append(f"{counted(self._bag.undecodable, 'message')} could not be decoded")
        return "; ".join(parts)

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
        """The robot's poses move from scan to scan about as far as its odometry does."""
        if topic in self._tf_topics:
            return self._tree.is_connected
        if not self._odom_topic or is_named_truth(topic) or topic.endswith("/amcl_pose"):
            return True
        pairs = zip(self._at_scans(topic), self._at_scans(self._odom_topic), strict=True)
        places = np.array([(a[:2], b[:2]) for a, b in pairs if a and b]).reshape(-1, 2, 2)
        steps = np.linalg.norm(np.diff(places, axis=0), axis=2)
        if np.ptp(steps, axis=1).sum() <= _SLIP + steps.max(axis=1).sum() / 2:
            return True
        self._notes.append(
            f"{topic} is passed over, since it does not move as the odometry does; "
            "--truth-topic takes it"
        )
        return False
