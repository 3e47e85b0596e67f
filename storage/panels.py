"""The aligned prices that runs used.

An account's panel grows, so it is stored as rows. A backtest's never changes, so it is packed into
one value: as rows it took a fifth of a backtest's time, and a seventh of a large report's.
"""

from datetime import date
from io import BytesIO
from typing import NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import insert, select

from storage.database import Transaction
from storage.errors import StorageError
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
    """A panel with a digest is finished. One without can be extended."""
    new = insert(panels).values(
        digest=digest, symbols=panel.symbols, periods_per_year=panel.periods_per_year
    )
    if digest:
        panel.rows.to_feather(packed := BytesIO(), compression="lz4")
        new = new.values(packed=packed.getvalue())
    panel_id: int = transaction.execute(new.returning(panels.c.id)).scalar_one()
    if not digest:
        extend_panel(transaction, panel_id, panel.rows)
    return panel_id


def extend_panel(transaction: Transaction, panel_id: int, rows: pd.DataFrame) -> None:
    insert_frame(transaction, prices, rows, panel_id=panel_id)


def read_panel(transaction: Transaction, panel_id: int, since: date = date.min) -> StoredPanel:
    header = transaction.execute(select(panels).where(panels.c.id == panel_id)).one()
    if header.packed:
        rows = _unpacked(header.packed)
        rows = rows[rows["date"] >= np.datetime64(since)].reset_index(drop=True)
    else:
        query = (
            select(*(column for column in prices.c if column.name != "panel_id"))
            .where(prices.c.panel_id == panel_id, prices.c.date >= since)
            .order_by(prices.c.date, prices.c.position)
        )
        rows = read_grid(transaction, query)
    return StoredPanel(header.symbols, header.periods_per_year, rows)


def _unpacked(packed: bytes) -> pd.DataFrame:
    try:
        return pd.read_feather(BytesIO(packed)).astype({"date": "datetime64[s]"})
    except (ValueError, OSError):
        raise StorageError("A run's stored prices are damaged. Restore a backup.") from None


def read_panel_dates(transaction: Transaction, panel_id: int) -> pd.DatetimeIndex:
    """Of an account's panel."""
    query = select(prices.c.date).where(prices.c.panel_id == panel_id, prices.c.position == 0)
    return pd.DatetimeIndex(read_frame(transaction, query.order_by(prices.c.date))["date"])
