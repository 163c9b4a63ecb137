"""Writes docs/settings.md from the settings classes: `make docs`."""

import json
import math
from pathlib import Path

from ssp_localization.formats.settings import ReadSettings
from ssp_localization.models.settings import FitSettings
from ssp_localization.ros.bridge.parameters import BridgeParameters
from ssp_localization.ros.evaluator.parameters import EvaluatorParameters
from ssp_localization.ros.localizer.parameters import LocalizerParameters
from ssp_localization.ros.simulator.parameters import SimulatorParameters
from ssp_localization.ros.survey.parameters import SurveyParameters
from ssp_localization.ros.web.parameters import WebParameters
from ssp_localization.sources.settings import SourceSettings
from ssp_localization.survey.settings import PlanSettings
from ssp_localization.tracking.settings import LocalizerSettings

PAGE = Path(__file__).resolve().parents[1] / "docs" / "settings.md"

INTRODUCTION = """\
# Settings

A setting has one name everywhere: `max_speed` as a ROS parameter or in Python is `--max-speed` on
the command line. An unknown name is an error. This page is written by `make docs`.
"""

# A class that extends one listed here shows only what it adds.
SECTIONS = {
    LocalizerSettings: (
        "Locating",
        "These apply to `ssp locate`, `evaluate`, `study` and `view`, and to the localizer node.",
    ),
    LocalizerParameters: (
        "Localizer node",
        "It also takes the settings for [locating](#locating).",
    ),
    FitSettings: ("Fitting", "These apply to `ssp fit` and `ssp study`."),
    ReadSettings: ("Reading", "These apply to every command that reads a survey or a run."),
    PlanSettings: ("Planning", "These apply to `ssp plan`."),
    SurveyParameters: ("Survey node", "See also [Surveys](survey.md)."),
    SourceSettings: ("Sources", "These apply to `ssp scan` and to the bridge node."),
    BridgeParameters: ("Bridge node", "It also takes the settings of [sources](#sources)."),
    EvaluatorParameters: ("Evaluator node", "See also [ROS](ros.md#evaluator)."),
    SimulatorParameters: ("Simulator node", "See also [ROS](ros.md#simulator)."),
    WebParameters: ("Web node", "In a launch file, `port` is `web.port`, and so on."),
}


def page():
    lines = [INTRODUCTION]
    for settings, (title, users) in SECTIONS.items():
        listed = (base for base in settings.__mro__[1:] if base in SECTIONS)
        above = {name for base in listed for name in base.declarations()}
        rows = [row(name, d) for name, d in settings.declarations().items() if name not in above]
        head = ["| Name | Default | Values | Meaning |", "|---|---|---|---|"]
        lines += [f"## {title}\n", f"{users}\n", *head, *rows, ""]
    return "\n".join(lines)


def row(name, declaration):
    default = f"`{json.dumps(declaration.default)}` {declaration.unit}".strip()
    meaning = declaration.help.replace("|", "\\|")
    return f"| `{name}` | {default} | {values(declaration)} | {meaning} |"


def values(declaration):
    low, high = declaration.minimum, declaration.maximum
    if math.isfinite(low):
        return f"{low:g} to {high:g}" if math.isfinite(high) else f"{low:g} or more"
    return f"up to {high:g}" if math.isfinite(high) else ", ".join(declaration.choices)


if __name__ == "__main__":
    PAGE.write_text(page())
