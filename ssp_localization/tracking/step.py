"""The localizer's whole step, as one pure function."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from ssp_localization.core.estimate import Estimate
from ssp_localization.core.evidence import Evidence
from ssp_localization.core.pose import Pose
from ssp_localization.core.scan import Scan
from ssp_localization.models.contract import Scorer
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.tracking.contract import Track, Tracker

MOST_RECEIVERS = 64  # sensors of one carrier that are remembered; the longest silent is forgotten


class State(NamedTuple):
    """All that is known of one carrier."""

    track: Track
    scorers: Mapping[Hashable, Scorer]  # by device and sensor, the most recently heard last


def step(
    radio_map: RadioMap,
    tracker: Tracker,
    state: State,
    scan: Scan,
    odometry: Pose | None,
    earlier: Sequence[Scan] = (),
    weigh: Callable[[Evidence], Evidence] | None = None,
) -> tuple[State, Estimate]:
    """Score a sound scan with each of its sensors, and give that evidence to the tracker.

    The `earlier` scans were taken at the same place, and `weigh` applies a prior over places.
    """
    model, scorers, evidence = radio_map.model, dict(state.scorers), dict[Hashable, Evidence]()
    for sensor, part in model.parts(scan).items():
        if part is None:
            continue
        receiver: Hashable = scan.device, sensor
        scorer = scorers.pop(receiver, None) or radio_map.scorer(sensor)
        others = [other for each in earlier if (other := model.parts(each).get(sensor))]
        own, scorers[receiver] = scorer.observe(part, others)
        evidence[receiver] = weigh(own) if weigh and not evidence else own
    while len(scorers) > MOST_RECEIVERS:
        del scorers[next(iter(scorers))]
    track, estimate = tracker.step(state.track, scan.stamp, evidence, odometry)
    return State(track, scorers), estimate
