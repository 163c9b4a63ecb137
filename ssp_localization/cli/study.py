from functools import partial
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
@click.argument("survey_path", metavar="[SURVEY", type=PATH, required=False)
@click.argument("run_path", metavar="RUN]", type=PATH, required=False)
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
    survey_path: Path | None,
    run_path: Path | None,
    output: Path,
    models: tuple[str, ...],
    learned: tuple[str, ...],
    seeds: int,
    protocol: str | None,
    settings: LocalizerSettings,
    fit_settings: FitSettings,
    reading: ReadSettings,
) -> None:
    """Repeat the paper's experiments on your data.

    Fits every model to SURVEY and locates RUN, which needs ground truth: with and without SSP,
    beside the baselines, with four windows of four widths, and with errors in the previous
    position. Writes into DIR: study.md, tables as CSV and LaTeX, each scan's error, and figures
    as PNG, PDF and SVG.
    """
    from rich.console import Console

    from ssp_localization.evaluation.study.experiments import run_study
    from ssp_localization.evaluation.study.report import is_study, study_files, write_study
    from ssp_localization.evaluation.study.seeds import Seeds
    from ssp_localization.evaluation.study.tables import accuracy_table, baseline_table, caption
    from ssp_localization.simulation.protocols import PROTOCOLS

    for file in study_files(output):
        protect(file, [survey_path, run_path], is_study)
    study = partial(
        run_study,
        settings=settings,
        fit_settings=fit_settings,
        models=models,
        learned=learned or (() if models else ("all",)),
    )
    if survey_path and run_path and not protocol:
        survey = read(survey_path, reading.for_another_file())
        first = study(survey, read(run_path, reading))
        studies = [first, *map(first.with_seed, range(1, seeds))]
    elif protocol and not survey_path:
        sites = map(PROTOCOLS[protocol], range(seeds))
        studies = [study(site.survey, site.run, seed=seed) for seed, site in enumerate(sites)]
    else:
        raise click.UsageError("give either SURVEY and RUN, or --simulate")
    page, results = write_study(output, studies), Seeds(studies)
    for note in results.notes:
        click.echo(f"ssp: {note}", err=True)
    Console().print(accuracy_table(results).terminal(), baseline_table(results).terminal())
    click.echo(f"{caption(results)}\nStudy: {page}")
