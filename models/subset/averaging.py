"""Average over masks by a Markov chain that starts from the search's best.

The chain visits a mask in proportion to exp(-score / 2), with the residual covariance held at the
best mask's, so that a tableau gives each change of score at once. A pass redraws every term given
the others, and then proposes swaps, without which two similar series would seldom trade places.

A second tableau follows the chain and gives each mask's ridge estimates: posterior means under a
normal prior whose width is learned from the window. The averages add up each term's conditional
probability, not its draws, so that even a term that is never drawn has an estimate.
"""

import math
from typing import NamedTuple

import numpy as np

from models.compiled import kernel
from models.forecaster import Floats
from models.subset.moves import NONE, Remainder, exceeds_regressor_limit, remainder, spread_of
from models.subset.scorer import Bits, Integers, Scorer, fit_mask, fitted_covariance
from models.subset.search_state import SearchState, draw, has_work_left, make_search_state
from models.subset.simd import borrow, inlined, inner
from models.subset.space import Mask, Space
from models.subset.tableau import (
    COLUMNS,
    FOCUS,
    SIZE,
    WIDTH,
    Tableau,
    add_column,
    anchor,
    drop_slot,
    make_tableau,
    unit_square,
)

# At effort 1. The warm-ups learn the prior's width; only the last run of passes is averaged.
WARM_UPS, WARM_UP_PASSES, PASSES = 2, 5, 50
MOST_WORK = 1e9
# A move costs in proportion to the terms in play, so a wide panel keeps only its most promising.
MOST_CANDIDATES = 1500
# The prior standard deviation of a kept coefficient of standardised series starts here, and this
# guess counts for as much as so many kept terms.
FIRST_WIDTH, FIRST_WIDTH_TERMS = 0.12, 3.0
# A term cannot enter if the kept terms leave less than this share of its sum of squares.
REDUNDANT = 1e-8
# A fit omits smaller probabilities than this.
IMPROBABLE = 0.005
# It also omits a term less probable than the first, if its effect is below this share both of the
# largest in its equation and of the equation's error.
NOTABLE, NEGLIGIBLE = 0.25, 0.05
# Each coefficient is averaged apart, with a noise of about 0.01. That would swamp errors below this
# share of a series' size, as those of a price level are.
NEARLY_EXACT = 0.1
# No real standardised coefficient has a square this large.
RUINED = 1e6
DRAW_RANGE = 1 << 30


class Average(NamedTuple):
    """The chain's results, without the terms and the digits that only its own noise decides."""

    probabilities: list[tuple[int, float]]  # each after its term's position
    coefficients: Floats  # (p, K), of the scaled data


class _Chain(NamedTuple):
    mask: Bits
    free: Bits
    series: int
    column_of: Integers  # by term; NONE unless it is free
    # Sums over the passes, by term, of its probability times: 1, its coefficient, and the
    # standardised coefficient's square.
    inclusion: Floats
    coefficients: Floats
    squares: Floats


def average_masks(
    scorer: Scorer, space: Space, best: Mask, seed: int, effort: float
) -> Average | None:
    """Each term's probability, and its shrunk coefficient averaged over the masks.

    None if the chain's own noise would exceed an equation's errors, or if the regressors are so
    nearly collinear that rounding errors ruin the tableaus.
    """
    free = _candidates(scorer, space, best).ravel().astype(np.uint8)
    sizes = np.sqrt(scorer.cross[:: scorer.stride + 1][scorer.regressors :])
    if (_error_sizes(scorer) < NEARLY_EXACT * sizes).any():
        return None
    state = make_search_state(scorer, seed, 1, effort * MOST_WORK)
    criterion, ridge = make_tableau(scorer), make_tableau(scorer)
    terms = best.size
    sums = np.zeros((3, terms))
    mask = best.ravel().astype(np.uint8)
    chain = _Chain(mask, free, space.series, np.full(terms, NONE), *sums)
    variance = FIRST_WIDTH**2
    for wanted in [WARM_UP_PASSES] * WARM_UPS + [PASSES]:
        sums[:] = 0
        sums /= _run(
            scorer, state, criterion, ridge, chain, 1 / variance, math.ceil(wanted * effort)
        )
        if not (np.isfinite(sums).all() and np.abs(chain.squares).max() < RUINED):
            return None
        guess = FIRST_WIDTH_TERMS * FIRST_WIDTH**2
        variance = (guess + chain.squares.sum()) / (FIRST_WIDTH_TERMS + chain.inclusion.sum())
    return _compact(scorer, chain, best)


