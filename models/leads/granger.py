"""Granger tests of one series on another, conditional on all the rest."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from models.forecaster import Floats
from models.leads.regression import Equation

# The test of all lags together gets this share of the significance level. Single lags share the
# rest in proportion to 1 / lag^2, because real leads crowd into the first.
JOINT_SHARE = 0.2


class GrangerTest(NamedTuple):
    p_value: float  # that no lag of the leader is in the follower's equation
    joint_p_value: float  # of the usual Wald test alone
    lag: int  # the one with the most evidence
    column: int  # of that lag among the regressors


def granger_test(equation: Equation, leader: int, series: int) -> GrangerTest:
    """Test the lags of series number `leader`, of `series` in all, in one follower's equation.

    The Wald test of all lags spreads its power evenly, and so misses a lead at one lag. It is
    combined with each lag's own test by the weighted rule of Simes (1986).
    """
    columns = np.arange(1 + leader, len(equation.coefficients), series)
    estimates, influence = equation.coefficients[columns], equation.influence[columns]
    covariance, freedom = influence @ influence.T, equation.design.degrees_of_freedom
    wald = estimates @ np.linalg.solve(covariance, estimates)
    joint = fdtrc(len(columns), freedom, wald / len(columns))
    squared_ratios = estimates**2 / covariance.diagonal()
    shares = 1 / np.arange(1, len(columns) + 1) ** 2
    combined = weighted_simes(
        np.append(fdtrc(1, freedom, squared_ratios), joint),
        np.append((1 - JOINT_SHARE) * shares / shares.sum(), JOINT_SHARE),
    )
    best = int(np.argmax(squared_ratios + 2 * np.log(shares)))
    return GrangerTest(combined, float(joint), best + 1, int(columns[best]))


def weighted_simes(p_values: Floats, shares: Floats) -> float:
    """The p-value that every one of several hypotheses is true. `shares` add up to 1."""
    order = np.argsort(p_values)
    return min(1.0, float((p_values[order] / shares[order].cumsum()).min()))


def q_values(p_values: Floats) -> Floats:
    """For each test, the lowest false discovery rate at which it passes (Benjamini-Hochberg)."""
    order = np.argsort(p_values)[::-1]
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum.accumulate(
        p_values[order] * len(order) / np.arange(len(order), 0, -1)
    )
    return adjusted
