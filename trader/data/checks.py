"""Finds what is wrong or odd in a symbol's bars."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from trader.data import exchanges
from trader.data.alignment import real_opens
from trader.data.panel import STALE_AFTER
from trader.data.sources import Listing

COMMON_SPLITS = np.array([1.5, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50, 100])
# A stock still moves on the day that it splits.
SPLIT_TOLERANCE = 0.05
# Without a calendar, only a gap longer than any holiday stands out.
LONGEST_HOLIDAY_DAYS = 6


class Finding(NamedTuple):
    symbol: str
    problem: str
    first: date
    last: date
    detail: str


def check_listing(symbol: str, listing: Listing) -> list[Finding]:
    bars = listing.bars
    return [
        *_gaps(symbol, listing),
        *_stale_opens(symbol, bars),
        *_zero_prices(symbol, bars),
        *possible_splits(symbol, bars),
    ]


def possible_splits(symbol: str, bars: pd.DataFrame) -> Iterator[Finding]:
    """Jumps by a usual split ratio that had already happened at the open."""
    opens, closes, paid = (bars[name].to_numpy() for name in ("open", "close", "distribution"))
    closes = np.where(closes > 0, closes, np.nan)
    before = np.append(np.nan, closes[:-1])
    jump, lasting = before / (np.where(opens > 0, opens, closes) + paid), before / (closes + paid)
    for row in np.flatnonzero((lasting > 1.35) | (lasting < 1 / 1.35)):
        distance = np.abs(abs(np.log(jump[row])) - np.log(COMMON_SPLITS))
        if distance.min() < SPLIT_TOLERANCE:
            ratio = f"{COMMON_SPLITS[distance.argmin()]:g}"
            split = f"{ratio}:1" if jump[row] > 1 else f"1:{ratio}"
            day = bars.index[row].date()
            detail = f"the close moves {1 / lasting[row] - 1:+.0%}, as in a {split} split"
            yield Finding(symbol, "possible split", day, day, detail)


def long_gaps(symbol: str, dates: pd.DatetimeIndex, least_days: float) -> Iterator[Finding]:
    spacing = np.diff(dates) / np.timedelta64(1, "D")
    if len(spacing):
        for row in np.flatnonzero(spacing > max(least_days, 1.6 * np.median(spacing))):
            first, last = dates[[row, row + 1]].date
            yield Finding(symbol, "gap", first, last, f"{spacing[row]:.0f} days between bars")


def _gaps(symbol: str, listing: Listing) -> Iterator[Finding]:
    dates = listing.bars.index
    exchange = listing.exchange or exchanges.exchange_by_dates(dates)
    expected = exchanges.sessions(exchange, dates[0], dates[-1]) if exchange else dates[:0]
    # Calendars list holidays only from 1970, and weekly bars skip most sessions.
    expected = expected[expected.year >= 1970]
    missing = ~expected.isin(dates)
    if expected.empty or missing.mean() > 0.5:
        yield from long_gaps(symbol, dates, LONGEST_HOLIDAY_DAYS)
        return
    yield from long_gaps(symbol, dates[dates <= expected[0]], LONGEST_HOLIDAY_DAYS)
    for first, last, count in _stretches(expected, missing, 1):
        effect = ", so positions go flat" if count > STALE_AFTER else ""
        yield Finding(symbol, "gap", first, last, f"no bar on {count} {exchange} days{effect}")


def _stale_opens(symbol: str, bars: pd.DataFrame) -> Iterator[Finding]:
    stale = np.isnan(real_opens("", bars)) & (bars["open"] > 0).to_numpy()
    for first, last, count in _stretches(bars.index, stale, 250):
        detail = f"on {count:,} days most recent opens copy a close; fills use the close"
        yield Finding(symbol, "stale opens", first, last, detail)


def _zero_prices(symbol: str, bars: pd.DataFrame) -> Iterator[Finding]:
    for field in ("open", "close"):
        for first, last, count in _stretches(bars.index, (bars[field] <= 0).to_numpy(), 250):
            detail = f"the {field} is zero or negative on {count:,} days"
            yield Finding(symbol, "zero price", first, last, detail)


def _stretches(
    dates: pd.DatetimeIndex, flagged: np.ndarray, within: int
) -> Iterator[tuple[date, date, int]]:
    """Group flagged days no more than `within` rows apart: first, last and count."""
    rows = np.flatnonzero(flagged)
    for group in np.split(rows, np.flatnonzero(np.diff(rows) > within) + 1):
        if len(group):
            yield dates[group[0]].date(), dates[group[-1]].date(), len(group)
