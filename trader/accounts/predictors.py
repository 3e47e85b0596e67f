"""Gives an open account other predictors. Its past days keep the prices that they used."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from storage import accounts, panels, runs
from storage import bars as stored_bars
from storage.database import Database, Transaction
from trader.accounts.account import Account
from trader.accounts.feeds import Feed, join, save_feeds
from trader.accounts.timetable import Timetable
from trader.config.settings import Settings
from trader.core.errors import FeedError, InputError
from trader.data.alignment import recast
from trader.data.panel import Panel
from trader.data.screen import refusal
from trader.data.sources import Listing
from trader.engine.plan import Plan


@dataclass(frozen=True)
class Recast:
    """The account's frozen days, as its new predictors would have filled them."""

    panel: Panel
    feeds: dict[str, Feed]
    changes: list[str]

    def save(self, transaction: Transaction, account: Account) -> None:
        run = account.run
        for position, terms in enumerate(account.terms):
            if terms.panel_id is None:
                accounts.update_terms(transaction, run.id, position, panel_id=run.panel_id)
        panel_id = panels.add_panel(transaction, self.panel.stored(), None)
        runs.update_run(transaction, run.id, panel_id=panel_id)
        continued = [symbol for symbol, feed in self.feeds.items() if feed.splice.series_id]
        stored_bars.delete_series(transaction, run.id, keeping=continued)
        save_feeds(transaction, run.id, self.feeds, self.panel)


def recast_predictors(
    database: Database,
    account: Account,
    settings: Settings,
    listings: dict[str, Listing],
    frozen: Panel,
) -> Recast | None:
    """None if the listings are the account's series, and `settings` treat them as before."""
    before = account.settings
    own = {*settings.trading.targets, *settings.traded}
    for symbol in own:
        if settings.data.transform_of(symbol) != before.data.transform_of(symbol):
            raise InputError(
                f"An open account cannot change the transform of its target {symbol}."
                " Give the config a new name to open another account."
            )
    timetable = Timetable(settings, account.timetable.exchange)
    feeds, changes = {}, [f"{name} is dropped" for name in frozen.listed if name not in listings]
    with database.read() as transaction:
        for symbol, listing in listings.items():
            if symbol in own:
                feeds[symbol] = join(transaction, account.run.id, symbol, listing, timetable)
            elif symbol in frozen.listed:
                with suppress(FeedError):
                    feeds[symbol] = join(transaction, account.run.id, symbol, listing, timetable)
            if symbol not in feeds:
                if refused := [each for each in listing.suspects if not each.strict_only]:
                    raise refusal(refused)
                feeds[symbol] = join(transaction, None, symbol, listing, timetable)
                changes.append(
                    f"{symbol} {'has a new source' if symbol in frozen.listed else 'is added'}"
                )
    if not changes and _treatment(settings) == _treatment(before):
        return None
    known = {
        symbol: replace(feed.listing, bars=feed.listing.bars.loc[: frozen.dates[-1]])
        for symbol, feed in feeds.items()
    }
    for symbol, listing in known.items():
        if listing.bars.empty:
            raise InputError(
                f"{symbol} has no bar up to the account's last day, {account.last_day}."
            )
    return Recast(recast(frozen, known, settings), feeds, changes)


def check_history(plan: Plan) -> None:
    """Refuse a predictor that begins after the window of the model in force does."""
    if not all(np.isfinite(slot.window(plan.fit_rows[0])).all() for slot in plan.slots):
        raise InputError(
            "A predictor has too little history for the window of the model in force, which is"
            f" dated {plan.panel.dates[plan.fit_rows[0]].date()}. Supply its earlier prices, or"
            " shorten schedule.window."
        )


def _treatment(settings: Settings) -> list[object]:
    """The settings that shape a predictor's past values."""
    data = settings.data
    return [data.changes, data.transform, data.derived, data.delay]
