"""Which opening prices an order could have been filled at.

Each judgement is made at a close, about the next open, from the bars up to that close.
"""

from collections.abc import Iterator, Mapping
from enum import IntEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.forecaster import Floats
from trader.data.bars import as_arrays, previous

Flags = NDArray[np.bool_]

# Opens are distrusted when over half of the last 20 copy a close, or a quarter of the last 100.
RECENT_BARS, RECENT_COPIES = 20, 0.5
LONG_BARS, MANY_COPIES = 100, 25
# Past this count, an open at the previous close is more likely a copy than a coincidence.
SOME_COPIES = 10

# The test for lagging opens weighs this correlation against none, by Page's cumulative sum.
LAG_CORRELATION = 0.15
# Log likelihood ratios. A price index pays nothing out, so a payer needs far more evidence.
LAG_EVIDENCE, LAG_EVIDENCE_OF_PAYER = 8.0, 40.0
# Moves are measured in their recent size and capped, so that no wild day decides the test.
SIZE_SPAN, LARGEST_MOVE, CAPPED_VARIANCE = 60, 2.5, 0.98


class NextOpen(IntEnum):
    """What is known, at a close, about the next open. The values are stored."""

    UNJUDGED = 0  # on days that release 0.1.0 stored
    REAL = 1
    STALE = 2  # recent opens are missing, or copy a close
    LAGGING = 3
    INDEX = 4
    DERIVED = 5  # the series has no prices of its own


def judge_opens(bars: Mapping[str, Floats], is_index: bool) -> tuple[Floats, NDArray[np.int64]]:
    """Return, by bar, the open (NaN if nobody could have traded at it) and a `NextOpen`.

    `bars` has an array each for open, close and distribution, and may have high and low.
    """
    opens, closes = bars["open"], bars["close"]
    if is_index or not (opens > 0).any():
        verdict = NextOpen.INDEX if is_index else NextOpen.STALE
        return np.full(len(opens), np.nan), np.full(len(opens), verdict, np.int64)
    from_previous = _equal(opens, previous(closes))
    copied, missing = from_previous | _equal(opens, closes), ~(opens > 0)
    copies = _trailing_count(copied, LONG_BARS)
    judged = np.minimum(np.arange(1, len(opens) + 1), RECENT_BARS)
    stale = _trailing_count(copied | missing, RECENT_BARS) > RECENT_COPIES * judged
    stale |= copies > MANY_COPIES
    lagging = _lagging(bars, ~(copied | missing | stale))
    verdicts = np.select([stale, lagging], [NextOpen.STALE, NextOpen.LAGGING], NextOpen.REAL)
    distrusted = np.append(False, (stale | lagging)[:-1])
    distrusted |= from_previous & (copies > SOME_COPIES)
    return np.where(missing | distrusted, np.nan, opens), verdicts.astype(np.int64)


def open_findings(symbol: str, bars: pd.DataFrame) -> Iterator[tuple[str, Flags, str]]:
    """For `data check`: each problem, the bars whose open it rules out, and its description."""
    verdicts = np.append(NextOpen.REAL, judge_opens(as_arrays(bars), False)[1][:-1])
    quoted = (bars["open"] > 0).to_numpy()
    for problem, verdict, detail in (
        ("stale opens", NextOpen.STALE, "the recent opens too often equal a close"),
        ("lagging opens", NextOpen.LAGGING, "the opens lag the market, as an index's do"),
    ):
        yield problem, quoted & (verdicts == verdict), f"{detail}, so orders fill at the close"


def _lagging(bars: Mapping[str, Floats], usable: Flags) -> Flags:
    """By bar, whether the overnight moves to the `usable` opens so far foretold their days.

    An index opens before all its members have traded, so its day continues what its night began.
    That happens in the first minutes, so the middle of the day's range shows it better than the
    close. A series that lags and pays nothing is an index, and stays one. Any other may recover.
    """
    opens, closes, paid = bars["open"], bars["close"], bars["distribution"]
    high = np.fmax(bars.get("high", np.nan), np.maximum(opens, closes))
    low = np.fmin(bars.get("low", np.nan), np.minimum(opens, closes))
    with np.errstate(divide="ignore", invalid="ignore"):
        moves = np.log([(opens + paid) / previous(closes), high * low / opens**2])
        moves[:, ~(usable & np.isfinite(moves).all(axis=0))] = np.nan
        sizes = np.sqrt(pd.DataFrame(moves.T**2).ewm(span=SIZE_SPAN).mean().to_numpy().T)
        night, day = (moves / sizes).clip(-LARGEST_MOVE, LARGEST_MOVE)
    agreement = LAG_CORRELATION * np.nan_to_num(night * day) / CAPPED_VARIANCE
    total = np.cumsum(agreement - agreement**2 / 2)
    evidence = total - np.minimum.accumulate(total.clip(max=0))
    has_paid, has_lagged = np.logical_or.accumulate([paid > 0, evidence > LAG_EVIDENCE], axis=1)
    lagging: Flags = np.where(has_paid, evidence > LAG_EVIDENCE_OF_PAYER, has_lagged)
    return lagging


def _equal(first: Floats, second: Floats) -> Flags:
    return np.abs(first - second) <= 1e-9 * np.abs(second)


def _trailing_count(flags: Flags, bars: int) -> NDArray[np.int64]:
    """How many of the last `bars` flags are set, each one's own included."""
    counts = flags.cumsum()
    counts[bars:] -= counts[:-bars].copy()
    return counts
