"""What users can choose when reading a survey or a run."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from ssp_localization.core.errors import SspError
from ssp_localization.core.settings import Settings, setting


@dataclass(frozen=True)
class ReadSettings(Settings):
    scan_topic: str = setting("", "The bag's topic of scans; by default found by type.")
    odom_topic: str = setting("", "The bag's odometry topic, or `none`; by default found by type.")
    truth_topic: str = setting(
        "", "The bag's topic of true poses, or /tf; by default found by type."
    )
    truth_file: str = setting("", "A bag or a TUM file of true poses, in place of the recording's.")
    odometry_file: str = setting(
        "", "A bag or a TUM file of odometry, in place of the recording's."
    )
    clock_offset: str = setting(
        "auto", "Seconds to add to a scan's time to get the time in those two files.", unit="s"
    )
    map_frame: str = setting("map", "The frame of poses that are taken from /tf.")
    base_frame: str = setting("base_link", "The robot's frame in /tf.")
    pose_tolerance: float = setting(
        1.0,
        "A pose is interpolated only between two that are this near to the scan in time.",
        unit="s",
        minimum=0,
    )
    column: tuple[str, ...] = setting(
        (), "NAME=TITLE says what a table's column holds, as in rssi=Power or ap=room*."
    )
    device: str = setting("", "Keep only the scans of this receiver or carrier.")
    packets: int = setting(
        10, "Packets of a table's CSI logs that form one scan.", minimum=1, maximum=1000
    )

    @property
    def fixed_clock_offset(self) -> float | None:
        """In seconds; None if it is to be found."""
        if self.clock_offset.lower() == "auto":
            return None
        try:
            if math.isfinite(seconds := float(self.clock_offset)):
                return seconds
        except ValueError:
            pass
        raise SspError(
            f"clock_offset must be a number of seconds or auto, not {self.clock_offset!r}"
        )

    def for_another_file(self) -> ReadSettings:
        """Without what belongs to one recording, as for a survey that is read beside a run."""
        return replace(self, truth_file="", odometry_file="", device="")
