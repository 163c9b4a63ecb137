import shlex
from pathlib import Path

import click

PROTOCOL = click.Choice(["paper", "csi", "csi3", "robot", "beacons"])


@click.command("simulate")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="For the data.",
)
@click.option(
    "--protocol",
    type=PROTOCOL,
    default="paper",
    show_default=True,
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The same seed gives the same data.",
)
@click.option("--bag", is_flag=True, help="Also write both as ROS 2 bags.")
def command(output: Path, protocol: str, seed: int, bag: bool) -> None:
    """Make a survey and a run in a simulated building.

    Writes both into DIR, with ground truth and the building's occupancy map. The protocols:

    \b
    paper    RSSI: 365 points of 100 scans, and 175 test points at 0.6 to 4 m/s
    csi      CSI of one access point: 145 points, and 60 test points
    csi3     the same with three access points
    robot    RSSI and odometry: a survey in motion, and a drive at up to 0.5 m/s
    beacons  the same with poor Wi-Fi in the east, and four Bluetooth beacons there
    """
    from ssp_localization.simulation.files import write_site
    from ssp_localization.simulation.protocols import PROTOCOLS

    site = PROTOCOLS[protocol](seed)
    survey, run, occupancy, *bags = write_site(site, output, bags=bag)
    click.echo(f"Survey: {survey} ({len(site.survey):,} simulated scans)")
    click.echo(f"Run: {run} ({len(site.run):,} simulated scans)")
    click.echo(f"Occupancy map: {occupancy}")
    for path in bags:
        click.echo(f"Bag: {path}")
    study = ["ssp", "study", survey, run, "-o", output / "study", "--max-speed", site.max_speed]
    click.echo(f"Try: {shlex.join(map(str, study))}")
