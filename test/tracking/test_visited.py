import numpy as np
import pytest

from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import Pose
from ssp_localization.tracking.visited import VisitedPlaces


@pytest.mark.parametrize(
    ("deviation", "expected"),
    [(0.1, [0, 0, 1, 2, 3, 0]), (5.0, [0, 0, 0, 1, 2, 0]), (20.0, [0] * 6)],
)
def test_places_are_further_apart_than_the_fixes_are_uncertain(deviation, expected):
    places, covariance = VisitedPlaces(), deviation**2 / 2 * np.eye(2)
    fixes = (
        Estimate(0.0, Status.TRACKING, pose=Pose(x, 0.0), covariance=covariance, floor=0)
        for x in (0.0, 1.0, 4.0, 6.0, 12.0, 0.5)
    )
    assert list(map(places.of_fix, fixes)) == expected
