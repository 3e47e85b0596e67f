"""Finds the trading days that an account can process now."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

import pandas as pd

from storage import panels
from storage.database import Database
from strategies.records import Book
from trader.accounts.account import Account, check_unchanged, frozen_days
from trader.accounts.feeds import (
    RECENT,
    Feed,
    join,
    later_listings,
    match_store_to,
    whole_listings,
)
from trader.accounts.holds import Suspect, doubts, holding, stored_suspects
from trader.accounts.timetable import Readiness, Timetable
from trader.config.registry import build_lineup
from trader.config.settings import Settings
from trader.core.errors import FeedError
from trader.data.alignment import align
from trader.data.dataset import resolve_targets
from trader.data.panel import Panel
from trader.data.screen import refusal
from trader.data.sources import Listing
from trader.data.timing import arrival_rows, trading_clock
from trader.engine.market import history_needed
from trader.engine.plan import Plan, checked_plan, make_plan, rows_needed
from trader.engine.schedule import retraining_dates


@dataclass(frozen=True)
class Intake:
    """`plan` covers the days that are ready, and is None if there are none."""

    feeds: dict[str, Feed]
    timetable: Timetable
    readiness: Readiness
    suspects: list[Suspect]  # those that hold the day after the plan's, and those accepted
    plan: Plan | None


def first_intake(database: Database, settings: Settings, as_of: date | None) -> Intake:
    """For a new account, which starts at `trading.start` or else on the latest ready day."""
    listings = whole_listings(database, settings, as_of)
    settings = resolve_targets(settings, list(listings))
    timetable, start = Timetable.of(listings, settings), settings.trading.start
    with database.read() as transaction:
        feeds = {
            name: join(transaction, None, name, each, timetable) for name, each in listings.items()
        }
    listings = _listings(feeds)
    days = trading_clock(listings, settings).dates
    # There is no day to hold before the account's first, so those bars are judged as a backtest's.
    first_day = days[days.searchsorted(pd.Timestamp(start)) :][:1].date if start else []
    past = min(first_day, default=date.max) if start else days[-1].date() - RECENT
    refused = [
        finding
        for listing in listings.values()
        for finding in listing.suspects
        if finding.first in first_day or (finding.first <= past and not finding.strict_only)
    ]
    if refused:
        raise refusal(refused)
    suspects = [each for each in _suspects(feeds, settings) if each.bar_date > past]
    readiness = timetable.readiness(listings, start or days[-30:][0].date(), as_of)
    panel, held = _ready_days(listings, settings, None, readiness, suspects)
    if start and panel.row(start) == len(panel):
        return Intake(feeds, timetable, readiness, held, None)
    plan = checked_plan(settings, panel, start or panel.dates[-1].date())
    return Intake(feeds, timetable, readiness, held, plan)


def next_intake(
    database: Database, account: Account, settings: Settings, as_of: date | None
) -> Intake:
    """For an open account, up to the last day of the terms that `settings` belong to."""
    with database.write() as transaction:
        check_unchanged(transaction, account)
        frozen = frozen_days(transaction, account, account.last_day)
        match_store_to(transaction, account, frozen)
    listings = later_listings(database, settings, frozen, as_of)
    timetable = Timetable(settings, account.timetable.exchange)
    feeds = {}
    with database.read() as transaction:
        for symbol in frozen.listed:
            try:
                feeds[symbol] = join(
                    transaction, account.run.id, symbol, listings[symbol], timetable
                )
            except FeedError as error:
                if symbol in (*settings.trading.targets, *settings.traded):
                    raise
                raise FeedError(
                    f"{error} To take them as they are, run `trader paper apply`."
                ) from None
    listings = _listings(feeds)
    accepted = [each for each in stored_suspects(account) if each.accepted]
    known = {(each.bar, each.values) for each in accepted}
    suspects = [
        each
        for each in _suspects(feeds, settings, account.book)
        if (each.bar, each.values) not in known
    ]
    readiness = timetable.readiness(listings, account.last_day + timedelta(1), as_of)
    new, held = _ready_days(listings, settings, frozen, readiness, suspects)
    if (until := account.next_terms[1]) and len(new) and new.dates[-1].date() >= until:
        new, held = new[: new.row(until + timedelta(1))], []
    plan = _continued_plan(database, account, settings, new) if len(new) else None
    return Intake(feeds, timetable, readiness, accepted + held, plan)


def _listings(feeds: dict[str, Feed]) -> dict[str, Listing]:
    return {symbol: feed.listing for symbol, feed in feeds.items()}


def _suspects(
    feeds: dict[str, Feed], settings: Settings, book: Book | None = None
) -> Iterator[Suspect]:
    """Each doubtful bar that is not stored yet. One that no day needs yet holds `date.max`."""
    days = trading_clock(_listings(feeds), settings)
    ordered = zip(settings.traded, book.pending, strict=True) if book else []
    at_the_open = [name for name, shares in ordered if shares is not None]
    for symbol, feed in feeds.items():
        needs_open = symbol in at_the_open and settings.trading.fill == "next-open"
        for day, detail in doubts(feed, settings, needs_open=needs_open).items():
            bar = feed.listing.bars.loc[pd.Timestamp(day) :][:1]
            (row,) = arrival_rows(symbol, feed.listing, days, settings, bar.index)
            close, paid = (float(f"{bar[name].iloc[0]:.5g}") for name in ("close", "distribution"))
            yield Suspect(
                symbol=symbol,
                bar_date=bar.index[0].date(),
                day=days.dates[row].date() if row < len(days.dates) else date.max,
                values=(close, paid),
                detail=detail,
            )


def _ready_days(
    listings: dict[str, Listing],
    settings: Settings,
    frozen: Panel | None,
    readiness: Readiness,
    suspects: list[Suspect],
) -> tuple[Panel, list[Suspect]]:
    """The days before the first that lacks a bar or has a suspect one, and that day's suspects."""
    trusted = dict(listings)
    for suspect in suspects:
        listing = trusted[suspect.symbol]
        earlier = listing.bars[listing.bars.index < pd.Timestamp(suspect.bar_date)]
        trusted[suspect.symbol] = replace(listing, bars=earlier)
    waits_from = readiness.waits_from.date() if readiness.waits_from else date.max
    stop = min([waits_from, *(suspect.day for suspect in suspects)])
    panel = align(trusted, settings, frozen)
    if stop == date.max:
        return panel, []
    return panel[: panel.row(stop)], [each for each in holding(suspects) if each.day == stop]


def _continued_plan(database: Database, account: Account, settings: Settings, new: Panel) -> Plan:
    """Load only the frozen days that the new ones depend on, however old the account is."""
    lineup = build_lineup(settings.model)
    with database.read() as transaction:
        dates = panels.read_panel_dates(transaction, account.run.panel_id).append(new.dates)
        scheduled = retraining_dates(dates, settings.schedule, lineup.presample)
        in_force = scheduled[max(0, scheduled.searchsorted(new.dates[0], side="right") - 1)]
        needed = max(rows_needed(settings, lineup), history_needed(settings))
        since = dates[max(0, dates.get_loc(min(in_force, new.dates[0])) - needed)].date()
        recent = frozen_days(transaction, account, since)
    return make_plan(settings, recent.followed_by(new), lineup, scheduled, new.dates[0].date())
