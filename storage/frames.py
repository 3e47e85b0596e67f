"""Moves whole DataFrames in and out, without SQLAlchemy's cost per row."""

from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Date, Double, Select, Table

from storage.database import Transaction

# Twice as quick as a statement a row, and within any SQLite's limit on parameters.
ROWS_A_STATEMENT = 90
_NUMPY_TYPES: dict[type, str] = {Date: "datetime64[D]", Double: "float64"}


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
    whole = len(cells) - len(cells) % ROWS_A_STATEMENT
    for part, size in ((cells[:whole], ROWS_A_STATEMENT), (cells[whole:], 1)):
        if len(part):
            statements = part.reshape(-1, size * len(names)).tolist()
            transaction.exec_driver_sql(
                head + ", ".join([row] * size), list(map(tuple, statements))
            )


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
