"""One series of numbers from a file, with or without dates."""

import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd

from trader.config.file_format import FileFormat
from trader.core.errors import InputError
from trader.data.files.cells import TOP_ROWS, Cells, shown
from trader.data.files.header import is_date, is_number
from trader.data.files.layout import Features
from trader.data.files.numbers import parse_numbers
from trader.data.files.reader import file_series
from trader.data.files.sources import read_cells


def read_series(path: Path, column: str | None, file_format: FileFormat) -> pd.Series:
    """Return a column of numbers, or a price file's closes, oldest first.

    `column` is a heading, a number from 1 or a symbol. It is needed if there is more than one.
    """
    cells = read_cells(path, file_format)
    top = cells.rows(0, TOP_ROWS)
    numeric = [row for row in top if any(map(_is_number, row))]
    if not numeric:
        raise cells.error(
            f"found no numbers in the first {TOP_ROWS} rows. Give one value per line."
        )
    usual = numeric[len(numeric) // 2]
    if any(map(is_date, usual)):
        return _dated_series(path, column, file_format)
    # A title may hold a number too, but does not start in the same column as the data.
    first = next(place for place, cell in enumerate(usual) if _is_number(cell))
    start = next(place for place, row in enumerate(top) if _is_number(row[first]))
    above = (top[row] for row in reversed(range(start)) if cells.widths[row] >= cells.widths[start])
    headings = next(filter(any, above), [""] * len(usual))
    _check_heading(cells, top[:start], first)
    return _plain_series(cells.select(slice(start, None)), headings, column, file_format)


def _check_heading(cells: Cells, above: list[list[str]], column: int) -> None:
    """Refuse a garbled first value, such as 1O.5, which would pass for a heading."""
    row = max((n for n, row in enumerate(above) if row[column]), default=None)
    if row is None:
        return
    text = above[row][column]
    digits, letters = (sum(map(kind, text)) for kind in (str.isdigit, str.isalpha))
    is_error = text.startswith("#") and text.endswith(("!", "?"))
    if is_error or (digits > letters and " " not in text and not re.match(r"[^\W\d]+\d+$", text)):
        raise cells.error(
            f"{shown(text)} is neither a number nor a heading. Correct or remove it.", row
        )


def _dated_series(path: Path, column: str | None, file_format: FileFormat) -> pd.Series:
    """A symbol's closes, or the column named, oldest first."""
    try:
        bars = file_series(path, file_format, Features(every=True))
    except InputError:
        if column is None:
            raise
        bars = {}  # The column may settle what the file left open.
    if column is not None and column not in bars:
        roles = file_format.columns | {"close": int(column) if column.isdecimal() else column}
        bars = file_series(path, file_format.model_copy(update={"columns": roles}))
    symbols = [column] if column in bars else list(bars)
    if len(symbols) > 1:
        raise InputError(f"{path} holds {', '.join(symbols[:20])}. Pick one with --column.")
    return bars[symbols[0]].bars["close"].rename(column or symbols[0])


def _plain_series(
    body: Cells, headings: list[str], column: str | None, file_format: FileFormat
) -> pd.Series:
    """The column named, or else the only column of numbers that does not just count the rows."""
    filled = [cells.to_pandas().astype(str).str.strip().str.len() > 0 for cells in body.columns]
    body = body.select(np.any(filled, axis=0))
    columns = list(zip(*body.rows(0, TOP_ROWS), strict=True))
    names = {
        place: headings[place] or f"column {place + 1}"
        for place, cells in enumerate(columns)
        if any(map(_is_number, cells))
    }
    if column is not None:
        places = [place for place, name in names.items() if column in (name, str(place + 1))]
    else:
        places = [place for place in names if not _counts(columns[place])]
    if len(places) != 1:
        raise body.error(
            f"its columns of numbers are {list(names.values())[:20]}. Pick one with --column, by "
            "heading or number; or, if commas are decimal marks, --set data.format.decimal=,"
        )
    (place,) = places
    if (body.widths > body.widths[0]).any():
        raise body.error(
            "the row has more cells than the first. Correct it or, if commas are decimal marks, "
            "--set data.format.decimal=,",
            int((body.widths > body.widths[0]).argmax()),
        )
    series = pd.Series(parse_numbers(body, places, file_format.decimal)[place], name=names[place])
    series = series.loc[series.first_valid_index() : series.last_valid_index()]
    if series.hasnans:
        raise body.error("the value is missing. Fill it in or remove it.", series.isna().idxmax())
    return series


def _is_number(text: str) -> bool:
    return is_number(unicodedata.normalize("NFKC", text).lower())


def _counts(cells: tuple[str, ...]) -> bool:
    """Whether these are numbers that rise, or fall, by one per row."""
    steps = pd.to_numeric(pd.Series(cells), errors="coerce").diff().dropna()
    return set(steps) in ({1}, {-1})
