"""One step: every finished trading day that the account has not stored yet."""

import logging
from contextlib import suppress
from datetime import date

from storage import accounts, runs
from storage.database import Database
from storage.errors import StorageError
from trader.accounts import notifications
from trader.accounts.account import (
    Account,
    change_terms,
    check_unchanged,
    find_account,
    frozen_days,
    get_account,
)
from trader.accounts.binding import bound_settings, moved_defaults, with_operational
from trader.accounts.feeds import save_feeds
from trader.accounts.health import WAITING
from trader.accounts.holds import Suspect, holding, stored_suspects
from trader.accounts.intake import Intake, first_intake, next_intake
from trader.accounts.outcome import Step, with_outcome
from trader.accounts.posting import post_days
from trader.config.reader import Config
from trader.config.registry import build_lineup
from trader.config.stored import stored_settings
from trader.core import clock
from trader.core.errors import InputError
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.text.numbers import listed, money

log = logging.getLogger("trader")


def step_and_notify(
    database: Database, config: Config, as_of: date | None, workers: Workers, *, may_open: bool
) -> Step:
    """Step an account whose lock is held, keep what it waits for, and notify the user.

    If this raises, the caller records the failure with `note_problem`.
    """
    done = Step(config.settings().name)
    _step(database, config, done, as_of, workers, may_open=may_open)
    note_problem(database, done.name, done.problem, alarming=done.stale)
    if done.absent:
        notifications.send(f"{done.name}: bars are missing", listed(done.absent))
    if done.days and done.status == "ruined":
        notifications.send(f"{done.name} is ruined", repr(done))
    elif done.days and len(done.orders) and not done.held:
        notifications.send(f"{done.name}: new orders", repr(done))
    return done


def note_problem(database: Database, name: str, problem: str | None, *, alarming: bool) -> None:
    """Keep the problem for `status`, and send it once."""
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


def _step(
    database: Database,
    config: Config,
    done: Step,
    as_of: date | None,
    workers: Workers,
    *,
    may_open: bool,
) -> None:
    if done.name.isdecimal():
        raise InputError(f"name = {done.name} would be taken for a run's id. Add a letter.")
    with database.read() as transaction:
        account = (find_account if may_open else get_account)(transaction, done.name)
    if account:
        intake = (
            None if account.finished else _go_on(database, account, config, done, as_of, workers)
        )
    else:
        settings = config.settings()
        intake = first_intake(database, settings, as_of)
        if intake.plan is None:
            done.problem = f"{WAITING}the first trading day from {settings.trading.start}."
            return
        _process(database, None, intake, done, workers)
        done.opened = True
        done.notes.append(
            f"Opened a new account, {done.name}, with {money(settings.trading.cash)} in cash, in"
            f" {database.path}. If you meant an existing one, check --db and the current folder."
        )
    with_outcome(database, done, intake, as_of)
    if intake:
        _note_suspects(database, done, intake.suspects)


def _go_on(
    database: Database,
    account: Account,
    config: Config,
    done: Step,
    as_of: date | None,
    workers: Workers,
) -> Intake | None:
    """Process an open account's new days. After a rewind, each gets the terms that it had."""
    account, intake = _bound(database, account, config), None
    end = min(as_of or date.max, account.settings.data.end or date.max)
    while not account.finished and account.last_day < end:
        account = _with_current_models(database, account)
        terms, until = account.next_terms
        settings = with_operational(stored_settings(terms.settings), account.settings)
        intake = next_intake(database, account, settings, as_of)
        account = _process(database, account, intake, done, workers)
        if intake.plan is None or account.last_day < (until or date.max):
            break
    return intake


def _process(
    database: Database, account: Account | None, intake: Intake, done: Step, workers: Workers
) -> Account:
    if plan := intake.plan:
        fitter = Fitter(database, [plan], workers)
        fitter.finish()
        done.fits += fitter.computed
        forecasts = forecast(plan, database)
        days = post_days(database, account, intake, plan, forecasts)
        done.days += days
        done.absent += [text for day in days for text in intake.readiness.absent.get(day, [])]
        done.notes += forecasts.notes
    elif account and not holding(intake.suspects):  # The source may still have revised the past.
        with database.write() as transaction:
            check_unchanged(transaction, account)
            frozen = frozen_days(transaction, account, account.last_day)
            save_feeds(transaction, account.run.id, intake.feeds, frozen)
    with database.read() as transaction:
        return get_account(transaction, done.name)


def _bound(database: Database, account: Account, config: Config) -> Account:
    """Refuse a changed config, and store what may change freely, for those who have no config."""
    with database.read() as transaction:
        symbols = frozen_days(transaction, account, account.last_day).symbols
    settings = bound_settings(account.settings, config, symbols)
    run, moved = account.run, moved_defaults(account.settings, config)
    if settings == account.settings and moved == run.summary.get("moved_defaults", []):
        return account
    with database.write() as transaction:
        check_unchanged(transaction, account)
        stored, summary = settings.model_dump(mode="json"), run.summary | {"moved_defaults": moved}
        accounts.update_terms(transaction, run.id, len(account.terms) - 1, settings=stored)
        runs.update_run(transaction, run.id, settings=stored, summary=summary)
        return get_account(transaction, run.name)


def _with_current_models(database: Database, account: Account) -> Account:
    terms, until = account.next_terms
    if until or terms.model_versions == (now := build_lineup(account.settings.model).versions):
        return account
    with database.write() as transaction:
        check_unchanged(transaction, account)
        detail = f"an upgrade changed the model version from {terms.model_versions} to {now}"
        change_terms(transaction, account, "upgraded", detail, model_versions=now)
        return get_account(transaction, account.run.name)


def _note_suspects(database: Database, done: Step, suspects: list[Suspect]) -> None:
    """Keep them for `status` and `paper accept`, and tell the user of each bar once."""
    with database.write() as transaction:
        account = get_account(transaction, done.name)
        before = stored_suspects(account)
        # `paper accept` may have run during this step.
        accepted = {(each.bar, each.values): each for each in before if each.accepted}
        suspects = [accepted.get((each.bar, each.values), each) for each in suspects]
        kept = [each.model_dump(mode="json") for each in suspects if each.day > account.last_day]
        if kept != (account.state.held or []):
            accounts.update_account(transaction, account.run.id, held=kept)
    told = {suspect.bar for suspect in holding(before)}
    if done.problem and any(suspect.bar not in told for suspect in holding(suspects)):
        notifications.send(f"{done.name} needs attention", done.problem)
