"""Settings and prices brought together: targets resolved, series aligned, oddities noted."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from trader.config.data_settings import Derived
from trader.config.settings import Settings
from trader.config.validation import nearest
from trader.core.errors import InputError
from trader.data.alignment import align
from trader.data.checks import long_gaps, screen_notes
from trader.data.exported_panel import exported_panel, without_derived
from trader.data.listing import Listing
from trader.data.opens import NextOpen
from trader.data.panel import STALE_AFTER, Panel
from trader.text.numbers import listed


@dataclass(frozen=True)
class Dataset:
    settings: Settings  # with its targets named
    panel: Panel
    notes: list[str]


def build_dataset(listings: dict[str, Listing], settings: Settings) -> Dataset:
    """Align the series. Days from `trading.holdout` on are left out."""
    given = _before_holdout(listings, settings)
    listings = without_derived(given)
    settings = resolve_targets(settings, list(listings))
    _check_currencies(list(listings), settings)
    panel = exported_panel(given, settings) or align(listings, settings)
    return Dataset(settings, panel, list(_notes(listings, panel, settings)))


def _check_currencies(symbols: list[str], settings: Settings) -> None:
    """Yahoo's past close of a currency is its price at the start of the day, before other bars."""
    currencies = [symbol for symbol in settings.traded if symbol.endswith("=X")]
    later = [
        symbol
        for symbol in model_symbols(symbols, settings)
        if not symbol.endswith("=X") and symbol not in settings.data.delay
    ]
    if currencies and later and settings.trading.fill == "same-close":
        raise InputError(
            f"Yahoo's close of {currencies[0]} is its price at the start of the day, so a"
            f" same-close fill would trade before {later[0]} is known. Use another trading.fill, or"
            f' set data.delay = {{ "{later[0]}" = 1 }}.'
        )


def _before_holdout(listings: dict[str, Listing], settings: Settings) -> dict[str, Listing]:
    if (holdout := settings.trading.holdout) is None:
        return listings
    kept = {}
    for symbol, listing in listings.items():
        kept[symbol] = listing.between(None, holdout - timedelta(1))
        if kept[symbol].bars.empty:
            raise InputError(
                f"trading.holdout ({holdout}) reserves every day of {symbol}, which starts on"
                f" {listing.bars.index[0].date()}. Choose a later date."
            )
    return kept


def model_series(symbols: list[str], settings: Settings) -> list[str]:
    """The columns that models see. A symbol's overnight and intraday returns replace its own."""
    seen = model_symbols(symbols, settings)
    return [symbol for symbol in seen if settings.data.parts_of(symbol) == [symbol]]


def untradable_series(series: list[str], settings: Settings) -> list[str]:
    """The series that need no equation: levels, derived ones, and those delayed by the calendar."""
    data = settings.data
    aims = set(settings.target_series)
    return [
        name
        for name in series
        if name not in aims
        and (
            name in data.derived
            or data.transform_of(name) == "level"
            or isinstance(data.delay.get(name), str)
        )
    ]


def model_symbols(symbols: list[str], settings: Settings) -> list[str]:
    """All but the symbols that are only an instrument, the cash rate or the benchmark."""
    stand_ins = {
        instrument
        for target, instrument in settings.trading.instruments.items()
        if instrument != target
    }
    named = {*settings.trading.targets, *settings.trading.instruments}
    references = set(_references(settings).values()) - named - {*named_predictors(settings)}
    return [symbol for symbol in symbols if symbol not in stand_ins | references]


def named_predictors(settings: Settings) -> list[str]:
    """The series that the model, or a member of its ensemble, is told not to forecast."""
    tables = (settings.model, *settings.model.get("members", []))
    return [name for table in tables for name in table.get("predictors", [])]


def _references(settings: Settings) -> dict[str, str]:
    """By key, the series that a run is measured against."""
    named = {
        "costs.cash_rate": settings.costs.rate_symbol,
        "trading.benchmark": settings.trading.benchmark,
    }
    return {key: symbol for key, symbol in named.items() if symbol}


def _chosen_targets(symbols: list[str], settings: Settings) -> list[str]:
    """The targets that the settings name or imply, unchecked. There may be none."""
    trading, data = settings.trading, settings.data
    priced = [
        name
        for name in model_symbols(symbols, settings)
        if name not in named_predictors(settings) and data.transform_of(name) != "level"
    ]
    if trading.targets == ["all"] and "all" not in symbols:
        return [name for name in priced if not any(data.release_of(name))]
    return trading.targets or [*trading.instruments] or priced[:1]


