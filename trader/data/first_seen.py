"""Keeps bars as first seen, whatever the vendor later does to its history."""

import logging

import numpy as np
import pandas as pd

from storage import bars as stored_bars
from storage.bars import Revision
from storage.database import Transaction
from trader.core import clock
from trader.core.errors import FeedError
from trader.data.bars import NOISE, rounding_unit, simple_ratio
from trader.text.numbers import plural

log = logging.getLogger("trader")

BASIS_BARS = 20
LEAST_AGREEING = 3


def keep(
    transaction: Transaction,
    symbol: str,
    incoming: pd.DataFrame,
    run_id: int | None,
    exchange: str | None = None,
) -> pd.DataFrame:
    """Store the bars that are new, record revisions of the rest, and return all that is stored.

    `run_id` is the paper account whose file this is, or None for Yahoo.
    """
    series = stored_bars.find_series(transaction, symbol, run_id)
    if series is None:
        series_id = stored_bars.add_series(transaction, symbol, run_id, exchange)
        stored_bars.add_bars(transaction, series_id, incoming)
        return incoming
    stored = stored_bars.read_bars(transaction, series.id)
    new, revised = reconcile(symbol, stored, incoming)
    stored_bars.add_bars(transaction, series.id, new)
    span = tuple(incoming.index[[0, -1]].date)
    if unseen := stored_bars.record_revisions(transaction, series.id, revised, span, clock.stamp()):
        log.warning(
            "%s: the source revised %s, from %s on. What was first seen stays in use;"
            " see `trader data revisions`.",
            symbol,
            plural(len(unseen), "stored value"),
            min(revision.date for revision in unseen),
        )
    return pd.concat([stored, new]) if len(new) else stored


def reconcile(
    symbol: str, stored: pd.DataFrame, incoming: pd.DataFrame
) -> tuple[pd.DataFrame, list[Revision]]:
    """Return the later bars, and the real changes to earlier ones, on the stored basis."""
    shared = stored.index.intersection(incoming.index)
    if shared.empty:
        raise FeedError(
            f"The new prices of {symbol} share no day with the stored ones, which end on"
            f" {stored.index[-1].date()}, so a split between them could not be seen."
            " Supply prices that overlap."
        )
    unit = rounding_unit(incoming["close"].to_numpy())
    recent = shared[-BASIS_BARS:]
    basis = _basis(symbol, stored["close"][recent], incoming["close"][recent], unit)
    rebased = incoming * basis
    rounding = _rounding(basis, unit)

    before, after = stored.loc[shared], rebased.loc[shared]
    slack = NOISE * before["close"].abs() + rounding
    revisions = []
    # A distribution may have been inferred from four rounded prices, on each occasion.
    loose = slack + 2 * unit * (1 + basis)
    for field, tolerance in (("open", slack), ("close", slack), ("distribution", loose)):
        changed = (after[field] - before[field]).abs() > tolerance
        if field == "distribution":  # The first bar has no day before it to infer one from.
            changed &= shared != incoming.index[0]
        revisions += [
            Revision(day.date(), field, before[field][day], after[field][day])
            for day in shared[changed]
        ]
    omitted = rebased.loc[stored.index[0] : stored.index[-1]].drop(shared)
    revisions += [
        Revision(day.date(), field, None, value)
        for day, bar in omitted[["open", "close", "distribution"]].iterrows()
        for field, value in bar.dropna().items()
        if value or field == "close"
    ]
    return rebased[rebased.index > stored.index[-1]], revisions


def _basis(symbol: str, stored: pd.Series, incoming: pd.Series, unit: float) -> float:
    """The factor that takes the vendor's prices to the stored basis."""
    ratios = (stored / incoming).to_numpy()
    ratios = ratios[np.isfinite(ratios) & (ratios > 0)]
    median = float(np.median(ratios)) if len(ratios) else 1.0
    # Snapping to 1 or 2:1 keeps the vendor's rounding noise out of the join.
    coarseness = unit / incoming.abs().max() if abs(median - 1) > 0.04 else 0.0
    basis = simple_ratio(median, NOISE / 2 + coarseness, largest_term=20) or median
    for candidate in (basis, 1.0):
        slack = NOISE * stored.abs() + _rounding(candidate, unit)
        if ((incoming * candidate - stored).abs() <= slack).sum() >= min(
            LEAST_AGREEING, len(stored)
        ):
            return candidate
    raise FeedError(
        f"The new prices of {symbol} are not the stored ones, on any share basis, up to"
        f" {stored.index[-1].date()}. Check that this is the same instrument."
    )


def _rounding(basis: float, unit: float) -> float:
    """Prices rounded on two bases differ by half a unit of each, and the basis errs as much."""
    return 0.0 if basis == 1 else unit * (1 + basis)
