"""Bars as first seen, and the vendor's later revisions of them."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import pandas as pd
from sqlalchemy import delete, exists, func, insert, select, update

from storage.database import Transaction
from storage.frames import insert_frame, read_frame
from storage.tables import bars, revisions, runs, series


class StoredSeries(NamedTuple):
    id: int
    exchange: str | None
    last_date: date
    kind: str | None  # Yahoo's type of instrument


class Revision(NamedTuple):
    date: date
    field: str
    old: float | None  # None for a bar that was missing
    new: float


def find_series(transaction: Transaction, symbol: str, run_id: int | None) -> StoredSeries | None:
    """`run_id` is the paper account whose file this is, or None for Yahoo."""
    last_date = select(func.max(bars.c.date)).where(bars.c.series_id == series.c.id)
    query = select(
        series.c.id, series.c.exchange, last_date.scalar_subquery(), series.c.kind
    ).where(series.c.symbol == symbol, series.c.run_id.is_not_distinct_from(run_id))
    row = transaction.execute(query).first()
    return StoredSeries(*row) if row else None


def add_series(
    transaction: Transaction, symbol: str, run_id: int | None, exchange: str | None
) -> int:
    new = insert(series).values(symbol=symbol, run_id=run_id, exchange=exchange)
    series_id: int = transaction.execute(new.returning(series.c.id)).scalar_one()
    return series_id


def set_kind(transaction: Transaction, series_id: int, kind: str | None) -> None:
    transaction.execute(update(series).where(series.c.id == series_id).values(kind=kind))


def add_bars(transaction: Transaction, series_id: int, new: pd.DataFrame) -> None:
    insert_frame(transaction, bars, new.reset_index(), series_id=series_id)


def read_bars(transaction: Transaction, series_id: int, since: date = date.min) -> pd.DataFrame:
    query = (
        select(*(column for column in bars.c if column.name != "series_id"))
        .where(bars.c.series_id == series_id, bars.c.date >= since)
        .order_by(bars.c.date)
    )
    return read_frame(transaction, query).set_index("date")


def record_revisions(
    transaction: Transaction,
    series_id: int,
    found: Sequence[Revision],
    span: tuple[date, date],
    now: str,
) -> list[Revision]:
    """Make `found` the pending revisions within `span`, and return those not seen before."""
    pending = select(revisions).where(
        revisions.c.series_id == series_id,
        revisions.c.status == "pending",
        revisions.c.date.between(*span),
    )
    unseen = {(revision.date, revision.field): revision for revision in found}
    for row in transaction.execute(pending).all():
        again = unseen.pop((row.date, row.field), None)
        change = {"new": again.new} if again else {"status": "withdrawn"}
        if not again or again.new != row.new:
            transaction.execute(update(revisions).where(revisions.c.id == row.id), change)
    if unseen:
        new = insert(revisions).values(series_id=series_id, seen_at=now, status="pending")
        transaction.execute(new, [revision._asdict() for revision in unseen.values()])
    return list(unseen.values())


def list_revisions(transaction: Transaction) -> pd.DataFrame:
    source = func.coalesce(runs.c.name, "Yahoo").label("source")
    shown = (revisions.c[name] for name in (*Revision._fields, "seen_at", "status"))
    query = (
        select(series.c.symbol, source, *shown)
        .select_from(revisions.join(series).outerjoin(runs))
        .order_by(series.c.symbol, revisions.c.date, revisions.c.id)
    )
    return read_frame(transaction, query)


def adopt_revisions(transaction: Transaction, symbols: Sequence[str]) -> int:
    """Write the pending revisions of these symbols (none: all) into the bars; return the count."""
    chosen = revisions.c.status == "pending"
    if symbols:
        chosen &= revisions.c.series_id.in_(select(series.c.id).where(series.c.symbol.in_(symbols)))
    # By field, so that the close, which creates a missing bar, comes before the rest of it.
    pending = transaction.execute(select(revisions).where(chosen).order_by(revisions.c.field)).all()
    for row in pending:
        of_series = bars.c.series_id == row.series_id
        change = update(bars).where(of_series, bars.c.date == row.date)
        if not transaction.execute(change, {row.field: row.new}).rowcount:
            earlier = select(bars.c.split_factor).where(of_series, bars.c.date < row.date)
            factor = transaction.scalar(earlier.order_by(bars.c.date.desc()).limit(1))
            bar = {"date": row.date, "close": row.new, "distribution": 0.0, "split_factor": factor}
            transaction.execute(insert(bars).values(series_id=row.series_id, **bar))
    transaction.execute(update(revisions).where(chosen).values(status="adopted"))
    return len(pending)


def pending_revisions(transaction: Transaction, series_id: int) -> list[Revision]:
    query = select(*(revisions.c[name] for name in Revision._fields)).where(
        revisions.c.series_id == series_id, revisions.c.status == "pending"
    )
    return [Revision(*row) for row in transaction.execute(query)]


def any_distribution_revised(transaction: Transaction, series_id: int) -> bool:
    revised = exists().where(
        revisions.c.series_id == series_id, revisions.c.field == "distribution"
    )
    return bool(transaction.scalar(select(revised)))


def delete_bars(transaction: Transaction, series_id: int, after: date) -> None:
    """Forget the later bars and their revisions, so that they are seen afresh."""
    for table in (bars, revisions):
        transaction.execute(
            delete(table).where(table.c.series_id == series_id, table.c.date > after)
        )


def delete_series(transaction: Transaction, run_id: int, keeping: Sequence[str]) -> None:
    """Forget an account's series, but for those of these symbols."""
    transaction.execute(
        delete(series).where(series.c.run_id == run_id, series.c.symbol.not_in(keeping))
    )
