"""The filters that SSP is compared with. Each gives one estimate per scan and reads no truth.

They start afresh at a new track, and at a stamp that does not rise.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate
from ssp_localization.core.evidence import Evidence
from ssp_localization.core.places import with_floors_apart
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording
from ssp_localization.core.scan import Scan
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.tracking.paper import FLOOR_HEIGHT, PaperTracker
from ssp_localization.tracking.settings import LocalizerSettings
from ssp_localization.tracking.windows import gaussian

FIX_DEVIATION = 1.5  # m on each axis: what the Kalman filter expects of a fix without a window
MARKOV_SOURCES = 200  # the likeliest points, from which the hidden Markov filter moves on


def kalman_filter(
    fixes: Iterable[Estimate], run: Recording, max_speed: float
) -> Iterator[Estimate]:
    """Smooth a run's memoryless fixes at constant velocity; a new floor starts afresh."""
    previous, track = None, None
    state = covariance = np.zeros((2, 2))  # the axes are alike: [(position, velocity), (x, y)]
    for fix, sample in zip(fixes, run, strict=True):
        if sample.run != track:
            previous, track = None, sample.run
        if fix.pose is None:
            yield fix
            continue
        if previous is None or fix.floor != previous.floor or fix.stamp <= previous.stamp:
            state = np.array([fix.pose[:2], (0.0, 0.0)])
            covariance = np.diag([FIX_DEVIATION**2, max_speed**2])
        else:
            dt = fix.stamp - previous.stamp
            motion = np.array([[1, dt], [0, 1]])
            # White acceleration that changes the velocity by half the top speed in a second.
            noise = (max_speed / 2) ** 2 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
            state, covariance = motion @ state, motion @ covariance @ motion.T + noise
            gain = covariance[:, :1] / (covariance[0, 0] + FIX_DEVIATION**2)
            state = state + gain * (fix.pose[:2] - state[0])
            covariance = covariance - gain * covariance[0]
        previous = fix
        yield replace(fix, pose=Pose(*state[0].tolist()), covariance=covariance[0, 0] * np.eye(2))


class HiddenMarkov:
    """The forward algorithm over a model's positions, the Gaussian window as its transitions.

    SSP remembers one position; this remembers the whole posterior.
    """

    def __init__(self, radio_map: RadioMap, settings: LocalizerSettings) -> None:
        model = self._model = radio_map.model
        self._scorer, self._settings = radio_map.scorer(), settings
        self._places = with_floors_apart(model.positions, model.floors, FLOOR_HEIGHT)
        as_it_is = replace(radio_map.calibration, tempering=1.0)  # the belief is a posterior
        self._summary = PaperTracker(model.positions, model.floors, as_it_is, settings)
        self.reset()

    def reset(self) -> None:
        self._log_belief: Floats | None = None
        self._stamp = -math.inf

    def update(self, scan: Scan, odometry: Pose | None = None) -> Estimate:
        try:
            self._model.check(scan)
        except SspError as error:
            return Estimate.no_fix(scan.stamp, str(error))
        log_belief = self._scorer.score(scan).dense(len(self._places))
        if self._log_belief is not None and scan.stamp > self._stamp:
            log_belief = log_belief + self._moved(self._log_belief, scan.stamp - self._stamp)
        self._log_belief, self._stamp = log_belief - log_belief.max(), scan.stamp
        evidence = Evidence.everywhere(self._log_belief)
        return self._summary.step(self._summary.start(), scan.stamp, {0: evidence})[1]

    def _moved(self, log_belief: Floats, elapsed: float) -> Floats:
        from scipy.spatial.distance import cdist
        from scipy.special import logsumexp

        sources = np.argsort(-log_belief)[:MARKOV_SOURCES]
        steps = gaussian(cdist(self._places[sources], self._places), self._settings.reach(elapsed))
        departures = log_belief[sources] - np.log(np.exp(steps).sum(axis=1))
        return logsumexp(departures[:, None] + steps, axis=0)
