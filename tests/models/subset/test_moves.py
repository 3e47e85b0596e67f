from typing import NamedTuple

import numba
import numpy as np
import pytest

from models.subset.moves import NONE, Ranking, make_moves, rank_moves
from models.subset.scorer import fit_mask, fitted_covariance
from models.subset.search_state import make_search_state
from models.subset.simd import borrow
from models.subset.tableau import add_column, anchor, drop_slot, make_tableau
from tests.models.subset.literal import design, search_charge
from tests.models.subset.samples import plain, planted


class Start(NamedTuple):
    mask: np.ndarray
    focus: np.ndarray


@numba.njit
def rank_after_a_swap(scorer, state, tableau, moves, start):
    s, work, t, m = borrow(scorer), borrow(state), borrow(tableau), borrow(moves)
    anchor(s, work, t, borrow(start).mask, borrow(start).focus, 0.0)
    drop_slot(s, work, t, 1)
    add_column(s, work, t, 0)
    return rank_moves(s, work, t, m, Ranking(1, 20, 1.0, np.inf))


@pytest.mark.parametrize("strength", [0, 1])
def test_ranked_moves_equal_icomp_at_a_fixed_covariance_by_brute_force(strength):
    returns = planted(122, 3)
    scorer = plain(lags=2, criterion="icomp", search_charge=strength).prepare(returns)[2]
    mask = np.isin(np.arange(21), [2, 5, 9, 12, 20])
    fit_mask(scorer, mask)
    sigma = fitted_covariance(scorer)
    tableau, moves = make_tableau(scorer), make_moves(scorer)
    start = Start(mask.astype(np.uint8), np.ones(21, np.uint8))
    listed = rank_after_a_swap(scorer, make_search_state(scorer, 0, 1, 0), tableau, moves, start)

    x, y = design((returns / returns.std(ddof=0)).to_numpy(), 2)
    normal, right = np.kron(np.linalg.inv(sigma), x.T @ x), (np.linalg.inv(sigma) @ y.T @ x).ravel()
    g = (sigma**2).sum() + np.trace(sigma) ** 2 + 2 * (np.diag(sigma) ** 2).sum()

    def value(terms):
        terms = sorted(terms - {NONE})
        inverse, m = np.linalg.inv(normal[np.ix_(terms, terms)]), len(terms) + 6
        complexity = m * np.log((np.trace(inverse) + g / 240) / m) - np.linalg.slogdet(inverse)[1]
        charge = strength * search_charge(np.isin(np.arange(21), terms).reshape(3, 7), 120)
        return charge + complexity - right[terms] @ inverse @ right[terms]

    kept = {0, 2, 9, 12, 20}
    changes = {
        (out, into): value(kept - {out} | {into}) - value(kept)
        for out in kept | {NONE}
        for into in set(range(NONE, 21)) - kept
        if (out, into) != (NONE, NONE)
    }
    dropped = [NONE if slot == NONE else tableau.kept[slot] for slot in moves.dropped[:listed]]
    named = [changes[move] for move in zip(dropped, moves.added[:listed], strict=True)]
    assert moves.changes[:listed] == pytest.approx(named, abs=0.02)
    assert moves.changes[:listed] == pytest.approx(sorted(changes.values())[:20], abs=0.02)
