import numpy as np
import pytest

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.formats.pose_file import RememberedPose, read_pose_file, write_pose_file

REMEMBERED = RememberedPose(Pose(1.5, -2.0, 3.0), np.diag([1, 2, 0.1]), 2, "map", Pose(4, 5, 0.5))


def test_a_pose_comes_back(tmp_path):
    write_pose_file(REMEMBERED, path := tmp_path / "new" / "robot.pose")
    np.testing.assert_equal(read_pose_file(path), REMEMBERED)


@pytest.mark.parametrize(("old", "new"), [("}", ""), ("1.5", "NaN"), ("0.1", "-1"), ("floor", "x")])
def test_a_damaged_file_is_refused(tmp_path, old, new):
    write_pose_file(REMEMBERED, path := tmp_path / "robot.pose")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(SspError, match="is not a pose file"):
        read_pose_file(path)
