"""One symbol's screened bars, with what is known about them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Self

import pandas as pd

from trader.config.declarations import BAD

if TYPE_CHECKING:
    from trader.data.screen import Finding


@dataclass(frozen=True)
class Listing:
    """One symbol's bars (see `trader.data.bars`), with what is known about them."""

    bars: pd.DataFrame
    exchange: str | None = None
    repairs: list[Finding] = field(default_factory=list)
    suspects: list[Finding] = field(default_factory=list)
    # Jumps that a backtest lets pass, though the data cannot tell them from a split.
    doubts: list[Finding] = field(default_factory=list)
    # Days on which nothing traded. They have no bar.
    halts: pd.DatetimeIndex = field(default_factory=lambda: pd.DatetimeIndex([]))
    is_index: bool = False  # according to the vendor
    downloaded: bool = False
    # How long after its exchange's close the vendor has a day's bar.
    settle: timedelta = timedelta(0)
    saved_at: datetime | None = None  # of its file
    # Whether the vendor's closes included its dividends. In `bars` that adjustment is undone.
    dividends_in_close: bool = False
    # If it comes from a run's exported prices: its rows of that run's panel, by date.
    aligned: pd.DataFrame | None = None

    def between(self, first: date | None, last: date | None) -> Self:
        """Keep these days, both included, and the findings that bear on them."""
        if first is None and last is None:
            return self
        days = slice(*(day and pd.Timestamp(day) for day in (first, last)))
        bars = self.bars.loc[days]
        start, end = first or date.min, last or date.max
        # The move into the first bar is no part of any return.
        opening = bars.index[0].date() if len(bars) else start
        return replace(
            self,
            bars=bars,
            repairs=[each for each in self.repairs if each.first <= end and each.last >= start],
            suspects=[
                each
                for each in self.suspects
                if each.first <= end and each.last >= start
                if each.first > opening or each.choices[0] == BAD
            ],
            doubts=[each for each in self.doubts if start <= each.first <= end],
            halts=self.halts[self.halts.slice_indexer(days.start, days.stop)],
            aligned=None if self.aligned is None else self.aligned.loc[days],
        )
