"""The contract of a source, and the sources by name."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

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
    # as possible. None is as fast too, but keeps the file's own stamps.
    play: Callable[[Feed, float | None], Awaitable[None]]
    kinds: tuple[str, ...] = ("RSSI",)  # of its scans
    check: Callable[[SourceSettings], object] = lambda settings: None  # raises if they are unsafe
    decoder: type[Decoder] | None = None  # of its CSI logs, which `listen` can follow as they grow
    selectors: tuple[str, ...] = ()  # of the settings `interface` and `serial`, those that it uses
    dated: bool = False  # whether its files say when each scan was measured


_MODULES = ("adb", "atheros", "ble", "http", "iw", "nmcli", "wpa")
_PACKAGES = ("csitool", "esp32", "monitor", "nexmon")

SOURCES: Registry[Source] = Registry(
    "source",
    {
        **{name: f"{__package__}.{name}:SOURCE" for name in _MODULES},
        **{name: f"{__package__}.{name}.source:SOURCE" for name in _PACKAGES},
    },
)
