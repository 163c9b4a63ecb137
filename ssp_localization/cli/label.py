"""`ssp label`"""

import math
from pathlib import Path

import click

from ssp_localization.cli.options import PATH
from ssp_localization.core.errors import SspError
from ssp_localization.core.wording import counted


@click.command("label")
@click.argument("survey", type=PATH)
@click.option("--floor", type=click.IntRange(-999, 999), metavar="N", help="The floor to set.")
@click.option("--room", metavar="NAME", help='The room to set; "" removes the label.')
@click.option("--run", "runs", multiple=True, metavar="NAME", help="Only this run. Repeatable.")
@click.option("--start", default=0.0, metavar="S", help="Only from S seconds into each run.")
@click.option("--end", default=math.inf, metavar="S", help="Only until S seconds into each run.")
@click.option("--force", is_flag=True, help="Also replace floors and rooms that are already set.")
def command(
    survey: Path,
    floor: int | None,
    room: str | None,
    runs: tuple[str, ...],
    start: float,
    end: float,
    force: bool,
) -> None:
    """Set the floor or the room of a survey's scans.

    SURVEY is a survey file, and is changed in place. Without --floor and --room, this lists its
    runs with their floors and rooms.
    """
    from ssp_localization.formats.survey_file import SurveyWriter, is_survey, read_survey
    from ssp_localization.survey.labels import chosen_rows, overwritten, run_lines

    if not (survey.is_file() and is_survey(survey)):
        raise SspError(
            f"{survey} is not a survey file; `ssp export {survey} -o site.survey` makes one"
        )
    if floor is not None or room is not None:
        room = room and room.strip()
        with SurveyWriter(survey) as writer:
            recording = writer.read()
            rows = chosen_rows(recording, runs, start, end)
            if not force and (count := overwritten(recording.select(rows), floor, room)):
                raise SspError(
                    f"this would replace the floor or room of {counted(count, 'scan')}; choose "
                    "others with --run, --start and --end, or add --force"
                )
            writer.label(rows, floor, room)
        click.echo(f"{survey}: labelled {counted(len(rows), 'scan')}", err=True)
    for line in run_lines(read_survey(survey)):
        click.echo(line)
