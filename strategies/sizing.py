"""From signals to orders."""

import math

from strategies.feed import SessionFeed
from strategies.records import Book
from strategies.rules import Positions

# Rounding alone must not send an order.
TOLERANCE = 1e-9


class Sizer:
    """Decides which positions to resize, and to how many shares, from today's close and equity."""

    def __init__(self, positions: Positions, allocation: list[float], feed: SessionFeed) -> None:
        self._positions = positions
        self._allocation = allocation
        self._feed = feed
        self._cap = positions.gross_cap
        self._drift = positions.allowed_drift
        # Under these rules one position's size depends on the others.
        self._linked = bool(positions.neutral or positions.volatility)

    def orders(self, book: Book, equity: float, signals: list[int]) -> dict[int, float]:
        """The shares to hold, for each instrument that needs an order."""
        changed = signals != book.signals
        if not changed and self._cap is None and self._drift is None:
            return {}
        wanted = [
            weight * equity / mark
            for weight, mark in zip(self._weights(signals), book.marks, strict=True)
        ]
        expected = [
            held if pending is None else pending
            for held, pending in zip(book.shares, book.pending, strict=True)
        ]
        orders = {
            instrument: shares
            for instrument, shares in enumerate(wanted)
            if signals[instrument] != book.signals[instrument]
            or self._drifted(expected[instrument], shares)
        }
        if (orders and self._linked) or self._over_cap(book, equity, expected, orders):
            return {
                instrument: shares
                for instrument, shares in enumerate(wanted)
                if not math.isclose(shares, expected[instrument], rel_tol=TOLERANCE)
            }
        return orders

    def _weights(self, signals: list[int]) -> list[float]:
        """Signed fractions of equity."""
        if self._positions.neutral:
            weights = [signal / (2 * signals.count(signal)) for signal in signals]
        else:
            weights = [
                signal * share for signal, share in zip(signals, self._allocation, strict=True)
            ]
        if not any(signals):
            return weights
        scale = 1.0
        if self._positions.volatility:
            volatility = self._volatility(weights)
            scale = self._positions.volatility / volatility if volatility > 0 else math.inf
        if self._cap is not None:
            scale = min(scale, self._cap / math.fsum(map(abs, weights)))
        return [weight * scale for weight in weights]

    def _volatility(self, weights: list[float]) -> float:
        """What these weights would have given, a year, over the latest days."""
        recent = self._feed.recent_returns(self._positions.volatility_window)
        daily = (recent * weights).sum(axis=1).std(ddof=1)
        return float(daily * math.sqrt(self._feed.market.periods_per_year))

    def _drifted(self, held: float, wanted: float) -> bool:
        if self._drift is None:
            return False
        return abs(held - wanted) > (self._drift + TOLERANCE) * abs(wanted)

    def _over_cap(
        self, book: Book, equity: float, expected: list[float], orders: dict[int, float]
    ) -> bool:
        if self._cap is None:
            return False
        gross = math.fsum(
            abs(orders.get(instrument, shares)) * book.marks[instrument]
            for instrument, shares in enumerate(expected)
        )
        return gross > self._cap * equity * (1 + TOLERANCE)
