"""A cheap stand-in for the criterion, which prices every neighbour of a mask at once.

With the residual covariance held fixed, FGLS is one linear regression with normal matrix A. Sweep
A on the kept terms (Goodnight's operator), call the inverse of their block H, and:

- the row of kept term i holds -H[i, k] under each kept term k, and under each other term j the
  coefficient T[i, j] of i in the regression of j on the kept terms;
- `gradient` holds a kept term's coefficient, and another term's product with the residuals;
- `pivots` holds each other term's residual sum of squares.

Adding term j then gains gradient[j]^2 / pivots[j] in fit, multiplies |A| by pivots[j], and adds
(1 + |T[:, j]|^2) / pivots[j] to the trace of H: all that ICOMP needs.

A sweep costs rows times columns, so there are columns only for the focus (the terms that may
change) and, after those, for the other kept terms.
"""

from typing import NamedTuple

import numpy as np

from models.forecaster import Floats
from models.subset.scorer import Bits, Integers, Scorer, covariance_trace
from models.subset.search_state import WORK, SearchState, scramble
from models.subset.simd import LANES, aligned, at, inlined, inner, load, store

BLOCK = 2 * LANES
# The pivot of a column that cannot be added: its gain is nothing.
UNAVAILABLE = 1e200

# The places in `Tableau.counts`.
SIZE, DISTINCT, KEY, FOCUS, COLUMNS, WIDTH = range(6)


class Tableau(NamedTuple):
    weights: Floats  # the inverse of the fixed covariance
    rows: Floats  # one per slot
    kept: Integers  # each slot's column
    gradient: Floats  # by column, as are the next four
    pivots: Floats
    term_of: Integers
    equation_of: Integers
    regressor_of: Integers
    mask: Bits  # by term
    uses: Integers  # by regressor, the number of equations that keep it
    places: Integers  # by group of terms, the mask's place in the scorer's `search_charges`
    trace: Floats  # one number: the trace of the inverse Fisher matrix
    counts: Integers


def make_tableau(scorer: Scorer) -> Tableau:
    terms = scorer.equations * scorer.regressors
    width = terms + BLOCK
    return Tableau(
        weights=np.zeros(scorer.side**2),
        rows=aligned(scorer.largest * width, np.empty),
        kept=np.zeros(terms, np.int64),
        gradient=aligned(width),
        pivots=aligned(width),
        term_of=np.zeros(width, np.int64),
        equation_of=np.zeros(width, np.int64),
        regressor_of=np.zeros(width, np.int64),
        mask=np.zeros(terms, np.uint8),
        uses=np.zeros(scorer.regressors, np.int64),
        places=np.zeros(scorer.groups, np.int64),
        trace=np.zeros(1),
        counts=np.zeros(6, np.int64),
    )


@inlined
def _subtract(target: Floats, factor: float, source: Floats, width: int) -> None:
    for low in range(0, width, BLOCK):
        high = low + LANES
        store(target, low, load(target, low) - factor * load(source, low))
        store(target, high, load(target, high) - factor * load(source, high))


@inner
def _sweep(tableau: Tableau, row: Floats, column: int, pivot: float, others: int) -> None:
    """Sweep `column` in (a positive pivot) or out (a negative one) of the first `others` rows."""
    counts, gradient, pivots = tableau.counts, tableau.gradient, tableau.pivots
    width, inverse, squares = counts[WIDTH], 1 / pivot, 1.0 if pivot > 0 else pivot * pivot
    for slot in range(others):
        other, entry = at(tableau.rows, slot * width), row[tableau.kept[slot]]
        _subtract(other, entry * inverse, row, width)
        other[column] = entry * abs(inverse)
        squares += entry * entry
    slope = gradient[column]
    for place in range(0, width, LANES):
        entries = load(row, place)
        scaled = inverse * entries
        store(gradient, place, load(gradient, place) - slope * scaled)
        store(pivots, place, load(pivots, place) - entries * scaled)
        store(row, place, scaled)
    row[column], gradient[column] = -inverse, slope * abs(inverse)
    pivots[column] = UNAVAILABLE if pivot > 0 else -inverse
    tableau.trace[0] += squares * inverse

    change, regressor = 1 if pivot > 0 else -1, tableau.regressor_of[column]
    counts[DISTINCT] -= tableau.uses[regressor] > 0
    tableau.uses[regressor] += change
    counts[DISTINCT] += tableau.uses[regressor] > 0
    counts[SIZE] += change
    counts[KEY] ^= scramble(tableau.term_of[column])
    tableau.mask[tableau.term_of[column]] ^= 1


