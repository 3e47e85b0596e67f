"""Gathers the series that settings name: from files, DataFrames, Yahoo or the sample."""

import glob
import importlib.util
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from storage.database import Database
from trader.config.data_settings import Data
from trader.config.settings import Settings
from trader.config.validation import nearest
from trader.core.errors import InputError
from trader.data.bars import COLUMNS
from trader.data.dataset import resolve_targets
from trader.data.exchanges import exchange_by_name, exchange_code
from trader.data.files.layout import Features
from trader.data.files.reader import VendorSeries, file_series, file_stem, frame_series
from trader.data.listing import Listing
from trader.data.opens import NextOpen
from trader.data.screen import refusal, screen
from trader.data.screen.findings import POSSIBLE_SPLIT

__all__ = ["Listing", "Prices", "load_listings", "screened_listings"]

MAX_SYMBOLS = 1000
SAMPLE = {"^GSPC": "sp500", "^IXIC": "nasdaq"}

Prices: TypeAlias = pd.DataFrame | pd.Series | Mapping[str, pd.DataFrame | pd.Series]


class _Source(NamedTuple):
    """A file or a DataFrame, with the vendor's columns of each of its symbols."""

    name: str
    series: dict[str, VendorSeries]
    saved_at: datetime | None = None


def load_listings(
    settings: Settings, database: Database, prices: Prices | None = None
) -> dict[str, Listing]:
    """Return the screened bars for a backtest, or refuse the first suspect bar among them.

    Files come first, then Yahoo's symbols. `prices` stands in for both.
    """
    listings = screened_listings(settings, database, prices)
    suspects = [each for listing in listings.values() for each in listing.suspects]
    if suspects:
        raise refusal(suspects)
    return listings


def screened_listings(
    settings: Settings,
    database: Database,
    prices: Prices | None = None,
    *,
    live_from: date | None = None,
    since: date | None = None,
) -> dict[str, Listing]:
    """Return the screened bars with their suspects, refusing none.

    A paper account passes `live_from`. Bars from that day on, and each symbol's last, are then
    judged by the strict standard, and Yahoo's bars are those that it gives now, from `since` on.
    """
    data = settings.data
    sources = _chosen(_sources_by_symbol(data, prices), data)
    downloads = data.symbols if prices is None else []
    symbols = [*sources, *downloads]
    _check_names(symbols, settings)
    priced = _prices_among(symbols, settings)
    listings = {
        symbol: _listing(symbol, source, data, symbol in priced)
        for symbol, source in sources.items()
    }
    if downloads:
        from trader.data.downloads import YahooFeed
        from trader.text.progress import track

        for symbol in track(downloads, len(downloads), "Downloading"):
            feed = YahooFeed(database, symbol, settings, symbol in priced)
            listings[symbol] = feed.live(since) if live_from else feed.history()
    return {symbol: _placed(symbol, each, data, live_from) for symbol, each in listings.items()}


def _prices_among(symbols: list[str], settings: Settings) -> set[str]:
    """The series that are screened as prices: those used as returns, and those that are traded."""
    prices = {name for name in symbols if settings.data.transform_of(name) == "return"}
    # Settings that name no valid targets are refused when the dataset is built.
    with suppress(InputError):
        prices.update(resolve_targets(settings, symbols).traded)
    return prices


def _listing(symbol: str, source: _Source, data: Data, is_price: bool) -> Listing:
    vendor, ticker, exported = source.series[symbol]
    if exported is not None and _is_unedited(exported):
        # The run that exported them screened these bars, with volumes and ranges that are gone.
        rows = exported.drop_duplicates("bar_date").set_index(vendor.index)
        return Listing(rows.reindex(columns=COLUMNS), aligned=exported)
    screened = screen(
        symbol,
        vendor,
        data.declare.get(symbol),
        is_price=is_price,
        unadjusted=symbol in data.unadjusted,
    )
    return replace(screened, is_index=ticker.startswith("^"), saved_at=source.saved_at)


def _is_unedited(exported: pd.DataFrame) -> bool:
    """Whether the changes that models saw still follow from the closes, as exported."""
    if not {"age", "open", "change"}.issubset(exported):
        return False
    close, before = exported["close"], exported["close"].shift()
    total = close + exported["distribution"]
    readings = [total / before - 1, total - before, close]
    fits = np.isclose(exported["change"], readings, rtol=1e-9, atol=1e-12).any(axis=0)
    derived = exported.get("next_open", NextOpen.UNJUDGED) == NextOpen.DERIVED
    return bool((fits | derived | exported["change"].isna() | before.isna()).all())


def _sources_by_symbol(data: Data, prices: Prices | None) -> dict[str, _Source]:
    sources: dict[str, _Source] = {}
    for source in _read(data, prices):
        for symbol in source.series:
            if (first := sources.setdefault(symbol, source)) is not source:
                raise InputError(
                    f"{symbol} is in both {first.name} and {source.name}. Drop or rename one."
                )
    return sources


