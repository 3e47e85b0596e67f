"""Moves whole DataFrames in and out, without SQLAlchemy's cost per row."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from sqlalchemy import Column, ColumnElement, Date, Double, Integer, Select, Table

from storage.database import Transaction

# Twice as quick as one statement per row, and within any SQLite's limit on parameters.
ROWS_PER_STATEMENT = 90


def insert_frame(transaction: Transaction, table: Table, frame: pd.DataFrame, **fixed: int) -> None:
    """Insert each row, with the `fixed` columns added. NaN becomes NULL."""
    if frame.empty:
        return
    literals = {name: str(value) for name, value in fixed.items()}
    bound = {}
    for name, column in frame.items():
        if literal := _only_value(column):
            literals[name] = literal
        else:
            bound[name] = _as_stored(column, table)
    # Objects are Python's own numbers. SQLite would store NumPy's integers as bytes.
    cells = np.stack(list(bound.values()), axis=1, dtype=object)
    names = ", ".join(f'"{name}"' for name in [*literals, *bound])
    row = f"({', '.join([*literals.values(), *'?' * len(bound)])})"
    whole = len(cells) - len(cells) % ROWS_PER_STATEMENT
    for part, size in ((cells[:whole], ROWS_PER_STATEMENT), (cells[whole:], 1)):
        if len(part):
            transaction.exec_driver_sql(
                f"INSERT INTO {table.name} ({names}) VALUES {', '.join([row] * size)}",
                list(map(tuple, part.reshape(-1, size * len(bound)).tolist())),
            )


def _only_value(column: pd.Series) -> str | None:
    """As SQL, if the column is all missing, 0 or 1. About half are, and need no parameters."""
    if column.isna().all():
        return "NULL"
    if column.dtype.kind not in "if":
        return None
    values = column.to_numpy()
    return next((str(value) for value in (0, 1) if (values == value).all()), None)


def _as_stored(column: pd.Series, table: Table) -> NDArray[Any]:
    values: NDArray[Any] = column.to_numpy()
    if isinstance(table.c[column.name].type, Date):  # Arrow writes these 4 times as fast as NumPy.
        days = pa.array(values.astype("datetime64[D]"))
        values = days.cast(pa.string()).to_numpy(zero_copy_only=False)
    return values


def read_frame(transaction: Transaction, query: Select[*tuple[Any, ...]]) -> pd.DataFrame:
    """NULL becomes NaN in a column of floats."""
    layout = [(column.name, _numpy_type(column)) for column in query.selected_columns]
    with transaction.execute(query) as result:
        rows = np.fromiter(iter(result.cursor.fetchone, None), layout)
    columns: dict[str, Any] = {name: rows[name] for name, _ in layout}
    for column in query.selected_columns:
        values = rows[column.name]
        if column.type.python_type is str:
            columns[column.name] = pd.Series(pa.array(values, pa.large_string()), dtype=str)
        elif values.dtype == object:
            columns[column.name] = pd.Series(values.tolist())
    return pd.DataFrame(columns)


def read_grid(transaction: Transaction, query: Select[*tuple[Any, ...]]) -> pd.DataFrame:
    """`read_frame`, where every date has a row for each of the same symbols.

    The query must select the date and the symbol first, and be ordered by them. Reading costs by
    the value, so each date and symbol is read once, which saves about a third.
    """
    day, symbol, *others = query.selected_columns
    frame = read_frame(transaction, query.with_only_columns(*others))
    days = read_frame(transaction, query.with_only_columns(day).distinct().order_by(None))
    width = len(frame) // max(len(days), 1)
    symbols = read_frame(transaction, query.with_only_columns(symbol).limit(width))
    frame.insert(0, day.name, np.sort(days[day.name]).repeat(width))
    frame.insert(1, symbol.name, symbols[symbol.name].array.take(np.arange(len(frame)) % width))
    return frame


def _numpy_type(column: ColumnElement[Any]) -> str:
    """Python objects are much slower to fill, so they hold only what NumPy cannot."""
    if isinstance(column, Column) and isinstance(column.type, Integer) and not column.nullable:
        return "int64"
    return {Date: "datetime64[D]", Double: "float64"}.get(type(column.type), "object")
