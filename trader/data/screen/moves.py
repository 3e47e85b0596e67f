"""Moves and distributions that nothing in the data bears out.

The limits come from half a million real bars. In them no close moves by a factor of 3; a move by
more than 1.45 happened during the day, on heavy volume, or both; and the one distribution above
10% took the price down with it. A paper account's limits are tighter, since waiting costs little.
"""

from typing import NamedTuple

import numpy as np

from models.forecaster import Floats
from trader.config.declarations import BAD, BAD_DIVIDEND, REAL
from trader.data.bars import previous, split_text
from trader.data.screen.columns import Columns, distance, rows_where
from trader.data.screen.findings import POSSIBLE_SPLIT, Findings

# Sizes of moves, as log ratios.
SMALL, NOTABLE, SPIKE, LONG_SPIKE, LARGE = np.log([1.05, 1.1, 1.14, 1.17, 1.2])
HUGE, ABSURD, IMPOSSIBLE = np.log([1.45, 3, 10])
# With closes alone, real moves reach 1.68 in a quiet series and 2.37 in a wild one.
HUGE_FOR_CLOSES = np.log(1.8)
# How many times its usual volume bears out a move, and one that is absurd or at a split's ratio.
SURGE, GREAT_SURGE = 3, 8
# How many usual moves make an account wait, and make even a small move a spike.
HELD_MOVES, SMALL_SPIKE_MOVES = 8, 15
# How many times the usual makes a day's volume or range, or the next days' moves, unusual.
UNUSUAL = 2
# How many bars a wrong level may last and still be seen to end, and how many show aftershocks.
LONGEST_ERROR, AFTERMATH = 20, 5
# A distribution below this share of the price is more than a vendor's rounding.
NEGATIVE = -0.001

_USUAL_SPLITS = np.array([5 / 4, 4 / 3, 3 / 2, 5 / 2, *range(2, 101), *range(110, 1001, 10)])


class _Move(NamedTuple):
    """The evidence on one bar's total return. Sizes are log ratios; NaN means no evidence."""

    size: float
    usual_moves: float  # its size, in the series' usual moves
    overnight: float  # the part of it that no trading spans: up to the open
    surge: float  # volume over the usual, in shares or in value, whichever is less
    spread: float  # the day's range over the usual; without one, open to close in usual moves
    aftershocks: float  # the mean size of the next moves, in usual moves
    undone_after: int  # how many bars later one move takes it back, or 0
    at_an_end: bool  # it leaves the first bar or reaches the last, so no undoing could be seen

    @property
    def refused(self) -> bool:
        """Whether a backtest refuses it."""
        if self.size >= ABSURD:
            return self.undone or self.size >= IMPOSSIBLE or not self.surge >= GREAT_SURGE
        if self.undone and self.is_spike:
            return self.size >= HUGE or not self.surge >= SURGE
        if self.is_quiet_gap and (self.at_split_ratio or self.at_an_end):
            return True
        if self.surge >= (GREAT_SURGE if self.at_split_ratio else SURGE) or self.size < HUGE - 0.05:
            return False
        if np.isnan(self.overnight):
            is_lone = self.size >= HUGE_FOR_CLOSES or not self.aftershocks >= UNUSUAL
            at_ratio = self.at_split_ratio and self.usual_moves >= (8 if self.size > 0.5 else 30)
            return at_ratio or (is_lone and self.size >= HUGE and self.usual_moves >= 20)
        return self.overnight >= HUGE and self.usual_moves >= 4 and not self.is_stormy

    @property
    def held(self) -> bool:
        """Whether a paper account waits on it."""
        if self.size >= HUGE:
            return True
        is_doubted = self.size >= NOTABLE or (self.surge < UNUSUAL and self.spread < UNUSUAL)
        least = 4 if self.size >= LARGE else HELD_MOVES if is_doubted else SMALL_SPIKE_MOVES
        return self.usual_moves >= least and not self.borne_out

    @property
    def undone(self) -> bool:
        return self.undone_after > 0

    @property
    def is_spike(self) -> bool:
        """Whether it is too far out of the ordinary to have happened, if it is also undone."""
        if self.undone_after > 1 and (self.size < LONG_SPIKE or self.overnight < self.size / 2):
            return False
        if self.size < SPIKE:
            return self.usual_moves >= SMALL_SPIKE_MOVES and not self.borne_out
        return self.usual_moves >= (6 if self.overnight > 0.8 * self.size else 10)

    @property
    def is_quiet_gap(self) -> bool:
        """Whether a large gap opened an ordinary day. Real ones bring heavy trading."""
        is_large = min(self.overnight, self.size) >= LARGE and self.usual_moves >= 6
        return is_large and self.surge < UNUSUAL and self.spread < 2 * UNUSUAL

    @property
    def is_stormy(self) -> bool:
        """Whether, with no volume to tell, the prices show the turmoil of a real crash."""
        confirmed = self.spread >= 3 * UNUSUAL or self.aftershocks >= UNUSUAL
        is_wide = self.spread >= UNUSUAL and (confirmed or not self.at_split_ratio)
        return is_wide and bool(np.isnan(self.surge))

    @property
    def borne_out(self) -> bool:
        """Whether the price traded through most of the move, or on more volume than usual."""
        return self.overnight < self.size / 2 or self.surge >= UNUSUAL

    @property
    def at_split_ratio(self) -> bool:
        gap = self.size if np.isnan(self.overnight) else self.overnight
        return bool(np.abs(np.log(_USUAL_SPLITS) - gap).min() < min(0.03, gap / 12))

    @property
    def problem(self) -> str:
        like_a_split = self.refused or (self.at_split_ratio and not self.borne_out)
        return POSSIBLE_SPLIT if like_a_split and not self.undone else "jump"


