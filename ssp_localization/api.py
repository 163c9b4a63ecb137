"""The steps of the `ssp` command as functions. docs/api.md describes them; none needs ROS."""

import inspect
from collections.abc import Callable
from functools import wraps
from os import PathLike
from typing import ParamSpec, TypeVar

from ssp_localization.core.calibration import Calibration
from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.evidence import Evidence
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import AccessPoints, CsiScan, Link, Reading, RssiScan, Scan
from ssp_localization.core.settings import Settings, setting
from ssp_localization.core.site import SiteLayout
from ssp_localization.core.walls import Walls
from ssp_localization.evaluation.evaluate import evaluate, score
from ssp_localization.evaluation.metrics import Evaluation, Metrics
from ssp_localization.evaluation.report import write_report
from ssp_localization.evaluation.study.experiments import Study, run_study
from ssp_localization.evaluation.study.report import write_study
from ssp_localization.formats.bag import write_bag
from ssp_localization.formats.estimate_reader import read_estimates
from ssp_localization.formats.estimates import write_estimates
from ssp_localization.formats.map_file import load_map, save_map
from ssp_localization.formats.occupancy import read_occupancy_map
from ssp_localization.formats.recordings import read_recording
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.formats.site_file import load_site
from ssp_localization.formats.survey_file import write_survey
from ssp_localization.formats.table import write_table
from ssp_localization.mapping.align import Offset, align, moved_map
from ssp_localization.mapping.fit import fit
from ssp_localization.mapping.slam.known import KnownPosition
from ssp_localization.mapping.slam.result import Slam
from ssp_localization.mapping.slam.solve import close_loops, only_odometry
from ssp_localization.mapping.update import Update, update
from ssp_localization.models.contract import Model, Scorer
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.models.settings import FitSettings
from ssp_localization.simulation.files import write_site
from ssp_localization.simulation.protocols import PROTOCOLS, Site
from ssp_localization.sources.contract import Source
from ssp_localization.sources.feed import Feed, Remedies
from ssp_localization.sources.freshness import Sweep
from ssp_localization.sources.saved import player
from ssp_localization.tracking.localizer import Localizer, locate
from ssp_localization.tracking.settings import LocalizerSettings

_P = ParamSpec("_P")
_T = TypeVar("_T")
_READERS = {"radio_map": "load_map", "estimates": "read_estimates"} | dict.fromkeys(
    ("survey", "run", "runs", "recording"), "read_recording"
)


def _refusing_paths(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """The commands take files where these functions take what was read from them."""

    @wraps(function)
    def checked(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        for name, value in inspect.signature(function).bind(*args, **kwargs).arguments.items():
            if name in _READERS and isinstance(value, str | PathLike):
                raise SspError(
                    f"{function.__name__} takes no path as its {name}; "
                    f"pass {_READERS[name]}({str(value)!r})"
                )
        return function(*args, **kwargs)

    return checked


fit = _refusing_paths(fit)
locate = _refusing_paths(locate)
evaluate = _refusing_paths(evaluate)
score = _refusing_paths(score)
read_estimates = _refusing_paths(read_estimates)
update = _refusing_paths(update)
align = _refusing_paths(align)
run_study = _refusing_paths(run_study)


def simulate(protocol: str = "paper", seed: int = 0) -> Site:
    """A survey and a run in the simulated building. The same seed gives the same data."""
    if protocol not in PROTOCOLS:
        raise SspError(f"unknown protocol {protocol!r}; choose from {', '.join(PROTOCOLS)}")
    return PROTOCOLS[protocol](seed)


__all__ = [
    "AccessPoints",
    "Calibration",
    "CsiScan",
    "Estimate",
    "Evaluation",
    "Evidence",
    "Feed",
    "FitSettings",
    "KnownPosition",
    "Link",
    "Localizer",
    "LocalizerSettings",
    "Metrics",
    "Model",
    "Offset",
    "Pose",
    "RadioMap",
    "ReadSettings",
    "Reading",
    "Recording",
    "Remedies",
    "RssiScan",
    "Sample",
    "Scan",
    "Scorer",
    "Settings",
    "Site",
    "SiteLayout",
    "Slam",
    "Source",
    "SspError",
    "Status",
    "Study",
    "Sweep",
    "Update",
    "Walls",
    "align",
    "close_loops",
    "evaluate",
    "fit",
    "load_map",
    "load_site",
    "locate",
    "moved_map",
    "only_odometry",
    "player",
    "read_estimates",
    "read_occupancy_map",
    "read_recording",
    "run_study",
    "save_map",
    "score",
    "setting",
    "simulate",
    "update",
    "write_bag",
    "write_estimates",
    "write_report",
    "write_site",
    "write_study",
    "write_survey",
    "write_table",
]
