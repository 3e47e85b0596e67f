"""One step: every finished trading day that the account has not stored yet."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path

from storage import accounts
from storage.database import Database
from storage.errors import StorageError
from trader.accounts import notifications
from trader.accounts.account import (
    Account,
    change_terms,
    find_account,
    get_account,
)
from trader.accounts.binding import bound_settings
from trader.accounts.intake import first_intake, last_frozen_day, next_intake
from trader.accounts.outcome import Step, with_outcome
from trader.accounts.posting import post_days
from trader.config.reader import Config
from trader.config.registry import build_lineup
from trader.config.settings import Settings
from trader.core import clock
from trader.core.errors import EXPECTED_ERRORS, InputError
from trader.data.panel import Panel
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.text.numbers import listed

log = logging.getLogger("trader")

# Writes the named account's page. Reports are a layer above, so the caller hands this in.
Publisher = Callable[[Database, str, Path], object]


def step_and_tell(
    database: Database, config: Config, as_of: date | None, workers: Workers, publish: Publisher
) -> Step:
    """Step an account whose lock is held, then send notifications and rewrite its page."""
    settings = config.settings()
    try:
        done = _step(database, config, as_of, workers)
    except Exception as error:
        _note_problem(database, settings.name, f"The step failed: {error}", alarming=True)
        raise
    changed = _note_problem(database, settings.name, done.problem, alarming=done.stale)
    if done.absent:
        notifications.send(f"{done.name}: bars are missing", listed(done.absent))
    if done.days and done.status == "ruined":
        notifications.send(f"{done.name} is ruined", repr(done))
    elif done.days and len(done.orders):
        notifications.send(f"{done.name}: new orders", repr(done))
    page = Path(settings.paper.report) if settings.paper.report and done.last_day else None
    if page and (done.days or changed or not page.exists()):
        try:
            publish(database, settings.name, page)
        except EXPECTED_ERRORS as error:
            log.warning("The page %s was not rewritten: %s", page, error)
    return done


def _step(database: Database, config: Config, as_of: date | None, workers: Workers) -> Step:
    settings = config.settings()
    if settings.name.isdecimal():
        raise InputError(f"name = {settings.name} would be taken for a run's id. Add a letter.")
    with database.read() as transaction:
        account = find_account(transaction, settings.name)
    if account and (account.finished or (as_of and as_of <= account.last_day)):
        if not account.finished:
            _bound_settings(database, account, config)
        return with_outcome(database, Step(settings.name), None, as_of)
    if account:
        settings, frozen = _bound_settings(database, account, config)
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
    return with_outcome(database, done, intake, as_of)


def _bound_settings(database: Database, account: Account, config: Config) -> tuple[Settings, Panel]:
    with database.read() as transaction:
        frozen = last_frozen_day(transaction, account)
    return bound_settings(account.settings, config, frozen.symbols), frozen


def _with_current_models(database: Database, account: Account, settings: Settings) -> Account:
    before, now = account.terms[-1].model_versions, build_lineup(settings.model).versions
    if before == now:
        return account
    with database.write() as transaction:
        detail = f"an upgrade changed the model version from {before} to {now}"
        current = get_account(transaction, settings.name)
        change_terms(transaction, current, "upgraded", detail, model_versions=now)
        return get_account(transaction, settings.name)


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
