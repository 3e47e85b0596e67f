"""Running a stored run again, from the database alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from storage.database import DEFAULT_DB, Database, DatabaseSource
from trader.core.errors import InputError
from trader.core.versions import library_versions
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.engine.plan import checked_plan
from trader.engine.trading import pnl_frame, trade
from trader.results.backtest import Result
from trader.results.grid import GridResult
from trader.results.run import RunResult
from trader.runlog.lookup import load, single_run
from trader.text.numbers import money, plural
from trader.text.terminal import Page, Readable

# Room for another machine's last digits.
TOLERANCE = 1e-9


@dataclass(repr=False)
class Rerun(Readable):
    """The outcome of running a stored run again.

    `equity` is the recomputed equity by date, with one column per backtest's id. `differences` says
    where it first departs from the stored one, and `refitted` counts the models.
    """

    run: int
    equity: pd.DataFrame
    refitted: int
    differences: list[str]
    changed_versions: list[str]

    @property
    def ok(self) -> bool:
        """Whether equity is the same on every day."""
        return not self.differences

    def as_dict(self) -> dict[str, Any]:
        return {
            "run": self.run,
            "ok": self.ok,
            "refitted": self.refitted,
            "differences": self.differences,
        }

    def page(self) -> Page:
        title = (
            f"Run {self.run}, again from its stored prices and settings:"
            f" {plural(self.equity.shape[1], 'backtest')},"
            f" {plural(self.refitted, 'model')} refitted"
        )
        if self.ok:
            return Page(title, "The result is the same on every day.", [], [])
        return Page(title, "The result differs.", [], self.differences[:5] + self.changed_versions)


def rerun(
    run: RunResult | int | str, *, db: DatabaseSource = DEFAULT_DB, jobs: int | None = None
) -> Rerun:
    """Refit and trade a stored backtest, sweep or comparison, and check that nothing differs.

    `run` is a result, an id or a name. No price file is read, no cached fit is used and nothing is
    stored. Returns a `Rerun`. To change a setting, pass its `settings` and `prices` to `backtest`.

        assert trader.rerun(1).ok
    """
    stored = run if isinstance(run, RunResult) else load(run, db=db)
    if stored.row.kind == "paper":
        raise InputError(f"{stored.name} is an account. `trader paper verify` runs it again.")
    results = _backtests(stored)
    plans = [
        checked_plan(each.settings, each.panel, each.equity.index[0].date()) for each in results
    ]
    with Database(None) as fresh:
        fitter = Fitter(fresh, plans, Workers(jobs))
        curves = [
            pnl_frame(trade(plan.settings, plan.panel, plan.start, forecast(plan, fresh).traded))
            for plan in fitter.ready_plans()
        ]
    by_run = {
        each.run: pnl.set_index("date")["equity"] for each, pnl in zip(results, curves, strict=True)
    }
    differences = [text for each in results if (text := _difference(each, by_run[each.run]))]
    changed = [
        f"{name} was {version} then, and is {now} now."
        for name, version in stored.row.versions.items()
        if (now := library_versions().get(name, version)) != version
    ]
    return Rerun(stored.run, pd.DataFrame(by_run), fitter.computed, differences, changed)


def _backtests(stored: RunResult) -> list[Result]:
    if isinstance(stored, GridResult):
        return list(map(stored.cell, stored.feasible))
    return [single_run(stored)]


def _difference(result: Result, equity: pd.Series) -> str | None:
    then, now = result.equity.align(equity)
    for day in then.index[~np.isclose(then, now, rtol=TOLERANCE)][:1]:
        return (
            f"Run {result.run} first differs on {day.date()}: its equity was {money(then[day])},"
            f" and is now {money(now[day])}."
        )
    return None
