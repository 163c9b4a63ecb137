"""`ssp fit`"""

from pathlib import Path

import click

from ssp_localization.cli.options import PATH, read, reading_options, settings_options
from ssp_localization.cli.outputs import force_option, protect, replace_map
from ssp_localization.core.walls import Walls
from ssp_localization.formats.floor_maps import maps_by_floor
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.models.settings import FitSettings


@click.command()
@click.argument("surveys", metavar="SURVEY...", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, metavar="MAP", required=True, help="The map to write.")
@click.option(
    "--model",
    metavar="NAME",
    help="The likelihood model, such as horus; see docs/methods.md. [default: by the scans' kind]",
)
@click.option(
    "--replace-within",
    type=click.FloatRange(min=0),
    default=0.0,
    metavar="M",
    help="Drop a survey's scans where a later SURVEY has one this near. [default: keep all]",
)
@click.option(
    "--keep-poses",
    is_flag=True,
    help="Take the poses as they are, even if they are odometry or contradict the fingerprints.",
)
@click.option(
    "--occupancy",
    multiple=True,
    metavar="[FLOOR=]MAP.yaml",
    help="Nav2's map of the walls, which no estimate may lie in. Repeatable, once for each floor.",
)
@force_option
@settings_options(FitSettings, "settings")
@reading_options
def command(
    surveys: tuple[Path, ...],
    output: Path,
    model: str | None,
    replace_within: float,
    keep_poses: bool,
    occupancy: tuple[str, ...],
    settings: FitSettings,
    reading: ReadSettings,
) -> None:
    """Build a radio map from one or more surveys.

    Each SURVEY is a survey file, a scan table or a bag. Name them oldest first. Where the poses are
    raw odometry, the loops are closed first, as by `ssp slam`.
    """
    from ssp_localization.formats.map_file import is_map
    from ssp_localization.formats.map_store import locked
    from ssp_localization.formats.occupancy import read_occupancy_map
    from ssp_localization.formats.site_file import site_kept
    from ssp_localization.mapping.fit import fit

    protect(output, surveys, is_map)
    paths = maps_by_floor(occupancy, "--occupancy")
    walls = {floor: Walls.of(read_occupancy_map(path)) for floor, path in paths.items()}
    recordings = [read(each, reading) for each in {p.resolve(): p for p in surveys}.values()]
    radio_map = fit(
        recordings,
        model,
        settings,
        replace_within=replace_within,
        keep_poses=keep_poses,
        walls=walls,
    )
    with (
        locked(output),
        site_kept(output, radio_map, lambda note: click.echo(f"ssp: {note}", err=True)),
    ):
        replace_map(radio_map, output)
    for warning in radio_map.origin.warnings:
        click.echo(f"ssp: {warning}", err=True)
    click.echo(
        f"{output}: the {radio_map.model.name} model, from {radio_map.scan_count} scans, "
        f"over {len(radio_map.model.positions)} positions"
    )
    if error := radio_map.expected_error:
        click.echo(f"Expect an error of {error}.")
