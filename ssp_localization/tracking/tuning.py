"""The priors of the adaptive tracker. docs/localizer.md has the equations.

None depends on the site: what does is in the map's `Calibration`. The thresholds that turn
probabilities into a status are in `fix.py`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Motion without odometry. Deviations are on each axis, as shares of a mode's speed.
    speeds: tuple[float, ...] = (0.15, 0.6, 2.5)  # m/s, from a creeping robot to a brisk walker
    cruise: float = 0.45  # the deviation of the velocity that persists
    persistence: float = 60.0  # s for which it does
    wander: float = 0.5  # the deviation of the velocity that changes from scan to scan

    # Odometry. Each noise is the deviation of a random walk.
    slip: float = 0.06  # m after 1 m
    heading_noise: float = 0.008  # rad after 1 s
    turn_noise: float = 0.03  # rad after 1 rad
    drift_noise: float = 1e-4  # rad/s after 1 s
    scale_noise: float = 0.005  # after 1 m
    skidding: float = 6.0  # by which the heading's and the drift's noise grow during a skid
    skid_turn: float = 2.0  # rad of turning over which a skidding robot loses its heading
    drift_deviation: float = 0.01  # rad/s: a cheap gyroscope's bias
    scale_deviation: float = 0.08  # wide, since a wrong wheel radius is a common mistake
    disorientation: float = 3.0  # m of unmeasured travel over which the heading is lost

    # The map's bias is the part of a scan's error that the next scans share.
    bias_share: float = 0.35  # its deviation on each axis, as a share of the measured mean error
    far_bias_share: float = 0.65  # the same off the survey, where nearly all the error is shared
    range_bias: float = 0.3  # for ranges, as a share of the distance from surveyed ground
    bias_length: float = 10.0  # m of travel over which it is forgotten
    blur: float = 0.5  # spacings: the deviation of the patch that each place stands for

    # The distance from surveyed ground is drawn anew after `mode_time`, or `bias_length` by wheel.
    look_alike: float = 15.0  # m away, from where half of the scans resemble an unrelated place
    fresh_length: float = 0.5  # m of travel after which a scan's misfit is new: a few wavelengths

    # Changes of mode
    mode_time: float = 20.0  # s after which the mode is drawn anew, from the carrier's habits
    habit_rate: float = 0.08  # how far one scan moves those habits
    rarest: float = 0.01  # the least chance of each mode in that draw
    skids: float = 0.003  # the share of the time that a robot skids
    slipping: float = 0.7  # the odds, each second, of a mode that contradicts trusted odometry
    carried: float = 0.1  # the same while the odometry stands, when all scans share one error
    other_floor: float = 0.3  # the odds, at each scan, of each other floor
    kidnapping: float = 1e-4  # the chance, at each scan, of a jump
    outlier: float = 1e-3  # the chance that a scan was taken somewhere else, as from a cache
