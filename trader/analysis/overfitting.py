"""Whether the best of many backtests is real. Inputs are excess returns, (periods, cells)."""

import math

import numpy as np
from numpy.typing import NDArray

from models.forecaster import Floats
from trader.analysis.performance import NO_SPREAD

BOOTSTRAP_DRAWS = 1000
CONFIDENCE = 0.95
BLOCKS = 16
SPLITS_AT_ONCE = 1000


def bootstrap_errors(returns: Floats) -> Floats:
    """(draws, cells): how far each resampled mean falls from the cell's own.

    A circular block bootstrap, with blocks as long as the root of the periods. Each block's sum is
    taken once, so a draw adds up blocks and not periods.
    """
    periods = len(returns)
    length = math.isqrt(periods)
    centred = returns - returns.mean(axis=0)
    running = np.cumsum(np.vstack([centred, centred[:length]]), axis=0)
    block_sums = running[length:] - running[:-length]
    blocks = periods // length
    totals = np.zeros((BOOTSTRAP_DRAWS, returns.shape[1]))
    for starts in np.random.default_rng(0).integers(periods, size=(blocks, BOOTSTRAP_DRAWS)):
        totals += block_sums[starts]
    return totals / math.sqrt(blocks * length * periods)


def spa_p_value(advantages: Floats) -> float:
    """The p-value that no column's mean is above zero.

    Hansen's (2005) consistent, studentised test for superior predictive ability.
    """
    advantages = advantages[:, advantages.std(axis=0) > NO_SPREAD]
    errors = bootstrap_errors(advantages)
    spread = np.maximum(errors.std(axis=0), NO_SPREAD)
    scores = advantages.mean(axis=0) / spread
    if scores.max(initial=0) <= 0:
        return 1.0
    # A column that is clearly behind keeps its handicap, so that it cannot hide a winner.
    handicaps = np.where(scores < -math.sqrt(2 * math.log(math.log(len(advantages)))), scores, 0)
    return float(((errors / spread + handicaps).max(axis=1) > scores.max()).mean())


def confidence_set(returns: Floats) -> list[int]:
    """The cells whose mean return cannot be told from the best's.

    The model confidence set of Hansen, Lunde and Nason (2011), by their max statistic.
    """
    first, set_of = _distinct(returns)
    means, errors = returns.mean(axis=0)[first], bootstrap_errors(returns[:, first])
    kept: NDArray[np.intp] = np.arange(len(first))
    while len(kept) > 1:
        lucky_gaps = errors.mean(axis=1, keepdims=True) - errors
        spread = np.maximum(lucky_gaps.std(axis=0), NO_SPREAD)
        gaps = (means.mean() - means) / spread
        if ((lucky_gaps / spread).max(axis=1) > gaps.max()).mean() >= 1 - CONFIDENCE:
            break
        others = np.arange(len(kept)) != gaps.argmax()
        kept, means, errors = kept[others], means[others], errors[:, others]
    included: list[int] = np.flatnonzero(np.isin(set_of, kept)).tolist()
    return included


def overfitting_probability(returns: Floats, blocks: int = BLOCKS) -> float:
    """How often the best cell in half of the blocks is no better than the median in the rest.

    Combinatorially symmetric cross-validation (Bailey, Borwein, Lopez de Prado and Zhu).
    Identical cells count as one, since there is nothing to choose between them.
    """
    returns = returns[:, _distinct(returns)[0]]
    periods, cells = returns.shape
    if cells < 2 or periods < 2 * blocks:
        return math.nan
    cut = returns[periods % blocks :].reshape(blocks, -1, cells)
    means, squares = cut.mean(axis=1), (cut**2).mean(axis=1)
    # The halves that hold the first block. The others are what these leave out.
    members = np.arange(1, 2**blocks, 2)[:, None] >> np.arange(blocks) & 1
    halves = members[members.sum(axis=1) == blocks // 2] * (2 / blocks)
    overfit = 0
    for half in np.array_split(halves, math.ceil(len(halves) / SPLITS_AT_ONCE)):
        pair = [_sharpes(share @ means, share @ squares) for share in (half, 2 / blocks - half)]
        for earlier, later in (pair, pair[::-1]):
            lead = np.take_along_axis(later, earlier.argmax(axis=1)[:, None], axis=1) - later
            overfit += ((lead > NO_SPREAD).sum(axis=1) <= (lead < -NO_SPREAD).sum(axis=1)).sum()
    return float(overfit / (2 * len(halves)))


def choose_walk_forward(returns: Floats, warm_up: int, every: int) -> NDArray[np.intp]:
    """The cell held in each period from `warm_up` on: the best by Sharpe ratio until then.

    A choice takes a period to be filled, so the period just before it is not seen.
    """
    counts = np.arange(1, len(returns) + 1)[:, None]
    so_far = _sharpes(returns.cumsum(axis=0) / counts, (returns**2).cumsum(axis=0) / counts)
    periods = np.arange(warm_up, len(returns))
    choices: NDArray[np.intp] = so_far[periods - (periods - warm_up) % every - 2].argmax(axis=1)
    return choices


def _distinct(returns: Floats) -> tuple[list[int], list[int]]:
    """The first column of each set of identical ones, and the set that each column is in."""
    sets: dict[bytes, int] = {}
    rounded = returns.T.round(12) + 0.0  # Adding zero turns -0 into 0.
    set_of = [sets.setdefault(column.tobytes(), len(sets)) for column in rounded]
    return [set_of.index(each) for each in range(len(sets))], set_of


def _sharpes(mean: Floats, mean_square: Floats) -> Floats:
    """A cell that stays flat scores 0."""
    spread = np.sqrt(np.maximum(mean_square - mean**2, 0))
    sharpes: Floats = np.divide(mean, spread, out=np.zeros_like(mean), where=spread > NO_SPREAD)
    return sharpes
