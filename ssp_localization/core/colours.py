"""The colours of every picture. Each quantity has one scale, which is the same at every site."""

from dataclasses import dataclass

import numpy as np

from ssp_localization.core.arrays import Floats
from ssp_localization.core.estimate import Status


@dataclass(frozen=True)
class Scale:
    """Colours for a quantity. They darken as it grows, so they read without colour vision."""

    label: str  # with the unit
    ticks: tuple[float, ...]  # rising values that lie evenly along the scale, from end to end
    colours: tuple[str, ...]  # likewise evenly spaced, as #rrggbb

    def shares(self, values: Floats) -> Floats:
        """How far along the scale each value lies, from 0 to 1. NaN stays NaN."""
        return np.interp(values, self.ticks, np.linspace(0, 1, len(self.ticks)))

    def ramp(self, shares: Floats) -> Floats:
        """[..., (red, green, blue)] from 0 to 1, at these shares of the scale."""
        stops = np.linspace(0, 1, len(self.colours))
        channels = np.array([rgb(colour) for colour in self.colours]).T
        return np.stack([np.interp(shares, stops, channel) for channel in channels], axis=-1)


def rgb(colour: str) -> tuple[float, float, float]:
    """Red, green and blue from 0 to 1, of #rrggbb."""
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red / 255, green / 255, blue / 255


ERROR = Scale(
    "Error (m)",
    (0.25, 0.5, 1, 2, 4, 8, 16),
    ("#f7e55e", "#ffb02e", "#f2542d", "#b0177a", "#3d0a6b"),
)
LEVEL = Scale(
    "Level (dBm)", (-95, -80, -65, -50, -35), ("#dff5e3", "#6cc9a1", "#12897e", "#073f4a")
)
COUNT = Scale("Count", (1, 3, 10, 30, 100), ("#e3e9f2", "#8fa1bd", "#27364f"))
PROBABILITY = Scale("Probability", (0, 0.5, 1), ("#d6e8ff", "#4f97ee", "#08398c"))

STATUS = {
    Status.TRACKING: "#0b63c5",
    Status.AMBIGUOUS: "#d98000",
    Status.RELOCALIZED: "#00a3bf",
    Status.DEAD_RECKONING: "#7a5c3e",
    Status.NO_FIX: "#d1242f",
}
GROUND = "#b9c4d2"  # surveyed ground
WALLS = "#57606a"
