"""The compiled search of every order up to a limit, by conditional maximum likelihood.

A point holds the process mean, the partial autocorrelations of the AR and then the MA polynomial,
and then the variance's parameters, if any: omega, alpha + beta, alpha's share of that sum, and the
errors' own parameters. In these terms the stationary, invertible models fill a box.
"""

import math

import numpy as np

from models.arma.conditional_likelihood import conditional_loglik
from models.arma.filters import copy_into, total
from models.arma.optimiser import HIGH, LOW, SPREAD, maximise
from models.arma.polynomials import (
    from_partials,
    has_unit_root,
    multiply_partials,
    pull_back_to_partials,
)
from models.compiled import kernel
from models.forecaster import Floats

# Columns of a grid, which has one row per order. The point takes the rest of the row.
LOGLIK, CONVERGED, STATIONARY, INVERTIBLE, POINT = 0, 1, 2, 3, 4

# Each start grows the best point of a smaller order: by this many AR and MA lags, and by a factor
# common to both polynomials whose inverse roots have this size. A size of zero just pads with
# zeros. The others seed the nearly cancelling roots at which ARMA likelihoods have further maxima.
STARTS = ((1, 0, 0.0), (0, 1, 0.0), (1, 1, 0.9), (1, 1, -0.9), (2, 2, 0.9), (2, 2, -0.9))
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


@kernel()
def to_coefficients(point: Floats, p: int, q: int) -> Floats:
    """A point as the intercept, AR and MA terms, omega, alpha, beta and the errors' parameters."""
    rest = 1 + p + q
    coefficients = np.empty(len(point))
    copy_into(coefficients, point)
    from_partials(point[1 : 1 + p], 1.0, coefficients[1 : 1 + p])
    from_partials(point[1 + p : rest], -1.0, coefficients[1 + p : rest])
    coefficients[0] *= 1 - total(coefficients[1 : 1 + p])
    if len(point) > rest:
        coefficients[rest + 1] = point[rest + 1] * point[rest + 2]
        coefficients[rest + 2] = point[rest + 1] - coefficients[rest + 1]
    return coefficients


@kernel()
def loglik_at(problem: tuple[Floats, int, int], point: Floats, gradient: Floats) -> float:
    """The conditional log-likelihood of (series, p, q), with its gradient by the point."""
    series, p, q = problem
    rest = 1 + p + q
    coefficients = to_coefficients(point, p, q)
    loglik = conditional_loglik(series, p, q, coefficients, gradient)
    for lag in range(1, p + 1):
        gradient[lag] -= gradient[0] * point[0]
    gradient[0] *= 1 - total(coefficients[1 : 1 + p])
    pull_back_to_partials(point[1 : 1 + p], 1.0, gradient[1 : 1 + p])
    pull_back_to_partials(point[1 + p : rest], -1.0, gradient[1 + p : rest])
    if len(point) > rest:
        by_alpha, by_beta = gradient[rest + 1], gradient[rest + 2]
        gradient[rest + 1] = by_beta + (by_alpha - by_beta) * point[rest + 2]
        gradient[rest + 2] = (by_alpha - by_beta) * point[rest + 1]
    return loglik


@kernel()
def box_of_order(base: Floats, lags: int) -> Floats:
    """Insert rows for `lags` partials into the box of ARMA(0,0), with the spread of its mean."""
    box = np.empty((len(base) + lags, 3))
    for row in range(len(box)):
        if 0 < row <= lags:
            box[row, LOW], box[row, HIGH], box[row, SPREAD] = -1 + 1e-7, 1 - 1e-7, base[0, SPREAD]
        else:
            copy_into(box[row], base[max(row - lags, 0)])
    return box


@kernel()
def record(row: Floats, p: int, q: int, loglik: float, converged: bool) -> None:
    """Complete a grid's row from the outcome of the search that left its point there."""
    row[LOGLIK], row[CONVERGED] = loglik, converged
    row[STATIONARY] = not has_unit_root(row[POINT + 1 : POINT + 1 + p])
    row[INVERTIBLE] = not has_unit_root(row[POINT + 1 + p : POINT + 1 + p + q])


