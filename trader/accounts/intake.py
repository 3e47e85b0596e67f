"""Finds the trading days that an account can process now."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import pandas as pd

from storage import panels
from storage.database import Database, Transaction
from trader.accounts.account import Account
from trader.accounts.timetable import Readiness, Timetable
from trader.config.registry import build_lineup
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data import first_seen
from trader.data.alignment import align
from trader.data.dataset import resolve_targets
from trader.data.panel import Panel
from trader.data.sources import Listing, load_listings
from trader.engine.plan import Plan, checked_plan, make_plan
from trader.engine.schedule import retraining_dates


@dataclass(frozen=True)
class Intake:
    """`plan` covers the days that are ready, and is None if there are none."""

    listings: dict[str, Listing]
    timetable: Timetable
    readiness: Readiness
    plan: Plan | None


def first_intake(database: Database, settings: Settings, as_of: date | None) -> Intake:
    """For a new account, which starts at `trading.start` or else on the latest ready day."""
    listings = _fetch(database, settings, as_of)
    settings = resolve_targets(settings, list(listings))
    timetable = Timetable.of(listings, settings)
    listings = {symbol: timetable.finished(symbol, each) for symbol, each in listings.items()}
    panel = align(listings, settings)
    start = settings.trading.start
    readiness = timetable.readiness(listings, start or panel.dates[-30:][0].date(), as_of)
    panel = _ready_part(panel, readiness)
    if start and panel.row(start) == len(panel):
        return Intake(listings, timetable, readiness, None)
    plan = checked_plan(settings, panel, start or panel.dates[-1].date())
    return Intake(listings, timetable, readiness, plan)


def next_intake(
    database: Database, account: Account, settings: Settings, frozen: Panel, as_of: date | None
) -> Intake:
    """For an open account, whose last stored day is `frozen`."""
    listings = _fetch(database, settings, as_of)
    if set(listings) != set(frozen.symbols):
        raise InputError(
            f"The account {settings.name} was opened on {', '.join(frozen.symbols)}, and its data"
            f" now has {', '.join(listings)}. Restore the data, or give the config a new name."
        )
    timetable = Timetable(settings, account.run.summary["exchange"])
    listings = {symbol: timetable.finished(symbol, listings[symbol]) for symbol in frozen.symbols}
    with database.write() as transaction:
        listings = keep_files(transaction, account.run.id, listings, as_of)
    readiness = timetable.readiness(listings, account.last_day + timedelta(1), as_of)
    new = _ready_part(align(listings, settings, frozen), readiness)
    plan = _continued_plan(database, account, settings, new) if len(new) else None
    return Intake(listings, timetable, readiness, plan)


def keep_files(
    transaction: Transaction, run_id: int, listings: dict[str, Listing], as_of: date | None = None
) -> dict[str, Listing]:
    """Put files' bars through the account's first-seen store, as Yahoo's already have been."""
    kept = dict(listings)
    for symbol, listing in listings.items():
        if not listing.downloaded:
            bars = first_seen.keep(transaction, symbol, listing.bars, run_id)
            kept[symbol] = replace(listing, bars=bars.loc[: as_of and pd.Timestamp(as_of)])
    return kept


def last_frozen_day(transaction: Transaction, account: Account) -> Panel:
    return Panel.restored(panels.read_panel(transaction, account.run.panel_id, account.last_day))


def _fetch(database: Database, settings: Settings, as_of: date | None) -> dict[str, Listing]:
    end = min(filter(None, (settings.data.end, as_of)), default=None)
    return load_listings(settings.changed("data", end=end), database)


def _ready_part(panel: Panel, readiness: Readiness) -> Panel:
    return panel[: panel.row(readiness.waits_from)] if readiness.waits_from else panel


def _continued_plan(database: Database, account: Account, settings: Settings, new: Panel) -> Plan:
    """Load only the frozen days that the new ones depend on, however old the account is."""
    lineup = build_lineup(settings.model)
    with database.read() as transaction:
        dates = panels.read_panel_dates(transaction, account.run.panel_id).append(new.dates)
        scheduled = retraining_dates(dates, settings.schedule, lineup.presample)
        in_force = scheduled[max(0, scheduled.searchsorted(new.dates[0], side="right") - 1)]
        needed = max(
            settings.schedule.window + lineup.presample, settings.positions.volatility_window
        )
        since = dates[max(0, dates.get_loc(min(in_force, new.dates[0])) - needed)].date()
        recent = Panel.restored(panels.read_panel(transaction, account.run.panel_id, since))
    return make_plan(settings, recent.followed_by(new), lineup, scheduled, new.dates[0].date())
