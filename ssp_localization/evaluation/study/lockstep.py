"""Many variants of a method follow one run side by side, and share each scan's likelihood."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import cache
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.estimate import Estimate
from ssp_localization.core.pose import Pose
from ssp_localization.core.progress import progress
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import Scan
from ssp_localization.tracking.localizer import Localizer

Key = TypeVar("Key", bound=Hashable)


class Follower(Protocol):
    def reset(self) -> None: ...

    def update(self, scan: Scan, odometry: Pose | None = None) -> Estimate: ...


class Variant(NamedTuple):
    new_follower: Callable[[], Follower]  # each carrier gets one
    history_error: float | None = None  # the paper's E over d_max, if it is told the truth


def follow(
    variants: Mapping[Key, Variant], run: Recording, label: str, seed: int = 0
) -> dict[Key, list[Estimate]]:
    """Every variant's estimates. All are given the same random errors, scaled to their E."""
    estimates: dict[Key, list[Estimate]] = {key: [] for key in variants}
    noise = np.random.default_rng(seed).normal(0, np.sqrt(0.5), (len(run), 2))
    followers = cache(lambda carrier, key: variants[key].new_follower())
    latest: dict[str, Sample] = {}  # of each carrier
    for sample, unit_error in zip(progress(run, label), noise, strict=True):
        carrier = sample.scan.carrier
        previous, latest[carrier] = latest.get(carrier), sample
        for key, (_, history_error) in variants.items():
            follower = followers(carrier, key)
            if previous is None or sample.run != previous.run:
                follower.reset()
            elif history_error is not None and isinstance(follower, Localizer):
                _tell_history(follower, previous, sample, history_error * unit_error)
            estimates[key].append(follower.update(sample.scan, sample.odometry))
    return estimates


def _tell_history(localizer: Localizer, previous: Sample, sample: Sample, error: Floats) -> None:
    """Replace the previous estimate by the truth plus an error, given in units of d_max."""
    elapsed = sample.scan.stamp - previous.scan.stamp
    if previous.pose and elapsed > 0:
        x, y = previous.pose[:2] + error * localizer.settings.reach(elapsed)
        localizer.seed(Pose(x, y), np.eye(3), previous.floor)
