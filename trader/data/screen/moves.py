"""Finds moves and distributions that nothing in the data confirms.

The limits come from half a million real bars. In them no close moves by a factor of 3; a move by
more than 1.45 happened during the day, on heavy volume, or both; and the one distribution above
10% took the price down with it. A paper account's limits are tighter, since waiting costs little.
"""

from statistics import median
from typing import NamedTuple

import numpy as np

from models.forecaster import Floats
from trader.config.declarations import BAD, BAD_DIVIDEND, REAL
from trader.data.bars import previous, split_text
from trader.data.screen.columns import USUAL_BARS, Columns, distance, rows_where
from trader.data.screen.findings import POSSIBLE_SPLIT, Findings

# Sizes of moves, as log ratios.
SMALL, NOTABLE, SPIKE, LONG_SPIKE, LARGE = np.log([1.05, 1.1, 1.14, 1.17, 1.2])
HUGE, ABSURD, IMPOSSIBLE = np.log([1.45, 3, 10])
# Counts of usual moves, from a move that is merely large to one that is seldom real.
STRONG, RARE, VERY_RARE, EXTREME, UNHEARD_OF = 4, 6, 8, 12, 16
# Two real moves often cancel within some days, so a wrong level that lasts must stand out more.
LONG_SPIKE_MOVES = 10
# How many times its usual volume confirms a move, and one that is absurd or at a split's ratio.
SURGE, GREAT_SURGE = 3, 8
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
    is_fall: bool
    usual_moves: float  # its size, in the series' usual moves
    overnight: float  # the part of it that no trading spans: up to the open
    surge: float  # volume over the usual, in shares or in value, whichever is less
    spread: float  # the day's range over the usual; without one, open to close in usual moves
    aftershocks: float  # the mean size of the next moves but one that undoes it, in usual moves
    undone_after: int  # how many bars later one move takes it back, or 0
    is_first: bool  # it leaves the first bar
    is_last: bool  # it reaches the last bar

    @property
    def refused(self) -> bool:
        """Whether a backtest refuses it."""
        if self.size >= ABSURD:
            return self.undone or self.size >= IMPOSSIBLE or not self.surge >= GREAT_SURGE
        if self.undone and self.is_spike:
            return self.size >= HUGE or not self.surge >= SURGE
        if self.is_calm_split:
            return True
        if self.is_quiet_gap and (self.at_split_ratio or self.is_first or self.is_last):
            return True
        if self.surge >= (GREAT_SURGE if self.at_split_ratio else SURGE):
            return False
        return self.is_lone_jump or (self.is_huge_gap and not self.is_stormy)

    @property
    def held(self) -> bool:
        """Whether a paper account waits on it."""
        if self.size >= HUGE:
            return True
        if self.confirmed:
            return False
        if self.size >= LARGE:
            return self.usual_moves >= STRONG
        if self.is_last or self.undone_after == 1:
            return self.usual_moves >= RARE
        is_doubted = self.size >= NOTABLE or (self.surge < UNUSUAL and self.spread < UNUSUAL)
        return self.usual_moves >= (VERY_RARE if is_doubted else UNHEARD_OF)

    @property
    def prominence(self) -> float:
        """Its size against the moves before or after it, whichever are larger.

        A real shock leaves the next days turbulent, and an error does not.
        """
        return self.usual_moves / float(np.fmax(1, self.aftershocks))

    @property
    def undone(self) -> bool:
        return self.undone_after > 0

    @property
    def is_spike(self) -> bool:
        """Whether it is too far out of the ordinary to have happened, if it is also undone."""
        if self.undone_after > 1 and (self.size < LONG_SPIKE or self.overnight < self.size / 2):
            return False
        if self.size < SPIKE:
            return self.usual_moves >= UNHEARD_OF and not self.confirmed
        if self.overnight > 0.8 * self.size:
            return self.prominence >= RARE
        return self.prominence >= (VERY_RARE if self.undone_after == 1 else LONG_SPIKE_MOVES)

    @property
    def is_quiet_gap(self) -> bool:
        """Whether a large gap opened an ordinary day. Real ones bring heavy trading."""
        is_large = min(self.overnight, self.size) >= LARGE and self.usual_moves >= RARE
        return is_large and self.surge < UNUSUAL and self.spread < 2 * UNUSUAL

    @property
    def is_calm_split(self) -> bool:
        """Whether it falls by a split's ratio, with none of the turbulence of a real crash.

        Rises do not count: reverse splits are never as small as 4:5, and real rises often are.
        """
        is_turbulent = any(each >= UNUSUAL for each in (self.surge, self.spread, self.aftershocks))
        stands_out = self.is_fall and self.prominence >= EXTREME
        return stands_out and not is_turbulent and self.at_split_ratio

    @property
    def is_stormy(self) -> bool:
        """Whether, with no volume to tell, the prices show the turbulence of a real crash."""
        is_wild = self.spread >= 3 * UNUSUAL or self.aftershocks >= UNUSUAL
        is_wide = self.spread >= UNUSUAL and (is_wild or not self.at_split_ratio)
        return is_wide and bool(np.isnan(self.surge))

    @property
    def is_huge_gap(self) -> bool:
        return self.overnight >= HUGE and self.size >= HUGE - 0.05 and self.usual_moves >= STRONG

    @property
    def is_lone_jump(self) -> bool:
        """Whether, with no open to judge by, it is too large for the days around it."""
        if not np.isnan(self.overnight) or self.size < HUGE:
            return False
        is_large_split = self.at_split_ratio and self.size > np.log(1.6)
        return self.prominence >= (VERY_RARE if is_large_split else UNHEARD_OF)

    @property
    def confirmed(self) -> bool:
        """Whether the price traded through most of the move, or on more volume than usual."""
        return self.overnight < self.size / 2 or self.surge >= UNUSUAL

    @property
    def at_split_ratio(self) -> bool:
        gap = self.size if np.isnan(self.overnight) else self.overnight
        return bool(np.abs(np.log(_USUAL_SPLITS) - gap).min() < min(0.03, gap / 12))

    @property
    def problem(self) -> str:
        like_a_split = self.refused or (self.at_split_ratio and not self.confirmed)
        return POSSIBLE_SPLIT if like_a_split and not self.undone else "jump"


