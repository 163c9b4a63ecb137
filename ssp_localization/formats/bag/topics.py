"""Finding a bag's scans, odometry and ground truth by their types."""

import re
from collections.abc import Collection
from functools import cache

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import is_odometry_frame
from ssp_localization.core.scan import FULL, KINDS
from ssp_localization.formats.bag import NoScansError, types
from ssp_localization.formats.bag.folder import Bag
from ssp_localization.formats.messages import frame_name

_POSE_TYPES = (types.ODOMETRY, types.POSE, types.POSE_WITH_COVARIANCE)
_TRUTH_NAME = re.compile(r"truth|(^|[/_])gt($|[/_])")
_WORLD_FRAME = re.compile(r"(?i)(^|[/_])(map|world|earth|global|utm|mocap|optitrack|vicon)$")
_CARRIED_FRAME = re.compile(r"(?i)link$|footprint|optical|(^|/)(base|camera|laser|lidar|imu)$")
# Our own estimates, poses that tell a robot what to do, and things that it sees.
_NOT_THE_ROBOT = re.compile(
    r"/wifi/|initialpose|goal|setpoint|target|dock|detect|aruco|apriltag|marker|object|person"
)


class Topics:
    """Each method takes the topic that the user named, if any."""

    def __init__(self, bag: Bag, map_frame: str, notes: list[str]) -> None:
        self._bag, self._map_frame, self._notes = bag, frame_name(map_frame), notes
        self.frame = cache(self._first_frame)

    def scans(self, named: str) -> str:
        topics = self._candidates(types.SCANS, named)
        candidates = sorted({topic.removesuffix(FULL) for topic in topics})
        if not candidates:
            held = (
                "it is damaged, or cut off before the first"
                if self._bag.is_damaged
                else self.listing()
            )
            names = " or ".join(kind.message for kind in KINDS.values())
            raise NoScansError(f"it has no {names} messages; {held}")
        return only(candidates, "scans", "--scan-topic")

    def odometry(self, named: str) -> str:
        """Empty where there is none. Of several, the one that the localizer node would take."""
        if named == "none":
            return ""
        candidates = self._candidates((types.ODOMETRY,), named)
        if not named:
            usual = [topic for topic in candidates if topic.endswith("/odom")]
            usual = [topic for topic in usual if not is_named_truth(topic)]
            candidates = usual or [topic for topic in candidates if self._drifts(topic)]
        return only(candidates, "odometry", "--odom-topic") if candidates else ""

    def truth(self, named: str, odometry: str) -> list[str]:
        """The sources of true poses that remain to choose from. /tf may yet prove to be none."""
        transforms = self.transforms()
        if named:
            topic, *_ = self._candidates((*_POSE_TYPES, types.TF), named)
            if topic not in transforms and self._is_carried(topic):
                raise SspError(
                    f"{topic} is in the frame {self.frame(topic)!r}, which moves with the robot; "
                    "choose another --truth-topic or, if that frame is fixed, make it --map-frame"
                )
            return [topic]
        candidates = []
        for topic in self._candidates(_POSE_TYPES, ""):
            if topic == odometry or _NOT_THE_ROBOT.search(topic) or self._drifts(topic):
                continue
            if self._is_fixed(topic) or is_odometry_frame(self.frame(topic) or ""):
                candidates.append(topic)
            else:
                self._notes.append(
                    f"{topic} is not used, since its frame {self.frame(topic)!r} is not known "
                    "to be fixed; if it is, make it --map-frame"
                )
        return [topic for topic in candidates if is_named_truth(topic)] or [
            *candidates,
            *(topic for topic in transforms if not is_static(topic)),
        ]

    def transforms(self) -> list[str]:
        return [topic for topic, kind in self._bag.types.items() if kind == types.TF]

    def _candidates(self, kinds: Collection[str], named: str) -> list[str]:
        topics = sorted(topic for topic, kind in self._bag.types.items() if kind in kinds)
        if not named:
            return [topic for topic in topics if self.frame(topic) is not None]
        if matches := [topic for topic in topics if topic.strip("/") == named.strip("/")]:
            return matches
        wanted = " or ".join(kind.rpartition("/")[2] for kind in kinds)
        others = f"choose from {', '.join(topics)}" if topics else self.listing()
        raise SspError(f"it has no topic {named} of type {wanted}; {others}")

    def _drifts(self, topic: str) -> bool:
        return self._bag.types[topic] == types.ODOMETRY and not self._is_fixed(topic)

    def _is_fixed(self, topic: str) -> bool:
        frame = self.frame(topic) or ""
        is_world = frame == self._map_frame or bool(_WORLD_FRAME.search(frame))
        return is_world or (is_named_truth(topic) and not self._is_carried(topic))

    def _is_carried(self, topic: str) -> bool:
        frame = self.frame(topic) or ""
        return frame != self._map_frame and bool(_CARRIED_FRAME.search(frame))

    def _first_frame(self, topic: str) -> str | None:
        """None for a topic without messages."""
        if self._bag.recorded.get(topic) == 0:
            return None
        return next((frame_name(m.header.frame_id) for _, m in self._bag.messages([topic])), None)

    def listing(self) -> str:
        return f"its topics are {', '.join(sorted(self._bag.types)[:20]) or 'none'}"


def only(candidates: list[str], what: str, option: str) -> str:
    if len(candidates) > 1:
        raise SspError(f"{what} could come from {' or '.join(candidates)}; choose with {option}")
    return candidates[0]


def is_named_truth(topic: str) -> bool:
    return bool(_TRUTH_NAME.search(topic))


def is_static(topic: str) -> bool:
    return topic.endswith("tf_static")
