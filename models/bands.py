"""Forecast bands for any model, from the errors that its earlier fits made out of sample.

Each past error is divided by the volatility that was expected when it was forecast. A band is a
quantile of those ratios times the volatility expected now (filtered historical simulation). Being
out of sample, the errors include those of estimating the model and of choosing it.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from models.errors import ModelError
from models.forecaster import AnyForecaster, Fit, Floats

COVERAGE = 0.95
# With fewer errors, even the largest is exceeded more often than COVERAGE allows.
FEWEST_ERRORS = 19
REFITS, ROWS_PER_REFIT = 4, 126
ROWS_TESTED = REFITS * ROWS_PER_REFIT
# The expected variance is an exponential average of squared errors, pulled towards their mean.
DECAY, PULL = 0.92, 0.1


class EarlierFit(NamedTuple):
    """A fit, and the rows of the history that it was fitted to."""

    fit: Fit
    rows: slice
    # Below 1 if it had fewer rows than the model whose band is wanted, and so made larger errors.
    error_scale: float = 1.0


def refit_earlier(
    model: AnyForecaster, history: Floats, series: list[str], length: int
) -> list[EarlierFit]:
    """Fit windows of `length` rows that end at intervals before the end of `history`.

    Where the history is short, so are the windows, down to half.
    """
    spacing = min(ROWS_PER_REFIT, (len(history) - length // 2) // REFITS)
    found = []
    for end in range(len(history) - REFITS * spacing, len(history), max(spacing, 1)):
        rows = slice(max(0, end - length), end)
        with suppress(ModelError, np.linalg.LinAlgError):  # The fit before it then serves on.
            fit = model.fit(pd.DataFrame(history[rows], columns=series))
            variance_ratio = fit.error_inflation(length) / fit.error_inflation(end - rows.start)
            found.append(EarlierFit(fit, rows, variance_ratio**0.5))
    return found


def past_forecasts(
    model: AnyForecaster, earlier: Sequence[EarlierFit], history: Floats, steps: int
) -> Floats:
    """The forecasts (days, steps, series) of up to ROWS_TESTED days before the history's last.

    Each day uses the latest of `earlier`, which is oldest first. An `error_scale` below 1 moves a
    fit's forecasts towards what happened.
    """
    forecasts = [np.empty((0, steps, history.shape[1]))]
    ends = [*(each.rows.stop for each in earlier), len(history)]
    for (fit, rows, error_scale), replaced in zip(earlier, ends[1:], strict=True):
        if (days := replaced - max(rows.stop, len(history) - ROWS_TESTED)) > 0:
            known = history[rows.start : replaced - 1]
            made = model.forecast_each(fit, known, days, steps)
            errors = _outcomes(history[replaced - days :], days, steps) - made
            forecasts.append(made + (1 - error_scale) * np.nan_to_num(errors))
    return np.concatenate(forecasts)


def past_outcomes(history: Floats, days: int, steps: int) -> Floats:
    """What happened, laid out as `past_forecasts`. It is NaN for days that are still to come."""
    return _outcomes(history[len(history) - days :], days, steps)


def _outcomes(future: Floats, days: int, steps: int) -> Floats:
    """From each of the first `days` rows of `future`, that row and the next, `steps` in all."""
    rows = np.vstack([future, np.full((steps, future.shape[1]), np.nan)])
    outcomes: Floats = rows[np.arange(days)[:, None] + np.arange(steps)]
    return outcomes


def forecast_errors(forecasts: Floats, history: Floats) -> Floats:
    return past_outcomes(history, *forecasts.shape[:2]) - forecasts


def half_widths(errors: Floats) -> Floats:
    """From `forecast_errors`, each band's distance from its forecast, as (steps, series).

    A step with too few errors takes the width of the step before it, and the first NaN.
    """
    days, steps, width = errors.shape
    if days < FEWEST_ERRORS:
        return np.full((steps, width), np.nan)
    volatility = _expected_volatility(errors[:, 0])
    # Missing ratios sort last, so a quantile is a position among the first `counts`.
    ratios = np.sort(np.abs(errors) / volatility[:-1, None], axis=0)
    counts = np.isfinite(ratios).sum(axis=0)
    # Of n ratios, the k-th smallest exceeds a new one with probability k / (n + 1).
    ranks = np.rint(COVERAGE * (counts + 1)).astype(int).clip(1, days)
    quantiles = np.take_along_axis(ratios, ranks[None] - 1, axis=0)[0]
    usable = pd.DataFrame(np.where(counts >= FEWEST_ERRORS, quantiles, np.nan)).ffill()
    widths: Floats = usable.to_numpy() * volatility[-1]
    return widths


def _expected_volatility(errors: Floats) -> Floats:
    """Of each row's errors (days, series) given the rows before, and then of the next row's."""
    start = pd.DataFrame(errors[:FEWEST_ERRORS] ** 2).mean()
    squares = pd.DataFrame(np.vstack([start, errors**2]))
    recent = squares.ewm(alpha=1 - DECAY, adjust=False).mean()
    variances = ((1 - PULL) * recent + PULL * squares.expanding().mean()).to_numpy()
    volatility: Floats = np.sqrt(variances.clip(min=np.finfo(float).tiny))
    return volatility
