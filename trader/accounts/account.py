"""A paper account as it is stored, and the settings that it is bound to."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from storage import accounts, panels, runs
from storage.accounts import Event, StoredAccount, Terms
from storage.database import Database, Transaction
from storage.runs import RunRow
from strategies.records import Book
from trader.accounts.timetable import Timetable
from trader.config.settings import Settings
from trader.config.stored import stored_settings
from trader.core import clock
from trader.core.errors import InputError
from trader.data.panel import Panel
from trader.text.numbers import listed


class AccountInUseError(InputError):
    """Another process holds the account's lock."""


@dataclass(frozen=True)
class Account:
    """A snapshot of what is stored. Its `settings` are the latest, which a rewind may not use."""

    run: RunRow
    state: StoredAccount
    terms: list[Terms]  # oldest first

    @cached_property
    def settings(self) -> Settings:
        return stored_settings(self.terms[-1].settings)

    @property
    def book(self) -> Book:
        return replace(Book(**self.state.book), day=self.last_day)

    @property
    def last_day(self) -> date:
        return date.fromisoformat(self.state.book["day"])

    @property
    def first_day(self) -> date:
        return date.fromisoformat(self.run.summary["first_day"])

    @property
    def timetable(self) -> Timetable:
        return Timetable(self.settings, self.run.summary["exchange"])

    @property
    def next_terms(self) -> tuple[Terms, date | None]:
        """The next day's terms, and their last day: after a rewind, later terms may lie ahead."""
        until = None
        for terms in reversed(self.terms):
            if terms.after is None or terms.after <= self.last_day:
                break
            until = min(terms.after, until or terms.after)
        return terms, until

    @property
    def status(self) -> str:
        """Active, paused, closed or ruined."""
        return "ruined" if self.state.book["ruined"] else self.terms[-1].status

    @property
    def finished(self) -> bool:
        return self.status in ("closed", "ruined")


def find_account(transaction: Transaction, name: str) -> Account | None:
    state = accounts.find_account(transaction, name)
    if state is None:
        return None
    run = runs.get_run(transaction, state.run_id)
    return Account(run, state, accounts.read_terms(transaction, run.id))


def get_account(transaction: Transaction, name: str) -> Account:
    if account := find_account(transaction, name):
        return account
    others = accounts.account_names(transaction)
    only = f", only {listed(others)}" if others else ""
    raise InputError(
        f"There is no paper account {name} in this database{only}."
        " Check --db and the current folder, or open the account with `trader paper step`."
    )


def check_unchanged(transaction: Transaction, account: Account) -> None:
    """Commands other than a step need no lock, so one may have come in between."""
    now = get_account(transaction, account.run.name)
    if (now.terms, now.state.book) != (account.terms, account.state.book):
        raise InputError(f"The account {account.run.name} was changed meanwhile. Run this again.")


def frozen_days(transaction: Transaction, account: Account, since: date = date.min) -> Panel:
    """The aligned prices from `since` to the account's last day, as it used them."""
    return Panel.restored(panels.read_panel(transaction, account.run.panel_id, since))


def save_book(transaction: Transaction, account: Account, book: Book) -> None:
    """Move the account to the book's day."""
    run = account.run
    accounts.update_account(transaction, run.id, book=asdict(book), stepped_at=clock.stamp())
    metrics = {"total_return": book.equity / account.settings.trading.cash - 1}
    runs.update_run(
        transaction, run.id, summary=run.summary | {"last_day": book.day, "metrics": metrics}
    )


def record_event(transaction: Transaction, run_id: int, day: date, kind: str, detail: str) -> None:
    accounts.add_event(transaction, run_id, Event(day, clock.stamp(), kind, detail))


def change_terms(
    transaction: Transaction, account: Account, kind: str, detail: str, **changes: Any
) -> None:
    """Put new terms in force from the next trading day, as a dated event."""
    new = account.terms[-1]._replace(after=account.last_day, **changes)
    accounts.add_terms(transaction, account.run.id, new)
    record_event(transaction, account.run.id, account.last_day, kind, detail)


def default_page(database: Database, name: str) -> Path:
    """Where the service publishes an account whose config has no `paper.report`."""
    assert database.path is not None
    return database.path.with_name(f"{_slug(name)}.html")


def exclusive(database: Database, name: str) -> AbstractContextManager[None]:
    """Keep other processes from stepping this account."""
    busy = f"The paper account {name} is in use by another process. Stop that one first."
    return locked(database, name, "lock", 0, AccountInUseError(busy))


@contextmanager
def locked(
    database: Database, name: str, suffix: str, seconds: float, busy: Exception
) -> Iterator[None]:
    """Hold one of an account's lock files, or raise `busy` after waiting `seconds` for it.

    The system frees the lock if this process dies.
    """
    from filelock import FileLock, Timeout

    if database.path is None:
        raise InputError("A paper account needs a database file.")
    path = database.path.resolve()
    try:
        held = FileLock(path.with_name(f"{path.name}.{_slug(name)}.{suffix}")).acquire(seconds)
    except Timeout:
        raise busy from None
    with held:
        yield


def _slug(name: str) -> str:
    """A part of a file name that is safe, and differs between accounts."""
    plain = "".join(letter for letter in name if letter.isalnum() or letter in "-_")[:40]
    return plain if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
