"""The poses of a topic, or of the TF tree, at any stamp."""

from __future__ import annotations

import math
from array import array
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose, Trajectory, yaw_of_quaternion
from ssp_localization.formats.bag.receipts import Receipts
from ssp_localization.formats.messages import frame_name, is_rotation, seconds

MAX_BACKWARD_JUMP = 10.0  # s; less is a late message, more is a clock that was started again
MAX_INVALID = 0.05  # orientations for each valid one, in a topic whose headings are trusted
# The most odometry, in metres, that may carry a pose. AMCL publishes every 0.25 m, and not at
# stops.
MAX_BRIDGED = 0.5


class PoseTopic:
    def __init__(self, topic: str) -> None:
        self.frame, self.receipts = "", Receipts()
        self._topic, self._trajectory, self._stamps = topic, Trajectory(), array("d")
        self._valid = self._invalid = 0  # orientations
        self._delay = 0.0  # s that are added to its stamps

    @property
    def has_headings(self) -> bool:
        """A publisher that builds its quaternions wrongly still gets a few right by chance."""
        return self._invalid <= MAX_INVALID * self._valid

    @property
    def stamps(self) -> Floats:
        return np.sort(self._stamps) + self._delay

    def delay(self, seconds: float) -> None:
        self._delay = seconds

    def add(self, received: float, message: Any) -> None:
        pose = getattr(message.pose, "pose", message.pose)
        position, q = pose.position, pose.orientation
        if self._valid and not any((q.x, q.y, q.z, q.w)):
            return  # damage has zeroed the end of the message
        frame = frame_name(message.header.frame_id)
        if len(self._trajectory) and frame != self.frame:
            raise SspError(f"{self._topic} mixes the frames {self.frame!r} and {frame!r}")
        if not math.isfinite(position.x + position.y):
            return
        is_valid = is_rotation(q.x, q.y, q.z, q.w)
        self._valid, self._invalid = self._valid + is_valid, self._invalid + (not is_valid)
        is_known = is_valid and getattr(message.pose, "covariance", [0.0])[-1] != math.inf
        yaw = yaw_of_quaternion(q.x, q.y, q.z, q.w) if is_known else math.nan
        self.frame, stamp = frame, seconds(message.header.stamp)
        self._stamps.append(stamp)
        self.receipts.add(received, stamp)
        _extend(self._trajectory, stamp, Pose(position.x, position.y, yaw), self._topic)

    def at(self, stamps: Iterable[float], tolerance: float) -> list[Pose | None]:
        poses = [self._trajectory.at(stamp - self._delay, tolerance) for stamp in stamps]
        return poses if self.has_headings else [pose and Pose(*pose[:2]) for pose in poses]

    def bridged(
        self, stamps: list[float], tolerance: float, odometry: PoseTopic
    ) -> list[Pose | None]:
        """Where the topic is silent, carry its last pose, or else its next, along the odometry."""
        poses, wheels = self.at(stamps, tolerance), odometry.at(stamps, tolerance)
        spoken, order = self.stamps.tolist(), np.argsort(stamps).tolist()
        for rows, side in ((order, -1), (order[::-1], 0)):
            left = None  # the pose that the robot has driven away from
            for row in rows:
                place, here = bisect(spoken, stamps[row]) + side, wheels[row]
                if poses[row] or not here or place == left or not 0 <= place < len(spoken):
                    continue
                [pose], [there] = (t.at([spoken[place]], tolerance) for t in (self, odometry))
                if pose and there and there.distance_to(here) <= MAX_BRIDGED:
                    step = there.step_to(here)
                    poses[row] = pose if math.isnan(step.yaw) else pose.carrying(step)
                else:
                    left = place
        return poses


class _Transform(NamedTuple):
    """A link is kept in 3-D, since a chain may pass through a tilted or upturned sensor."""

    values: Floats  # x, y, z, then the quaternion

    def interpolate(self, later: _Transform, fraction: float) -> _Transform:
        start, end = Rotation.from_quat([self.values[3:], later.values[3:]])
        turned = start * Rotation.from_rotvec(fraction * (start.inv() * end).as_rotvec())
        shifted = self.values[:3] + fraction * (later.values[:3] - self.values[:3])
        return _Transform(np.concatenate([shifted, turned.as_quat()]))

    def matrix(self) -> Floats:
        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_quat(self.values[3:]).as_matrix()
        matrix[:3, 3] = self.values[:3]
        return matrix


