"""What smoothing map -> odom gains and costs on the real robot sites, and how right ready is.

python -m benchmarks.transform
"""

import math

import numpy as np

from benchmarks.sites import ROBOT_SITES, read_site
from ssp_localization.core.estimate import Status
from ssp_localization.core.pose import wrap_angle
from ssp_localization.mapping.fit import fit
from ssp_localization.tracking.guidance import Guidance
from ssp_localization.tracking.localizer import Localizer
from ssp_localization.tracking.readiness import ReadinessSettings

LIMITS = ReadinessSettings()
STARTS_APART, START_LENGTH = 2.0, 30.0  # m along a run; m that each start is followed for


def steered(radio_map, samples):
    """For each scan while ready: the step in an unbroken run of messages, the step after any gap,
    the errors with and without smoothing, the heading's error, and the scan's row.

    The recordings have odometry once a scan, so each correction gets a single message.
    """
    localizer = Localizer(radio_map)
    guidance, frame = Guidance(localizer), None
    for row, sample in enumerate(samples):
        stamp, odometry, truth = sample.scan.stamp, sample.odometry, sample.pose
        guidance.add_fix(stamp, fix := localizer.update(sample.scan, odometry))
        guidance.add_odometry(stamp, stamp, odometry)
        frame = None if fix.status is Status.RELOCALIZED else frame
        was_ready = guidance.readiness.ready
        if pose := guidance.steer(stamp, LIMITS):
            step = frame.compose(odometry).distance_to(pose) if frame else 0.0
            frame = pose.compose(odometry.inverse())
            turn = math.degrees(abs(wrap_angle(pose.yaw - truth.yaw)))
            errors = pose.distance_to(truth), fix.pose.distance_to(truth)
            yield step * was_ready, step, *errors, turn, row


def unknown_starts(radio_map, run):
    """For starts all along a run: the metres driven until ready, and the worst heading after that.

    Both are NaN for a start that does not become ready.
    """
    along = np.r_[0, np.linalg.norm(np.diff(run.positions, axis=0), axis=1).cumsum()]
    for start in np.arange(0, along[-1] - START_LENGTH, STARTS_APART):
        first, last = np.searchsorted(along, [start, start + START_LENGTH])
        if ready := list(steered(radio_map, run.samples[first:last])):
            *_, turns, rows = zip(*ready, strict=True)
            yield along[first + rows[0]] - start, max(turns)
        else:
            yield math.nan, math.nan


if __name__ == "__main__":
    for name in ROBOT_SITES:
        survey, run = read_site(name)
        radio_map = fit(survey)
        steps, resumed, smooth, raw, turns, _ = np.transpose(list(steered(radio_map, run)))
        print(
            f"{name}: ready at {len(steps)} of {len(run)} scans; largest step {steps.max():.3f} m, "
            f"or {resumed.max():.2f} m with those after a gap; "
            f"mean error {smooth.mean():.2f} m against {raw.mean():.2f} m "
            f"({smooth.mean() / raw.mean() - 1:+.0%}); "
            f"heading at most {turns.max():.0f} degrees wrong"
        )
        driven, turns = np.transpose(list(unknown_starts(radio_map, run)))
        print(
            f"  {np.isfinite(driven).sum()} of {len(driven)} unknown starts are ready within "
            f"{START_LENGTH:g} m, after {np.nanmedian(driven):.1f} m in the median; "
            f"heading at most {np.nanmax(turns):.0f} degrees wrong"
        )
