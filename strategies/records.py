"""What goes into a simulation and what comes out. Lists have one entry per instrument."""

from bisect import bisect_left
from dataclasses import dataclass, field
from datetime import date
from operator import mul
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Market:
    """Consecutive trading days. Arrays are (days, instruments), on one share basis."""

    dates: list[date]
    symbols: list[str]
    open: Floats  # NaN where nobody could have traded at the open
    close: Floats  # the last known close
    fill_price: Floats  # of an order that fills that day; NaN on a day with no bar
    fills_at_close: Flags  # it is already known that the day's order will fill at the next close
    suspended: Flags  # no bar for so long that positions are closed
    distribution: Floats  # cash per share, on the ex-date
    split_factor: Floats  # the real shares that one share on this basis stands for
    forecast: Floats  # made at that day's close, of the time until the next rebalancing; NaN: flat
    rebalances: list[bool]  # by day
    cash_return: list[float]  # by day: what cash earned since the previous close
    # These two end on the last day, and may begin before the first.
    returns: Floats  # total returns of the instruments
    changes: Floats  # of the series that are forecast, in the forecasts' units
    periods_per_year: int
    corrections: dict[date, float] = field(default_factory=dict)  # cash, booked as distributions

    def find(self, day: date) -> tuple[Self, int] | None:
        """This market and the day's row, if it has the day."""
        row = bisect_left(self.dates, day)
        return (self, row) if self.dates[row : row + 1] == [day] else None

    def recent(self, series: Floats, row: int, days: int) -> Floats:
        """Up to `days` rows of `returns` or `changes`, ending on the day `row`."""
        end = len(series) - len(self.dates) + row + 1
        return series[max(0, end - days) : end]


@dataclass
class Book:
    """The state of an account at a close: all that the next day needs. It is stored as JSON."""

    cash: float
    shares: list[float]
    marks: list[float]  # the last closes
    signals: list[int]
    pending: list[float | None]  # the shares that an open order will leave us holding
    day: date | None = None
    ruined: bool = False
    # Kept only under a stop-loss.
    entry_prices: list[float] = field(default_factory=list)  # lowered by distributions since
    stopped_days: list[int] = field(default_factory=list)  # left of each cool-off
    # Kept only under a drawdown cut-off.
    peak: float = 0.0
    cut_off_days: int = 0  # left of the cool-off

    @classmethod
    def opened(cls, cash: float, instruments: int) -> Self:
        zeros = [0.0] * instruments
        return cls(cash, zeros, zeros.copy(), [0] * instruments, [None] * instruments)

    @property
    def equity(self) -> float:
        return self.cash + float(sum(map(mul, self.shares, self.marks)))

    def copy(self) -> Self:
        lists = {name: value.copy() for name, value in vars(self).items() if type(value) is list}
        fields: dict[str, Any] = vars(self) | lists
        return type(self)(**fields)

    def adjust_entry_prices(self, distributions: list[float]) -> None:
        """A stop-loss judges the total return, so the drop to an ex-date's marks is no loss."""
        self.entry_prices = [
            entry * mark / (mark + paid)
            for entry, mark, paid in zip(self.entry_prices, self.marks, distributions, strict=False)
        ]

    def hold(self, instrument: int, shares: float, price: float) -> None:
        """Record that a fill at `price` leaves `shares` held."""
        if self.entry_prices and shares * self.shares[instrument] <= 0:
            self.entry_prices[instrument] = price
        self.shares[instrument] = shares


class Trade(NamedTuple):
    date: date
    symbol: str
    quantity: float  # signed
    price: float
    fee: float
    fill: str  # the rule that gave the price: a Fill, "last-close" or "ruin"


class DailyPnl(NamedTuple):
    """The account after a day's last fill. Flows are those booked on that date."""

    date: date
    equity: float
    cash: float
    fees: float
    borrow: float  # paid
    interest: float  # received, or negative
    distributions: float  # received, or negative


class Stop(NamedTuple):
    """A close at which a stop-loss, or the drawdown cut-off (with no symbol), was triggered."""

    date: date
    symbol: str | None
    text: str


@dataclass(frozen=True)
class Ledger:
    """The outcome. It is shorter than the market if the account was ruined."""

    signals: list[list[int]]
    trades: list[Trade]
    pnl: list[DailyPnl]
    book: Book
    books: list[Book]  # after each day, if they were asked for
    stops: list[Stop]
    cooling_off: dict[date, list[str | None]]  # why a stop keeps each instrument flat that day
