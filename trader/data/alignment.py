"""Puts every series on the clock. Nothing is filled backwards."""

from typing import Any

import numpy as np
import pandas as pd

from models.forecaster import Floats
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data.panel import Panel
from trader.data.sources import Listing
from trader.data.timing import Rows, arrival_rows, trading_clock
from trader.text.numbers import plural

OPENS_JUDGED = 20


def align(listings: dict[str, Listing], settings: Settings, frozen: Panel | None = None) -> Panel:
    """Build the panel, from the first day on which every series has begun.

    With `frozen`, build only the days after it. They continue from its last row, so a bar that
    came too late for its own day counts towards the next.
    """
    clock = trading_clock(listings, settings)
    _check_overlap(listings)
    every_row = np.arange(len(clock.dates))
    # For each symbol and row of the clock: the latest bar known (-1 before the first), and its age.
    latest, ages = {}, {}
    for symbol, listing in listings.items():
        arrivals = arrival_rows(symbol, listing, clock, settings, listing.bars.index)
        latest[symbol] = arrivals.searchsorted(every_row, side="right") - 1
        ages[symbol] = every_row - arrivals[latest[symbol]]
    weekly = settings.data.frequency == "weekly"
    rows = clock.week_ends() if weekly else every_row
    if frozen is None:
        rows = rows[np.min([bars[rows] for bars in latest.values()], axis=0) >= 0]
        if len(rows) < 2:
            raise InputError(f"Too little history: the series share {plural(len(rows), 'day')}.")
    else:
        rows = rows[clock.dates[rows] > frozen.dates[-1]]
    columns = [
        _column(symbol, listings[symbol].bars, latest[symbol][rows], settings, frozen)
        | {"age": ages[symbol][rows]}
        for symbol in listings
    ]
    arrays = {name: np.column_stack([column[name] for column in columns]) for name in columns[0]}
    periods = frozen.periods_per_year if frozen else 52 if weekly else clock.periods_per_year
    return Panel(clock.dates[rows], list(listings), periods, **arrays)


def real_opens(symbol: str, bars: pd.DataFrame) -> Floats:
    """Each open, or NaN where nobody could have traded at it."""
    if symbol.startswith("^"):
        return np.full(len(bars), np.nan)
    opens, close = bars["open"].to_numpy(), bars["close"].to_numpy()
    copied = np.isclose(opens, [close, np.append(np.nan, close[:-1])], 1e-9, 0).any(axis=0)
    rows, copied_before = np.arange(len(opens)), np.append(0, copied.cumsum())
    judged = np.minimum(rows, OPENS_JUDGED)
    stale = 2 * (copied_before[rows] - copied_before[rows - judged]) > judged
    return np.where((opens > 0) & ~stale, opens, np.nan)


def _column(
    symbol: str, bars: pd.DataFrame, latest: Rows, settings: Settings, frozen: Panel | None
) -> dict[str, Any]:
    """One symbol's part of the panel, where `latest` is the bar known on each day."""
    dates = bars.index.to_numpy().astype("datetime64[D]")
    closes = bars["close"].to_numpy()
    if frozen is None:
        first_bar, first_close = latest[0], np.nan
    else:
        column = frozen.symbols.index(symbol)
        first_bar = dates.searchsorted(frozen.bar_date[-1, column], side="right") - 1
        first_close = frozen.close[-1, column]
        latest = np.maximum(latest, first_bar)
    previous = np.append(first_bar, latest)[:-1]
    close = closes[latest]
    if frozen is not None:  # A revision adopted since must not move a market that is closed.
        close = np.where(latest == first_bar, first_close, close)
    by_difference = settings.data.transform.get(symbol, settings.data.changes) == "difference"
    if symbol in settings.traded or not by_difference:
        _check_positive(symbol, close, dates[latest], symbol in settings.traded)

    paid = _sums_between(bars["distribution"].to_numpy(), previous, latest)
    before = np.append(first_close, close)[:-1]
    opening = np.minimum(previous + 1, latest) if settings.data.frequency == "weekly" else latest
    return {
        "bar_date": dates[latest],
        "open": np.where(latest > previous, real_opens(symbol, bars)[opening], np.nan),
        "close": close,
        "distribution": paid,
        "change": close + paid - before if by_difference else (close + paid) / before - 1,
        "split_factor": bars["split_factor"].to_numpy()[latest],
    }


def _sums_between(values: Floats, previous: Rows, latest: Rows) -> Floats:
    """Sum `values` over each span (previous, latest]. The spans follow one another."""
    spans = latest - previous
    inside = values[previous[0] + 1 : latest[-1] + 1] if len(spans) else values[:0]
    owner = np.repeat(np.arange(len(spans)), spans)
    return np.bincount(owner, inside, minlength=len(spans)).astype(float)


def _check_overlap(listings: dict[str, Listing]) -> None:
    starts = {symbol: listing.bars.index[0] for symbol, listing in listings.items()}
    ends = {symbol: listing.bars.index[-1] for symbol, listing in listings.items()}
    latest, earliest = max(starts, key=starts.__getitem__), min(ends, key=ends.__getitem__)
    if latest != earliest and starts[latest] > ends[earliest]:
        raise InputError(
            f"{earliest} ends on {ends[earliest].date()}, before {latest} starts on"
            f" {starts[latest].date()}. Leave one of them out."
        )


def _check_positive(symbol: str, close: Floats, dates: Any, traded: bool) -> None:
    if len(bad := np.flatnonzero(~(close > 0))):
        remedy = (
            "A traded symbol needs positive prices: correct it, or set data.start or data.end."
            if traded
            else f'A return needs positive prices: set data.transform = {{ "{symbol}" ='
            ' "difference" }, or correct the file.'
        )
        raise InputError(f"{symbol} closes at {close[bad[0]]:g} on {dates[bad[0]]}. {remedy}")
