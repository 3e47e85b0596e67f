"""The money: accruals, distributions, fills and the daily mark."""

from collections.abc import Callable
from math import isnan
from operator import mul

import numpy as np

from strategies.records import Book, DailyPnl, Market, Trade
from strategies.rules import DAYS_A_YEAR, Rules

# Leverage that compounds past this would soon overflow, here or in a figure's squares.
MAX_EQUITY = 1e100


class Bookkeeper:
    """Takes a Book through a Market, and records each trade and each day's profit and loss.

    A day runs: accruals, distributions, pending fills, the mark, the signal, same-close fills.
    No order is refused, so cash can go negative after a gap.
    """

    def __init__(self, market: Market, book: Book, rules: Rules) -> None:
        self.market = market
        self.book = book
        self.row = -1  # the latest day opened
        self.is_open = False
        self.equity = book.equity
        self.trades: list[Trade] = []
        self.pnl: list[DailyPnl] = []
        # A further charge on an instrument, a quantity and a price.
        self.surcharge: Callable[[int, float, float], float] | None = None
        self._fill = rules.fill
        costs = self._costs = rules.costs
        self._proportional = costs.proportional
        self._counts_shares = bool(costs.per_share or costs.min_commission)
        self._accrues = bool(costs.borrow_rate or costs.cash_rate)
        self._ex_dates = set(np.nonzero(market.distribution)[0].tolist())
        self._no_orders = [None] * len(market.symbols)
        self._fees = self._borrow = self._interest = self._distributions = 0.0

    def open_day(self) -> None:
        """Go from the previous close to the next day's, up to the signal."""
        book, market = self.book, self.market
        row = self.row = self.row + 1
        day, self.is_open = market.dates[row], True
        if self._accrues and book.day:
            years = (day - book.day).days / DAYS_A_YEAR
            shorted = -sum(value for value in map(mul, book.shares, book.marks) if value < 0)
            self._borrow = shorted * self._costs.borrow_rate * years
            self._interest = (book.cash - shorted) * market.cash_return[row]
        book.day, book.marks = day, market.close[row].tolist()
        self._fees, self._distributions = 0.0, market.corrections.get(day, 0.0)
        if row in self._ex_dates:
            paid = market.distribution[row].tolist()
            self._distributions += sum(map(mul, book.shares, paid))
            book.adjust_entry_prices(paid)
        book.cash += self._interest - self._borrow + self._distributions
        self._fill_and_mark()

    def close_day(self) -> None:
        """Fill same-close orders and write the day's row."""
        book = self.book
        if self._fill == "same-close" and not book.ruined:
            self._fill_and_mark()
        flows = (self._fees, self._borrow, self._interest, self._distributions)
        self.pnl.append(DailyPnl(self.market.dates[self.row], self.equity, book.cash, *flows))
        self.is_open = False

    def _fill_and_mark(self) -> None:
        book = self.book
        if book.pending != self._no_orders:
            self._fill_pending()
        self.equity = book.equity
        if 0 < self.equity < MAX_EQUITY:
            return
        if self.equity > 0:
            raise OverflowError(f"Equity passes {MAX_EQUITY:.0e} on {book.day}.")
        for instrument, shares in enumerate(book.shares):
            if shares:
                self._trade(instrument, 0.0, book.marks[instrument], "ruin")
        book.pending, book.signals = list(self._no_orders), [0] * len(book.signals)
        book.ruined = True
        self.equity = book.equity

    def _fill_pending(self) -> None:
        market, row = self.market, self.row
        prices, opens = market.fill_price[row].tolist(), market.open[row].tolist()
        for instrument, shares in enumerate(self.book.pending):
            if shares is None:
                continue
            price, fill = prices[instrument], self._fill
            if not isnan(price):
                missed_open = fill == "next-open" and price != opens[instrument]
                self._trade(instrument, shares, price, "next-close" if missed_open else fill)
            elif shares == 0 and market.suspended[row, instrument]:
                self._trade(instrument, shares, self.book.marks[instrument], "last-close")

    def _trade(self, instrument: int, shares: float, price: float, fill: str) -> None:
        book, market = self.book, self.market
        quantity = shares - book.shares[instrument]
        value = abs(quantity) * price
        if self._counts_shares:
            real_shares = abs(quantity) * market.split_factor[self.row, instrument].item()
            fee = self._costs.fee(value, real_shares)
        else:
            fee = value * self._proportional + self._costs.per_order
        if self.surcharge:
            fee += self.surcharge(instrument, quantity, price)
        book.cash -= quantity * price + fee
        book.hold(instrument, shares, price)
        book.pending[instrument] = None
        self._fees += fee
        day, symbol = market.dates[self.row], market.symbols[instrument]
        self.trades.append(Trade(day, symbol, quantity, price, fee, fill))
