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


def var_forecast(coefficients: Floats, returns: Floats, steps: int = 1) -> Floats:
    """Forecast the `steps` rows after `returns` (rows, p) from (p, K) coefficients: (steps, p)."""
    width, count = coefficients.shape
    lags = (count - 1) // width
    regressors = np.empty(count)
    regressors[0] = 1.0
    regressors[1:] = returns[: -lags - 1 : -1].ravel()
    forecasts = np.empty((steps, width))
    for step in range(steps):
        if step and lags:
            regressors[1:] = np.concatenate((forecasts[step - 1], regressors[1:-width]))
        forecasts[step] = coefficients @ regressors
    return forecasts
