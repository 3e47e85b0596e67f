"""Aligns every series on the targets' trading days. Nothing is filled backwards."""

from typing import Any

import numpy as np
import pandas as pd

from models.forecaster import Floats
from trader.config.data_settings import Derived, Transform
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data.bars import as_arrays
from trader.data.derived import check_source, derive
from trader.data.indices import named_as_index
from trader.data.listing import Listing
from trader.data.opens import NextOpen, judge_opens
from trader.data.panel import STALE_AFTER, Panel, ShortHistoryError
from trader.data.spans import Rows, Spans
from trader.data.timing import arrival_rows, dating_problems, fresh_until, trading_clock
from trader.text.numbers import plural

PERIODS_PER_YEAR = {"weekly": 52, "monthly": 12}

# One series' part of a panel, by the name of each array.
Column = dict[str, Any]


def align(listings: dict[str, Listing], settings: Settings, frozen: Panel | None = None) -> Panel:
    """Build the panel, from the first day on which every series has begun.

    `frozen` is the days that a paper account has stored. With it, build only the days after it.
    They continue from its last row, so a bar that came too late for its own day counts towards the
    next.
    """
    clock = trading_clock(listings, settings)
    _check_overlap(listings)
    if problems := dating_problems(listings, settings):
        raise InputError(next(iter(problems.values())))
    derived = [Derived.of(name) for name in settings.data.derived]
    for series in derived:
        check_source(series, listings[series.source].bars)

    rows = clock.period_ends(settings.data.frequency)
    # For each symbol and row: the latest bar known (-1 before the first), and its age.
    latest, ages = {}, {}
    for symbol, listing in listings.items():
        arrivals = arrival_rows(symbol, listing, clock, settings, listing.bars.index)
        latest[symbol] = arrivals.searchsorted(rows, side="right") - 1
        fresh = fresh_until(symbol, listing, clock, settings, arrivals)
        ages[symbol] = (rows - fresh[latest[symbol]]).clip(min=0)
        if len(listing.halts):  # A halted symbol has not ended, so it does not turn stale.
            halted = clock.dates[rows].isin(listing.halts)
            ages[symbol][halted] = ages[symbol][halted].clip(max=STALE_AFTER)
    if frozen is None:
        begun = [bars >= 0 for bars in latest.values()]
        kept = np.all(begun + [latest[each.source] >= each.days for each in derived], axis=0)
        if kept.sum() < 2:
            raise ShortHistoryError(
                f"Too little history: the series share {plural(kept.sum(), 'day')}."
            )
    else:
        kept = clock.dates[rows] > frozen.dates[-1]

    columns, spans = {}, {}
    for symbol, listing in listings.items():
        spans[symbol] = _spans(symbol, listing.bars, latest[symbol][kept], frozen)
        columns[symbol] = _listed_column(symbol, listing, spans[symbol], settings, frozen)
        columns[symbol]["age"] = ages[symbol][kept]
    for series in derived:
        source = series.source
        columns[series.name] = _derived_column(
            series, listings[source].bars, spans[source], columns[source], settings, frozen
        )
    symbols = frozen.symbols if frozen else list(columns)
    arrays = {
        name: np.column_stack([columns[symbol][name] for symbol in symbols])
        for name in Panel.ARRAYS
    }
    if frozen:
        return Panel(clock.dates[rows[kept]], symbols, frozen.periods_per_year, **arrays)
    arrays["change"][0] = np.nan
    periods = clock.periods_per_year
    periods = min(periods, PERIODS_PER_YEAR.get(settings.data.frequency, periods))
    return Panel(clock.dates[rows[kept]], symbols, periods, **arrays)


