"""darwinquezada/SURIMI: several groups' data sets, as MATLAB files of one layout."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

from ssp_localization.datasets.tables import Site, find

MOST_LONE_SCANS = 1200


def walk(source: Path, name: str) -> Site:
    """The test scans as one run, on one floor."""
    survey, test = (table.drop(columns="floor") for table in _read(source, name))
    return survey, test.assign(run="walk")


def lone_scans(source: Path, name: str) -> Site:
    """Evenly spaced test scans, each a run of its own."""
    survey, test = _read(source, name)
    test = test.iloc[np.linspace(0, len(test) - 1, min(len(test), MOST_LONE_SCANS), dtype=int)]
    return survey, test.assign(run=[f"scan{row}" for row in test.index])


def _read(source: Path, name: str) -> Site:
    (path,) = find(source, f"original_datasets/{name}.mat")
    database = loadmat(path, simplify_cells=True)["database"]

    def table(part: str) -> pd.DataFrame:
        x, y, _height, floor, _building = database[f"{part}Labels"].T
        levels = pd.DataFrame(database[f"{part}Macs"], dtype=float)
        heard = levels < 0  # 100 means not heard, and UJI1 has some impossible levels of 0 dBm
        return pd.DataFrame({"x": x, "y": y, "floor": floor}).join(levels.where(heard))

    return table("training"), table("test")
