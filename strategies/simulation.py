"""The two ways to run a finished Market in backtrader: for its ledger, or for a user to watch."""

from itertools import compress
from typing import Any

import backtrader as bt

from strategies.broker import BookBroker
from strategies.feed import CalendarFeed, price_feed
from strategies.outlook import StoredOutlook
from strategies.policy import Policy
from strategies.records import Book, Ledger
from strategies.strategy import ForecastStrategy


def simulate(
    outlook: StoredOutlook,
    book: Book,
    strategy: type[ForecastStrategy] = ForecastStrategy,
    *,
    keep_books: bool = False,
) -> Ledger:
    """Trade the outlook's market, starting from `book`, which is left as it is.

    Cutting a market anywhere and resuming from the ledger's book changes nothing.
    """
    cerebro = _cerebro(outlook, book, stdstats=False)
    # A bar costs more in backtrader than in our books, so only days with a decision get one.
    bars = Policy(outlook.rules).deciding_days(outlook.market) | keep_books
    bars[[0, -1]] = True
    cerebro.adddata(CalendarFeed(dates=list(compress(outlook.market.dates, bars.tolist()))))
    cerebro.addstrategy(strategy, outlook=outlook, unobserved=True, keep_books=keep_books)
    (ran,) = cerebro.run()
    keeper, stops = cerebro.broker.keeper, ran.policy.stops
    decided, latest = ran.daily_signals, book.signals
    return Ledger(
        signals=[latest := decided.get(day.date, latest) for day in keeper.pnl],
        trades=keeper.trades,
        pnl=keeper.pnl,
        book=keeper.book,
        books=ran.books,
        stops=stops.triggered,
        cooling_off=stops.cooling_off,
    )


def observed_cerebro(
    outlook: StoredOutlook, cash: float, strategy: type[bt.Strategy]
) -> bt.Cerebro:
    """The same run with a feed for each instrument, and with backtrader's orders. Not yet run."""
    market = outlook.market
    cerebro = _cerebro(outlook, Book.opened(cash, len(market.symbols)))
    for symbol, opens, closes in zip(market.symbols, market.open.T, market.close.T, strict=True):
        cerebro.adddata(price_feed(market.dates, opens, closes), symbol)
    params = {"outlook": outlook} if issubclass(strategy, ForecastStrategy) else {}
    cerebro.addstrategy(strategy, **params)
    return cerebro


def _cerebro(outlook: StoredOutlook, book: Book, **options: Any) -> bt.Cerebro:
    # cheat_on_open calls the strategy before the broker, which a same-close fill needs.
    cerebro = bt.Cerebro(cheat_on_open=outlook.rules.fill == "same-close", **options)
    cerebro.broker = BookBroker(outlook.market, book, outlook.rules)
    return cerebro
