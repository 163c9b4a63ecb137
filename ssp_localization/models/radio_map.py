"""A fitted model, with how good it is and where it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ssp_localization.core.calibration import Calibration
from ssp_localization.core.ledger import EMPTY_LEDGER, Ledger
from ssp_localization.core.rooms import NO_ROOMS, Rooms
from ssp_localization.core.walls import Walls
from ssp_localization.models.contract import Model, Scorer


@dataclass(frozen=True)
class ExpectedError:
    """Errors of single scans on held-out parts of the survey, in metres."""

    mean: float
    median: float
    p95: float

    def __str__(self) -> str:
        spread = f"median {self.median:.2f} m, 95% within {self.p95:.2f} m"
        return f"{self.mean:.2f} m from a single scan ({spread})"


@dataclass(frozen=True)
class Origin:
    """Empty where it is unknown."""

    version: str = ""  # of the program that fitted the map
    date: str = ""  # ISO 8601, UTC
    surveys: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    updates: int = 0  # how often `update` has changed it since
    alignments: int = 0  # likewise `align`


@dataclass(frozen=True, eq=False)
class RadioMap:
    model: Model
    calibration: Calibration
    settings: Mapping[str, Any]  # the model's own
    frame: str  # of the survey's poses; empty where it named none
    scan_count: int
    origin: Origin
    rooms: Rooms = NO_ROOMS
    walls: Mapping[int, Walls] = field(default_factory=dict)  # by floor
    ledger: Ledger = EMPTY_LEDGER  # empty for a map of format 1 or 2, until it is updated

    @property
    def expected_error(self) -> ExpectedError | None:
        """None if the survey was too small to test."""
        known = self.calibration
        errors = known.mean_error, known.median_error, known.p95_error
        return ExpectedError(*errors) if known.tested else None

    def scorer(self, sensor: int = 0) -> Scorer:
        """A new one, for one sensor of one receiver."""
        return self.model.scorer(self.calibration, sensor)
