"""One visit to a point, under the rules of the survey's mode."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ssp_localization.core.pose import Pose, wrap_angle
from ssp_localization.core.scan import Scan

STILL, STILL_HEADING = 0.05, 0.1  # m and rad by which a standing robot's pose may jitter
RADIUS = {"motion": 1.0, "stops": 0.2, "service": math.inf}  # m from a visit's first scan

PoseAt = Callable[[float], Pose | None]


@dataclass
class Visit:
    point: int  # its number in the file
    wanted: float  # scans of each receiver
    radius: float
    receivers: set[str]  # the devices that are delivering scans; the recorder keeps it up to date
    anchor: Pose | None = None  # the pose of its first scan
    scans: Counter[str] = field(default_factory=Counter)  # taken so far, by device
    doubted: int = 0  # scans kept out for their uncertain pose

    @property
    def taken(self) -> int:
        """The scans of the slowest receiver."""
        return min((self.scans[device] for device in self.receivers or self.scans), default=0)

    @property
    def complete(self) -> bool:
        return self.taken >= self.wanted

    def is_left_at(self, pose: Pose) -> bool:
        return self.anchor is not None and self.anchor.distance_to(pose) > self.radius

    def releases(self, robot: Pose) -> bool:
        """An uncertain pose will not improve at a standstill, so that too lets the robot go."""
        here = self.anchor is not None and not self.is_left_at(robot)
        return here and max(self.taken, self.doubted) >= self.wanted


def stood_still(scan: Scan, pose: Pose, pose_at: PoseAt, settle_time: float) -> bool:
    """Whether the robot has been at `pose` since `settle_time` before the scan's sweep."""
    return all(
        (earlier := pose_at(scan.stamp - back)) is not None
        and earlier.distance_to(pose) <= STILL
        and abs(wrap_angle(earlier.yaw - pose.yaw)) <= STILL_HEADING
        for back in np.linspace(settle_time + scan.duration, 0, 4, endpoint=False).tolist()
    )
