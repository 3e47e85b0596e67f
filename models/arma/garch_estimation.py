"""Estimate ARMA-GARCH(1,1) at every order of a grid, and run it at given coefficients."""

from typing import NamedTuple

import numpy as np

from models.arma import grid
from models.arma.conditional_likelihood import (
    conditional_loglik,
    conditional_residuals,
    daily_logliks,
    garch_variances,
    observed_information,
)
from models.arma.derivatives import differentiate, standard_errors
from models.arma.series import Sample
from models.forecaster import Floats


class Range(NamedTuple):
    """Where a parameter may lie, on a series of unit variance."""

    low: float
    high: float
    # A rough standard error times the square root of the length.
    spread: float


OMEGA, PERSISTENCE, ALPHA_SHARE = Range(1e-6, 100, 0.2), Range(0, 0.9999, 0.3), Range(0, 1, 0.7)
# Starts for those three: ordinary, short-lived and long-lived swings of the variance.
VARIANCE_STARTS = ((0.1, 0.9, 0.11), (0.5, 0.5, 0.3), (0.01, 0.99, 0.03))
# The range and the start of each of the errors' own parameters.
ERROR_PARAMETERS: dict[str, list[tuple[Range, float]]] = {
    "normal": [],
    "student-t": [(Range(2.01, 100, 40), 7.0)],
    "skewed-ged": [(Range(0.1, 10, 1), 1.0), (Range(1, 10, 3), 1.5)],
}


class Maximum(NamedTuple):
    """One order's best fit to the scaled series."""

    p: int
    q: int
    coefficients: Floats
    converged: bool
    stationary: bool
    invertible: bool


def search_orders(sample: Sample, max_order: tuple[int, int], distribution: str) -> list[Maximum]:
    series, own = sample.rounded, ERROR_PARAMETERS[distribution]
    mean = series.mean()
    ranges = [Range(mean - 10, mean + 10, 1), OMEGA, PERSISTENCE, ALPHA_SHARE]
    box = np.array(ranges + [limits for limits, _ in own]) / [1, 1, np.sqrt(len(series))]
    firsts = np.array([[mean, *start, *(first for _, first in own)] for start in VARIANCE_STARTS])
    maxima = []
    for index, row in enumerate(grid.search_grid(series, *max_order, box, firsts)):
        p, q = divmod(index, max_order[1] + 1)
        coefficients = grid.to_coefficients(row[grid.POINT :][: len(box) + p + q], p, q)
        maxima.append(Maximum(p, q, coefficients, *grid.flags(row)))
    return maxima


def units(sample: Sample, p: int, q: int, size: int) -> Floats:
    """What to multiply the coefficients of the scaled series by, to get those of the series."""
    factors = np.ones(size)
    factors[0], factors[1 + p + q] = sample.scale, sample.scale**2
    return factors


def loglik(sample: Sample, p: int, q: int, scaled_coefficients: Floats) -> float:
    gradient = np.empty(len(scaled_coefficients))
    return sample.in_own_units(
        conditional_loglik(sample.scaled, p, q, scaled_coefficients, gradient)
    )


def errors_at(sample: Sample, maximum: Maximum, distribution: str) -> Floats:
    """Standard errors on the scaled series. Estimates on a bound are held fixed and get NaN."""
    p, q, coefficients = maximum[:3]
    rest = 1 + p + q
    omega, alpha, beta, *own = coefficients[rest:]
    free = [True] * rest + [omega > 2 * OMEGA.low, alpha > 1e-6, min(alpha, beta) > 1e-6]
    free[-1] &= alpha + beta < PERSISTENCE.high - 1e-6
    free += [
        limits.low + 1e-3 < value < limits.high - 1e-3
        for value, (limits, _) in zip(own, ERROR_PARAMETERS[distribution], strict=True)
    ]
    steps = np.full(len(coefficients), 1e-7)
    steps[rest] = 1e-5 * omega
    series = sample.scaled

    def daily_logliks_at(moved: Floats) -> Floats:
        variances = fitted_variances(series, p, q, moved, len(series))
        residuals = conditional_residuals(series, p, q, moved)
        return daily_logliks(residuals, variances, moved[rest + 3 :])

    if distribution == "skewed-ged":
        # Its curvature is infinite at the peak, so a Hessian would reflect one or two days.
        scores = differentiate(daily_logliks_at, coefficients, steps)
        return standard_errors(scores @ scores.T, free)
    return standard_errors(observed_information(series, p, q, coefficients, steps), free)


def fitted_means(series: Floats, p: int, q: int, coefficients: Floats) -> Floats:
    """Each day's mean given the days before it, and then the next day's."""
    extended: Floats = np.append(series, 0.0)
    return extended - conditional_residuals(extended, p, q, coefficients)


def fitted_variances(series: Floats, p: int, q: int, coefficients: Floats, rows: int) -> Floats:
    """Each day's variance, then the next day's. The first `rows` set the first variance."""
    residuals = conditional_residuals(series, p, q, coefficients)
    omega, alpha, beta = coefficients[1 + p + q :][:3]
    return garch_variances(residuals, float(np.mean(residuals[:rows] ** 2)), omega, alpha, beta)


def forecast_means(
    series: Floats, p: int, q: int, coefficients: Floats, days: int, steps: int
) -> Floats:
    """Continue the mean equation from each of the last `days` values; future errors are zero."""
    known = max(p, q)
    latest = np.arange(len(series) + 1 - days, len(series) + 1)[:, None] + np.arange(-known, 0)
    values, residuals = np.zeros((2, days, known + steps))
    values[:, :known] = series[latest]
    residuals[:, :known] = conditional_residuals(series, p, q, coefficients)[latest]
    ar, ma = coefficients[p:0:-1], coefficients[p + q : p : -1]
    for day in range(known, known + steps):
        carried = np.vecdot(ar, values[:, day - p : day])
        values[:, day] = coefficients[0] + carried + np.vecdot(ma, residuals[:, day - q : day])
    forecasts: Floats = values[:, known:]
    return forecasts
