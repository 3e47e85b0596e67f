"""Score every mask of a small problem."""

from typing import NamedTuple

import numpy as np

from models.compiled import kernel
from models.subset.scorer import Bits, Integers, Scorer
from models.subset.search_state import SearchState, evaluate, mask_key
from models.subset.simd import borrow, lowest_bit
from models.subset.space import Space


class _Enumeration(NamedTuple):
    mask: Bits
    genes: Integers
    span: int  # equations that a gene covers


@kernel(no_cfunc_wrapper=True)
def _enumerate(owned_scorer: Scorer, owned_state: SearchState, owned: _Enumeration) -> None:
    scorer, state, (mask, genes, span) = borrow(owned_scorer), borrow(owned_state), borrow(owned)
    for number in range(1 << len(owned.genes)):  # In Gray's order: one gene flips at a time.
        for equation in range(span if number else 0):
            mask[genes[lowest_bit(number)] + equation * scorer.regressors] ^= 1
        evaluate(scorer, state, mask, mask_key(mask, state.terms))


def score_every_mask(scorer: Scorer, state: SearchState, space: Space) -> None:
    """Leave the best models in the search state."""
    span = scorer.equations if space.symmetric else 1
    start = space.forced.ravel().astype(np.uint8)
    _enumerate(scorer, state, _Enumeration(start, space.genes, span))
