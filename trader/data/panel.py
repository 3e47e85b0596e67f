"""Prices aligned on the targets' trading days: all that a run knows of the market."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.forecaster import Floats
from storage.panels import StoredPanel
from trader.core.errors import InputError
from trader.data.indices import named_as_index
from trader.data.opens import NextOpen, judge_opens
from trader.data.spacing import skips_days

# After this many trading days without a bar, a series is no longer fit to trade on.
STALE_AFTER = 10
# The share of days with a distrusted open at which an old run's result is in doubt.
LEAKING_OPENS = 0.2


class ShortHistoryError(InputError):
    """More days of data would cure this."""


@dataclass(frozen=True)
class Panel:
    """Arrays are (days, symbols). A row holds only what was known by that day's cut-off."""

    ARRAYS: ClassVar = (
        "bar_date", "age", "open", "close", "distribution", "change", "split_factor", "next_open",
    )  # fmt: skip

    dates: pd.DatetimeIndex
    symbols: list[str]
    periods_per_year: int
    bar_date: NDArray[np.datetime64]  # of the latest bar known
    # Trading days since that bar arrived or, in a weekly or slower series, since the next fell due.
    age: NDArray[np.int64]
    open: Floats  # NaN where it is no real price
    close: Floats
    distribution: Floats
    change: Floats  # what models see: a total return, difference or level; NaN on the first day
    split_factor: Floats
    next_open: NDArray[np.int64]  # a NextOpen

    def __len__(self) -> int:
        return len(self.dates)

    def __getitem__(self, rows: slice) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in self.ARRAYS}
        return replace(self, dates=self.dates[rows], **arrays)

    @property
    def listed(self) -> list[str]:
        """The symbols that have bars of their own, which leaves out the derived series."""
        kinds = zip(self.symbols, self.next_open[-1], strict=True)
        return [symbol for symbol, kind in kinds if kind != NextOpen.DERIVED]

    @property
    def predates_horizons(self) -> bool:
        """Whether release 0.1.0 stored the last day, when only the next day was forecast."""
        return bool((self.next_open[-1] == NextOpen.UNJUDGED).all())

    @cached_property
    def indices(self) -> list[str]:
        """The symbols named as indices, or that pay nothing and were found to open with a lag."""
        return [symbol for column, symbol in enumerate(self.symbols) if self._is_index(column)]

    @property
    def stale(self) -> list[str]:
        """The symbols whose latest bar, on the last day, is too old to trade on."""
        return [self.symbols[column] for column in np.flatnonzero(self.age[-1] > STALE_AFTER)]

    def leaks(self, traded: list[str]) -> list[str]:
        """The symbols through which days stored by release 0.1.0 may have seen the future.

        These are series coarser than the clock, and `traded` ones with many distrusted opens.
        """
        old = self[: int((self.next_open == NextOpen.UNJUDGED).all(axis=1).sum())]
        found = []
        for column, symbol in enumerate(self.symbols if len(old) else []):
            leaks = skips_days(pd.DatetimeIndex(np.unique(old.bar_date[:, column])), old.dates)
            if symbol in traded:
                used = np.isfinite(old.open[:, column])
                leaks |= (used & np.isnan(old._judged_today(column)[0])).mean() > LEAKING_OPENS
            found += [symbol] if leaks else []
        return found

    def _is_index(self, column: int) -> bool:
        verdicts = self.next_open[:, column]
        if verdicts[-1] == NextOpen.UNJUDGED:
            verdicts = self._judged_today(column)[1]
        lags, pays = (verdicts == NextOpen.LAGGING).any(), (self.distribution[:, column] > 0).any()
        return bool(verdicts[-1] == NextOpen.INDEX or (lags and not pays))

    def _judged_today(self, column: int) -> tuple[Floats, NDArray[np.int64]]:
        names = ("open", "close", "distribution")
        bars = {name: getattr(self, name)[:, column] for name in names}
        return judge_opens(bars, named_as_index(self.symbols[column]))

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
            name: np.concatenate([getattr(self, name), getattr(later, name)])
            for name in self.ARRAYS
        }
        return replace(self, dates=self.dates.append(later.dates), **arrays)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(repr((self.symbols, self.periods_per_year)).encode())
        digest.update(self.dates.to_numpy().astype("datetime64[D]").tobytes())
        for name in self.ARRAYS:
            digest.update(getattr(self, name).tobytes())
        return digest.hexdigest()

    def stored(self) -> StoredPanel:
        width = len(self.symbols)
        rows = {"date": self.dates.repeat(width), "position": np.tile(np.arange(width), len(self))}
        rows |= {name: getattr(self, name).ravel() for name in self.ARRAYS}
        return StoredPanel(self.symbols, self.periods_per_year, pd.DataFrame(rows))

    @classmethod
    def restored(cls, stored: StoredPanel) -> Self:
        width = len(stored.symbols)
        arrays = {name: np.array(stored.rows[name]).reshape(-1, width) for name in cls.ARRAYS}
        arrays["bar_date"] = arrays["bar_date"].astype("datetime64[D]")
        dates = pd.DatetimeIndex(stored.rows["date"][::width])
        return cls(dates, stored.symbols, stored.periods_per_year, **arrays)
