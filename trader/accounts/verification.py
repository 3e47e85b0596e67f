"""Replays an account as a backtest, and finds the first day on which the two differ."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from models.forecaster import Floats
from storage import panels, runs
from storage.accounts import Terms
from storage.database import DEFAULT_DB, Database, DatabaseSource
from storage.errors import StorageError
from storage.fits import StoredFit, read_fits
from storage.runs import DailyRows
from strategies.records import Book
from trader.accounts.account import Account, get_account
from trader.config.reader import ConfigSource, read_config
from trader.config.registry import Lineup, build_lineup, load_fit
from trader.config.settings import Settings
from trader.config.stored import stored_settings
from trader.core.errors import InputError
from trader.data.panel import Panel
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.engine.plan import Plan, make_plan
from trader.engine.schedule import retraining_dates
from trader.engine.trading import ledger_history, trade
from trader.text.numbers import plural
from trader.text.terminal import Page, Readable

# A thousandth of a cent on 100,000, and room for another machine's last digits.
TOLERANCE = {"rtol": 1e-10, "atol": 1e-12}


class Difference(NamedTuple):
    date: date
    cause: str


@dataclass(repr=False)
class Verification(Readable):
    name: str
    days: int
    refitted: int = 0
    days_not_refitted: int = 0
    differences: list[Difference] = field(default_factory=list)

    @property
    def first_difference(self) -> Difference | None:
        """Within a day, causes come before their effects."""
        return min(self.differences, key=lambda difference: difference.date, default=None)

    @property
    def ok(self) -> bool:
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


def verify(
    config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB, jobs: int | None = None
) -> Verification:
    """Recompute the account from its frozen prices. Nothing is fetched, and nothing is written."""
    name = read_config(config).settings().name
    with Database(db, create=False) as database:
        with database.read() as transaction:
            account = get_account(transaction, name)
            panel = Panel.restored(panels.read_panel(transaction, account.run.panel_id))
            history = runs.read_history(transaction, account.run.id)
        return _Replay(database, account, panel, history, Workers(jobs)).run()


@dataclass
class _Replay:
    database: Database
    account: Account
    panel: Panel
    stored: DailyRows
    workers: Workers

    def run(self) -> Verification:
        found = Verification(self.account.run.name, 0)
        book = None
        for terms, start, end in self._spans():
            settings = stored_settings(terms.settings)
            panel, days = self.panel[:end], self.panel.dates[start:end]
            if lineup := _current_lineup(settings, terms):
                values = self._refit(settings, panel, lineup, days[0].date(), found)
            else:
                found.days_not_refitted += len(days)
                table = self.stored.signals.pivot(index="date", columns="symbol", values="forecast")
                values = table.reindex(index=days, columns=settings.trading.targets).to_numpy()
            ledger = trade(settings, panel, start, values, book, paused=terms.status == "paused")
            reasons = np.full(values.shape, None)
            replayed = ledger_history(
                ledger, settings.trading.targets, values, reasons, self.stored.retrainings
            )
            found.differences += _compare(self.stored, replayed, days)
            found.days += len(days)
            book = ledger.book
        if book is None or not _same_book(book, self.account.book):
            cause = "the stored cash, positions or orders are not where the replay ends"
            found.differences.append(Difference(self.account.last_day, cause))
        return found

    def _spans(self) -> Iterator[tuple[Terms, int, int]]:
        """Each set of terms, with the rows of the panel that it governed."""
        first_day = date.fromisoformat(self.account.run.summary["first_day"])
        starts = [
            self.panel.row(terms.after + timedelta(1) if terms.after else first_day)
            for terms in self.account.terms
        ]
        spans = zip(self.account.terms, starts, [*starts[1:], len(self.panel)], strict=True)
        return (span for span in spans if span[1] < span[2])

    def _refit(
        self, settings: Settings, panel: Panel, lineup: Lineup, start: date, found: Verification
    ) -> Floats:
        scheduled = retraining_dates(panel.dates, settings.schedule, lineup.presample)
        plan = make_plan(settings, panel, lineup, scheduled, start)
        fresh = Database(None)
        fitter = Fitter(fresh, [plan], self.workers)
        fitter.finish()
        found.refitted += fitter.computed
        found.differences += self._model_differences(plan, fresh)
        return forecast(plan, fresh).values[:, 0]

    def _model_differences(self, plan: Plan, fresh: Database) -> Iterator[Difference]:
        used = set(self.stored.retrainings["fit_key"])
        for day, _, key in plan.retrainings().itertuples(index=False):
            first_use = max(day, plan.panel.dates[plan.start]).date()
            if key not in used:
                cause = "the frozen prices are not those that the day's model was fitted to"
                yield Difference(first_use, cause)
                continue
            (then,), (now,) = (read_fits(source, [key]) for source in (self.database, fresh))
            if not _same_fit(then, now):
                moved = f" ({then.libraries} then, {now.libraries} now)"
                cause = f"refitting the model of {day.date()} does not give the stored one"
                yield Difference(first_use, cause + moved * (then.libraries != now.libraries))


def _current_lineup(settings: Settings, terms: Terms) -> Lineup | None:
    try:
        lineup = build_lineup(settings.model)
    except InputError:  # The user's own forecaster has been edited or moved since.
        return None
    return lineup if lineup.versions == terms.model_versions else None


def _same_fit(then: StoredFit, now: StoredFit) -> bool:
    if then.data == now.data or then.data is None or now.data is None:
        return then.data == now.data
    try:
        old, new = (load_fit(now.kind, data).terms() for data in (then.data, now.data))
    except StorageError:
        return False
    same_terms = [term[:2] for term in old] == [term[:2] for term in new]
    return same_terms and _close([term[2] for term in old], [term[2] for term in new]).all().item()


def _same_book(first: Book, second: Book) -> bool:
    old, new = (
        [book.cash, *book.shares, *book.marks, *book.signals, *book.pending]
        for book in (first, second)
    )
    return first.day == second.day and bool(_close(old, new).all())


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
