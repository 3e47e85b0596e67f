"""The backtrader strategy that every backtest and account runs."""

from datetime import date
from typing import Any

import backtrader as bt

from strategies.broker import BookBroker
from strategies.desk import OrderDesk
from strategies.outlook import ForecastLine, Outlook
from strategies.policy import Policy
from strategies.records import Book, Market


class ForecastStrategy(bt.Strategy):  # type: ignore[misc]
    """At each close, trade an Outlook's forecasts by its rules.

    On any broker, it keeps a Book of its own and sends backtrader's orders. When `unobserved` is
    set, as in the engine's own runs, nothing could see an order or a line, so none is made: it
    writes its orders straight into our broker's Book.
    """

    params: Any = (("outlook", None), ("unobserved", False), ("keep_books", False))

    def __init__(self) -> None:
        outlook = self.outlook = self.create_outlook()
        self.policy = Policy(outlook.rules)
        self.daily_signals: dict[date, list[int]] = {}
        self.books: list[Book] = []
        self._keep_books = self.p.keep_books
        self._on_last_day = False
        # Our broker fills a same-close order within its day, so the strategy must act before it.
        own_broker = isinstance(self.broker, BookBroker)
        self._acts_first = own_broker and outlook.rules.fill == "same-close"
        self._keeper = self.broker.keeper if self.p.unobserved else None
        if self._keeper:
            self.book: Book = self._keeper.book
            self.policy.stops.forget_unused(self.book)
            return
        feeds = {symbol: self.getdatabyname(symbol) for symbol in outlook.traded}
        self._feeds = list(feeds.values())
        self.forecasts = {
            target: ForecastLine(feed, outlook=outlook, target=target)
            for target, feed in zip(outlook.targets, self._feeds, strict=True)
        }
        self.forecast = self.forecasts[outlook.targets[0]]
        self._desk = OrderDesk(self, feeds, outlook.rules)
        self.refusals = self._desk.refusals
        self.book = self._undecided = Book.opened(self.broker.getcash(), len(feeds))
        self._decided_on = ""

    def create_outlook(self) -> Outlook:
        outlook: Outlook = self.p.outlook
        return outlook

    def adjust(self, forecasts: dict[str, float]) -> dict[str, float]:
        """Return today's forecasts, by target, as they should be traded. NaN closes a position."""
        return forecasts

    def prenext(self) -> None:
        self.outlook.read_arrived_bars()

    def next_open(self) -> None:
        if self._acts_first:
            self.broker.open_day()
            self._trade()

    prenext_open = next_open

    def next(self) -> None:
        # After acting first, a book of the strategy's own has still to learn of the fills.
        if not (self._acts_first and self._keeper):
            self._trade()
        book = self.book
        if book.day:
            self.daily_signals[book.day] = book.signals
        if self._keep_books:
            self.books.append(book.copy())
        if self._on_last_day or (book.ruined and not any(book.shares)):
            self.env.runstop()

    def _trade(self) -> None:
        if keeper := self._keeper:
            market, row = keeper.market, keeper.row
            self.policy.decide(market.forecast[row].tolist(), self.book, keeper.equity, market, row)
            return
        day = max(feed.datetime.date(0) for feed in self._feeds)
        if any(len(feed) < feed.buflen() and feed.datetime.date(1) <= day for feed in self.datas):
            return  # A feed stamps its bar of this day with a later time.
        if found := self.outlook.find(day):
            self._trade_by_orders(*found)
        self._on_last_day = day >= self.outlook.last_day

    def _trade_by_orders(self, market: Market, row: int) -> None:
        day, targets = market.dates[row], self.outlook.targets
        forecasts = dict(zip(targets, market.forecast[row].tolist(), strict=True))
        # Live feeds deliver a day's bars one by one. A bar that comes late redoes the decision.
        inputs = repr((day, forecasts, self._desk.marks()))
        is_news = inputs != self._decided_on
        if is_news and day == self.book.day:
            self.book = self._undecided
        self._desk.read(self.book, market, row)
        if is_news:
            self._decided_on, self._undecided = inputs, self.book.copy()
            adjusted = self.adjust(forecasts)
            traded = [adjusted[target] for target in targets]
            self.policy.decide(traded, self.book, self.broker.getvalue(), market, row)
        self._desk.send(self.book, market, row)
