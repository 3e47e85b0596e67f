"""From signals to the shares to hold."""

import math
from operator import mul

from strategies.records import Book, Market
from strategies.rules import Rules

# Rounding alone must not send an order, nor cost a whole share.
TOLERANCE = 1e-9


def whole(shares: float, split_factor: float) -> float:
    """Round towards zero, to a whole number of the shares that are quoted today."""
    return math.trunc(shares * split_factor * (1 + TOLERANCE)) / split_factor


class Sizer:
    """Decides which positions to resize, and to how many shares, from today's close and equity."""

    def __init__(self, rules: Rules) -> None:
        positions = self._positions = rules.positions
        self._allocation = rules.allocation
        self._cap = positions.gross_cap
        self._drift = positions.allowed_drift
        # Under these rules one position's size depends on the others.
        self._linked = bool(positions.neutral or positions.volatility)
        # Whether a position can need an order although no signal has changed.
        self.resizes = self._cap is not None or self._drift is not None

    def orders(
        self,
        signals: list[int],
        forecasts: list[float],
        book: Book,
        equity: float,
        market: Market,
        row: int,
    ) -> dict[int, float]:
        """The shares to hold, for each instrument that needs an order."""
        weights = self._weights(signals, forecasts, market, row)
        wanted = [weight * equity / mark for weight, mark in zip(weights, book.marks, strict=True)]
        if self._positions.whole_shares:
            wanted = list(map(whole, wanted, market.split_factor[row].tolist()))
        orders = {
            instrument: wanted[instrument]
            for instrument, last in enumerate(book.signals)
            if signals[instrument] != last
        }
        if not (self.resizes or self._linked):
            return orders
        expected = [
            held if pending is None else pending
            for held, pending in zip(book.shares, book.pending, strict=True)
        ]
        if self._drift is not None:
            allowed = self._drift + TOLERANCE
            orders |= {
                instrument: shares
                for instrument, shares in enumerate(wanted)
                if abs(expected[instrument] - shares) > allowed * abs(shares)
            }
        if (orders and self._linked) or self._over_cap(book, equity, expected, orders):
            return {
                instrument: shares
                for instrument, shares in enumerate(wanted)
                if not math.isclose(shares, expected[instrument], rel_tol=TOLERANCE)
            }
        return orders

    def _weights(
        self, signals: list[int], forecasts: list[float], market: Market, row: int
    ) -> list[float]:
        """Signed fractions of equity."""
        positions = self._positions
        sizes: list[int] | list[float] = signals
        if positions.sizing == "forecast":
            sizes = list(map(mul, signals, self._strengths(forecasts, market, row)))
        if positions.neutral:
            longs = sum(size for size in sizes if size > 0)
            shorts = -sum(size for size in sizes if size < 0)
            weights = [size and size / (2 * (longs if size > 0 else shorts)) for size in sizes]
        else:
            weights = list(map(mul, sizes, self._allocation))
        if self._cap is None or not any(weights):  # A volatility target always has a cap.
            return weights
        scale = 1.0
        if positions.volatility:
            recent = market.recent(market.returns, row, positions.volatility_window)
            daily = (recent * weights).sum(axis=1).std(ddof=1)
            volatility = float(daily * math.sqrt(market.periods_per_year))
            scale = positions.volatility / volatility if volatility > 0 else math.inf
        scale = min(scale, self._cap / math.fsum(map(abs, weights)))
        return [weight * scale for weight in weights]

    def _strengths(self, forecasts: list[float], market: Market, row: int) -> list[float]:
        """The part of a full position, from 0 to 1, that each forecast earns given its risk."""
        positions = self._positions
        daily = market.recent(market.changes, row, positions.volatility_window).std(axis=0, ddof=1)
        risks = daily * math.sqrt(positions.period_days(market.periods_per_year))
        return [
            abs(forecast) / full if abs(forecast) < full else 1.0
            for forecast, full in zip(
                forecasts, (risks * positions.full_size_at).tolist(), strict=True
            )
        ]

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
