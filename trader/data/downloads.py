"""Yahoo's prices, by way of the database."""

from datetime import date, timedelta

import pandas as pd

from storage import bars as stored_bars
from storage.bars import StoredSeries
from storage.database import Database
from trader.config.settings import Settings
from trader.core import clock
from trader.core.errors import FeedError
from trader.data import first_seen
from trader.data.bars import to_bars
from trader.data.exchanges import exchange_code, last_finished_day, sessions

# Enough stored bars to tell a rescaled history from a revised one.
OVERLAP = timedelta(days=30)


def yahoo_bars(
    database: Database, symbol: str, settings: Settings
) -> tuple[pd.DataFrame, str | None]:
    """All finished bars of a symbol, and its exchange. Only what is missing is fetched."""
    with database.read() as transaction:
        series = stored_bars.find_series(transaction, symbol, None)
    if series and (settings.data.offline or _up_to_date(symbol, series, settings)):
        with database.read() as transaction:
            return stored_bars.read_bars(transaction, series.id), series.exchange
    if settings.data.offline:
        raise FeedError(f"{symbol} is not stored yet, and data.offline is set.")

    from trader.data import yahoo

    try:
        fetched = yahoo.download(symbol, series.last_date - OVERLAP if series else None)
    except FeedError as error:
        if series is None:
            raise
        raise FeedError(
            f"{error} {symbol} is stored up to {series.last_date};"
            " to stop there, add --set data.offline=true."
        ) from error
    finished = fetched.bars.loc[: pd.Timestamp(_last_finished(symbol, fetched.exchange, settings))]
    if finished.empty:
        raise FeedError(f"Yahoo has no finished trading day for {symbol} yet.")
    bars = to_bars(finished, unadjusted=True)
    with database.write() as transaction:
        return first_seen.keep(transaction, symbol, bars, None, fetched.exchange), fetched.exchange


def _up_to_date(symbol: str, series: StoredSeries, settings: Settings) -> bool:
    end = settings.data.end or date.max
    if series.last_date >= end:
        return True
    end = min(end, _last_finished(symbol, series.exchange, settings))
    first_missing = series.last_date + timedelta(1)
    if first_missing > end:
        return True
    return series.exchange is not None and sessions(series.exchange, first_missing, end).empty


def _last_finished(symbol: str, exchange: str | None, settings: Settings) -> date:
    if symbol in settings.data.exchange:
        exchange = exchange_code(settings.data.exchange[symbol])
    settled = clock.now() - timedelta(minutes=settings.paper.settle_minutes)
    return last_finished_day(exchange, settled)
