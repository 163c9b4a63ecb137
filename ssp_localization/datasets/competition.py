"""location-competition/indoor-location-competition-20: a phone's sensor log for each walk."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from ssp_localization.datasets.tables import Site, as_run, by_time, find, interpolate, stack

SIZE_LIMIT = 4 << 20  # bytes; the benchmarks' figures are for the logs below it
HELD_OUT = 5  # every fifth walk is a run


def convert(source: Path, floor: str) -> Site:
    logs = find(source, f"data/{floor}/path_data_files/*.txt")
    logs = [path for path in logs if path.stat().st_size < SIZE_LIMIT]
    walks = [as_run(f"trace{number}", _scans(path)) for number, path in enumerate(logs)]
    return stack(w for n, w in enumerate(walks) if n % HELD_OUT), stack(walks[::HELD_OUT])


def _scans(path: Path) -> pd.DataFrame:
    """The scans between the first and the last waypoint, cached readings included."""
    waypoints = {}
    scans: dict[float, dict[str, int]] = defaultdict(dict)
    for line in path.read_text(encoding="utf-8").split("\n"):
        match line.split("\t"):
            case [time_ms, "TYPE_WAYPOINT", x, y]:
                waypoints[int(time_ms) / 1000] = {"x": float(x), "y": float(y)}
            case [time_ms, "TYPE_WIFI", _ssid, bssid, rssi, _frequency, _last_seen]:
                scans[int(time_ms) / 1000][bssid] = int(rssi)
    truth = interpolate(by_time(waypoints), pd.Index(list(scans), dtype=float))
    return truth.join(by_time({time: scans[time] for time in truth.index}))
