"""A path before and after its loops were closed."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ssp_localization.formats.atomic import atomic_write, head
from ssp_localization.mapping.slam.result import Slam

SOFTWARE = "ssp slam"
MOST_DRAWN = 400  # closures


def draw_paths(slam: Slam, path: Path) -> None:
    """Write a PNG. Each drive has a colour, and a line joins the ends of each closure."""
    figure = Figure(figsize=(12, 6), constrained_layout=True)
    closures = slam.closures[:: 1 + len(slam.closures) // MOST_DRAWN]
    after = f"Corrected path, about {slam.error:.2f} m wrong"
    panels = ("Odometry", slam.odometry), (after, slam.survey.positions)
    for axes, (title, positions) in zip(figure.subplots(1, 2), panels, strict=True):
        axes.add_collection(LineCollection(list(positions[closures]), colors="0.7", linewidths=0.5))
        for drive in np.unique(slam.drive[slam.drive >= 0]):
            axes.plot(*positions[slam.drive == drive].T, "-o", linewidth=1.2, markevery=[0])
        axes.set(title=title, xlabel="x (m)", ylabel="y (m)")
        axes.axis("equal")
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=100, metadata={"Software": SOFTWARE})


def is_picture(path: Path) -> bool:
    return f"Software\0{SOFTWARE}".encode() in head(path)
