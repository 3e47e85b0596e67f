"""Prices aligned on the targets' trading days: all that a run knows of the market."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.forecaster import Floats
from storage.panels import StoredPanel

# After this many trading days without a bar, a series is no longer fit to trade on.
STALE_AFTER = 10

_ARRAYS = ("bar_date", "age", "open", "close", "distribution", "change", "split_factor")


@dataclass(frozen=True)
class Panel:
    """Arrays are (days, symbols). A row holds only what was known by that day's cut-off."""

    dates: pd.DatetimeIndex
    symbols: list[str]
    periods_per_year: int
    bar_date: NDArray[np.datetime64]  # of the latest bar known
    age: NDArray[np.int64]  # trading days since that bar arrived
    open: Floats  # NaN where it is no real price
    close: Floats
    distribution: Floats
    change: Floats  # what models see: the total return or the difference; NaN on the first day
    split_factor: Floats

    def __len__(self) -> int:
        return len(self.dates)

    def __getitem__(self, rows: slice) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in _ARRAYS}
        return replace(self, dates=self.dates[rows], **arrays)

    def columns(self, symbols: list[str]) -> list[int]:
        return [self.symbols.index(symbol) for symbol in symbols]

    def row(self, day: Any) -> int:
        """The first row dated `day` or later."""
        return int(self.dates.searchsorted(pd.Timestamp(day)))

    def total_returns(self, symbols: list[str]) -> Floats:
        """(days - 1, symbols): from the second day on."""
        columns = self.columns(symbols)
        close, paid = self.close[:, columns], self.distribution[:, columns]
        return (close[1:] + paid[1:]) / close[:-1] - 1

    def followed_by(self, later: Self) -> Self:
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(later, name)]) for name in _ARRAYS
        }
        return replace(self, dates=self.dates.append(later.dates), **arrays)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(repr((self.symbols, self.periods_per_year)).encode())
        digest.update(self.dates.to_numpy().astype("datetime64[D]").tobytes())
        for name in _ARRAYS:
            digest.update(getattr(self, name).tobytes())
        return digest.hexdigest()

    def stored(self) -> StoredPanel:
        width = len(self.symbols)
        rows = {"date": self.dates.repeat(width), "position": np.tile(np.arange(width), len(self))}
        rows |= {name: getattr(self, name).ravel() for name in _ARRAYS}
        return StoredPanel(self.symbols, self.periods_per_year, pd.DataFrame(rows))

    @classmethod
    def restored(cls, stored: StoredPanel) -> Self:
        width = len(stored.symbols)
        arrays = {name: stored.rows[name].to_numpy().reshape(-1, width) for name in _ARRAYS}
        arrays["bar_date"] = arrays["bar_date"].astype("datetime64[D]")
        dates = pd.DatetimeIndex(stored.rows["date"][::width])
        return cls(dates, stored.symbols, stored.periods_per_year, **arrays)
