"""CRSP's daily stock files, whose columns follow conventions of their own."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trader.config.file_format import FileFormat
from trader.data.files.bars import bar_frame
from trader.data.files.cells import Cells, Integers
from trader.data.files.checks import check_widths
from trader.data.files.header import Header
from trader.data.files.layout import Layout
from trader.data.files.numbers import parse_numbers

# CRSP's headings, in its older format and in the one since 2022.
_HEADINGS = {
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
_NAMES = ("permno", "ticker")


def crsp_bars(
    header: Header, body: Cells, days: Integers, file_format: FileFormat
) -> dict[str, pd.DataFrame] | None:
    """Return each security's bars, or None if the table is not CRSP's. `days` date its rows."""
    columns = header.columns_under({"prc"}) or header.columns_under({"dlyprc"})
    places = {role: columns[n] for role, names in _HEADINGS.items() for n in names if n in columns}
    if len(places) < 2 or "close" in file_format.columns:
        return None
    check_widths(body, Layout({"": {"close": places["close"]}}, width=max(header.widths)))
    texts = {role: body.columns[places.pop(role)] for role in _NAMES if role in places}
    if "total_return" in places:
        body = _without_codes(body, places["total_return"])
    numbers = parse_numbers(body, list(places.values()), file_format.decimal)
    table = pd.DataFrame(
        {role: numbers[n] for role, n in places.items()}
        | {role: text.cast(pa.string()).to_pandas().str.strip() for role, text in texts.items()}
    ).assign(day=days)
    # A security keeps its PERMNO when its ticker changes, and two share classes have one ticker.
    security = table.get("permno", table.get("ticker", pd.Series("", table.index))).fillna("")
    groups = {key: rows.sort_values("day") for key, rows in table.groupby(security, sort=False)}
    tickers = [[key, *rows.get("ticker", pd.Series()).dropna()][-1] for key, rows in groups.items()]
    return {
        ticker if tickers.count(ticker) == 1 else f"{ticker}-{key}": _bars(rows, body)
        for ticker, (key, rows) in zip(tickers, groups.items(), strict=True)
    }


def _without_codes(body: Cells, column: int) -> Cells:
    """A letter stands for a return that is missing."""
    columns = list(body.columns)
    if pa.types.is_string(columns[column].type):
        is_code = pc.match_substring_regex(columns[column], r"^\W*[A-Z]\W*$")
        columns[column] = pc.if_else(is_code, None, columns[column])
    return replace(body, columns=columns)


def _bars(rows: pd.DataFrame, body: Cells) -> pd.DataFrame:
    # A day has one row for each distribution.
    by_day = rows.groupby("day")
    conflicts = (by_day["close"].transform("nunique") > 1) & rows["day"].duplicated()
    if conflicts.any():
        raise body.error(
            "the day has another price in another row. Remove one.", conflicts.idxmax()
        )
    table = by_day.first()
    for role in {"dividend", "special", "new_shares"}.intersection(rows):
        table[role] = by_day[role].sum()
    # A negative price is the midpoint of bid and ask on a day without trades, and zero is none.
    prices = table.filter(["open", "high", "low", "close"]).abs()
    bars = table.filter(["volume", "dividend"]).join(prices.where(prices > 0))
    if "special" in table:
        bars["dividend"] = table.get("dividend", 0) + table["special"]
    if "new_shares" in table:
        bars["split"] = 1 + table["new_shares"]
    if (factor := _adjustment(table, bars)) is not None:
        bars["adj_close"] = bars["close"] * factor / factor.ffill().iloc[-1]
    fields = {role: values.to_numpy(float) for role, values in bars.items()}
    return bar_frame(bars.index.to_numpy(), fields)


def _adjustment(table: pd.DataFrame, bars: pd.DataFrame) -> pd.Series | None:
    """Adj Close / Close, up to a constant, from the best column that there is."""
    if "total_return" in table:
        close = bars["close"].ffill()
        # Codes below -1 stand for a return that is missing.
        growth = (1 + table["total_return"]).where(table["total_return"] > -1)
        return growth.fillna(close / close.shift()).fillna(1).cumprod() / close
    if "cumulative_factor" in table:
        return 1 / table["cumulative_factor"].where(table["cumulative_factor"] > 0)
    return bars["split"].where(bars["split"] > 0, 1).cumprod() if "split" in bars else None
