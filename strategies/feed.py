"""The backtrader data feeds of a finished Market."""

import math
from datetime import date

import backtrader as bt
import numpy as np
import pandas as pd

from strategies.records import Floats


def price_feed(dates: list[date], opens: Floats, closes: Floats) -> bt.feed.DataBase:
    """A stock feed. Runs keep no highs, lows or volumes, so a bar spans its open and close."""
    opens = np.where(np.isnan(opens), closes, opens)
    columns = [opens, np.maximum(opens, closes), np.minimum(opens, closes), closes, 0.0, 0.0]
    bars = pd.DataFrame(dict(enumerate(columns)), pd.DatetimeIndex(dates))
    return bt.feeds.PandasDirectData(dataname=bars)


class CalendarFeed(bt.feed.DataBase):  # type: ignore[misc]
    """Only dates: the clock of a run in which nothing reads a price from a line.

    It must be preloaded. It skips the per-bar work of a stock feed, which costs more than trading.
    """

    linesoverride = True
    lines = ("datetime",)

    def __init__(self, dates: list[date]) -> None:
        self._stamps = [*map(float, map(date.toordinal, dates)), math.inf]
        self._line = self.line

    def __len__(self) -> int:
        bars: int = self._line.lencount
        return bars

    def preload(self) -> None:
        self._line.array.extend(self._stamps[:-1])

    def advance(self, size: int = 1, datamaster: object = None, ticks: bool = True) -> None:
        self._line.advance(size)

    def advance_peek(self) -> float:
        stamp: float = self._stamps[self._line.lencount]
        return stamp
