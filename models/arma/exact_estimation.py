"""Estimate ARMA models by exact Gaussian maximum likelihood."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.arma import grid
from models.arma.conditional_likelihood import observed_information
from models.arma.derivatives import differentiate, standard_errors
from models.arma.exact_likelihood import exact_loglik_at, refine, run_filter
from models.arma.polynomials import UNIT_ROOT
from models.forecaster import Floats


class ExactMaximum(NamedTuple):
    """One order's fit to a series of unit variance. `point` is the mean and the partials."""

    p: int
    q: int
    point: Floats
    loglik: float
    variance: float
    residuals: Floats
    converged: bool
    stationary: bool
    invertible: bool


def fit_orders(series: Floats, orders: Sequence[tuple[int, int]]) -> list[ExactMaximum]:
    """Fit each order, no worse than any earlier one that it contains.

    The cheaper conditional likelihood is searched from many starts, and its best is then refined.
    """
    max_p, max_q = (max(lags) for lags in zip(*orders, strict=True))
    mean = series.mean()
    box = np.array([[mean - 10, mean + 10, len(series) ** -0.5]])
    rows = grid.search_grid(series, max_p, max_q, box, np.array([[mean]]))
    maxima: list[ExactMaximum] = []
    for p, q in orders:
        row = rows[p * (max_q + 1) + q]
        point = row[grid.POINT :][: 1 + p + q]
        point[0] = mean  # Near a unit root the conditional likelihood says little of the mean.
        refine(series, p, q, box, row)
        for nested in maxima:
            if nested.p <= p and nested.q <= q and not row[grid.LOGLIK] > nested.loglik - 1e-6:
                point[:] = 0.0
                point[: 1 + nested.p] = nested.point[: 1 + nested.p]
                point[1 + p :][: nested.q] = nested.point[1 + nested.p :]
                refine(series, p, q, box, row)
        residuals = np.empty(len(series))
        loglik, variance = run_filter(series, p, q, point, residuals, np.empty(0))
        maxima.append(ExactMaximum(p, q, point, loglik, variance, residuals, *grid.flags(row)))
    return maxima


def log_evidence(series: Floats, maximum: ExactMaximum) -> float:
    """Laplace's approximation to the likelihood averaged over an order's coefficients.

    The average is uniform over the stationary, invertible region. BIC is the same approximation
    with the curvature taken to be the length.
    """
    p, q = maximum.p, maximum.q
    coefficients = grid.to_coefficients(maximum.point, p, q)
    # Centred, so that the curvature by an AR term does not depend on the series' level.
    centred, coefficients[0] = series - maximum.point[0], 0.0
    information = observed_information(centred, p, q, coefficients, np.full(1 + p + q, 1e-6))
    # Where the likelihood is flat, the region's edge confines a coefficient about as 2 would.
    curvatures = np.abs(np.linalg.eigvalsh(np.nan_to_num(information[1:, 1:]))) + 2
    # The region has length 2 for one lag and area 4 for two, the most that a class has.
    log_volume = (p + q) * math.log(2)
    return float(maximum.loglik + np.log(2 * np.pi / curvatures).sum() / 2 - log_volume)


def mean_and_lag_terms(point: Floats, p: int, q: int) -> Floats:
    coefficients = grid.to_coefficients(point, p, q)
    coefficients[0] = point[0]
    return coefficients


def errors_at(series: Floats, maximum: ExactMaximum) -> Floats:
    """Standard errors of `mean_and_lag_terms`. With a unit root, only the mean can have one."""
    p, q, point = maximum[:3]

    def gradient_at(moved: Floats) -> Floats:
        gradient = np.empty(len(moved))
        exact_loglik_at((series, p, q), moved, gradient)
        return gradient

    steps = np.full(len(point), (1 - UNIT_ROOT) / 4)
    information = -differentiate(gradient_at, point, steps)
    if not (maximum.stationary and maximum.invertible):
        return standard_errors(information, [True] + [False] * (p + q))
    by_coefficient = np.linalg.pinv(
        differentiate(lambda moved: mean_and_lag_terms(moved, p, q), point, steps)
    )
    return standard_errors(by_coefficient @ information @ by_coefficient.T, [True] * len(point))


def forecast(series: Floats, p: int, q: int, point: Floats, steps: int) -> Floats:
    """The best linear forecasts of the days after a series, which is in the units of the mean."""
    forecasts = np.empty(steps)
    run_filter(series, p, q, point, np.empty(len(series)), forecasts)
    return forecasts
