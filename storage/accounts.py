"""Paper accounts: their state, their terms and what happened to them."""

from datetime import date
from typing import Any, Literal, NamedTuple

import pandas as pd
from sqlalchemy import delete, func, insert, select, update

from storage import tables
from storage.database import Transaction
from storage.frames import insert_frame, read_frame
from storage.tables import accounts, corrections, events, prices, rewinds, terms

Status = Literal["active", "paused", "closed"]


class StoredAccount(NamedTuple):
    run_id: int
    name: str
    book: dict[str, Any]
    stepped_at: str | None
    problem: str | None
    held: list[dict[str, Any]] | None  # the suspect bars that the last step stopped at


class Terms(NamedTuple):
    after: date | None  # in force from the next trading day; None for the first terms
    status: Status
    settings: dict[str, Any]
    model_versions: list[int]
    panel_id: int | None = None  # the prices that they used, if later terms replaced those


class Event(NamedTuple):
    date: date
    at: str
    kind: str
    detail: str


class Rewind(NamedTuple):
    at: str
    kept_until: date
    undone_until: date
    undone: dict[str, list[dict[str, Any]]]  # the deleted rows, by table


def add_account(transaction: Transaction, run_id: int, name: str, book: dict[str, Any]) -> None:
    transaction.execute(insert(accounts).values(run_id=run_id, name=name, book=book))


def find_account(transaction: Transaction, name: str) -> StoredAccount | None:
    row = transaction.execute(
        select(*(accounts.c[field] for field in StoredAccount._fields)).where(
            accounts.c.name == name
        )
    ).first()
    return StoredAccount(*row) if row else None


def account_names(transaction: Transaction) -> list[str]:
    return list(transaction.scalars(select(accounts.c.name).order_by(accounts.c.run_id)))


def update_account(transaction: Transaction, run_id: int, **columns: Any) -> None:
    transaction.execute(update(accounts).where(accounts.c.run_id == run_id), columns)


def add_terms(transaction: Transaction, run_id: int, new: Terms) -> None:
    position = select(func.count()).where(terms.c.run_id == run_id).scalar_subquery()
    transaction.execute(insert(terms).values(run_id=run_id, position=position, **new._asdict()))


def update_terms(transaction: Transaction, run_id: int, position: int, **columns: Any) -> None:
    chosen = update(terms).where(terms.c.run_id == run_id, terms.c.position == position)
    transaction.execute(chosen.values(**columns))


def read_terms(transaction: Transaction, run_id: int) -> list[Terms]:
    query = select(*(terms.c[name] for name in Terms._fields)).where(terms.c.run_id == run_id)
    return [Terms(*row) for row in transaction.execute(query.order_by(terms.c.position))]


def add_event(transaction: Transaction, run_id: int, event: Event) -> None:
    transaction.execute(insert(events).values(run_id=run_id, **event._asdict()))


def read_events(transaction: Transaction, run_id: int) -> list[Event]:
    query = select(*(events.c[name] for name in Event._fields)).where(events.c.run_id == run_id)
    return [Event(*row) for row in transaction.execute(query.order_by(events.c.id))]


def add_corrections(transaction: Transaction, run_id: int, new: pd.DataFrame) -> None:
    insert_frame(transaction, corrections, new, run_id=run_id)


def read_corrections(transaction: Transaction, run_id: int) -> pd.DataFrame:
    """Cash booked on `date` for a distribution of `ex_date` that the vendor later changed."""
    shown = (column for column in corrections.c if column.name != "run_id")
    query = select(*shown).where(corrections.c.run_id == run_id)
    return read_frame(transaction, query.order_by(*corrections.primary_key))


def undo_days(
    transaction: Transaction, run_id: int, panel_id: int, after: date, until: date, now: str
) -> None:
    """Move an account's rows of the days after `after` into the record of a rewind."""
    daily = (tables.retrainings, tables.signals, tables.trades, tables.pnl, corrections)
    owners = {table: table.c.run_id == run_id for table in daily}
    undone = {}
    for table, owned in (owners | {prices: prices.c.panel_id == panel_id}).items():
        rows = delete(table).where(owned, table.c.date > after).returning(table)
        undone[table.name] = [row._asdict() for row in transaction.execute(rows)]
    record = Rewind(now, after, until, undone)
    transaction.execute(insert(rewinds).values(run_id=run_id, **record._asdict()))


def mark_events_undone(
    transaction: Transaction, run_id: int, after: date, kinds: tuple[str, ...]
) -> None:
    chosen = update(events).where(
        events.c.run_id == run_id, events.c.date > after, events.c.kind.in_(kinds)
    )
    transaction.execute(chosen.values(kind="undone", detail=events.c.kind + ": " + events.c.detail))


def read_rewinds(transaction: Transaction, run_id: int) -> list[Rewind]:
    query = select(*(rewinds.c[name] for name in Rewind._fields)).where(rewinds.c.run_id == run_id)
    return [Rewind(*row) for row in transaction.execute(query.order_by(rewinds.c.id))]


def last_undone_day(transaction: Transaction, run_id: int) -> date | None:
    query = select(func.max(rewinds.c.undone_until)).where(rewinds.c.run_id == run_id)
    day: date | None = transaction.scalar(query)
    return day
