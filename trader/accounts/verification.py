"""Replays an account as a backtest, and finds the first day on which the two differ."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from models.forecaster import Floats
from storage import accounts, runs
from storage.database import Database
from storage.errors import StorageError
from storage.fits import StoredFit, read_fits
from storage.runs import DailyRows
from trader.accounts.account import Account, frozen_days, get_account
from trader.accounts.replay import Span, current_lineup, read_spans
from trader.config.registry import Lineup, load_fit
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.engine.plan import Plan, make_plan
from trader.engine.schedule import retraining_dates
from trader.engine.trading import ledger_history
from trader.text.numbers import plural
from trader.text.terminal import Page, Readable

# A thousandth of a cent on 100,000, and room for another machine's last digits.
TOLERANCE = {"rtol": 1e-10, "atol": 1e-12}


class Difference(NamedTuple):
    date: date
    cause: str


@dataclass(repr=False)
class Verification(Readable):
    """How a paper account compares with a backtest of its own days.

    `days` counts the days replayed, and `refitted` the models fitted again. On `days_not_refitted`
    the model's code was not today's, so their stored forecasts were replayed. Each of the
    `differences` has a `date` and a `cause`.
    """

    name: str
    days: int
    refitted: int = 0
    days_not_refitted: int = 0
    differences: list[Difference] = field(default_factory=list)

    @property
    def first_difference(self) -> Difference | None:
        """The earliest difference, or None. Within a day, causes come before their effects."""
        return min(self.differences, key=lambda difference: difference.date, default=None)

    @property
    def ok(self) -> bool:
        """Whether the account equals its backtest."""
        return not self.differences

    def as_dict(self) -> dict[str, Any]:
        first = self.first_difference
        counts = {key: value for key, value in vars(self).items() if key != "differences"}
        return {**counts, "ok": self.ok, "first_difference": first and first._asdict()}

    def page(self) -> Page:
        title = f"{self.name}: replayed {plural(self.days, 'day')}"
        title += f", and refitted {plural(self.refitted, 'model')}"
        verdict = "The account equals its backtest: models, signals, trades and equity."
        if first := self.first_difference:
            verdict = f"First difference on {first.date}: {first.cause}."
        notes = [
            f"On {plural(self.days_not_refitted, 'day')} the model's code was not today's,"
            " so the stored forecasts were replayed."
        ]
        return Page(title, verdict, [], notes if self.days_not_refitted else [])


def verify(database: Database, name: str, workers: Workers) -> Verification:
    with database.read() as transaction:
        account = get_account(transaction, name)
        spans = read_spans(transaction, account, frozen_days(transaction, account))
        history = runs.read_history(transaction, account.run.id)
        corrections = accounts.read_corrections(transaction, account.run.id)
    return _Replay(database, account, history, corrections, workers).run(spans)


@dataclass
class _Replay:
    database: Database
    account: Account
    stored: DailyRows
    corrections: pd.DataFrame
    workers: Workers

    def run(self, spans: list[Span]) -> Verification:
        found = Verification(self.account.run.name, 0)
        book = None
        for span in spans:
            if lineup := current_lineup(span.terms):
                values = self._refit(span, lineup, found)
            else:
                found.days_not_refitted += len(span.days)
                values = span.stored_forecasts(self.stored.signals)
            ledger = span.trade(values, book, self.corrections)
            targets, reasons = span.settings.trading.targets, np.full(values.shape, None)
            replayed = ledger_history(ledger, targets, values, reasons, self.stored.retrainings)
            found.differences += _compare(self.stored, replayed, span.days)
            found.days += len(span.days)
            book = ledger.book
        if book is None or not _same(asdict(book), asdict(self.account.book)):
            cause = "the stored cash, positions or orders are not where the replay ends"
            found.differences.append(Difference(self.account.last_day, cause))
        return found

    def _refit(self, span: Span, lineup: Lineup, found: Verification) -> Floats:
        settings, panel = span.settings, span.panel
        scheduled = retraining_dates(panel.dates, settings.schedule, lineup.presample)
        plan = make_plan(settings, panel, lineup, scheduled, span.days[0].date())
        fresh = Database(None)
        fitter = Fitter(fresh, [plan], self.workers)
        fitter.finish()
        found.refitted += fitter.computed
        found.differences += self._model_differences(plan, fresh)
        return forecast(plan, fresh).traded

    def _model_differences(self, plan: Plan, fresh: Database) -> Iterator[Difference]:
        """Fits are compared by content, since a setting added by an upgrade changes their keys."""
        stored = self.stored.retrainings
        for day, slot, key in plan.retrainings().itertuples(index=False):
            first_use = max(day, plan.panel.dates[plan.start])
            used = stored["fit_key"][(stored["slot"] == slot) & (stored["date"] <= first_use)]
            (now,) = read_fits(fresh, [key])
            then = next(read_fits(self.database, used[-1:].tolist()), None)
            if then and _same_fit(then, now):
                continue
            cause = "the stored prices are not those that the day's model was fitted to"
            if then and (then.key == key or then.libraries != now.libraries):
                cause = f"refitting the model of {day.date()} does not give the stored one"
                if then.libraries != now.libraries:
                    cause += f" ({then.libraries} then, {now.libraries} now)"
            yield Difference(first_use.date(), cause)


def _same_fit(then: StoredFit, now: StoredFit) -> bool:
    if then.data == now.data or then.data is None or now.data is None:
        return then.data == now.data
    try:
        old, new = (load_fit(now.kind, data).terms() for data in (then.data, now.data))
    except StorageError:
        return False
    same_terms = [term[:2] for term in old] == [term[:2] for term in new]
    return same_terms and _close([term[2] for term in old], [term[2] for term in new]).all().item()


def _same(first: Any, second: Any) -> bool:
    """Whether two records of plain values are equal, up to the last digits of their floats."""
    if isinstance(first, dict) and isinstance(second, dict):
        return _same(sorted(first.items()), sorted(second.items()))
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(_same, first, second))
    if isinstance(first, float) and isinstance(second, float):
        return bool(_close(first, second))
    return bool(first == second)


def _compare(
    stored: DailyRows, replayed: DailyRows, days: pd.DatetimeIndex
) -> Iterator[Difference]:
    """The first mismatch of each column, in the order that a day is computed."""
    checks = (
        ("signals", ["date", "symbol"], ["forecast", "signal"]),
        ("trades", ["date", "symbol", "fill"], ["quantity", "price", "fee"]),
        ("pnl", ["date"], ["distributions", "borrow", "interest", "fees", "cash", "equity"]),
    )
    for table, keys, columns in checks:
        old, new = getattr(stored, table), getattr(replayed, table)
        old = old[old["date"].between(days[0], days[-1])]
        both = old.merge(new, "outer", on=keys, suffixes=("", "_replayed"), sort=True)
        for column in columns:
            wrong = both[~_close(both[column], both[f"{column}_replayed"])]
            for row in wrong[:1].to_dict("records"):
                subject = f"{row['symbol']}'s {column}" if "symbol" in row else column
                was, now = (_shown(row[name]) for name in (column, f"{column}_replayed"))
                yield Difference(
                    row["date"].date(),
                    f"in {table}, {subject} is stored as {was} and replays as {now}",
                )


def _close(first: Any, second: Any) -> Any:
    return np.isclose(np.array(first, float), np.array(second, float), equal_nan=True, **TOLERANCE)


def _shown(value: float) -> str:
    return "nothing" if np.isnan(value) else f"{value:.12g}"
