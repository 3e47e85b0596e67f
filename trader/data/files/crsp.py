"""CRSP's daily stock files, whose columns follow conventions of their own."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from trader.config.file_format import FileFormat
from trader.data.files.cells import Cells
from trader.data.files.numbers import parse_numbers

# CRSP's headings, in its older format and in the one since 2022.
_HEADINGS = {
    "date": ("date", "caldt", "dlycaldt"),
    "close": ("prc", "dlyprc"),
    "open": ("openprc", "dlyopen"),
    "high": ("askhi", "dlyhigh"),
    "low": ("bidlo", "dlylow"),
    "volume": ("vol", "dlyvol"),
    "dividend": ("divamt", "dlyorddivamt"),
    "special": ("dlynonorddivamt",),
    "new_shares": ("facpr",),
    "cumulative_factor": ("cfacpr", "dlycumfacpr"),
    "total_return": ("ret", "dlyret"),
    "permno": ("permno",),
    "ticker": ("ticker",),
}
_TEXTS = ("date", "permno", "ticker", "total_return")


def in_usual_columns(cells: Cells, file_format: FileFormat) -> Cells:
    """Rewrite a CRSP table as bars under the usual headings. Return any other table as it is."""
    headings, body = cells.under_first_row()
    folded = [heading.lower() for heading in headings]
    places = {
        role: folded.index(name)
        for role, names in _HEADINGS.items()
        for name in names
        if name in folded
    }
    if not {"date", "close"} <= places.keys() or len(places) < 3 or "close" in file_format.columns:
        return cells
    numeric = {role: n for role, n in places.items() if role not in _TEXTS}
    numbers = parse_numbers(body, list(numeric.values()), file_format.decimal)
    table = pd.DataFrame(
        {role: numbers[n] for role, n in numeric.items()}
        | {role: body.columns[places[role]].to_pandas() for role in _TEXTS if role in places}
    )
    bars = _bars(table)
    rows = np.zeros(len(body), dtype=bool)
    rows[bars.index] = True
    columns = [pa.chunked_array([pa.array(values, from_pandas=True)]) for _, values in bars.items()]
    kept = body.select(rows)
    missing = len(headings) - len(columns)
    return replace(kept, columns=columns, widths=kept.widths - missing, headings=[list(bars)])


def _bars(table: pd.DataFrame) -> pd.DataFrame:
    # A security keeps its PERMNO when its ticker changes, and two share classes have one ticker.
    security = table.get("permno", table.get("ticker", pd.Series("", table.index))).fillna("")
    # A day has one row for each distribution.
    days = table.groupby([security, table["date"].fillna("")], sort=False)
    for role in {"dividend", "special", "new_shares"}.intersection(table):
        table[role] = days[role].transform("sum")
    table = table[days.cumcount() == 0]
    security = security[table.index]

    # A negative price is the midpoint of bid and ask on a day without trades, and zero is none.
    prices = table[[role for role in ("open", "high", "low", "close") if role in table]].abs()
    bars = table.filter(["date", "volume", "dividend"]).join(prices.where(prices > 0))
    if "special" in table:
        bars["dividend"] = table.get("dividend", 0) + table["special"]
    if "new_shares" in table:
        bars["split"] = 1 + table["new_shares"]
    bars["adj_close"] = _adjusted(table, bars, security)
    if "ticker" in table:
        latest = table["ticker"].groupby(security).transform("last").fillna(security.astype(str))
        shared = security.groupby(latest).transform("nunique") > 1
        bars["symbol"] = latest.mask(shared, latest + "-" + security.astype(str))
    else:
        bars["symbol"] = security.astype(str)
    return bars


def _adjusted(table: pd.DataFrame, bars: pd.DataFrame, security: pd.Series) -> pd.Series:
    """An adjusted close, from the best column that there is. CRSP's rows are oldest first."""
    close = bars["close"]
    if "total_return" in table:
        # Letters, and codes below -1, stand for a return that is missing.
        returns = pd.to_numeric(table["total_return"], errors="coerce")
        priced = close.groupby(security).ffill()
        growth = (1 + returns.where(returns > -1)).fillna(priced / priced.groupby(security).shift())
        index = growth.fillna(1).groupby(security).cumprod()
        return index * (close / index).groupby(security).transform("last")
    if "cumulative_factor" in table:
        return close / table["cumulative_factor"].where(table["cumulative_factor"] > 0)
    if "split" not in bars:
        return close * np.nan
    factor = bars["split"].where(bars["split"] > 0, 1).groupby(security).cumprod()
    return close * factor / factor.groupby(security).transform("last")
