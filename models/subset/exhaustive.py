"""Score every mask of a small problem."""

from typing import NamedTuple

import numpy as np

from models.compiled import kernel
from models.subset.ledger import Ledger, evaluate, mask_key
from models.subset.machine import borrow, lowest_bit
from models.subset.scorer import Bits, Integers, Scorer
from models.subset.space import Space


class _Enumeration(NamedTuple):
    mask: Bits
    genes: Integers
    span: int  # equations that a gene covers


@kernel(no_cfunc_wrapper=True)
def _enumerate(owned_scorer: Scorer, owned_ledger: Ledger, owned: _Enumeration) -> None:
    scorer, ledger, (mask, genes, span) = borrow(owned_scorer), borrow(owned_ledger), borrow(owned)
    for number in range(1 << len(owned.genes)):  # In Gray's order: one gene flips at a time.
        for equation in range(span if number else 0):
            mask[genes[lowest_bit(number)] + equation * scorer.regressors] ^= 1
        evaluate(scorer, ledger, mask, mask_key(mask, ledger.terms), False)


def score_every_mask(scorer: Scorer, ledger: Ledger, space: Space) -> None:
    """Leave the best models in the ledger."""
    span = scorer.equations if space.symmetric else 1
    start = space.forced.ravel().astype(np.uint8)
    _enumerate(scorer, ledger, _Enumeration(start, space.genes, span))
