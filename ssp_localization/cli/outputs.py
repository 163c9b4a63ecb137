"""No command destroys data: it replaces only a result that it can make again, unless forced."""

import filecmp
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from ssp_localization.core.errors import SspError

if TYPE_CHECKING:
    from ssp_localization.models.radio_map import RadioMap

Inputs = Iterable[Path | str | None]
IsResult = Callable[[Path], bool]  # whether a file is of the kind that this command makes

force_option = click.option(
    "--force",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, value: context.meta.update(force=value),
    help="Replace an output even if this command cannot make it again.",
)


def protect(output: Path, inputs: Inputs, is_result: IsResult) -> None:
    """Refuse an output that holds anything but an earlier result."""
    _protect_inputs(output, inputs)
    if _holds_data(output) and not is_result(output):
        _require_force(output)


@contextmanager
def replacing(output: Path, inputs: Inputs, is_result: IsResult | None = None) -> Iterator[Path]:
    """`protect` the output, and give the path to write it at.

    Leave out `is_result` for scans and poses. Nothing tells those from a user's only copy, so
    they replace only a file that they equal.
    """
    protect(output, inputs, is_result or Path.is_file)
    if not _holds_data(output) or (is_result and is_result(output)):
        yield output
        return
    target = output.resolve()
    with TemporaryDirectory(prefix=".ssp-", dir=target.parent) as folder:
        yield (draft := Path(folder, output.name))
        if not filecmp.cmp(draft, target, shallow=False):
            _require_force(output)
            shutil.copymode(target, draft)
            draft.replace(target)


def replace_map(radio_map: "RadioMap", output: Path, source: Path | None = None) -> None:
    """Write a map. If it was made from the map at `source`, that may be replaced and is kept."""
    from ssp_localization.formats.map_file import is_map, save_map
    from ssp_localization.formats.map_store import keep_previous, loss_by_replacing

    if _holds_data(output) and is_map(output):
        is_source = source is not None and source.samefile(output)
        if loss := not is_source and loss_by_replacing(output, radio_map):
            _require_force(output, f"holds {loss}")
        if source or loss:
            keep_previous(output)
    with replacing(output, (), is_map) as path:
        save_map(radio_map, path)


def _protect_inputs(output: Path, inputs: Inputs) -> None:
    """Not even --force replaces an input, a file of an input bag, or one that an option names."""
    options = click.get_current_context().params
    named = (
        *inputs,
        options.get("config"),
        options.get("truth_file"),
        options.get("odometry_file"),
    )
    sources = [Path(path) for path in named if path and Path(path).exists()]
    of_bag = output.suffix in (".mcap", ".db3", ".zstd") or output.name == "metadata.yaml"
    places = (output, *output.resolve().parents[:2]) if of_bag else (output,)
    if output.is_file() and any(source.samefile(place) for source in sources for place in places):
        raise SspError(f"{output} is an input of this command; name another output")


def _holds_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _require_force(output: Path, fact: str = "exists") -> None:
    context = click.get_current_context()
    if not context.meta.get("force"):
        raise SspError(
            f"{output} {fact}, and `{context.command_path}` could not make it again; "
            "name another output, or replace it with --force"
        )
