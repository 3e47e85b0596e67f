"""Moves whole DataFrames in and out, without SQLAlchemy's cost per row."""

from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Date, Double, Select, Table

from storage.database import Transaction


def insert_frame(transaction: Transaction, table: Table, frame: pd.DataFrame, **fixed: int) -> None:
    """Insert each row, with the `fixed` columns added. NaN becomes NULL."""
    if frame.empty:
        return
    columns: dict[str, list[Any]] = {name: [value] * len(frame) for name, value in fixed.items()}
    for name in frame.columns:
        values = frame[name].to_numpy()
        if isinstance(table.c[name].type, Date):
            values = np.datetime_as_string(values.astype("datetime64[D]"))
        # Lists hold Python's own numbers. SQLite would store NumPy's integers as bytes.
        columns[name] = values.tolist()
    names = ", ".join(f'"{name}"' for name in columns)
    transaction.exec_driver_sql(
        f"INSERT INTO {table.name} ({names}) VALUES ({', '.join('?' * len(columns))})",
        list(zip(*columns.values(), strict=True)),
    )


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
