"""RViz layouts that look at the whole site."""

import math
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import yaml

from ssp_localization.core.arrays import Floats

PANELS = (420, 130)  # pixels of the window's width and height that are not the view
MARGIN = 1.25  # times the site's extent, which leaves room for the status


def fitted_layout(layout: Path, site: Floats | None, frame: str) -> Path:
    """A temporary copy whose view holds the positions of `site`; without any, it is unchanged."""
    document = yaml.safe_load(layout.read_text())
    manager, window = document["Visualization Manager"], document["Window Geometry"]
    manager["Global Options"]["Fixed Frame"] = frame
    if site is not None:
        low, high = site.min(axis=0), site.max(axis=0)
        pixels = np.subtract((window["Width"], window["Height"]), PANELS)
        scale = float((pixels / (MARGIN * (high - low) + 2)).min())
        x, y = ((low + high) / 2).tolist()
        view = {"X": x, "Y": y, "Scale": scale, "Target Frame": "<Fixed Frame>"}
        manager["Views"]["Current"].update(view)
        grid = next(each for each in manager["Displays"] if each["Class"].endswith("/Grid"))
        grid["Offset"].update(X=round(x), Y=round(y))
        grid["Plane Cell Count"] += 2 * math.ceil((high - low).max() / 2)
    with NamedTemporaryFile("w", prefix=f"{layout.stem}-", suffix=".rviz", delete=False) as file:
        yaml.safe_dump(document, file, sort_keys=False)
    return Path(file.name)
