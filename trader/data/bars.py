"""From a vendor's columns to bars on one share basis, with cash distributions.

Bars are a DataFrame by date with `open`, `close`, `distribution` (cash a share, on the ex-date)
and `split_factor`. The price quoted on a day was `close / split_factor`, and a holding of one
share on this basis was `split_factor` real shares.
"""

from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from models.forecaster import Floats

_PER_SHARE = pd.Index(["open", "close", "distribution", "split_factor"])
# Vendors round in the seventh digit, and no real distribution is this small.
NOISE = 1e-5
SMALLEST_INFERRED_SPLIT = 1.2


class _Columns(NamedTuple):
    open: Floats
    close: Floats
    adj_close: Floats
    dividend: Floats
    split: Floats

    @classmethod
    def of(cls, vendor: pd.DataFrame) -> Self:
        by_name = dict(zip(vendor.columns.tolist(), vendor.to_numpy().T, strict=True))
        return cls._make(by_name[name] for name in cls._fields)


def to_bars(vendor: pd.DataFrame, *, unadjusted: bool = False) -> pd.DataFrame:
    """`vendor` has the reader's columns. No row depends on a later one."""
    raw = _Columns.of(vendor)
    with np.errstate(divide="ignore", invalid="ignore"):
        step = _adjustment_steps(raw)
        splits = _unapplied_splits(raw, step)
        factor = np.cumprod(splits)
        if np.isnan(raw.dividend).all():
            paid = _distributions_from_steps(raw, step, splits)
        elif looks_adjusted(vendor) and not unadjusted:
            paid = np.zeros(len(vendor))
        else:
            paid = np.nan_to_num(raw.dividend) * factor
    values = np.array([raw.open * factor, raw.close * factor, paid, factor])
    return pd.DataFrame(values.T, vendor.index, _PER_SHARE, copy=False)


def looks_adjusted(vendor: pd.DataFrame) -> bool:
    """yfinance by default lists dividends and splits beside closes that already include them."""
    raw = _Columns.of(vendor)
    absent = [bool(np.isnan(column).all()) for column in (raw.dividend, raw.split, raw.adj_close)]
    return absent == [False, False, True]


def rounding_unit(prices: Floats) -> float:
    """The last decimal place that these prices were written to, or 0 if they were not rounded."""
    sample = prices[np.isfinite(prices)][:250]
    for decimals in (2, 3, 4):
        if np.array_equal(sample.round(decimals), sample):
            return 10.0**-decimals
    return 0.0


def simple_ratio(value: float, tolerance: float, largest_term: int = 4) -> float | None:
    """The simple ratio, such as 3:2 or 1:10, that `value` is within `tolerance` of."""
    ratio = float(Fraction(max(value, 1 / value)).limit_denominator(largest_term))
    ratio = ratio if value >= 1 else 1 / ratio
    return ratio if abs(value / ratio - 1) <= tolerance else None


def _previous(values: Floats) -> Floats:
    return np.append(np.nan, values[:-1])


def _adjustment_steps(raw: _Columns) -> Floats:
    """Each day's Adj Close / Close over the last one known; NaN where there is none."""
    ratio = raw.adj_close / raw.close
    known = np.isfinite(ratio) & (ratio > 0)
    step = np.full(len(ratio), np.nan)
    step[known] = ratio[known] / _previous(ratio[known])
    return step


def _unapplied_splits(raw: _Columns, step: Floats) -> Floats:
    """New shares for one old on days when the close itself jumps; else 1."""
    splits, listed, jump = np.ones(len(step)), raw.split, _previous(raw.close) / raw.close
    for row in np.flatnonzero((listed > 0) & (listed != 1)):
        # Yahoo lists splits that its closes already reflect; others list ones that they do not.
        evidence = jump[row] if np.isnan(step[row]) else step[row]
        if abs(np.log(evidence / listed[row])) < abs(np.log(evidence)):
            splits[row] = listed[row]
    large = np.abs(np.log(step)) >= np.log(SMALLEST_INFERRED_SPLIT)
    for row in np.flatnonzero(large & (splits == 1)):
        splits[row] = simple_ratio(step[row], 1e-3) or min(step[row], 1.0)
    return splits


def _distributions_from_steps(raw: _Columns, step: Floats, splits: Floats) -> Floats:
    previous_close = _previous(raw.close * np.cumprod(splits))
    share = 1 - splits / step
    rounding = rounding_unit(raw.adj_close) * (1 / raw.adj_close + 1 / raw.close)
    # Steps down count too: keeping only those up would turn a vendor's errors into income.
    real = np.abs(share) > np.maximum(NOISE, rounding)
    return np.where(real, share * previous_close, 0.0)
