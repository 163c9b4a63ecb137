"""What the CSI models share: a likelihood for each transmitter, and their sum."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.errors import SspError
from ssp_localization.core.places import group_scans
from ssp_localization.core.recording import Recording
from ssp_localization.core.scan import CsiScan, Link, LinkKey, Scan
from ssp_localization.models.contract import Model, Parts
from ssp_localization.models.settings import FitSettings


@dataclass(frozen=True, eq=False)
class LinkModel(ABC):
    """One transmitter's likelihood at the points that heard it. A map stores its fields."""

    @classmethod
    @abstractmethod
    def fit(cls, points: Sequence[Sequence[Link]], settings: FitSettings) -> LinkModel:
        """Learn from each point's links."""

    @abstractmethod
    def log_likelihood(self, links: Sequence[Link]) -> Floats:
        """[point], of links that were taken at one place."""


@dataclass(frozen=True, eq=False)
class CsiModel(Model):
    """Transmitters are taken as independent, so their log-likelihoods add up."""

    kind = "CSI"
    version = 2
    tracking_tempering = 1.0  # a flatter likelihood, as suits one scan, lets a track wander
    link_model: ClassVar[type[LinkModel]]
    max_points: ClassVar[int] = 1_000_000  # summed over the transmitters

    keys: tuple[LinkKey, ...]
    heard_at: tuple[Ints, ...]  # for each key: its points
    link_models: tuple[LinkModel, ...]

    @classmethod
    def fit(cls, survey: Recording, settings: FitSettings) -> CsiModel:
        points = group_scans(survey.positions, survey.floors, settings.csi_spacing)
        heard: dict[LinkKey, dict[int, list[Link]]] = defaultdict(lambda: defaultdict(list))
        for scan, point in zip(survey.scans, points.of_scan.tolist(), strict=True):
            assert isinstance(scan, CsiScan)
            for link in scan.links:
                heard[link.key][point].append(link)
        if (count := sum(map(len, heard.values()))) > cls.max_points:
            raise SspError(
                f"{survey.source} has {count:,} reference points over all transmitters, and the "
                f"{cls.name} model takes {cls.max_points:,}; raise the CSI spacing, or use --allow"
            )
        keys = tuple(sorted(heard))
        heard_at = tuple(np.array(sorted(heard[key])) for key in keys)
        models = tuple(
            cls.link_model.fit([heard[key][point] for point in at.tolist()], settings)
            for key, at in zip(keys, heard_at, strict=True)
        )
        return cls(points.positions, points.floors, (), keys, heard_at, models)

    def check(self, scan: Scan) -> None:
        super().check(scan)
        known = [key for key in self.keys if any(map(key.matches, scan.link_keys))]
        if not known:
            raise SspError(
                f"the scan has {_in_words(scan.link_keys)}, but the map has {_in_words(self.keys)}"
            )
        if len(known) > len(scan.link_keys):
            raise SspError(
                "the scan does not name its transmitter, and the map has several; "
                f"record or publish {scan.topic}/full too"
            )

    def log_likelihood(self, scan: CsiScan) -> Floats:
        return self.joint_log_likelihood([scan])

    def joint_log_likelihood(self, scans: Sequence[CsiScan]) -> Floats:
        """Traffic comes and goes, so a point that never heard a transmitter gets its median."""
        total = np.zeros(len(self.positions))
        for key, points, model in zip(self.keys, self.heard_at, self.link_models, strict=True):
            if links := [link for scan in scans if (link := scan.link(key))]:
                values = model.log_likelihood(links)
                everywhere = np.full(len(total), np.median(values))
                everywhere[points] = values
                total += everywhere
        return total

    def save(self) -> Parts:
        parts = super().save() | {"keys": self.keys}
        for number, model in enumerate(self.link_models):
            own = {field.name: getattr(model, field.name) for field in fields(model)}
            own["points"] = self.heard_at[number]
            parts |= {f"{name}.{number}": part for name, part in own.items()}
        return parts

    @classmethod
    def load(cls, parts: Parts, version: int) -> CsiModel:
        names = [field.name for field in fields(cls.link_model)]
        if version == 1:  # one unnamed transmitter, heard everywhere
            shape = map(int, filter(str.isdigit, parts["shape"].split()))
            parts = parts | {f"{name}.0": parts[name] for name in names}
            parts |= {"keys": [("", *shape)], "points.0": np.arange(len(parts["positions"]))}
        keys = tuple(map(LinkKey._make, parts["keys"]))
        numbers = range(len(keys))
        heard_at = tuple(parts[f"points.{number}"] for number in numbers)
        models = (cls.link_model(*(parts[f"{n}.{number}"] for n in names)) for number in numbers)
        return cls(parts["positions"], parts["floors"], (), keys, heard_at, tuple(models))


def _in_words(keys: Sequence[LinkKey]) -> str:
    words = (key.shape + f" from {key.transmitter}" * bool(key.transmitter) for key in keys[:3])
    return " and ".join(words) + " and more" * (len(keys) > 3)
