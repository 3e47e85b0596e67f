"""Price files and DataFrames, as one frame of bars per symbol."""

import logging
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from trader.config.file_format import DEFAULT_FORMAT, FileFormat
from trader.config.validation import validated
from trader.core.errors import InputError
from trader.data.files.bars import bar_frame
from trader.data.files.cells import (
    MAX_COLUMNS,
    Cells,
    Floats,
    Integers,
    frame_cells,
    shown,
    too_large,
)
from trader.data.files.checks import check_roles, check_spellings, check_undated_rows, check_widths
from trader.data.files.crsp import crsp_bars
from trader.data.files.dates import NO_DATE, Dates, parse_dates
from trader.data.files.exported import exported_bars, exported_table
from trader.data.files.header import split_header
from trader.data.files.layout import NO_FEATURES, Features, Layout, find_layout
from trader.data.files.numbers import parse_numbers, parse_ratios
from trader.data.files.sources import read_cells

_SUFFIXES = re.compile(r"(?i)(\.(csv|tsv|txt|dat|prn|asc|xls[xmb]?|ods|parquet|pq))?(\.gz|\.zip)?$")

Rows = slice | Integers


class VendorSeries(NamedTuple):
    """One symbol's bars as the vendor gave them, and what else the table says about it."""

    bars: pd.DataFrame
    ticker: str  # as the table writes it; empty if it does not
    exported: pd.DataFrame | None = None  # its rows, if the table is a run's exported prices


def read_price_file(
    path: str | PathLike[str], file_format: Mapping[str, Any] | FileFormat | None = None
) -> dict[str, pd.DataFrame]:
    """Read a price file of any supported layout, and return a DataFrame of bars for each symbol.

    `path` is a CSV file, a workbook or a Parquet file. If it holds one symbol, that is named after
    the file. `file_format` is a dict of the `[data.format]` settings, such as
    `{"date_order": "dmy"}`. It is needed only when an error asks for one.

    Each DataFrame is indexed by the exchange's dates, oldest first, and has the columns `open`,
    `high`, `low`, `close`, `adj_close`, `volume`, `dividend` and `split`. The values are the
    vendor's, unchecked, and NaN where it gave none. Rows without a close are left out.

        closes = trader.read_price_file("SPY.csv")["SPY"]["close"]
    """
    if not isinstance(file_format, FileFormat):
        file_format = validated(FileFormat, file_format or {}, "data.format.")
    return {symbol: each.bars for symbol, each in file_series(Path(path), file_format).items()}


def file_stem(path: Path) -> str:
    return _SUFFIXES.sub("", path.name, count=1) or path.name


def file_series(
    path: Path, file_format: FileFormat = DEFAULT_FORMAT, features: Features = NO_FEATURES
) -> dict[str, VendorSeries]:
    """Read a file. A lone symbol is named after it, except in a run's exported prices."""
    found = _read_table(read_cells(path, file_format), file_format, features)
    if len(found) == 1 and (lone := next(iter(found.values()))).exported is None:
        found = {file_stem(path): lone}
    return _with_prices(found, str(path))


def frame_series(
    frame: pd.DataFrame,
    name: str,
    file_format: FileFormat = DEFAULT_FORMAT,
    features: Features = NO_FEATURES,
) -> dict[str, VendorSeries]:
    """Read a DataFrame as a file would be read. A symbol that it does not name is called `name`."""
    source = f"The DataFrame {name!r}"
    flags = frame.select_dtypes(["bool", "boolean"]).columns
    frame = frame.astype(
        {flag: float for flag in flags if features.every or flag in features.named}
    )
    found = _read_table(frame_cells(frame, source), file_format, features)
    return _with_prices({symbol or name: each for symbol, each in found.items()}, source)


def _read_table(
    cells: Cells, file_format: FileFormat, features: Features
) -> dict[str, VendorSeries]:
    header, body = split_header(cells, file_format)
    heading = " ".join(row[header.date_column] for row in header.rows)
    dates = parse_dates(body, header.date_column, heading, file_format)
    is_dated = dates.days != NO_DATE
    if not is_dated.all():
        check_undated_rows(header, body, is_dated)
        body, dates = body.select(is_dated), Dates(dates.days[is_dated], dates.seconds[is_dated])
    if not len(body):
        raise body.error("it has no dated rows. Export it again.")
    if exported := exported_table(header, body, dates.days, file_format):
        table, column = exported
        parts = _rows_by_symbol(body, dates, column)
        by_symbol = {symbol: table.iloc[rows].sort_index() for symbol, rows in parts.items()}
        return {
            symbol: VendorSeries(exported_bars(rows), symbol, rows)
            for symbol, rows in by_symbol.items()
        }
    if crsp := crsp_bars(header, body, dates.days, file_format):
        return {symbol: VendorSeries(bars, symbol) for symbol, bars in crsp.items()}
    layout = find_layout(header, body, file_format, features)
    check_widths(body, layout)
    numbers = _numbers(body, layout, file_format)
    check_roles(body, layout, numbers)
    if (traded := _without_padding(dates, layout, numbers)) is not None:
        body, numbers = body.select(traded), {n: each[traded] for n, each in numbers.items()}
        dates = parse_dates(body, header.date_column, heading, file_format)
    return {
        named or symbol: VendorSeries(
            _bars(body, dates, {role: numbers[n] for role, n in fields.items()}, rows),
            named or symbol,
        )
        for named, rows in _rows_by_symbol(body, dates, layout.symbol_column).items()
        for symbol, fields in layout.symbols.items()
    }