def recast(frozen: Panel, listings: dict[str, Listing], settings: Settings) -> Panel:
    """The frozen days with other predictors: targets and traded symbols stay as they are.

    Every other series is aligned afresh. Until all have begun it is stale, and has no change.
    """
    fresh = align(listings, settings)
    rows = fresh.dates.searchsorted(frozen.dates, side="right") - 1
    arrays = {name: getattr(fresh, name)[rows.clip(min=0)] for name in Panel.ARRAYS}
    arrays["age"][rows < 0] = STALE_AFTER + 1
    kept = list({*settings.trading.targets, *settings.traded}.intersection(frozen.symbols))
    for name, values in arrays.items():
        values[:, fresh.columns(kept)] = getattr(frozen, name)[:, frozen.columns(kept)]
    return Panel(frozen.dates, fresh.symbols, frozen.periods_per_year, **arrays)


def changes(before: Floats, close: Floats, paid: Floats, transform: Transform) -> Floats:
    """What models see of each close, given the one before it and the cash paid between them."""
    if transform == "level":
        return close
    return close + paid - before if transform == "difference" else (close + paid) / before - 1


def _spans(symbol: str, bars: pd.DataFrame, latest: Rows, frozen: Panel | None) -> Spans:
    if frozen is None:
        first_bar = latest[0]
    else:
        last_used = frozen.bar_date[-1, frozen.symbols.index(symbol)]
        first_bar = bars.index.searchsorted(last_used, side="right") - 1
        latest = np.maximum(latest, first_bar)
    return Spans(np.append(first_bar, latest)[:-1], latest)


def _last_close(symbol: str, frozen: Panel | None) -> float:
    return float(frozen.close[-1, frozen.symbols.index(symbol)]) if frozen else np.nan


def _listed_column(
    symbol: str, listing: Listing, spans: Spans, settings: Settings, frozen: Panel | None
) -> Column:
    bars, data, latest = as_arrays(listing.bars), settings.data, spans.latest
    dates = listing.bars.index.to_numpy().astype("datetime64[D]")[latest]
    close, last_close = bars["close"][latest], _last_close(symbol, frozen)
    if frozen is not None:  # A revision adopted since must not move a market that is closed.
        close = np.where(spans.lengths.cumsum() == 0, last_close, close)
    transform = data.transform_of(symbol)
    held = symbol in settings.traded or symbol == settings.trading.benchmark
    if held or transform == "return":
        _check_positive(symbol, close, dates, held)

    paid = spans.reduce(np.add, bars["distribution"], 0.0)
    before = np.append(last_close, close)[:-1]
    is_index = data.index.get(symbol, listing.is_index or named_as_index(symbol))
    opens, next_open = judge_opens(bars, is_index)
    opening = latest if data.frequency == "as-given" else spans.first
    return {
        "bar_date": dates,
        "open": np.where(spans.lengths > 0, opens[opening], np.nan),
        "close": close,
        "before": before,
        "distribution": paid,
        "change": changes(before, close, paid, transform),
        "split_factor": bars["split_factor"][latest],
        "next_open": next_open[latest],
    }


def _derived_column(
    series: Derived,
    bars: pd.DataFrame,
    spans: Spans,
    source: Column,
    settings: Settings,
    frozen: Panel | None,
) -> Column:
    by_difference = settings.data.transform_of(series.source) != "return"
    last_level = _last_close(series.name, frozen)
    level, value = derive(series, bars, spans, source, last_level, by_difference=by_difference)
    return source | {
        "open": np.full(len(level), np.nan),
        "close": level,
        "distribution": np.zeros(len(level)),
        "change": value,
        "split_factor": np.ones(len(level)),
        "next_open": np.full(len(level), NextOpen.DERIVED, np.int64),
    }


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
            "A holding needs positive prices: correct it, or set data.start or data.end."
            if traded
            else f'A return needs positive prices: set data.transform = {{ "{symbol}" ='
            ' "difference" } or "level", or correct the file.'
        )
        raise InputError(f"{symbol} closes at {close[bad[0]]:g} on {dates[bad[0]]}. {remedy}")
