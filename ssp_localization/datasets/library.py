"""The long-term data set of Universitat Jaume I's library: a folder for each month."""

from pathlib import Path
from typing import Any

import pandas as pd

from ssp_localization.datasets.tables import Site, find, stack

MONTHS = (1, 6, 11, 12, 15, 18, 21, 24)
WALKS = ("tst01", "tst02")
NOT_HEARD = 100


def convert(source: Path) -> Site:
    runs = (_walk(source, month, name) for month in MONTHS for name in WALKS)
    return _walk(source, 1, "trn01"), stack(runs)


def _walk(source: Path, month: int, name: str) -> pd.DataFrame:
    def read(part: str, **options: Any) -> pd.DataFrame:
        (path,) = find(source, f"UJI_LIB_DB_v2/db/{month:02}/{name}{part}.csv")
        return pd.read_csv(path, header=None, **options)

    dates = pd.to_datetime(read("tms", dtype=str)[0], format="%Y%m%d%H%M%S%f")
    facts = read("crd", names=["x", "y", "floor"]).assign(
        run=f"month{month:02}-{name}", time=(dates - pd.Timestamp(0)).dt.total_seconds()
    )
    levels = read("rss")
    return facts.join(levels.mask(levels == NOT_HEARD))
