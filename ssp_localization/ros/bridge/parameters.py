"""The bridge node's parameters: those of `ssp scan`, and what only a node needs."""

from __future__ import annotations

from dataclasses import dataclass

from ssp_localization.core.settings import setting
from ssp_localization.sources.receivers import receivers
from ssp_localization.sources.settings import SourceSettings


@dataclass(frozen=True)
class BridgeParameters(SourceSettings):
    source: str = setting(
        "adb", "Where scans come from: one source, or several such as monitor,ble."
    )
    frame_id: str = setting("base_link", "The frame in the headers of scans.")
    speed: float = setting(
        1.0, "Play a file at this multiple of real time; 0 is as fast as possible.", minimum=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        receivers(self.source, self)
