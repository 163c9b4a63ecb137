from pathlib import Path

import click

from ssp_localization.cli.options import PATH, read, reading_options
from ssp_localization.cli.outputs import force_option, replacing
from ssp_localization.core.errors import SspError
from ssp_localization.formats.settings import ReadSettings


@click.command("export")
@click.argument("survey", type=PATH)
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    help="A table (.csv, .csv.gz), a bag (.mcap, .db3, or FOLDER/), or just the poses (.tum).",
)
@force_option
@reading_options
def command(survey: Path, output: str, reading: ReadSettings) -> None:
    """Write a survey or a run as a scan table, a bag or poses.

    SURVEY is a survey file, a bag, a capture, or a table in any layout. The output's name decides
    its format. A table has a row for each scan and a column of dBm for each access point. A bag
    without scans can be written as poses.
    """
    from ssp_localization.formats.bag import NoScansError
    from ssp_localization.formats.exports import export_bag_poses, left_out, writer_for
    from ssp_localization.formats.tum import is_tum

    write = writer_for(output)
    with replacing(Path(output), [survey]) as path:
        try:
            recording = read(survey, reading)
        except NoScansError as error:
            if not is_tum(path):
                raise SspError(f"{error}; for just its poses, end the output in .tum") from error
            count, notes = export_bag_poses(survey, path, reading)
            written = f"{count:,} poses"
        else:
            write(recording, path)
            written, notes = f"{len(recording):,} scans", left_out(recording, write)
    for note in notes:
        click.echo(f"ssp: {survey}: {note}", err=True)
    click.echo(f"{output}: {written}", err=True)
