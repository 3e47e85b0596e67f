"""The layout of a VAR's regressors, shared by every model that has one.

Regressors come in one order: the constant, every series at lag 1, every series at lag 2, and so on.
"""

from collections.abc import Sequence

import numpy as np

from models.forecaster import Floats


def lag_matrix(values: Floats, lags: int) -> tuple[Floats, Floats]:
    """Split (n + lags, p) values, oldest first, into regressors (n, K) and responses (n, p)."""
    return _regressors(values, lags, len(values) - lags), values[lags:]


def regressor_names(series: Sequence[str], lags: int) -> list[str]:
    """Name the K regressors: "const", "SPY(1)", "QQQ(1)", "SPY(2)", ..."""
    return ["const", *(f"{name}({lag})" for lag in range(1, lags + 1) for name in series)]


def latest_regressors(returns: Floats, lags: int, days: int) -> Floats:
    """The regressors from which each of the last `days` rows forecasts the next: (days, K)."""
    return _regressors(returns[len(returns) + 1 - days - lags :], lags, days)


def _regressors(values: Floats, lags: int, rows: int) -> Floats:
    """Row t holds 1 and then rows t + lags - 1 down to t of `values`."""
    width = values.shape[1]
    regressors = np.empty((rows, 1 + width * lags))
    regressors[:, 0] = 1.0
    for lag in range(1, lags + 1):
        first = lags - lag
        regressors[:, 1 + (lag - 1) * width : 1 + lag * width] = values[first : first + rows]
    return regressors


def var_forecasts(coefficients: Floats, returns: Floats, days: int, steps: int) -> Floats:
    """From each of the last `days` rows of `returns`, forecast `steps` more: (days, steps, p).

    `coefficients` is (p, K). A day's forecast is the same to the bit, however many are asked for.
    """
    width, count = coefficients.shape
    lags = (count - 1) // width
    regressors = latest_regressors(returns, lags, days)
    forecasts = np.empty((days, steps, width))
    for step in range(steps):
        if step and lags:
            regressors[:, 1 + width :] = regressors[:, 1:-width]
            regressors[:, 1 : 1 + width] = forecasts[:, step - 1]
        forecasts[:, step] = np.matvec(coefficients, regressors)
    return forecasts
