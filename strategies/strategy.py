"""The one strategy, and the one way to run it."""

import copy

import backtrader as bt

from strategies.broker import BookBroker
from strategies.feed import SessionFeed
from strategies.records import Book, Ledger, Market
from strategies.rules import Costs, Fill, Positions
from strategies.signals import SignalRule
from strategies.sizing import Sizer


class SignStrategy(bt.Strategy):  # type: ignore[misc]
    """At each close, hold the sign of each forecast."""

    broker: BookBroker

    def __init__(self, signal_rule: SignalRule, sizer: Sizer, paused: bool) -> None:
        self.history: list[list[int]] = []
        self._signal_rule = signal_rule
        self._position_sizer = sizer
        self._paused = paused
        self._feed: SessionFeed = self.data

    def next(self) -> None:
        broker, book = self.broker, self.broker.book
        if not (book.ruined or self._paused):
            signals = self._signal_rule(self._feed.today.forecast, book.signals)
            orders = self._position_sizer.orders(book, broker.getvalue(), signals)
            for instrument, shares in orders.items():
                broker.order_target(instrument, shares)
            book.signals = signals
        broker.end_day()
        self.history.append(book.signals.copy())
        if book.ruined:
            self.env.runstop()

    def _oncepost(self, _: float) -> None:
        # backtrader's own version also serves indicators, observers and analyzers. There are none
        # here, and asking takes as long as trading.
        self.next()


def simulate(
    market: Market,
    book: Book,
    *,
    fill: Fill,
    costs: Costs,
    positions: Positions,
    allocation: list[float],
    paused: bool = False,
) -> Ledger:
    """Trade `market`, starting from `book`, which is left as it is.

    `allocation` is each instrument's share of equity. A paused account is marked and sends no
    new order. Cutting a market anywhere and resuming from the ledger's book changes nothing.
    """
    feed = SessionFeed(market)
    broker = BookBroker(feed, copy.deepcopy(book), fill, costs)
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.adddata(feed)
    cerebro.setbroker(broker)
    cerebro.addstrategy(
        SignStrategy, SignalRule(positions, costs), Sizer(positions, allocation, feed), paused
    )
    (strategy,) = cerebro.run()
    return Ledger(strategy.history, broker.trades, broker.pnl, broker.book)
