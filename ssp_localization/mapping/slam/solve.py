"""From scans and odometry to poses: match, lay out, solve, judge."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.errors import SspError
from ssp_localization.core.places import as_complex, as_pairs
from ssp_localization.core.pose import NO_FLOOR, Pose, is_odometry_frame, wrap_angle
from ssp_localization.core.recording import Recording
from ssp_localization.core.wording import counted
from ssp_localization.mapping.fingerprints import YARDSTICK
from ssp_localization.mapping.rigid import Motion, fit_motion, radius
from ssp_localization.mapping.slam import known as known_positions
from ssp_localization.mapping.slam.graph import TOLERANCE, Graph
from ssp_localization.mapping.slam.jumps import JUMP, Jumps, stacked
from ssp_localization.mapping.slam.known import KnownPosition
from ssp_localization.mapping.slam.layout import Group, Layout
from ssp_localization.mapping.slam.levels import Observations
from ssp_localization.mapping.slam.likelihood import kernel_along
from ssp_localization.mapping.slam.matches import Matcher, Pairs
from ssp_localization.mapping.slam.optimizer import Guess, Solution, optimize
from ssp_localization.mapping.slam.path import follow
from ssp_localization.mapping.slam.result import Slam
from ssp_localization.mapping.slam.shapes import Measurements
from ssp_localization.mapping.slam.tuning import Tuning

FRAME = "map"
ITERATIONS = 15
KERNEL_SAMPLE = 2000  # observations from which the first kernel is learned
FEW_LOOK_ALIKES = 3.0  # this many rejected stretches are expected even on a correct path


def is_raw_odometry(recording: Recording) -> bool:
    """Whether it has odometry, and no poses that are anything else."""
    if is_odometry_frame(recording.frame):
        return any(sample.pose or sample.odometry for sample in recording)
    both = ((s.pose, s.odometry) for s in recording if s.pose)
    return any(s.odometry for s in recording) and all(
        odometry and pose.distance_to(odometry) < 0.01 for pose, odometry in both
    )


def only_odometry(recording: Recording) -> Recording:
    """Without its poses, unless they are in an odometry frame: then they are its odometry."""
    raw = is_odometry_frame(recording.frame)
    samples = tuple(
        s._replace(pose=None, odometry=(s.pose if raw else None) or s.odometry) for s in recording
    )
    if not any(sample.odometry for sample in samples):
        raise SspError(
            f"{recording.source} has no odometry; a table needs the columns odom_x, odom_y and "
            "odom_yaw, and a bag an odometry topic"
        )
    return replace(recording, samples=samples, frame="")


def close_loops(
    recording: Recording, known: Sequence[KnownPosition] = (), tuning: Tuning | None = None
) -> Slam:
    """Find a pose for each sample that has only odometry. Those with a pose keep it."""
    tuning = tuning or Tuning()
    problem = _Problem(recording, known, tuning)
    jumps = Jumps(problem.path, problem.samples.scans)
    slam = _cut_where_moved(problem, jumps, lambda cuts: _Problem(recording, known, tuning, cuts))
    if (problem.path.floor == NO_FLOOR).all() and not problem.given.any():
        storeys = jumps.storeys(problem.measured.matches, tuning.least_overlap)
        rival = (
            _on_floors(recording, problem.rows, storeys, known, tuning) if np.ptp(storeys) else None
        )
        if rival and (not rival.problem() if slam.problem() else rival.cost < slam.cost):
            return rival
    return slam


def _cut_where_moved(problem: _Problem, jumps: Jumps, cut: Callable[[list[int]], _Problem]) -> Slam:
    """A drive goes on across a stop or a quick reset, unless the scans show that it moved."""
    resets = np.flatnonzero(problem.path.slack[:, 0])
    cuts = np.union1d(jumps.carries(), resets[jumps.size(resets - 1, resets) > JUMP])
    slam = (cut(cuts.tolist()) if len(cuts) else problem).solve()
    if slam.problem() and len(others := np.union1d(cuts, resets)) > len(cuts):
        apart = cut(others.tolist()).solve()
        return slam if apart.problem() else apart
    return slam


def _on_floors(
    recording: Recording, rows: Ints, storeys: Ints, known: Sequence[KnownPosition], tuning: Tuning
) -> Slam | None:
    """The solution with floors that were found from the scans; None if there is only one."""

    def numbered(survey: Recording, floors: Ints) -> Recording:
        samples = list(survey)
        for row, floor in zip(rows.tolist(), floors.tolist(), strict=True):
            samples[row] = samples[row]._replace(floor=floor)
        return replace(survey, samples=tuple(samples))

    slam = _Problem(numbered(recording, storeys), known, tuning).solve()
    floors = stacked(storeys, as_complex(slam.survey.positions[rows]))
    if not floors.any():
        return None
    note = (
        f"the scans show {floors.max() + 1} floors, which are numbered from 0 in the order of "
        "their first visit; `ssp label` gives them other numbers"
    )
    return replace(slam, survey=numbered(slam.survey, floors), notes=(*slam.notes, note))


class _Problem:
    """Scans are numbered along the path, which takes one run and device after another."""

    def __init__(
        self,
        recording: Recording,
        known: Sequence[KnownPosition],
        tuning: Tuning,
        cuts: Sequence[int] = (),
    ) -> None:
        self._recording, self._tuning, self._known = recording, tuning, known
        self.rows = _in_driving_order(recording)
        self.samples = samples = recording.select(self.rows)
        self.given: Bools = ~np.isnan(samples.positions[:, 0])
        self.path = path = follow(samples, cuts)
        self._pieces, self._matcher = path.pieces(tuning.piece), Matcher(samples, path)
        self._places = np.array([complex(x, y) for _, x, y in known], complex)
        self._ties = known_positions.ties(known, path, samples.stamps)
        observations = Observations.along(path, samples.scans, tuning)
        self.measured = Measurements(
            observations,
            kernel_along(observations.where(slice(KERNEL_SAMPLE))),
            self._matcher.matches(self._pieces),
            known_positions.returns(self._ties, self._places),
        )

    def solve(self) -> Slam:
        path, given = self.path, self.given
        layout = Layout(path, given, self._pieces, self.measured, self._tuning)
        groups = self._kept(list(layout.groups()))
        position, correction = np.r_[layout.position, self._places], layout.correction
        placed, worst, cost, notes = given.copy(), (0.0, 0), 0.0, list[str]()
        for group in groups:
            solution = self._solve_group(group, position, correction, notes)
            placed[group.scans] = True
            cost += solution.cost
            worst = max(worst, self._error(group, solution))
        matches = self.measured.matches
        matches = matches.where(placed[matches.one] & placed[matches.other])
        gaps = abs(matches.gaps(position))
        closures, false = matches.where(gaps < YARDSTICK), matches.where(gaps > 2 * YARDSTICK)
        found = np.flatnonzero(placed & ~given)
        in_drive = (np.diff(path.drive[found]) == 0) & (np.diff(found) == 1)
        steps, new_steps = (abs(np.diff(p[found]))[in_drive] for p in (path.position, position))
        length = float(steps.sum())
        odometry = np.full((len(self._recording), 2), np.nan)
        drive = np.full(len(self._recording), -1)
        odometry[self.rows[found]] = as_pairs(path.position[found])
        drive[self.rows[found]] = path.drive[found]
        return Slam(
            survey=self._survey(found, position[found], (path.yaw + correction)[found]),
            odometry=odometry,
            drive=drive,
            length=length,
            spacing=float(np.median(steps[steps > 0])) if length else 0.0,
            scale=float(new_steps.sum()) / length if length else 1.0,
            closures=self.rows[np.column_stack(closures[:2])],
            rejected=len(false.one),
            outlier_share=false.evidence.sum() / (matches.evidence.sum() + FEW_LOOK_ALIKES),
            error=worst[0],
            cost=cost,
            weakest=self._recording.stamps[self.rows[worst[1]]],
            conflicts=self._matcher.conflicts(found, position[found]) / max(length, 1),
            unplaced=int(np.sum(~placed)) / max(int(np.sum(~given)), 1),
            tied=all(map(self._is_tied, groups)),
            notes=(*notes, *self._notes(placed, groups)),
        )

    def _piece_of(self, scans: Ints) -> Ints:
        return np.searchsorted([piece[0] for piece in self._pieces], scans, "right") - 1

    def _ties_of(self, group: Group) -> Pairs:
        return self._ties.where(np.isin(self._ties.one, group.scans))

    def _length(self, group: Group) -> int:
        return len(np.unique(self.path.travel[group.scans] // self._tuning.spacing))

    def _is_tied(self, group: Group) -> bool:
        """Whether given poses or known positions fix both its place and its direction."""
        places = self._places[self._ties_of(group).other - len(self.path)]
        return group.joins_given or (len(places) > 1 and radius(places) > TOLERANCE)

    def _kept(self, groups: list[Group]) -> list[Group]:
        """A floor has room for only one group that is in a frame of its own."""
        kept, floors = [], set(self.path.floor[self.given].tolist())
        for group in sorted(groups, key=lambda g: (not self._is_tied(g), -self._length(g))):
            own = set(self.path.floor[group.scans].tolist())
            if own and (self._is_tied(group) or floors.isdisjoint(own)):
                kept.append(group)
                floors |= own
        return kept

    def _solve_group(
        self, group: Group, position: Floats, correction: Floats, notes: list[str]
    ) -> Solution:
        """Optimize the group's `position` and `correction` in place.

        It is solved by the scans alone, and then with the known positions that agree with that.
        """
        scans, ties, seen = group.scans, self._ties_of(group), self.measured.observations
        seen = seen.where(np.isin(seen.scan, scans) | (self.given[seen.scan] & group.joins_given))

        def solved(ties: Pairs, kernel: Floats, is_pinned: bool) -> Solution:
            graph = Graph(self.path, scans, ties, position, self._tuning, is_pinned)
            guess = Guess(position[scans], correction[scans], kernel)
            solution = optimize(graph, seen, guess, ITERATIONS, final=True)
            position[scans], correction[scans], _ = solution.guess
            return solution

        returns = known_positions.returns(ties, position[ties.other])
        solution = solved(returns, self.measured.kernel, group.joins_given)
        ties = self._agreeing(ties, position, solution, notes)
        if not group.joins_given:
            motion = self._frame(group, ties, position, correction)
            position[scans] = motion(position[scans])
            correction[scans] += motion.angle
        if len(ties.one):
            return solved(ties, solution.guess.kernel, self._is_tied(group))
        return solution

    def _agreeing(self, ties: Pairs, position: Floats, free: Solution, notes: list[str]) -> Pairs:
        """Without those that the others outvote. Raises if too few agree."""
        errors = free.samples[np.searchsorted(free.nodes, ties.one)]
        ends = position[ties.one], position[ties.other]
        is_wrong = known_positions.contradicted(ends[0], errors, ends[1], ties.deviation)
        for number in ties.other[is_wrong] - len(self.path):
            time, x, y = self._known[number]
            fault = f"the known position ({x:g}, {y:g}) at {time:.1f} s contradicts the path"
            if np.sum(~is_wrong) < max(known_positions.LEAST_AGREEING, is_wrong.sum() + 1):
                raise SspError(f"{fault}, or another one does; check their times and coordinates")
            notes.append(f"{fault}, so it was left out")
        return ties.where(~is_wrong)

    def _frame(self, group: Group, ties: Pairs, position: Floats, correction: Floats) -> Motion:
        """Onto the known positions. What they leave open is as in the first scan's odometry."""
        if self._is_tied(group):
            return fit_motion(position[ties.one], position[ties.other])
        first = group.scans[0]
        turn = Motion(-correction[first])
        scan, place = (
            (ties.one[0], position[ties.other[0]])
            if len(ties.one)
            else (first, self.path.position[first])
        )
        return turn._replace(shift=complex(place - turn(position[scan])))

    def _error(self, group: Group, solution: Solution) -> tuple[float, int]:
        """The mean deviation of the worst piece, and the worst scan.

        A group that nothing ties to the building has no wrong place, direction or scale.
        """
        errors = solution.samples
        if not self._is_tied(group):
            nodes = solution.guess.position[np.searchsorted(group.scans, solution.nodes)]
            errors, lever = errors - errors.mean(axis=0), nodes - nodes.mean()
            errors -= np.outer(lever, lever.conj() @ errors) / max(np.sum(abs(lever) ** 2), 1e-9)
        deviations = np.sqrt(np.mean(abs(errors) ** 2, axis=1))
        piece = self._piece_of(solution.nodes)
        error = np.max(np.bincount(piece, deviations) / np.bincount(piece).clip(1))
        return math.hypot(error, group.ambiguity, solution.last_step), solution.nodes[
            deviations.argmax()
        ]

    def _survey(self, scans: Ints, position: Floats, heading: Floats) -> Recording:
        samples = list(self._recording)
        for row, place, yaw in zip(
            self.rows[scans], position.tolist(), heading.tolist(), strict=True
        ):
            pose = Pose(round(place.real, 4), round(place.imag, 4), round(wrap_angle(yaw), 5))
            samples[row] = samples[row]._replace(pose=pose)
        return replace(
            self._recording, samples=tuple(samples), frame=self._recording.frame or FRAME
        )

    def _notes(self, placed: Bools, groups: list[Group]) -> Iterator[str]:
        if lacking := len(self._recording) - len(self.rows):
            yield f"left out {counted(lacking, 'scan')} without odometry"
        if not placed.all():
            runs = dict.fromkeys(self._recording.samples[row].run for row in self.rows[~placed])
            yield (
                f"left out {counted(int(np.sum(~placed)), 'scan')} of drives that share too little "
                f"ground with the rest, in the runs {', '.join(map(repr, list(runs)[:10]))}; "
                "let drives overlap by 10 m or more"
            )
        floors = [np.unique(self.path.floor[g.scans]) for g in groups if not self._is_tied(g)]
        if floors and len(groups) + self.given.any() > 1:
            names = ", ".join(str(floor) for own in floors for floor in own.tolist())
            yield (
                f"no drive links the floors {names} to all others, so they do not lie above each "
                "other in the map; keep the odometry running in the lift, or give --known positions"
            )


def _in_driving_order(recording: Recording) -> Ints:
    tracks: dict[tuple[str, str], list[int]] = {}
    for row, sample in enumerate(recording):
        if np.isfinite(
            (*(sample.pose or sample.odometry or (math.nan,))[:2], sample.scan.stamp)
        ).all():
            tracks.setdefault((sample.run, sample.scan.device), []).append(row)
    if not tracks:
        raise SspError(f"{recording.source} has no scan with both a time and odometry")
    return np.concatenate(list(tracks.values()))
