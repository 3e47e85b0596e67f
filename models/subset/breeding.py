"""The genetic operators. Each changes `child`, and marks the focus of its local search.

Terms interact most within a lag, where correlated series stand in for each other, and within an
equation. A useful change there often takes several terms at once, so mutations work on such
blocks, and flood them: dropping the useless terms is easier than finding the useful ones.
"""

from typing import NamedTuple

import numpy as np

from models.forecaster import Floats
from models.subset.scorer import Bits, Integers
from models.subset.search_state import draw
from models.subset.simd import inlined, inner
from models.subset.space import Space

# A block has at most this many equations and regressors; it spans lags to reach the minimum.
LARGEST_SIDE, FEWEST_REGRESSORS = 9, 6

SCATTER, ONE_REGRESSOR, TWO_REGRESSORS, ONE_EQUATION, GROW_BLOCK, GROW_EQUATIONS = range(6)
# How often each is drawn.
MUTATIONS = np.repeat(np.arange(6), [5, 2, 3, 1, 2, 2])


class Genome(NamedTuple):
    equations: int
    regressors: int
    series: int
    symmetric: bool  # then the operators work on the first equation, and `conform` copies it
    forced: Bits
    free: Bits
    least_size: int  # 0, unless the printed bias term's pole rewards a larger model
    child: Bits
    focus: Bits
    block_equations: Integers
    block_regressors: Integers
    mutations: Integers
    mutation_count: int


def make_genome(space: Space, size_charges: Floats) -> Genome:
    equations, regressors = space.free.shape
    return Genome(
        equations=equations,
        regressors=regressors,
        series=space.series,
        symmetric=space.symmetric,
        forced=space.forced.ravel().astype(np.uint8),
        free=space.free.ravel().astype(np.uint8),
        least_size=int(size_charges[: (space.forced | space.free).sum() + 1].argmin()),
        child=np.zeros(space.free.size, np.uint8),
        focus=np.zeros(space.free.size, np.uint8),
        block_equations=np.zeros(equations, np.int64),
        block_regressors=np.zeros(regressors, np.int64),
        mutations=MUTATIONS,
        mutation_count=len(MUTATIONS),
    )


@inner
def _choose(counters: Integers, chosen: Integers, first: int, count: int) -> int:
    """List first to first + count - 1 in random order; return how many of them a block takes."""
    for place in range(count):
        other = draw(counters, place + 1)
        chosen[place] = chosen[other]
        chosen[other] = first + place
    return min(count, LARGEST_SIDE)


@inlined
def _choose_regressors(genome: Genome, counters: Integers) -> int:
    lags = (genome.regressors - 1) // genome.series
    span = min(lags, -(-FEWEST_REGRESSORS // genome.series))
    start = min(max(draw(counters, lags + span - 1) - span + 1, 0), lags - span)
    first, count = 1 + start * genome.series, span * genome.series
    if start == 0 and draw(counters, 4) == 0:  # Now and then the constant joins the first lag.
        first, count = 0, count + 1
    return _choose(counters, genome.block_regressors, first, count)


@inner
def mutate(genome: Genome, counters: Integers) -> float:
    """Change one block. Returns the optimism: the weight that local search first gives to fit.

    The tableau holds the covariance fixed, so it misses that terms gain from the variance that
    others remove. A weight above 1 lets such groups grow.
    """
    kind = genome.mutations[draw(counters, genome.mutation_count)]
    rows = _choose(counters, genome.block_equations, 0, 1 if genome.symmetric else genome.equations)
    for term in range(genome.equations * genome.regressors):
        genome.focus[term] = 0
    if kind == GROW_EQUATIONS:
        for row in range(min(rows, 1 + draw(counters, 2))):
            for regressor in range(genome.regressors):
                genome.focus[genome.block_equations[row] * genome.regressors + regressor] = 1
    else:
        columns = _choose_regressors(genome, counters)
        for row in range(rows):
            for column in range(columns):
                term = genome.block_equations[row] * genome.regressors
                term += genome.block_regressors[column]
                genome.focus[term] = 1
                if kind == SCATTER:
                    genome.child[term] = draw(counters, columns) < min(3, (columns + 1) // 2)
                elif kind == TWO_REGRESSORS:
                    genome.child[term] |= column < 2 and draw(counters, 3) > 0
                elif kind != GROW_BLOCK:
                    genome.child[term] |= (column if kind == ONE_REGRESSOR else row) == 0
    return 1.6 + draw(counters, 200) / 100 if kind >= GROW_BLOCK else 1.0


@inner
def cross(genome: Genome, counters: Integers, mate: Bits) -> None:
    """Join both parents' terms, or take each regressor from one of them."""
    union = draw(counters, 4) > 0
    for regressor in range(genome.regressors):
        from_mate = draw(counters, 2)
        for equation in range(genome.equations):
            term = equation * genome.regressors + regressor
            genome.focus[term] = genome.child[term] | mate[term]
            if union or from_mate:
                genome.child[term] = genome.focus[term] if union else mate[term]


@inner
def conform(genome: Genome, counters: Integers, regressor_limit: int) -> None:
    """Bring the child and the focus into the space of allowed masks."""
    child, regressors, terms = genome.child, genome.regressors, genome.equations * genome.regressors
    for _ in range(terms + 1):
        size = 0
        for term in range(terms):
            if genome.symmetric and term >= regressors:
                child[term] = child[term - regressors]
            child[term] = child[term] & genome.free[term] | genome.forced[term]
            genome.focus[term] &= genome.free[term]
            size += child[term]
        if size >= genome.least_size:
            break
        for _ in range(1 if genome.symmetric else genome.least_size - size):
            child[draw(counters, regressors if genome.symmetric else terms)] = 1
    if size > regressor_limit < regressors:
        _drop_excess_regressors(genome, counters, regressor_limit)


@inlined
def _drop_excess_regressors(genome: Genome, counters: Integers, room: int) -> None:
    """Keep the regressors with a forced term, then others in random order while there is room."""
    regressors, terms = genome.regressors, genome.equations * genome.regressors
    _choose(counters, genome.block_regressors, 0, regressors)
    for forced_pass in (1, 0):
        for place in range(regressors):
            kept = forced = 0
            for term in range(genome.block_regressors[place], terms, regressors):
                kept, forced = kept | genome.child[term], forced | genome.forced[term]
            if kept and forced == forced_pass:
                room -= 1
                if room < 0:
                    for term in range(genome.block_regressors[place], terms, regressors):
                        genome.child[term] = 0
