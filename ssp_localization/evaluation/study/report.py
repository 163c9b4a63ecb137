"""A study as files: study.md, its figures and tables for print, CSV tables, and the settings."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import matplotlib
import yaml
from matplotlib.figure import Figure

from ssp_localization.core.errors import SspError
from ssp_localization.core.version import VERSION
from ssp_localization.evaluation.study import plots, tables
from ssp_localization.evaluation.study.csv_tables import csv_tables, method_csv
from ssp_localization.evaluation.study.experiments import Study
from ssp_localization.evaluation.study.markup import Table
from ssp_localization.evaluation.study.seeds import Seeds
from ssp_localization.formats.atomic import atomic_write, head
from ssp_localization.formats.table.writer import write_csv

PAGE, SETTINGS = "study.md", "study.yaml"
SITE_NAME = re.compile(r"[\w-]+")  # which is also that of its folder

_EXPERIMENTS = r"accuracy|history|time|window(s|s_.*|_shapes|_maps)"
_UNVERSIONED_FILES = re.compile(rf"study\.(md|yaml)|({_EXPERIMENTS})\.(csv|png)")
_FILES = re.compile(
    r"study\.(md|yaml)|(errors|seeds)\.csv|accuracy_adaptive\.tex"
    rf"|({_EXPERIMENTS}|baselines|cdf|methods)\.(csv|tex|png|pdf|svg)"
)
_SETTINGS_START = re.compile(rb"(version: .*\n)?(input:\n  survey|sites):")
_YAML: Any = {"sort_keys": False, "allow_unicode": True}
# Publishers refuse Type 3 fonts. With a salt and no date, the same figure gives the same file.
_STYLE: Any = {"pdf.fonttype": 42, "svg.hashsalt": "ssp"}
_METADATA: dict[str, Any] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}


def study_files(folder: Path) -> list[Path]:
    """The files in the folder that a study might replace."""
    return sorted(file for file in folder.glob("*") if _FILES.fullmatch(file.name))


def is_study(file: Path) -> bool:
    """Whether an earlier study wrote this file. Those that name no version wrote fewer."""
    settings = file.with_name(SETTINGS)
    found = settings.is_file() and _SETTINGS_START.match(head(settings))
    return bool(found and (found[1] or _UNVERSIONED_FILES.fullmatch(file.name)))


def write_study(
    folder: str | Path, study: Study | Sequence[Study] | Mapping[str, Study | Sequence[Study]]
) -> Path:
    """Write one study, several seeds of one, or several sites by name; give the page's path."""
    folder = Path(folder)
    if not isinstance(study, Mapping):
        return _write_site(folder, "", _as_seeds(study))
    sites = {name: _as_seeds(each) for name, each in study.items()}
    if not sites or not all(map(SITE_NAME.fullmatch, sites)):
        raise SspError("give one or more sites, whose names have only letters, digits, - and _")
    _write(folder / SETTINGS, yaml.safe_dump({"version": VERSION, "sites": list(sites)}, **_YAML))
    for name, results in sites.items():
        _write_site(folder / name, name, results)
    links = "\n".join(f"- [{name}]({name}/{PAGE})" for name in sites)
    blocks = ["# SSP study", *_Writer(folder).methods(sites), "## The sites in detail", links]
    _write(folder / PAGE, "\n\n".join(blocks) + "\n")
    return folder / PAGE


def _as_seeds(study: Study | Sequence[Study]) -> Seeds:
    return Seeds([study] if isinstance(study, Study) else study)


def _write_site(folder: Path, site: str, results: Seeds) -> Path:
    first = results.first
    settings = {
        "version": VERSION,
        "input": {"survey": first.survey.source, "run": first.run.source},
        "models": list(first.accuracy),
        "trackers": first.trackers,
        "learned": list(first.learned),
        "estimates": list(first.given),
        "seeds": [int(each.seed) for each in results.studies],
        "localizer": asdict(first.settings),
        "fit": asdict(first.fit_settings),
    }
    _write(folder / SETTINGS, yaml.safe_dump(settings, **_YAML))
    for name, table in csv_tables(results).items():
        write_csv(folder / f"{name}.csv", *table)
    _write(folder / PAGE, "\n\n".join(_page(_Writer(folder), site, results)) + "\n")
    return folder / PAGE


class _Writer:
    """Writes the files for print, and gives the Markdown that shows them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def picture(self, name: str, figure: Figure) -> str:
        for suffix, metadata in _METADATA.items():
            path = self._folder / f"{name}.{suffix}"
            with atomic_write(path) as file, matplotlib.rc_context(_STYLE):
                figure.savefig(file, format=suffix, dpi=150, metadata=metadata)
        return f"![{name}]({name}.png)"

    def table(self, name: str, cells: Table) -> str:
        _write(self._folder / f"{name}.tex", cells.latex() + "\n")
        return cells.markdown()

    def methods(self, sites: Mapping[str, Seeds]) -> list[str]:
        write_csv(self._folder / "methods.csv", *method_csv(sites))
        table = self.table("methods", tables.method_table(sites))
        picture = self.picture("methods", plots.methods(sites))
        return ["## All methods", tables.METHODS_CAPTION, table, picture]


def _page(writer: _Writer, site: str, results: Seeds) -> list[str]:
    study, picture, table = results.first, writer.picture, writer.table
    by_tracker = zip(("accuracy", "accuracy_adaptive"), study.trackers, strict=False)
    blocks = [
        "# SSP study",
        f"The survey has {len(study.survey):,} {study.run.kind} scans, and the run "
        f"{len(study.run):,}. At the run's usual time step, d_max is {study.d_max:.2g} m. "
        f"[{SETTINGS}]({SETTINGS}) has the inputs and settings. "
        "Table and figure numbers are those of the SSP paper (Hoang et al., 2020).",
        *(f"    {' '.join(note.split())}" for note in results.notes),  # as code: they quote paths
        *writer.methods({site: results}),
        "## With and without a window (table II, figures 3 and 4)",
        tables.caption(results),
        *(table(name, tables.accuracy_table(results, tracker)) for name, tracker in by_tracker),
        picture("cdf", plots.all_models(results)),
        picture("accuracy", plots.accuracy(results)),
        "## Baselines",
        table("baselines", tables.baseline_table(results)),
        picture("baselines", plots.baselines(results)),
        "## Processing time (figure 7)",
        table("time", tables.time_table(results)),
        picture("time", plots.times(results)),
    ]
    if not results.windows:
        return blocks
    blocks += [
        "## Error in the previous position (figure 8)",
        "These and the next results use the paper's tracker. Here its window is centred on the "
        "previous true position plus a Gaussian error of size E.",
        table("history", tables.history_table(results)),
        picture("history", plots.history(results)),
        "## Windows (figures 1, 5 and 6, tables III to V)",
        picture("window_shapes", plots.window_shapes(study)),
        picture("window_maps", plots.window_maps(study)),
    ]
    for model in results.windows:
        blocks += [
            f"### {model}",
            table(f"windows_{model}", tables.window_table(results, model)),
            picture(f"windows_{model}", plots.windows(results, model)),
        ]
    return blocks


def _write(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())
