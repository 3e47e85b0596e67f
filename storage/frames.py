"""Moves whole DataFrames in and out, without SQLAlchemy's cost per row."""

from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Date, Double, Select, Table

from storage.database import Transaction

# Twice as quick as a statement a row, and within any SQLite's limit on parameters.
ROWS_A_STATEMENT = 90


def insert_frame(transaction: Transaction, table: Table, frame: pd.DataFrame, **fixed: int) -> None:
    """Insert each row, with the `fixed` columns added. NaN becomes NULL."""
    if frame.empty:
        return
    names = [*fixed, *frame.columns]
    # Objects are Python's own numbers. SQLite would store NumPy's integers as bytes.
    cells = np.empty((len(frame), len(names)), dtype=object)
    cells[:, : len(fixed)] = list(fixed.values())
    for position, name in enumerate(frame.columns, len(fixed)):
        values = frame[name].to_numpy()
        if isinstance(table.c[name].type, Date):
            days, places = np.unique(values.astype("datetime64[D]"), return_inverse=True)
            values = np.datetime_as_string(days).astype(object)[places]
        cells[:, position] = values
    head = f"""INSERT INTO {table.name} ("{'", "'.join(names)}") VALUES """
    row = f"({', '.join('?' * len(names))})"
    for first in range(0, len(cells), ROWS_A_STATEMENT):
        batch = cells[first : first + ROWS_A_STATEMENT]
        transaction.exec_driver_sql(head + ", ".join([row] * len(batch)), tuple(batch.flat))


def read_frame(transaction: Transaction, query: Select[*tuple[Any, ...]]) -> pd.DataFrame:
    with transaction.execute(query) as result:
        rows = result.cursor.fetchall()
    selected = query.selected_columns
    values = zip(*rows, strict=True) if rows else [()] * len(selected)
    columns: dict[str, Any] = {}
    for column, cells in zip(selected, values, strict=True):
        if isinstance(column.type, Date):
            columns[column.name] = np.array(cells, dtype="datetime64[D]")
        elif isinstance(column.type, Double):
            columns[column.name] = np.array(cells, dtype=float)
        else:
            columns[column.name] = pd.Series(
                cells, dtype=str if column.type.python_type is str else None
            )
    return pd.DataFrame(columns)
