"""The default search: a genetic algorithm whose every child is improved by local search.

Each generation optimises a mask from a random start (an immigrant), crosses it with a member of the
population, optimises that child, and lets both compete for a place. To optimise a mask is to mutate
it again and again, keeping each gain, until that stops paying. Immigrants are independent of each
other, so when several come close to the best score known, that score is likely the minimum and the
search ends. Small problems are enumerated.
"""

import math
from typing import NamedTuple

import numpy as np

from models.compiled import kernel
from models.forecaster import Floats
from models.subset.breeding import Genome, conform, cross, make_genome, mutate
from models.subset.exhaustive import score_every_mask
from models.subset.local_search import Walk, symmetric_descent, tabu_walk
from models.subset.moves import SHORTLIST, Moves, make_moves
from models.subset.scorer import Bits, Scorer
from models.subset.search_state import (
    MARGIN,
    MEMORY,
    WORK,
    Found,
    SearchState,
    best_found,
    copy_mask,
    draw,
    has_work_left,
    make_search_state,
    mask_key,
)
from models.subset.simd import at, borrow, inlined, inner, pasted
from models.subset.space import Space
from models.subset.tableau import Tableau, make_tableau

# At effort 1. A search ends once it has done the least work and either enough immigrants agree or
# enough generations bring nothing; or else at the most work. Work is given per possible term.
LEAST_WORK, MOST_WORK = 160_000, 1_000_000
# The search charge leaves small masks and few local minima, which take far less work to find.
LEAST_CHARGED_WORK, MOST_CHARGED_WORK_IN_ALL, CHARGED_PATIENCE = 8_000, 2e9, 0.3
CONFIRMATIONS, IDLE_GENERATIONS = 3, 20
AGREEMENT = 0.75  # scores this close count as one result
ENUMERATION_WORK = 30_000_000  # a problem that costs no more is enumerated

POPULATION = 4
IMMIGRANT_PATIENCE, CHILD_PATIENCE = 15, 10  # fruitless offspring before a mask counts as optimised
NARROW_TERMS = 300  # with more terms than this, patience and work grow, and starts get sparser
PROMISING = 4.0  # an offspring this close to its parent's score is polished over all terms

# A slight excess of weight on fit offsets what the fixed covariance misses.
EXPLORE = Walk(patience=6, fit_weight=1.05, verified=0, slack=0.0)
REFINE = Walk(patience=3, fit_weight=1.05, verified=1, slack=2.0)
POLISH = Walk(patience=3, fit_weight=1.05, verified=4, slack=2.0)
SURVEY = Walk(patience=1, fit_weight=1.0, verified=SHORTLIST, slack=math.inf)


class Evolution(NamedTuple):
    least_work: int
    confirmations: int
    idle_generations: int
    most_generations: int
    breadth: float  # 1, or more for a wide panel
    patience: float  # multiplies the two constants of that name
    masks: Bits  # the population
    scores: Floats
    parent: Bits  # the mask being optimised
    history: Floats


@inner
def _improve(
    scorer: Scorer,
    state: SearchState,
    tableau: Tableau,
    moves: Moves,
    genome: Genome,
    parent: Bits,
    optimism: float,
    bar: float,
) -> float:
    """Improve the child within its focus and, if it then scores below `bar`, over all terms."""
    child = genome.child
    conform(genome, state.counters, scorer.regressor_limit)
    state.counters[WORK] += 6 * state.terms
    if genome.symmetric:
        score = symmetric_descent(scorer, state, child, genome.focus)
        return symmetric_descent(scorer, state, child, genome.free) if score < bar else score

    explore = Walk(EXPLORE.patience, EXPLORE.fit_weight * optimism, EXPLORE.verified, EXPLORE.slack)
    score = tabu_walk(scorer, state, tableau, moves, child, parent, genome.focus, explore)
    refined = False
    while score < (bar if refined else math.inf) and has_work_left(state):
        key, before = mask_key(child, state.terms), score
        if state.settled_keys[key & (MEMORY - 1)] == key:
            break
        focus, walk = (genome.free, POLISH) if refined else (genome.focus, REFINE)
        score = tabu_walk(scorer, state, tableau, moves, child, child, focus, walk)
        if refined and score == before:
            state.settled_keys[key & (MEMORY - 1)] = key
        refined = True
    return score


@pasted
def _optimise(
    scorer: Scorer,
    state: SearchState,
    tableau: Tableau,
    moves: Moves,
    genome: Genome,
    evolution: Evolution,
    optimism: float,
    patience: int,
    mates: int,
) -> float:
    """Optimise the child into `evolution.parent`. It may cross with the first `mates` members."""
    parent = evolution.parent
    best, idle, unmutated = math.inf, 0, genome.child
    while True:
        score = _improve(
            scorer, state, tableau, moves, genome, unmutated, optimism, best + PROMISING
        )
        if score < best - MARGIN:
            best, idle = score, 0
            copy_mask(genome.child, parent, state.terms)
        idle += 1
        if idle > patience * evolution.patience or best == math.inf or not has_work_left(state):
            return best
        copy_mask(parent, genome.child, state.terms)
        if mates and draw(state.counters, 4) == 0:
            mate = at(evolution.masks, draw(state.counters, mates) * state.terms)
            cross(genome, state.counters, mate)
            optimism, unmutated = 1.0, genome.child
        else:
            optimism, unmutated = mutate(genome, state.counters), parent


