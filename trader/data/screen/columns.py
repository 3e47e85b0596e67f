"""One symbol's bars as arrays, and the measures by which the screen judges them."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from models.forecaster import Floats

# How many earlier bars tell what is usual for a series, and how few are enough.
USUAL_BARS = 20
FEWEST_BARS = 5
# A pegged or stale series still gets this much room.
LEAST_USUAL_MOVE = 0.001


class Columns(NamedTuple):
    """The reader's columns, in its order. A value that the vendor did not give is NaN."""

    open: Floats
    high: Floats
    low: Floats
    close: Floats
    adj_close: Floats
    volume: Floats
    dividend: Floats
    split: Floats

    @classmethod
    def of(cls, vendor: pd.DataFrame) -> Self:
        by_name = dict(zip(vendor.columns.tolist(), vendor.to_numpy(float).T, strict=True))
        return cls._make(by_name[name] for name in cls._fields)

    def usual_move(self, row: int) -> float:
        """The mean size of the log moves before this row or, at the very start, after it."""
        early = row <= FEWEST_BARS
        near = slice(row + 1, row + USUAL_BARS + 2) if early else _before(row, USUAL_BARS + 1)
        moves = np.abs(np.diff(np.log(self.close[near])))
        moves = moves[np.isfinite(moves) & (moves > 0)]  # A repeated close may only be stale.
        return max(float(moves.mean()), LEAST_USUAL_MOVE) if len(moves) else LEAST_USUAL_MOVE

    def relative_volume(self, row: int) -> float:
        """This row's volume over the median before it; NaN if there is none to compare."""
        return _over_median(self.volume[row], self.volume[_before(row, USUAL_BARS)])

    def relative_range(self, row: int) -> float:
        """The same for the distance from its low to its high."""
        near = _before(row + 1, USUAL_BARS + 1)
        ranges = distance(self.high[near], self.low[near])
        return _over_median(ranges[-1], ranges[:-1])


def rows_where(flags: np.ndarray) -> list[int]:
    return [int(row) for row in np.flatnonzero(flags)]


def distance(one: Floats | float, other: Floats | float = 1.0) -> Floats:
    """How far apart two prices are, as the size of their log ratio: the same up as down."""
    size: Floats = np.abs(np.log(np.divide(one, other)))
    return size


def _before(row: int, count: int) -> slice:
    return slice(max(0, row - count), row)


def _over_median(value: float, earlier: Floats) -> float:
    earlier = earlier[earlier > 0]
    return float(value / np.median(earlier)) if len(earlier) else np.nan
