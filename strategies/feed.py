"""The backtrader data feed."""

from array import array

import backtrader as bt

from strategies.records import Floats, Market, Session


class SessionFeed(bt.feed.DataBase):  # type: ignore[misc]
    """One bar a trading day, which carries every instrument and shows nothing later.

    A feed an instrument would cost as much for each as this does for all, and would leave
    backtrader to pair up bars that are already aligned.
    """

    def __init__(self, market: Market) -> None:
        self.market = market
        columns = (
            market.open,
            market.close,
            market.distribution,
            market.closed,
            market.suspended,
            market.forecast,
        )
        self._sessions = list(map(Session, market.dates, *(column.tolist() for column in columns)))
        self._lead = len(market.returns) - len(market.dates)
        self._row = -1

    @property
    def today(self) -> Session:
        return self._sessions[self._row]

    def recent_returns(self, days: int) -> Floats:
        """Up to `days` rows of returns, ending today."""
        end = self._lead + self._row + 1
        return self.market.returns[max(0, end - days) : end]

    def preload(self) -> None:
        self.lines.datetime.array = array("d", [day.date.toordinal() for day in self._sessions])

    def advance(self, *_: object, **__: object) -> None:
        self._row += 1
        self.lines.advance()

    def advance_peek(self) -> float:
        stamps = self.lines.datetime.array
        return stamps[self._row + 1] if self._row + 1 < len(stamps) else float("inf")
