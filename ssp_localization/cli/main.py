"""The entry point: finds a subcommand when it is asked for, and prints errors as one line."""

import atexit
import gc
import importlib
import os
import pkgutil
import signal
import sys

import click

from ssp_localization import cli
from ssp_localization.core.errors import SspError
from ssp_localization.core.version import VERSION

COMMANDS = sorted(
    {module.name for module in pkgutil.iter_modules(cli.__path__)} - {"main", "options", "outputs"}
)


class _Commands(click.Group):
    """Each subcommand is `command` in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__package__}.{cmd_name}").command
        return command


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, message="ssp %(version)s")
@click.pass_context
def ssp(context: click.Context) -> None:
    """Locate robots by Wi-Fi: fit a radio map to a survey, then locate or evaluate runs."""
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def main(arguments: list[str] | None = None) -> int:
    if arguments is None:
        _set_up_process()
    try:
        return ssp.main(arguments, prog_name="ssp", standalone_mode=False) or 0
    except click.Abort:
        return 130
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except (SspError, OSError) as error:
        return _fail(str(error), 1)


def _set_up_process() -> None:
    # Being told to stop unwinds the stack, which removes drafts and temporary folders.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Imports and scans make many objects that live to the end; searching them for cycles is waste.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # The matrices are small, so further threads would only keep other cores busy with waiting.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _fail(message: str, code: int) -> int:
    click.echo(f"ssp: {' '.join(message.split())}", err=True)
    return code


if __name__ == "__main__":
    sys.exit(main())
