"""Whether the best of many backtests is real. Inputs are excess returns, (periods, cells)."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from models.forecaster import Floats
from trader.analysis.performance import NO_SPREAD, NORMAL

BOOTSTRAP_DRAWS = 1000
CONFIDENCE = 0.95
BLOCKS = 16
SPLITS_AT_ONCE = 1000


def spa_p_value(returns: Floats, benchmark: Floats) -> float:
    """Hansen's consistent p-value that no cell's mean return is above the benchmark's."""
    from arch.bootstrap import SPA

    advantages = np.unique(returns - benchmark[:, None], axis=1)
    advantages = advantages[:, advantages.std(axis=0) > NO_SPREAD]
    if not advantages.size:
        return 1.0
    # arch takes losses.
    test = SPA(np.zeros(len(returns)), -advantages, reps=BOOTSTRAP_DRAWS, seed=0)
    test.compute()
    return float(test.pvalues["consistent"])


def confidence_set(returns: Floats) -> list[int]:
    """The cells whose mean return cannot be told from the best's (Hansen, Lunde and Nason)."""
    from arch.bootstrap import MCS

    # arch cannot rank cells that never differ.
    _, first, twin = np.unique(returns.round(12), axis=1, return_index=True, return_inverse=True)
    if len(first) < 2:
        return list(range(returns.shape[1]))
    test = MCS(-returns[:, first], 1 - CONFIDENCE, reps=BOOTSTRAP_DRAWS, method="max", seed=0)
    test.compute()
    included: list[int] = np.flatnonzero(np.isin(twin, test.included)).tolist()
    return included


def expected_best_sharpe(trials: int, variance: float) -> float:
    """What luck alone gives the best of `trials` Sharpe ratios that have this variance."""
    if trials < 2:
        return 0.0
    near, far = NORMAL.inv_cdf(1 - 1 / trials), NORMAL.inv_cdf(1 - 1 / (trials * math.e))
    return math.sqrt(variance) * ((1 - np.euler_gamma) * near + np.euler_gamma * far)


def deflated_sharpe(sharpe: float, error: float, trial_sharpes: Sequence[float]) -> float:
    """The probability that `sharpe` beats the best of as many lucky trials.

    Bailey and Lopez de Prado (2014). All are in the same units; `error` is its standard error.
    """
    variance = float(np.var(trial_sharpes, ddof=1)) if len(trial_sharpes) > 1 else 0.0
    return NORMAL.cdf((sharpe - expected_best_sharpe(len(trial_sharpes), variance)) / error)


def overfitting_probability(returns: Floats, blocks: int = BLOCKS) -> float:
    """How often the best cell in half of the blocks is no better than the median in the rest.

    Combinatorially symmetric cross-validation (Bailey, Borwein, Lopez de Prado and Zhu).
    """
    periods, cells = returns.shape
    if cells < 2 or periods < 2 * blocks:
        return math.nan
    cut = returns[periods % blocks :].reshape(blocks, -1, cells)
    means, squares = cut.mean(axis=1), (cut**2).mean(axis=1)
    halves = np.array(list(itertools.combinations(range(blocks), blocks // 2)))
    chosen = np.zeros((len(halves), blocks))
    np.put_along_axis(chosen, halves, 2 / blocks, axis=1)
    overfit = 0
    for inside in np.array_split(chosen, math.ceil(len(chosen) / SPLITS_AT_ONCE)):
        outside = 2 / blocks - inside
        winners = _sharpes(inside @ means, inside @ squares).argmax(axis=1)
        later = _sharpes(outside @ means, outside @ squares)
        lead = np.take_along_axis(later, winners[:, None], axis=1) - later
        overfit += int(((lead > NO_SPREAD).sum(axis=1) <= (lead < -NO_SPREAD).sum(axis=1)).sum())
    return overfit / len(chosen)


def choose_walk_forward(returns: Floats, warm_up: int, every: int) -> NDArray[np.intp]:
    """The cell held in each period from `warm_up` on: the best by Sharpe ratio until then.

    A choice takes a period to be filled, so the period just before it is not seen.
    """
    counts = np.arange(1, len(returns) + 1)[:, None]
    so_far = _sharpes(returns.cumsum(axis=0) / counts, (returns**2).cumsum(axis=0) / counts)
    periods = np.arange(warm_up, len(returns))
    choices: NDArray[np.intp] = so_far[periods - (periods - warm_up) % every - 2].argmax(axis=1)
    return choices


def _sharpes(mean: Floats, mean_square: Floats) -> Floats:
    """A cell that stays flat scores 0."""
    spread = np.sqrt(np.maximum(mean_square - mean**2, 0))
    sharpes: Floats = np.divide(mean, spread, out=np.zeros_like(mean), where=spread > NO_SPREAD)
    return sharpes
