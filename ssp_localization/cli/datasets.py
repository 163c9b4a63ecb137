from pathlib import Path

import click

from ssp_localization.cli.options import PATH
from ssp_localization.cli.outputs import force_option, replacing
from ssp_localization.core.errors import SspError


@click.command("datasets")
@click.argument("sources", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="For the data.")
@force_option
def command(sources: Path, names: tuple[str, ...], output: Path) -> None:
    """Convert public data sets to scan tables.

    SOURCES is a folder with their published copies; nothing is downloaded. Each named data set, or
    every one, is written to DIR/sites/NAME. docs/data.md has the names and where to get the copies.
    """
    from ssp_localization.datasets.catalogue import LOGS, SITES, converted

    for name in names or [*SITES, *LOGS]:
        try:
            for file, content in converted(name, sources, click.echo).items():
                (output / file).parent.mkdir(parents=True, exist_ok=True)
                with replacing(output / file, inputs=()) as path:
                    path.write_bytes(content)
        except (SspError, OSError) as error:
            raise SspError(f"{name}: {error}") from error
    click.echo(f"The data is in {output}")
