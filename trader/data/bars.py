"""Bars on one share basis, with cash distributions: what the screen makes of a vendor's columns.

Bars are a DataFrame by date with the COLUMNS below. A share basis is the unit that prices refer to:
here, one share as it was on the first day. After a split that share is `split_factor` real shares,
each quoted at `close / split_factor`. `distribution` is cash per share, on the ex-date. `open`,
`high`, `low` and `volume` are NaN where they are not known.
"""

from fractions import Fraction

import numpy as np
import pandas as pd

from models.forecaster import Floats

COLUMNS = pd.Index(["open", "close", "distribution", "split_factor", "high", "low", "volume"])
# Vendors round in the seventh digit, and no real distribution is this small.
NOISE = 1e-5
LARGEST_SPLIT = 1e8


def as_arrays(bars: pd.DataFrame) -> dict[str, Floats]:
    """The columns by name. One conversion costs less than asking pandas for two of them."""
    return dict(zip(bars.columns.tolist(), bars.to_numpy(float).T, strict=True))


def previous(values: Floats) -> Floats:
    """Each row's value of the row before; NaN for the first."""
    return np.concatenate([[np.nan], values[:-1]])


def as_quoted(bars: pd.DataFrame, dividends: Floats) -> pd.DataFrame:
    """Undo a vendor's adjustment of its prices for `dividends`, and pay those as cash.

    The vendor left the last close as it was, and at each ex-date scaled all earlier prices by one
    less the dividend's share of the close before.
    """
    closes, scale = bars["close"].to_numpy(), np.ones(len(bars))
    for row in np.flatnonzero((dividends[1:] != 0) & (closes[:-1] > 0))[::-1]:
        scale[: row + 1] = scale[row + 1] + dividends[row + 1] / closes[row]
    prices = {name: bars[name] * scale for name in ("open", "close", "high", "low")}
    return bars.assign(**prices, distribution=dividends)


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


def split_text(ratio: float) -> str:
    """Write a split as new:old shares, such as 3:2 or 1:35."""
    ratio = float(np.clip(ratio, 1 / LARGEST_SPLIT, LARGEST_SPLIT))
    larger = max(ratio, 1 / ratio)
    fraction = Fraction(larger).limit_denominator(4)
    simple = abs(fraction / larger - 1) < 1e-3
    terms = [str(term) for term in fraction.as_integer_ratio()] if simple else [f"{larger:g}", "1"]
    return ":".join(terms if ratio >= 1 else reversed(terms))
