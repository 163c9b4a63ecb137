"""IS2AI/WiFine: a table for each walk, with a numbered column for each access point."""

from pathlib import Path

import pandas as pd

from ssp_localization.datasets.tables import Site, find, stack

NOT_HEARD = -100


def convert(source: Path) -> Site:
    survey, runs = (stack(map(_walk, find(source, f"{part}/*.csv"))) for part in ("train", "val"))
    return survey, runs


def _walk(path: Path) -> pd.DataFrame:
    walk = pd.read_csv(path, dtype=float)
    facts = walk[["timestamp", "x", "y", "floorID"]].set_axis(["time", "x", "y", "floor"], axis=1)
    levels = walk.filter(regex=r"^\d+$")
    return facts.assign(run=path.stem).join(levels.mask(levels == NOT_HEARD))
