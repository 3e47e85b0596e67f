"""The prices that a run exports, which are read back exactly as they were written."""

import pandas as pd

from trader.config.file_format import FileFormat
from trader.data.files.bars import bar_frame
from trader.data.files.cells import Cells, Integers
from trader.data.files.dates import NO_DATE, parse_dates
from trader.data.files.header import Header
from trader.data.files.numbers import has_numbers, parse_numbers

_VALUES = ["close", "distribution", "split_factor"]


def exported_table(
    header: Header, body: Cells, days: Integers, file_format: FileFormat
) -> tuple[pd.DataFrame, int] | None:
    """Return the rows by the run's dates and the column of symbols, or None for another table."""
    places = header.columns_under({"symbol", *_VALUES})
    if not places or places.keys().isdisjoint({"bar_date", "change"}):
        return None
    symbol_column, bar_days = places.pop("symbol"), days
    if "bar_date" in places:
        bar_days = parse_dates(body, places.pop("bar_date"), "", file_format).days
    places = {
        name: n
        for name, n in places.items()
        if name in _VALUES or (name and n != header.date_column and has_numbers(body.columns[n]))
    }
    numbers = parse_numbers(body, list(places.values()), file_format.decimal)
    table = pd.DataFrame(
        {"bar_date": bar_days.astype("datetime64[D]")}
        | {name: numbers[n] for name, n in places.items()},
        pd.DatetimeIndex(days.astype("datetime64[D]"), name="date"),
    )
    repeated = pd.MultiIndex.from_arrays([days, body.columns[symbol_column].to_pandas()])
    broken = table[_VALUES].isna().any(axis=1) | (bar_days == NO_DATE) | repeated.duplicated()
    if broken.any():
        raise body.error("the row is incomplete or repeated. Export it again.", broken.argmax())
    return table, symbol_column


def exported_bars(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the vendor's columns for one symbol's rows. The closes include no dividends."""
    bars = rows.drop_duplicates("bar_date").rename(columns={"distribution": "dividend"})
    fields = {name: bars[name].to_numpy() for name in ("open", "close", "dividend") if name in bars}
    return bar_frame(bars["bar_date"].to_numpy("datetime64[D]").astype("int64"), fields)
