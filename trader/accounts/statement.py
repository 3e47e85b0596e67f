"""A paper account as it stands: positions, orders, record and health."""

from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from storage import accounts
from storage.database import Database
from storage.fits import read_fits
from storage.runs import RunRow
from trader.accounts.expectation import among_backtest_periods
from trader.accounts.health import health
from trader.accounts.orders import orders_of
from trader.accounts.posting import PAUSED
from trader.accounts.replay import Span, read_spans
from trader.accounts.statement_page import statement_page
from trader.analysis import calls
from trader.analysis.performance import period_returns
from trader.analysis.portfolio import Portfolio
from trader.config.registry import load_fit
from trader.config.settings import Settings, model_label
from trader.data.panel import Panel
from trader.results.backtest import Result
from trader.text.terminal import Page


class Statement(Result):
    """A paper account as it stands. It has all that a backtest's result has, and more.

    `positions` is the table of what is held now, and `orders` that of the next trading day's
    orders, with a signed `quantity`. Both count today's real shares. `events` and `corrections`
    are dated tables. `health.condition` is "ok" or names a problem, which `health.sentence`
    explains. Reading a statement fits nothing, writes nothing and runs no user's forecaster.

        statement = trader.paper.status("etfs.toml")
        statement.health.condition, statement.orders
    """

    exports = (*Result.exports, "orders", "events", "corrections", "undone")

    def __init__(self, database: Database, stored: RunRow, *, whole_shares: bool = False):
        # One snapshot, since a service may store a day at any moment.
        with database.read() as transaction:
            self.health = health(database, stored.name)
            self.account = self.health.account
            super().__init__(database, self.account.run)
            events = accounts.read_events(transaction, stored.id)
            self.corrections = accounts.read_corrections(transaction, stored.id)
            self._rewinds = accounts.read_rewinds(transaction, stored.id)
            self.spans: list[Span] = read_spans(transaction, self.account, self.panel)
            self.portfolio = Portfolio(
                self.settings, self.panel, self.history, self.terms, self.corrections
            )
        self.events = pd.DataFrame(events, columns=accounts.Event._fields)
        columns = [*self.signals.columns, "made_at", "late"]
        self.signals = self.history.signals[columns].astype({"late": bool})
        self.positions = self.health.positions
        self.orders = orders_of(self.account, self.health.prices, whole_shares=whole_shares)
        # The stored values that the config does not name, where the default is now another.
        self.moved_defaults: list[str] = self.account.run.summary.get("moved_defaults", [])
        self.summary["no_forecast"] = {  # Release 0.1.0 stored this reason in the present tense.
            PAUSED if reason == "the account is paused" else reason: days
            for reason, days in self.summary["no_forecast"].items()
        }

    @property
    def stale(self) -> str | None:
        """Why the account is behind or has no forecast, or None."""
        return self.health.stale

    @property
    def undone(self) -> pd.DataFrame:
        """One row per signal that `paper rewind` undid, with the equity of its day."""
        columns = ["date", "symbol", "forecast", "signal", "made_at", "late"]
        rows = []
        for rewind in self._rewinds:
            equity = {day["date"]: day["equity"] for day in rewind.undone["pnl"]}
            for signal in rewind.undone["signals"]:
                rows.append([rewind.at, *map(signal.get, columns), equity[signal["date"]]])
        table = pd.DataFrame(rows, columns=["rewound_at", *columns, "equity"])
        table = table.astype({"date": "datetime64[s]"})
        return table.sort_values(["rewound_at", "date", "symbol"], ignore_index=True)

    @cached_property
    def on_time(self) -> dict[str, Any]:
        """The record of the signals made before their fill, which alone show live skill."""
        portfolio = self.portfolio
        timely = ~self.signals.groupby("date")["late"].any()
        moves = portfolio.on_each_day(lambda terms: calls.tradable_returns(portfolio.days, terms))
        hit_rate, count = calls.hit_rate(portfolio.signals * timely.to_numpy()[:, None], moves)
        # A day's return comes from the signals of the two days before it.
        earned = timely.shift(1, fill_value=False) & timely.shift(2, fill_value=True)
        returns = period_returns(portfolio.pnl["equity"], self.settings.trading.cash)
        return {
            "days": int(timely.sum()),
            "late_days": int((~timely).sum()),
            "total_return": float(np.prod(1 + returns[earned[1:]]) - 1),
            "hit_rate": hit_rate,
            "calls": count,
        }

    @cached_property
    def expectation(self) -> dict[str, Any]:
        """The return's `rank` among the backtest's periods of that length, or a `reason`."""
        with self.database:
            return among_backtest_periods(self.database, self.spans, self.health.total_return)

    @cached_property
    def model(self) -> dict[str, Any]:
        """The model in force, with the terms that bear on the targets."""
        with self.database:
            keys = self.history.latest_retraining["fit_key"].tolist()
            fits = list(read_fits(self.database, keys))
        settings = self.spans[-1].settings
        equations = [
            part for name in settings.trading.targets for part in settings.data.parts_of(name)
        ]
        terms = [
            term._asdict()
            for fit in fits
            if fit.data
            for term in load_fit(fit.kind, fit.data).terms()
            if term.equation in (*equations, "")
        ]
        return {
            "kind": model_label(settings.model),
            "date": self.history.retrainings["date"].max().date(),
            "error": next((fit.error for fit in fits if fit.error), None),
            "terms": terms,
        }

    def terms_on(self, day: date | pd.Timestamp) -> tuple[Settings, Panel]:
        """The settings of one of the account's days, and the prices that they used."""
        span = next(span for span in self.spans if span.days[-1] >= pd.Timestamp(day))
        return span.settings, span.panel

    def as_dict(self) -> dict[str, Any]:
        return (
            self.health.as_dict()
            | super().as_dict()
            | {
                "orders": self.orders[: None if self.health.due else 0].to_dict("records"),
                "model": self.model,
                "on_time": self.on_time,
                "among_backtest_periods": self.expectation,
                "moved_defaults": self.moved_defaults,
                "events": self.events.to_dict("records"),
            }
        )

    def page(self) -> Page:
        return statement_page(self)
