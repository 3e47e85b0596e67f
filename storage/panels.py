"""The aligned prices that runs used."""

from datetime import date
from typing import NamedTuple

import pandas as pd
from sqlalchemy import insert, select

from storage.database import Transaction
from storage.frames import insert_frame, read_frame, read_grid
from storage.tables import panels, prices


class StoredPanel(NamedTuple):
    symbols: list[str]
    periods_per_year: int
    rows: pd.DataFrame  # the columns of `prices`, by date and then position


def find_panel(transaction: Transaction, digest: str) -> int | None:
    found: int | None = transaction.scalar(select(panels.c.id).where(panels.c.digest == digest))
    return found


def add_panel(transaction: Transaction, panel: StoredPanel, digest: str | None) -> int:
    new = insert(panels).values(
        digest=digest, symbols=panel.symbols, periods_per_year=panel.periods_per_year
    )
    panel_id: int = transaction.execute(new.returning(panels.c.id)).scalar_one()
    extend_panel(transaction, panel_id, panel.rows)
    return panel_id


def extend_panel(transaction: Transaction, panel_id: int, rows: pd.DataFrame) -> None:
    insert_frame(transaction, prices, rows, panel_id=panel_id)


def read_panel(transaction: Transaction, panel_id: int, since: date = date.min) -> StoredPanel:
    header = transaction.execute(select(panels).where(panels.c.id == panel_id)).one()
    query = (
        select(*(column for column in prices.c if column.name != "panel_id"))
        .where(prices.c.panel_id == panel_id, prices.c.date >= since)
        .order_by(prices.c.date, prices.c.position)
    )
    return StoredPanel(header.symbols, header.periods_per_year, read_grid(transaction, query))


def read_panel_dates(transaction: Transaction, panel_id: int) -> pd.DatetimeIndex:
    query = select(prices.c.date).where(prices.c.panel_id == panel_id, prices.c.position == 0)
    return pd.DatetimeIndex(read_frame(transaction, query.order_by(prices.c.date))["date"])