def are_returns(values: Floats) -> bool:
    """Whether values scatter around 0, or around 1, and forget their level as no price does."""
    if len(values) < 10 or not any(0.2 < np.mean(values < centre) < 0.8 for centre in (0, 1)):
        return False
    # Prices pegged to 1 scatter too, but by less than any market's returns.
    if values.min() > 0 and (values.std() < 0.003 or values.max() > 2 or len(values) < 60):
        return False
    return bool(np.median(np.abs(np.diff(values))) > np.median(np.abs(values - np.median(values))))


def judge(bars: Columns, usual: Floats, found: Findings) -> None:
    """Suspect the bars whose return is not to be believed.

    `bars` are on one share basis, and `usual` is each row's usual move.
    """
    for row in rows_where(bars.close <= 0):
        detail = f"it closes at {bars.close[row]:g}"
        # Oil did close below zero. A run that needs such a price as a return says so itself.
        found.suspect(row, "zero price", detail, BAD, strict_only=bool(bars.close[row] < 0))
    before = previous(bars.close)
    before[before <= 0] = np.nan
    _judge_distributions(bars, before, usual, found)
    growth = np.where(bars.close > 0, (bars.close + bars.dividend) / before, np.nan)
    gaps = np.diff(found.dates.to_numpy()) / np.timedelta64(1, "D")
    undoing_row = -1
    for row in rows_where(distance(growth) >= (RARE * usual).clip(SMALL, NOTABLE)):
        move = _evidence(bars, growth, gaps, row, usual[row])
        if row != undoing_row and (move.refused or move.held):
            _suspect_move(move, bars.close, growth, row, found)
            if move.undone and move.refused:
                undoing_row = row + move.undone_after


