"""`ssp update`"""

from collections.abc import Iterator
from pathlib import Path

import click

from ssp_localization.cli.options import PATH, localizer_options, read, reading_options
from ssp_localization.cli.outputs import force_option, protect, replace_map
from ssp_localization.core.errors import SspError
from ssp_localization.core.recording import Recording
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.tracking.settings import LocalizerSettings

DRIVES = (".survey", ".csv", ".gz", ".tsv", ".jsonl", ".mcap", ".db3")  # looked for in a folder


@click.command("update")
@click.argument("map_path", metavar="MAP", type=PATH)
@click.argument("runs", metavar="RUN...", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, metavar="MAP", help="[default: MAP itself]")
@click.option("--dry-run", is_flag=True, help="Say what would be learned, and write nothing.")
@force_option
@localizer_options
@reading_options
def command(
    map_path: Path,
    runs: tuple[Path, ...],
    output: Path | None,
    dry_run: bool,
    settings: LocalizerSettings,
    reading: ReadSettings,
) -> None:
    """Renew a radio map from later drives.

    RUN is a localizer's journal, a survey file, a scan table or a bag, with or without poses, or a
    folder of those. Scans that the map has learned are skipped. The map that is replaced is kept
    as MAP.previous.
    """
    from ssp_localization.formats.map_file import is_map, load_map
    from ssp_localization.formats.map_store import locked
    from ssp_localization.formats.site_file import site_following
    from ssp_localization.mapping.update import update

    output = output or map_path
    protect(output, runs, is_map)
    with locked(output):
        radio_map = load_map(map_path)
        done = update(radio_map, _readable(runs, reading), settings)
        is_new = done.radio_map is not radio_map or output.resolve() != map_path.resolve()
        if is_new and not dry_run:
            with site_following(map_path, output):
                replace_map(done.radio_map, output, source=map_path)
    for note in done.notes:
        click.echo(f"ssp: {note}", err=True)
    click.echo(f"{output}: {done}")
    if done.before and done.after:
        click.echo("Located by Wi-Fi alone, the drives are:")
        click.echo(f"  Before: {done.before}\n  After:  {done.after}")
        if error := done.radio_map.expected_error:
            click.echo(f"Expect an error of {error}.")
    if dry_run:
        click.echo("This was a dry run, so nothing was written.")


def _readable(runs: tuple[Path, ...], reading: ReadSettings) -> list[Recording]:
    """One file that cannot be read does not stop the others."""
    recordings, errors = [], []
    for path in (path for run in runs for path in _drives_in(run)):
        try:
            recordings.append(read(path, reading))
        except SspError as error:
            errors.append(error)
    if errors and not recordings:
        raise errors[0]
    for failure in errors:
        click.echo(f"ssp: skipped: {failure}", err=True)
    return recordings


def _drives_in(path: Path) -> Iterator[Path]:
    """The path itself, unless it is a folder that is not one bag."""
    if not path.is_dir() or (path / "metadata.yaml").exists():
        yield path
        return
    for entry in sorted(path.iterdir()):
        if not entry.name.startswith(".") and (entry.is_dir() or entry.suffix.lower() in DRIVES):
            yield from _drives_in(entry)
