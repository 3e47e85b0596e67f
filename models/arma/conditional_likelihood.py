"""Compiled conditional log-likelihoods and their gradients, by fGarch's conventions.

`coefficients` holds the intercept, p AR and q MA terms, omega, alpha and beta, and then the errors'
own parameters. Their number names the errors: none for normal, the shape for Student t, the skew
and the shape for skewed GED. Without omega, alpha and beta the variance is constant.
"""

import numpy as np

from models.arma import densities
from models.arma.derivatives import differentiate
from models.arma.filters import (
    FUSED,
    VECTORISED,
    add_scaled,
    dot,
    fill_residuals,
    invert_moving_average,
    sum_of_logs,
    total,
)
from models.compiled import kernel
from models.forecaster import Floats


@kernel()
def conditional_residuals(series: Floats, p: int, q: int, coefficients: Floats) -> Floats:
    """Each day's error. The first max(p, q) are zero."""
    residuals = np.empty(len(series))
    for day in range(max(p, q)):
        residuals[day] = 0.0
    ar, ma = coefficients[1 : 1 + p], coefficients[1 + p : 1 + p + q]
    fill_residuals(residuals, series, coefficients[0], ar, ma, max(p, q))
    return residuals


@kernel(fastmath=FUSED)
def _accumulate(values: Floats, decay: float) -> None:
    """Set values[t] += decay x values[t-1] in place. Two days at a time halves the waiting."""
    carried = 0.0
    for pair in range(len(values) // 2):
        first, second = np.uint64(2 * pair), np.uint64(2 * pair + 1)
        alone = values[second] + decay * values[first]
        values[first] += decay * carried
        carried = alone + decay * decay * carried
        values[second] = carried
    if len(values) % 2:
        values[-1] += decay * carried


@kernel(fastmath=FUSED)
def garch_variances(
    residuals: Floats, backcast: float, omega: float, alpha: float, beta: float
) -> Floats:
    """Each day's variance and then the next day's. `backcast` is the squared error before day 1."""
    variances = np.empty(len(residuals) + 1)
    variances[0] = omega + (alpha + beta) * backcast
    for day in range(len(residuals)):
        variances[day + 1] = omega + alpha * residuals[day] * residuals[day]
    _accumulate(variances, beta)
    return variances


@kernel(fastmath=FUSED)
def _daily_terms(
    residuals: Floats, variances: Floats, law: Floats, by_law: Floats
) -> tuple[float, Floats, Floats]:
    """The log-likelihood, and its direct derivatives by each residual and each variance."""
    days = len(residuals)
    precisions, by_residual = np.empty(days), np.empty(days)
    for day in range(days):
        precisions[day] = 1 / variances[day]
    loglik = sum_of_logs(precisions) / 2
    if len(law) == 0:
        loglik += densities.normal(residuals, precisions, by_residual)
    elif len(law) == 1:
        loglik += densities.student(residuals, precisions, by_residual, law[0], by_law)
    else:
        loglik += densities.skewed_ged(residuals, precisions, by_residual, law[0], law[1], by_law)
    by_variance = np.empty(days + 1)
    for day in range(days):
        by_variance[day] = -0.5 * precisions[day] * (1 + residuals[day] * by_residual[day])
    by_variance[days] = 0.0
    return loglik, by_residual, by_variance


@kernel(fastmath=VECTORISED)
def _garch_loglik(
    residuals: Floats, coefficients: Floats, gradient: Floats
) -> tuple[float, Floats]:
    """From omega onwards: the log-likelihood, and its whole derivative by each residual."""
    days = len(residuals)
    omega, alpha, beta = coefficients[0], coefficients[1], coefficients[2]
    backcast = dot(residuals, residuals) / days
    variances = garch_variances(residuals, backcast, omega, alpha, beta)
    loglik, by_residual, by_variance = _daily_terms(
        residuals, variances, coefficients[3:], gradient[3:]
    )
    _accumulate(by_variance[::-1], beta)
    by_first, by_next = by_variance[0], by_variance[1:]
    through_backcast = (alpha + beta) * by_first / days
    by_omega, by_alpha, by_beta = by_first, by_first * backcast, by_first * backcast
    for day in range(days):
        by_omega += by_next[day]
        by_alpha += by_next[day] * residuals[day] * residuals[day]
        by_beta += by_next[day] * variances[day]
        by_residual[day] += 2 * residuals[day] * (alpha * by_next[day] + through_backcast)
    gradient[0], gradient[1], gradient[2] = by_omega, by_alpha, by_beta
    return loglik, by_residual


@kernel()
def conditional_loglik(
    series: Floats, p: int, q: int, coefficients: Floats, gradient: Floats
) -> float:
    """The log-likelihood of a series of about unit variance. Its gradient goes to `gradient`.

    The gradient runs each recursion backwards once, so its cost hardly grows with the order.
    """
    days, skipped, rest = len(series), max(p, q), 1 + p + q
    residuals = conditional_residuals(series, p, q, coefficients)
    if len(coefficients) > rest:
        loglik, by_residual = _garch_loglik(residuals, coefficients[rest:], gradient[rest:])
    else:
        variance = dot(residuals, residuals) / days
        loglik, by_residual = -days * np.log(2 * np.pi * np.e * variance) / 2, np.zeros(days)
        add_scaled(by_residual, residuals, -1 / variance)

    by_fitted_day = by_residual[skipped:]
    invert_moving_average(by_fitted_day[::-1], coefficients[1 + p : rest], 0)
    gradient[0] = -total(by_fitted_day)
    for lag in range(1, p + 1):
        gradient[lag] = -dot(by_fitted_day, series[skipped - lag :])
    for lag in range(1, q + 1):
        gradient[p + lag] = -dot(by_fitted_day, residuals[skipped - lag :])
    return loglik


@kernel()
def daily_logliks(residuals: Floats, variances: Floats, law: Floats) -> Floats:
    """Each day's term of the log-likelihood. `law` holds the errors' own parameters."""
    terms, unused = np.empty(len(residuals)), np.empty(len(law))
    for day in range(len(terms)):
        terms[day] = _daily_terms(residuals[day : day + 1], variances[day:], law, unused)[0]
    return terms


def observed_information(
    series: Floats, p: int, q: int, coefficients: Floats, steps: Floats
) -> Floats:
    """Minus the Hessian of `conditional_loglik`, by differences of its gradient."""

    def gradient_at(moved: Floats) -> Floats:
        gradient = np.empty(len(moved))
        conditional_loglik(series, p, q, moved, gradient)
        return gradient

    return -differentiate(gradient_at, coefficients, steps)
