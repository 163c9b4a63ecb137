"""The contract of a model, and of the scorer that turns its likelihoods into evidence."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.calibration import Calibration
from ssp_localization.core.errors import SspError
from ssp_localization.core.evidence import UNKNOWN_DISTANCE, Evidence
from ssp_localization.core.ground import Ground
from ssp_localization.core.recording import Recording
from ssp_localization.core.scan import AccessPoints, Scan
from ssp_localization.core.settings import Settings
from ssp_localization.models.distances import MisfitModel
from ssp_localization.models.settings import FitSettings

Parts = dict[str, Any]  # what a map file holds of a model: arrays, and values that JSON can hold
Fitter = Callable[[Bools], "Model"]  # fits a model to the chosen scans of one survey

DAY_TO_DAY = 1.5  # standard deviations of a held-out scan's misfit


class UnknownScanError(SspError):
    """A sound scan that says nothing about this map."""


class Misfit(NamedTuple):
    """How badly a scan fits the place that it resembles most. Both grow off the survey."""

    size: float  # on the model's own scale
    unfamiliarity: float = 0.0  # how much it differs in which access points are heard


class Audibility(NamedTuple):
    """The chances of hearing each access point at each position, summed both ways."""

    by_bssid: dict[str, float]
    by_position: Floats


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """P(scan | position) over a set of positions. Only `fit` and `log_likelihood` are required."""

    name: ClassVar[str]
    kind: ClassVar[str] = "RSSI"  # of the scans that it takes
    options: ClassVar[tuple[str, ...]] = ()  # the names of the `FitSettings` that it reads
    own_settings: ClassVar[type[Settings]] = Settings  # what `--model-option` can choose
    stored: ClassVar[tuple[str, ...]] = ()  # the fields that `save` writes, beside the three below
    version: ClassVar[int] = 1  # raise it when the saved parts change, in name or in meaning
    tracker: ClassVar[str] = "adaptive"  # what `--tracker auto` takes
    tested_folds: ClassVar[int] = 4  # fewer, if fitting is slow
    usual_tempering: ClassVar[float | None] = None  # the tempering to expect before calibration
    tracking_tempering: ClassVar[float | None] = None  # a fixed tempering within a track, if any

    positions: Floats  # [position, (x, y)], m
    floors: Ints  # [position]
    bssids: tuple[str, ...]  # the access points that it knows, sorted

    @classmethod
    @abstractmethod
    def fit(cls, survey: Recording, settings: FitSettings) -> Model:
        """Learn from a survey whose scans are all sound, posed, and of one kind and shape."""

    @abstractmethod
    def log_likelihood(self, scan: Any) -> Floats:
        """One finite value a position."""

    @classmethod
    def chosen(cls, settings: FitSettings) -> Any:
        """Its `own_settings`, with the values that the user gave."""
        declared, texts = (
            cls.own_settings.declarations(),
            settings.model_options().get(cls.name, {}),
        )
        if texts and not declared:
            raise SspError(f"the {cls.name} model has no options of its own")
        values = {
            n: declared[n].parse(text) if n in declared else text for n, text in texts.items()
        }
        return cls.own_settings.from_mapping(values)

    @classmethod
    def fitters(
        cls, survey: Recording, settings: FitSettings, tuning: Any = None
    ) -> Iterator[Fitter]:
        """Ways to fit this survey. They are tried in order, until the held-out error rises."""
        yield lambda used: cls.fit(survey.select(np.flatnonzero(used)), settings)

    def check_updatable(self) -> None:
        if type(self).updated is Model.updated:
            raise SspError(
                f"a {self.name} map cannot be updated; fit it again from all the surveys"
            )

    def updated(self, drives: Recording, deviations: Floats, settings: FitSettings) -> Model:
        """A model that has also seen these scans, placed with these deviations in metres."""
        raise NotImplementedError

    def sizes(self, scan: Any, position: int) -> tuple[int, float] | None:
        """How many access points a scan has, and how many the survey heard at a position."""
        return None

    def joint_log_likelihood(self, scans: Sequence[Any]) -> Floats:
        """The same for several scans taken at one place (the paper's S2)."""
        return np.sum([self.log_likelihood(scan) for scan in scans], axis=0)

    def evidence(self, scan: Any) -> Evidence:
        """Of one scan alone. A model may leave unlikely positions unscored."""
        return Evidence.everywhere(self.log_likelihood(scan))

    def trials(
        self, part: Any, sensor: int, choices: Sequence[Bools]
    ) -> Iterator[tuple[Evidence, Misfit]]:
        """For calibration: one of a scan's `parts` against each nonempty choice of positions."""
        log_likelihood = self.log_likelihood(part)
        for cells in map(np.flatnonzero, choices):
            if len(cells):
                yield Evidence(cells, log_likelihood[cells]), Misfit(-log_likelihood[cells].max())

    @property
    def sensors(self) -> tuple[str, ...]:
        """The names of the sensors that it maps separately, because their errors are unrelated."""
        return (self.kind,)

    def parts(self, scan: Any) -> dict[int, Scan | None]:
        """What each of its sensors has measured in a scan; None if the map knows none of that."""
        is_unknown = self.bssids and self.access_points.column_of.keys().isdisjoint(scan.bssids)
        return {0: None if is_unknown else scan}

    def ground(self, sensor: int, spacing: float) -> Ground:
        """The places that a sensor's evidence speaks of, if the positions are this far apart."""
        return Ground.of_cells(self.positions, self.floors, spacing)

    def scorer(self, calibration: Calibration, sensor: int = 0) -> Scorer:
        return Scorer(self, calibration)

    def moved(self, move: Callable[[Floats], Floats]) -> Model:
        """In another frame. `move` takes and gives [position, (x, y)]."""
        return replace(self, positions=move(self.positions))

    def check(self, scan: Scan) -> None:
        """Raise unless the scan can say something about the position."""
        if scan.kind != self.kind:
            raise SspError(f"the {self.name} model needs {self.kind} scans, not {scan.kind}")
        scan.check()
        if not any(self.parts(scan).values()):
            raise UnknownScanError("the scan has no access point that the map knows")

    @cached_property
    def access_points(self) -> AccessPoints:
        return AccessPoints(self.bssids)

    def expected_levels(self, bssid: str) -> Floats:
        """One access point's mean level in dBm at each position; NaN where it is not heard."""
        return np.full(len(self.positions), np.nan)

    @cached_property
    def audibility(self) -> Audibility:
        heard = np.isfinite([self.expected_levels(bssid) for bssid in self.bssids])
        by_bssid = {bssid: float(row.sum()) for bssid, row in zip(self.bssids, heard, strict=True)}
        return Audibility(by_bssid, heard.reshape(-1, len(self.positions)).sum(axis=0))

    @property
    def distrusted(self) -> tuple[str, ...]:
        """The access points that the survey shows to be unreliable, such as a hotspot."""
        return ()

    def save(self) -> Parts:
        return {n: getattr(self, n) for n in ("positions", "floors", "bssids", *self.stored)}

    @classmethod
    def load(cls, parts: Parts, version: int) -> Model:
        """The reverse of `save`, for this `version` and every earlier one."""
        return cls(**parts)


class Scorer:
    """Scores the scans of one sensor of one receiver. It is a value: scoring does not change it."""

    def __init__(self, model: Model, calibration: Calibration) -> None:
        self.model, self.calibration = model, calibration
        self._misfits = MisfitModel(calibration.of_sensor(0))

    def observe(self, scan: Any, earlier: Sequence[Any] = ()) -> tuple[Evidence, Scorer]:
        """The evidence, and the scorer for the next scan, which may have learned from this one."""
        return self.score(scan, earlier), self

    def score(self, scan: Any, earlier: Sequence[Any] = ()) -> Evidence:
        """The evidence of a checked scan, with any `earlier` ones that were taken at its place."""
        if earlier:
            return Evidence.everywhere(self.model.joint_log_likelihood([*earlier, scan]))
        evidence = self.model.evidence(scan)
        misfit = -float(evidence.log_likelihood.max())
        # A plain log-likelihood also shifts from day to day, and with the size of the scan.
        shift = DAY_TO_DAY * self.calibration.of_sensor(0).misfit_spread
        distances = self._misfits.log_likelihood(misfit, shift**2) + UNKNOWN_DISTANCE
        return evidence._replace(distances=distances)

    def learned(self) -> Mapping[str, Any]:
        """What the scans have shown so far, under labels for people."""
        return {}
