# mypy: ignore-errors
"""Adapts the loader and the broker, until they screen bars and book corrections."""

from dataclasses import dataclass, replace

from trader.data import sources
from trader.engine import trading

refusal = ValueError


@dataclass(frozen=True)
class _Listing(sources.Listing):
    suspects: tuple = ()
    quoted: None = None


def screened_listings(settings, database, live_from, since):
    if hasattr(sources, "screened_listings"):
        return sources.screened_listings(settings, database, live_from=live_from, since=since)
    found = sources.load_listings(settings, database)
    return {symbol: _Listing(**vars(each)) for symbol, each in found.items()}


def trade(settings, panel, start, forecasts, book, paused, corrections):
    if cash := corrections.get(panel.dates[start].date()):
        book = replace(book, cash=book.cash + cash)
    return trading.trade(settings, panel, start, forecasts, book, paused=paused)
