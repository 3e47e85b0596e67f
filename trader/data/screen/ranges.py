"""Opens and closes against each day's high and low."""

import numpy as np

from models.forecaster import Floats
from trader.config.declarations import BAD, REAL
from trader.data.bars import previous
from trader.data.screen.columns import FEWEST_BARS, Columns, distance, rows_where
from trader.data.screen.findings import Findings

# No real open or close in half a million bars lies further outside its range.
TOLERANCE = np.log(1.01)
# A future's settlement price can lie a little outside. So a backtest refuses a close only if it is
# this many of the series' usual moves outside, within these bounds.
REFUSED_OUTSIDE = np.log([1.02, 1.05])
REFUSED_MOVES = 4
# How far a high or a low may lie from the close, and an open with no range from both closes.
WIDEST_RANGE = np.log(4)
WIDEST_OPEN = np.log(1.25)
# At this many of the series' usual moves, an open is wrong from WIDEST_OPEN even inside its range,
# and from FAR_OPEN with no range.
FAR_OPEN, FAR_OPEN_MOVES = np.log(1.08), 8


def within_ranges(bars: Columns, usual: Floats, is_price: bool, found: Findings) -> Columns:
    """Blank the opens and ranges that the rest of their bar contradicts, and suspect such closes.

    `usual` is each row's usual move. An order due at a blanked open fills at that day's close.
    """
    # Vendors that know no range fill it with the close.
    is_filler = (bars.low == bars.close) & (bars.high == bars.close)
    has_range = (bars.low > 0) & (bars.high >= bars.low) & ~is_filler
    low, high = (np.where(has_range, each, np.nan) for each in (bars.low, bars.high))
    before = previous(bars.close)
    wrong_range = _judge_closes(bars, low, high, usual, found)
    bad_open = (_outside(bars.open, low, high) > TOLERANCE) & (bars.open > 0)
    if is_price:
        nearer_close = np.fmin(distance(bars.open, before), distance(bars.open, bars.close))
        beyond_both = (bars.open > 0) & ((bars.open - before) * (bars.open - bars.close) > 0)
        bad_open |= beyond_both & (nearer_close > np.where(has_range, WIDEST_RANGE, WIDEST_OPEN))
        is_far = nearer_close > np.where(has_range, WIDEST_OPEN, FAR_OPEN)
        is_far &= nearer_close > FAR_OPEN_MOVES * usual
        # The usual move of the first rows comes from later ones, which no repair may use.
        is_far[: FEWEST_BARS + 1] = False
        bad_open |= beyond_both & is_far
    detail = "the open contradicts the other prices on {bars}, so the close is used for fills"
    found.repaired_all(bad_open & ~wrong_range, "open", detail)
    detail = "the open, high and low are ignored on {bars}, where they do not fit the close"
    found.repaired_all(wrong_range, "range", detail)

    unusable = wrong_range.copy()
    if is_price:
        stretched = [
            np.fmin(distance(end, bars.close), distance(end, before)) > WIDEST_RANGE
            for end in (low, high)
        ]
        absurd = (stretched[0] | stretched[1] | (bars.high < bars.low)) & ~wrong_range
        found.repaired_all(absurd, "range", "an impossible high or low is ignored on {bars}")
        unusable |= absurd | (bars.low <= 0)
    return bars._replace(
        open=np.where(bad_open | wrong_range, np.nan, bars.open),
        high=np.where(unusable, np.nan, bars.high),
        low=np.where(unusable, np.nan, bars.low),
    )


def _outside(prices: Floats, low: Floats, high: Floats) -> Floats:
    return distance(prices, np.clip(prices, low, high))


def _judge_closes(
    bars: Columns, low: Floats, high: Floats, usual: Floats, found: Findings
) -> np.ndarray:
    """Suspect each close outside its range, or return the row if the range is what is wrong.

    Of the two, the one nearer the last close is believed. Closes that stay outside day after day
    are on another basis than their ranges, as adjusted closes beside raw highs and lows are.
    """
    before = previous(bars.close)
    outside, range_moved = _outside(bars.close, low, high), _outside(before, low, high)
    wrong_range: np.ndarray = outside > TOLERANCE
    for row in rows_where(wrong_range & ~(previous(outside) > 0)):
        limit = float(np.clip(REFUSED_MOVES * usual[row], *REFUSED_OUTSIDE))
        range_left = range_moved[row] > max(limit, distance(bars.close[row], before[row]))
        stays_outside = row == 0 and wrong_range[:2].all()
        if not (range_left or stays_outside):
            wrong_range[row] = outside[row] <= limit
            detail = (
                f"the close of {bars.close[row]:g} lies outside the day's range,"
                f" {low[row]:g} to {high[row]:g}"
            )
            found.suspect(row, "close", detail, BAD, REAL, strict_only=bool(wrong_range[row]))
    return wrong_range
