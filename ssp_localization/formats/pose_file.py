"""The file in which the localizer remembers the robot's pose while it is switched off."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.formats.atomic import atomic_write, head


class RememberedPose(NamedTuple):
    pose: Pose
    covariance: Floats  # 3 x 3, of (x, y, yaw)
    floor: int
    frame: str
    odometry: Pose  # as the robot reported it there


def write_pose_file(remembered: RememberedPose, path: Path) -> None:
    fields = {**remembered._asdict(), "covariance": remembered.covariance.tolist()}
    with atomic_write(path) as file:
        file.write(json.dumps(fields).encode())


def read_pose_file(path: Path) -> RememberedPose:
    try:
        fields = json.loads(head(path))
        pose, odometry = (Pose(*map(float, fields[name])) for name in ("pose", "odometry"))
        covariance = np.array(fields["covariance"], float).reshape(3, 3)
        np.linalg.cholesky(np.asarray_chkfinite(covariance))
        np.asarray_chkfinite([pose, odometry])
        return RememberedPose(pose, covariance, int(fields["floor"]), fields["frame"], odometry)
    except (ValueError, KeyError, TypeError, np.linalg.LinAlgError) as error:
        raise SspError(f"{path} is not a pose file; delete it, or set pose_file") from error