def _numbers(body: Cells, layout: Layout, file_format: FileFormat) -> dict[int, Floats]:
    roles = {n: role for fields in layout.symbols.values() for role, n in fields.items()}
    plain = sorted(n for n, role in roles.items() if role != "split")
    numbers = parse_numbers(body, plain, file_format.decimal)
    for n in roles.keys() - numbers.keys():
        numbers[n] = parse_ratios(body, n, file_format.decimal)
    return numbers


def _without_padding(dates: Dates, layout: Layout, numbers: dict[int, Floats]) -> np.ndarray | None:
    """Return the rows to keep if two days of every week are flat bars with no volume.

    Such padding would hide that evening stamps run from Sunday to Thursday, and so open their bars.
    """
    fields, *others = layout.symbols.values()
    if others or not {"high", "low", "volume"} <= fields.keys():
        return None
    idle = (numbers[fields["volume"]] == 0) & (numbers[fields["high"]] == numbers[fields["low"]])
    if not idle.any() or idle.all():
        return None
    weekdays = (dates.days + 3) % 7
    # A padded Saturday is stamped on Friday evening, or on Saturday.
    padded = idle & (weekdays >= 5 - (dates.seconds >= 17 * 3600))
    saturdays = weekdays == 5
    return ~padded if saturdays.any() and idle[saturdays].all() else None


def _rows_by_symbol(body: Cells, dates: Dates, column: int | None) -> dict[str, Rows]:
    if column is None:
        return {"": slice(None)}
    encoded = body.columns[column].cast(pa.string()).fill_null("").dictionary_encode()
    encoded = encoded.combine_chunks()
    if len(encoded.dictionary) > MAX_COLUMNS:
        raise too_large(body.source, MAX_COLUMNS, "symbols")
    merged, names = pd.factorize(np.array([n.strip() for n in encoded.dictionary.to_pylist()], "O"))
    # 16-bit codes are sorted in linear time.
    codes = merged.astype(np.int16)[encoded.indices.to_numpy()]
    order = np.argsort(codes, kind="stable")
    groups = dict(zip(names, np.split(order, np.bincount(codes).cumsum()[:-1]), strict=True))
    if "" in groups and len(groups) > 1:
        raise body.error("the row has no symbol. Fill it in or remove the row.", groups[""][0])
    check_spellings(body, dates, groups)
    # A symbol's rows usually lie together, and a slice of them needs no copy.
    return {
        name: slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] + 1 == len(rows) else rows
        for name, rows in groups.items()
    }


def _bars(body: Cells, dates: Dates, fields: dict[str, Floats], rows: Rows) -> pd.DataFrame:
    days = dates.days[rows]
    if not (days[1:] > days[:-1]).all():
        numbered = np.arange(*rows.indices(len(body))) if isinstance(rows, slice) else rows
        rows = _without_repeats(body, dates, fields, numbered[np.argsort(days, kind="stable")])
    return bar_frame(dates.days[rows], {role: values[rows] for role, values in fields.items()})


def _without_repeats(
    body: Cells, dates: Dates, fields: dict[str, Floats], rows: Integers
) -> Integers:
    """Keep one of the rows that say the same of a day, and refuse rows that differ."""
    if np.diff(dates.days[rows]).all():
        return rows
    values = np.array([column[rows] for column in fields.values()])
    filled = ~np.isnan(values).all(axis=0)
    rows, values = rows[filled], values[:, filled]
    repeats = np.diff(dates.days[rows]) == 0
    same = (values[:, 1:] == values[:, :-1]) | (np.isnan(values[:, 1:]) & np.isnan(values[:, :-1]))
    conflicts = repeats & ~same.all(axis=0)
    if conflicts.any():
        first, second = rows[conflicts.argmax() :][:2]
        raise _conflict(body, dates, first, second)
    return np.delete(rows, np.flatnonzero(repeats) + 1)


def _conflict(body: Cells, dates: Dates, first: int, second: int) -> Exception:
    day = np.datetime64(int(dates.days[first]), "D")
    pairs = zip(body.rows(first, first + 1)[0], body.rows(second, second + 1)[0], strict=True)
    other_time = any(one != other and re.match(r"\d\d?:\d\d", one) for one, other in pairs)
    if other_time or dates.seconds[first] != dates.seconds[second]:
        advice = "These are intraday bars: export daily ones."
    else:
        advice = "Remove one or, if they are two symbols, set data.format.columns.symbol."
    return body.error(f"{day} has other prices in {body.place(first)}. {advice}", second)


def _with_prices(found: dict[str, VendorSeries], source: str) -> dict[str, VendorSeries]:
    priced = {symbol: each for symbol, each in found.items() if len(each.bars)}
    if not priced:
        raise InputError(f"{source} has dates but no closing prices. Export it again.")
    if empty := [shown(symbol) for symbol in found if symbol not in priced]:
        logging.getLogger("trader").warning("%s has no prices for %s.", source, ", ".join(empty))
    return priced
