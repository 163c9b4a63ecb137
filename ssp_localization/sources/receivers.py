"""The receivers that users ask for: one source, or several that travel together."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ssp_localization.core.errors import SspError
from ssp_localization.sources.contract import SOURCES, Source
from ssp_localization.sources.settings import SourceSettings

DEFAULT_CARRIER = "robot"


class Receiver(NamedTuple):
    name: str  # as the user wrote it, such as `iw` or `monitor:wlan1`
    source: Source
    settings: SourceSettings
    carrier: str = ""  # what it shares with the other receivers; empty if there are none


def receivers(sources: str, settings: SourceSettings) -> list[Receiver]:
    """Read a list such as `monitor:wlan1,ble`. Raise unless each source can run safely."""
    # Without a subclass's fields and checks, since each receiver gets a changed copy.
    settings = SourceSettings(**{n: getattr(settings, n) for n in SourceSettings.declarations()})
    names = sources.replace(",", " ").split() or [sources]
    if len(names) == 1:
        return [_receiver(names[0], settings, carrier="")]
    if settings.file:
        raise SspError("a file holds the output of one source; name only that source")
    if len(set(map(str.lower, names))) < len(names):
        raise SspError(
            "a source is listed twice; name each one's device, as in monitor:wlan1,monitor:wlan2"
        )
    return [_receiver(name, settings, settings.device or DEFAULT_CARRIER) for name in names]


def _receiver(name: str, settings: SourceSettings, carrier: str) -> Receiver:
    kind, _, device = name.partition(":")
    source = SOURCES.named(kind)
    if device:
        settings = _with_device(source, settings, device)
    elif carrier and len(source.selectors) > 1:  # the shared ones are meant for the other sources
        settings = replace(settings, interface="", serial="")
    if settings.follow and not (source.decoder and settings.file):
        raise SspError("follow needs a file, and a source that logs, such as csitool")
    if not settings.file:
        source.check(settings)
    return Receiver(name, source, settings, carrier)


def _with_device(source: Source, settings: SourceSettings, device: str) -> SourceSettings:
    if not source.selectors:
        raise SspError(f"this source has no choice of device; leave out `:{device}`")
    if "serial" in source.selectors and ("/" in device or "interface" not in source.selectors):
        return replace(settings, serial=device, interface="")
    return replace(settings, interface=device, serial="")
