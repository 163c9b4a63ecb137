"""How well a run pins down a method's mean error."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy import signal, stats

from ssp_localization.core.arrays import Floats

CONFIDENCE = 0.95


def independent_count(errors: Floats) -> float:
    """How many independent scans these consecutive errors are worth.

    The autocorrelation is summed for as long as its pairs stay positive (Geyer, 1992).
    """
    centred, count = errors - errors.mean(), len(errors)
    if not centred.any():
        return count
    correlation = signal.fftconvolve(centred, centred[::-1])[count - 1 :] / (centred @ centred)
    pairs = correlation[: count // 2 * 2].reshape(-1, 2).sum(axis=1)
    scans_per_sample = 2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - 1
    return count / max(float(scans_per_sample), 1)


def margin(errors_by_seed: Sequence[Floats], is_one_run: bool) -> float:
    """Half the width of the confidence interval of the mean error, in metres; NaN if unknown.

    Seeds that repeat one run add their scatter, but do not make the run any longer.
    """
    counts = np.array([independent_count(errors) for errors in errors_by_seed])
    seeds, freedom = len(counts), (counts.mean() if is_one_run else counts.sum()) - 1
    if freedom < 1:
        return math.nan
    variance = np.mean([errors.var() for errors in errors_by_seed] / (counts - 1).clip(1))
    variance /= 1 if is_one_run else seeds
    if seeds > 1:
        variance += np.var([errors.mean() for errors in errors_by_seed], ddof=1) / seeds
    return float(stats.t.ppf((1 + CONFIDENCE) / 2, freedom) * math.sqrt(variance))
