"""A run's clock (the days on which it trades), and the day on which each bar becomes known."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import reduce

import numpy as np
import pandas as pd

from trader.config.data_settings import Frequency
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data import exchanges, spacing
from trader.data.listing import Listing
from trader.data.spans import Rows

_PERIODS = {"weekly": "W", "monthly": "M"}
# The evidence that a series is dated a day early: bars on days when the target has none, and moves
# whose signs agree, or disagree, with the target's next ones by this many standard errors.
FEWEST_STRAY_DAYS, STANDARD_ERRORS = 3, 4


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
                f"The targets {first} and {second} trade on different calendars, and a run has only"
                " one. Trade them in separate runs; each can still be the other's predictor."
            )
    return Clock(_all_dates(traded.values()).as_unit("s"), next(iter(known), None))


def dating_problems(listings: dict[str, Listing], settings: Settings) -> dict[str, str]:
    """By symbol, why a series cannot be used: its dates do not say when its values were known."""
    traded = [symbol for symbol in settings.traded if symbol in listings] or list(listings)[:1]
    clock, problems = _all_dates(listings[symbol] for symbol in traded), {}
    for symbol, listing in listings.items():
        dates = listing.bars.index
        stated = symbol in settings.data.delay and symbol not in traded
        if stated or np.array_equal(dates, clock):
            continue
        if spacing.skips_days(dates, clock) or spacing.dated_otherwise(dates, clock):
            problems[symbol] = _less_frequent(symbol, dates, symbol in traded)
        elif _is_dated_early(listing.bars["close"], listings[traded[0]].bars["close"]):
            problems[symbol] = (
                f"{symbol} seems to be dated a day early, which would leak the future: both its"
                f" trading days and its moves match those of {traded[0]} one day later. Correct"
                f' the dates, or set data.delay = {{ "{symbol}" = "1 day" }}. If they are right,'
                " set that delay to 0."
            )
    return problems


def _all_dates(listings: Iterable[Listing]) -> pd.DatetimeIndex:
    dates = reduce(pd.Index.union, (listing.bars.index for listing in listings))
    return pd.DatetimeIndex(dates, freq=None, name="date")


def _less_frequent(symbol: str, dates: pd.DatetimeIndex, is_traded: bool) -> str:
    often = f"{symbol} has a value about every {spacing.usual_gap(dates):.0f} days"
    if is_traded:
        return (
            f"{often}, on other dates than the other targets, and a run has one calendar."
            " Trade it in a run of its own, or use daily bars for all and set data.frequency."
        )
    return (
        f"{often}, and vendors often date such a value by the start of its period, before"
        f' anyone knew it. Say when each is known: data.delay = {{ "{symbol}" = "period" }}'
        ' if at the end of the period that starts on its date, "period + 15 days" if'
        " published later, or a count of trading days after its date (0 for that same day)."
    )


def _is_dated_early(closes: pd.Series, target: pd.Series) -> bool:
    """Whether a series fits the target's calendar, and follows its moves, only a day later.

    A slip of time zone gives bars from Sunday to Thursday, and a slip of one weekday gives bars on
    holidays. A market that really trades on those days does not foretell the target's moves too.
    """
    closes = closes.loc[target.index[0] : target.index[-1]]
    days, theirs = (each.index.to_numpy("datetime64[D]") for each in (closes, target))

    def count_strays(dates: np.ndarray) -> int:
        return int((theirs.take(theirs.searchsorted(dates), mode="clip") != dates).sum())

    if (strays := count_strays(days)) < FEWEST_STRAY_DAYS:
        return False
    for later in (days + 1, np.busday_offset(days, 1, roll="backward")):
        is_used_early = np.mean(theirs.searchsorted(days) < theirs.searchsorted(later)) > 0.5
        # A seven-day market has three bars that fall on one next weekday.
        fits = np.diff(later).all() and count_strays(later) <= strays / 3
        if fits and is_used_early:
            _, ours, matching = np.intersect1d(later, theirs, return_indices=True)
            agreement = np.sign(np.diff(closes.iloc[ours]) * np.diff(target.iloc[matching]))
            if abs(agreement.sum()) > STANDARD_ERRORS * np.sqrt(len(agreement)):
                return True
    return False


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
