"""A search's bookkeeping: its random state, the work done, scores seen, and the best models."""

import math
from typing import NamedTuple

import numpy as np

from models.forecaster import Floats
from models.subset.machine import at, inlined, inner
from models.subset.scorer import Bits, Integers, Scorer, score_mask

# One score beats another only by this margin, so rounding never decides a comparison.
MARGIN = 1e-7

# The places in `Ledger.counters`. A unit of work is about one processor cycle.
RANDOM, WORK, SCORED = range(3)

MEMORY = 1 << 13


class Ledger(NamedTuple):
    terms: int
    counters: Integers
    # Remembered scores by mask key. A newcomer evicts whatever holds its slot.
    known_keys: Integers
    known_scores: Floats
    keep: int
    best_keys: Integers
    best_scores: Floats  # unordered; inf for a place still empty
    best_masks: Bits


def make_ledger(terms: int, seed: int, keep: int) -> Ledger:
    return Ledger(
        terms=terms,
        counters=np.array([seed, 0, 0], np.int64),
        known_keys=np.zeros(MEMORY, np.int64),
        known_scores=np.empty(MEMORY),
        keep=keep,
        best_keys=np.zeros(keep, np.int64),
        best_scores=np.full(keep, np.inf),
        best_masks=np.zeros(keep * terms, np.uint8),
    )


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


@inner
def mask_key(mask: Bits, terms: int) -> int:
    """A mask's hash. Flipping a term changes it by an exclusive or with `scramble(term)`."""
    key = 1
    for term in range(terms):
        if mask[term]:
            key ^= scramble(term)
    return key


@inlined
def copy_mask(source: Bits, target: Bits, terms: int) -> None:
    for term in range(terms):
        target[term] = source[term]


@inner
def _record(ledger: Ledger, mask: Bits, key: int, score: float) -> None:
    slot = key & (MEMORY - 1)
    ledger.known_keys[slot], ledger.known_scores[slot] = key, score
    worst = 0
    for place in range(ledger.keep):
        if ledger.best_keys[place] == key:
            return
        if ledger.best_scores[place] > ledger.best_scores[worst] + MARGIN:
            worst = place
    if score < ledger.best_scores[worst] - MARGIN:
        ledger.best_keys[worst], ledger.best_scores[worst] = key, score
        copy_mask(mask, at(ledger.best_masks, worst * ledger.terms), ledger.terms)


@inner
def evaluate(scorer: Scorer, ledger: Ledger, mask: Bits, key: int, recall: bool) -> float:
    """A mask's exact score. Without `recall` it is computed anew, so `scorer` describes it."""
    slot = key & (MEMORY - 1)
    if recall and ledger.known_keys[slot] == key:
        ledger.counters[WORK] += 100
        return float(ledger.known_scores[slot])
    score = score_mask(scorer, mask)
    count, equations = scorer.starts[scorer.equations], scorer.equations
    work = 600 + 2 * ledger.terms + equations * equations * (30 + equations)
    if score < math.inf:
        work += count * (100 + scorer.stride + 4 * equations + count * (30 + count) // 12)
    ledger.counters[WORK] += work
    ledger.counters[SCORED] += 1
    _record(ledger, mask, key, score)
    return score
