"""The search charge: a multiple-testing penalty for choosing a mask from so many.

The charge is -2 log of a mask's prior probability, relative to that of the empty mask. The terms of
one lag share an unknown rate of inclusion (Scott and Berger 2010). That rate has one of two beta
priors: the lag is either sparse, with a few terms at most, or dense, as when one market leads all
the others. So a lag's first term is dear, and each that the data support makes the next cheaper.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.forecaster import Floats
from models.subset.space import Space

# The beta priors, as imagined counts of kept and of dropped terms.
CONSTANTS, DENSE, SPARSE = (0.3, 2.0), (4.0, 2.0), (1.0, 40.0)
# Leads between markets crowd into the first lag. The prior probability that a lag is dense, and
# the kept count of a sparse one, are divided by these powers of the lag.
DENSE_PROBABILITY, DENSE_DECAY, SPARSE_DECAY = 0.95, 8.0, 0.5
# A few terms cannot refute the dense prior, so a lag with fewer than this gives it less weight.
DENSE_TERMS = 16
# The charge for a term should grow with the log of the rows, as in BIC, or chance terms would look
# as likely in ten years of data as in one. ICOMP's does not, so the difference from a window of
# TUNED_ROWS is added. The prior on a coefficient's size is worth about PRIOR_ROWS.
TUNED_ROWS, PRIOR_ROWS = 250, 40


class SearchCharges(NamedTuple):
    """The charge for keeping k terms of group g is `table[starts[g] + k]`.

    Group 0 holds the terms that are free of charge, group 1 the constants, and each later group
    one lag. A group's entries end with inf, the charge for more terms than it has.
    """

    group_of: NDArray[np.int64]  # by term
    starts: NDArray[np.int64]
    table: Floats


def search_charges(space: Space, rows: int, strength: float) -> SearchCharges:
    """`strength` multiplies the charge. Terms that the search cannot change pay none."""
    equations, regressors = space.free.shape
    # An estimated covariance inflates every term's gain in fit by about this factor.
    strength *= 1 + equations / rows
    lag_of = (np.arange(regressors) + space.series - 1) // space.series
    group_of = ((lag_of + 1) * space.free * (strength > 0)).ravel()
    # A symmetric mask makes one choice for a regressor's terms, and they share its charge.
    span = equations if space.symmetric else 1
    starts, table = _charge_table(tuple(np.bincount(group_of).tolist()), span, rows)
    return SearchCharges(group_of, starts, table * (strength or 1.0))


@functools.lru_cache(maxsize=32)
def _charge_table(
    group_sizes: tuple[int, ...], span: int, rows: int
) -> tuple[NDArray[np.int64], Floats]:
    """`starts` and `table` at strength 1. Every window of a run has the same."""
    free_of_charge, *sizes = group_sizes
    for_rows = np.log((PRIOR_ROWS + rows) / (PRIOR_ROWS + TUNED_ROWS))
    steps = [np.zeros(free_of_charge)]
    for lag, size in enumerate(sizes):
        entries = for_rows - 2 * np.diff(_log_priors(lag, size // span))
        steps.append(np.repeat(entries / span, span))
    tables = [np.concatenate(([0.0], each.cumsum(), [np.inf])) for each in steps]
    return np.cumsum([0, *map(len, tables[:-1])]), np.concatenate(tables)


def _log_priors(lag: int, choices: int) -> Floats:
    """Of one mask that keeps 0, 1, ... `choices` terms of a lag. Lag 0 is the constants."""
    if not lag:
        return _beta_binomial(*CONSTANTS, choices)
    dense = DENSE_PROBABILITY * np.clip(choices, 1, DENSE_TERMS) / DENSE_TERMS / lag**DENSE_DECAY
    mixture: Floats = np.logaddexp(
        np.log(dense) + _beta_binomial(*DENSE, choices),
        np.log(1 - dense) + _beta_binomial(SPARSE[0] / lag**SPARSE_DECAY, SPARSE[1], choices),
    )
    return mixture


def _beta_binomial(kept: float, dropped: float, choices: int) -> Floats:
    """log B(kept + k, dropped + choices - k) - log B(kept, dropped), for k = 0 to `choices`."""
    counts = np.arange(choices)
    of_none = np.log((dropped + counts) / (kept + dropped + counts)).sum()
    odds = (kept + counts) / (dropped + counts[::-1])
    return np.append(of_none, np.log(odds)).cumsum()
