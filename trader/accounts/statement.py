"""A paper account as it stands: positions, orders, record and health."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import from_json, to_json

from models.custom import Custom
from storage import accounts
from storage.database import DEFAULT_DB, Database, DatabaseSource
from storage.fits import StoredFit, read_fits
from storage.runs import RunRow
from trader.accounts.account import get_account
from trader.accounts.expectation import among_backtest_periods
from trader.accounts.orders import order_table, orders_of, position_table, positions_of
from trader.accounts.timetable import Timetable
from trader.analysis import calls, wording
from trader.analysis.performance import period_returns
from trader.analysis.summary import summarize
from trader.config.reader import ConfigSource, read_config
from trader.config.registry import load_fit
from trader.engine.executors import Workers
from trader.results.backtest import Result
from trader.text.numbers import listed, money, number, percent, plural, signed_percent
from trader.text.terminal import Page, Table

EVENTS_SHOWN = 8


def status(
    config: ConfigSource,
    *,
    db: DatabaseSource = DEFAULT_DB,
    whole_shares: bool = False,
    jobs: int | None = None,
) -> "Statement":
    """The config's account. `whole_shares` rounds its orders for a broker."""
    name = read_config(config).settings().name
    with Database(db, create=False) as database:
        with database.read() as transaction:
            run = get_account(transaction, name).run
        return Statement(database, run, whole_shares=whole_shares, workers=Workers(jobs))


