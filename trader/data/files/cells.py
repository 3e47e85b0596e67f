"""A table of cells that remembers where each row came from."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trader.core.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 20_000
# How far down the header and the first row of data are looked for.
TOP_ROWS = 100

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Cells:
    """Equally long Arrow columns: text from a text file or a sheet, typed from a DataFrame."""

    source: str
    columns: list[pa.ChunkedArray]
    # Each row's number in the source, from 1, and how many cells it had there.
    lines: Integers
    widths: Integers
    line_word: str = "row"
    # A DataFrame's column labels, one list per level. Other sources have them among their rows.
    headings: list[list[str]] = field(default_factory=list)
    # Whether the file is written in a style in which 1.234 may mean 1234.
    points_may_group: bool = False

    def __len__(self) -> int:
        return len(self.lines)

    def text(self, row: int, column: int) -> str:
        return _trimmed(self.columns[column][int(row)].as_py())

    def rows(self, start: int, stop: int) -> list[list[str]]:
        """Return these rows as trimmed text."""
        columns = [column[start:stop].to_pylist() for column in self.columns]
        return [list(map(_trimmed, row)) for row in zip(*columns, strict=True)]

    def select(self, rows: slice | NDArray[np.bool_]) -> Self:
        columns = [c[rows] if isinstance(rows, slice) else c.filter(rows) for c in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows], widths=self.widths[rows])

    def place(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]}"

    def error(self, message: str, row: int | None = None) -> InputError:
        place = "" if row is None else f", {self.place(row)}"
        return InputError(f"{self.source}{place}: {message}")


def shown(text: str) -> str:
    """Quote a cell for a message."""
    return repr(text if len(text) <= 60 else text[:60] + "...")


def too_large(source: str, limit: int, unit: str) -> InputError:
    return InputError(f"{source} is past the limit of {limit:,} {unit}. Split it into parts.")


def damaged(source: str, error: Exception) -> InputError:
    return InputError(f"{source} is damaged or locked ({error}). Export it again.")


def check_shape(source: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise too_large(source, MAX_COLUMNS, "columns")
    if rows * columns > MAX_CELLS:
        raise too_large(source, MAX_CELLS, "cells")


def as_text(values: Any) -> pa.ChunkedArray:
    """Return a column of mixed Python values, as a sheet has them, as text."""
    return pa.chunked_array([pa.array(map(_value_text, values), pa.string())])


def frame_cells(frame: pd.DataFrame, source: str) -> Cells:
    """Return a DataFrame's cells. Its index becomes the first columns, unless it counts rows."""
    check_shape(source, *frame.shape)
    levels = [] if isinstance(frame.index, pd.RangeIndex) else range(frame.index.nlevels)
    index = [frame.index.get_level_values(level) for level in levels]
    headings = [
        [
            _trimmed(label)
            for label in (*(i.name for i in index), *frame.columns.get_level_values(n))
        ]
        for n in range(frame.columns.nlevels)
    ]
    columns = [_arrow_column(values) for values in (*index, *(s for _, s in frame.items()))]
    for column in columns:
        if pa.types.is_timestamp(column.type) and not _fits_python(column):
            raise InputError(f"{source} has a date past the year 9000 or before 1000. Correct it.")
    widths = np.full(len(frame), len(columns))
    return Cells(source, columns, np.arange(1, len(frame) + 1), widths, headings=headings)


def _arrow_column(values: pd.Series | pd.Index) -> pa.ChunkedArray:
    if values.dtype.kind in "iufM" or isinstance(values.dtype, pd.StringDtype):
        dense = values.to_numpy() if isinstance(values.dtype, pd.SparseDtype) else values
        array = pa.array(dense, from_pandas=True)
        column = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
        return column if values.dtype.kind in "iufM" else column.cast(pa.string())
    return as_text(values.to_numpy(dtype=object, na_value=None))


def _fits_python(stamps: pa.ChunkedArray) -> bool:
    extremes = pc.min_max(stamps).values()
    times = [np.datetime64(end.value, stamps.type.unit) for end in extremes if end.is_valid]
    return all(1000 <= time.astype("datetime64[Y]").astype(int) + 1970 <= 9000 for time in times)


def _value_text(value: object) -> str | None:
    if isinstance(value, float | np.floating):
        digits = repr(float(value)).removesuffix(".0")
        # An exponent marks a true number, whose point is decimal whatever the text around uses.
        return digits + "e0" if "." in digits and "e" not in digits else digits
    return _trimmed(value) or None


def _trimmed(value: object) -> str:
    return "" if value is None else str(value).strip()