def _read(data: Data, prices: Prices | None) -> Iterator[_Source]:
    given = prices.values() if isinstance(prices, Mapping) else [prices]
    if prices is not None and not all(isinstance(each, pd.DataFrame | pd.Series) for each in given):
        raise InputError("Prices are a DataFrame, or a dict of them. Name files in data.files.")
    if isinstance(prices, Mapping):
        for name, frame in prices.items():
            found = frame_series(pd.DataFrame(frame), str(name), data.format, _features(name, data))
            yield _Source(name, _one_symbol_named(found, name, data))
    elif prices is not None:
        found = frame_series(pd.DataFrame(prices), "prices", data.format, _features("", data))
        yield _Source("prices", found)
    elif data.files or data.symbols:
        for path in _paths(data.files):
            saved_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
            found = file_series(path, data.format, _features(file_stem(path), data))
            yield _Source(str(path), found, saved_at)
    else:
        # Found, not imported: importing arch takes longer than the sample's backtest.
        spec = importlib.util.find_spec("arch")
        assert spec is not None
        for symbol, name in SAMPLE.items():
            path = Path(str(spec.origin)).parent / "data" / name / f"{name}.csv.gz"
            yield _Source(name, _one_symbol_named(file_series(path), symbol, data))


def _features(table: str, data: Data) -> Features:
    """A column that data.transform names is a series, and so is each in a table of levels."""
    return Features(data.transform, every=data.transform_of(table) == "level")


def _one_symbol_named(
    found: dict[str, VendorSeries], name: str, data: Data
) -> dict[str, VendorSeries]:
    """A table's only symbol takes its name, unless the settings know it by its heading."""
    if len(found) > 1 or (name not in data.transform and found.keys() <= data.transform.keys()):
        return found
    return {str(name): next(iter(found.values()))}


def _paths(patterns: list[str]) -> list[Path]:
    """Each file once, in the order named, so `["SPY.csv", "*.csv"]` puts SPY first."""
    paths: list[Path] = []
    for pattern in patterns:
        path = Path(pattern)
        # Folders that exist are taken as they are, even with brackets in their names.
        base = next(folder for folder in (path, *path.parents) if folder.exists())
        wildcards = Path(glob.escape(str(base))) / path.relative_to(base)
        matches = sorted(glob.glob(str(wildcards), recursive=True))  # noqa: PTH207 (absolute)
        if not matches:
            others = [other.name for other in base.iterdir()] if base.is_dir() else []
            hint = nearest(path.relative_to(base).parts[0], others) if others else ""
            raise InputError(f"No file matches {pattern} in data.files. {hint}".strip())
        paths += map(Path, matches)
    return list(dict.fromkeys(paths))


def _chosen(sources: dict[str, _Source], data: Data) -> dict[str, _Source]:
    for symbol in data.only:
        if symbol not in sources:
            raise InputError(
                f"data.only names {symbol}, which no file has. {nearest(symbol, sources)}"
            )
    return {symbol: sources[symbol] for symbol in data.only} or sources


def _check_names(symbols: list[str], settings: Settings) -> None:
    if not symbols:
        raise InputError("The prices hold no series.")
    if len(symbols) > MAX_SYMBOLS:
        raise InputError(f"{len(symbols):,} symbols are over the limit of {MAX_SYMBOLS:,} a run.")
    if repeated := [symbol for symbol in symbols if symbols.count(symbol) > 1]:
        raise InputError(f"{repeated[0]} is named twice in data.files and data.symbols.")
    keys = ("transform", "delay", "exchange", "unadjusted", "index", "declare")
    # The cash rate comes first, since naming one adds it to data.transform.
    named = [("costs.cash_rate", settings.costs.rate_symbol)]
    named += [(f"data.{key}", symbol) for key in keys for symbol in getattr(settings.data, key)]
    for key, symbol in named:
        if symbol and symbol not in symbols:
            raise InputError(
                f"{key} names {symbol}, which is not in the data. {nearest(symbol, symbols)}"
            )


def _placed(symbol: str, listing: Listing, data: Data, live_from: date | None) -> Listing:
    """Cut to the dates asked for, keep the suspects that count, and settle the exchange."""
    kept = listing.between(data.start, data.end)
    if kept.bars.empty:
        first, last = listing.bars.index[[0, -1]].date
        raise InputError(
            f"{symbol} has no prices from {data.start or first} to {data.end or last}:"
            f" they run from {first} to {last}. Check data.start and data.end."
        )
    strict_from = min(live_from, kept.bars.index[-1].date()) if live_from else date.max
    suspects = [each for each in kept.suspects if not each.strict_only or each.first >= strict_from]
    doubts = [each for each in kept.suspects if each.strict_only and each.problem == POSSIBLE_SPLIT]
    named = data.exchange.get(symbol)
    exchange = exchange_code(named) if named else listing.exchange or exchange_by_name(symbol)
    return replace(kept, suspects=suspects, doubts=doubts, exchange=exchange)
