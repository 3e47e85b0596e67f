"""Keeps bars as first seen, whatever the vendor later does to its history."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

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
# Closes this far apart differ by a split or a gross error, and not by a late settlement.
LARGE_REVISION = 0.1
# Two vendors, or provisional and settled closes, usually differ by less than this.
SMALL_REVISION = 0.02


@dataclass(frozen=True)
class Splice:
    """A vendor's bars set against the stored ones, on the stored basis. Nothing is written yet."""

    symbol: str
    run_id: int | None
    series_id: int | None
    stored: pd.DataFrame
    new: pd.DataFrame  # the later bars, after the last stored one if that has now settled
    revisions: list[Revision]  # all that are pending, those found now among them
    span: tuple[date, date]  # of the vendor's bars

    @property
    def bars(self) -> pd.DataFrame:
        if self.new.empty:
            return self.stored
        earlier = self.stored[self.stored.index < self.new.index[0]]
        return pd.concat([earlier, self.new]) if len(earlier) else self.new

    def save(
        self, transaction: Transaction, until: date | None = None, exchange: str | None = None
    ) -> None:
        """Store the new bars up to `until`, and record the revisions."""
        new = self.new.loc[: until and pd.Timestamp(until)]
        series_id = self.series_id
        if series_id is None:
            series_id = stored_bars.add_series(transaction, self.symbol, self.run_id, exchange)
        elif len(new):
            stored_bars.delete_bars(transaction, series_id, new.index[0].date() - timedelta(1))
        stored_bars.add_bars(transaction, series_id, new)
        found = [each for each in self.revisions if self.span[0] <= each.date <= self.span[1]]
        news = stored_bars.record_revisions(transaction, series_id, found, self.span, clock.stamp())
        if news:
            log.warning(
                "%s: the source revised %s, from %s on. What was first seen stays in use;"
                " see `trader data revisions`.",
                self.symbol,
                plural(len(news), "stored value"),
                min(revision.date for revision in news),
            )


def unseen(symbol: str, incoming: pd.DataFrame) -> Splice:
    """A series of which nothing is stored."""
    first, last = incoming.index[[0, -1]].date
    return Splice(symbol, None, None, incoming[:0], incoming, [], (first, last))


def copy(
    transaction: Transaction, symbol: str, run_id: int, bars: pd.DataFrame, pending: list[Revision]
) -> None:
    """Give an account a series of its own, with the revisions that are known of these bars."""
    replace(unseen(symbol, bars), run_id=run_id, revisions=pending).save(transaction)


def splice(
    transaction: Transaction,
    symbol: str,
    incoming: pd.DataFrame,
    run_id: int | None,
    *,
    provisional: bool = False,
    splits: bool = True,
) -> Splice:
    """Join a vendor's bars to the stored ones.

    `run_id` is the paper account whose series this is, or None for the bars from Yahoo that all
    runs share. With `provisional`, the vendor settles a bar after first showing it, so the last
    stored one is replaced once a later one exists. Without `splits`, the series is no price, and
    is never rescaled.
    """
    series = stored_bars.find_series(transaction, symbol, run_id)
    if series is None:
        return replace(unseen(symbol, incoming), run_id=run_id)
    stored = stored_bars.read_bars(transaction, series.id)
    pending = stored_bars.pending_revisions(transaction, series.id)
    if splits:
        incoming = _since_closes_compare(stored, incoming)
    first, last = incoming.index[[0, -1]].date
    basis = _basis(symbol, stored, revised(stored, pending), incoming) if splits else 1.0
    joined = _rebased(incoming, basis)
    tolerances = _tolerances(stored, incoming, basis)
    found = list(_steadied(_revisions(stored, joined, tolerances), pending, tolerances, first))
    new = joined[joined.index > stored.index[-1]]
    if provisional and len(new) and (settling := _settlement(found, stored)):
        new = pd.concat([stored[-1:].assign(**{each.field: each.new for each in settling}), new])
        found = [each for each in found if each not in settling]
    if stored["volume"].isna().any():  # Release 0.1.0 stored no ranges or volumes.
        stored = stored.fillna(joined[["high", "low", "volume"]])
    outside = [each for each in pending if not first <= each.date <= last]
    return Splice(symbol, run_id, series.id, stored, new, outside + found, (first, last))


def revised(bars: pd.DataFrame, revisions: Sequence[Revision]) -> pd.DataFrame:
    """The bars as their vendor now gives them."""
    if not revisions:
        return bars
    changes = pd.DataFrame(revisions).pivot(index="date", columns="field", values="new")
    changes.index = pd.DatetimeIndex(changes.index).as_unit("s")
    return changes.combine_first(bars).fillna({"distribution": 0.0})


def is_large(revision: Revision) -> bool:
    """Whether a close has moved by as much as a split would move it."""
    _, field, old, new = revision
    return field == "close" and old is not None and abs(new - old) > LARGE_REVISION * abs(old)


def _rebased(bars: pd.DataFrame, basis: float) -> pd.DataFrame:
    return bars if basis == 1 else (bars * basis).assign(volume=bars["volume"] / basis)


def _settlement(found: list[Revision], stored: pd.DataFrame) -> list[Revision]:
    """The revisions that only settle the last stored bar's prices."""
    last = stored.index[-1].date()
    prices = [each for each in found if each.date == last and each.field != "distribution"]
    return [] if any(map(is_large, prices)) else prices


