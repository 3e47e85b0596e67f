"""The prices that a run exports, which are read back exactly as they were written."""

import pandas as pd
import pyarrow as pa

from trader.data.files.bars import bar_frame
from trader.data.files.cells import Cells
from trader.data.files.numbers import parse_numbers

_REQUIRED = {"date", "symbol", "bar_date", "close", "distribution", "split_factor"}


def exported_rows(cells: Cells) -> dict[str, pd.DataFrame] | None:
    """Return each symbol's rows by the run's dates, or None if this is another kind of table."""
    headings, body = cells.under_first_row()
    if not _REQUIRED.issubset(headings):
        return None
    places = {heading: n for n, heading in enumerate(headings) if heading}
    texts = {name: body.columns[places.pop(name)] for name in ("date", "bar_date", "symbol")}
    numbers = parse_numbers(body, list(places.values()), ".")
    table = pd.DataFrame({heading: numbers[n] for heading, n in places.items()})
    try:
        for name in ("date", "bar_date"):
            table[name] = texts[name].cast(pa.timestamp("s")).to_numpy()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise cells.error("its dates are not written as exported. Export it again.") from None
    table["symbol"] = texts["symbol"].cast(pa.string()).to_pylist()
    broken = table[list(_REQUIRED)].isna().any(axis=1) | table.duplicated(["date", "symbol"])
    if broken.any():
        raise body.error("the row is incomplete or repeated. Export it again.", broken.argmax())
    return {
        str(symbol): rows.drop(columns="symbol").set_index("date").sort_index()
        for symbol, rows in table.groupby("symbol", sort=False)
    }


def exported_bars(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the vendor's columns for one symbol's rows. The closes include no dividends."""
    bars = rows.drop_duplicates("bar_date").rename(columns={"distribution": "dividend"})
    fields = {name: bars[name].to_numpy() for name in ("open", "close", "dividend") if name in bars}
    return bar_frame(bars["bar_date"].to_numpy("datetime64[D]").astype("int64"), fields)
