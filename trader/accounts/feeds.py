"""An account's prices: what its sources give now, joined to the bars that it first saw."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import pandas as pd

from storage import bars as stored_bars
from storage.database import Database, Transaction
from trader.accounts.account import Account
from trader.accounts.timetable import Timetable
from trader.config.settings import Settings
from trader.core import clock
from trader.core.errors import FeedError, InputError
from trader.data import first_seen
from trader.data.first_seen import Splice
from trader.data.panel import Panel
from trader.data.sources import Listing, screened_listings

# A new account judges only its latest bars strictly, so that a past crash does not hold it.
RECENT = timedelta(days=7)
# A dividend that Yahoo posts, moves or withdraws within this time is still seen.
OVERLAP = timedelta(days=120)
# A source may take back its latest bar. One that has lost more was cut short.
WITHDRAWN_BARS = 1


@dataclass(frozen=True)
class Feed:
    """One symbol. `listing` has the stored bars and then the new ones, on the stored basis."""

    listing: Listing
    splice: Splice


def whole_listings(
    database: Database, settings: Settings, as_of: date | None
) -> dict[str, Listing]:
    """All that the sources have, for a new account or a new predictor."""
    settings = _ending(settings, as_of)
    live_from = min(settings.data.end or date.max, clock.now().date()) - RECENT
    return screened_listings(settings, database, live_from=live_from, since=None)


def later_listings(
    database: Database, settings: Settings, frozen: Panel, as_of: date | None
) -> dict[str, Listing]:
    """What the sources have after the frozen days, and enough before to join the two."""
    oldest = max(frozen.bar_date[-1].min().item(), frozen.dates[-1].date() - OVERLAP)
    listings = screened_listings(
        _ending(settings, as_of), database, live_from=oldest + timedelta(1), since=oldest - OVERLAP
    )
    if set(listings) != set(frozen.listed):
        raise InputError(
            f"The account {settings.name} was opened on {', '.join(frozen.listed)}, and its data"
            f" now has {', '.join(listings)}. Restore the data, or run `trader paper apply` to"
            " change its predictors."
        )
    return listings


def join(
    transaction: Transaction,
    run_id: int | None,
    symbol: str,
    listing: Listing,
    timetable: Timetable,
) -> Feed:
    """Join a symbol's finished bars to those of the account `run_id`, if it exists yet."""
    listing = timetable.finished(symbol, listing)
    incoming = listing.bars
    if run_id is None:
        splice = first_seen.unseen(symbol, incoming)
    else:
        is_level = timetable.settings.data.transform_of(symbol) == "level"
        splice = first_seen.splice(
            transaction,
            symbol,
            incoming,
            run_id,
            provisional=listing.downloaded,
            splits=not is_level,
        )
    lost = splice.stored.index[splice.stored.index > incoming.index[-1]]
    if len(lost) > WITHDRAWN_BARS and not timetable.settings.data.offline:
        raise FeedError(
            f"The prices of {symbol} end on {incoming.index[-1].date()}, though they had reached"
            f" {lost[-1].date()}. The file or the download is incomplete: fetch it again."
        )
    doubted = {finding.first for finding in listing.suspects}
    believed = [
        each
        for each in splice.revisions
        if each.field != "distribution" or each.date not in doubted
    ]
    splice = replace(splice, revisions=believed)
    return Feed(replace(listing, bars=splice.bars), splice)


def save_feeds(
    transaction: Transaction, run_id: int, feeds: dict[str, Feed], frozen: Panel
) -> None:
    """Store the bars that the frozen days have used. A later one may yet be corrected."""
    for symbol, feed in feeds.items():
        replace(feed.splice, run_id=run_id).save(transaction, last_bar(frozen, symbol))


def match_store_to(transaction: Transaction, account: Account, frozen: Panel) -> None:
    """Make the account's own bars end where its frozen days do.

    This is for a rewind, and for an account of release 0.1.0, which stored bars before it used
    them and had no copy of Yahoo's.
    """
    run_id, start = account.run.id, account.settings.data.start
    for symbol in frozen.listed:
        last = last_bar(frozen, symbol)
        if own := stored_bars.find_series(transaction, symbol, run_id):
            stored_bars.delete_bars(transaction, own.id, after=last)
        elif shared := stored_bars.find_series(transaction, symbol, None):
            bars = stored_bars.read_bars(transaction, shared.id, start or date.min)
            pending = stored_bars.pending_revisions(transaction, shared.id)
            first_seen.copy(transaction, symbol, run_id, bars.loc[: pd.Timestamp(last)], pending)


def last_bar(frozen: Panel, symbol: str) -> date:
    day: date = frozen.bar_date[-1, frozen.symbols.index(symbol)].item()
    return day


def _ending(settings: Settings, as_of: date | None) -> Settings:
    return settings.changed("data", end=min(filter(None, (settings.data.end, as_of)), default=None))
