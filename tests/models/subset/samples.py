"""Seeded returns for the subset VAR's tests and benchmarks, and the plain model."""

import numpy as np
import pandas as pd

from models.subset.model import SubsetVAR


def plain(**settings):
    """The model whose criterion stands alone: no search charge, weights or averaging."""
    return SubsetVAR(**{"search_charge": 0, "weighting": "none", "average": False} | settings)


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


def sparse_var(rows, series, lags, terms, sizes=(0.3, 0.3), seed=0, shared=False):
    """A stable VAR with `terms` random coefficients: its returns, and its (p, K) coefficients.

    The errors are GARCH with Student's t(6) shocks of correlation 0.5. If `shared`, all series
    have one volatility and one heavy tail; otherwise each has its own.
    """
    random, burn_in = np.random.default_rng(seed), 100
    companion = np.eye(series * lags, k=-series)
    slopes = companion[:series]
    while (not slopes.any() and terms) or np.abs(np.linalg.eigvals(companion)).max() > 0.95:
        slopes[:] = 0
        values = random.uniform(*sizes, terms) * random.choice([-1, 1], terms)
        slopes.put(random.choice(slopes.size, terms, replace=False), values)
    shocks = 100 * noise(burn_in + rows, series, seed + 1, correlation=0.5)
    tails = np.sqrt(4 / random.chisquare(6, (len(shocks), 1 if shared else series)))
    path, variances = np.zeros((lags + len(shocks), series)), np.ones(series)
    for day, shock in enumerate(shocks.to_numpy() * tails):
        errors = np.sqrt(variances) * shock
        path[day + lags] = slopes @ path[day : day + lags][::-1].ravel() + errors
        variances = 0.02 + 0.08 * (np.mean(errors**2) if shared else errors**2) + 0.9 * variances
    returns = pd.DataFrame(path[-rows:] / 100, shocks.index[:rows], shocks.columns)
    return returns, np.column_stack([np.zeros(series), slopes])


def every_mask(equations, regressors):
    bits = np.arange(2 ** (equations * regressors))[:, None] >> np.arange(equations * regressors)
    return (bits & 1).astype(bool).reshape(-1, equations, regressors)
