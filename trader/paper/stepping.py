"""One step: every finished trading day that the account has not stored yet."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from models.errors import ModelError
from storage import accounts
from storage.database import Database
from storage.errors import StorageError
from trader import clock
from trader.catalog import build_lineup
from trader.config import ConfigSource, read_config
from trader.data.dataset import resolve_targets
from trader.data.panel import Panel
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.errors import InputError
from trader.formats import money, plural
from trader.pages import Page, Readable
from trader.paper import notifications
from trader.paper.account import (
    Account,
    change_terms,
    differences,
    exclusive,
    find_account,
    get_account,
)
from trader.paper.intake import Intake, first_intake, last_frozen_day, next_intake
from trader.paper.orders import order_table, orders_of
from trader.paper.posting import post_days
from trader.results import DEFAULT_DB, DatabaseSource
from trader.settings import Settings

log = logging.getLogger("trader")

EXPECTED_ERRORS = (InputError, ModelError, StorageError, OSError)


@dataclass(repr=False)
class Step(Readable):
    """What a step did. `days` is empty if there was nothing new."""

    name: str
    days: list[date] = field(default_factory=list)
    fits: int = 0
    status: str = "not started"
    last_day: date | None = None
    equity: float | None = None
    orders: pd.DataFrame = field(default_factory=pd.DataFrame)
    problem: str | None = None  # what it is waiting for, or why the account is stale
    stale: bool = False
    due: datetime | None = None  # when the next day can be stepped

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"orders": self.orders.to_dict("records")}

    def page(self) -> Page:
        title = f"{self.name}: {plural(len(self.days), 'new day')}; {self.status}"
        if self.last_day:
            title += f", equity {money(self.equity)} on {self.last_day}"
        tables = [order_table(self.orders)] if len(self.orders) else []
        return Page(title, self.problem or "", tables, [])


def step(
    config: ConfigSource,
    *,
    as_of: date | str | None = None,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
) -> Step:
    """Open the config's account or bring it up to date, using no data after `as_of`."""
    settings = read_config(config).settings()
    day = pd.Timestamp(as_of).date() if as_of else None
    with Database(db) as database, exclusive(database, settings.name):
        return step_and_tell(database, settings, day, Workers(jobs))


def step_and_tell(
    database: Database, settings: Settings, as_of: date | None, workers: Workers
) -> Step:
    """Step an account whose lock is held, then send notifications and rewrite its page."""
    try:
        done = _step(database, settings, as_of, workers)
    except Exception as error:
        _note_problem(database, settings.name, f"The step failed: {error}", alarming=True)
        raise
    changed = _note_problem(database, settings.name, done.problem, alarming=done.stale)
    if done.days and done.status == "ruined":
        notifications.send(f"{done.name} is ruined", repr(done))
    elif done.days and len(done.orders):
        notifications.send(f"{done.name}: new orders", repr(done))
    if (
        (page := settings.paper.report)
        and done.last_day
        and (done.days or changed or not Path(page).exists())
    ):
        _publish(database, settings.name, Path(page))
    return done


def _step(database: Database, settings: Settings, as_of: date | None, workers: Workers) -> Step:
    if settings.name.isdecimal():
        raise InputError(f"name = {settings.name} would be taken for a run's id. Add a letter.")
    with database.read() as transaction:
        account = find_account(transaction, settings.name)
    if account and (account.finished or (as_of and as_of <= account.last_day)):
        if not account.finished:
            _bound_settings(database, account, settings)
        return _outcome(database, Step(settings.name), None, as_of)
    if account:
        settings, frozen = _bound_settings(database, account, settings)
        account = _with_current_models(database, account, settings)
        intake = next_intake(database, account, settings, frozen, as_of)
    else:
        intake = first_intake(database, settings, as_of)
    done = Step(settings.name)
    if plan := intake.plan:
        fitter = Fitter(database, [plan], workers)
        fitter.finish()
        done.fits = fitter.computed
        done.days = post_days(database, account, intake, plan, forecast(plan, database))
    elif account is None:
        done.problem = f"Waiting for the first trading day from {settings.trading.start}."
        return done
    return _outcome(database, done, intake, as_of)


def _bound_settings(
    database: Database, account: Account, settings: Settings
) -> tuple[Settings, Panel]:
    with database.read() as transaction:
        frozen = last_frozen_day(transaction, account)
    settings = resolve_targets(settings, frozen.symbols)
    if changes := differences(account.settings, settings):
        raise InputError(
            f"The config differs from the account {settings.name}, so nothing was done:\n  "
            + "\n  ".join(changes.values())
            + "\nUndo that, or run `trader paper apply` to use it from the next day on."
        )
    return settings, frozen


def _with_current_models(database: Database, account: Account, settings: Settings) -> Account:
    before, now = account.terms[-1].model_versions, build_lineup(settings.model).versions
    if before == now:
        return account
    with database.write() as transaction:
        detail = f"an upgrade changed the model version from {before} to {now}"
        current = get_account(transaction, settings.name)
        change_terms(transaction, current, "upgraded", detail, model_versions=now)
        return get_account(transaction, settings.name)


def _outcome(database: Database, done: Step, intake: Intake | None, as_of: date | None) -> Step:
    with database.read() as transaction:
        account = get_account(transaction, done.name)
        done.orders = orders_of(account, last_frozen_day(transaction, account))
    done.status, done.last_day, done.equity = account.status, account.last_day, account.book.equity
    if intake is None or account.finished:
        return done
    timetable = intake.timetable
    done.due = timetable.due(account.last_day)
    next_day = timetable.next_day(account.last_day)
    if intake.readiness.awaited:
        done.problem = f"Waiting for {intake.readiness.awaited}."
    elif clock.now() >= done.due and next_day <= min(
        as_of or next_day, timetable.settings.data.end or next_day
    ):
        now = min(clock.now(), timetable.close(as_of)) if as_of else clock.now()
        stale = timetable.staleness(account.last_day, now)
        done.stale = stale is not None
        done.problem = stale or f"Waiting for the targets' bars of {next_day}."
    return done


def _note_problem(database: Database, name: str, problem: str | None, *, alarming: bool) -> bool:
    """Keep the problem for `status`, and send it once. Return whether it is news."""
    news = True
    with suppress(StorageError):  # The database may itself be the problem.
        with database.read() as transaction:
            state = accounts.find_account(transaction, name)
        news = state is None or state.problem != problem
        if state and news:
            with database.write() as transaction:
                accounts.update_account(transaction, state.run_id, problem=problem)
    if problem and alarming and news:
        notifications.alarm(name, problem, clock.now().date())
    return news


def _publish(database: Database, name: str, path: Path) -> None:
    from trader.reporting.report import report

    try:
        report(name, path, db=database.path)
    except EXPECTED_ERRORS as error:
        log.warning("The page %s was not rewritten: %s", path, error)
