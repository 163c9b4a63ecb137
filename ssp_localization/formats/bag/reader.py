"""From a bag to a recording, or to its poses alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.progress import progress
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import Scan
from ssp_localization.core.wording import counted
from ssp_localization.formats.association import PoseLogs, check_matches
from ssp_localization.formats.bag import NoScansError
from ssp_localization.formats.bag.folder import Bag, DamageError, open_bag
from ssp_localization.formats.bag.full_scans import each_once, scan_topics
from ssp_localization.formats.bag.poses import PoseCollector
from ssp_localization.formats.bag.receipts import Receipts
from ssp_localization.formats.bag.topics import Topics
from ssp_localization.formats.messages import scan_from_message
from ssp_localization.formats.settings import ReadSettings

T = TypeVar("T")


def read_bag(path: Path, settings: ReadSettings, truth: bool) -> Recording:
    return replace(_read(path, lambda bag: _recording(bag, settings, truth)), source=str(path))


def read_poses(path: Path, settings: ReadSettings, truth: bool, odometry: bool) -> PoseLogs:
    return _read(path, lambda bag: _poses(bag, settings, truth, odometry))


def _read(path: Path, read: Callable[[Bag], T]) -> T:
    try:
        with open_bag(path) as bag:
            while True:
                with suppress(DamageError):  # at most once a file
                    return read(bag)
    except SspError as error:
        raise type(error)(f"{path}: {error}") from error


def _recording(bag: Bag, settings: ReadSettings, truth: bool) -> Recording:
    notes: list[str] = []
    topics = Topics(bag, settings.map_frame, notes)
    scan_topic = topics.scans(settings.scan_topic)
    collector = PoseCollector(topics, settings, truth)
    scans, receipts, damage = _decode(bag, scan_topics(bag, scan_topic), collector)
    if not scans:
        raise NoScansError(f"{scan_topic} holds no scans that can be read")
    logs, stamps = collector.logs(receipts), [scan.stamp for scan in scans]
    notes = [*damage, *notes, *logs.notes]
    poses: list[Pose | None] = [None] * len(scans)
    odometry = poses
    if logs.truth:
        poses = logs.truth.at(stamps)
        notes += check_matches(poses, logs.truth.name, settings.pose_tolerance)
    if logs.odometry:
        odometry = logs.odometry.at(stamps)
        if missing := odometry.count(None):
            notes.append(f"{logs.odometry.name} has no odometry for {missing} scans")
    notes.append(", ".join([f"scans from {scan_topic}", *_taken(logs)]))
    rows = zip(scans, poses, odometry, strict=True)
    samples = tuple(Sample(scan, pose, odometry=wheels) for scan, pose, wheels in rows)
    return Recording(samples, logs.truth.frame if logs.truth else "", notes=tuple(notes))


def _poses(bag: Bag, settings: ReadSettings, truth: bool, odometry: bool) -> PoseLogs:
    notes: list[str] = []
    topics = Topics(bag, settings.map_frame, notes)
    if not odometry and f"/{settings.odom_topic.strip('/')}" not in (*bag.types, "/none"):
        settings = replace(settings, odom_topic="")  # the topic is one of another bag
    collector = PoseCollector(topics, settings, truth)
    *_, damage = _decode(bag, [], collector)
    logs = collector.logs()
    logs = logs if odometry else logs._replace(odometry=None)
    notes = [*damage, *notes, *logs.notes]
    if not (wanted := logs.truth if truth else logs.odometry) or not len(wanted.stamps):
        lacking = "it has no poses of a robot" if truth else "it has no odometry that can be used"
        raise SspError("; ".join([lacking, *notes, topics.listing()]))
    if odometry and not logs.odometry:
        notes.append("it gives no odometry beside its true poses")
    return logs._replace(notes=(*notes, ", ".join(_taken(logs))))


def _taken(logs: PoseLogs) -> list[str]:
    truth, odometry, _ = logs
    taken = [f"true poses from {truth.name} in the frame {truth.frame!r}"] if truth else []
    return [*taken, f"odometry from {odometry.name}"] if odometry else taken


def _decode(
    bag: Bag, with_scans: Collection[str], collector: PoseCollector
) -> tuple[list[Scan], Receipts, list[str]]:
    """Give the collector its messages. Return the scans, their receipts, and a note on damage."""
    bag.undecodable = 0
    wanted, read = {*with_scans, *collector.topics}, Counter[str]()
    found, receipts = [], Receipts()
    for topic, received, message in progress(bag.received(wanted), "reading"):
        read[topic] += 1
        if topic in with_scans:
            found.append((topic, scan := scan_from_message(message)))
            receipts.add(received, scan.stamp)
        else:
            collector.add(topic, received, message)
    scans = each_once(found)
    missing = Counter({topic: bag.recorded.get(topic, 0) for topic in sorted(wanted)}) - read
    if not (bag.is_damaged or bag.undecodable or missing):
        return scans, receipts, []
    lost = max((missing.pop(topic, 0) for topic in with_scans), default=0)
    return scans, receipts, [_damage(bag, scans, lost, missing)]


def _damage(bag: Bag, scans: list[Scan], lost: int, missing: Counter[str]) -> str:
    parts = ["the bag is damaged, cut off or was not closed"]
    if scans:
        stamps = np.sort([scan.stamp for scan in scans])
        total = f" of {len(stamps) + lost}" if bag.recorded else ""
        parts.append(
            f"{len(stamps)}{total} scans survive, over {np.ptp(stamps):.0f} s, "
            f"with gaps of up to {np.diff(stamps).max(initial=0):.0f} s"
        )
    parts += [f"{topic} lacks {counted(count, 'message')}" for topic, count in missing.items()]
    if bag.undecodable:
        parts.append(f"{counted(bag.undecodable, 'message')} could not be decoded")
    return "; ".join(parts)