def _candidates(scorer: Scorer, space: Space, best: Mask) -> Mask:
    """The terms that the chain may change. Afterwards `scorer` describes the best mask.

    A term is promising if it would help the best mask, or the empty one: then it may be a rival.
    """
    coefficients = fit_mask(scorer, best)[1]
    if space.free.sum() <= MOST_CANDIDATES:
        return space.free
    equations, count = best.shape
    cross = scorer.cross.reshape(-1, scorer.stride)[: count + equations, :count]
    precision = scorer.precision.reshape(-1, scorer.side)[:equations, :equations]
    slopes = precision @ np.array([cross[count:], cross[count:] - coefficients @ cross[:count]])
    pivots = np.outer(precision.diagonal(), cross.diagonal())
    gains = np.divide(
        np.square(slopes).max(axis=0), pivots, where=space.free, out=np.zeros(best.shape)
    )
    places = scorer.places[scorer.group_of].reshape(best.shape)
    worth = np.where(space.free, gains - np.diff(scorer.search_charges)[places], -np.inf)
    ranks = np.argsort(np.argsort(-worth, stable=True))
    return np.asarray(space.free & (best | (ranks < MOST_CANDIDATES // equations)))


def _error_sizes(scorer: Scorer) -> Floats:
    """By equation, the root of the best mask's sum of squared residuals."""
    return np.sqrt(scorer.rows * fitted_covariance(scorer).diagonal())


def _compact(scorer: Scorer, chain: _Chain, best: Mask) -> Average:
    inclusion = chain.inclusion.reshape(best.shape)
    coefficients = chain.coefficients.reshape(best.shape)
    regressor_sizes = np.sqrt(scorer.cross[:: scorer.stride + 1][: scorer.regressors])
    effects = np.abs(coefficients) * regressor_sizes
    negligible = NEGLIGIBLE * np.minimum(effects.max(axis=1), _error_sizes(scorer))
    kept = (inclusion >= NOTABLE) | best | (effects > negligible[:, None])
    rounded = np.zeros(best.shape)
    rounded[kept] = [float(f"{value:.4g}") for value in coefficients[kept].tolist()]
    listed = np.flatnonzero(inclusion >= IMPROBABLE)
    probabilities = inclusion.take(listed).round(3).tolist()
    return Average(list(zip(listed.tolist(), probabilities, strict=True)), rounded)


@kernel(no_cfunc_wrapper=True)
def _run(
    owned_scorer: Scorer,
    owned_state: SearchState,
    owned_criterion: Tableau,
    owned_ridge: Tableau,
    owned_chain: _Chain,
    penalty: float,
    wanted: int,
) -> int:
    """Carry the chain on from its mask; return the number of passes, which is at least 1."""
    scorer, state, chain = borrow(owned_scorer), borrow(owned_state), borrow(owned_chain)
    criterion, ridge = borrow(owned_criterion), borrow(owned_ridge)
    anchor(scorer, state, criterion, chain.mask, chain.free, 0.0)
    anchor(scorer, state, ridge, chain.mask, chain.free, penalty)
    for column in range(criterion.counts[FOCUS]):
        chain.column_of[criterion.term_of[column]] = column
    passes = 0
    while passes < wanted and (passes == 0 or has_work_left(state)):
        _redraw_terms(scorer, state, criterion, ridge, chain)
        for _ in range(criterion.counts[SIZE] * (chain.series + scorer.equations) // 4):
            _propose_swap(scorer, state, criterion, ridge, chain)
        passes += 1
    for term in range(state.terms):
        chain.mask[term] = criterion.mask[term]
    return passes


@inlined
def _redraw_terms(
    scorer: Scorer, state: SearchState, criterion: Tableau, ridge: Tableau, chain: _Chain
) -> None:
    """One Gibbs pass, which adds each term's conditional expectations to the chain's sums."""
    for column in range(criterion.counts[COLUMNS]):
        term, slot = criterion.term_of[column], _slot_of(criterion, column)
        probability = 1.0
        if column < criterion.counts[FOCUS]:
            rest = remainder(scorer, criterion, slot, 1.0)
            change = _entry_change(scorer, criterion, rest, column)
            change += _entry_charges(scorer, criterion, term, slot != NONE)
            probability = 1 / (1 + math.exp(change / 2))
        if probability > 0:
            if slot == NONE:
                variance = 1 / ridge.pivots[column]
                coefficient = ridge.gradient[column] * variance
            else:
                variance = -ridge.rows[slot * ridge.counts[WIDTH] + column]
                coefficient = ridge.gradient[column]
            chain.inclusion[term] += probability
            chain.coefficients[term] += probability * coefficient
            square = (coefficient * coefficient + variance) * unit_square(scorer, ridge, column)
            chain.squares[term] += probability * square
        if _happens(state, probability) == (slot == NONE):
            _move(scorer, state, criterion, ridge, slot, column if slot == NONE else NONE)


@inlined
def _propose_swap(
    scorer: Scorer, state: SearchState, criterion: Tableau, ridge: Tableau, chain: _Chain
) -> None:
    """Offer a kept term's place to another series, or to another equation, at the same lag."""
    slot = draw(state.counters, criterion.counts[SIZE])
    leaving = criterion.kept[slot]
    equation, regressor = criterion.equation_of[leaving], criterion.regressor_of[leaving]
    choice = draw(state.counters, chain.series + scorer.equations)
    if choice >= chain.series:
        equation = choice - chain.series
    elif regressor:
        regressor += choice - (regressor - 1) % chain.series
    term = equation * scorer.regressors + regressor
    entering = chain.column_of[term]
    if entering != NONE and not criterion.mask[term] and leaving < criterion.counts[FOCUS]:
        rest = remainder(scorer, criterion, slot, 1.0)
        change = _entry_change(scorer, criterion, rest, entering)
        change -= _entry_change(scorer, criterion, rest, leaving)
        if _happens(state, math.exp(-change / 2)):
            _move(scorer, state, criterion, ridge, slot, entering)


@inlined
def _entry_change(scorer: Scorer, tableau: Tableau, rest: Remainder, column: int) -> float:
    """The change in lack of fit and complexity when `column` joins `rest`; inf if it cannot."""
    if tableau.mask[tableau.term_of[column]]:  # It is the term that `rest` lacks.
        pivot, slope = rest.inverse, rest.shift
        added_trace = tableau.trace[0] - rest.trace
    else:
        entry = rest.row[column]
        pivot = tableau.pivots[column] + rest.inverse * entry * entry
        slope = tableau.gradient[column] + rest.shift * entry
        whole = tableau.weights[tableau.equation_of[column] * (scorer.side + 1)]
        whole *= scorer.cross[tableau.regressor_of[column] * (scorer.stride + 1)]
        if pivot <= REDUNDANT * whole or exceeds_regressor_limit(
            scorer, tableau, rest.slot, column
        ):
            return math.inf
        added_trace = spread_of(tableau, rest, column) / pivot
    change = -slope * slope / pivot
    if scorer.has_complexity:
        before = rest.size + scorer.equations * (scorer.equations + 1) // 2
        mean_variance = (rest.trace + added_trace) / (before + 1)
        change += math.log(pivot * mean_variance)
        change += before * math.log(mean_variance * before / rest.trace)
    return float(change)


@inlined
def _entry_charges(scorer: Scorer, tableau: Tableau, term: int, is_kept: bool) -> float:
    """What the charges for size and for the search ask of a term, given the other terms."""
    size, place = tableau.counts[SIZE] - is_kept, tableau.places[scorer.group_of[term]] - is_kept
    for_size = scorer.size_charges[size + 1] - scorer.size_charges[size]
    return float(for_size + scorer.search_charges[place + 1] - scorer.search_charges[place])


@inlined
def _slot_of(tableau: Tableau, column: int) -> int:
    if tableau.mask[tableau.term_of[column]]:
        for slot in range(tableau.counts[SIZE]):
            if tableau.kept[slot] == column:
                return slot
    return NONE


@inlined
def _happens(state: SearchState, probability: float) -> bool:
    return draw(state.counters, DRAW_RANGE) + 0.5 < probability * DRAW_RANGE


@inner
def _move(
    scorer: Scorer, state: SearchState, criterion: Tableau, ridge: Tableau, slot: int, column: int
) -> None:
    """Drop a slot, add a column, or both, in both tableaus."""
    for tableau in (criterion, ridge):
        if slot != NONE:
            drop_slot(scorer, state, tableau, slot)
        if column != NONE:
            add_column(scorer, state, tableau, column)
