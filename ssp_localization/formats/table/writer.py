"""From a recording to a table that reads back with the same values."""

import gzip
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import lru_cache
from itertools import chain
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.progress import progress
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.formats.atomic import atomic_write
from ssp_localization.formats.table.cells import as_text
from ssp_localization.formats.table.header import FIELDS, MAX_COLUMNS, title_of

_SPECIAL = re.compile('[",;\t\r\n]')  # what ends a cell in some spreadsheet


def write_table(recording: Recording, path: str | Path) -> None:
    """A row a scan, gzipped if the name ends in .gz. Frequencies and ages have no column."""
    try:
        cells = [scan.cells() for scan in recording.scans]
    except SspError as error:
        raise SspError(f"{recording.source}: {error}") from error
    place_of = {key: place for place, key in enumerate(sorted(set().union(*cells)))}
    if len(place_of) + len(FIELDS) > MAX_COLUMNS:
        raise SspError(f"{recording.source} has too many access points for {MAX_COLUMNS:,} columns")
    fields = [_fields(sample) for sample in recording]
    used = [place for place in range(len(FIELDS)) if any(row[place] for row in fields)]
    spelled = lru_cache(4096)(number_cell)

    def rows() -> Iterator[list[str]]:
        for row, heard in zip(progress(fields, "writing"), cells, strict=True):
            values = [""] * len(place_of)
            for key, value in heard.items():
                values[place_of[key]] = spelled(value)
            yield [row[place] for place in used] + values

    write_csv(Path(path), [FIELDS[place] for place in used] + list(map(title_of, place_of)), rows())


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    zipped = path.suffix.lower() == ".gz"
    with (
        atomic_write(path) as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) if zipped else nullcontext(file) as stream,
    ):
        for row in chain([header], rows):
            cells = map(quoted, row) if _SPECIAL.search("".join(row)) else row
            stream.write(",".join(cells).encode(errors="replace") + b"\n")


def quoted(cell: str) -> str:
    """Python's csv module leaves a carriage return bare, where a spreadsheet starts a row."""
    return '"' + cell.replace('"', '""') + '"' if _SPECIAL.search(cell) else cell


def number_cell(value: float) -> str:
    """The shortest text that reads back as the same number; empty for unknown."""
    return repr(float(value)).removesuffix(".0") if math.isfinite(value) else ""


def floor_cell(floor: int) -> str:
    return "" if floor == NO_FLOOR else str(floor)


def _fields(sample: Sample) -> list[str]:
    unknown = (math.nan,) * 3
    return [
        as_text(sample.run),
        number_cell(sample.scan.stamp),
        *map(number_cell, sample.pose or unknown),
        floor_cell(sample.floor),
        *map(number_cell, sample.odometry or unknown),
        as_text(sample.scan.device),
        as_text(sample.room),
    ]
