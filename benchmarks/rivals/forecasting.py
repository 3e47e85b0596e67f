"""The model that the peers share: statsmodels, given arrays, which is its quick way."""

import numpy as np
import pandas as pd
from statsmodels.tsa.api import VAR

from benchmarks.rivals import LAGS, WINDOW


def read_bars(folder, symbols):
    return {
        symbol: pd.read_csv(f"{folder}/{symbol}.csv", index_col="Date", parse_dates=True)
        for symbol in symbols
    }


def returns_of(bars):
    return pd.DataFrame({symbol: frame["Close"] for symbol, frame in bars.items()}).pct_change()


def longest_history(grid):
    return max(grid["lags"]) + max(grid["window"])


def walk_forward_signals(returns, lags=LAGS, window=WINDOW, first_row=LAGS + WINDOW):
    """Flat until the first month that starts on or after `first_row`."""
    values, months = returns.to_numpy(), returns.index.month.to_numpy()
    signals, fitted = np.zeros(len(values)), None
    for row in range(first_row, len(values)):
        if months[row] != months[row - 1]:
            fitted = VAR(values[row + 1 - window - lags : row + 1]).fit(lags)
        if fitted is not None:
            signals[row] = np.sign(fitted.forecast(values[row + 1 - lags : row + 1], 1)[0, 0])
    return signals
