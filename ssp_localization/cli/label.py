"""`ssp label`"""

import math
from pathlib import Path

import click

from ssp_localization.cli.options import PATH, read, reading_options
from ssp_localization.cli.outputs import force_option, replacing
from ssp_localization.core.errors import SspError
from ssp_localization.core.wording import counted
from ssp_localization.formats.settings import ReadSettings


@click.command("label")
@click.argument("survey", type=PATH)
@click.option("--floor", type=click.IntRange(-999, 999), metavar="N", help="The floor to set.")
@click.option("--room", metavar="NAME", help='The room to set; "" removes the label.')
@click.option("--run", "runs", multiple=True, metavar="NAME", help="Only this run. Repeatable.")
@click.option("--start", default=0.0, metavar="S", help="Only from S seconds into each run.")
@click.option("--end", default=math.inf, metavar="S", help="Only until S seconds into each run.")
@click.option("-o", "--output", type=PATH, metavar="SURVEY", help="Label a copy, a survey file.")
@force_option
@reading_options
def command(
    survey: Path,
    floor: int | None,
    room: str | None,
    runs: tuple[str, ...],
    start: float,
    end: float,
    output: Path | None,
    reading: ReadSettings,
) -> None:
    """Set the floor or the room of a survey's scans.

    A survey file is changed in place, where only --force replaces a label. A table or a bag needs
    -o. Without --floor and --room, this lists the runs with their floors and rooms.
    """
    from ssp_localization.formats.survey_file import SurveyWriter, is_survey, write_survey
    from ssp_localization.survey.labels import check_unlabelled, chosen_rows, labelled, run_lines

    room = room and room.strip()
    if floor is None and room is None:
        click.echo("\n".join(run_lines(read(survey, reading))))
        return
    if output:
        with replacing(output, [survey]) as path:
            recording = read(survey, reading)
            rows = chosen_rows(recording, runs, start, end)
            write_survey(labelled(recording, rows, floor, room), path)
    elif survey.is_file() and is_survey(survey):
        with SurveyWriter(survey) as writer:
            recording = writer.read()
            rows = chosen_rows(recording, runs, start, end)
            if not click.get_current_context().meta["force"]:
                check_unlabelled(recording.select(rows), floor, room)
            writer.label(rows, floor, room)
    else:
        raise SspError(f"{survey} is not a survey file; label a copy with -o NAME.survey")
    click.echo(f"{output or survey}: labelled {counted(len(rows), 'scan')}")
