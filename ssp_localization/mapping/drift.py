"""Finding drift in a survey's poses: places whose fingerprints match while their poses do not."""

from dataclasses import dataclass, replace

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.errors import SspError
from ssp_localization.core.places import as_complex
from ssp_localization.core.recording import Recording
from ssp_localization.core.wording import counted
from ssp_localization.mapping.fingerprints import ELSEWHERE, Fingerprints
from ssp_localization.mapping.slam.solve import close_loops

PARTS, PART = 6, 500  # how many stretches of a large survey are compared, and their scans
MOST_TRIED = 300  # fingerprints
SPACING = 1.0  # m of travel between fingerprints
LEAST_STEP, LONGEST_STEP = 0.02, 6.0  # m between scans: less is a stop, and more is another path
SHARP = 0.7  # rad: a turn from one step to the next that a driven path seldom has
OWN_PASS = 15.0  # m of travel over which the poses are trusted
# Two fingerprints match if they differ by less than this share of the smallest difference between
# separate places.
MATCH = 0.7
ROUNDING = 0.01  # a difference that places which all sound the same can show
APART = 5.0  # m: poses further apart than this are different places
SHARE = 1 / 3  # the share of the revisits that must disagree; chance explains fewer


@dataclass(frozen=True)
class Drift:
    revisits: int = 0  # fingerprints that were met again on another pass
    contradictions: int = 0  # those among them whose poses lie apart
    worst: float = 0.0  # m
    places: tuple[tuple[float, ...], ...] = ()  # the two positions of the worst
    found: bool = False  # whether closing the loops resolves them, which shows that the poses drift

    @property
    def suspected(self) -> bool:
        return self.contradictions >= max(10, self.revisits / 2)

    def __str__(self) -> str:
        if not (self.found or self.suspected):
            if self.revisits:
                return f"none seen in {counted(self.revisits, 'revisit')}"
            return "not checked: that needs RSSI scans of a place that was passed twice"
        first, second = (f"({x:.1f}, {y:.1f})" for x, y in self.places)
        evidence = (
            f"{first} and {second} have the same fingerprint but lie {self.worst:.0f} m apart "
            f"({self.contradictions} of {self.revisits} revisits disagree)"
        )
        if not self.found:
            return f"places look alike, or the poses are wrong: {evidence}"
        return (
            f"the poses drift: {evidence}; `ssp slam` finds new ones from odometry, so if x, y "
            "and yaw are odometry, name them odom_x, odom_y and odom_yaw"
        )


def find_drift(survey: Recording) -> Drift:
    """Judge a survey of sound, posed scans. Only RSSI surveys that return to a place can tell."""
    rows, travel = _along_paths(survey)
    if not len(rows):
        return Drift()
    prints = Fingerprints(survey.select(rows).scans, travel, SPACING)
    rows = rows[prints.scan]
    positions = as_complex(survey.positions)
    pairs = rows[_revisits(prints, positions[rows], survey.floors[rows])]
    if not len(pairs):
        return Drift()
    gaps = abs(np.diff(positions[pairs])).ravel()
    places = tuple(map(tuple, survey.positions[pairs[gaps.argmax()]].tolist()))
    drift = Drift(len(gaps), int(np.sum(gaps > APART)), float(gaps.max()), places)
    in_a_run = sum(survey.samples[a].run == survey.samples[b].run for a, b in pairs[gaps > APART])
    if in_a_run <= SHARE * drift.revisits and not drift.suspected:
        return drift
    # Take the poses for odometry: drift is what closing the loops mends.
    samples = tuple(sample._replace(pose=None, odometry=sample.pose) for sample in survey)
    try:
        slam = close_loops(replace(survey, samples=samples))
    except SspError:  # no robot drove these
        return drift
    gaps = abs(np.diff(positions[slam.closures]))
    mended = np.sum(gaps > APART) > SHARE / 2 * len(gaps) and slam.outlier_share < SHARE
    return replace(drift, found=bool(mended and not slam.problem()))


def _along_paths(survey: Recording) -> tuple[Ints, Floats]:
    """The scans to compare, and the travel to each. None if the positions form no driven path."""
    starts = np.linspace(0, max(len(survey) - PART, 0), PARTS).astype(int)
    rows = np.unique(starts[:, None] + np.arange(min(PART, len(survey))))
    rows = rows[[bool(survey.samples[row].scan.bssids) for row in rows]]
    runs = np.array([survey.samples[row].run for row in rows])
    moves = np.diff(as_complex(survey.positions)[rows])
    steps = abs(moves)
    jumps = (steps > LONGEST_STEP) | (runs[1:] != runs[:-1]) | (np.diff(survey.floors[rows]) != 0)
    travel, path = np.r_[0, np.where(jumps, ELSEWHERE, steps).cumsum()], np.r_[0, jumps.cumsum()]
    on_path = np.bincount(path, np.r_[0, steps * ~jumps])[path] > OWN_PASS
    moves = moves[(steps > LEAST_STEP) & ~jumps]
    sharp = abs(np.angle(moves[1:] / moves[:-1])) > SHARP
    on_path &= on_path.mean() > 1 / 2 and sharp.sum() < len(sharp) / 3
    return rows[on_path[: len(rows)]], travel[on_path]


def _revisits(prints: Fingerprints, positions: Floats, floors: Ints) -> Ints:
    """[revisit, 2]: fingerprints of two passes that are too alike to be of different places."""

    def best(ones: Ints) -> tuple[Ints, Floats, Floats]:
        """The best match on another pass, its difference, and the least to other places nearby."""
        table = prints.table(ones, np.arange(len(prints)))
        own = abs(prints.travel[ones, None] - prints.travel) < OWN_PASS
        elsewhere = own & (abs(positions[ones, None] - positions) > APART)
        limit = np.where(elsewhere.any(axis=1), table.min(axis=1, where=elsewhere, initial=9), 0)
        table[own | (floors[ones, None] != floors)] = np.inf
        return table.argmin(axis=1), table.min(axis=1), MATCH * limit

    tried = np.arange(0, len(prints), 1 + len(prints) // MOST_TRIED)
    matches, differences, limits = best(tried)
    met = differences.clip(ROUNDING) < np.minimum(limits, best(matches)[2])
    return np.column_stack([tried, matches])[met]
