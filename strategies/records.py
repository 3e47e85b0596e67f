"""What goes into a simulation and what comes out. Lists have one entry an instrument."""

from dataclasses import dataclass
from datetime import date
from operator import mul
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Market:
    """Consecutive trading days. Arrays are (days, instruments), on one share basis."""

    dates: list[date]
    symbols: list[str]
    open: Floats  # NaN where the open is no real price
    close: Floats  # the last known close
    distribution: Floats  # cash a share, on the ex-date
    closed: NDArray[np.bool_]  # no bar that day
    suspended: NDArray[np.bool_]  # no bar for so long that positions are closed
    forecast: Floats  # made at that day's close; NaN means flat
    returns: Floats  # ends on the last day, and may begin before the first
    periods_per_year: int


class Session(NamedTuple):
    """One day of a Market."""

    date: date
    open: list[float]
    close: list[float]
    distribution: list[float]
    closed: list[bool]
    suspended: list[bool]
    forecast: list[float]


@dataclass
class Book:
    """All that carries from one close to the next."""

    cash: float
    shares: list[float]
    marks: list[float]  # the last closes
    signals: list[int]
    pending: list[float | None]  # the shares that an open order will leave us holding
    day: date | None = None
    ruined: bool = False

    @classmethod
    def opened(cls, cash: float, instruments: int) -> Self:
        zeros = [0.0] * instruments
        return cls(cash, zeros, zeros.copy(), [0] * instruments, [None] * instruments)

    @property
    def equity(self) -> float:
        return self.cash + float(sum(map(mul, self.shares, self.marks)))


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


@dataclass(frozen=True)
class Ledger:
    """The outcome. It is shorter than the market if the account was ruined."""

    signals: list[list[int]]
    trades: list[Trade]
    pnl: list[DailyPnl]
    book: Book