def _since_closes_compare(stored: pd.DataFrame, incoming: pd.DataFrame) -> pd.DataFrame:
    """Without the bars before a dividend that one side lists and the other has in its closes.

    The total return is the same on both sides, so that is no late or withdrawn dividend.
    """
    shared = stored.index.intersection(incoming.index)
    old, new = (
        each[["distribution", "close"]].reindex(shared).to_numpy() for each in (stored, incoming)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        yield_gap, move_gap = (new[1:] / new[:-1, 1:] - old[1:] / old[:-1, 1:]).T
        same_return = np.abs(yield_gap + move_gap) < 0.25 * np.abs(yield_gap)
    days = shared[1:][same_return & ((old[1:, 0] == 0) != (new[1:, 0] == 0))]
    return incoming.loc[days[-1] :] if len(days) else incoming


def _tolerances(stored: pd.DataFrame, incoming: pd.DataFrame, basis: float) -> dict[str, pd.Series]:
    """By field, how far two versions of a stored bar can differ through rounding alone."""
    unit = rounding_unit(incoming["close"].to_numpy())
    slack = NOISE * stored["close"].abs() + _rounding(basis, unit)
    # A distribution may have been inferred from four rounded prices, on each occasion.
    return {"open": slack, "close": slack, "distribution": slack + 2 * unit * (1 + basis)}


def _revisions(
    stored: pd.DataFrame, joined: pd.DataFrame, tolerances: dict[str, pd.Series]
) -> Iterator[Revision]:
    """Where the vendor's bars, on the stored basis, really differ from the stored ones."""
    theirs = joined.reindex(stored.index)
    for field, tolerance in tolerances.items():
        old, new = stored[field].to_numpy(), theirs[field].to_numpy()
        for row in np.flatnonzero(np.abs(new - old) > tolerance.to_numpy()):
            # The vendor's first bar has no day before it to infer a distribution from.
            if field != "distribution" or stored.index[row] != joined.index[0]:
                yield Revision(stored.index[row].date(), field, old[row], new[row])
    within = joined.loc[stored.index[0] : stored.index[-1]].index
    for day in within.difference(stored.index):
        for field in tolerances:
            if not np.isnan(value := joined[field][day]) and (value or field == "close"):
                yield Revision(day.date(), field, None, value)


def _steadied(
    found: Iterable[Revision],
    pending: list[Revision],
    tolerances: dict[str, pd.Series],
    first: date,
) -> Iterator[Revision]:
    """A revision that is already pending keeps its value through the vendor's rounding noise."""
    known = {revision[:2]: revision for revision in pending}
    for revision in found:
        earlier = known.pop(revision[:2], revision)
        noise = tolerances[revision.field].asof(pd.Timestamp(revision.date))
        yield earlier if abs(earlier.new - revision.new) <= noise else revision
    # Nor can the vendor's first bar show that its distribution was withdrawn.
    if earliest := known.get((first, "distribution")):
        yield earliest


def _basis(
    symbol: str, stored: pd.DataFrame, settled: pd.DataFrame, incoming: pd.DataFrame
) -> float:
    """The factor that takes the vendor's prices to the stored basis.

    `settled` is the stored bars with their known revisions. They are tried first, since a vendor
    whose latest close is provisional agrees with none of the closes that were first seen.
    """
    recent = stored.index.intersection(incoming.index)[-BASIS_BARS:]
    if recent.empty:
        raise FeedError(
            f"The new prices of {symbol} share no day with the stored ones, which end on"
            f" {stored.index[-1].date()}, so a split between them could not be seen."
            " Supply prices that overlap."
        )
    unit = rounding_unit(incoming["close"].to_numpy())
    theirs = incoming["close"][recent].to_numpy()
    first_seen, latest = (each["close"][recent].to_numpy() for each in (stored, settled))
    usual = _agreed(latest, theirs, unit) or _agreed(first_seen, theirs, unit)
    # After a split that was stored as a fall, only the last bars are on the basis in use.
    last = _agreed(first_seen[-LEAST_AGREEING:], theirs[-LEAST_AGREEING:], unit)
    if last and (not usual or abs(last / usual - 1) > LARGE_REVISION):
        return last
    if usual:
        return usual
    if np.median(np.abs(theirs - first_seen) - SMALL_REVISION * np.abs(first_seen)) <= 0:
        return 1.0
    raise FeedError(
        f"The new prices of {symbol} are not the stored ones, on any share basis, up to"
        f" {stored.index[-1].date()}. Check that this is the same instrument."
    )


def _agreed(ours: np.ndarray, theirs: np.ndarray, unit: float) -> float | None:
    """The ratio of two versions of the same closes, if enough of them bear it out."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = ours / theirs
    ratios = ratios[np.isfinite(ratios) & (ratios > 0)]
    # The higher of two middle ratios is a ratio that occurs, which their mean need not be.
    median = float(np.quantile(ratios, 0.5, method="higher")) if len(ratios) else 1.0
    # Snapping to 1 or 2:1 keeps the vendor's rounding noise out of the join.
    coarseness = unit / np.abs(theirs).max() if abs(median - 1) > 0.04 else 0.0
    basis = simple_ratio(median, NOISE / 2 + coarseness, largest_term=20) or median
    for candidate in (basis, 1.0):
        slack = NOISE * np.abs(ours) + _rounding(candidate, unit)
        if (np.abs(theirs * candidate - ours) <= slack).sum() >= min(LEAST_AGREEING, len(ours)):
            return candidate
    return None


def _rounding(basis: float, unit: float) -> float:
    """Prices rounded on two bases differ by half a unit of each, and the basis errs as much."""
    return 0.0 if basis == 1 else unit * (1 + basis)
