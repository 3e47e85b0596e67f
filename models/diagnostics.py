"""Tests on residuals and inputs that suit any model.

Each takes a DataFrame with one column per series, oldest row first, and returns a DataFrame with
`statistic` and `p_value` columns. A test that the data cannot support gives NaN.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from models.forecaster import Floats
from models.inputs import finite_values
from models.serial_dependence import (
    arch_test,
    autocorrelations,
    dickey_fuller,
    dickey_fuller_p_value,
    ljung_box,
)

MIN_ROWS, ROWS_PER_LAG = 10, 5
_COLUMNS = ["statistic", "p_value"]


def mardia(residuals: pd.DataFrame) -> pd.DataFrame:
    """Mardia's tests of joint normality; a small p-value rejects it.

    Row `skewness` is n b1 / 6, chi-squared with p(p+1)(p+2)/6 degrees of freedom. Row `kurtosis`
    is (b2 - p(p+2)) / sqrt(8p(p+2)/n), standard normal and two-sided. Both are asymptotic.
    """
    from scipy.special import chdtrc, ndtr

    values = finite_values(residuals)
    rows, width = values.shape
    table = pd.DataFrame(math.nan, index=["skewness", "kurtosis"], columns=_COLUMNS)
    if rows < MIN_ROWS or not np.ptp(values, axis=0).all():
        return table
    scaled = (values - values.mean(axis=0)) / values.std(axis=0)
    if np.linalg.matrix_rank(scaled) < width:
        return table
    whitened = np.linalg.qr(scaled).Q * math.sqrt(rows)
    third_moments = np.array([(whitened.T * column) @ whitened for column in whitened.T]) / rows
    skewness = rows * (third_moments**2).sum() / 6
    expected = width * (width + 2)
    kurtosis = (((whitened**2).sum(axis=1) ** 2).mean() - expected) / math.sqrt(8 * expected / rows)
    table.loc["skewness"] = skewness, chdtrc(expected * (width + 1) / 6, skewness)
    table.loc["kurtosis"] = kurtosis, 2 * ndtr(-abs(kurtosis))
    return table


def autocorrelation(residuals: pd.DataFrame) -> pd.DataFrame:
    """Each series' Ljung-Box test, and its autocorrelations in columns `lag_1`, `lag_2`, ...

    A small p-value says that something predictable is left. The degrees of freedom are the lags,
    uncorrected for fitted terms, so the test leans towards passing.
    """
    lags = min(6, max(1, len(residuals) // ROWS_PER_LAG))

    def test(series: Floats) -> list[float]:
        return [*ljung_box(series, lags), *autocorrelations(series, lags)]

    return _by_series(residuals, test, [*_COLUMNS, *(f"lag_{lag + 1}" for lag in range(lags))])


def heteroskedasticity(residuals: pd.DataFrame) -> pd.DataFrame:
    """Engle's ARCH test of each series; a small p-value says that its variance clusters."""
    lags = min(5, len(residuals) // ROWS_PER_LAG)
    return _by_series(residuals, lambda series: arch_test(series, lags), _COLUMNS)


def unit_root(inputs: pd.DataFrame) -> pd.DataFrame:
    """The augmented Dickey-Fuller test of each series, with a constant and lags chosen by AIC.

    A small p-value rejects a unit root, which is what a VAR needs of its inputs.
    """

    def test(series: Floats) -> list[float]:
        statistic = dickey_fuller(series, "aic").statistic
        return [statistic, dickey_fuller_p_value(statistic)]

    return _by_series(inputs, test, _COLUMNS)


def _by_series(
    table: pd.DataFrame, test: Callable[[Floats], Sequence[float]], columns: list[str]
) -> pd.DataFrame:
    rows = [
        test(series / series.std())
        if len(series) >= MIN_ROWS and np.ptp(series)
        else [math.nan] * len(columns)
        for series in finite_values(table).T
    ]
    return pd.DataFrame(rows, index=table.columns, columns=columns)
