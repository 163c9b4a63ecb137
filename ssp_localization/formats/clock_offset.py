"""Finding the offset between the clock of some scans and that of the poses recorded beside them.

Scans that look alike were taken at one place. So an offset fits well if the poses then put such
scans close together, compared with scans that are paired at random. Telling offsets apart takes a
path that stops, turns back or changes its speed: on steady laps, they all fit equally well.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.scan import AccessPoints, Scan

# Limits on the work
MAX_SCANS = 2000  # that are compared with each other, spread evenly over the recording
MAX_ANCHORS = 400  # of those, the scans for which similar ones are looked for
PARTNERS = 3  # similar scans that are paired with each of those
COARSE_STEPS = 1000  # offsets that are tried at first, over all at which the two overlap

APART = 20.0  # s; scans that are closer in time look alike whatever the offset
RESOLUTION = 1.0  # m; scans cannot tell closer places apart
BLOCKS = 12  # stretches of the recording, which count as independent samples
# Standard errors of the blocks' mean by which an offset must fit worse than the best one
UNLIKELY, RULED_OUT = 2.0, 4.0
SAME_OVERLAP = 0.01  # share of the scans by which two overlaps with the poses may differ

TIME_ZONES = 1800.0 * np.arange(-28, 29)  # s
DRIFTS = np.arange(-60.0, 61.0)  # s by which an unsynchronized clock is commonly off


class ClockOffset(NamedTuple):
    """In seconds that are added to a scan's time."""

    best: float
    error: float  # offsets that are up to this far from the best fit about as well
    is_needed: bool  # whether the times as they are can be ruled out
    time_zone: float | None  # the whole number of half hours, such as 0, that fits as well


def find_offset(scans: Sequence[Scan], times: Floats, positions: Floats) -> ClockOffset | None:
    """For [time, (x, y)] at the rising `times`. None if no offset fits better than chance."""
    sound = sorted((scan for scan in scans if not scan.fault()), key=lambda scan: scan.stamp)
    if len(sound) < 3 * BLOCKS or len(times) < 2:
        return None
    fit = _Fit(sound[:: _stride(len(sound), MAX_SCANS)], times, positions)
    offsets, scores = _search(fit, times[0] - sound[-1].stamp, times[-1] - sound[0].stamp)
    best = int(scores.mean(axis=1).argmax())
    if _in_standard_errors(scores[best]) < RULED_OUT:
        return None
    worse = _in_standard_errors(scores[best] - scores)
    error = abs(offsets[worse < UNLIKELY] - offsets[best]).max()
    is_needed = not (worse[offsets == 0] < RULED_OUT).any()
    # Most clocks agree, so an offset of 0 gets more benefit of the doubt than other time zones.
    fits = np.isin(offsets, TIME_ZONES) & (worse < np.where(offsets == 0, RULED_OUT, UNLIKELY))
    overlap = fit.overlap(offsets)
    zones = offsets[fits & (overlap >= overlap[best] - SAME_OVERLAP)].tolist()
    zone = 0.0 if 0 in zones else zones[0] if len(zones) == 1 else None
    return ClockOffset(round(float(offsets[best]), 1), float(error), is_needed, zone)


def _search(fit: _Fit, lowest: float, highest: float) -> tuple[Floats, Floats]:
    """The offsets that were tried, ever more densely around the best, and their scores."""
    common = np.concatenate([TIME_ZONES, DRIFTS])
    common = common[(common >= lowest) & (common <= highest)]
    offsets = np.union1d(np.linspace(lowest, highest, COARSE_STEPS), common)
    scores = fit.scores(offsets)
    for _ in range(4):
        best = int(scores.mean(axis=1).argmax())
        nearby = offsets[max(best - 3, 0) : best + 4]
        finer = np.linspace(nearby[0], nearby[-1], 40)
        offsets, rows = np.unique(np.concatenate([offsets, finer]), return_index=True)
        scores = np.vstack([scores, fit.scores(finer)])[rows]
    return offsets, scores


class _Fit:
    def __init__(self, scans: Sequence[Scan], times: Floats, positions: Floats) -> None:
        self._stamps = np.array([scan.stamp for scan in scans])
        self._times, self._places = times, positions[:, 0] + 1j * positions[:, 1]
        self._anchors = np.arange(0, len(scans), _stride(len(scans), MAX_ANCHORS))
        self._alike = self._look_alikes(scans)
        shape = len(self._anchors), 2 * PARTNERS
        self._random = np.random.default_rng(0).integers(len(scans), size=shape)

    def scores(self, offsets: Floats) -> Floats:
        """[offset, block]: how much closer the look-alikes lie than the others, as a logarithm."""
        stamps = self._stamps + offsets[:, None]
        places = np.interp(stamps, self._times, self._places, left=np.nan, right=np.nan)
        gain = self._log_distance(places, self._random) - self._log_distance(places, self._alike)
        blocks = np.array_split(np.nan_to_num(gain), BLOCKS, axis=1)
        return np.column_stack([block.mean(axis=1) for block in blocks])

    def overlap(self, offsets: Floats) -> Floats:
        """The share of the scans that lies between the first pose and the last."""
        first, last = (self._stamps.searchsorted(time - offsets) for time in self._times[[0, -1]])
        return (last - first) / len(self._stamps)

    def _look_alikes(self, scans: Sequence[Scan]) -> Ints:
        """[anchor, partner], by the cosine of the squared levels, which favours strong signals."""
        access_points = AccessPoints.heard_in(scans)
        vectors = np.array([scan.vector(access_points) for scan in scans], np.float32) ** 2
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
        similarity = vectors[self._anchors] @ vectors.T
        similarity[abs(self._stamps[self._anchors, None] - self._stamps) < APART] = -1
        return np.argsort(-similarity, axis=1)[:, :PARTNERS]

    def _log_distance(self, places: Floats, partners: Ints) -> Floats:
        """[offset, anchor]: the mean over the partners that have a place, or NaN."""
        logs = np.log(abs(places[:, self._anchors, None] - places[:, partners]) + RESOLUTION)
        counts = np.isfinite(logs).sum(axis=2)
        return np.nansum(logs, axis=2) / np.where(counts, counts, np.nan)


def _in_standard_errors(blocks: Floats) -> Floats:
    """The mean over the last axis."""
    return blocks.mean(axis=-1) / (blocks.std(axis=-1, ddof=1) / np.sqrt(BLOCKS) + 1e-9)


def _stride(count: int, most: int) -> int:
    return -(-count // most)
