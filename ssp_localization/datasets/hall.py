"""philotuxo/Position-Annotated-BLE-RSSI-Dataset: a Bluetooth beacon among twelve receivers."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from ssp_localization.datasets.tables import Site, find, stack

SECONDS = slice(10, 70)  # of each stop of the survey; at first, someone may still stand beside it
COLUMNS = ["time", "receiver", "beacon", "rssi", "x", "y"]


def convert(source: Path) -> Site:
    logs_by_point = defaultdict[tuple[float, float], list[pd.DataFrame]](list)
    for path in find(source, "hst/set_1/*.mbd"):
        _, x, y, _ = path.stem.split("_")
        logs_by_point[float(x), float(y)].append(_packets(path))
    stops = [
        _scans(stack(logs).assign(x=x, y=y))[SECONDS] for (x, y), logs in logs_by_point.items()
    ]
    walks = (
        _scans(_packets(path)).assign(run=path.stem.removesuffix("_all_sensors"))
        for path in find(source, "trk/*_all_sensors.mbd")
    )
    return stack(stops).sort_values("time", ignore_index=True), stack(walks)


def _packets(path: Path) -> pd.DataFrame:
    packets = pd.read_csv(path, header=None, dtype={1: str}).iloc[:, : len(COLUMNS)]
    return packets.rename(columns=dict(enumerate(COLUMNS)))


def _scans(packets: pd.DataFrame) -> pd.DataFrame:
    """The means over each second."""
    packets = packets[packets.rssi < 0]
    second = ((packets.time - packets.time.min()) // 1).rename("second")
    levels = packets.pivot_table("rssi", second, "receiver")
    return packets.groupby(second)[["time", "x", "y"]].mean().join(levels)
