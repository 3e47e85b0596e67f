"""The decision at each close: stops, then signals, then sizes."""

import math

import numpy as np

from strategies.records import Book, Flags, Market
from strategies.rules import Rules
from strategies.signals import SignalRule
from strategies.sizing import Sizer
from strategies.stops import Stops


class Policy:
    """Everything that it remembers is in the Book, so a run can resume from any close."""

    def __init__(self, rules: Rules) -> None:
        self.stops = Stops(rules.positions)
        self._paused = rules.paused
        self._signal_rule = SignalRule(rules)
        self._sizer = Sizer(rules)

    def deciding_days(self, market: Market) -> Flags:
        """By day: False where `decide` is sure to change nothing, given the days before."""
        rebalances = np.array(market.rebalances)
        if self.stops.in_force:
            return np.ones_like(rebalances)
        if rebalances.all() and not self._sizer.resizes:
            return self._signal_rule.may_change(market.forecast)
        deciding: Flags = rebalances | np.isnan(market.forecast).any(axis=1)
        return deciding

    def decide(
        self, forecasts: list[float], book: Book, equity: float, market: Market, row: int
    ) -> None:
        """Set the book's signals and pending orders. A new order supersedes one that waits."""
        if book.ruined or self._paused:
            return
        if self.stops.in_force:
            reasons = self.stops.judge(book, equity, market, row)
            forecasts = [
                math.nan if reason else forecast
                for forecast, reason in zip(forecasts, reasons, strict=True)
            ]
        if market.rebalances[row]:
            signals = self._signal_rule.signals(forecasts, book, market, row)
            if signals == book.signals and not self._sizer.resizes:
                return
            orders = self._sizer.orders(signals, forecasts, book, equity, market, row)
        else:  # Between rebalancing days a position can only be closed.
            orders = {
                instrument: 0.0
                for instrument, forecast in enumerate(forecasts)
                if math.isnan(forecast) and book.signals[instrument]
            }
            signals = [0 if place in orders else each for place, each in enumerate(book.signals)]
        book.signals = signals
        for instrument, shares in orders.items():
            book.pending[instrument] = None if shares == book.shares[instrument] else shares
