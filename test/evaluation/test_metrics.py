import math
from dataclasses import asdict

import numpy as np
import pytest

from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import Pose
from ssp_localization.evaluation.metrics import Comparison, Truth


def fix(x, y, yaw=math.nan, floor=1, status=Status.TRACKING):
    return Estimate(0.0, status, "", Pose(x, y, yaw), np.diag([4.0, 1.0]), floor=floor)


def test_metrics_by_hand():
    here = Truth(Pose(0, 0, 3.0), floor=1)
    estimates = [
        fix(4, 0, yaw=-3.0),  # 2 deviations along x: inside the ellipse, whose edge is at 2.45
        fix(0, 3, floor=2),  # 3 along y: outside
        fix(0, 1, status=Status.AMBIGUOUS),
        fix(0, 0),
        Estimate.no_fix(0.0, "no readings"),
        fix(9, 9),
    ]
    metrics = asdict(Comparison(estimates, [here] * 5 + [Truth(None)], seconds=0.012).metrics)
    assert metrics.pop("statuses") == {
        "tracking": 4,
        "ambiguous": 1,
        "relocalized": 0,
        "dead reckoning": 0,
        "no fix": 1,
    }
    assert metrics == pytest.approx(
        {
            "mean": 2,
            "std": math.sqrt(10 / 4),
            "rmse": math.sqrt(26 / 4),
            "median": 2,
            "p75": 3.25,
            "p95": 3.85,
            "max": 4,
            "mean_error_all": 8 / 5,
            "scans": 6,
            "scored": 4,
            "no_fix": 1,
            "no_truth": 1,
            "fix_rate": 5 / 6,
            "floor_hit_rate": 3 / 4,
            "room_hit_rate": None,
            "ellipse_coverage": 3 / 4,
            "median_heading_error_deg": math.degrees(math.tau - 6),
            "ms_per_scan": 2,
        }
    )


def test_nothing_to_measure_is_none_not_zero():
    metrics = Comparison([Estimate.no_fix(0.0, "")], [Truth(Pose(0, 0))]).metrics
    assert (metrics.fix_rate, metrics.no_fix) == (0, 1)
    assert metrics.mean is metrics.max is metrics.ellipse_coverage is metrics.floor_hit_rate is None


def test_a_scan_without_a_fix_is_scored_at_its_runs_latest_or_else_at_the_centre():
    none = Estimate.no_fix(0.0, "")
    places = [("a", 0), ("a", 2), ("a", 6), ("a", None), ("a", 7), ("b", 5)]  # their mean is 4
    truths = [Truth(None if x is None else Pose(x, 0), run=run) for run, x in places]
    comparison = Comparison([none, fix(3, 0), none, fix(9, 0), none, none], truths)
    np.testing.assert_array_equal(comparison.all_errors, [4, 1, 3, math.nan, 2, 1])
    assert (comparison.metrics.mean, comparison.metrics.mean_error_all) == (1, 11 / 5)