class Statement(Result):
    """All that a backtest's result has, and `positions`, `orders`, `events` and `stale`."""

    exports = (*Result.exports, "orders", "events")

    def __init__(
        self,
        database: Database,
        stored: RunRow,
        *,
        whole_shares: bool = False,
        workers: Workers | None = None,
    ):
        """Only with `workers` can ranking the account fit models, or run a user's forecaster."""
        self._workers = workers
        # One snapshot, since a service may store a day at any moment.
        with database.read() as transaction:
            self.account = get_account(transaction, stored.name)
            super().__init__(database, self.account.run)
            self.events = pd.DataFrame(
                accounts.read_events(transaction, stored.id), columns=accounts.Event._fields
            )
            last_day = self.panel[-1:]
        self.signals = self.history.signals.astype({"late": bool})
        self.positions = positions_of(self.account, last_day)
        self.orders = orders_of(self.account, last_day, whole_shares=whole_shares)
        self.timetable = Timetable(self.settings, stored.summary["exchange"])
        # Through JSON, so that undefined figures are None, as in a stored summary.
        self.summary = from_json(to_json(summarize(self.portfolio), inf_nan_mode="null")) | {
            "notes": []
        }
        if len(self.account.terms) > 1:  # One set of terms cannot replay it.
            self.summary["at_2bp"] = None

    @property
    def stale(self) -> str | None:
        """Why the account is behind, or None."""
        if self.account.finished:
            return None
        return self.timetable.staleness(self.account.last_day)

    @cached_property
    def on_time(self) -> dict[str, Any]:
        """The record of the signals that were made before their fill."""
        portfolio = self.portfolio
        timely = ~self.signals.groupby("date")["late"].any()
        moves = calls.tradable_returns(portfolio.days, self.settings)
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
        fits = self._current_fits
        if not self._workers and any(fit.kind == Custom.kind for fit in fits):
            return {"reason": "only `trader paper status` runs your own forecaster"}
        seconds = float(np.mean([fit.seconds for fit in fits])) if self._workers else math.inf
        with self.database:
            return among_backtest_periods(
                self.database, self.portfolio, seconds, self._workers or Workers()
            )

    @cached_property
    def model(self) -> dict[str, Any]:
        """The model in force, with the terms that bear on the targets."""
        fits = self._current_fits
        terms = [
            term._asdict()
            for fit in fits
            if fit.data
            for term in load_fit(fit.kind, fit.data).terms()
            if term.equation in (*self.settings.trading.targets, "")
        ]
        return {
            "kind": wording.model_name(self.settings),
            "date": self.history.retrainings["date"].max().date(),
            "error": next((fit.error for fit in fits if fit.error), None),
            "terms": terms,
        }

    def as_dict(self) -> dict[str, Any]:
        book = self.account.book
        return super().as_dict() | {
            "status": self.account.status,
            "stale": self.stale is not None,
            "problem": self.account.state.problem or self.stale,
            "equity": book.equity,
            "cash": book.cash,
            "last_run": self.account.state.stepped_at,
            "next_run": self._next_run,
            "positions": self.positions.to_dict("records"),
            "orders": self.orders.to_dict("records"),
            "model": self.model,
            "on_time": self.on_time,
            "among_backtest_periods": self.expectation,
            "events": self.events.to_dict("records"),
        }

    def page(self) -> Page:
        tables = [position_table(self.positions), self._health_table()]
        if len(self.orders):
            tables.insert(1, order_table(self.orders))
        if len(self.events):
            latest = self.events[["date", "kind", "detail"]][-EVENTS_SHOWN:].astype(str)
            tables.append(Table(["", "", ""], latest.to_numpy().tolist(), "Latest events", 3))
        if self.summary["metrics"]["sharpe_low"] is not None:
            tables += [wording.performance_table(self.summary), wording.trading_table(self.summary)]
        title = f"Account {self.row.name} ({self.account.status})"
        verdict = wording.verdict(self.settings, self.summary)
        if self.summary["days"] == 1:
            verdict = "The account has just opened."
        elif self.on_time["late_days"]:
            late = self.on_time["late_days"] / self.summary["days"]
            verdict += f" {percent(late, 0)} of its signals were made late."
        return Page(
            f"{title}: {wording.headline(self.settings, self.summary)}",
            " ".join(filter(None, (self.stale, verdict))),
            tables,
            list(wording.caveats(self.settings, self.summary)),
        )

    def _health_table(self) -> Table:
        book, on_time, rank = self.account.book, self.on_time, self.expectation
        gain = book.equity - self.settings.trading.cash
        last_change = np.diff([self.settings.trading.cash, *self.pnl["equity"][-2:]])[-1]
        ranked = f"not ranked: {rank.get('reason')}"
        if "rank" in rank:
            ranked = (
                f"above {percent(rank['rank'], 0)} of {plural(rank['periods'], 'period')} as long;"
                f" 90% fall from {signed_percent(rank['low'])} to {signed_percent(rank['high'])}"
            )
        timely = f"{on_time['days']:,} of {plural(self.summary['days'], 'day')}"
        if on_time["calls"]:
            timely += f"; these returned {signed_percent(on_time['total_return'])},"
            timely += f" with a hit rate of {percent(on_time['hit_rate'])}"
        rows = [
            ["Equity", f"{money(book.equity)}, of which cash {money(book.cash)}"],
            ["P&L", f"{number(gain, ',.2f')} in all, {money(last_change)} on {book.day}"],
            ["Against the backtest", ranked],
            ["On time", timely],
            ["Model", self._model_in_brief()],
            ["Last run", self.account.state.stepped_at or "-"],
            ["Next run due", f"{self._next_run or '-'} ({self.timetable.exchange} calendar)"],
        ]
        if not len(self.orders):
            rows.insert(0, ["Orders", "none"])
        if (problem := self.account.state.problem) and problem != self.stale:
            rows.append(["Problem", problem])
        return Table(["", ""], rows, "Account", 2)

    def _model_in_brief(self) -> str:
        model = self.model
        terms = [
            f"{term['equation']}: {term['coefficient']:.3g} {term['term']}"
            for term in model["terms"]
        ]
        detail = (
            f"failed: {model['error']}"
            if model["error"]
            else listed(terms) or "no terms for the targets"
        )
        return f"{model['kind']} of {model['date']}; {detail}"

    @property
    def _next_run(self) -> str | None:
        return (
            None if self.account.finished else self.timetable.due(self.account.last_day).isoformat()
        )

    @cached_property
    def _current_fits(self) -> list[StoredFit]:
        keys = self.history.latest_retraining["fit_key"]
        with self.database:
            return list(read_fits(self.database, keys.tolist()))
