"""The clock of a run, and the day on which each bar becomes known."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from trader.config.data_settings import Frequency
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data import exchanges, spacing
from trader.data.listing import Listing
from trader.data.spans import Rows

_PERIODS = {"weekly": "W", "monthly": "M"}


@dataclass(frozen=True)
class Clock:
    """The days on which any traded symbol has a bar."""

    dates: pd.DatetimeIndex
    exchange: str | None

    @property
    def periods_per_year(self) -> int:
        return spacing.periods_per_year(self.dates)

    def period_ends(self, frequency: Frequency) -> Rows:
        """The row of each week's or month's last trading day. An unfinished last one has none."""
        if frequency == "as-given":
            return np.arange(len(self.dates))
        periods = self.dates.append(self._next_day()).to_period(_PERIODS[frequency]).asi8
        return np.flatnonzero(periods[1:] != periods[:-1])

    def _next_day(self) -> pd.DatetimeIndex:
        last = self.dates[-1:]
        if exchange := self.exchange or exchanges.exchange_by_dates(self.dates[-500:]):
            return exchanges.next_sessions(exchange, last)
        return last + pd.offsets.BDay()


def next_period_end(exchange: str, day: date, frequency: Frequency) -> date:
    """The first trading day after `day` on which a bar of this frequency is complete."""
    later = exchanges.sessions(exchange, day + timedelta(1), day + timedelta(80))
    ends = later[Clock(later, exchange).period_ends(frequency)] if len(later) else later
    return ends[0].date() if len(ends) else day + timedelta(1)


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


def undated(listings: dict[str, Listing], settings: Settings) -> dict[str, str]:
    """By symbol, why a series cannot be used: its dates do not say when its values were known."""
    traded = [symbol for symbol in settings.traded if symbol in listings] or list(listings)[:1]
    stamps = np.unique(np.concatenate([listings[symbol].bars.index for symbol in traded]))
    clock, problems = pd.DatetimeIndex(stamps), {}
    for symbol, listing in listings.items():
        dates = listing.bars.index
        stated = symbol in settings.data.delay and symbol not in traded
        if stated or np.array_equal(dates, stamps):
            continue
        if not (spacing.skips_days(dates, clock) or spacing.dated_otherwise(dates, clock)):
            continue
        often = f"{symbol} has a value about every {spacing.usual_gap(dates):.0f} days"
        if symbol in traded:
            problems[symbol] = (
                f"{often}, on other dates than the other targets, and a run has one clock."
                " Trade it in a run of its own, or use daily bars for all and set data.frequency."
            )
        else:
            problems[symbol] = (
                f"{often}, and vendors often date such a value by the start of its period, before"
                f' anyone knew it. Say when each is known: data.delay = {{ "{symbol}" = "period" }}'
                ' if at the end of the period that starts on its date, "period + 15 days" if'
                " published later, or a count of trading days after its date (0 for that same day)."
            )
    return problems


def arrival_rows(
    symbol: str, listing: Listing, clock: Clock, settings: Settings, dates: pd.DatetimeIndex
) -> Rows:
    """For a bar of this symbol on each date, the first row of the clock that may use it."""
    release = settings.data.release_of(symbol)
    if release.after_period:
        dates = dates + spacing.period_length(listing.bars.index) - timedelta(1)
    if release.calendar_days:
        dates = dates + timedelta(release.calendar_days)
    rows: Rows = clock.dates.searchsorted(dates) + release.trading_days
    ours, theirs = clock.exchange, listing.exchange
    same_close = settings.trading.fill == "same-close"
    if same_close and not any(release) and not (ours and theirs):
        ours, theirs = _establish_exchanges(symbol, listing, clock, settings)
    if ours and theirs and ours != theirs:
        cut_offs = (exchanges.closes if same_close else exchanges.next_opens)(ours, clock.dates)
        rows = np.maximum(rows, cut_offs.searchsorted(exchanges.closes(theirs, dates)))
    return rows


def fresh_until(
    symbol: str, listing: Listing, clock: Clock, settings: Settings, arrivals: Rows
) -> Rows:
    """By bar, the last row on which it is up to date: if coarse, until the next is due."""
    if symbol not in settings.data.delay:
        return arrivals
    dates = listing.bars.index
    gaps = spacing.expected_gaps(dates)
    next_dates = dates + pd.to_timedelta(np.ceil(gaps), unit="D")
    due = arrival_rows(symbol, listing, clock, settings, next_dates)
    return np.where(gaps >= spacing.WIDE_GAP_DAYS, np.maximum(arrivals, due - 1), arrivals)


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
