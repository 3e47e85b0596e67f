"""Seeded returns for the subset VAR's tests."""

import numpy as np
import pandas as pd


def noise(rows, series, seed=0, correlation=0.6):
    """Correlated returns of about 1% a day that nothing predicts; columns A, B, C, ..."""
    random = np.random.default_rng(seed)
    common, own = random.normal(size=(rows, 1)), random.normal(size=(rows, series))
    values = 0.01 * (np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own)
    names = [chr(ord("A") + place) if series <= 26 else f"S{place}" for place in range(series)]
    return pd.DataFrame(values, pd.bdate_range("2020-01-01", periods=rows), names)


def planted(rows, series, seed=0):
    """Noise, except that A follows B a day later, and B fades itself two days later."""
    returns = noise(rows, series, seed)
    values = returns.to_numpy(copy=True)
    for day in range(2, rows):
        values[day, 0] += 0.5 * values[day - 1, 1]
        values[day, 1] -= 0.4 * values[day - 2, 1]
    return pd.DataFrame(values, returns.index, returns.columns)
