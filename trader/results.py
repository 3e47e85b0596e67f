"""Stored runs, as users get them."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pandas as pd

from storage import panels, runs
from storage.database import Database
from storage.fits import StoredFit, read_fits
from storage.runs import History, StoredRun
from trader.analysis import wording
from trader.analysis.record import Record
from trader.catalog import load_fit
from trader.data.panel import Panel
from trader.errors import InputError
from trader.pages import Page, Readable
from trader.settings import Settings
from trader.validation import nearest

DEFAULT_DB = "trader.db"
DatabaseSource = str | os.PathLike[str] | None


class Stored(Readable):
    """What every kind of run has. `fits` were computed for it, and `cached_fits` were not."""

    exports: tuple[str, ...] = ("prices",)

    def __init__(self, database: Database, stored: StoredRun, fits: int = 0, cached_fits: int = 0):
        self.database = database
        self.stored = stored
        self.run = stored.id
        self.settings = Settings.model_validate(stored.settings)
        self.summary = stored.summary
        self.fits = fits
        self.cached_fits = cached_fits

    @cached_property
    def panel(self) -> Panel:
        with self.database, self.database.read() as transaction:
            return Panel.restored(panels.read_panel(transaction, self.stored.panel_id))

    @property
    def prices(self) -> pd.DataFrame:
        """The aligned prices that were used, and the returns that models saw."""
        rows = self.panel.stored().rows
        symbols = pd.array(self.panel.symbols, dtype=str).take(rows.pop("position"))
        rows.insert(1, "symbol", symbols)
        return rows

    def table(self, name: str) -> pd.DataFrame:
        """One of `exports`."""
        if name not in self.exports:
            raise InputError(f"A {self.stored.kind} has no {name}. {nearest(name, self.exports)}")
        return getattr(self, name)

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        stored = self.stored
        return {
            "run": stored.id,
            "kind": stored.kind,
            "name": stored.name,
            "created_at": stored.created_at,
            "fits": self.fits,
            "cached_fits": self.cached_fits,
            **self.summary,
            "settings": stored.settings,
            "versions": stored.versions,
        }


class Result(Stored):
    """A backtest, or one cell of a sweep. `signals`, `trades` and `pnl` are DataFrames."""

    exports: tuple[str, ...] = ("signals", "trades", "pnl", "models", "prices")

    def __init__(
        self,
        database: Database,
        stored: StoredRun,
        fits: int = 0,
        cached_fits: int = 0,
        history: History | None = None,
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
    def record(self) -> Record:
        return Record(self.settings, self.panel, self.history)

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
