"""What the commands share: options that come from settings classes, and reading inputs."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ssp_localization.core.recording import Recording
from ssp_localization.core.scan import Scan
from ssp_localization.core.settings import Declaration, Settings
from ssp_localization.formats.settings import ReadSettings
from ssp_localization.tracking.settings import LocalizerSettings

if TYPE_CHECKING:
    from ssp_localization.formats.occupancy import OccupancyMap

Command = Callable[..., None]

PATH = click.Path(path_type=Path)
STANDARD_INPUT = Path("-")
site_option = click.option(
    "--site",
    type=PATH,
    metavar="FILE",
    help="The site file, with floor plans and rooms. [default: NAME.site.yaml beside NAME.map]",
)
smooth_option = click.option("--smooth", is_flag=True, help="Let later scans count too.")


def settings_options(
    cls: type[Settings], argument: str, read_config: Callable[[Path], Settings] | None = None
) -> Callable[[Command], Command]:
    """Give a command an option for each setting; it receives them as one `cls` in `argument`.

    With `read_config` it also takes `--config FILE`, which the other options override.
    """
    declarations = cls.declarations()

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_settings(**arguments: Any) -> None:
            values = {}
            if read_config and (path := arguments.pop("config")):
                configured = read_config(path)
                values = {name: getattr(configured, name) for name in declarations}
            given = {name: arguments.pop(name) for name in declarations}
            values.update({k: v for k, v in given.items() if v is not None and v != ()})
            command(**arguments, **{argument: cls.from_mapping(values)})

        if read_config:
            help = "The localizer node's YAML; other options override it."
            click.option("--config", type=PATH, metavar="FILE", help=help)(with_settings)
        for name, declaration in reversed(declarations.items()):
            _option(name, declaration)(with_settings)
        return with_settings

    return decorate


def _option(name: str, declaration: Declaration) -> Callable[[Command], Command]:
    flag, default = name.replace("_", "-"), declaration.default
    if isinstance(default, tuple):
        return click.option(f"--{flag}", multiple=True, help=f"{declaration.help} Repeatable.")
    if isinstance(default, bool):
        help = f"{declaration.help} [default: {'on' if default else 'off'}]"
        return click.option(f"--{flag}/--no-{flag}", default=None, help=help)
    choice = click.Choice(declaration.choices, case_sensitive=False)
    return click.option(
        f"--{flag}",
        type=choice if declaration.choices else type(default),
        metavar=declaration.unit.upper().replace("/", "_PER_") or None,
        help=declaration.help + (f" [default: {default}]" if default != "" else ""),
    )


def _read_localizer_config(path: Path) -> Settings:
    from ssp_localization.ros.localizer.parameters import read_localizer_config  # loads YAML

    return read_localizer_config(path)


# The command receives each group as one object, in the argument that is named here.
localizer_options = settings_options(LocalizerSettings, "settings", _read_localizer_config)
reading_options = settings_options(ReadSettings, "reading")


def read(path: Path, reading: ReadSettings, *, truth: bool = True) -> Recording:
    """Open a recording, and print on standard error what was left out or assumed."""
    from ssp_localization.formats.recordings import read_recording

    recording = read_recording(path, reading, truth=truth)
    for note in recording.notes:
        click.echo(f"ssp: {path}: {note}", err=True)
    return recording


def piped_scans(reading: ReadSettings) -> Iterator[Scan]:
    """The scans that `ssp scan` prints into standard input, each as it arrives."""
    from ssp_localization.formats.scan_lines import stream_scans

    def note(text: str) -> None:
        click.echo(f"ssp: standard input, {text}", err=True)

    for scan in stream_scans(io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", "replace"), note):
        if reading.device in ("", scan.device, scan.carrier):
            yield scan


def read_walls(path: Path | None) -> OccupancyMap | None:
    """The map of `--occupancy`, with its notes on standard error."""
    if path is None:
        return None
    from ssp_localization.formats.occupancy import read_occupancy_map

    if path.suffix.lower() in (".png", ".jpg", ".jpeg", ".pdf"):
        raise click.UsageError(
            f"--occupancy takes a Nav2 map's YAML file; place {path} once with `ssp view MAP`, "
            "and every report of that map shows it"
        )
    walls = read_occupancy_map(path)
    for note in walls.notes:
        click.echo(f"ssp: {path}: {note}", err=True)
    return walls


def read_runs(paths: Sequence[Path], reading: ReadSettings, *, truth: bool = True) -> Recording:
    """Several files as one recording, in which each starts a new run."""
    from ssp_localization.formats.recordings import join_runs

    return join_runs([read(path, reading, truth=truth) for path in dict.fromkeys(paths)])
