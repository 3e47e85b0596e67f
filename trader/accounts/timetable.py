"""When an account's days finish, which bars are due, and when a signal is too late."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

import pandas as pd

from trader.config.settings import Settings
from trader.core import clock
from trader.core.errors import InputError
from trader.data import exchanges
from trader.data.listing import Listing
from trader.data.panel import STALE_AFTER
from trader.data.spacing import is_coarse
from trader.data.timing import arrival_rows, next_period_end, trading_clock

# Longer than any delay, so every bar that could still be due is looked at.
LOOK_BACK = timedelta(days=400)


@dataclass(frozen=True)
class Readiness:
    """Days from `waits_from` on lack a bar that may still come. `absent` ones will not."""

    waits_from: pd.Timestamp | None
    awaited: str | None
    absent: dict[date, list[str]]


@dataclass(frozen=True)
class Timetable:
    """An account's trading days and deadlines, by its exchange's calendar. Times are in UTC."""

    settings: Settings
    exchange: str

    @classmethod
    def of(cls, listings: dict[str, Listing], settings: Settings) -> "Timetable":
        """Unless its targets say otherwise, an account keeps New York's hours."""
        days = trading_clock(listings, settings)
        if len(days.dates) > 2 and days.periods_per_year < 252:
            raise InputError(
                "A paper account needs daily bars of its targets. To trade by the week or the"
                " month, supply those and set data.frequency."
            )
        seven_day = exchanges.days_a_week(days.dates) == 7
        usual = exchanges.ALWAYS_OPEN if seven_day else exchanges.NEW_YORK
        return cls(settings, days.exchange or usual)

    def finished(self, symbol: str, listing: Listing) -> Listing:
        """Without a bar that was saved while its market was still open."""
        settled = clock.now() - timedelta(minutes=self.settings.paper.settle_minutes)
        exchange, bars = self._exchange_of(listing), listing.bars
        if listing.saved_at:
            early = exchanges.closes(exchange, bars.index[-1:])[0] - listing.saved_at
            # Any earlier, and it is the file's time that is wrong.
            bars = bars[:-1] if timedelta(0) < early < timedelta(days=1) else bars
        bars = bars.loc[: pd.Timestamp(exchanges.last_finished_day(exchange, settled))]
        if bars.empty:
            raise InputError(f"{symbol} has no finished trading day yet.")
        return replace(listing, bars=bars)

    def readiness(self, listings: dict[str, Listing], since: date, as_of: date | None) -> Readiness:
        """Which bars the trading days from `since` on lack, and whether they may still come."""
        days = trading_clock(listings, self.settings)
        now = self._now(as_of)
        patience = timedelta(hours=self.settings.paper.deadline_hours)
        waits: list[tuple[pd.Timestamp, str]] = []
        absent = defaultdict(list)
        for symbol, listing in listings.items():
            exchange, dates = self._exchange_of(listing), listing.bars.index
            if is_coarse(dates):  # No calendar says when such a value is due.
                continue
            expected = exchanges.sessions(exchange, since - LOOK_BACK, days.dates[-1])
            # A series that has stopped is not waited for night after night.
            expected = expected[: expected.searchsorted(dates[-1], side="right") + STALE_AFTER + 1]
            missing = expected.difference(dates)
            if missing.empty:
                continue
            rows = arrival_rows(symbol, listing, days, self.settings, missing)
            closes = exchanges.closes(exchange, missing)
            for day, row, closed in zip(missing, rows, closes, strict=True):
                if row >= len(days.dates) or (needed := days.dates[row]).date() < since:
                    continue
                if day > dates[-1] and now < max(closed, self.close(needed)) + patience:
                    waits.append((needed, f"{symbol}'s bar of {day.date()}"))
                else:
                    absent[needed.date()].append(f"{symbol} has no bar for {day.date()}")
        waits_from, awaited = min(waits, default=(None, None))
        return Readiness(waits_from, awaited, absent)

    def close(self, day: date) -> datetime:
        moment: datetime = exchanges.closes(self.exchange, pd.DatetimeIndex([day]))[0]
        return moment

    def next_day(self, day: date) -> date:
        """The date of the next bar, which with weekly or monthly bars is not the next session."""
        return next_period_end(self.exchange, day, self.settings.data.frequency)

    def next_session(self, day: date) -> date:
        return next_period_end(self.exchange, day, "as-given")

    def due(self, last_day: date) -> datetime:
        """When the day after `last_day` can be stepped."""
        settle = timedelta(minutes=self.settings.paper.settle_minutes)
        return self.close(self.next_day(last_day)) + settle

    def deadline(self, last_day: date) -> datetime | None:
        """When an account that has reached `last_day` turns stale; None past `data.end`."""
        day = self.next_day(last_day)
        if day > (self.settings.data.end or day):
            return None
        return self.close(day) + timedelta(hours=self.settings.paper.deadline_hours)

    def staleness(self, last_day: date, as_of: date | None = None) -> str | None:
        """Why an account that has reached `last_day` is behind, if it is."""
        deadline = self.deadline(last_day)
        if deadline and self._now(as_of) > deadline:
            day = self.next_day(last_day)
            return (
                f"The account is stale: it has reached {last_day}, and {day} is overdue. It needs"
                " newer prices and a `trader paper step`."
            )
        return None

    def fill_times(self, days: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """A signal made after this time could not have been traded."""
        fill = self.settings.trading.fill
        if fill == "next-open":
            return exchanges.next_opens(self.exchange, days)
        if fill == "next-close":
            days = exchanges.next_sessions(self.exchange, days)
        return exchanges.closes(self.exchange, days)

    def _now(self, as_of: date | None) -> datetime:
        """With `as_of`, deadlines are judged as they stood when that day closed."""
        return min(clock.now(), self.close(as_of)) if as_of else clock.now()

    def _exchange_of(self, listing: Listing) -> str:
        seven_day = exchanges.days_a_week(listing.bars.index) == 7
        if listing.exchange or seven_day:
            return listing.exchange or exchanges.ALWAYS_OPEN
        return exchanges.NEW_YORK if self.exchange == exchanges.ALWAYS_OPEN else self.exchange
