"""Checks on the returns that users hand to a model."""

import numpy as np
import pandas as pd

from models.errors import ModelError
from models.forecaster import Floats


def finite_values(returns: pd.DataFrame) -> Floats:
    """The table's numbers, or a ModelError that names the first column or value at fault."""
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
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise ModelError(
            f"{returns.columns[column]} is {values[row, column]} at {returns.index[row]}. "
            "Remove rows with missing or infinite returns, for example with dropna()."
        )
    return values
