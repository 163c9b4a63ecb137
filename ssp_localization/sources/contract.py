"""The contract of a source, and the sources by name."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ssp_localization.core.errors import SspError
from ssp_localization.core.registry import Registry
from ssp_localization.sources.feed import Feed
from ssp_localization.sources.packets import Decoder
from ssp_localization.sources.settings import SourceSettings


@dataclass(frozen=True)
class Source:
    """One device: a pure parser, between a small transport and the feed."""

    # Gives the feed what the device measures, until cancelled. If it raises, the message is
    # reported and it is called again.
    listen: Callable[[Feed], Awaitable[None]]
    # Likewise for the settings' finished file, once: at a multiple of real time, or at 0 as fast
    # as possible. None is as fast too, but leaves packets their own stamps.
    play: Callable[[Feed, float | None], Awaitable[None]]
    kinds: tuple[str, ...] = ("RSSI",)  # of its scans
    check: Callable[[SourceSettings], object] = lambda settings: None  # raises if they are unsafe
    decoder: type[Decoder] | None = None  # of its CSI logs, which `listen` can follow as they grow
    selectors: tuple[str, ...] = ()  # of the settings `interface` and `serial`, those that it uses


SOURCES: Registry[Source] = Registry(
    "source",
    {
        **{
            n: f"{__package__}.{n}:SOURCE" for n in ("adb", "atheros", "http", "iw", "nmcli", "wpa")
        },
        **{n: f"{__package__}.{n}.source:SOURCE" for n in ("csitool", "esp32", "nexmon")},
    },
)


class SetupError(SspError):
    """A failure that lasts until someone changes this computer's set-up."""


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
