"""From a file to a header and blocks of cells."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd

from ssp_localization.core.errors import SspError
from ssp_localization.core.progress import progress
from ssp_localization.formats.table.header import MAX_COLUMNS, Header, is_row_of_units

HEADER_WITHIN = 50  # lines
MAX_LINE = 1_000_000  # characters
MAX_LINES, MAX_SCANS = 20_000_000, 1_000_000
_BLOCK = 2_000_000  # cells that are parsed at a time, which bounds the memory
_LEVEL = re.compile(r'(^|[,;\t| ])"?-\d[\d.]*"?\s*($|[,;\t| ])')
_TOTALS = re.compile(r"(?i)totals?|sum")


class Sheet:
    def __init__(self, file: IO[str], named: Sequence[str]) -> None:
        self.notes: list[str] = []
        lines = _bounded_lines(file)
        top = list(islice(lines, HEADER_WITHIN))
        start, self._heading = max(top, key=lambda t: _score(t[1], named), default=(0, ""))
        if not _score(self._heading, named)[0]:
            is_empty = not any(text.strip() for _, text in top)
            raise SspError(
                "it is empty" if is_empty else "it has no header, such as `time,x,y,ap1`"
            )
        self._separator, titles = _split(self._heading)
        if len(titles) > MAX_COLUMNS:
            raise SspError(f"it has over {MAX_COLUMNS:,} columns; use the long form")
        _, units = _split(top[start][1] if start < len(top) else "")
        has_units = is_row_of_units(units)
        self.header = Header(titles, named, units if has_units else ())
        self._above = start + has_units
        self._lines = chain(top[self._above :], lines)

    def check_length(self, file: IO[bytes]) -> None:
        """Refuse a table past the limits before parsing it. Spreadsheets add rows of no digits."""
        lines = 0
        while data := file.read(2**20):
            lines += data.count(b"\n") if re.search(rb"\d", data) else 0
            check_scans(0 if "bssid" in self.header.fields else lines - self._above)
            if lines > MAX_LINES:
                raise SspError(f"it has over {MAX_LINES:,} lines; split it")

    def blocks(self) -> Iterator[pd.DataFrame]:
        """Cells by line number and place. Fields, and columns with any word in them, stay text."""
        rows, width = self._rows(), len(self.header.titles)
        ruler = self._separator.join("0" * width)  # pandas takes the width from the first row
        while lines := dict(islice(rows, _BLOCK // (width + 20))):
            try:
                cells = pd.read_csv(
                    io.BytesIO("\n".join((ruler, *lines.values())).encode()),
                    sep=self._separator,
                    header=None,
                    dtype={c.place: object for f, c in self.header.fields.items() if f != "rssi"},
                    na_values=[""],
                    keep_default_na=False,
                    skipinitialspace=True,
                    low_memory=False,
                )
                yield cells[1:].set_axis(list(lines), axis=0)
            except ValueError as error:
                if row := re.search(r"fields in line (\d+)", str(error)):
                    raise SspError(
                        f"line {list(lines)[int(row[1]) - 2]} has more cells than the header's "
                        f"{width}; put quotes around a cell that holds {self._separator!r}"
                    ) from error
                raise SspError(f"line {min(lines)} or below: check the quotation marks") from error

    def _rows(self) -> Iterator[tuple[int, str]]:
        """The lines of data: no empty ones, no remarks, and not the header again."""
        separator, gaps, previous = self._separator, len(self.header.titles) - 1, self._heading
        padding, quoted = f"{separator} \r\n", f'(^|[{separator}]) *"([^"]|"")*'
        heading, blank = self._heading.rstrip(padding), padding + '"\t'
        for number, text in progress(self._lines, "reading"):
            while text.count('"') % 2 and re.search(quoted + r"\Z", text):  # a break in a cell
                more = next(self._lines, (0, '"?'))[1]
                if len(text) > MAX_LINE or re.match(f'([^"]|"")*"[^"{padding}]', more):
                    raise SspError(f"line {number}: a cell never ends; check its quotation marks")
                text += more
            row, is_short = text.rstrip(padding).lstrip(" \ufeff"), text.count(separator) < gaps
            if row == heading or not row.strip(blank):
                continue
            if not row[0].isdigit() and self._is_remark(text, row, is_short):
                self.notes.append(f"line {number} is not a scan and is left out")
            elif is_short and text[-1] not in "\r\n" and previous.count(separator) >= gaps:
                self.notes.append(f"the last line, {number}, is cut off and is left out")
            elif separator == " " and len(row.split()) <= gaps:
                raise SspError(f"line {number} has too few cells; write NaN for an empty one")
            else:
                # pandas can overflow a buffer when it fills up many short rows itself.
                yield number, row + separator * (gaps - row.count(separator))
                previous = text

    def _is_remark(self, text: str, row: str, is_short: bool) -> bool:
        """A comment, a row of totals, or words that stand alone where a number belongs."""
        first, more, _ = row.lstrip('"').partition(self._separator)
        if _TOTALS.fullmatch(first.strip('":')):
            return True
        if any(c.place == 0 for f, c in self.header.fields.items() if f in ("run", "file", "room")):
            return is_short and (self._separator not in text or row.startswith("# "))
        is_comment = row.startswith("# ") or (row[0] in "#`" and is_short)
        return is_comment or (first[:1].isalpha() and first.lower() != "nan" and not more)


@contextmanager
def open_sheet(path: Path, named: Sequence[str]) -> Iterator[Sheet]:
    """An error that is raised while it is open gets the file's name."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace", newline="") as file:
            sheet = Sheet(file, named)
            if path.is_file():  # a pipe can be read only once
                with opener(path, "rb") as again:
                    sheet.check_length(again)
            yield sheet
    except (SspError, csv.Error) as error:
        raise SspError(f"{path}: {error}") from error
    except (EOFError, zlib.error) as error:
        raise SspError(f"{path} is cut off or damaged; `gunzip` may save its start") from error


def check_scans(count: int) -> None:
    if count > MAX_SCANS:
        raise SspError(f"it has over {MAX_SCANS:,} scans; split it")


def _bounded_lines(file: IO[str]) -> Iterator[tuple[int, str]]:
    for number, text in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
        if "\0" in text:
            raise SspError(f"line {number} holds a NUL byte; save a table as CSV in UTF-8")
        if len(text) > MAX_LINE:
            raise SspError(f"line {number} has over {MAX_LINE:,} characters; is it a table?")
        yield number, text


def _score(line: str, named: Sequence[str]) -> tuple[int, ...]:
    """The header is the line of words, and no levels, that names the most columns.

    A title above it may name some too, so words between spaces come second.
    """
    separator, cells = (" ", []) if _LEVEL.search(line) else _split(line)
    header = Header([c for c in cells[: MAX_COLUMNS + 1] if c.strip("-+., 0123456789")], named)
    known = len(header.fields) + len(header.levels) + len(header.ranges)
    return bool(header.titles), known > 1 and separator != " ", known, separator != " "


def _split(line: str) -> tuple[str, list[str]]:
    """A line's commonest separator, or else spaces, and its cells."""
    line = line.strip("# \r\n")
    separator = max(",;\t|", key=line.count) if re.search("[,;\t|]", line) else " "
    return separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