def resolve_targets(settings: Settings, symbols: list[str]) -> Settings:
    """Name the targets, and check every setting that refers to one."""
    trading, data = settings.trading, settings.data
    symbols = [symbol for symbol in symbols if symbol not in data.derived]
    _require(symbols, [Derived.of(name).source for name in data.derived], "data.derived")
    _require(symbols, [*trading.instruments, *trading.instruments.values()], "trading.instruments")
    for key, symbol in _references(settings).items():
        _require(symbols, [symbol], key)
    modelled = model_symbols(symbols, settings)
    forecast = [name for name in modelled if name not in named_predictors(settings)]
    targets = _chosen_targets(symbols, settings)
    if not targets:
        raise InputError(
            "Every series is a level, delayed, the benchmark or in model.predictors, so none is"
            " left to trade. Name one in trading.targets."
        )
    for target in set(targets).intersection(data.derived):
        raise InputError(
            f"{target} in trading.targets is a derived series, which cannot be traded."
            f" Name {Derived.of(target).source} instead."
        )
    _require(symbols, targets, "trading.targets")
    for target in targets:
        if target not in forecast:
            key = "model.predictors" if target in modelled else "trading.instruments"
            raise InputError(f"{target} is in {key}, so it gets no forecast and is no target.")
    settings = settings.changed("trading", targets=targets)
    traded = settings.traded
    if repeated := [symbol for symbol in traded if traded.count(symbol) > 1]:
        raise InputError(f"{repeated[0]} would be traded twice. Check trading.targets.")
    if levels := [symbol for symbol in targets if data.transform_of(symbol) == "level"]:
        raise InputError(
            f"{levels[0]} is a target, so its forecast must be of a rise or a fall, not of a level."
            f' Set data.transform = {{ "{levels[0]}" = "return" }}, or choose another target.'
        )
    if delayed := [symbol for symbol in traded if any(data.release_of(symbol))]:
        raise InputError(f"{delayed[0]} is traded, so it cannot have a data.delay.")
    _check_positions(settings)
    return settings


def _check_positions(settings: Settings) -> None:
    positions, targets = settings.positions, settings.trading.targets
    _require(targets, list(positions.weights), "positions.weights", "targets")
    if positions.weights and (
        missing := [name for name in targets if name not in positions.weights]
    ):
        raise InputError(f"positions.weights has no weight for the target {missing[0]}.")
    if positions.neutral and (positions.weights or positions.sides != "both"):
        raise InputError(
            "positions.neutral sets its own weights and needs both sides."
            " Remove positions.weights and positions.sides."
        )
    if positions.neutral and 2 * positions.neutral > len(targets):
        raise InputError(
            f"positions.neutral = {positions.neutral} needs {2 * positions.neutral} targets,"
            f" and trading.targets has {len(targets)}."
        )


def _require(known: list[str], named: list[str], key: str, among: str = "data") -> None:
    for symbol in named:
        if symbol not in known:
            raise InputError(
                f"{key} names {symbol}, which is not in the {among}. {nearest(symbol, known)}"
            )


def _notes(listings: dict[str, Listing], panel: Panel, settings: Settings) -> Iterator[str]:
    """What a user would not guess from the figures."""
    starts = {symbol: listing.bars.index[0] for symbol, listing in listings.items()}
    newest = max(starts, key=starts.__getitem__)
    if (starts[newest] - min(starts.values())).days > 14:
        yield f"The data starts on {panel.dates[0].date()}, when {newest} does."
    ended = [
        f"{symbol} on {listings[symbol].bars.index[-1].date()}"
        for symbol in panel.stale
        if symbol in listings
    ]
    if ended:
        yield f"Prices end early for {listed(ended)}. Set data.end to stop there."
    # A traded symbol's own gap stops the clock, so no position can be closed during it.
    if gaps := list(long_gaps("", panel.dates, 2 * STALE_AFTER)):
        spans = [f"{gap.first} to {gap.last}" for gap in gaps]
        yield f"{listed(settings.traded)}: no bars from {listed(spans)}. Positions are held across."
    yield from screen_notes(listings, panel.dates[0].date())
    yield from _open_notes(panel, settings)
    if adjusted := [symbol for symbol, listing in listings.items() if listing.dividends_in_close]:
        yield (
            f"Closes of {listed(adjusted)} are taken to include their dividends, as yfinance's do"
            " by default, and that adjustment is undone. If they are raw, list them in"
            " data.unadjusted."
        )


def _open_notes(panel: Panel, settings: Settings) -> Iterator[str]:
    if settings.trading.fill != "next-open":
        return
    lagging = panel.next_open[:, panel.columns(settings.traded)] == NextOpen.LAGGING
    found = [
        f"{symbol} (found on {panel.dates[days.argmax()].date()})"
        for symbol, days in zip(settings.traded, lagging.T, strict=True)
        if days.any()
    ]
    if found:
        yield (
            f"The opens of {listed(found)} lag the market, as an index's do, so later orders fill"
            " at the close. If it is an index, say so in data.index: earlier orders then do too."
        )


def check_series(panel: Panel, symbols: list[str]) -> None:
    """Refuse series that no window could fit: constant ones, and copies of one another."""
    changes = panel.change[1:, panel.columns(symbols)]
    spread = changes.std(axis=0)
    for symbol, flat in zip(symbols, spread <= 1e-9 * np.abs(changes).max(axis=0), strict=True):
        if flat:
            raise InputError(f"{symbol} is constant, so it cannot be modelled. Leave it out.")
    correlation = np.atleast_2d(np.corrcoef(changes, rowvar=False))
    for first, second in np.argwhere(np.triu(np.abs(correlation) > 1 - 1e-9, k=1))[:1]:
        raise InputError(
            f"{symbols[first]} and {symbols[second]} are duplicates: their returns are the same."
            " Leave one out."
        )
