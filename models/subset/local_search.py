"""Improve one mask by a short tabu search. The tableau proposes moves; exact scores decide."""

import math
from typing import NamedTuple

from models.subset.moves import NONE, Moves, Ranking, rank_moves
from models.subset.scorer import Bits, Scorer
from models.subset.search_state import (
    MARGIN,
    SearchState,
    copy_mask,
    draw,
    evaluate,
    has_work_left,
    mask_key,
    recall,
    scramble,
)
from models.subset.simd import inlined, inner, pasted
from models.subset.tableau import FOCUS, KEY, Tableau, add_column, anchor, drop_slot

# A term is frozen for so many steps, or up to twice as many, after it is added, dropped or mutated.
ADDED_TENURE, DROPPED_TENURE, MUTATED_TENURE = 2, 3, 3
# Estimates are rough, so a walk that trusts them counts only gains above this.
ESTIMATE_MARGIN = 0.02


class Walk(NamedTuple):
    """How to walk."""

    patience: int  # steps without a gain before it stops
    fit_weight: float  # above 1, it favours larger models than the criterion does
    verified: int  # moves scored exactly at each step; with 0, it trusts the estimates
    slack: float  # a move is scored only if its estimate is within this of the best score


@inlined
def _flip_move(tableau: Tableau, moves: Moves, place: int) -> int:
    """Apply a listed move to the mask alone, or undo that; return the change in its key."""
    slot, key = moves.dropped[place], 0
    for column in (NONE if slot == NONE else tableau.kept[slot], moves.added[place]):
        if column != NONE:
            tableau.mask[tableau.term_of[column]] ^= 1
            key ^= scramble(tableau.term_of[column])
    return key


@inlined
def _take_best_move(
    scorer: Scorer, state: SearchState, tableau: Tableau, moves: Moves, step: int
) -> None:
    slot, column = moves.dropped[0], moves.added[0]
    if slot != NONE:
        tenure = DROPPED_TENURE + draw(state.counters, DROPPED_TENURE)
        moves.frozen_until[tableau.kept[slot]] = step + tenure
        drop_slot(scorer, state, tableau, slot)
    if column != NONE:
        moves.frozen_until[column] = step + ADDED_TENURE + draw(state.counters, ADDED_TENURE)
        add_column(scorer, state, tableau, column)


@inner
def tabu_walk(
    scorer: Scorer,
    state: SearchState,
    tableau: Tableau,
    moves: Moves,
    mask: Bits,
    parent: Bits,
    focus: Bits,
    walk: Walk,
) -> float:
    """Replace `mask` by the best one on a walk within `focus`; return its exact score.

    Terms that differ from `parent` start frozen, so that a mutation is not simply undone.
    """
    best = current = evaluate(scorer, state, mask, mask_key(mask, state.terms))
    if best == math.inf:
        return best
    anchor(scorer, state, tableau, mask, focus, 0.0)
    for column in range(tableau.counts[FOCUS]):
        term = tableau.term_of[column]
        mutated = mask[term] != parent[term]
        moves.frozen_until[column] = mutated * MUTATED_TENURE * (1 + draw(state.counters, 2))

    step = last_gain = 0
    while step - last_gain < walk.patience and current < math.inf:
        if step and not has_work_left(state):
            break
        step += 1
        ranking = Ranking(step, max(walk.verified, 1), walk.fit_weight, best + walk.slack - current)
        listed = rank_moves(scorer, state, tableau, moves, ranking)
        if not listed:
            break
        origin, current = current, current + moves.changes[0]
        for place in range(min(listed, walk.verified)):
            if origin + moves.changes[place] < best + walk.slack:
                key = tableau.counts[KEY] ^ _flip_move(tableau, moves, place)
                score = recall(scorer, state, tableau.mask, key)
                current = score if place == 0 else current
                if score < best - MARGIN:
                    best, last_gain = score, step
                    copy_mask(tableau.mask, mask, state.terms)
                _flip_move(tableau, moves, place)
        _take_best_move(scorer, state, tableau, moves, step)
        if not walk.verified and current < best - ESTIMATE_MARGIN:
            best, last_gain = current, step
            copy_mask(tableau.mask, mask, state.terms)
    return recall(scorer, state, mask, mask_key(mask, state.terms))


@inlined
def _flip_regressor(scorer: Scorer, mask: Bits, regressor: int) -> None:
    for equation in range(scorer.equations):
        mask[equation * scorer.regressors + regressor] ^= 1


@pasted
def symmetric_descent(scorer: Scorer, state: SearchState, mask: Bits, focus: Bits) -> float:
    """Flip whole regressors while that helps. Such masks are few, so all are scored exactly."""
    best = recall(scorer, state, mask, mask_key(mask, state.terms))
    regressor, idle = draw(state.counters, scorer.regressors), 0
    while idle < scorer.regressors and has_work_left(state):
        regressor, idle = (regressor + 1) % scorer.regressors, idle + 1
        if focus[regressor]:
            _flip_regressor(scorer, mask, regressor)
            score = recall(scorer, state, mask, mask_key(mask, state.terms))
            if score < best - MARGIN:
                best, idle = score, 0
            else:
                _flip_regressor(scorer, mask, regressor)
    return best
