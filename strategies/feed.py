"""The backtrader data feed."""

import math
from collections.abc import Iterator

import backtrader as bt
import numpy as np

from strategies.records import Floats, Market, Session


class SessionFeed(bt.feed.DataBase):  # type: ignore[misc]
    """One bar a trading day, which carries every instrument and shows nothing later.

    A feed an instrument would cost as much for each as this does for all, and would leave
    backtrader to pair up bars that are already aligned.
    """

    today: Session

    def __init__(self, market: Market) -> None:
        self.market = market
        self._sessions = _sessions(market)
        self._lead = len(market.returns) - len(market.dates)
        self._row = -1

    def __len__(self) -> int:
        return self._row + 1

    def recent_returns(self, days: int) -> Floats:
        """Up to `days` rows of returns, ending today."""
        end = self._lead + self._row + 1
        return self.market.returns[max(0, end - days) : end]

    def preload(self) -> None:
        self._stamps = [*(float(day.toordinal()) for day in self.market.dates), math.inf]

    def advance(self, *_: object, **__: object) -> None:
        self._row += 1
        self.today = next(self._sessions)

    def advance_peek(self) -> float:
        return self._stamps[self._row + 1]


def _sessions(market: Market) -> Iterator[Session]:
    columns = (
        market.open,
        market.close,
        market.distribution,
        market.closed,
        market.suspended,
        market.forecast,
    )
    return map(Session, market.dates, *(map(np.ndarray.tolist, column) for column in columns))