def are_returns(values: Floats) -> bool:
    """Whether values scatter around 0, or around 1, and forget their level as no price does."""
    if len(values) < 10 or not any(0.2 < np.mean(values < centre) < 0.8 for centre in (0, 1)):
        return False
    # Prices pegged to 1 scatter too, but by less than any market's returns.
    if values.min() > 0 and (values.std() < 0.003 or values.max() > 2 or len(values) < 60):
        return False
    return bool(np.median(np.abs(np.diff(values))) > np.median(np.abs(values - np.median(values))))


def judge(bars: Columns, found: Findings) -> None:
    """Suspect the bars whose return is not to be believed. `bars` are on one share basis."""
    for row in rows_where(bars.close <= 0):
        detail = f"it closes at {bars.close[row]:g}"
        # Oil did close below zero. A run that needs such a price as a return says so itself.
        found.suspect(row, "zero price", detail, BAD, strict_only=bool(bars.close[row] < 0))
    before = previous(bars.close)
    before[before <= 0] = np.nan
    _judge_distributions(bars, before, found)
    growth = np.where(bars.close > 0, (bars.close + bars.dividend) / before, np.nan)
    explained = -1
    for row in rows_where(distance(growth) >= SMALL):
        usual = bars.usual_move(row)
        if distance(growth[row]) < min(NOTABLE, HELD_MOVES * usual):
            continue
        move = _evidence(bars, growth, row, usual, found)
        if row != explained and (move.refused or move.held):
            split = _likely_split(1 / growth[row])
            choices: tuple[str, ...] = (
                (split, REAL, BAD) if move.problem == POSSIBLE_SPLIT else (REAL, BAD, split)
            )
            choices = (BAD, REAL) if move.undone else choices
            detail = _described(move, bars.close[row - 1], bars.close[row], split)
            if row == 1 and not move.undone:
                detail += " (if the first bar is the wrong one, set data.start to this day)"
            wrong = move.undone_after if move.undone and move.refused else 1
            found.suspect(
                row, move.problem, detail, *choices, strict_only=not move.refused, bars=wrong
            )
            if move.undone and move.refused:
                explained = row + move.undone_after


def _judge_distributions(bars: Columns, before: Floats, found: Findings) -> None:
    share = bars.dividend / before
    for row in rows_where(share < NEGATIVE):
        detail = f"the distribution is negative, at {share[row]:.1%} of the price"
        found.suspect(row, "distribution", detail, BAD_DIVIDEND, REAL)
    lower = np.fmin(np.where(bars.open > 0, bars.open, np.nan), bars.close)
    ignored = share - np.maximum(1 - lower / before, 0)
    for row in rows_where((ignored > np.maximum(0.6 * share, 0.02)) | (share >= 1)):
        usual = bars.usual_move(row)
        if ignored[row] > 2 * usual or share[row] >= 1:
            detail = (
                f"the distribution is {share[row]:.0%} of the price, but the close moves"
                f" {bars.close[row] / before[row] - 1:+.1%}"
            )
            doubtful = share[row] < 1 and ignored[row] < max(0.025, 3 * usual)
            found.suspect(row, "distribution", detail, BAD_DIVIDEND, REAL, strict_only=doubtful)


def _evidence(bars: Columns, growth: Floats, row: int, usual: float, found: Findings) -> _Move:
    size = float(distance(growth[row]))
    # A bar after a long gap holds the moves of all the days in it.
    days = np.diff(found.dates[max(0, row - 20) : row + 1]) / np.timedelta64(1, "D")
    gap = max(1.0, days[-1] / (5 * np.median(days)))
    overnight = float(distance(bars.open[row] + bars.dividend[row], bars.close[row - 1]))
    # Only a range can show that the price traded from an ordinary open to this close.
    tells = bars.open[row] > 0 and (bars.high[row] > bars.low[row] or overnight >= size / 2)
    later = growth[row + 1 : row + 1 + LONGEST_ERROR]
    intraday = float(distance(bars.close[row], bars.open[row])) / usual
    return _Move(
        size=size,
        usual_moves=size / (usual * np.sqrt(gap)),
        overnight=overnight if tells else np.nan,
        surge=bars.relative_volume(row) * min(1.0, growth[row]),
        spread=bars.relative_range(row) if bars.high[row] > bars.low[row] else intraday,
        aftershocks=float(distance(later[:AFTERMATH]).mean()) / usual if len(later) else np.nan,
        undone_after=_undone_after(growth[row], later),
        at_an_end=row in (1, len(growth) - 1),
    )


def _undone_after(growth: float, later: Floats) -> int:
    """The count of bars up to the next move of like size, if that is the mirror of this one."""
    size = distance(growth)
    for row in rows_where(distance(later) > size / 3)[:1]:
        if distance(growth * later[row]) < size / 4:
            return row + 1
    return 0


def _likely_split(jump: float) -> str:
    larger = max(jump, 1 / jump)
    usual = _USUAL_SPLITS[distance(_USUAL_SPLITS, larger).argmin()]
    ratio = usual if distance(usual, larger) < 0.05 else float(f"{larger:.2g}")
    return split_text(ratio if jump > 1 else 1 / ratio)


def _described(move: _Move, before: float, close: float, split: str) -> str:
    text = f"the close moves {close / before - 1:+,.0%}, from {before:g} to {close:g}"
    if move.undone:
        when = "the next bar" if move.undone_after == 1 else f"{move.undone_after} bars later it"
        return f"{text}, and {when} moves back"
    return f"{text}, as in an unlisted {split} split" if move.problem == POSSIBLE_SPLIT else text
