"""A search's bookkeeping: its random state, the work done, scores seen, and the best models."""

from typing import NamedTuple

import numpy as np

from models.forecaster import Floats
from models.subset.scorer import Bits, Integers, Scorer, score_mask
from models.subset.simd import at, inlined, inner, pasted
from models.subset.space import Mask, Space

# One score beats another only by this margin, so rounding never decides a comparison.
MARGIN = 1e-7

# The places in `SearchState.counters`. A unit of work is about one processor cycle.
RANDOM, WORK, SCORED = range(3)

MEMORY = 1 << 13


class SearchState(NamedTuple):
    terms: int
    counters: Integers
    work_limit: int
    score_work: Integers  # what an exact score costs, by number of coefficients
    # Remembered scores by mask key. A new score evicts whatever holds its slot.
    known_keys: Integers
    known_scores: Floats
    settled_keys: Integers  # masks that polishing could not improve
    keep: int
    best_keys: Integers
    best_scores: Floats  # unordered; inf for a place still empty
    best_masks: Bits


class Found(NamedTuple):
    """A search's result: the best distinct feasible masks, best first, and how it got there."""

    masks: Mask  # (count, p, K)
    scores: Floats
    history: Floats  # the best score after each generation
    scored: int
    exhaustive: bool = False
    work: int = 0


def make_search_state(scorer: Scorer, seed: int, keep: int, work_limit: float) -> SearchState:
    equations, terms = scorer.equations, scorer.equations * scorer.regressors
    sizes = np.arange(terms + 1)
    fixed_work = 600 + 2 * terms + equations * equations * (30 + equations)
    term_work = 100 + scorer.stride + 4 * equations + sizes * (30 + sizes) // 12
    return SearchState(
        terms=terms,
        counters=np.array([seed, 0, 0], np.int64),
        work_limit=int(work_limit),
        score_work=fixed_work + sizes * term_work,
        known_keys=np.zeros(MEMORY, np.int64),
        known_scores=np.empty(MEMORY),
        settled_keys=np.zeros(MEMORY, np.int64),
        keep=keep,
        best_keys=np.zeros(keep, np.int64),
        best_scores=np.full(keep, np.inf),
        best_masks=np.zeros(keep * terms, np.uint8),
    )


def best_found(
    state: SearchState, space: Space, history: Floats, exhaustive: bool = False
) -> Found:
    """The result of a finished search."""
    feasible = np.isfinite(state.best_scores).sum()
    # Equal scores are ordered by key, so that rounding does not order them.
    order = np.lexsort((state.best_keys, state.best_scores.round(6)))[:feasible]
    masks = state.best_masks.view(bool).reshape(state.keep, *space.free.shape)[order]
    scored, work = int(state.counters[SCORED]), int(state.counters[WORK])
    return Found(masks, state.best_scores[order], history, scored, exhaustive, work)


@inlined
def scramble(number: int) -> int:
    """SplitMix64: the random-looking 64 bits that belong to a number."""
    bits = np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@inlined
def draw(counters: Integers, count: int) -> int:
    """A random integer from 0 to count - 1."""
    counters[RANDOM] = scramble(counters[RANDOM])
    return int((counters[RANDOM] & 0xFFFFFFFF) * count >> 32)


@inlined
def has_work_left(state: SearchState) -> bool:
    return bool(state.counters[WORK] < state.work_limit)


@inner
def mask_key(mask: Bits, terms: int) -> int:
    """A mask's hash. Flipping a term changes it by an exclusive or with `scramble(term)`."""
    key = 1
    for term in range(terms):
        if mask[term]:
            key ^= scramble(term)
    return key


@inner
def copy_mask(source: Bits, target: Bits, terms: int) -> None:
    for term in range(terms):
        target[term] = source[term]


@inlined
def _record(state: SearchState, mask: Bits, key: int, score: float) -> None:
    slot = key & (MEMORY - 1)
    state.known_keys[slot], state.known_scores[slot] = key, score
    worst = 0
    for place in range(state.keep):
        if state.best_keys[place] == key:
            return
        if state.best_scores[place] > state.best_scores[worst] + MARGIN:
            worst = place
    if score < state.best_scores[worst] - MARGIN:
        state.best_keys[worst], state.best_scores[worst] = key, score
        copy_mask(mask, at(state.best_masks, worst * state.terms), state.terms)


@inner
def evaluate(scorer: Scorer, state: SearchState, mask: Bits, key: int) -> float:
    """A mask's exact score. Afterwards `scorer` describes that mask."""
    score = score_mask(scorer, mask)
    state.counters[WORK] += state.score_work[scorer.starts[scorer.equations]]
    state.counters[SCORED] += 1
    _record(state, mask, key, score)
    return score


@pasted
def recall(scorer: Scorer, state: SearchState, mask: Bits, key: int) -> float:
    """`evaluate`, unless the score is still remembered."""
    slot = key & (MEMORY - 1)
    if state.known_keys[slot] != key:
        return evaluate(scorer, state, mask, key)
    state.counters[WORK] += 100
    return float(state.known_scores[slot])
