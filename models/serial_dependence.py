"""Autocorrelations, and the Ljung-Box, ARCH and augmented Dickey-Fuller tests of one series.

ARMA fits and reports run them, so they are written here: statsmodels takes longer to import than
a backtest takes to fit. The tests check them against it.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.forecaster import Floats
from models.lags import lag_matrix


class UnitRootTest(NamedTuple):
    """An augmented Dickey-Fuller test. A statistic below the critical value rejects a unit root."""

    statistic: float
    critical_value: float


def autocorrelations(values: Floats, lags: int) -> Floats:
    """The sample ACF at lags 1 to `lags`: centred, with the length as divisor."""
    centred = values - values.mean()
    products: Floats = np.array([centred[lag:] @ centred[:-lag] for lag in range(1, lags + 1)])
    return products / float(centred @ centred)


def ljung_box(residuals: Floats, lags: int, fitted_terms: int = 0) -> tuple[float, float]:
    """The statistic and the p-value for no autocorrelation up to `lags`."""
    from scipy.special import chdtrc

    length = len(residuals)
    squares = autocorrelations(residuals, lags) ** 2 / (length - np.arange(1, lags + 1))
    statistic = float(length * (length + 2) * squares.sum())
    return statistic, float(chdtrc(lags - fitted_terms, statistic))


def arch_test(residuals: Floats, lags: int) -> tuple[float, float]:
    """Engle's statistic, n R^2 of the squares on their lags, and the p-value for no clustering."""
    from scipy.special import chdtrc

    regressors, squares = lag_matrix(residuals[:, None] ** 2, lags)
    explained = regressors @ np.linalg.lstsq(regressors, squares)[0]
    statistic = float(len(squares) * explained.var() / squares.var()) if np.ptp(squares) else 0.0
    return statistic, float(chdtrc(lags, statistic))


def dickey_fuller(values: Floats, criterion: Literal["aic", "bic"]) -> UnitRootTest:
    """Test with a constant at the 5% level; the criterion chooses up to 24 lagged changes."""
    most = min(int(np.ceil(12 * (len(values) / 100) ** 0.25)), len(values) // 3 - 2, 24)
    triangle, rows = _change_regression(values, most)
    squares = np.cumsum(triangle[::-1, -1] ** 2)[::-1][2:]
    penalty = np.log(rows) if criterion == "bic" else 2
    with np.errstate(divide="ignore", invalid="ignore"):  # A straight line is fitted exactly.
        lags = int(np.argmin(rows * np.log(squares) + penalty * np.arange(most + 1)))
        triangle, rows = _change_regression(values, lags)
        # With the level moved to the last place among the regressors, its t-ratio can be read off.
        reordered = triangle[:, [0, *range(2, lags + 2), 1, -1]]
        (level, explained), (_, unexplained) = _triangle(reordered)[-2:, -2:]
        deviation = max(abs(unexplained) / np.sqrt(rows - lags - 2), 1e-9 * values.std())
    # MacKinnon (2010), as tabulated in statsmodels.
    critical = -2.86154 - 2.8903 / rows - 4.234 / rows**2 - 40.04 / rows**3
    return UnitRootTest(float(np.sign(level) * explained / deviation), critical)


def dickey_fuller_p_value(statistic: float) -> float:
    """MacKinnon's (1994) approximation for a test with a constant."""
    from scipy.special import ndtr

    lower, upper = [0.038269, 1.4412, 2.1659], [-0.010368, -0.12745, 0.93202, 1.7339]
    # Beyond this range, the polynomials turn back.
    within = np.clip(statistic, -18.83, 2.74)
    return float(ndtr(np.polyval(lower if within <= -1.61 else upper, within)))


def _change_regression(values: Floats, lags: int) -> tuple[Floats, int]:
    """The R factor of [constant, level, lagged changes, change], and the number of rows."""
    changes = sliding_window_view(np.diff(values), lags + 1)
    levels = values[lags:-1] - values.mean()
    columns = (np.ones(len(levels)), levels, changes[:, :-1][:, ::-1], changes[:, -1])
    return _triangle(np.column_stack(columns)), len(levels)


def _triangle(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"))
