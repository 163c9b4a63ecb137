"""`ssp ground`"""

from pathlib import Path

import click

from ssp_localization.cli.options import PATH
from ssp_localization.cli.outputs import force_option, protect
from ssp_localization.core.errors import SspError


@click.command()
@click.argument("map_file", metavar="MAP", type=PATH)
@click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="GROUND.yaml",
    default="ground.yaml",
    show_default=True,
    help="The file for map_server. The image goes beside it, as GROUND.pgm.",
)
@click.option("--floor", type=int, help="Which floor, if the map has several.")
@click.option(
    "--margin",
    type=click.FloatRange(0.1, 10),
    default=0.8,
    show_default=True,
    help="Metres around each surveyed position that count as free.",
)
@force_option
def command(map_file: Path, output: Path, floor: int | None, margin: float) -> None:
    """Write the surveyed ground as an occupancy map for Nav2.

    It lets a robot without a laser map plan its way. It shows no obstacles, so driving still
    needs a sensor for those.
    """
    from ssp_localization.formats.map_file import load_map
    from ssp_localization.formats.occupancy import FREE, write_occupancy_map
    from ssp_localization.survey.planning.ground import count_pieces, surveyed_ground

    if output.suffix.lower() not in (".yaml", ".yml"):
        raise SspError(f"{output} must end in .yaml, as map_server expects")
    grid = surveyed_ground(load_map(map_file), floor, margin)
    for path in (output, output.with_suffix(".pgm")):  # either may be a laser's map, or edited
        protect(path, [map_file], lambda _: False)
    write_occupancy_map(grid, output)
    area = (grid.cells == FREE).sum() * grid.resolution**2
    click.echo(f"{output}: {area:,.0f} m2 of surveyed ground")
    if (pieces := count_pieces(grid)) > 1:
        click.echo(
            f"ssp: the ground is in {pieces} pieces, and Nav2 cannot plan from one to another; "
            "raise --margin, or survey the gaps",
            err=True,
        )
