"""From a user's DataFrame to checked, scaled cross-products."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from models.errors import ModelError
from models.forecaster import Floats
from models.inputs import finite_values
from models.lags import lag_matrix

# A series duplicates others if they leave less than this share of its variance.
DUPLICATE = 1e-10
# Beyond these sizes, products of several squared values overflow or vanish.
SMALLEST, LARGEST = 1e-15, 1e15


class Window(NamedTuple):
    """The regression that one window poses."""

    values: Floats  # (n + lags, series), in the user's units
    scales: Floats  # what each series was divided by
    lags: int
    responses: list[int]  # the series that have an equation

    def cross_products(self) -> Floats:
        """[X Y]'[X Y] of the scaled data."""
        regressors, current = lag_matrix(self.values / self.scales, self.lags)
        both = np.concatenate((regressors, current[:, self.responses]), axis=1)
        return both.T @ both

    def units(self) -> Floats:
        """(p, K) factors that turn coefficients of the scaled data into the user's units."""
        regressor_scales = np.concatenate(([1.0], np.tile(self.scales, self.lags)))
        return self.scales[self.responses, np.newaxis] / regressor_scales

    def system(self, coefficients: Floats) -> Floats:
        """Widen (..., p, K) coefficients with a row of zeros for each predictor-only series."""
        system = np.zeros((*coefficients.shape[:-2], len(self.scales), coefficients.shape[-1]))
        system[..., self.responses, :] = coefficients
        return system

    def residuals(self, system: Floats) -> Floats:
        """What a system in the user's units leaves of the fitted rows, as (n, series)."""
        regressors, current = lag_matrix(self.values, self.lags)
        return current - regressors @ system.T


def series_names(returns: pd.DataFrame) -> list[str]:
    """The column names, after checking the table's form."""
    if not isinstance(returns, pd.DataFrame):
        raise ModelError(
            f"Returns must be a DataFrame with one column a series, not {type(returns).__name__}. "
            "Wrap them in pandas.DataFrame(...)."
        )
    names = [str(name) for name in returns.columns.tolist()]
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise ModelError(f"Two columns are named {repeated}. Rename or remove one.")
    if isinstance(returns.index, pd.DatetimeIndex) and not returns.index.is_monotonic_increasing:
        raise ModelError("The returns are not in date order. Put the oldest first: sort_index().")
    return names


def read_window(
    returns: pd.DataFrame, names: list[str], lags: int, responses: list[int], standardize: bool
) -> Window:
    """Check the values of `returns`, or raise ModelError naming the series at fault."""
    values = finite_values(returns)
    fitted = values[lags:]
    peaks = np.abs(values).max(axis=0)
    constant = np.ptp(fitted, axis=0) <= 1e-12 * peaks
    if constant.any():
        raise ModelError(
            f"{names[constant.argmax()]} is constant over the window, so it cannot be modelled. "
            "Remove it, or use a longer window."
        )
    extreme = (peaks < SMALLEST) | (peaks > LARGEST)
    if extreme.any() and not standardize:
        raise ModelError(
            f"{names[extreme.argmax()]} has values of size {peaks[extreme.argmax()]:.0e}. "
            f"Rescale it to between {SMALLEST:.0e} and {LARGEST:.0e}, or set standardize = true."
        )
    relative = values / peaks  # Squares of these cannot overflow.
    _refuse_duplicates(relative[lags:], names, responses)
    scales = relative.std(axis=0) * peaks if standardize else np.ones(len(names))
    return Window(values, scales, lags, responses)


def _refuse_duplicates(fitted: Floats, names: list[str], responses: list[int]) -> None:
    centred = fitted - fitted.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0)
    correlation = centred.T @ centred
    same = correlation**2 > 1 - DUPLICATE
    if same.sum() > len(names):
        first, second = np.argwhere(np.triu(same, 1))[0]
        raise ModelError(
            f"{names[second]} duplicates {names[first]} over the window. Remove one of them."
        )
    variances, mixes = np.linalg.eigh(correlation[responses][:, responses])
    if variances[0] < DUPLICATE:
        involved = [names[responses[place]] for place in np.flatnonzero(abs(mixes[:, 0]) > 1e-4)]
        raise ModelError(
            f"{involved[-1]} duplicates a combination of {', '.join(involved[:-1])} over the "
            "window. Remove one of them."
        )
