"""A radio map, a tracker and settings: the one localizer behind the node and every command."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, cast

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.progress import progress
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import Scan
from ssp_localization.models.contract import UnknownScanError
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.tracking import smoother
from ssp_localization.tracking.adaptive import AdaptiveTracker
from ssp_localization.tracking.contract import Layers, Tracker
from ssp_localization.tracking.order import StampOrder
from ssp_localization.tracking.paper import PaperTracker, ScanPool
from ssp_localization.tracking.receivers import SILENT
from ssp_localization.tracking.settings import LocalizerSettings
from ssp_localization.tracking.step import State, step
from ssp_localization.tracking.tuning import Tuning
from ssp_localization.tracking.visits import Visits


class Localizer:
    """Locates one carrier, which may have several receivers.

    It is driven by scan stamps, never by a clock, so a replay repeats the live run exactly. Scans
    locate the antenna, while odometry, seeds and estimates are those of the robot's base.
    """

    state: State

    def __init__(
        self,
        radio_map: RadioMap,
        settings: LocalizerSettings | None = None,
        tuning: Tuning | None = None,
    ) -> None:
        self.radio_map, self.settings = radio_map, settings or LocalizerSettings()
        self._tuning = tuning
        self.tracker, self._visits = self._new_tracker(), self._new_visits()
        self.reset()

    def reconfigure(
        self, radio_map: RadioMap | None = None, settings: LocalizerSettings | None = None
    ) -> None:
        """Take another map in the same frame, or other settings, and keep the track."""
        earlier, (track, scorers), fix = self.tracker, self.state, self._fix
        self.radio_map, self.settings = radio_map or self.radio_map, settings or self.settings
        self.tracker, self._pool = self._new_tracker(), ScanPool(self.settings)
        if radio_map:
            scorers, self._visits = {}, self._new_visits()
        if isinstance(self.tracker, AdaptiveTracker) and isinstance(earlier, AdaptiveTracker):
            track = self.tracker.adopted(track, earlier)
        elif fix and fix.pose and fix.covariance is not None:
            covariance = np.diag([*fix.covariance.diagonal(), fix.yaw_variance])
            track = self.tracker.seeded(fix.pose, covariance, fix.floor)
        else:
            track = self.tracker.start()
        self.state = State(track, scorers)

    def reset(self) -> None:
        """Start a new track. The visits are kept."""
        self.state = State(self.tracker.start(), {})
        self._visits.end_track()
        self._pool, self._order = ScanPool(self.settings), StampOrder()
        self._fix: Estimate | None = None  # the latest, of the antenna

    def seed(self, pose: Pose, covariance: Floats, floor: int = NO_FLOOR) -> None:
        """Say where the robot is, with the 3 x 3 covariance of (x, y, yaw)."""
        if not (math.isfinite(pose.x + pose.y) and np.isfinite(covariance[:2, :2]).all()):
            raise SspError("the initial pose holds NaN or infinity")
        if np.linalg.eigvalsh(covariance[:2, :2])[0] < -1e-9 or covariance[2, 2] < 0:
            raise SspError("the initial pose has a negative variance")
        track = self.tracker.seeded(pose.carrying(self.settings.antenna), covariance, floor)
        if isinstance(self.tracker, PaperTracker):  # its window grows from the previous scan on
            track = track._replace(stamp=self.state.track.stamp)
        self.state = self.state._replace(track=track)

    def update(self, scan: Scan, odometry: Pose | None = None) -> Estimate:
        """Locate one scan, given the odometry at its stamp. A bad scan gives no fix."""
        return self.reported(self._locate_antenna(scan, self._usable(odometry)))

    def predict(self, stamp: float, odometry: Pose) -> Estimate | None:
        """The latest fix carried forward by odometry; None while the heading is unknown."""
        usable = self._usable(odometry)
        estimate = self.tracker.predict(self.state.track, stamp, usable) if usable else None
        return estimate and self.reported(estimate)

    def layers(self) -> Layers | None:
        """The latest likelihood, window and posterior over the map's positions."""
        return self.tracker.layers(self.state.track)

    def learned(self) -> dict[str, Any]:
        """What the scans have shown of the receivers, under labels for people."""
        scorers = cast("Mapping[tuple[str, int], Any]", self.state.scorers)
        has_several = len({device for device, _ in scorers}) > 1
        return {
            f"{device}: {label}" if has_several else label: value
            for device, sensor in sorted(scorers)
            for label, value in scorers[device, sensor].learned().items()
        }

    def reported(self, estimate: Estimate) -> Estimate:
        """A tracker's estimate, moved from the antenna to the base, out of walls, with rooms."""
        antenna, radio_map = self.settings.antenna, self.radio_map
        if estimate.pose and any(antenna):
            estimate = replace(estimate, pose=estimate.pose.carrying(antenna.inverse()))
        if walls := radio_map.walls.get(estimate.floor):
            estimate = walls.keep_out(estimate)
        return replace(estimate, rooms=radio_map.rooms) if radio_map.rooms else estimate

    def _locate_antenna(self, scan: Scan, odometry: Pose | None) -> Estimate:
        try:
            self.radio_map.model.check(scan)
            self._advance_to(scan)
        except UnknownScanError as error:
            return self._without_evidence(scan, odometry, str(error))
        except SspError as error:
            return Estimate.no_fix(scan.stamp, str(error))
        *earlier, _ = self._pool.add(scan, odometry)
        state, share, weigh = self.state, self.settings.visit_prior, None
        if self._pool.is_aligning:
            state = state._replace(track=self.tracker.start())
        if share and (self._fix is None or self.settings.window == "none"):  # no window applies
            is_tempered = isinstance(self.tracker, AdaptiveTracker)
            weigh = partial(self._visits.weigh, share=share, tempered=is_tempered)
        self.state, estimate = step(
            self.radio_map, self.tracker, state, scan, odometry, earlier, weigh
        )
        if share:
            self._visits.add(estimate)
        self._fix = estimate if estimate.pose else self._fix
        return estimate

    def _without_evidence(self, scan: Scan, odometry: Pose | None, reason: str) -> Estimate:
        """Odometry may still carry the track. A sensor that the map lacks changes nothing."""
        fix, track = self._fix, self.state.track
        if fix and abs(scan.stamp - fix.stamp) < SILENT and not self.radio_map.model.parts(scan):
            carried = odometry and self.tracker.predict(track, scan.stamp, odometry)
            return carried or replace(fix, stamp=scan.stamp)
        if not self._order.is_next(scan):
            return Estimate.no_fix(scan.stamp, reason)
        self.state, estimate = step(self.radio_map, self.tracker, self.state, scan, odometry)
        if estimate.pose:
            self._order.accept(scan)
        return replace(estimate, reason=reason)

    def _advance_to(self, scan: Scan) -> None:
        if self._order.has_restarted(scan):
            self.reset()
        self._order.accept(scan)

    def _usable(self, odometry: Pose | None) -> Pose | None:
        if self.settings.odometry and odometry and math.isfinite(odometry.x + odometry.y):
            return odometry.carrying(self.settings.antenna)
        return None

    def _new_tracker(self) -> Tracker:
        model, calibration, settings = (
            self.radio_map.model,
            self.radio_map.calibration,
            self.settings,
        )
        if settings.tracker_for(model.tracker) == "paper":
            return PaperTracker(model.positions, model.floors, calibration, settings)
        grounds = [
            model.ground(sensor, calibration.spacing) for sensor in range(len(model.sensors))
        ]
        return AdaptiveTracker(grounds, calibration, settings, self._tuning)

    def _new_visits(self) -> Visits:
        model = self.radio_map.model
        return Visits(model.positions, model.floors, self.radio_map.calibration)


