"""What `ssp locate` writes."""

import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ssp_localization.core.estimate import Estimate
from ssp_localization.core.recording import Recording
from ssp_localization.formats.atomic import head
from ssp_localization.formats.table.cells import as_text
from ssp_localization.formats.table.writer import floor_cell, number_cell, quoted, write_csv
from ssp_localization.formats.tum import is_tum, write_tum

COLUMNS = ("run", "time", "x", "y", "yaw", "floor", "cov_xx", "cov_xy", "cov_yy", "status")
ROOM_COLUMNS = ("room", "room_probability")  # follow them if the map has rooms
# TUM's z, qx and qy. The format has no header, so the signs tell estimates from a user's truth.
_TUM_ZEROS = "+0 +0 +0"


def write_estimates(estimates: Iterable[Estimate], run: Recording, path: str | Path) -> None:
    """A CSV row for each of the run's scans or, if the name ends in .tum, a line for each fix."""
    path, estimates = Path(path), list(estimates)
    if is_tum(path):
        write_tum([estimate.pose for estimate in estimates], run, path, _TUM_ZEROS)
    else:
        rows = (_row(sample.run, estimate) for sample, estimate in zip(run, estimates, strict=True))
        columns = COLUMNS + ROOM_COLUMNS * any(estimate.rooms for estimate in estimates)
        write_csv(path, columns, (row[: len(columns)] for row in rows))


def estimate_lines(located: Iterable[tuple[str, Estimate]], with_rooms: bool) -> Iterator[str]:
    """A CSV header, and then a line as each estimate comes, with its device in a last column."""
    columns = COLUMNS + ROOM_COLUMNS * with_rooms
    yield ",".join((*columns, "device"))
    for device, estimate in located:
        yield ",".join(map(quoted, [*_row("", estimate)[: len(columns)], as_text(device)]))


def is_estimates(path: Path) -> bool:
    start = head(path)
    with suppress(zlib.error):
        start = zlib.decompressobj(wbits=31).decompress(start)  # gzip
    line = start.partition(b"\n")[0].decode(errors="replace")
    headers = ",".join(COLUMNS), ",".join(COLUMNS + ROOM_COLUMNS)
    return line in headers or line.split()[3:6] == _TUM_ZEROS.split()


def _row(run: str, estimate: Estimate) -> list[str]:
    unknown, covariance = (math.nan,) * 3, estimate.covariance
    return [
        as_text(run),
        number_cell(estimate.stamp),
        *map(number_cell, estimate.pose or unknown),
        floor_cell(estimate.floor),
        *map(number_cell, unknown if covariance is None else covariance.ravel()[[0, 1, 3]]),
        estimate.status.value + (f": {estimate.reason}" if estimate.reason else ""),
        as_text(estimate.room),
        number_cell(estimate.room_probability),
    ]
