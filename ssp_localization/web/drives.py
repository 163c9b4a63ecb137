"""Recorded drives, located for the page's time slider."""

import math
from collections import defaultdict

from ssp_localization.core.estimate import Estimate
from ssp_localization.core.recording import Recording, end_to_end
from ssp_localization.evaluation.evaluate import changes_seen, without_false_truth
from ssp_localization.evaluation.metrics import Comparison, Evaluation
from ssp_localization.evaluation.summary import findings
from ssp_localization.models.contract import Model
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.tracking.localizer import locate
from ssp_localization.tracking.settings import LocalizerSettings
from ssp_localization.web.fleet import Json, described

MAX_FRAMES = 20_000  # a longer drive is shown by an even share of its scans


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
        times = end_to_end(self._run.stamps, (sample.run for sample in self._run), pause=5.0)
        start = min(filter(math.isfinite, times), default=0.0)
        states: defaultdict[str, list[tuple[float, str, Estimate, Estimate | None]]]
        states, fixes = defaultdict(list), dict[tuple[str, str], Estimate]()
        for time, sample, estimate in zip(times, self._run, self._estimates, strict=True):
            track = sample.run, sample.scan.carrier
            if estimate.pose:
                fixes[track] = estimate
            if math.isfinite(time):
                states[track[1]].append((time - start, sample.run, estimate, fixes.get(track)))
        step = math.ceil(len(times) / MAX_FRAMES)
        tracks = [
            {
                "name": name,
                "frames": [
                    described(estimate, fix, radio_map.rooms) | {"time": round(time, 2), "run": run}
                    for time, run, estimate, fix in sorted(track, key=lambda s: s[0])[::step]
                ],
            }
            for name, track in states.items()
        ]
        return {"findings": self._findings, "tracks": tracks}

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
