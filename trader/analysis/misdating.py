"""Series that seem to lead another only because they are dated too early.

Such a series is a market of the same day under yesterday's date. It differs from a real leader in
two ways. It can match the follower's move more closely than any lead that is left to trade. And it
matches both the night and the session of the follower's next day, but nothing of the same date.
"""

import math
from collections.abc import Iterable

import numpy as np

from models.forecaster import Floats
from trader.analysis.significance import NORMAL
from trader.config.settings import Settings
from trader.data.panel import Panel

# No lead that can be traded has this correlation, at any of so many days ahead.
IMPLAUSIBLE_CORRELATION, DAYS_AHEAD = 0.65, 5
# Correlations between markets change sign, so they are measured in blocks of this many periods.
BLOCK = 250
# How often luck may make any one of the pairs look misdated.
FALSE_ALARMS = 0.002


def dated_early(
    panel: Panel, settings: Settings, pairs: Iterable[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Those (leader, follower) whose leader holds values from the follower's future.

    A `data.delay` of 0 is the user's word that a leader's dates are right.
    """
    doubted = {name for name in panel.listed if settings.data.delay.get(name) != 0}
    pairs = [pair for pair in pairs if pair[0] in doubted and pair[0] != pair[1]]
    moves = {symbol: _moves(panel, symbol) for symbol in {name for pair in pairs for name in pair}}
    bound = NORMAL.inv_cdf(1 - FALSE_ALARMS / max(len(pairs), 1))
    return [
        (leader, follower)
        for leader, follower in pairs
        if _is_implausible(moves[leader], moves[follower])
        or _shares_next_day(moves[leader][:3], moves[follower][:3], bound)
    ]


def _moves(panel: Panel, symbol: str) -> Floats:
    """(4, days - 1), in standard deviations: the moves of the whole day, the night and the session,
    and then what models see, which may be a level.

    The night and the session are 0 on a day without an open that could be traded.
    """
    column = panel.symbols.index(symbol)
    opens, closes = panel.open[1:, column], panel.close[:, column]
    moves = np.array([np.diff(closes), opens - closes[:-1], closes[1:] - opens])
    if (closes > 0).all():
        moves /= closes[:-1]
    moves = np.nan_to_num(np.vstack([moves, panel.change[1:, column]]))
    # A few wild days must not decide it.
    moves = moves.clip(*np.quantile(moves, [0.01, 0.99], axis=1, keepdims=True))
    moves -= moves.mean(axis=1, keepdims=True)
    spread = moves.std(axis=1, keepdims=True)
    scaled: Floats = moves / np.where(spread > 0, spread, np.inf)
    return scaled


def _is_implausible(leader: Floats, follower: Floats) -> bool:
    whole, _, session, _ = follower
    tradable = [session[1:], *(whole[ahead:] for ahead in range(2, DAYS_AHEAD + 1))]
    correlations = [leader[[0, 3], : len(moves)] @ moves / len(moves) for moves in tradable]
    return bool(np.abs(correlations).max() > IMPLAUSIBLE_CORRELATION)


def _shares_next_day(leader: Floats, follower: Floats, bound: float) -> bool:
    """Whether the leader's day is, part for part, the follower's next. `bound` is a z-score."""
    by_block = _z_scores(leader[:, None, :-1] * follower[:, 1:])
    strength = math.hypot(*by_block[0, 2])
    if strength < math.sqrt(by_block.shape[-1]) + bound / 2:  # Luck foretells the session as well.
        return False
    # Blocks count as far as the leader foretells the session in them, and with that sign.
    weights = by_block[0, 2] / strength
    (whole, to_night, _), (_, *from_night), (_, *from_session) = by_block @ weights
    same_day = _z_scores(leader[0, :-1] * follower[0, :-1]) @ weights
    if whole < 2 * abs(same_day):
        return False
    if not leader[2].any():
        return bool(to_night > bound)
    # A real lead is one piece of news, so these four scores have rank one. A shared day has two.
    parts = np.array([from_night, from_session])
    return bool(np.linalg.det(parts) > bound * np.linalg.norm(parts))


def _z_scores(products: Floats) -> Floats:
    """(..., blocks): the sum of each block of the last axis, in standard errors."""
    starts = np.arange(0, max(products.shape[-1] - BLOCK // 2, 1), BLOCK)
    sums, squares = (np.add.reduceat(each, starts, axis=-1) for each in (products, products**2))
    scores: Floats = sums / np.sqrt(np.where(squares > 0, squares, np.inf))
    return scores
