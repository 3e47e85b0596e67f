"""Rank every add, drop and swap of one term by the tableau's estimate of the criterion."""

import math
from typing import NamedTuple

import numpy as np

from models.forecaster import Floats
from models.subset.scorer import Integers, Scorer
from models.subset.search_state import MARGIN, WORK, SearchState
from models.subset.simd import LANES, at, inlined, inner, lanes_above, load, lowest_bit
from models.subset.tableau import DISTINCT, FOCUS, SIZE, WIDTH, Tableau

NONE = -1
SHORTLIST = 64


class Moves(NamedTuple):
    """The best moves, best first. A move drops a slot of the tableau, adds a column, or both."""

    changes: Floats  # estimated change of the score
    dropped: Integers
    added: Integers
    frozen_until: Integers  # by column: the first step at which it may change
    entry_charges: Floats  # by group: the search charge of one more term


class Ranking(NamedTuple):
    """What to rank."""

    step: int
    length: int  # of the list
    fit_weight: float  # what a unit of weighted squared residuals costs in score
    ceiling: float  # after the best move, only changes below this are wanted


class Remainder(NamedTuple):
    """The model after the first half of a move: a drop, or nothing."""

    slot: int
    row: Floats
    inverse: float  # 1 / H[i, i]
    shift: float  # the dropped coefficient times `inverse`
    size: int
    trace: float
    change: float  # without the charges for size and search


def make_moves(scorer: Scorer) -> Moves:
    return Moves(
        changes=np.zeros(SHORTLIST),
        dropped=np.zeros(SHORTLIST, np.int64),
        added=np.zeros(SHORTLIST, np.int64),
        frozen_until=np.zeros(scorer.equations * scorer.regressors, np.int64),
        entry_charges=np.zeros(scorer.groups),
    )


@inlined
def _rough_log(value: float) -> float:
    """The logarithm to within 0.006, read off the number's exponent and mantissa."""
    bits = np.float64(value).view(np.int64)
    fraction = (bits & (2**52 - 1)) * 2.0**-52
    return float(math.log(2.0) * ((bits >> 52) - 1023 + fraction * (1.3466 - 0.3466 * fraction)))


@inlined
def _added_complexity(parameters: int, trace: float, pivot: float, spread: float) -> float:
    """The rise of 2 C1 when a term makes the m-th parameter and adds spread / pivot to `trace`.

    That is log x + m log(1 + (spread / x - 1) / m), with x the pivot times the mean variance so
    far. The second logarithm is near 0, so a Pade approximant stands in for it.
    """
    scaled = pivot * trace / (parameters - 1)
    excess = spread - scaled
    return _rough_log(scaled) + 2 * parameters * excess / (2 * parameters * scaled + excess)


@inlined
def _parameters(scorer: Scorer, size: int) -> int:
    return size + scorer.equations * (scorer.equations + 1) // 2


@inlined
def _shortlist(moves: Moves, length: int, change: float, dropped: int, added: int) -> None:
    place = length
    while place > 0 and change < moves.changes[place - 1] - MARGIN:
        place -= 1
        if place + 1 < length:
            moves.changes[place + 1] = moves.changes[place]
            moves.dropped[place + 1] = moves.dropped[place]
            moves.added[place + 1] = moves.added[place]
        moves.changes[place], moves.dropped[place], moves.added[place] = change, dropped, added


@inlined
def _entry_bar(moves: Moves, ranking: Ranking) -> float:
    """The change that a move must beat to be worth listing."""
    return float(max(moves.changes[0], min(moves.changes[ranking.length - 1], ranking.ceiling)))


@inlined
def remainder(scorer: Scorer, tableau: Tableau, slot: int, fit_weight: float) -> Remainder:
    size, trace = tableau.counts[SIZE], tableau.trace[0]
    if slot == NONE:
        return Remainder(slot, tableau.gradient, 0.0, 0.0, size, trace, 0.0)
    column, row = tableau.kept[slot], at(tableau.rows, slot * tableau.counts[WIDTH])
    inverse, coefficient = -1 / row[column], tableau.gradient[column]
    change = fit_weight * coefficient * coefficient * inverse
    if scorer.has_complexity:
        squares = 0.0
        for other in range(size):
            squares += row[tableau.kept[other]] * row[tableau.kept[other]]
        trace -= squares * inverse
        spread = squares * inverse * inverse
        change -= _added_complexity(_parameters(scorer, size), trace, inverse, spread)
    return Remainder(slot, row, inverse, coefficient * inverse, size - 1, trace, change)


@inlined
def exceeds_regressor_limit(scorer: Scorer, tableau: Tableau, slot: int, column: int) -> bool:
    uses, regressor_of = tableau.uses, tableau.regressor_of
    if tableau.counts[DISTINCT] < scorer.regressor_limit or uses[regressor_of[column]]:
        return False
    return bool(slot == NONE or uses[regressor_of[tableau.kept[slot]]] > 1)


