"""One symbol's bars as arrays, and the measures by which the screen judges them."""

from statistics import median
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from models.forecaster import Floats
from trader.data.bars import previous

# How many earlier bars tell what is usual for a series, and how few are enough.
USUAL_BARS = 20
FEWEST_BARS = 5
# A pegged or stale series still gets this much room.
LEAST_USUAL_MOVE = 0.001


class Columns(NamedTuple):
    """The reader's BAR_COLUMNS, in that order. A value that the vendor did not give is NaN."""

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
        return cls._make(vendor.to_numpy(float).T)

    def relative_volume(self, row: int) -> float:
        """This row's volume over the median before it; NaN if there is none to compare."""
        return _over_median(self.volume[row], self.volume[_before(row, USUAL_BARS)])

    def relative_range(self, row: int) -> float:
        """The same for the distance from its low to its high."""
        near = _before(row + 1, USUAL_BARS + 1)
        ranges = distance(self.high[near], self.low[near])
        return _over_median(ranges[-1], ranges[:-1])


def usual_moves(closes: Floats) -> Floats:
    """By row, the mean size of the log moves before it or, for the first few rows, after it."""
    sizes = distance(closes, previous(closes))
    counts = np.isfinite(sizes) & (sizes > 0)  # A repeated close may only be stale.
    rows = np.arange(len(closes))
    stop = np.where(rows > FEWEST_BARS, rows, rows + USUAL_BARS + 2)
    start, stop = (end.clip(0, len(closes)) for end in (stop - USUAL_BARS, stop))
    total, count = (np.append(0, each.cumsum()) for each in (np.where(counts, sizes, 0), counts))
    means: Floats = (total[stop] - total[start]) / (count[stop] - count[start]).clip(min=1)
    return means.clip(min=LEAST_USUAL_MOVE)


def rows_where(flags: np.ndarray) -> list[int]:
    return np.flatnonzero(flags).tolist()


def distance(one: Floats | float, other: Floats | float = 1.0) -> Floats:
    """How far apart two prices are, as the size of their log ratio: the same up as down."""
    size: Floats = np.abs(np.log(np.divide(one, other)))
    return size


def _before(row: int, count: int) -> slice:
    return slice(max(0, row - count), row)


def _over_median(value: float, earlier: Floats) -> float:
    earlier = earlier[earlier > 0]
    return float(value / median(earlier.tolist())) if len(earlier) else np.nan
