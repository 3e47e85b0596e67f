"""Paper accounts: their state, their terms and what happened to them."""

from datetime import date
from typing import Any, Literal, NamedTuple

import pandas as pd
from sqlalchemy import func, insert, select, update

from storage.database import Transaction
from storage.frames import read_frame
from storage.tables import accounts, corrections, events, terms

Status = Literal["active", "paused", "closed"]


class StoredAccount(NamedTuple):
    run_id: int
    name: str
    book: dict[str, Any]
    stepped_at: str | None
    problem: str | None


class Terms(NamedTuple):
    after: date | None  # in force from the next trading day; None for the first terms
    status: Status
    settings: dict[str, Any]
    model_versions: list[int]


class Event(NamedTuple):
    date: date
    at: str
    kind: str
    detail: str


def add_account(transaction: Transaction, run_id: int, name: str, book: dict[str, Any]) -> None:
    transaction.execute(insert(accounts).values(run_id=run_id, name=name, book=book))


def find_account(transaction: Transaction, name: str) -> StoredAccount | None:
    row = transaction.execute(
        select(*(accounts.c[field] for field in StoredAccount._fields)).where(
            accounts.c.name == name
        )
    ).first()
    return StoredAccount(*row) if row else None


def update_account(transaction: Transaction, run_id: int, **columns: Any) -> None:
    transaction.execute(update(accounts).where(accounts.c.run_id == run_id), columns)


def add_terms(transaction: Transaction, run_id: int, new: Terms) -> None:
    position = select(func.count()).where(terms.c.run_id == run_id).scalar_subquery()
    transaction.execute(insert(terms).values(run_id=run_id, position=position, **new._asdict()))


def read_terms(transaction: Transaction, run_id: int) -> list[Terms]:
    query = select(*(terms.c[name] for name in Terms._fields)).where(terms.c.run_id == run_id)
    return [Terms(*row) for row in transaction.execute(query.order_by(terms.c.position))]


def add_event(transaction: Transaction, run_id: int, event: Event) -> None:
    transaction.execute(insert(events).values(run_id=run_id, **event._asdict()))


def read_events(transaction: Transaction, run_id: int) -> list[Event]:
    query = select(*(events.c[name] for name in Event._fields)).where(events.c.run_id == run_id)
    return [Event(*row) for row in transaction.execute(query.order_by(events.c.id))]


def read_corrections(transaction: Transaction, run_id: int) -> pd.DataFrame:
    """Cash booked on `date` for a distribution of `ex_date` that the vendor later changed."""
    shown = (column for column in corrections.c if column.name != "run_id")
    query = select(*shown).where(corrections.c.run_id == run_id)
    return read_frame(transaction, query.order_by(*corrections.primary_key))
