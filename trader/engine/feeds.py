"""The walk-forward on a user's backtrader feeds."""

from datetime import date, timedelta
from typing import Any

import backtrader as bt
import numpy as np

from storage.database import Database, DatabaseSource
from strategies.records import Market
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.engine.executors import Workers
from trader.engine.live import LiveForecasts
from trader.engine.market import market_of, rules_of

_LINES = ("open", "high", "low", "close", "volume")


class FeedOutlook:
    """Forecasts from a Cerebro's feeds, which stand in for the config's files and symbols."""

    def __init__(self, settings: Settings, cerebro: bt.Cerebro, db: DatabaseSource, jobs: int):
        self._feeds = _named_feeds(settings, cerebro)
        self._database = Database(db)
        self._live = LiveForecasts(settings, list(self._feeds), self._database, Workers(jobs))
        settings = self.settings = self._live.settings
        self.rules = rules_of(settings)
        self.targets, self.traded = settings.trading.targets, settings.traded
        holdout = settings.trading.holdout
        ends = (settings.data.end, holdout and holdout - timedelta(1), date.max)
        self.last_day = min(filter(None, ends))
        self._read = dict.fromkeys(self._feeds, 0)  # the count of each feed's bars taken in
        self._days: dict[date, tuple[Market, int]] = {}

    def __getstate__(self) -> dict[str, Any]:
        """`optstrategy` can send a finished strategy to another process, but not a database."""
        return vars(self) | {"_database": None, "_live": None}

    def read_loaded_bars(self) -> None:
        self._read_up_to({symbol: feed.buflen() for symbol, feed in self._feeds.items()})

    def read_arrived_bars(self) -> None:
        self._read_up_to({symbol: len(feed) for symbol, feed in self._feeds.items()})

    def find(self, day: date) -> tuple[Market, int] | None:
        return self._days.get(day)

    def _read_up_to(self, counts: dict[str, int]) -> None:
        new = {symbol: count for symbol, count in counts.items() if count > self._read[symbol]}
        for symbol, count in new.items():
            feed = self._feeds[symbol]
            # Under `exactbars` a feed has already forgotten its older bars.
            for bar in range(max(self._read[symbol], count - feed.buflen()), count):
                self._add(symbol, feed, bar + 1 - len(feed))
        if new:
            self._read |= new
            with self._database:
                self._live.forecast()
            self._note_new_days()

    def _add(self, symbol: str, feed: Any, ago: int) -> None:
        if (day := feed.datetime.date(ago)) <= self.last_day:
            self._live.add(symbol, day, **{name: getattr(feed.lines, name)[ago] for name in _LINES})

    def _note_new_days(self) -> None:
        """Days count from the first forecast. The latest one known may have been made again."""
        panel, values = self._live.panel, self._live.values
        made = np.flatnonzero(~np.isnan(values).all(axis=1))
        if panel is None or not len(made):
            return
        first = int(made[0])
        start = first + max(0, len(self._days) - 1)
        market = market_of(self.settings, panel, start, values[start:], opens_run=start == first)
        self._days |= {day: (market, row) for row, day in enumerate(market.dates)}


def _named_feeds(settings: Settings, cerebro: bt.Cerebro) -> dict[str, Any]:
    feeds = dict(cerebro.datasbyname)
    if len(feeds) < len(cerebro.datas) or not all(feeds):
        raise InputError(
            'Each feed needs its symbol as a name of its own: cerebro.adddata(feed, name="SPY").'
        )
    if missing := [symbol for symbol in settings.data.only if symbol not in feeds]:
        raise InputError(f"data.only names {missing[0]}, and no feed has that name.")
    feeds = {symbol: feeds[symbol] for symbol in settings.data.only} or feeds
    for symbol, feed in feeds.items():
        if feed._timeframe < bt.TimeFrame.Days or feed.replaying:  # after any resampling
            raise InputError(
                f"The feed {symbol} moves within a day, and models need finished bars of a day or"
                " longer. Add it with cerebro.resampledata(feed, timeframe=bt.TimeFrame.Days)."
            )
    if settings.data.frequency != "as-given":
        raise InputError(
            "data.frequency does not apply to backtrader's feeds. Remove it, and add the feeds"
            " with cerebro.resampledata."
        )
    return feeds
