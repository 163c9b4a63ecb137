"""The priors of mapping from odometry. Deviations are standard deviations."""

from dataclasses import dataclass
from typing import NamedTuple


class Wheels(NamedTuple):
    """The systematic errors of a robot, which are unknowns of the problem."""

    rate: float  # rad/s: a gyroscope's bias
    curvature: float  # rad/m: wheels of unequal size
    turning: float  # the share by which each turn is wrong, as from a wrong wheelbase
    scale: float  # the share by which each distance is wrong
    lag: float  # s by which the scans trail their stamps, as with cached readings


@dataclass(frozen=True)
class Tuning:
    # Odometry
    wheels: Wheels = Wheels(0.005, 0.01, 0.02, 0.02, 1.0)  # noqa: RUF009  # deviations a priori
    wander: float = 0.03  # of those deviations, by which the errors change in a period
    period: float = 300.0  # s
    slip: float = 0.025  # m after a metre
    heading_noise: float = 0.01  # rad after a metre; the residuals revise it
    tail: float = 4.0  # degrees of freedom of Student's t, which lets a robot be turned by hand
    straightness: float = 0.5  # the power of the prior that robots mostly drive straight

    # Scans
    spacing: float = 1.5  # m of travel whose scans are averaged into one observation
    independent: float = 20.0  # the most access points of an observation that count as independent

    # The search
    node_spacing: float = 3.0  # m between the poses that are solved for
    node_interval: float = 60.0  # and s
    piece: float = 500.0  # m of a drive whose drift is searched for as one number
    starts: int = 3  # starting shapes of each kind from which a piece is optimized
    least_overlap: float = 2.0  # independent matches that join two drives