def flags(row: Floats) -> tuple[bool, bool, bool]:
    """Whether a row's search converged, and whether its model is stationary, and invertible."""
    return bool(row[CONVERGED]), bool(row[STATIONARY]), bool(row[INVERTIBLE])


@kernel()
def _is_sound(row: Floats, floor: float) -> bool:
    return bool(row[CONVERGED] * row[STATIONARY] * row[INVERTIBLE] > 0 and row[LOGLIK] >= floor)


@kernel()
def _try_start(
    series: Floats, p: int, q: int, base: Floats, row: Floats, best: Floats, floor: float
) -> None:
    """Search from the point in `row`, and copy the row to `best` if it is better.

    A sound maximum is preferred to a higher one on the unit circle, unless it is below `floor`.
    """
    point = row[POINT : POINT + len(base) + p + q]
    loglik, converged = maximise(loglik_at, (series, p, q), point, box_of_order(base, p + q))
    record(row, p, q, loglik, converged)
    sound, best_sound = _is_sound(row, floor), _is_sound(best, floor)
    if sound > best_sound or (sound == best_sound and loglik > best[LOGLIK]):
        copy_into(best, row)


@kernel()
def _grow(
    smaller: Floats, p: int, q: int, ar_factor: Floats, ma_factor: Floats, row: Floats
) -> None:
    """Start `row`, of order (p, q), from a smaller order's polynomials times these factors."""
    given, point = smaller[POINT:], row[POINT:]
    given_ma = 1 + p - len(ar_factor)
    given_rest, rest = given_ma + q - len(ma_factor), 1 + p + q
    point[0] = given[0]
    multiply_partials(given[1:given_ma], ar_factor, point[1:])
    multiply_partials(given[given_ma:given_rest], ma_factor, point[1 + p :])
    copy_into(point[rest:], given[given_rest : given_rest + len(point) - rest])


@kernel()
def search_grid(series: Floats, max_p: int, max_q: int, base: Floats, firsts: Floats) -> Floats:
    """Fit each order; (p, q) is row p x (max_q + 1) + q. An order's fit is the same in any grid.

    `base` is the box of ARMA(0,0), and each row of `firsts` is a start for it.
    """
    width = POINT + len(base) + max_p + max_q
    grid, row = np.zeros(((max_p + 1) * (max_q + 1), width)), np.zeros(width)
    factor, zeros = np.empty(2), np.zeros(width)
    for index in range(len(grid)):
        p, q = divmod(index, max_q + 1)
        best, floor = grid[index], -np.inf
        best[LOGLIK] = -np.inf
        if index == 0:
            for first in range(len(firsts)):
                copy_into(row[POINT:], firsts[first])
                _try_start(series, p, q, base, row, best, floor)
        # A nested order that skips as many days bounds this order's maximum from below.
        if 0 < p <= q:
            floor = grid[index - max_q - 1, LOGLIK] - 0.01
        if 0 < q <= p:
            floor = max(floor, grid[index - 1, LOGLIK] - 0.01)
        for more_ar, more_ma, size in STARTS:
            if p >= more_ar and q >= more_ma:
                # Each order tries another frequency, so that the grid covers them evenly.
                angle = np.pi / 2 * ((6 * p + q) * GOLDEN_RATIO % 1)
                factor[0] = 2 * size * math.cos(angle) if more_ar == 2 else size
                factor[1] = -size * size
                smaller = grid[index - more_ar * (max_q + 1) - more_ma]
                _grow(smaller, p, q, factor[:more_ar], factor[:more_ma], row)
                _try_start(series, p, q, base, row, best, floor)
        if p and q:  # Once from white noise too.
            _grow(grid[0], p, q, zeros[:p], zeros[:q], row)
            _try_start(series, p, q, base, row, best, floor)
    return grid
