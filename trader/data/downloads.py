"""Yahoo's prices, by way of the screen and the database.

Backtests share one store of Yahoo's bars as first seen. A bar enters it only when it is settled and
no suspect comes before it, so a vendor's correction is picked up by the next download.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta

import pandas as pd

from storage import bars as stored_bars
from storage.bars import StoredSeries
from storage.database import Database
from trader.config.settings import Settings
from trader.core import clock
from trader.core.errors import FeedError
from trader.data import first_seen, yahoo
from trader.data.exchanges import exchange_code, last_finished_day, sessions
from trader.data.listing import Listing
from trader.data.screen import Finding, screen, screen_again

# Enough stored bars to tell a rescaled history from a revised one, and to judge a move by.
OVERLAP = timedelta(days=45)
# For this long, a bar that only the strict standard doubts may still be corrected.
CORRECTED_WITHIN = timedelta(days=30)
# Yahoo replaces these kinds' latest bar the next day: a future's last trade by its settlement.
_REWRITTEN = ("FUTURE", "CURRENCY")


@dataclass(frozen=True)
class YahooFeed:
    """One symbol's bars from Yahoo."""

    database: Database
    symbol: str
    settings: Settings
    is_price: bool

    def history(self) -> Listing:
        """All settled bars as first seen, for a backtest. Only what is missing is fetched."""
        series = self._series()
        if self.settings.data.offline or (series and self._up_to_date(series)):
            return self._stored(series)
        download = self._download(series.last_date - OVERLAP if series else None, series)
        return self._kept(download, series)

    def live(self, since: date | None) -> Listing:
        """The finished bars as Yahoo gives them now, for an account, which has its own store.

        A future's or a currency's last bar is provisional, but is all that a trader knows.
        """
        series = self._series()
        if self.settings.data.offline:
            return self._stored(series)
        download = self._download(since, series)
        # Backtests get these bars too, if they can be joined to a whole history.
        if series or since is None:
            with suppress(FeedError):
                self._kept(download, series)
        return self._screened(download, self._last_finished(download.exchange, download.settle))

    def _series(self) -> StoredSeries | None:
        with self.database.read() as transaction:
            return stored_bars.find_series(transaction, self.symbol, None)

    def _stored(self, series: StoredSeries | None) -> Listing:
        if series is None:
            raise FeedError(f"{self.symbol} is not stored yet, and data.offline is set.")
        with self.database.read() as transaction:
            listing = self._screened_again(stored_bars.read_bars(transaction, series.id))
        return replace(
            listing, exchange=series.exchange, is_index=series.kind == "INDEX", downloaded=True
        )

    def _download(self, start: date | None, series: StoredSeries | None) -> yahoo.Download:
        try:
            return yahoo.download(self.symbol, start)
        except FeedError as error:
            if series is None:
                raise
            raise FeedError(
                f"{error} {self.symbol} is stored up to {series.last_date};"
                " to stop there, add --set data.offline=true."
            ) from error

    def _screened(self, download: yahoo.Download, last_day: date) -> Listing:
        vendor = download.bars.loc[: pd.Timestamp(last_day)]
        if vendor.empty:
            raise FeedError(f"Yahoo has no finished trading day for {self.symbol} yet.")
        declared = self.settings.data.declare.get(self.symbol)
        screened = screen(self.symbol, vendor, declared, is_price=self.is_price, unadjusted=True)
        return replace(
            screened,
            exchange=download.exchange,
            is_index=download.kind == "INDEX",
            downloaded=True,
            settle=download.settle,
        )

    def _screened_again(self, bars: pd.DataFrame) -> Listing:
        declared = self.settings.data.declare.get(self.symbol)
        return screen_again(self.symbol, bars, declared, is_price=self.is_price)

    def _kept(self, download: yahoo.Download, series: StoredSeries | None) -> Listing:
        """Join a download to the stored bars, store what is sound, and return the whole."""
        last_day = self._last_settled(download.exchange, download.kind, download.settle)
        fresh = self._screened(download, last_day)
        stored_until = series.last_date if series else date.min
        with self.database.write() as transaction:
            spliced = first_seen.splice(
                transaction,
                self.symbol,
                _with_halts(fresh),
                None,
                provisional=True,
                splits=self.is_price,
            )
            whole = self._screened_again(spliced.bars)
            new = [each for each in fresh.suspects if each.first > stored_until]
            suspects = _merged(whole.suspects, new)
            until = self._sound_until(suspects, stored_until, last_day)
            if series or until >= fresh.bars.index[0].date():
                spliced.save(transaction, until, download.exchange)
                saved = stored_bars.find_series(transaction, self.symbol, None)
                assert saved is not None
                stored_bars.set_kind(transaction, saved.id, download.kind)
        repairs = _merged(whole.repairs, fresh.repairs)
        return replace(
            fresh, bars=whole.bars, halts=whole.halts, repairs=repairs, suspects=suspects
        )

    def _sound_until(self, suspects: list[Finding], stored_until: date, last_day: date) -> date:
        """The day before the first new suspect, or else `last_day`.

        One before `data.start` must not keep all later bars out. It is stored, and is refused
        whenever a run reads it.
        """
        for suspect in suspects:
            recent = suspect.first > last_day - CORRECTED_WITHIN
            used = suspect.first >= (self.settings.data.start or date.min)
            if suspect.first > stored_until and (recent or (used and not suspect.strict_only)):
                return suspect.first - timedelta(1)
        return last_day

    def _up_to_date(self, series: StoredSeries) -> bool:
        end = self.settings.data.end or date.max
        if series.last_date >= end:
            return True
        end = min(end, self._last_settled(series.exchange, series.kind, timedelta(0)))
        first_missing = series.last_date + timedelta(1)
        if first_missing > end:
            return True
        return series.exchange is not None and sessions(series.exchange, first_missing, end).empty

    def _last_finished(self, exchange: str | None, settle: timedelta) -> date:
        if named := self.settings.data.exchange.get(self.symbol):
            exchange = exchange_code(named)
        wait = max(settle, timedelta(minutes=self.settings.paper.settle_minutes))
        return last_finished_day(exchange, clock.now() - wait)

    def _last_settled(self, exchange: str | None, kind: str | None, settle: timedelta) -> date:
        return self._last_finished(exchange, settle) - timedelta(kind in _REWRITTEN)


def _with_halts(listing: Listing) -> pd.DataFrame:
    """The bars, with each halted day put back as a flat one, so that the store remembers it."""
    bars = listing.bars
    if listing.halts.empty:
        return bars
    flat = bars.reindex(listing.halts, method="ffill").dropna(subset="close")
    prices = dict.fromkeys(("open", "high", "low"), flat["close"])
    return pd.concat([bars, flat.assign(**prices, distribution=0.0, volume=0.0)]).sort_index()


def _merged(first: list[Finding], second: list[Finding]) -> list[Finding]:
    """Findings of two passes over the same bars, each once, oldest first."""
    found = {(each.last, each.problem): each for each in (*first, *second)}
    return sorted(found.values(), key=lambda each: each.first)
