"""Whether a lead held throughout the sample, or began or ended within it."""

from typing import NamedTuple

import numpy as np

from models.leads.regression import Equation

# A break is looked for in the middle 70% of the rows. The largest Wald statistic there exceeds
# this 5% of the time when there is none (Andrews, 1993).
TRIM = 0.15
CRITICAL_WALD = 8.85
CRITICAL_T = 1.96


class Span(NamedTuple):
    """Rows of the regression. None stands for the sample's own start or end."""

    first: int | None = None
    last: int | None = None


def active_span(equation: Equation, column: int) -> Span:
    """Find the one break in a coefficient, and drop the side on which there is no lead."""
    design, whole = equation.design, equation.coefficients[column]
    # Each row's share of the estimate: the square of the regressor, net of the other regressors.
    used = design.weights > 0
    shares = np.divide(design.solver[column] ** 2, design.weights, np.zeros(len(used)), where=used)
    share = shares.cumsum() / shares.sum()
    rows = np.flatnonzero((share > TRIM) & (share < 1 - TRIM))
    if not len(rows):
        return Span()
    moved, variance = (
        equation.influence[column].cumsum(),
        (equation.influence[column] ** 2).cumsum(),
    )
    parts = np.array([share[rows], 1 - share[rows]])
    estimates = whole + np.array([moved[rows], moved[-1] - moved[rows]]) / parts
    variances = np.array([variance[rows], variance[-1] - variance[rows]]) / parts**2
    wald = (estimates[0] - estimates[1]) ** 2 / variances.sum(axis=0)
    best = int(wald.argmax())
    before, after = np.sign(whole) * estimates[:, best] / np.sqrt(variances[:, best]) > CRITICAL_T
    if wald[best] < CRITICAL_WALD or before == after:
        return Span()
    return Span(last=int(rows[best])) if before else Span(first=int(rows[best]) + 1)