@inlined
def _admit(evolution: Evolution, terms: int, score: float) -> bool:
    """Let the optimised mask replace the worst member; return False if it is a member already."""
    worst = 0
    for member in range(POPULATION):
        if abs(evolution.scores[member] - score) < MARGIN:
            return False
        if evolution.scores[member] > evolution.scores[worst]:
            worst = member
    if score < evolution.scores[worst]:
        evolution.scores[worst] = score
        copy_mask(evolution.parent, at(evolution.masks, worst * terms), terms)
    return score < math.inf


@pasted
def _generation(
    scorer: Scorer,
    state: SearchState,
    tableau: Tableau,
    moves: Moves,
    genome: Genome,
    evolution: Evolution,
    first: bool,
) -> float:
    """Optimise an immigrant and its child with a member; return the immigrant's score."""
    counters, terms = state.counters, state.terms
    members, optimism = 0, 1.0
    for member in range(POPULATION):
        members += evolution.scores[member] < math.inf
    copy_mask(genome.forced, genome.child, terms)
    if not first:
        mutate(genome, counters)
        optimism += draw(counters, 200) / 100 / evolution.breadth
    copy_mask(genome.free, genome.focus, terms)
    immigrant = _optimise(
        scorer, state, tableau, moves, genome, evolution, optimism, IMMIGRANT_PATIENCE, 0
    )
    if _admit(evolution, terms, immigrant) and members:
        copy_mask(evolution.parent, genome.child, terms)
        cross(genome, counters, at(evolution.masks, draw(counters, members) * terms))
        _admit(
            evolution,
            terms,
            _optimise(
                scorer, state, tableau, moves, genome, evolution, 1.0, CHILD_PATIENCE, members
            ),
        )
    return immigrant


@inlined
def _best_place(state: SearchState) -> int:
    best = 0
    for place in range(state.keep):
        if state.best_scores[place] < state.best_scores[best] - MARGIN:
            best = place
    return best


@kernel(no_cfunc_wrapper=True)
def _evolve(
    owned_scorer: Scorer,
    owned_state: SearchState,
    owned_tableau: Tableau,
    owned_moves: Moves,
    owned_genome: Genome,
    owned_evolution: Evolution,
) -> int:
    """Run the whole search, leaving its best models in the search state; return the generations."""
    scorer, state, tableau = borrow(owned_scorer), borrow(owned_state), borrow(owned_tableau)
    moves, genome, evolution = borrow(owned_moves), borrow(owned_genome), borrow(owned_evolution)
    standing, confirmations, idle, generation = math.inf, 0, 0, 0
    while generation < evolution.most_generations and has_work_left(state):
        immigrant = _generation(scorer, state, tableau, moves, genome, evolution, generation == 0)
        best = evolution.history[generation] = state.best_scores[_best_place(state)]
        generation, idle = generation + 1, idle + 1
        if best < standing - AGREEMENT:
            standing, confirmations, idle = best, 0, 0
        confirmations += immigrant < best + AGREEMENT
        settled = confirmations >= evolution.confirmations or idle >= evolution.idle_generations
        if settled and state.counters[WORK] >= evolution.least_work:
            break

    # Score the winner's nearest neighbours: they are its likeliest runners-up.
    winner = at(state.best_masks, _best_place(state) * state.terms)
    copy_mask(winner, genome.child, state.terms)
    if standing < math.inf and not genome.symmetric:
        tabu_walk(scorer, state, tableau, moves, genome.child, genome.child, genome.free, SURVEY)
    evolution.history[generation - 1] = state.best_scores[_best_place(state)]
    return generation


def memetic_search(scorer: Scorer, space: Space, seed: int, effort: float, keep: int) -> Found:
    """Find the `keep` best masks. The result depends on the arguments alone, never on the clock."""
    terms, free_terms, genes = space.free.size, int(space.free.sum()), len(space.genes)
    breadth = max(1.0, terms / NARROW_TERMS)
    least_work, most_work = LEAST_WORK, effort * MOST_WORK * terms * math.sqrt(breadth)
    if is_charged := scorer.groups > 1:
        least_work = LEAST_CHARGED_WORK
        most_work = min(most_work, effort * MOST_CHARGED_WORK_IN_ALL)
    state = make_search_state(scorer, seed, keep, most_work)
    typical_work = int(state.score_work[space.forced.sum() + free_terms // 2])
    if genes == 0 or 2**genes * typical_work <= effort * ENUMERATION_WORK:
        score_every_mask(scorer, state, space)
        return best_found(state, space, np.array([state.best_scores.min()]), exhaustive=True)

    most_generations = math.ceil(5 * IDLE_GENERATIONS * effort)
    evolution = Evolution(
        least_work=int(effort * least_work * free_terms),
        confirmations=math.ceil(effort * CONFIRMATIONS),
        idle_generations=math.ceil(effort * IDLE_GENERATIONS),
        most_generations=most_generations,
        breadth=breadth,
        patience=breadth * (CHARGED_PATIENCE if is_charged else 1),
        masks=np.zeros(POPULATION * terms, np.uint8),
        scores=np.full(POPULATION, np.inf),
        parent=np.zeros(terms, np.uint8),
        history=np.empty(most_generations),
    )
    genome = make_genome(space, scorer.size_charges)
    generations = _evolve(
        scorer, state, make_tableau(scorer), make_moves(scorer), genome, evolution
    )
    return best_found(state, space, evolution.history[:generations])
