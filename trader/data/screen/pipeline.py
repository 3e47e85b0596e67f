"""The order of the screen's steps, and the rows that it leaves out."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from trader.config.declarations import BAD, BAD_DIVIDEND, REAL, split_ratio
from trader.core.errors import InputError
from trader.data.bars import COLUMNS, as_quoted, previous
from trader.data.files.bars import BAR_COLUMNS, bar_frame
from trader.data.files.layout import RETURNS_ADVICE
from trader.data.listing import Listing
from trader.data.screen import events, moves, ranges
from trader.data.screen.columns import Columns, usual_moves
from trader.data.screen.findings import Findings


def screen(
    symbol: str,
    vendor: pd.DataFrame,
    declared: Mapping[str, str] | None = None,
    *,
    is_price: bool = True,
    unadjusted: bool = False,
) -> Listing:
    """Turn a vendor's columns, as the reader gives them, into bars on one share basis.

    `declared` is this symbol's part of `data.declare`. A series that is no price, such as a yield
    or a volatility index, may jump and may be negative. `unadjusted` says that the closes do not
    include the listed dividends. Suspect bars stay among the bars, as they were given.
    Findings come oldest first.
    """
    declared = declared or {}
    if is_price and moves.are_returns(Columns.of(vendor).close):
        raise InputError(f"{symbol} seems to hold {RETURNS_ADVICE}")
    found = Findings(symbol, vendor.index)
    vendor, halts = _without_untraded_bars(vendor, declared, is_price, found)
    found.dates = vendor.index
    raw = Columns.of(vendor)
    by_row = {row: declared[day] for day, row in _rows(vendor.index, declared).items()}
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        splits = {row: ratio for row, text in by_row.items() if (ratio := split_ratio(text))}
        factor, paid = events.splits_and_distributions(raw, splits, found)
        paid[[row for row, text in by_row.items() if text == BAD_DIVIDEND]] = 0.0
        included = paid * (not unadjusted and events.closes_include_dividends(raw))
        prices = {name: getattr(raw, name) * factor for name in ("open", "high", "low", "close")}
        bars = raw._replace(**prices, volume=raw.volume / factor, dividend=paid - included)
        usual = usual_moves(bars.close)
        bars = ranges.within_ranges(bars, usual, is_price, found)
        if is_price:
            moves.judge(bars, usual, found)
    values = [bars.open, bars.close, bars.dividend, factor, bars.high, bars.low, bars.volume]
    frame = pd.DataFrame(np.array(values).T, vendor.index, COLUMNS, copy=False)
    suspects = sorted(found.suspects.items())
    return Listing(
        as_quoted(frame, included) if included.any() else frame,
        repairs=sorted(found.repairs, key=lambda repair: repair.first),
        suspects=[each for day, each in suspects if declared.get(str(day)) != REAL],
        halts=halts,
        dividends_in_close=bool(included.any()),
    )


def screen_again(
    symbol: str, bars: pd.DataFrame, declared: Mapping[str, str] | None, *, is_price: bool
) -> Listing:
    """Screen bars that were stored, perhaps under other declarations or by an earlier release."""
    vendor = bars.rename(columns={"distribution": "dividend"}).reindex(columns=BAR_COLUMNS)
    screened = screen(symbol, vendor, declared, is_price=is_price)
    screened.bars["split_factor"] *= bars["split_factor"]
    return screened


def _rows(dates: pd.DatetimeIndex, declared: Mapping[str, str]) -> dict[str, int]:
    """The row of each declared day that has a bar. A day without one needs no declaration."""
    return {day: dates.get_loc(pd.Timestamp(day)) for day in declared if pd.Timestamp(day) in dates}


def _without_untraded_bars(
    vendor: pd.DataFrame, declared: Mapping[str, str], is_price: bool, found: Findings
) -> tuple[pd.DataFrame, pd.DatetimeIndex]:
    """Leave out halts and bars declared bad. Their dividends and splits pass to the next bar."""
    raw, rows = Columns.of(vendor), _rows(vendor.index, declared)
    dropped = _halts(raw) & is_price
    dropped[[row for day, row in rows.items() if declared[day] == REAL]] = False
    detail = "nothing traded, so no order fills on {bars} that only repeated the last close"
    found.repaired_all(dropped, "halt", detail, within=1)
    halts = vendor.index[dropped]
    for day, row in rows.items():
        if declared[day] == BAD:
            dropped[row] = True
            found.repaired(row, "declared bad", "the bar is left out, as data.declare says")
    if dropped.all():
        raise InputError(f"data.declare leaves {found.symbol} with no bar. Correct the prices.")
    if not dropped.any():
        return vendor, halts
    days = vendor.index.to_numpy("datetime64[D]").astype(np.int64)
    traded = raw._replace(close=np.where(dropped, np.nan, raw.close))
    return bar_frame(days, traded._asdict()), halts


def _halts(raw: Columns) -> np.ndarray:
    """Bars that repeat the last close without volume, in a series that showed trading before."""
    repeats = (raw.close == previous(raw.close)) & ~(raw.volume > 0)
    for price in (raw.open, raw.high, raw.low):
        repeats &= (price == raw.close) | ~(price > 0)
    # Without a volume or a range, an unchanged close may be an ordinary day.
    last_active = np.maximum.accumulate(np.where(repeats, 0, np.arange(len(repeats))))
    showed_trading = (raw.volume > 0) | (raw.high > raw.low)
    halted: np.ndarray = repeats & showed_trading[last_active]
    return halted
