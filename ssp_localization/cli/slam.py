"""`ssp slam`"""

from pathlib import Path

import click

from ssp_localization.cli.options import PATH, read, reading_options
from ssp_localization.cli.outputs import force_option, protect, replacing
from ssp_localization.core.errors import SspError
from ssp_localization.formats.settings import ReadSettings


@click.command()
@click.argument("recordings", metavar="RECORDING...", type=PATH, nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="SURVEY",
    required=True,
    help="A survey file, or a table if it ends in .csv or .csv.gz. A PNG is drawn beside it.",
)
@click.option(
    "--known",
    type=(float, float, float),
    multiple=True,
    metavar="TIME X Y",
    help="Where the robot was at a time. Two places give the building's frame. Repeatable.",
)
@click.option(
    "--max-error",
    type=click.FloatRange(min=0),
    metavar="M",
    help="Write no survey whose poses are less certain than this. [default: 1.5]",
)
@force_option
@reading_options
def command(
    recordings: tuple[Path, ...],
    output: Path,
    known: tuple[tuple[float, float, float], ...],
    max_error: float | None,
    reading: ReadSettings,
) -> None:
    """Find the poses of a survey from its scans and odometry alone.

    Each RECORDING is a survey file, a scan table or a bag, with one drive or several. Any true
    poses in it are ignored. The drives must return to places that they have passed.
    """
    from ssp_localization.formats.bag import is_bag
    from ssp_localization.formats.surveys import write_recording
    from ssp_localization.mapping.merge import join
    from ssp_localization.mapping.slam.known import KnownPosition
    from ssp_localization.mapping.slam.result import MAX_ERROR
    from ssp_localization.mapping.slam.solve import close_loops, only_odometry
    from ssp_localization.survey.review.paths import draw_paths, is_picture

    picture = output.with_name(f"{output.name}.png")
    protect(picture, recordings, is_picture)
    with replacing(output, recordings) as path:
        # Files keep a drive's floors, and poses in an odometry frame, beside their truth.
        each_once = {each.resolve(): each for each in recordings}.values()
        drives = join([only_odometry(read(p, reading, truth=not is_bag(p))) for p in each_once])
        slam = close_loops(drives, [KnownPosition(*each) for each in known])
        draw_paths(slam, picture)
        for note in slam.notes:
            click.echo(f"ssp: {note}", err=True)
        if problem := slam.problem(MAX_ERROR if max_error is None else max_error):
            raise SspError(f"{drives.source}: {problem}; see {picture}")
        write_recording(slam.survey, path)
    click.echo(f"{output}: {slam}")
    click.echo(f"Expected error  {slam.error:.2f} m")
    click.echo(f"Picture: {picture}")
