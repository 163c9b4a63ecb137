"""Known positions, which tie a path to the building's frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssp_localization.core.arrays import Bools, Floats
from ssp_localization.core.errors import SspError
from ssp_localization.mapping.rigid import fit_motion
from ssp_localization.mapping.slam.matches import Pairs
from ssp_localization.mapping.slam.path import Path

DEVIATION = 0.1  # m
LIMIT = 4.0  # deviations by which a known position may miss the path
LEAST_AGREEING = 3  # known positions that outvote another
OVERHANG = 5.0  # s before a drive's first scan, or after its last


class KnownPosition(NamedTuple):
    time: float  # s, on the scans' clock
    x: float
    y: float


def ties(known: Sequence[KnownPosition], path: Path, stamps: Floats) -> Pairs:
    """Of the nearest scan in time to each position, which is numbered after the path's scans."""
    scans, deviations = [], []
    firsts = np.flatnonzero(np.diff(path.drive, prepend=-1))
    begin, end = np.minimum.reduceat(stamps, firsts), np.maximum.reduceat(stamps, firsts)
    for time, x, y in known:
        drives = np.flatnonzero((begin - OVERHANG <= time) & (time <= end + OVERHANG))
        if not np.isfinite([time, x, y]).all():
            raise SspError(f"the known position {time:g} {x:g} {y:g} is not three finite numbers")
        if len(drives) != 1:
            raise SspError(
                f"{len(drives) or 'no'} drives cover the known position's time, {time:.1f} s; "
                f"it must lie in exactly one, and the scans run from {begin.min():.1f} to "
                f"{end.max():.1f} s"
            )
        rows = np.flatnonzero(path.drive == drives[0])
        scan = rows[abs(stamps[rows] - time).argmin()]
        scans.append(scan)
        missed = np.interp(time, stamps[rows], path.travel[rows]) - path.travel[scan]
        deviations.append(np.hypot(DEVIATION, missed))
    places = len(path) + np.arange(len(scans))
    return Pairs(np.array(scans, int), places, np.array(deviations), *np.ones((2, len(scans))))


def returns(ties: Pairs, places: Floats) -> Pairs:
    """Pairs of successive visits of one known position, such as a dock."""
    order = np.lexsort((ties.one, places.imag, places.real))
    again = np.flatnonzero(np.diff(places[order]) == 0)
    earlier, later = ties.where(order[again]), ties.where(order[again + 1])
    return later._replace(other=earlier.one, deviation=np.hypot(earlier.deviation, later.deviation))


def contradicted(found: Floats, errors: Floats, places: Floats, deviations: Floats) -> Bools:
    """Which known places do not fit the path that was found without them.

    `errors` are samples [position, sample] of what may be wrong with the found positions.
    """
    is_wrong = np.zeros(len(places), bool)

    def worst_miss(used: Bools) -> float:
        own, lever = errors[used] - errors[used].mean(axis=0), found[used] - found[used].mean()
        turns = (lever.conj() @ own).imag / max(np.sum(abs(lever) ** 2), 1e-9)
        variances = np.mean(abs(own - 1j * np.outer(lever, turns)) ** 2, axis=1)
        misses = fit_motion(found[used], places[used])(found[used]) - places[used]
        return float(np.max(abs(misses) / np.sqrt(variances + 4 * deviations[used] ** 2)))

    while np.sum(~is_wrong) > 1 and worst_miss(~is_wrong) > LIMIT:
        rest = np.flatnonzero(~is_wrong)
        without = [worst_miss(~is_wrong & (np.arange(len(places)) != each)) for each in rest]
        is_wrong[rest[np.argmin(without)]] = True
    return is_wrong
