"""The default search."""

from typing import NamedTuple

import numpy as np

from models.compiled import kernel
from models.subset.found import Found
from models.subset.ledger import MARGIN, SCORED, Ledger, evaluate, make_ledger, mask_key
from models.subset.machine import borrow
from models.subset.scorer import Bits, Integers, Scorer
from models.subset.space import Space


class Descent(NamedTuple):
    mask: Bits
    genes: Integers
    size: int
    span: int


@kernel(no_cfunc_wrapper=True)
def _descend(owned_scorer: Scorer, owned_ledger: Ledger, owned: Descent) -> None:
    scorer, ledger, state = borrow(owned_scorer), borrow(owned_ledger), borrow(owned)
    best, previous = np.inf, np.inf
    best = evaluate(scorer, ledger, state.mask, mask_key(state.mask, ledger.terms), True)
    while best < previous:
        previous = best
        for gene in range(state.size):
            for attempt in range(2):
                for row in range(state.span):
                    state.mask[state.genes[gene] + row * scorer.regressors] ^= 1
                if attempt == 0:
                    key = mask_key(state.mask, ledger.terms)
                    score = evaluate(scorer, ledger, state.mask, key, True)
                    if score < best - MARGIN:
                        best = score
                        break


def memetic_search(scorer: Scorer, space: Space, seed: int, effort: float, keep: int) -> Found:
    ledger = make_ledger(space.free.size, seed, keep)
    span = scorer.equations if space.symmetric else 1
    start = space.forced.ravel().astype(np.uint8)
    _descend(scorer, ledger, Descent(start, space.genes, len(space.genes), span))
    order = np.argsort(ledger.best_scores, kind="stable")[: np.isfinite(ledger.best_scores).sum()]
    masks = ledger.best_masks.view(bool).reshape(keep, *space.free.shape)[order]
    scores = ledger.best_scores[order]
    return Found(masks, scores, scores[:1], int(ledger.counters[SCORED]))
