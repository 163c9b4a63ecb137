"""From a survey to a radio map."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from functools import cache
from typing import Any

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.core.ledger import Ledger
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.recording import Recording
from ssp_localization.core.rooms import Rooms
from ssp_localization.core.scan import KINDS
from ssp_localization.core.version import VERSION
from ssp_localization.core.walls import Walls
from ssp_localization.mapping.calibration import fit_calibrated
from ssp_localization.mapping.drift import find_drift
from ssp_localization.mapping.merge import merge
from ssp_localization.mapping.slam.solve import is_raw_odometry
from ssp_localization.models.contract import Model
from ssp_localization.models.radio_map import Origin, RadioMap
from ssp_localization.models.registry import MODELS
from ssp_localization.models.settings import FitSettings
from ssp_localization.sources.selection import AddressFilter

FARTHEST = 50_000.0  # m
MOST_BLOCKED = 0.1  # the share of a survey that may lie outside its occupancy map's free cells


def fit(
    survey: Recording | Sequence[Recording],
    model: str | None = None,
    settings: FitSettings | None = None,
    tuning: Any = None,
    *,
    replace_within: float = 0.0,
    keep_poses: bool = False,
    walls: Walls | Mapping[int, Walls] | None = None,
) -> RadioMap:
    """Fit and calibrate the named model, or the default one for the survey's kind of scan.

    Several surveys are merged, oldest first. Raw odometry has its loops closed, and poses that
    contradict the fingerprints are refused, unless `keep_poses`. `walls` are by floor, if the
    survey has several.
    """
    surveys = list(survey) if isinstance(survey, Sequence) else [survey]
    if not surveys or not all(isinstance(each, Recording) for each in surveys):
        raise SspError("fit takes a recording or a list of them; read_recording opens a file")
    settings = settings or FitSettings()
    chosen = _model_for(surveys[0], model)
    for name in settings.model_options():  # a mistyped option must not pass unnoticed
        MODELS.named(name).chosen(settings)
    whole, notes = merge([admitted(each, settings) for each in surveys], replace_within, keep_poses)
    usable = whole.usable()
    used = usable.of_commonest_shape()
    _check_extent(used)
    walls = _checked_walls(used, walls or {})
    if not any(map(is_raw_odometry, surveys)) or keep_poses:
        notes += _check_drift(used, keep_poses)
    fitted, calibration = fit_calibrated(chosen, used, settings, tuning)

    sources = tuple(each.source for each in surveys)
    origin = origin_now(sources, (*notes, *_left_out(whole, usable, used)))
    own = {name: getattr(settings, name) for name in chosen.options}
    own |= {name: lists for name in ("allow", "deny") if (lists := getattr(settings, name))}
    if texts := settings.model_options().get(chosen.name):
        own["model_option"] = tuple(f"{chosen.name}.{name}={text}" for name, text in texts.items())
    rooms, ledger = Rooms.of(used), Ledger.of(*surveys)
    return RadioMap(fitted, calibration, own, whole.frame, len(used), origin, rooms, walls, ledger)


def origin_now(sources: tuple[str, ...], warnings: tuple[str, ...]) -> Origin:
    date = datetime.now(timezone.utc).isoformat(timespec="seconds")
    return Origin(VERSION, date, sources, warnings)


def _model_for(survey: Recording, name: str | None) -> type[Model]:
    default = KINDS[survey.kind].default_model
    chosen = MODELS.named(name or default)
    if chosen.kind != survey.kind:
        raise SspError(
            f"{survey.source} holds {survey.kind} scans, but the {chosen.name} model needs "
            f"{chosen.kind}; try {default}"
        )
    return chosen


def _checked_walls(survey: Recording, walls: Walls | Mapping[int, Walls]) -> dict[int, Walls]:
    """By floor. Walls in another frame would push every estimate away from the truth."""
    by_floor = {NO_FLOOR: walls} if isinstance(walls, Walls) else dict(walls)
    floors = np.unique(survey.floors).tolist()
    if list(by_floor) == [NO_FLOOR] and len(floors) == 1:
        by_floor = {floors[0]: by_floor[NO_FLOOR]}
    for floor, own in by_floor.items():
        if floor not in floors:
            names = "no floor numbers" if floors == [NO_FLOOR] else f"the floors {floors}"
            raise SspError(
                f"{survey.source} has {names}; give an occupancy map as MAP.yaml for a single "
                "floor, and otherwise as FLOOR=MAP.yaml"
            )
        if (share := own.blocked(survey.positions[survey.floors == floor]).mean()) > MOST_BLOCKED:
            raise SspError(
                f"{share:.0%} of {survey.source} lies outside the occupancy map's free cells, so "
                "the two are not in one frame; use the map that the poses were taken on"
            )
    return by_floor


def _check_drift(survey: Recording, keep_poses: bool) -> tuple[str, ...]:
    drift = find_drift(survey)
    if drift.found and not keep_poses:
        raise SspError(f"{survey.source}: {drift}; --keep-poses fits it as it is")
    return (str(drift),) if drift.found or drift.suspected else ()


def admitted(survey: Recording, settings: FitSettings) -> Recording:
    """Without the access points that the allow and deny lists rule out."""
    if not (settings.allow or settings.deny):
        return survey
    admits = cache(AddressFilter(settings.allow, settings.deny).admits)
    return replace(survey, samples=tuple(s._replace(scan=s.scan.keeping(admits)) for s in survey))


def _left_out(survey: Recording, usable: Recording, used: Recording) -> Iterator[str]:
    if left_out := len(survey) - len(usable):
        yield f"left out {left_out} of {len(survey)} scans: no position or no valid readings"
    if left_out := len(usable) - len(used):
        yield f"left out {left_out} scans that do not have {used.scans[0].shape}"


def _check_extent(survey: Recording) -> None:
    """A stray position, such as 0, 0 among UTM coordinates, would draw estimates to it."""
    distances = np.abs(survey.positions - np.median(survey.positions, axis=0)).max(axis=1)
    if distances.max() > FARTHEST:
        x, y = survey.positions[distances.argmax()]
        raise SspError(
            f"{survey.source} has a scan at ({x:g}, {y:g}), over {FARTHEST / 1000:g} km from the "
            "middle of the survey; correct it, or fit each site on its own"
        )
