"""From a block of cells to checked values."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ssp_localization.core.arrays import Bools, Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.scan import UNHEARD_DBM
from ssp_localization.core.wording import counted
from ssp_localization.formats.table.cells import DECIMAL_COMMA, PERCENT, from_text, number, seconds
from ssp_localization.formats.table.header import FIELDS, ODOMETRY, TRUTH, Column

MAX_COORDINATE = 1e9  # m
UNAVAILABLE = 127  # what drivers report for a level that they did not measure
MAX_GLITCHES = 0.05  # positive levels for each one in dBm
_NUMERIC = ("time", *TRUTH, *ODOMETRY)


def fields(cells: pd.DataFrame, columns: Mapping[str, Column]) -> pd.DataFrame:
    """Every field, in metres, seconds and radians; NaN or empty where the table has none."""
    given = {field: _field(cells, field, column) for field, column in columns.items()}
    numeric = cells[[columns[field].place for field in _NUMERIC if field in columns]]
    spelled = pd.unique(numeric.to_numpy(object, na_value="").ravel())
    if commas := [cell for cell in spelled if "," in cell and DECIMAL_COMMA.fullmatch(cell)]:
        for point in (cell for cell in spelled if "." in cell and not set(cell) & set(",:")):
            raise SspError(  # each could be a thousand times larger
                f"{commas[0]!r} has a decimal comma, but {point!r} a decimal point; use one mark"
            )
    return pd.DataFrame({f: math.nan if f in _NUMERIC else "" for f in FIELDS} | given, cells.index)


class Levels:
    """Reads a table's levels. A few positive ones are glitches; many mean another scale."""

    def __init__(self) -> None:
        self._heard = self._unavailable = self._positive = 0
        self._refusal = ""  # for the first positive level

    def read(self, cells: pd.DataFrame, columns: Sequence[Column]) -> Floats:
        """[row, column] in dBm, NaN for not heard."""
        values = numbers(cells, columns)
        heard = (values < 0) & (values > UNHEARD_DBM)
        positive = (values > 0) & (values != 100) & (values != UNAVAILABLE)
        self._heard += int(heard.sum())
        self._unavailable += int((values == UNAVAILABLE).sum())
        self._positive += int(positive.sum())
        self._refusal = self._refusal or _complaint(cells, columns, positive, PERCENT)
        return np.where(heard, values, math.nan)

    def conclude(self, notes: list[str]) -> None:
        if self._positive > MAX_GLITCHES * self._heard:
            raise SspError(self._refusal)
        if impossible := self._positive + self._unavailable:
            notes.append(f"left out {counted(impossible, 'impossible reading')}, above 0 dBm")


def numbers(cells: pd.DataFrame, columns: Sequence[Column]) -> Floats:
    """[row, column]"""
    chosen = cells.take([column.place for column in columns], axis=1)
    for column, dtype in zip(columns, chosen.dtypes, strict=True):
        if dtype.kind not in "iuf":
            chosen[column.place] = _each(cells, column, number)
    values = chosen.to_numpy(float)
    _refuse(cells, columns, np.isinf(values), "is not finite; correct it or leave it empty")
    return values


def _field(cells: pd.DataFrame, field: str, column: Column) -> Any:
    scale = column.scale(field)
    if field == "time":
        return _each(cells, column, partial(seconds, scale=scale if column.unit else None))
    if field not in _NUMERIC:
        return _each(cells, column, from_text)
    values = numbers(cells, [column]) * scale
    if field == "floor":
        odd = (values > np.floor(values)) | (abs(values) >= -NO_FLOOR)
        _refuse(cells, [column], odd, "is no floor; give a small whole number")
    _refuse(cells, [column], abs(values) > MAX_COORDINATE, "is too large for metres or radians")
    return values[:, 0]


def _each(cells: pd.DataFrame, column: Column, read: Callable[[str], Any]) -> Any:
    """Read each distinct cell once."""
    codes, distinct = pd.factorize(cells[column.place].to_numpy(object))
    values = []
    try:
        for cell in (*distinct, ""):  # the code of an empty cell is -1
            values.append(read(str(cell)))
    except SspError as error:
        _refuse(cells, [column], (codes == len(values))[:, None], str(error))
    return np.array(values, object if read is from_text else float)[codes]


def _refuse(cells: pd.DataFrame, columns: Sequence[Column], bad: Bools, why: str) -> None:
    if complaint := _complaint(cells, columns, bad, why):
        raise SspError(complaint)


def _complaint(cells: pd.DataFrame, columns: Sequence[Column], bad: Bools, why: str) -> str:
    """About the first bad cell; empty if there is none."""
    if not bad.any():
        return ""
    row, at = np.argwhere(bad)[0]
    cell = str(cells.iat[row, columns[at].place]).removesuffix(".0")[:40]
    return f"line {cells.index[row]}, column {columns[at].title}: {cell!r} {why}"
