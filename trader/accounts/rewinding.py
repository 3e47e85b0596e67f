"""Undoes an account's latest days, so that they can be redone from corrected prices."""

from datetime import date

from storage import accounts, runs
from storage.database import Database, Transaction
from trader.accounts.account import (
    Account,
    check_unchanged,
    frozen_days,
    get_account,
    record_event,
    save_book,
)
from trader.accounts.binding import bound_settings
from trader.accounts.feeds import join, later_listings, match_store_to
from trader.accounts.posting import DAILY_EVENTS
from trader.accounts.replay import current_lineup, read_spans
from trader.accounts.timetable import Timetable
from trader.config.reader import Config
from trader.core import clock
from trader.core.errors import InputError
from trader.text.numbers import money, plural


def undo(database: Database, config: Config, to: date) -> date:
    """Take the account back to its close of `to`, and return the last day undone.

    Nothing changes unless the sources can be read, and join the days that are kept.
    """
    with database.read() as transaction:
        account = get_account(transaction, config.settings().name)
        _check_possible(account, to)
        run = account.run
        panel = frozen_days(transaction, account)
        spans = read_spans(transaction, account, panel, to)
        signals = runs.read_rows(transaction, run.id, "signals")
        corrections = accounts.read_corrections(transaction, run.id)
    book = None
    for span in spans:
        book = span.trade(span.stored_forecasts(signals), book, corrections).book
    assert book is not None
    assert book.day is not None
    kept = panel[: panel.row(book.day) + 1]
    settings = bound_settings(account.settings, config, panel.symbols)
    listings = later_listings(database, settings, kept, account.last_day)
    timetable = Timetable(settings, account.timetable.exchange)
    with database.write() as transaction:
        check_unchanged(transaction, account)
        match_store_to(transaction, account, kept)
        for symbol, listing in listings.items():
            join(transaction, run.id, symbol, listing, timetable)
        accounts.undo_days(
            transaction, run.id, run.panel_id, book.day, account.last_day, clock.stamp()
        )
        accounts.mark_events_undone(transaction, run.id, book.day, DAILY_EVENTS)
        accounts.update_account(transaction, run.id, held=[], problem=None)
        save_book(transaction, account, book)
        _skip_unusable_terms(transaction, account, book.day)
        detail = (
            f"{plural(len(panel) - len(kept), 'day')} up to {account.last_day} undone;"
            f" equity then stood at {money(account.book.equity)}"
        )
        record_event(transaction, run.id, book.day, "rewound", detail)
    return account.last_day


def _check_possible(account: Account, to: date) -> None:
    name = account.run.name
    if account.terms[-1].status == "closed":
        raise InputError(
            f"The account {name} is closed. Give the config a new name to open another."
        )
    if to >= account.last_day:
        raise InputError(
            f"The account {name} has reached {account.last_day}, so there is no day after {to} to"
            " redo. Name the last day that was right."
        )
    if to < account.first_day:
        raise InputError(
            f"The account {name} opened on {account.first_day}, which is the furthest that it can"
            " go back. To start afresh, give the config a new name."
        )


def _skip_unusable_terms(transaction: Transaction, account: Account, day: date) -> None:
    """Days are redone under the terms that they had, unless those can no longer be run.

    That is so once their predictors or their forecaster's code have been replaced. The terms that
    replaced them then start at `day`.
    """
    for position, terms in enumerate(account.terms[:-1]):
        replaced_after = account.terms[position + 1].after
        assert replaced_after is not None
        if replaced_after > day and (terms.panel_id or current_lineup(terms) is None):
            accounts.update_terms(transaction, account.run.id, position + 1, after=day)
