"""The compiled exact Gaussian likelihood of a stationary ARMA process.

It is a Kalman filter in Chandrasekhar's form, which updates two vectors instead of a matrix.
A point is the process mean, then the partial autocorrelations of the AR and MA polynomials.
"""

import numpy as np

from models.arma.filters import copy_into, dot, fill_residuals
from models.arma.grid import POINT, box_of_order, record, to_coefficients
from models.arma.optimiser import HIGH, LOW, maximise
from models.arma.polynomials import UNIT_ROOT, extend_polynomial
from models.compiled import kernel
from models.forecaster import Floats

# Once the filter's gain moves by less than this a day, the plain ARMA recursion takes over.
SETTLED = 1e-14


@kernel()
def autocovariances(partials: Floats, ma: Floats, count: int) -> Floats:
    """At lags 0 to count - 1, for errors of variance 1. `partials` are the AR polynomial's."""
    p, q = len(partials), len(ma)
    pure, ar = np.zeros(count + q), np.empty(p)
    pure[0] = 1.0
    for partial in partials:
        pure[0] /= 1 - partial * partial
    for lag in range(1, len(pure)):
        if lag <= p:
            extend_polynomial(ar, lag - 1, partials[lag - 1])
        for back in range(min(lag, p)):
            pure[lag] += ar[back] * pure[lag - 1 - back]

    weights, mixed = np.empty(q + 1), np.zeros(count)
    weights[0] = 1.0
    copy_into(weights[1:], ma)
    for lag in range(count):
        for left in range(q + 1):
            for right in range(q + 1):
                mixed[lag] += weights[left] * weights[right] * pure[abs(lag + left - right)]
    return mixed


@kernel(inline="always")
def _advance(state: Floats, ar: Floats) -> None:
    """Move a run of forecasts one day on: drop the first, and add one by the AR terms."""
    size, last = len(state), 0.0
    for lag in range(len(ar)):
        last += ar[lag] * state[size - 1 - lag]
    for position in range(size - 1):
        state[position] = state[position + 1]
    state[size - 1] = last


@kernel()
def run_filter(
    series: Floats, p: int, q: int, point: Floats, errors: Floats, forecasts: Floats
) -> tuple[float, float]:
    """Return the log-likelihood and the errors' variance, which is at its maximum.

    Writes each day's one-step error, rescaled to that common variance, to `errors`, and fills
    `forecasts` with the days after the series.
    """
    coefficients = to_coefficients(point, p, q)
    mean, ar, ma = point[0], coefficients[1 : 1 + p], coefficients[1 + p :]
    size, days = max(p, q + 1), len(series)
    covariances = autocovariances(point[1 : 1 + p], ma, size + 1)
    variance, gain = covariances[0], covariances[1:]
    state, change, variances = np.zeros(size), np.empty(size), np.empty(days)
    copy_into(change, gain)
    day = settled_days = 0
    log_determinant, product = 0.0, 1.0
    while day < days and (settled_days <= size or len(forecasts)):
        errors[day], variances[day] = series[day] - mean - state[0], variance
        weight, reflection, movement = errors[day] / variance, change[0] / variance, 0.0
        _advance(state, ar)
        _advance(change, ar)
        for lead in range(size):
            state[lead] += weight * gain[lead]
            moved = change[lead] - reflection * gain[lead]
            gain[lead] -= reflection * change[lead]
            change[lead] = moved
            movement += moved * moved
        product *= variance
        if product > 1e100:
            log_determinant, product = log_determinant + np.log(product), 1.0
        variance *= 1 - reflection * reflection
        settled_days = settled_days + 1 if movement < SETTLED else 0
        day += 1
    if day < days:
        fill_residuals(errors, series, coefficients[0], ar, ma, day)
    for early in range(day):
        errors[early] /= np.sqrt(variances[early])
    for step in range(len(forecasts)):
        forecasts[step] = mean + state[0]
        _advance(state, ar)
    error_variance = dot(errors, errors) / days
    log_determinant += np.log(product) + days * np.log(2 * np.pi * np.e * error_variance)
    return -log_determinant / 2, error_variance


@kernel()
def exact_loglik_at(problem: tuple[Floats, int, int], point: Floats, gradient: Floats) -> float:
    """The log-likelihood of (series, p, q), with its gradient by central differences."""
    series, p, q = problem
    errors, step = np.empty(len(series)), 1e-6
    for index in range(len(point)):
        centre, gradient[index] = point[index], 0.0
        for shift in (step, -step):
            point[index] = centre + shift
            gradient[index] += run_filter(series, p, q, point, errors, errors[:0])[0] / (2 * shift)
        point[index] = centre
    return run_filter(series, p, q, point, errors, errors[:0])[0]


@kernel()
def refine(series: Floats, p: int, q: int, base: Floats, row: Floats) -> None:
    """Move a grid's row from the conditional maximum to the exact one."""
    box = box_of_order(base, p + q)
    for lag in range(1, p + 1):  # The process has no variance at a unit root.
        box[lag, HIGH] = (1 + UNIT_ROOT) / 2
        box[lag, LOW] = -box[lag, HIGH]
    point = row[POINT : POINT + 1 + p + q]
    loglik, converged = maximise(exact_loglik_at, (series, p, q), point, box)
    record(row, p, q, loglik, converged)
