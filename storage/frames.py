"""Moves whole DataFrames in and out, without SQLAlchemy's cost per row."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Date, Double, Select, Table

from storage.database import Transaction

# Twice as quick as a statement a row, and within any SQLite's limit on parameters.
ROWS_A_STATEMENT = 90
_NUMPY_TYPES: dict[type, str] = {Date: "datetime64[D]", Double: "float64"}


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
    whole = len(cells) - len(cells) % ROWS_A_STATEMENT
    for part, size in ((cells[:whole], ROWS_A_STATEMENT), (cells[whole:], 1)):
        if len(part):
            transaction.exec_driver_sql(
                f"INSERT INTO {table.name} ({names}) VALUES {', '.join([row] * size)}",
                list(map(tuple, part.reshape(-1, size * len(bound)).tolist())),
            )


def _only_value(column: pd.Series) -> str | None:
    """As SQL, if the column is all missing, 0 or 1. About half are, and need no parameters."""
    if column.isna().all():
        return "NULL"
    values = column.to_numpy() if column.dtype.kind in "if" else None
    return next((str(value) for value in (0, 1) if np.all(values == value)), None)


def _as_stored(column: pd.Series, table: Table) -> NDArray[Any]:
    values: NDArray[Any] = column.to_numpy()
    if not isinstance(table.c[column.name].type, Date):
        return values
    places, days = pd.factorize(values.astype("datetime64[D]"))
    return np.datetime_as_string(days, "D").astype(object)[places]


def read_frame(transaction: Transaction, query: Select[*tuple[Any, ...]]) -> pd.DataFrame:
    """NULL becomes NaN in a column of floats."""
    kinds = {column.name: column.type for column in query.selected_columns}
    layout = [(name, _NUMPY_TYPES.get(type(kind), object)) for name, kind in kinds.items()]
    with transaction.execute(query) as result:
        rows = np.fromiter(iter(result.cursor.fetchone, None), layout)
    columns: dict[str, Any] = {}
    for name, kind in kinds.items():
        columns[name] = rows[name]
        if rows[name].dtype == object:
            is_text = kind.python_type is str
            columns[name] = pd.Series(rows[name].tolist(), dtype=str if is_text else None)
    return pd.DataFrame(columns)