def _suspect_move(move: _Move, closes: Floats, growth: Floats, row: int, found: Findings) -> None:
    before, close, split = closes[row - 1], closes[row], _likely_split(1 / growth[row])
    detail = f"the close moves {close / before - 1:+,.0%}, from {before:g} to {close:g}"
    if move.undone:
        when = "the next bar" if move.undone_after == 1 else f"{move.undone_after} bars later it"
        detail, choices = f"{detail}, and {when} moves back", [BAD, REAL]
    elif move.problem == POSSIBLE_SPLIT:
        detail, choices = f"{detail}, as in an unlisted {split} split", [split, REAL, BAD]
    else:
        choices = [REAL, BAD, split]
    if move.is_first and not move.undone:
        detail += " (if the first bar is the wrong one, set data.start to this day)"
    elif move.is_last and not move._replace(is_last=False).held:
        detail += ", which no later bar confirms yet"
    wrong = move.undone_after if move.undone and move.refused else 1
    found.suspect(row, move.problem, detail, *choices, strict_only=not move.refused, bars=wrong)


def _judge_distributions(bars: Columns, before: Floats, usual: Floats, found: Findings) -> None:
    share = bars.dividend / before
    for row in rows_where(share < NEGATIVE):
        detail = f"the distribution is negative, at {share[row]:.1%} of the price"
        found.suspect(row, "distribution", detail, BAD_DIVIDEND, REAL)
    lower = np.fmin(np.where(bars.open > 0, bars.open, np.nan), bars.close)
    ignored = share - np.maximum(1 - lower / before, 0)
    tolerated = np.maximum(0.6 * share, np.maximum(0.02, 2 * usual))
    for row in rows_where((ignored > tolerated) | (share >= 1)):
        detail = (
            f"the distribution is {share[row]:.0%} of the price, but the close moves"
            f" {bars.close[row] / before[row] - 1:+.1%}"
        )
        doubtful = bool(share[row] < 1 and ignored[row] < max(0.025, 3 * usual[row]))
        found.suspect(row, "distribution", detail, BAD_DIVIDEND, REAL, strict_only=doubtful)


def _evidence(bars: Columns, growth: Floats, gaps: Floats, row: int, usual: float) -> _Move:
    """`growth` is each bar's total return plus 1, and `gaps` the days between the bars."""
    size = float(distance(growth[row]))
    # A bar after a long gap holds the moves of all the days in it.
    recent_gaps = gaps[max(0, row - USUAL_BARS) : row].tolist()
    weeks = max(1.0, recent_gaps[-1] / (5 * median(recent_gaps)))
    overnight = float(distance(bars.open[row] + bars.dividend[row], bars.close[row - 1]))
    # Only a range can show that the price traded from an ordinary open to this close.
    has_range = bars.high[row] > bars.low[row]
    open_tells = bars.open[row] > 0 and (has_range or overnight >= size / 2)
    intraday = float(distance(bars.close[row], bars.open[row])) / usual
    later = growth[row + 1 : row + 1 + LONGEST_ERROR]
    undone_after = _undone_after(growth[row], later, usual)
    aftermath = np.delete(later, undone_after - 1) if undone_after else later
    return _Move(
        size=size,
        is_fall=bool(growth[row] < 1),
        usual_moves=size / (usual * np.sqrt(weeks)),
        overnight=overnight if open_tells else np.nan,
        surge=bars.relative_volume(row) * min(1.0, growth[row]),
        spread=bars.relative_range(row) if has_range else intraday,
        aftershocks=distance(aftermath[:AFTERMATH]).mean() / usual if len(aftermath) else np.nan,
        undone_after=undone_after,
        is_first=row == 1,
        is_last=row == len(growth) - 1,
    )


def _undone_after(growth: float, later: Floats, usual: float) -> int:
    """The count of bars up to the next move of like size, if that is the mirror of this one.

    Over many bars two real moves often roughly cancel, so a later one must match more closely.
    """
    size = float(distance(growth))
    for row in rows_where(distance(later) > size / 3)[:1]:
        slack = min(size / 4, STRONG * usual) if row else size / 4
        if distance(growth * later[row]) < slack:
            return row + 1
    return 0


def _likely_split(jump: float) -> str:
    larger = max(jump, 1 / jump)
    usual = _USUAL_SPLITS[distance(_USUAL_SPLITS, larger).argmin()]
    ratio = usual if distance(usual, larger) < 0.05 else float(f"{larger:.2g}")
    return split_text(ratio if jump > 1 else 1 / ratio)
