"""`ssp info`"""

import json
from functools import partial
from pathlib import Path

import click

from ssp_localization.cli.options import PATH, read, read_walls, reading_options, site_option
from ssp_localization.cli.outputs import force_option, protect
from ssp_localization.formats.settings import ReadSettings


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "--plan", type=PATH, metavar="WAYPOINTS.yaml", help="Find the gaps against this plan."
)
@click.option("--floor", type=int, help="The plan's floor. [default: that of the last scan]")
@click.option(
    "--min-scans",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    metavar="N",
    help="A waypoint with fewer scans is a gap.",
)
@click.option(
    "-o", "--output", type=PATH, metavar="DIR", help="Also write a page of maps into DIR."
)
@click.option("--occupancy", type=PATH, metavar="MAP.yaml", help="The floor plan for that page.")
@click.option("--points", is_flag=True, help="List each reference point.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each point.")
@site_option
@force_option
@reading_options
def command(
    file: Path,
    plan: Path | None,
    floor: int | None,
    min_scans: int,
    output: Path | None,
    occupancy: Path | None,
    points: bool,
    as_json: bool,
    site: Path | None,
    reading: ReadSettings,
) -> None:
    """Look inside a survey or a map, and judge the survey.

    FILE is a survey file, a scan table, a bag or a radio map. Scans with poses are checked for
    coverage, expected error and drift. A survey can be read while it is being recorded.
    """
    from ssp_localization.core.site import SiteLayout
    from ssp_localization.formats.map_file import is_map
    from ssp_localization.formats.site_file import load_site, read_site_file
    from ssp_localization.formats.waypoints import read_waypoints
    from ssp_localization.survey.review.ground import MapReview, ground_of_survey
    from ssp_localization.survey.review.info import (
        as_text,
        layout_facts,
        map_facts,
        recording_facts,
    )
    from ssp_localization.survey.review.quality import loops_closed, review

    if occupancy and not output:
        raise click.UsageError("--occupancy is for the page; name its folder with -o")
    walls = read_walls(occupancy)
    if file.is_file() and is_map(file):
        radio_map, layout = load_site(file, site)
        map_review = MapReview(radio_map)
        facts, ground = map_facts(map_review), map_review.ground
    else:
        layout = read_site_file(site) if site else SiteLayout()
        waypoints, recording = read_waypoints(plan) if plan else None, read(file, reading)
        slam = loops_closed(recording)
        posed = slam or any(sample.pose for sample in recording)
        quality = review(recording, waypoints, floor, min_scans, slam) if posed else None
        facts = recording_facts(recording, quality)
        ground = partial(ground_of_survey, slam.survey if slam else recording, quality)
    facts |= layout_facts(layout)
    click.echo(json.dumps(facts) if as_json else as_text(facts, points))
    if output:
        from ssp_localization.survey.review.page import PAGE, is_page, write_page

        protect(output / PAGE, [file, plan, occupancy, site], is_page)
        write_page(output / PAGE, file.name, facts, ground(), walls, layout)
        click.echo(f"Page: {output / PAGE}", err=as_json)