@inner
def add_column(scorer: Scorer, state: SearchState, tableau: Tableau, column: int) -> None:
    size, width = tableau.counts[SIZE], tableau.counts[WIDTH]
    equation_of, regressor_of = tableau.equation_of, tableau.regressor_of
    row = at(tableau.rows, size * width)
    weights = at(tableau.weights, equation_of[column] * scorer.side)
    products = at(scorer.cross, regressor_of[column] * scorer.stride)
    for other in range(width):
        row[other] = weights[equation_of[other]] * products[regressor_of[other]]
    for slot in range(size):
        row[tableau.kept[slot]] = 0.0
    for slot in range(size):
        other = tableau.kept[slot]
        entry = weights[equation_of[other]] * products[regressor_of[other]]
        _subtract(row, entry, at(tableau.rows, slot * width), width)
    tableau.kept[size] = column
    tableau.places[scorer.group_of[tableau.term_of[column]]] += 1
    # Nearly collinear terms can leave any pivot, even NaN, and only a positive one sweeps in.
    pivot = tableau.pivots[column] if tableau.pivots[column] > 1 / UNAVAILABLE else 1 / UNAVAILABLE
    _sweep(tableau, row, column, pivot, size)
    state.counters[WORK] += 150 + 3 * width + size * (15 + 2 * width // 3)


@inner
def drop_slot(scorer: Scorer, state: SearchState, tableau: Tableau, slot: int) -> None:
    last, width, column = tableau.counts[SIZE] - 1, tableau.counts[WIDTH], tableau.kept[slot]
    hole, row = at(tableau.rows, slot * width), at(tableau.rows, last * width)
    for place in range(0, width, LANES):
        leaving = load(hole, place)
        store(hole, place, load(row, place))
        store(row, place, leaving)
    tableau.kept[slot] = tableau.kept[last]
    tableau.places[scorer.group_of[tableau.term_of[column]]] -= 1
    _sweep(tableau, row, column, min(row[column], -1 / UNAVAILABLE), last)
    state.counters[WORK] += 150 + 2 * width + last * (8 + width // 3)


@inlined
def _list_columns(scorer: Scorer, tableau: Tableau, mask: Bits, focus: Bits) -> int:
    count = 0
    for in_focus in (1, 0):
        tableau.counts[FOCUS] = count
        for equation in range(scorer.equations):
            for regressor in range(scorer.regressors):
                term = equation * scorer.regressors + regressor
                tableau.term_of[count] = term
                tableau.equation_of[count], tableau.regressor_of[count] = equation, regressor
                count += focus[term] if in_focus else mask[term] > focus[term]
    tableau.counts[COLUMNS] = count
    tableau.counts[WIDTH] = (count + BLOCK - 1) & -BLOCK
    return count


@inlined
def unit_square(scorer: Scorer, tableau: Tableau, column: int) -> float:
    """What turns a column's squared coefficient into that of standardised series."""
    diagonal, response = scorer.stride + 1, scorer.regressors + tableau.equation_of[column]
    return float(
        scorer.cross[tableau.regressor_of[column] * diagonal] / scorer.cross[response * diagonal]
    )


@inner
def anchor(
    scorer: Scorer, state: SearchState, tableau: Tableau, mask: Bits, focus: Bits, ridge: float
) -> None:
    """Start from `mask`, with the covariance of the mask scored last.

    `ridge` is the penalty on squared standardised coefficients.
    """
    counts = tableau.counts
    for place in range(0, scorer.side * scorer.side, LANES):
        store(tableau.weights, place, load(scorer.precision, place))
    for term in range(state.terms):
        tableau.mask[term] = 0
    for regressor in range(scorer.regressors):
        tableau.uses[regressor] = 0
    for group in range(scorer.groups):
        tableau.places[group] = scorer.group_starts[group]
    columns = _list_columns(scorer, tableau, mask, focus)
    for column in range(counts[WIDTH]):
        regressor = tableau.regressor_of[column]
        weights = at(tableau.weights, tableau.equation_of[column] * scorer.side)
        products = at(scorer.cross, regressor * scorer.stride)
        slope = 0.0
        for other in range(scorer.equations):
            slope += weights[other] * products[scorer.regressors + other]
        tableau.gradient[column] = slope
        tableau.pivots[column] = weights[tableau.equation_of[column]] * products[regressor]
        tableau.pivots[column] += ridge * unit_square(scorer, tableau, column)
    tableau.trace[0] = covariance_trace(scorer)
    counts[SIZE], counts[DISTINCT], counts[KEY] = 0, 0, 1
    for column in range(columns):
        if mask[tableau.term_of[column]]:
            add_column(scorer, state, tableau, column)
    state.counters[WORK] += 200 + 5 * state.terms + columns * (8 + 2 * scorer.equations)
