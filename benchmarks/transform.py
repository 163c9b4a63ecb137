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


def steered(radio_map, samples):
    """For each scan while ready: the step in an unbroken run of messages, the step after any gap,
    the errors with and without smoothing, and the heading's error.

    The recordings have odometry once a scan, so each correction gets a single message.
    """
    localizer = Localizer(radio_map)
    guidance, frame = Guidance(localizer), None
    for sample in samples:
        stamp, odometry, truth = sample.scan.stamp, sample.odometry, sample.pose
        guidance.add_fix(stamp, fix := localizer.update(sample.scan, odometry))
        guidance.add_odometry(stamp, stamp, odometry)
        frame = None if fix.status is Status.RELOCALIZED else frame
        was_ready = guidance.readiness.ready
        if pose := guidance.steer(stamp, LIMITS):
            step = frame.compose(odometry).distance_to(pose) if frame else 0.0
            frame = pose.compose(odometry.inverse())
            turn = math.degrees(abs(wrap_angle(pose.yaw - truth.yaw)))
            yield step * was_ready, step, pose.distance_to(truth), fix.pose.distance_to(truth), turn


if __name__ == "__main__":
    for name in ROBOT_SITES:
        survey, run = read_site(name)
        steps, resumed, smooth, raw, turns = np.transpose(list(steered(fit(survey), run)))
        print(
            f"{name}: ready at {len(steps)} of {len(run)} scans; largest step {steps.max():.3f} m, "
            f"or {resumed.max():.2f} m with those after a gap; "
            f"mean error {smooth.mean():.2f} m against {raw.mean():.2f} m "
            f"({smooth.mean() / raw.mean() - 1:+.0%}); "
            f"heading at most {turns.max():.0f} degrees wrong"
        )
