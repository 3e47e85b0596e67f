"""The layout of a VAR's regressors, shared by every model that has one.

Regressors come in one order: the constant, every series at lag 1, every series at lag 2, and so on.
"""

from collections.abc import Sequence

import numpy as np

from models.forecaster import Floats


def lag_matrix(values: Floats, lags: int) -> tuple[Floats, Floats]:
    """Split (n + lags, p) values, oldest first, into regressors (n, K) and responses (n, p)."""
    length, width = values.shape
    regressors = np.ones((length - lags, 1 + width * lags))
    for lag in range(1, lags + 1):
        regressors[:, 1 + (lag - 1) * width : 1 + lag * width] = values[lags - lag : length - lag]
    return regressors, values[lags:]


def regressor_names(series: Sequence[str], lags: int) -> list[str]:
    """Name the K regressors: "const", "SPY(1)", "QQQ(1)", "SPY(2)", ..."""
    return ["const", *(f"{name}({lag})" for lag in range(1, lags + 1) for name in series)]


def latest_regressors(returns: Floats, lags: int, days: int) -> Floats:
    """The regressors from which each of the last `days` rows forecasts the next: (days, K)."""
    tomorrow = np.zeros(returns.shape[1])
    return lag_matrix(np.vstack([returns[len(returns) + 1 - days - lags :], tomorrow]), lags)[0]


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
            regressors[:, 1:] = np.hstack([forecasts[:, step - 1], regressors[:, 1:-width]])
        forecasts[:, step] = np.matvec(coefficients, regressors)
    return forecasts
