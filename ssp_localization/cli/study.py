import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import click

from ssp_localization.cli.options import (
    PATH,
    localizer_options,
    read,
    reading_options,
    settings_options,
)
from ssp_localization.cli.outputs import force_option, protect
from ssp_localization.cli.simulate import PROTOCOL
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.models.settings import FitSettings
from ssp_localization.tracking.settings import LocalizerSettings


@click.command("study")
@click.argument("files", metavar="[SURVEY RUN]...", type=PATH, nargs=-1)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    required=True,
    metavar="DIR",
    help="For the results.",
)
@click.option(
    "--model",
    "models",
    metavar="NAME",
    multiple=True,
    help="Study only this model. Repeatable.",
)
@click.option(
    "--estimates",
    metavar="NAME=FILE",
    multiple=True,
    help="Score another tool's estimates, as CSV or TUM. Give one for each RUN. Repeatable.",
)
@click.option(
    "--learned",
    metavar="NAME",
    multiple=True,
    help="Train this learned baseline: mlp, relm, mlnn, cnn, lstm, all or none. Repeatable. "
    "[default: all that are installed; with --model, none]",
)
@click.option(
    "--seeds",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    metavar="N",
    help="Repeat what is random with the seeds 0 to N - 1, and give the spread.",
)
@click.option(
    "--simulate",
    "protocol",
    type=PROTOCOL,
    help="In place of SURVEY and RUN, simulate a new site for each seed.",
)
@force_option
@localizer_options
@settings_options(FitSettings, "fit_settings")
@reading_options
def command(
    files: tuple[Path, ...],
    output: Path,
    models: tuple[str, ...],
    estimates: tuple[str, ...],
    learned: tuple[str, ...],
    seeds: int,
    protocol: str | None,
    settings: LocalizerSettings,
    fit_settings: FitSettings,
    reading: ReadSettings,
) -> None:
    """Compare methods on one or more sites, as the paper does.

    Each site is a SURVEY and a RUN with ground truth. Every model is fitted to the survey, and
    locates the run with each tracker, beside the baselines. Writes study.md into DIR, with tables
    as CSV and LaTeX, each scan's error, and figures as PNG, PDF and SVG.
    """
    from rich.console import Console

    from ssp_localization.evaluation.study.experiments import run_study
    from ssp_localization.evaluation.study.report import is_study, study_files, write_study
    from ssp_localization.evaluation.study.seeds import Seeds
    from ssp_localization.evaluation.study.tables import METHODS_CAPTION, method_table
    from ssp_localization.formats.estimate_reader import read_estimates
    from ssp_localization.simulation.protocols import PROTOCOLS

    if len(files) % 2 or bool(files) == bool(protocol):
        raise click.UsageError("give either SURVEY and RUN, or --simulate")
    sites = dict(
        zip(_site_names(files[::2]), zip(files[::2], files[1::2], strict=True), strict=True)
    )
    given = _estimate_files(estimates, len(sites))
    inputs = [*files, *chain(*given.values())]
    for folder in (output, *(output / name for name in sites if len(sites) > 1)):
        for file in study_files(folder):
            protect(file, inputs, is_study)

    study = partial(
        run_study,
        settings=settings,
        fit_settings=fit_settings,
        models=models,
        learned=learned or (() if models else ("all",)),
    )
    studies = {}
    if protocol:
        simulated = enumerate(map(PROTOCOLS[protocol], range(seeds)))
        studies[protocol] = [study(site.survey, site.run, seed=seed) for seed, site in simulated]
    for number, (name, (survey_path, run_path)) in enumerate(sites.items()):
        survey, run = read(survey_path, reading.for_another_file()), read(run_path, reading)
        others = {
            tool: read_estimates(paths[number], run, reading, partial(_note, paths[number]))
            for tool, paths in given.items()
        }
        first = study(survey, run, estimates=others)
        studies[name] = [first, *map(first.with_seed, range(1, seeds))]

    page = write_study(output, studies if len(studies) > 1 else next(iter(studies.values())))
    results = {name: Seeds(each) for name, each in studies.items()}
    for name, each in results.items():
        for note in each.notes:
            _note(name, note)
    Console().print(method_table(results).terminal())
    click.echo(f"{METHODS_CAPTION}\nStudy: {page}")


def _site_names(surveys: Sequence[Path]) -> list[str]:
    """The names of the surveys' folders, or else of the surveys, or else numbers."""
    for names in (
        [path.absolute().parent.name for path in surveys],
        [path.name.partition(".")[0] for path in surveys],
    ):
        names = [re.sub(r"[^\w-]", "_", name) for name in names]
        if all(names) and len({name.lower() for name in names}) == len(surveys):
            return names
    return [f"site{number + 1}" for number in range(len(surveys))]


def _estimate_files(options: Sequence[str], site_count: int) -> dict[str, list[Path]]:
    """For each tool, a file for each site."""
    files = defaultdict[str, list[Path]](list)
    for option in options:
        name, _, path = option.partition("=")
        if not (name and path):
            raise click.UsageError(f"--estimates takes NAME=FILE, not {option!r}")
        files[name].append(Path(path).expanduser())
    for name, paths in files.items():
        if len(paths) != site_count:
            raise click.UsageError(
                f"give --estimates {name}=FILE once for each RUN, in the order of the runs"
            )
    return files


def _note(source: object, text: str) -> None:
    click.echo(f"ssp: {source}: {text}", err=True)
