"""Where a strategy gets its forecasts, and the backtrader line that shows them."""

import math
from datetime import date
from typing import Any, Protocol

import backtrader as bt

from strategies.records import Market
from strategies.rules import Rules


class Outlook(Protocol):
    """Prices and forecasts by day. What it gives for a day depends on no later bar."""

    rules: Rules
    targets: list[str]  # the symbols that are forecast
    traded: list[str]  # the instrument of each
    last_day: date  # that may be traded

    def read_loaded_bars(self) -> None:
        """Take in the feeds whole, as backtrader's indicators do under `runonce`."""

    def read_arrived_bars(self) -> None:
        """Take in the bars up to each feed's current one."""

    def find(self, day: date) -> tuple[Market, int] | None:
        """A market that holds the day, and the day's row in it. None if it has no signal."""


class StoredOutlook:
    """The forecasts of a finished walk-forward."""

    def __init__(self, market: Market, rules: Rules, targets: list[str]) -> None:
        self.rules, self.targets, self.traded = rules, targets, market.symbols
        self.market, self.last_day = market, market.dates[-1]

    def read_loaded_bars(self) -> None:
        pass

    def read_arrived_bars(self) -> None:
        pass

    def find(self, day: date) -> tuple[Market, int] | None:
        return self.market.find(day)


class ForecastLine(bt.Indicator):  # type: ignore[misc]
    """One target's forecast on each date of the indicator's feed, or NaN if there is none."""

    lines: Any = ("forecast",)
    plotinfo: Any = {"plothlines": [0.0]}  # noqa: RUF012 (backtrader's declaration)

    def __init__(self, *_feed: Any, outlook: Outlook, target: str) -> None:
        self._outlook, self._target = outlook, target
        self._column = outlook.targets.index(target)

    def plotlabel(self) -> str:
        return f"Forecast of {self._target}"

    def next(self) -> None:
        self._outlook.read_arrived_bars()
        self.lines.forecast[0] = self._forecast(self.data.datetime[0])

    def once(self, start: int, end: int) -> None:
        self._outlook.read_loaded_bars()
        for bar in range(start, end):
            self.lines.forecast.array[bar] = self._forecast(self.data.datetime.array[bar])

    def _forecast(self, stamp: float) -> float:
        if found := self._outlook.find(self.data.num2date(stamp).date()):
            market, row = found
            return float(market.forecast[row, self._column])
        return math.nan
