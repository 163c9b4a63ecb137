"""Choosing the scans of a survey that are to get a floor or a room."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.recording import Recording
from ssp_localization.core.wording import counted


def chosen_rows(survey: Recording, runs: Collection[str], start: float, end: float) -> list[int]:
    """The scans of these runs, or of all, between `start` and `end` seconds into their run."""
    began: dict[str, float] = {}
    rows = []
    for row, sample in enumerate(survey):
        elapsed = sample.scan.stamp - began.setdefault(sample.run, sample.scan.stamp)
        is_outside = (start > 0 and elapsed < start) or elapsed > end
        if not is_outside and (not runs or sample.run in runs):
            rows.append(row)
    if unknown := set(runs) - began.keys():
        raise SspError(
            f"{survey.source} has no run {min(unknown)!r}; `ssp label {survey.source}` lists them"
        )
    if not rows:
        raise SspError(f"{survey.source} has no scans in that time; it counts from a run's start")
    return rows


def check_unlabelled(scans: Recording, floor: int | None, room: str | None) -> None:
    """Raise if a scan would lose a label. None stands for a label that stays as it is."""
    count = sum(
        (floor is not None and sample.floor not in (NO_FLOOR, floor))
        or (room is not None and sample.room not in ("", room))
        for sample in scans
    )
    if count:
        raise SspError(
            f"this would replace the floor or room of {counted(count, 'scan')}; choose others "
            "with --run, --start and --end, or add --force"
        )


def labelled(survey: Recording, rows: list[int], floor: int | None, room: str | None) -> Recording:
    samples = list(survey)
    for row in rows:
        samples[row] = samples[row]._replace(
            floor=samples[row].floor if floor is None else floor,
            room=samples[row].room if room is None else room,
        )
    return replace(survey, samples=tuple(samples))


def run_lines(survey: Recording) -> Iterator[str]:
    for run in survey.runs():
        floors = ("none" if f == NO_FLOOR else str(f) for f in dict.fromkeys(run.floors.tolist()))
        rooms = (repr(room) if room else "none" for room in dict.fromkeys(s.room for s in run))
        yield (
            f"Run {run.samples[0].run!r}: {counted(len(run), 'scan')} in "
            f"{run.stamps[-1] - run.stamps[0]:.0f} s; floor {', '.join(floors)}; "
            f"room {', '.join(rooms)}"
        )
