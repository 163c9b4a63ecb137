from dataclasses import asdict, replace
from pathlib import Path

import click

from ssp_localization.cli.options import (
    PATH,
    localizer_options,
    read,
    read_runs,
    read_walls,
    reading_options,
    site_option,
    smooth_option,
)
from ssp_localization.cli.outputs import force_option, protect
from ssp_localization.core.rooms import NO_ROOMS
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.tracking.settings import LocalizerSettings

ESTIMATES = (".csv", ".tsv", ".txt", ".tum", ".gz")  # how the names of their files end


@click.command("evaluate")
@click.argument("subject", metavar="MAP|ESTIMATES", type=PATH)
@click.argument("runs", metavar="RUN...", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="For the results.")
@click.option("--survey", type=PATH, metavar="SURVEY", help="Raw scans for the k-NN baseline.")
@click.option("--occupancy", type=PATH, metavar="MAP.yaml", help="A map to draw the paths on.")
@site_option
@smooth_option
@force_option
@localizer_options
@reading_options
def command(
    subject: Path,
    runs: tuple[Path, ...],
    output: Path,
    survey: Path | None,
    occupancy: Path | None,
    site: Path | None,
    smooth: bool,
    settings: LocalizerSettings,
    reading: ReadSettings,
) -> None:
    """Judge one or more runs, with or without ground truth.

    RUN is a survey file, a scan table or a bag. Prints the share of each status and the access
    points that are new, gone or changed. With ground truth it also prints the errors with SSP's
    window, without it and of k-NN. Writes metrics.json, report.html and settings.yaml into DIR.

    In place of the map, give any tool's ESTIMATES as CSV or TUM to score them by the same rules.
    """
    from rich.console import Console

    from ssp_localization.evaluation.evaluate import evaluate, score
    from ssp_localization.evaluation.report import FILES, is_report, write_report
    from ssp_localization.evaluation.summary import findings, summary_table
    from ssp_localization.formats.map_file import is_map
    from ssp_localization.formats.site_file import load_site, read_site_file

    for name in FILES:
        protect(output / name, [subject, *runs, survey, occupancy, site], is_report)
    is_text = subject.suffix.lower() in ESTIMATES and not (subject.is_file() and is_map(subject))
    if is_text:
        radio_map, layout = None, read_site_file(site) if site else None
    else:
        radio_map, layout = load_site(subject, site)
    if is_text and smooth:
        raise click.UsageError("--smooth needs a map; estimates are scored as they are")
    walls = read_walls(occupancy)
    run = read_runs(runs, reading)
    raw = read(survey, reading.for_another_file()) if survey else None
    if radio_map:
        evaluation = evaluate(radio_map, run, settings, raw, smooth=smooth)
    else:
        from ssp_localization.formats.estimate_reader import read_estimates  # loads pandas

        notes: list[str] = []
        estimates = read_estimates(subject, run, reading, notes.append)
        if layout and layout.rooms:
            rooms = layout.rooms_over(NO_ROOMS)
            estimates = [replace(estimate, rooms=rooms) for estimate in estimates]
        evaluation = score(estimates, run.at_base(settings.antenna), raw)
        evaluation = replace(
            evaluation, notes=[*evaluation.notes, *(f"{subject}: {n}" for n in notes)]
        )
    kind = "map" if radio_map else "estimates"
    inputs = {kind: str(subject), "run": run.source, "survey": str(survey or "")}
    sections = {**evaluation.settings, "input": inputs | asdict(reading)}
    page = write_report(output, replace(evaluation, settings=sections), walls, layout)
    Console().print(summary_table(evaluation))
    for label, text in findings(evaluation).items():
        click.echo(f"{label:<15}{text}")
    for note in evaluation.notes[len(run.notes) :]:
        click.echo(f"{note}.")
    click.echo(f"Report: {page}")
