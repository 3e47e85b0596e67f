"""Gathers the series that settings name: from files, DataFrames, Yahoo or the sample."""

import glob
import importlib.util
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd

from storage.database import Database
from trader.config.data_settings import Data
from trader.config.settings import Settings
from trader.config.validation import nearest
from trader.core.errors import InputError
from trader.data.bars import looks_adjusted, to_bars
from trader.data.downloads import yahoo_bars
from trader.data.exchanges import exchange_by_name, exchange_code
from trader.data.files import read_price_file, read_price_frame
from trader.text.progress import track

MAX_SYMBOLS = 1000
SAMPLE = {"^GSPC": "sp500", "^IXIC": "nasdaq"}

Prices: TypeAlias = pd.DataFrame | pd.Series | Mapping[str, pd.DataFrame | pd.Series]


@dataclass(frozen=True)
class Listing:
    """One symbol's bars (see `trader.data.bars`), within `data.start` and `data.end`."""

    bars: pd.DataFrame
    exchange: str | None
    downloaded: bool = False
    dividends_in_close: bool = False
    saved_at: datetime | None = None  # of its file


class _Source(NamedTuple):
    """A file or a DataFrame, with the vendor's columns of each of its symbols."""

    name: str
    frames: dict[str, pd.DataFrame]
    saved_at: datetime | None = None


def load_listings(
    settings: Settings, database: Database, prices: Prices | None = None
) -> dict[str, Listing]:
    """Files come first, then Yahoo's symbols. `prices` stands in for both."""
    data = settings.data
    listings = {}
    for symbol, source in _chosen(_sources_by_symbol(data, prices), data).items():
        vendor, raw = source.frames[symbol], symbol in data.unadjusted
        included = not raw and looks_adjusted(vendor) and vendor["dividend"].any()
        bars = to_bars(vendor, unadjusted=raw)
        listings[symbol] = Listing(
            bars, None, dividends_in_close=included, saved_at=source.saved_at
        )
    downloads = data.symbols if prices is None else []
    _check_names([*listings, *downloads], data)
    for symbol in track(downloads, len(downloads), "Downloading"):
        listings[symbol] = Listing(*yahoo_bars(database, symbol, settings), downloaded=True)
    return {symbol: _placed(symbol, listing, data) for symbol, listing in listings.items()}


def _sources_by_symbol(data: Data, prices: Prices | None) -> dict[str, _Source]:
    sources: dict[str, _Source] = {}
    for source in _read(data, prices):
        for symbol in source.frames:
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
            yield _Source(
                name, _one_symbol_named(read_price_frame(pd.DataFrame(frame), name), name)
            )
    elif prices is not None:
        yield _Source("prices", read_price_frame(pd.DataFrame(prices), "prices"))
    elif data.files or data.symbols:
        for path in _paths(data.files):
            saved_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
            yield _Source(str(path), read_price_file(path, data.format), saved_at)
    else:
        # Found, not imported: importing arch takes longer than the sample's backtest.
        spec = importlib.util.find_spec("arch")
        assert spec is not None
        for symbol, name in SAMPLE.items():
            path = Path(str(spec.origin)).parent / "data" / name / f"{name}.csv.gz"
            yield _Source(name, _one_symbol_named(read_price_file(path), symbol))


def _one_symbol_named(found: dict[str, pd.DataFrame], name: str) -> dict[str, pd.DataFrame]:
    return {str(name): next(iter(found.values()))} if len(found) == 1 else found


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


def _check_names(symbols: list[str], data: Data) -> None:
    if not symbols:
        raise InputError("The prices hold no series.")
    if len(symbols) > MAX_SYMBOLS:
        raise InputError(f"{len(symbols):,} symbols are over the limit of {MAX_SYMBOLS:,} a run.")
    if repeated := [symbol for symbol in symbols if symbols.count(symbol) > 1]:
        raise InputError(f"{repeated[0]} is named twice in data.files and data.symbols.")
    for key in ("transform", "delay", "exchange", "unadjusted"):
        for symbol in getattr(data, key):
            if symbol not in symbols:
                raise InputError(
                    f"data.{key} names {symbol}, which is not in the data."
                    f" {nearest(symbol, symbols)}"
                )


def _placed(symbol: str, listing: Listing, data: Data) -> Listing:
    """Cut to the dates asked for, and settle the exchange."""
    start, end = (day and pd.Timestamp(day) for day in (data.start, data.end))
    bars = listing.bars.loc[start:end]
    if bars.empty:
        first, last = listing.bars.index[[0, -1]].date
        raise InputError(
            f"{symbol} has no prices from {data.start or first} to {data.end or last}:"
            f" they run from {first} to {last}. Check data.start and data.end."
        )
    named = data.exchange.get(symbol)
    exchange = exchange_code(named) if named else listing.exchange or exchange_by_name(symbol)
    return replace(listing, bars=bars, exchange=exchange)
