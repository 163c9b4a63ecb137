"""Failures that all sources share, each with its remedy."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ssp_localization.core.errors import SspError


class SetupError(SspError):
    """A failure that lasts until someone changes this computer's set-up."""


@contextmanager
def needing(remedy: str) -> Iterator[None]:
    """Explain a failure to import a library that not every installation has."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SetupError(remedy) from error


@contextmanager
def binding(address: str, port: int) -> Iterator[None]:
    """Explain a failure to open the port."""
    try:
        yield
    except OSError as error:
        raise SetupError(
            f"cannot listen on {address} port {port}: {error.strerror}; end the other bridge "
            "or `ssp scan`, or set another port or one of this computer's addresses"
        ) from error


def file_error(path: Path, error: OSError | SspError) -> SspError:
    """Why a file could not be read. To every parser, UTF-16 looks like text of another kind."""
    if isinstance(error, OSError):
        return SspError(f"{path}: {error.strerror}")
    if path.is_file():  # a pipe can be read only once
        with path.open("rb") as file:
            if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                return SspError(f"{path}: it is UTF-16, as PowerShell writes it; save it as UTF-8")
    return SspError(f"{path}: {error}")
