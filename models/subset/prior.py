"""The search charge: what a mask pays for having been picked from so many.

The charge is -2 log of a mask's prior probability, relative to that of the empty mask. Within each
lag, the terms share one unknown rate of inclusion with a beta prior (Scott and Berger 2010). So a
lag's first term is dear, and each one that the data support makes the next one cheaper.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.forecaster import Floats
from models.subset.space import Space

# The beta priors, as counts of imagined terms. Leads between markets crowd into the first lag.
KEPT_AT_FIRST_LAG, KEPT_CONSTANTS, LAG_DECAY = 2.0, 0.3, 2.5
DROPPED = 2.0


class SearchCharges(NamedTuple):
    """The charge for keeping k terms of group g is `table[starts[g] + k]`.

    Group 0 holds the terms that are free of charge, group 1 the constants, and each later group
    one lag. A group's entries end with inf, the charge for more terms than it has.
    """

    group_of: NDArray[np.int64]  # by term
    starts: NDArray[np.int64]
    table: Floats

    def of(self, mask: NDArray[np.bool_]) -> float:
        counts = np.bincount(self.group_of[mask.ravel()], minlength=len(self.starts))
        return float(self.table[self.starts + counts].sum())


def search_charges(space: Space, rows: int, strength: float) -> SearchCharges:
    """`strength` multiplies the charge. Terms that the search cannot change pay none."""
    equations, regressors = space.free.shape
    # An estimated covariance inflates every term's gain in fit by about this factor.
    strength *= 1 + equations / rows
    lag_of = (np.arange(regressors) + space.series - 1) // space.series
    group_of = ((lag_of + 1) * space.free * (strength > 0)).ravel()
    free_of_charge, *sizes = np.bincount(group_of)
    # A symmetric mask makes one choice for a regressor's terms, and they share its charge.
    span = equations if space.symmetric else 1
    steps = [np.zeros(free_of_charge)]
    for lag, size in enumerate(sizes):
        steps.append(np.repeat(_entry_charges(lag, size // span) * strength / span, span))
    tables = [np.concatenate(([0.0], each.cumsum(), [np.inf])) for each in steps]
    starts = np.cumsum([0, *map(len, tables[:-1])])
    return SearchCharges(group_of, starts, np.concatenate(tables))


def _entry_charges(lag: int, choices: int) -> Floats:
    """-2 log of the prior odds of one more term, when 0, 1, ... of a lag's `choices` are kept."""
    kept = np.arange(choices)
    imagined = KEPT_AT_FIRST_LAG / lag**LAG_DECAY if lag else KEPT_CONSTANTS
    return np.asarray(2 * np.log((DROPPED + choices - 1 - kept) / (imagined + kept)))
