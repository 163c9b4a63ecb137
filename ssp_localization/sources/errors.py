"""Failures that only a change to this computer can cure."""

from collections.abc import Iterator
from contextlib import contextmanager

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
