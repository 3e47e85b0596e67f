"""The residual bootstrap of section 2.3 of the paper.

Each draw simulates the window and its future from the subset model with reshuffled residuals,
re-estimates the subset and the saturated model on the simulated window, and records their errors.
The mask is taken as given and as true, so the comparison favours the subset model by construction.
"""

import contextlib
from typing import NamedTuple

import numpy as np

from models.forecaster import Floats
from models.subset.scorer import Scorer, fit_mask, replace_cross_products
from models.subset.space import Mask
from models.subset.window import Window

# Draws are simulated together, in batches of about this many numbers.
BATCH_SIZE = 1_000_000


class Errors(NamedTuple):
    """One model's errors, as (draws, steps, equations) in the user's units.

    A draw whose simulated window cannot be fitted holds NaN.
    """

    one_step: Floats  # each future row forecast from the true rows before it (equation 9)
    multi_step: Floats  # all future rows forecast from the end of the window


def simulate(history: Floats, systems: Floats, shocks: Floats) -> Floats:
    """Extend (draws, lags, series) histories by (draws, steps, series) shocks.

    `systems` is one (series, K) coefficient matrix, or one for each draw.
    """
    draws, lags, width = history.shape
    constants, slopes = _oldest_lag_first(systems)
    paths = np.concatenate((history, shocks + constants), axis=1)
    for step in range(shocks.shape[1]):
        recent = paths[:, step : step + lags].reshape(draws, lags * width)
        paths[:, step + lags] += recent @ slopes if slopes.ndim == 2 else np.vecmat(recent, slopes)
    return paths


def bootstrap_errors(
    window: Window, scorer: Scorer, mask: Mask, saturated: bool, steps: int, draws: int, seed: int
) -> list[Errors]:
    """The errors of the subset model and then, if asked for, those of the saturated model."""
    lags, (length, width) = window.lags, window.values.shape
    system = window.system(fit_mask(scorer, mask)[1])
    residuals = window.residuals(system)
    random = np.random.default_rng(seed)
    batch = max(1, BATCH_SIZE // ((length + steps) * width))
    batches = []
    for done in range(0, draws, batch):
        count = min(batch, draws - done)
        shocks = residuals[random.integers(len(residuals), size=(count, len(residuals) + steps))]
        paths = simulate(np.tile(window.values[:lags], (count, 1, 1)), system, shocks)
        fitted = _refit(window, scorer, mask, saturated, paths[:, :length])
        batches.append([_errors(paths[:, length - lags :], systems, lags) for systems in fitted])
    replace_cross_products(scorer, window.cross_products())
    return [
        Errors(*(np.concatenate(kind)[..., window.responses] for kind in zip(*model, strict=True)))
        for model in zip(*batches, strict=True)
    ]


def _refit(window: Window, scorer: Scorer, mask: Mask, saturated: bool, samples: Floats) -> Floats:
    """Each model's system for each sample, as (models, draws, series, K)."""
    count = scorer.regressors
    coefficients = np.full((1 + saturated, len(samples), *mask.shape), np.nan)
    for draw, values in enumerate(samples):
        # Reshuffled residuals have a steady volatility, so these rows need no weights.
        cross = window._replace(values=values, weights=None).cross_products()
        replace_cross_products(scorer, cross)
        coefficients[0, draw] = fit_mask(scorer, mask)[1]
        if saturated:  # With the same regressors in every equation, FGLS is OLS.
            normal, right_side = cross[:count, :count], cross[:count, count:]
            with contextlib.suppress(np.linalg.LinAlgError):  # A tiny window can repeat rows.
                coefficients[1, draw] = np.linalg.solve(normal, right_side).T
    return window.system(coefficients)


def _errors(paths: Floats, systems: Floats, lags: int) -> Errors:
    """`paths` holds the window's last `lags` rows and then the future."""
    future = paths[:, lags:]
    constants, slopes = _oldest_lag_first(systems)
    recent = np.concatenate([paths[:, lag : lag - lags] for lag in range(lags)], axis=2)
    forecasts = simulate(paths[:, :lags], systems, np.zeros_like(future))[:, lags:]
    return Errors(future - constants - recent @ slopes, future - forecasts)


def _oldest_lag_first(systems: Floats) -> tuple[Floats, Floats]:
    """Constants (..., 1, series), and slopes (..., K - 1, series) that fit a slice of a path."""
    width, count = systems.shape[-2:]
    order = np.arange(1, count).reshape(-1, width)[::-1].ravel()
    return systems[..., np.newaxis, :, 0], np.ascontiguousarray(systems[..., order].mT)