def locate(
    radio_map: RadioMap,
    run: Recording,
    settings: LocalizerSettings | None = None,
    tuning: Tuning | None = None,
    *,
    smooth: bool = False,
) -> Iterator[Estimate]:
    """One estimate per scan, in order, with a track for each run and carrier.

    With `smooth`, later scans count too. The true poses, floors and rooms are never read.
    """
    model, chosen = radio_map.model, settings or LocalizerSettings()
    if run.kind != model.kind:
        raise SspError(
            f"{run.source} holds {run.kind} scans, but the map's {model.name} model needs "
            f"{model.kind}"
        )
    if smooth:
        if chosen.tracker_for("adaptive") == "paper":
            raise SspError("smoothing needs the adaptive tracker; leave out the paper's options")
        chosen = replace(chosen, tracker="adaptive")
    idle: list[Localizer] = []  # making one costs more than a scan, and a run may be one scan
    of_carrier: dict[str, Localizer] = defaultdict(
        lambda: idle.pop() if idle else Localizer(radio_map, chosen, tuning)
    )
    for _, group in groupby(progress(run.at_base(chosen.antenna), "locating"), attrgetter("run")):
        if smooth:
            yield from _smoothed(group, of_carrier)
        else:
            yield from (of_carrier[s.scan.carrier].update(s.scan, s.odometry) for s in group)
        for localizer in of_carrier.values():
            localizer.reset()
        if not chosen.visit_prior:  # with it, each carrier keeps its visits from run to run
            idle += of_carrier.values()
            of_carrier.clear()


def _smoothed(samples: Iterable[Sample], of_carrier: Mapping[str, Localizer]) -> list[Estimate]:
    estimates, links = [], defaultdict[str, dict[int, smoother.FilterStep]](dict)
    for row, sample in enumerate(samples):
        localizer = of_carrier[sample.scan.carrier]
        before = localizer.state.track
        estimates.append(localizer.update(sample.scan, sample.odometry))
        if localizer.state.track.fix and localizer.state.track is not before:
            links[sample.scan.carrier][row] = smoother.FilterStep.of(localizer.state.track)
    for carrier, own in links.items():
        localizer = of_carrier[carrier]
        origin = cast("AdaptiveTracker", localizer.tracker).origin
        for row, fix in zip(own, smoother.smooth([*own.values()]), strict=True):
            smoothed = replace(fix.estimate(origin), reason=estimates[row].reason)
            estimates[row] = localizer.reported(smoothed)
    return estimates
