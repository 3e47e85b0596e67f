"""The result of a backtest, or of one cell of a sweep."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pandas as pd

from storage import runs
from storage.database import Database
from storage.fits import StoredFit, read_fits
from storage.runs import DailyRows, RunRow
from trader.analysis import wording
from trader.analysis.portfolio import Portfolio
from trader.config.registry import load_fit
from trader.results.run import RunResult
from trader.text.terminal import Page


class Result(RunResult):
    """A backtest, or one cell of a sweep. `signals`, `trades` and `pnl` are DataFrames."""

    exports: tuple[str, ...] = ("signals", "trades", "pnl", "models", "prices")

    def __init__(
        self,
        database: Database,
        stored: RunRow,
        fits: int = 0,
        cached_fits: int = 0,
        history: DailyRows | None = None,
    ):
        super().__init__(database, stored, fits, cached_fits)
        if history is None:
            with database.read() as transaction:
                history = runs.read_history(transaction, stored.id)
        self.history = history
        self.signals = history.signals[["date", "symbol", "forecast", "signal", "reason"]]
        self.trades = self.history.trades
        self.pnl = self.history.pnl

    @property
    def metrics(self) -> dict[str, Any]:
        """Fractions, not percent, except `break_even_bps`. None where undefined."""
        metrics: dict[str, Any] = self.summary["metrics"]
        return metrics

    @cached_property
    def portfolio(self) -> Portfolio:
        return Portfolio(self.settings, self.panel, self.history)

    @property
    def models(self) -> pd.DataFrame:
        """One row a coefficient of each retraining. A fit that has none gets one row."""
        rows: list[tuple[object, ...]] = []
        for day, stored in self.stored_fits():
            terms = load_fit(stored.kind, stored.data).terms() if stored.data else []
            rows += [(day, stored.kind, *term, None) for term in terms]
            if not terms:
                rows.append((day, stored.kind, None, None, None, stored.error))
        types = {"model": str, "equation": str, "term": str, "coefficient": float, "error": str}
        return pd.DataFrame(rows, columns=["date", *types]).astype(types)

    def stored_fits(self) -> Iterator[tuple[pd.Timestamp, StoredFit]]:
        retrainings = self.history.retrainings
        with self.database:
            fits = read_fits(self.database, retrainings["fit_key"].tolist())
            yield from zip(retrainings["date"], fits, strict=True)

    def page(self) -> Page:
        settings, summary = self.settings, self.summary
        return Page(
            f"Run {self.run}: {wording.headline(settings, summary)}",
            wording.verdict(settings, summary),
            [wording.performance_table(summary), wording.trading_table(summary)],
            list(wording.caveats(settings, summary)),
        )
