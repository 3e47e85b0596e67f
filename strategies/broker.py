"""The broker: fills, charges and the daily mark."""

import math
from operator import mul

import backtrader as bt

from strategies.feed import SessionFeed
from strategies.records import Book, DailyPnl, Session, Trade
from strategies.rules import DAYS_A_YEAR, Costs, Fill


class BookBroker(bt.BrokerBase):  # type: ignore[misc]
    """A broker whose whole state is one Book, so it can stop after any day and resume.

    A day runs: accruals, distributions, pending fills, mark, the strategy, same-close fills.
    backtrader's own broker books same-close fills a day late, never fills on the last bar and
    drops orders that a gap makes dearer than the cash. This one fills every order.
    """

    def __init__(self, feed: SessionFeed, book: Book, fill: Fill, costs: Costs) -> None:
        super().__init__()
        self.book = book
        self.trades: list[Trade] = []
        self.pnl: list[DailyPnl] = []
        self._feed = feed
        self._symbols = feed.market.symbols
        self._fill = fill
        self._costs = costs
        self._proportional = costs.proportional
        self._accrues = bool(costs.borrow_rate or costs.cash_rate)
        self._equity = self.startingcash = book.equity
        self._fees = self._borrow = self._interest = self._distributions = 0.0

    def getcash(self) -> float:
        return self.book.cash

    def getvalue(self, datas: object = None) -> float:
        """Cash plus holdings at the latest close."""
        return self._equity

    def get_notification(self) -> None:
        """No order is ever refused, so there is nothing to tell the strategy."""

    def next(self) -> None:
        """Take the account from the previous close to today's, before the strategy runs."""
        today = self._feed.today
        self._fees = 0.0
        self._accrue(today)
        self._fill_pending(today)
        self.book.marks = today.close
        self.book.day = today.date
        self._mark(today)

    def order_target(self, instrument: int, shares: float) -> None:
        """Order whatever leaves `shares` held. This supersedes an order that still waits."""
        held = self.book.shares[instrument]
        self.book.pending[instrument] = None if shares == held else shares

    def end_day(self) -> None:
        """Fill same-close orders and write the day's row."""
        today = self._feed.today
        if self._fill == "same-close" and not self.book.ruined:
            self._fill_pending(today)
            self._mark(today)
        flows = (self._fees, self._borrow, self._interest, self._distributions)
        self.pnl.append(DailyPnl(today.date, self._equity, self.book.cash, *flows))

    def _accrue(self, today: Session) -> None:
        book = self.book
        self._distributions = float(sum(map(mul, book.shares, today.distribution)))
        if self._accrues and book.day:
            years = (today.date - book.day).days / DAYS_A_YEAR
            shorted = -sum(value for value in map(mul, book.shares, book.marks) if value < 0)
            self._borrow = shorted * self._costs.borrow_rate * years
            self._interest = (book.cash - shorted) * self._costs.cash_rate * years
        book.cash += self._interest - self._borrow + self._distributions

    def _fill_pending(self, today: Session) -> None:
        for instrument, shares in enumerate(self.book.pending):
            if shares is None:
                continue
            price, fill = today.close[instrument], self._fill
            if today.closed[instrument]:
                if shares == 0 and today.suspended[instrument]:
                    self._trade(today, instrument, shares, price, "last-close")
                continue
            if fill == "next-open":
                if math.isnan(today.open[instrument]):
                    fill = "next-close"
                else:
                    price = today.open[instrument]
            self._trade(today, instrument, shares, price, fill)

    def _mark(self, today: Session) -> None:
        book = self.book
        self._equity = book.equity
        if self._equity > 0:
            return
        for instrument, shares in enumerate(book.shares):
            book.pending[instrument] = None
            book.signals[instrument] = 0
            if shares:
                self._trade(today, instrument, 0.0, today.close[instrument], "ruin")
        book.ruined = True
        self._equity = book.equity

    def _trade(
        self, today: Session, instrument: int, shares: float, price: float, fill: str
    ) -> None:
        book = self.book
        quantity = shares - book.shares[instrument]
        fee = abs(quantity) * price * self._proportional + self._costs.per_order
        book.cash -= quantity * price + fee
        book.shares[instrument] = shares
        book.pending[instrument] = None
        self._fees += fee
        self.trades.append(Trade(today.date, self._symbols[instrument], quantity, price, fee, fill))
