"""`ssp align`"""

from pathlib import Path

import click

from ssp_localization.cli.options import (
    PATH,
    localizer_options,
    read,
    reading_options,
)
from ssp_localization.cli.outputs import force_option, protect, replace_map, replacing
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.tracking.settings import LocalizerSettings


@click.command()
@click.argument("old", metavar="MAP", type=PATH)
@click.argument("run_path", metavar="RUN", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="MAP", required=True, help="The moved map.")
@force_option
@localizer_options
@reading_options
def command(
    old: Path, run_path: Path, output: Path, settings: LocalizerSettings, reading: ReadSettings
) -> None:
    """Move a radio map into the frame of a new SLAM map.

    RUN is a short drive over mapped ground, with poses in the new frame. The output may be MAP
    itself. Give a survey as MAP to move that instead, so that it can be merged with newer ones.
    """
    from ssp_localization.formats.map_file import is_map, load_map
    from ssp_localization.formats.map_store import locked
    from ssp_localization.formats.site_file import site_following
    from ssp_localization.formats.surveys import write_recording
    from ssp_localization.mapping.align import align, moved_map, moved_survey
    from ssp_localization.mapping.fit import fit
    from ssp_localization.mapping.merge import merge

    if old.is_file() and is_map(old):
        protect(output, [run_path], is_map)
        with locked(output):
            radio_map, run = load_map(old), read(run_path, reading)
            offset = align(radio_map, run, settings)
            with site_following(old, output, offset):
                replace_map(moved_map(radio_map, offset, run.frame), output, source=old)
    else:
        with replacing(output, [old, run_path]) as path:
            (survey, _), run = merge([read(old, ReadSettings())]), read(run_path, reading)
            offset = align(radio_map := fit(survey), run, settings)
            write_recording(moved_survey(survey, offset, run.frame), path)
    if offset.note:
        click.echo(f"ssp: {run_path}: {offset.note}", err=True)
    error = offset.deviation(radio_map.model.positions)
    click.echo(f"{output}: moved by {offset}; expect that to be {error:.2f} m wrong")
