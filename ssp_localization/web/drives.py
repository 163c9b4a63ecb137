"""Recorded drives, located for the page's time slider."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from ssp_localization.core.estimate import Estimate
from ssp_localization.core.recording import Recording, end_to_end
from ssp_localization.core.rooms import Rooms
from ssp_localization.evaluation.evaluate import changes_seen, without_false_truth
from ssp_localization.evaluation.metrics import Comparison, Evaluation
from ssp_localization.evaluation.summary import findings
from ssp_localization.models.contract import Model
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.tracking.localizer import locate
from ssp_localization.tracking.settings import LocalizerSettings
from ssp_localization.web.fleet import Json, described, patience

MAX_FRAMES = 20_000  # a longer drive is shown by an even share of its scans
PAUSE = 5.0  # s between runs that overlap in time, and so are played one after another


class _Frame(NamedTuple):
    time: float  # s since the drive began
    run: str
    estimate: Estimate
    fix: Estimate | None  # the track's latest that has a pose


class Drive:
    """It is located when first shown, and again when the map changes."""

    def __init__(self, run: Recording, settings: LocalizerSettings) -> None:
        self._run, self._settings = run, settings
        self.title = run.source
        self._model: Model | None = None
        self._estimates: list[Estimate] = []
        self._findings: dict[str, str] = {}

    def described(self, radio_map: RadioMap) -> Json:
        """Its findings, and for each carrier its states by seconds since the drive began."""
        if radio_map.model is not self._model:
            self._locate(radio_map)
        frames = self._frames_by_carrier()
        step = math.ceil(len(self._run) / MAX_FRAMES)
        tracks = [_track(name, each[::step], radio_map.rooms) for name, each in frames.items()]
        return {"findings": self._findings, "tracks": tracks}

    def _frames_by_carrier(self) -> dict[str, list[_Frame]]:
        times = end_to_end(self._run.stamps, (sample.run for sample in self._run), PAUSE)
        start = min(filter(math.isfinite, times), default=0.0)
        frames: defaultdict[str, list[_Frame]] = defaultdict(list)
        fixes: dict[tuple[str, str], Estimate] = {}
        for time, sample, estimate in zip(times.tolist(), self._run, self._estimates, strict=True):
            track = sample.run, sample.scan.carrier
            if estimate.pose:
                fixes[track] = estimate
            if math.isfinite(time):
                frame = _Frame(time - start, sample.run, estimate, fixes.get(track))
                frames[sample.scan.carrier].append(frame)
        return {name: sorted(each, key=lambda frame: frame.time) for name, each in frames.items()}

    def _locate(self, radio_map: RadioMap) -> None:
        run = without_false_truth(radio_map, self._run).at_base(self._settings.antenna)
        self._estimates = list(locate(radio_map, run, self._settings))
        comparison = Comparison(self._estimates, run.samples)
        changes = changes_seen(radio_map.model, run, self._estimates)
        self._findings = findings(Evaluation(self.title, {"SSP": comparison}, changes=changes))
        is_same_frame = len({run.frame, radio_map.frame} - {""}) < 2
        if is_same_frame and (error := comparison.metrics.mean_error_all) is not None:
            self._findings["Mean error"] = f"{error:.2f} m"
        self._model = radio_map.model


def _track(name: str, frames: list[_Frame], rooms: Rooms) -> Json:
    return {
        "name": name,
        "patience": patience([later.time - earlier.time for earlier, later in pairwise(frames)]),
        "frames": [
            described(estimate, fix, rooms) | {"time": round(time, 2), "run": run}
            for time, run, estimate, fix in frames
        ],
    }
