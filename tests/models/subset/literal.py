"""The slow, obvious twin of the scorer: the paper's equations 4 to 14 and 18, matrix by matrix.

It is also the benchmarks' yardstick.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import beta


class Literal(NamedTuple):
    score: float
    coefficients: np.ndarray
    coefficient_covariance: np.ndarray
    complexity: float


def design(values, lags, responses=None):
    rows = [np.r_[1.0, values[t - lags : t][::-1].ravel()] for t in range(lags, len(values))]
    return np.array(rows), values[lags:] if responses is None else values[lags:, responses]


def weighted_design(values, lags):
    """The scaled regression, with each row divided by its volatility."""
    squares = ((values - values.mean(axis=0)) / values.std(axis=0)) ** 2
    recent, variances = 1.0, []
    for t, row in enumerate(squares):
        surprise = row.mean() / (1 + 2.5 * np.sqrt(2 / len(row)))
        variances.append(max((1 + recent) / 2, surprise, row.max() / 9, squares[t - 1].max() / 9))
        recent = 0.94 * recent + 0.06 * row.mean()
    weights = 1 / np.array(variances[lags:])
    roots = np.sqrt(weights / weights.mean())[:, None]
    return tuple(roots * part for part in design(values / values.std(axis=0), lags))


def prior(lag, kept, size):
    """The probability of one mask of a lag's terms, under a mixture of beta-binomials."""
    dense = 0.95 * min(1, size / 16) / lag**8 if lag else 0
    parts = [(dense, 4, 2), (1 - dense, lag**-0.5, 40)] if lag else [(1, 0.3, 2)]
    return sum(share * beta(a + kept, b + size - kept) / beta(a, b) for share, a, b in parts)


def search_charge(mask, rows):
    """-2 log of the mask's prior probability over the empty mask's, for a square system."""
    p, charge = len(mask), mask.sum() * np.log((40 + rows) / 290)
    for lag, block in enumerate(np.hsplit(mask, range(1, mask.shape[1], p))):
        charge -= 2 * np.log(prior(lag, block.sum(), block.size) / prior(lag, 0, block.size))
    return (1 + p / rows) * charge


@functools.cache
def duplication_inverse(p):
    pairs = [(i, j) for j in range(p) for i in range(j, p)]
    duplication = np.zeros((p * p, len(pairs)))
    for column, (i, j) in enumerate(pairs):
        duplication[i * p + j, column] = duplication[j * p + i, column] = 1
    return np.linalg.pinv(duplication)


def smoothed_covariance(stacked_residuals, n, p):
    residuals = stacked_residuals.reshape(p, n).T
    sigma = residuals.T @ residuals / n
    if np.linalg.cond(sigma, 1) >= 1e10:
        return sigma + (p - 1) / (n * np.trace(np.linalg.inv(sigma))) * np.eye(p)
    return sigma


def literal_fit(x, y, mask, criterion="icomp-misp-peu", bias_term="stacked"):
    n, p = y.shape
    m = mask.sum() + p * (p + 1) // 2
    observations = n * p if bias_term == "stacked" else n
    slack = observations - m - 2
    past_pole = slack <= 0 if bias_term == "stacked" else slack == 0
    if mask.any(axis=0).sum() > n - p - 1 or ("misp" in criterion and past_pole):
        return Literal(np.inf, None, None, None)

    stacked_x, stacked_y = np.kron(np.eye(p), x)[:, mask.ravel()], y.T.ravel()
    ols = np.linalg.solve(stacked_x.T @ stacked_x, stacked_x.T @ stacked_y)
    first = smoothed_covariance(stacked_y - stacked_x @ ols, n, p)
    weighted = stacked_x.T @ np.kron(np.linalg.inv(first), np.eye(n))
    covariance = np.linalg.inv(weighted @ stacked_x)
    coefficients = covariance @ weighted @ stacked_y
    sigma = smoothed_covariance(stacked_y - stacked_x @ coefficients, n, p)

    d = duplication_inverse(p)
    inverse_fisher = block_diag(covariance, 2 / n * d @ np.kron(sigma, sigma) @ d.T)
    complexity = m * np.log(np.trace(inverse_fisher) / m) - np.linalg.slogdet(inverse_fisher)[1]
    penalty = {"aic": 2 * m, "sbc": m * np.log(n)}.get(criterion, complexity)
    if "peu" in criterion:
        penalty += m
    if "misp" in criterion:
        penalty += 2 * observations * m / slack
    lack_of_fit = n * p * np.log(2 * np.pi) + n * np.linalg.slogdet(sigma)[1] + n * p
    return Literal(lack_of_fit + penalty, coefficients, covariance, complexity)
