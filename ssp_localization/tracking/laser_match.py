"""The heading of a robot that Wi-Fi has placed roughly, from one laser scan and the walls.

Every pose near the fix is scored in a likelihood field (Probabilistic Robotics, table 6.3). Unlike
a particle filter, the exhaustive search shows when a second heading fits too, as in a corridor.
"""

import math

import numpy as np
from scipy import ndimage

from ssp_localization.core.arrays import Bools, Floats
from ssp_localization.core.pose import Pose, wrap_angle

STEP = 0.15  # m between the positions that are tried
HEADINGS = np.radians(np.arange(-180, 180, 3.0))
MAX_RADIUS = 6.0  # m around the fix that are searched at most
MIN_BEAMS, MAX_BEAMS = 20, 90  # more add time but no knowledge
MAX_RANGE = 15.0  # m
THINNING = 0.4  # m: the side of a square of which one beam is kept
HIT_DEVIATION = 0.2  # m between a beam's end and its wall: the map's error and the search's steps
STRAY_SHARE = 0.05  # of the likelihood of a hit, for a beam that ends on something unmapped
INDEPENDENT_BEAMS = 20  # that a scan is worth, since neighbouring beams err alike
MIN_HIT_SHARE = 0.7  # of the beams, that must end at a wall
SAME_HEADING = math.radians(15)
MIN_PROBABILITY = 0.99  # of the best heading


def match_laser(
    points: Floats, walls: Floats, fix: Floats, variance: float
) -> tuple[Pose, Floats] | None:
    """The pose with its 3 x 3 covariance, or None unless exactly one heading fits.

    `points` are the beams' ends on the robot, and `walls` the occupied cells in the map, both as
    [n, (x, y)] in metres. The position's prior is a Gaussian at `fix` with `variance` in m^2.
    """
    points = points[np.hypot(*points.T) < MAX_RANGE]
    # Near walls take most of the beams, yet the few far ones tell a corridor's two ways apart.
    points = points[np.unique(np.floor(points / THINNING), axis=0, return_index=True)[1]]
    if len(points) < MIN_BEAMS:
        return None
    points = points[:: math.ceil(len(points) / MAX_BEAMS)]
    reach = math.ceil(min(3 * math.sqrt(variance), MAX_RADIUS) / STEP)  # in steps
    mean_log_likelihood = _score_poses(points, walls - fix, reach)

    offsets = STEP * np.arange(-reach, reach + 1)
    log_prior = -(offsets[:, None] ** 2 + offsets**2) / (2 * variance)
    log_posterior = INDEPENDENT_BEAMS * mean_log_likelihood + log_prior
    best = np.unravel_index(log_posterior.argmax(), log_posterior.shape)
    if mean_log_likelihood[best] < (1 - MIN_HIT_SHARE) * math.log(STRAY_SHARE):
        return None
    posterior = np.exp(log_posterior - log_posterior[best])
    turns = np.array([wrap_angle(heading - HEADINGS[best[0]]) for heading in HEADINGS])
    same: Bools = np.abs(turns) <= SAME_HEADING
    if posterior[same].sum() < MIN_PROBABILITY * posterior.sum():
        return None

    turn, x, y = np.meshgrid(turns[same], offsets, offsets, indexing="ij")
    poses, weights = np.array([x, y, turn]).reshape(3, -1), posterior[same].ravel()
    mean = np.average(poses, axis=1, weights=weights) + np.r_[fix, HEADINGS[best[0]]]
    steps = np.diag([STEP, STEP, HEADINGS[1] - HEADINGS[0]]) ** 2
    covariance = np.cov(poses, aweights=weights, bias=True) + steps
    return Pose(float(mean[0]), float(mean[1]), wrap_angle(float(mean[2]))), covariance


def _score_poses(points: Floats, walls: Floats, reach: int) -> Floats:
    """[heading, x, y]: the beams' mean log likelihood, up to `reach` steps from the origin."""
    half = reach + math.ceil(MAX_RANGE / STEP)
    cells = np.rint(walls / STEP).astype(int) + half
    cells = cells[((cells >= 0) & (cells <= 2 * half)).all(axis=1)]
    is_clear = np.ones((2 * half + 1, 2 * half + 1), bool)
    is_clear[tuple(cells.T)] = False
    distance = STEP * ndimage.distance_transform_edt(is_clear) if len(cells) else is_clear * np.inf
    hit = np.exp(-((distance / HIT_DEVIATION) ** 2) / 2)
    field = np.log(STRAY_SHARE + (1 - STRAY_SHARE) * hit).astype(np.float32)

    # Shifting the robot shifts a beam's end alike, so each beam reads one window of the field.
    windows = np.lib.stride_tricks.sliding_window_view(field, (2 * reach + 1, 2 * reach + 1))
    ends = np.outer(np.exp(1j * HEADINGS), points[:, 0] + 1j * points[:, 1]) / STEP
    corners = np.rint([ends.real, ends.imag]).astype(int) + half - reach
    return np.array([windows[x, y].mean(axis=0) for x, y in corners.swapaxes(0, 1)], float)