@inlined
def spread_of(tableau: Tableau, rest: Remainder, column: int) -> float:
    """What `column` adds to the trace on joining `rest`, times its pivot."""
    spread, width, share = 1.0, tableau.counts[WIDTH], rest.inverse * rest.row[column]
    for other in range(tableau.counts[SIZE]):
        coefficient = tableau.rows[other * width + column] + share * rest.row[tableau.kept[other]]
        spread += coefficient * coefficient
    return spread


@inlined
def _price_entries(scorer: Scorer, tableau: Tableau, moves: Moves, dropped_group: int) -> float:
    """Fill `entry_charges`, as after a drop from one group or none; return the lowest."""
    lowest = math.inf
    for group in range(scorer.groups):
        charges = at(scorer.search_charges, tableau.places[group] - (group == dropped_group))
        moves.entry_charges[group] = charges[1] - charges[0]
        if group or scorer.groups == 1:  # Otherwise group 0 holds no term that may enter.
            lowest = min(lowest, moves.entry_charges[group])
    return lowest


@inlined
def _worth(
    scorer: Scorer, tableau: Tableau, rest: Remainder, column: int, weight: float, needed: float
) -> float:
    """What `column` gains in fit on joining `rest`, less its complexity; exact above `needed`."""
    entry = rest.row[column]
    pivot = tableau.pivots[column] + rest.inverse * entry * entry
    slope = tableau.gradient[column] + rest.shift * entry
    gain, parameters = weight * slope * slope / pivot, _parameters(scorer, rest.size + 1)
    if not pivot > 0:
        return -math.inf
    if not scorer.has_complexity:
        return float(gain)
    if gain - _added_complexity(parameters, rest.trace, pivot, 1.0) < needed:
        return -math.inf
    spread = spread_of(tableau, rest, column)
    return float(gain - _added_complexity(parameters, rest.trace, pivot, spread))


@inlined
def _rank_additions(
    scorer: Scorer,
    tableau: Tableau,
    moves: Moves,
    ranking: Ranking,
    rest: Remainder,
    cost: float,
    lowest_charge: float,
) -> int:
    """List the columns worth adding to `rest` at `cost` plus their search charge.

    Returns how many were looked at closely.
    """
    focus, weight, looked = tableau.counts[FOCUS], ranking.fit_weight, 0
    for first in range(0, focus, 32):
        # A term never lowers the complexity, so its gain in fit alone must reach the list.
        bar, promising = (cost + lowest_charge - _entry_bar(moves, ranking)) / weight, 0
        for start in range(first, min(first + 32, focus), LANES):
            entries = load(rest.row, start)
            slopes = load(tableau.gradient, start) + rest.shift * entries
            pivots = load(tableau.pivots, start) + rest.inverse * entries * entries
            promising |= lanes_above(slopes * slopes, bar * pivots) << (start - first)
        while promising:
            column = first + lowest_bit(promising)
            promising &= promising - 1
            if (
                column < focus
                and moves.frozen_until[column] <= ranking.step
                and not tableau.mask[tableau.term_of[column]]
                and not exceeds_regressor_limit(scorer, tableau, rest.slot, column)
            ):
                charged = cost + moves.entry_charges[scorer.group_of[tableau.term_of[column]]]
                needed = charged - _entry_bar(moves, ranking)
                worth = _worth(scorer, tableau, rest, column, weight, needed)
                _shortlist(moves, ranking.length, charged - worth, rest.slot, column)
                looked += 1
    return looked


@inner
def rank_moves(
    scorer: Scorer, state: SearchState, tableau: Tableau, moves: Moves, ranking: Ranking
) -> int:
    """List the best moves within the focus that are not frozen; return how many there are."""
    size, focus, charges = tableau.counts[SIZE], tableau.counts[FOCUS], scorer.size_charges
    for place in range(ranking.length):
        moves.changes[place] = math.inf
    for slot in range(NONE, size):
        group = NONE
        if slot != NONE:
            column = tableau.kept[slot]
            group = scorer.group_of[tableau.term_of[column]]
            if column >= focus or moves.frozen_until[column] > ranking.step:
                continue
        rest = remainder(scorer, tableau, slot, ranking.fit_weight)
        change = rest.change - charges[size]
        lowest_charge = _price_entries(scorer, tableau, moves, group)
        if slot != NONE:
            change -= moves.entry_charges[group]
            _shortlist(moves, ranking.length, change + charges[rest.size], slot, NONE)
        cost = change + charges[min(rest.size + 1, state.terms)]
        looked = _rank_additions(scorer, tableau, moves, ranking, rest, cost, lowest_charge)
        state.counters[WORK] += 120 + 3 * size + focus + looked * (50 + size // 2)
    listed = 0
    while listed < ranking.length and moves.changes[listed] < math.inf:
        listed += 1
    return listed
