"""`ssp view`"""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from ssp_localization.cli.options import (
    PATH,
    STANDARD_INPUT,
    localizer_options,
    piped_scans,
    read,
    reading_options,
    settings_options,
    site_option,
)
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.tracking.settings import LocalizerSettings
from ssp_localization.web.settings import ServerSettings


@click.command("view")
@click.argument("map_path", metavar="MAP", type=PATH)
@click.argument("runs", metavar="[RUN]...", type=PATH, nargs=-1)
@site_option
@settings_options(ServerSettings, "server")
@localizer_options
@reading_options
def command(
    map_path: Path,
    runs: tuple[Path, ...],
    site: Path | None,
    server: ServerSettings,
    settings: LocalizerSettings,
    reading: ReadSettings,
) -> None:
    """Show the site in a browser, and set up its floor plans and rooms.

    Each RUN is a recorded drive to play. With - as a RUN, the devices whose scans come on standard
    input are shown live: `ssp scan SOURCE | ssp view MAP -`. Ctrl-C ends it.
    """
    from ssp_localization.web.store import SiteStore

    with ThreadPoolExecutor(1) as pool:  # a large map unpacks while the libraries load
        opening = pool.submit(SiteStore, map_path, site)
        from ssp_localization.tracking.carriers import Carriers
        from ssp_localization.web.fleet import Fleet
        from ssp_localization.web.page import Page
        from ssp_localization.web.server import serving

    store, fleet = opening.result(), Fleet()
    drives = []
    if recorded := [run for run in runs if run != STANDARD_INPUT]:
        from ssp_localization.web.drives import Drive

        drives = [Drive(read(run, reading), settings) for run in recorded]
    with serving(Page(store, fleet, drives), server) as address:
        click.echo(f"Open {address} in a browser. Ctrl-C ends this.")
        if STANDARD_INPUT in runs:
            carriers = Carriers(store.current.bare_map, settings)
            for scan in piped_scans(reading):
                carriers.use(store.current.bare_map)
                fleet.add(scan.carrier, carriers.update(scan))
            click.echo("ssp: the scans have ended; the page stays open", err=True)
        threading.Event().wait()
