"""Checks on the returns that users hand to a model."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.errors import ModelError


def read_returns(returns: pd.DataFrame) -> tuple[list[str], NDArray[np.float64]]:
    """The names of a table's series, and its (rows, series) values."""
    if not isinstance(returns, pd.DataFrame):
        raise ModelError(
            f"Returns must be a DataFrame with one column per series, not {type(returns).__name__}."
            " Wrap them in pandas.DataFrame(...)."
        )
    series = [str(name) for name in returns.columns.tolist()]
    if not series:
        raise ModelError("No series was given: the returns have no columns.")
    if len(set(series)) < len(series):
        repeated = Counter(series).most_common(1)[0][0]
        raise ModelError(f"Two columns are named {repeated}. Rename or remove one.")
    return series, finite_values(returns)


def finite_values(returns: pd.DataFrame) -> NDArray[np.float64]:
    """The numbers of a table in time order, or a ModelError that names what is at fault."""
    require_date_order(returns)
    values = returns.to_numpy()
    if values.dtype.kind not in "fiu":
        for name, kind in returns.dtypes.items():
            if kind.kind not in "fiu":
                raise ModelError(
                    f"{name} holds {kind} values, not real numbers. "
                    "Convert or remove the column; dates belong in the index."
                )
        values = returns.to_numpy(dtype=float, na_value=np.nan)
    # One memory order, so that sums round the same way however the table was built.
    values = np.ascontiguousarray(values, dtype=float)
    require_finite(values, returns.columns, returns.index)
    return values


def require_date_order(returns: pd.DataFrame | pd.Series) -> None:
    """Many price files run newest first, and a model of those would predict the past."""
    is_dated = isinstance(returns.index, pd.DatetimeIndex | pd.PeriodIndex)
    if is_dated and not returns.index.is_monotonic_increasing:
        raise ModelError("The returns are not in date order. Put the oldest first: sort_index().")


def require_finite(
    values: NDArray[np.float64], series: Sequence[str] | pd.Index, rows: range | pd.Index
) -> None:
    """Raise ModelError with the labels of the first missing or infinite value."""
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise ModelError(
            f"{series[column]} is {values[row, column]} at {rows[row]}. "
            "Remove rows with missing or infinite returns, for example with dropna()."
        )
