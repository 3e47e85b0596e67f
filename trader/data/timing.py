"""The clock of a run, and the day on which each bar becomes known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data import exchanges
from trader.data.sources import Listing

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Clock:
    """The days on which any traded symbol has a bar."""

    dates: pd.DatetimeIndex
    exchange: str | None

    @property
    def periods_per_year(self) -> int:
        spacing = np.median(np.diff(self.dates[:260]) / np.timedelta64(1, "D"))
        for least_days, periods in ((300, 1), (80, 4), (25, 12), (5, 52)):
            if spacing >= least_days:
                return periods
        return {7: 365, 6: 312}.get(exchanges.days_a_week(self.dates), 252)

    def week_ends(self) -> Rows:
        """The row of each week's last trading day. An unfinished last week has none."""
        last = self.dates[-1]
        over = last.day_of_week >= (6 if exchanges.days_a_week(self.dates) == 7 else 4)
        weeks = self.dates.to_period("W").asi8
        return np.flatnonzero(np.append(weeks[1:] != weeks[:-1], over))


def trading_clock(listings: dict[str, Listing], settings: Settings) -> Clock:
    traded = {symbol: listings[symbol] for symbol in settings.traded}
    known = {listing.exchange: symbol for symbol, listing in traded.items() if listing.exchange}
    seven_day = {exchanges.days_a_week(each.bars.index) == 7: name for name, each in traded.items()}
    for by_calendar in (known, seven_day):
        if len(by_calendar) > 1:
            first, second, *_ = by_calendar.values()
            raise InputError(
                f"The targets {first} and {second} trade on different calendars, and a run has one"
                " clock. Trade them in separate runs; each can still be the other's predictor."
            )
    stamps = np.concatenate([listing.bars.index.to_numpy() for listing in traded.values()])
    dates = pd.DatetimeIndex(np.unique(stamps), name="date").as_unit("s")
    return Clock(dates, next(iter(known), None))


def arrival_rows(
    symbol: str, listing: Listing, clock: Clock, settings: Settings, dates: pd.DatetimeIndex
) -> Rows:
    """For a bar of this symbol on each date, the first row of the clock that may use it."""
    delay = settings.data.delay.get(symbol, 0)
    rows: Rows = clock.dates.searchsorted(dates) + delay
    ours, theirs = clock.exchange, listing.exchange
    same_close = settings.trading.fill == "same-close"
    if same_close and not delay and not (ours and theirs):
        ours, theirs = _establish_exchanges(symbol, listing, clock, settings)
    if ours and theirs and ours != theirs:
        cut_offs = (exchanges.closes if same_close else exchanges.next_opens)(ours, clock.dates)
        rows = np.maximum(rows, cut_offs.searchsorted(exchanges.closes(theirs, dates)))
    return rows


def _establish_exchanges(
    symbol: str, listing: Listing, clock: Clock, settings: Settings
) -> tuple[str | None, str | None]:
    """Trading at the close needs to know who closes first, unless both keep the same days."""
    dates = listing.bars.index
    if not exchanges.trades_on_holidays_of(dates, clock.dates):
        return None, None
    ours = clock.exchange or exchanges.exchange_by_dates(clock.dates)
    theirs = listing.exchange or exchanges.exchange_by_dates(dates)
    if not (ours and theirs):
        unknown = symbol if ours else settings.traded[0]
        raise InputError(
            f"{symbol} does not keep the targets' trading days, so it may close after them, and"
            " same-close fills would then use the future. Name the exchange, as in"
            f' data.exchange = {{ "{unknown}" = "XLON" }}, or set data.delay for {symbol}.'
        )
    return ours, theirs
