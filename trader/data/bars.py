"""From a vendor's columns to bars on one share basis, with cash distributions.

Bars are a DataFrame by date with `open`, `close`, `distribution` (cash a share, on the ex-date)
and `split_factor`. The price quoted on a day was `close / split_factor`, and a holding of one
share on this basis was `split_factor` real shares.
"""

from fractions import Fraction

import numpy as np
import pandas as pd

from models.forecaster import Floats

PER_SHARE = ["open", "close", "distribution", "split_factor"]
# Vendors round in the seventh digit, and no real distribution is this small.
NOISE = 1e-5
SMALLEST_INFERRED_SPLIT = 1.2


def to_bars(vendor: pd.DataFrame, *, unadjusted: bool = False) -> pd.DataFrame:
    """`vendor` has the reader's columns. No row depends on a later one."""
    close = vendor["close"].to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        step = _adjustment_steps(vendor)
        splits = _unapplied_splits(vendor, step)
        factor = np.cumprod(splits)
        if vendor["dividend"].isna().all():
            paid = _distributions_from_steps(vendor, step, splits)
        elif looks_adjusted(vendor) and not unadjusted:
            paid = np.zeros(len(vendor))
        else:
            paid = np.nan_to_num(vendor["dividend"].to_numpy()) * factor
    columns = (vendor["open"].to_numpy() * factor, close * factor, paid, factor)
    return pd.DataFrame(dict(zip(PER_SHARE, columns, strict=True)), index=vendor.index)


def looks_adjusted(vendor: pd.DataFrame) -> bool:
    """yfinance by default lists dividends and splits beside closes that already include them."""
    present = vendor[["dividend", "split", "adj_close"]].notna().any().tolist()
    return bool(present == [True, True, False])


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


def _adjustment_steps(vendor: pd.DataFrame) -> Floats:
    """Each day's Adj Close / Close over the day before's; NaN where it is unknown."""
    ratio = vendor["adj_close"] / vendor["close"]
    ratio = ratio.where(np.isfinite(ratio) & (ratio > 0))
    step: Floats = (ratio / ratio.ffill().shift()).to_numpy()
    return step


def _unapplied_splits(vendor: pd.DataFrame, step: Floats) -> Floats:
    """New shares for one old on days when the close itself jumps; else 1."""
    splits = np.ones(len(vendor))
    listed = vendor["split"].to_numpy()
    jump = (vendor["close"].shift() / vendor["close"]).to_numpy()
    for row in np.flatnonzero((listed > 0) & (listed != 1)):
        # Yahoo lists splits that its closes already reflect; others list ones that they do not.
        evidence = jump[row] if np.isnan(step[row]) else step[row]
        if abs(np.log(evidence / listed[row])) < abs(np.log(evidence)):
            splits[row] = listed[row]
    large = np.abs(np.log(step)) >= np.log(SMALLEST_INFERRED_SPLIT)
    for row in np.flatnonzero(large & (splits == 1)):
        splits[row] = simple_ratio(step[row], 1e-3) or min(step[row], 1.0)
    return splits


def _distributions_from_steps(vendor: pd.DataFrame, step: Floats, splits: Floats) -> Floats:
    adjusted = vendor["adj_close"].to_numpy()
    previous_close = (vendor["close"] * np.cumprod(splits)).shift().to_numpy()
    share = 1 - splits / step
    rounding = rounding_unit(adjusted) * (1 / adjusted + 1 / vendor["close"].to_numpy())
    # Steps down count too: keeping only those up would turn a vendor's errors into income.
    real = np.abs(share) > np.maximum(NOISE, rounding)
    return np.where(real, share * previous_close, 0.0)