class TransformTree:
    """The pose of `base` in `frame`, from /tf and /tf_static."""

    def __init__(self, frame: str, base: str) -> None:
        self.frame, self._base = frame_name(frame), frame_name(base)
        self._parents: dict[str, str] = {}
        self._static: dict[str, _Transform] = {}
        self._moving: dict[str, array[float]] = defaultdict(lambda: array("d"))

    def add(self, message: Any, static: bool) -> None:
        for link in message.transforms:
            t, q = link.transform.translation, link.transform.rotation
            values = (t.x, t.y, t.z, q.x, q.y, q.z, q.w)
            if not math.isfinite(sum(values)) or not any(values[3:]):
                continue
            child = frame_name(link.child_frame_id)
            self._parents[child] = frame_name(link.header.frame_id)
            if static:
                self._static[child] = _Transform(np.array(values))
            else:
                self._moving[child].extend((seconds(link.header.stamp), *values))

    @property
    def is_connected(self) -> bool:
        return self._ancestry(self._base)[-1] == self._ancestry(self.frame)[-1]

    @property
    def lacks_base(self) -> bool:
        """Whether something is localized in the frame, but not under the base's name."""
        moving = (self._ancestry(child)[1:] for child in self._moving)
        return not self.is_connected and any(self.frame in line for line in moving)

    @property
    def stamps(self) -> Floats:
        """Those of the moving link that is nearest to the base."""
        links = (self._moving[name] for name in self._ancestry(self._base) if name in self._moving)
        return np.sort(next(links, array("d"))[::8])

    def describe(self) -> str:
        frames = ", ".join(sorted({*self._parents, *self._parents.values()})[:20]) or "none"
        return (
            f"TF does not join {self.frame} to {self._base} (its frames: {frames}); "
            "set --base-frame or --map-frame"
        )

    def at(self, stamps: Iterable[float], tolerance: float) -> list[Pose | None]:
        if not self.is_connected:
            raise SspError(self.describe())
        stamps = list(stamps)
        base, frame = self._ancestry(self._base), self._ancestry(self.frame)
        matrices = np.tile(np.eye(4), (len(stamps), 1, 1))
        for child in (name for name in base if name not in frame):
            matrices = self._link(child, stamps, tolerance) @ matrices
        for child in (name for name in reversed(frame) if name not in base):
            matrices = _inverse(self._link(child, stamps, tolerance)) @ matrices
        yaws = np.arctan2(matrices[:, 1, 0], matrices[:, 0, 0])
        rows = np.column_stack([matrices[:, :2, 3], yaws]).tolist()
        return [None if math.isnan(sum(row)) else Pose(*row) for row in rows]

    def _ancestry(self, frame: str) -> list[str]:
        line = [frame]
        while (parent := self._parents.get(line[-1])) is not None and parent not in line:
            line.append(parent)
        return line

    def _link(self, child: str, stamps: list[float], tolerance: float) -> Floats:
        """[stamp, 4, 4] from the child's frame into its parent's; NaN where it is not known."""
        if child not in self._moving:
            return self._static[child].matrix()[None]
        track: Any = Trajectory()  # all it asks of a pose is `interpolate`
        for row in np.frombuffer(self._moving[child]).reshape(-1, 8):
            _extend(track, float(row[0]), _Transform(row[1:]), f"the transform to {child}")
        links = (track.at(stamp, tolerance) for stamp in stamps)
        return np.array([link.matrix() if link else np.full((4, 4), np.nan) for link in links])


def _inverse(matrices: Floats) -> Floats:
    inverse = matrices.copy()
    inverse[:, :3, :3] = matrices[:, :3, :3].transpose(0, 2, 1)
    inverse[:, :3, 3:] = -inverse[:, :3, :3] @ matrices[:, :3, 3:]
    return inverse


def _extend(trajectory: Trajectory, stamp: float, pose: Any, source: str) -> None:
    if stamp < trajectory.latest - MAX_BACKWARD_JUMP:
        raise SspError(
            f"the time of {source} jumps back from {trajectory.latest:.1f} to {stamp:.1f} s; "
            "cut the bag there with `ros2 bag convert`"
        )
    trajectory.add(stamp, pose)
