"""A run located with the window and without it."""

from dataclasses import replace
from time import perf_counter

from ssp_localization.core.estimate import Estimate
from ssp_localization.core.recording import Recording
from ssp_localization.evaluation.metrics import Comparison
from ssp_localization.evaluation.sharing import SharedMap
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.tracking.localizer import locate
from ssp_localization.tracking.settings import LocalizerSettings


def with_and_without_window(
    radio_map: RadioMap, run: Recording, settings: LocalizerSettings
) -> tuple[Comparison, Comparison]:
    """The passes take turns and share their evidence. The time of scoring counts for both."""
    shared = SharedMap(**vars(radio_map))
    passes = locate(shared, run, settings), locate(shared, run, replace(settings, window="none"))
    estimates: tuple[list[Estimate], ...] = [], []
    seconds = [0.0, 0.0]
    for _ in run:
        for turn, each in enumerate(passes):
            start = perf_counter()
            estimates[turn].append(next(each))
            seconds[turn] += perf_counter() - start
    return (
        Comparison(estimates[0], run.samples, seconds[0]),
        Comparison(estimates[1], run.samples, seconds[1] + shared.scores.seconds),
    )
