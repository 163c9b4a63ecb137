from pathlib import Path

import click

from ssp_localization.cli.options import (
    PATH,
    STANDARD_INPUT,
    localizer_options,
    piped_scans,
    read_runs,
    reading_options,
    site_option,
    smooth_option,
)
from ssp_localization.cli.outputs import force_option, replacing
from ssp_localization.core.errors import SspError
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.tracking.settings import LocalizerSettings


@click.command("locate")
@click.argument("map_path", metavar="MAP", type=PATH)
@click.argument("runs", metavar="RUN...", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, metavar="FILE", help="OUT.csv, or OUT.tum for evo.")
@site_option
@smooth_option
@force_option
@localizer_options
@reading_options
def command(
    map_path: Path,
    runs: tuple[Path, ...],
    output: Path | None,
    site: Path | None,
    smooth: bool,
    settings: LocalizerSettings,
    reading: ReadSettings,
) -> None:
    """Estimate a pose for each scan of one or more runs.

    RUN is a survey file, a scan table or a bag; its ground truth, if any, is not read. The CSV
    has a row for each scan: run, time, x, y, yaw, floor, cov_xx, cov_xy, cov_yy, status. If the
    map or its site file has rooms, room and room_probability follow.

    With - as the RUN, scans are read from standard input, and each row is printed at once, with
    the device in a last column: `ssp scan SOURCE | ssp locate MAP -`.
    """
    from ssp_localization.formats.estimates import is_estimates, write_estimates
    from ssp_localization.formats.site_file import load_site
    from ssp_localization.tracking.localizer import locate

    if STANDARD_INPUT in runs:
        if output or smooth or len(runs) > 1:
            raise click.UsageError("- takes no other RUN, no --smooth and no -o; redirect with >")
        _print_as_they_come(load_site(map_path, site)[0], settings, reading)
        return
    if output is None:
        raise click.UsageError("name the output with -o, or give - to read standard input")
    with replacing(output, [map_path, *runs, site], is_estimates) as path:
        radio_map, _ = load_site(map_path, site)
        run = read_runs(runs, reading, truth=False)
        estimates = list(locate(radio_map, run, settings, smooth=smooth))
        write_estimates(estimates, run, path)
    fixes = sum(estimate.pose is not None for estimate in estimates)
    click.echo(f"{output}: {fixes:,} of {len(run):,} scans have a fix", err=True)


def _print_as_they_come(
    radio_map: RadioMap, settings: LocalizerSettings, reading: ReadSettings
) -> None:
    from ssp_localization.formats.estimates import estimate_lines
    from ssp_localization.tracking.carriers import Carriers

    carriers = Carriers(radio_map, settings)
    located = ((scan.device, carriers.update(scan)) for scan in piped_scans(reading))
    rows = -1  # the header is none
    for line in estimate_lines(located, bool(radio_map.rooms)):
        click.echo(line)
        rows += 1
    if not rows:
        raise SspError("no scan came on standard input; pipe `ssp scan SOURCE` into it")
