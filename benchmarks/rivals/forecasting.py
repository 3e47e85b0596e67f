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


def walk_forward_signals(bars):
    returns = pd.DataFrame({symbol: frame["Close"] for symbol, frame in bars.items()}).pct_change()
    values, months = returns.to_numpy(), returns.index.month.to_numpy()
    signals, fitted = np.zeros(len(values)), None
    for row in range(WINDOW + LAGS, len(values)):
        if months[row] != months[row - 1]:
            fitted = VAR(values[row + 1 - WINDOW - LAGS : row + 1]).fit(LAGS)
        if fitted is not None:
            signals[row] = np.sign(fitted.forecast(values[row + 1 - LAGS : row + 1], 1)[0, 0])
    return signals
