"""`trader.paper`: a function for each paper command.

`config` is the account's TOML file, or a dict of the same shape. `status`, `accept`, `pause`,
`resume` and `close` also take the account's name. A day is a `datetime.date`, or text such as
"2024-06-28".
"""

import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, overload

import pandas as pd

from storage import accounts
from storage.database import DEFAULT_DB, Database, DatabaseSource
from trader.accounts.account import AccountInUseError, default_page, exclusive, get_account
from trader.accounts.health import FAILED, Overview, healths
from trader.config.reader import Config, ConfigSource, read_config
from trader.core.errors import EXPECTED_ERRORS, InputError
from trader.engine.executors import Workers
from trader.mirror import hooks as mirror

# Each command imports what it needs, since together they need most of the package.
if TYPE_CHECKING:
    from trader.accounts.outcome import Step
    from trader.accounts.statement import Statement
    from trader.accounts.verification import Verification

__all__ = [
    "accept",
    "apply",
    "close",
    "pause",
    "resume",
    "rewind",
    "run",
    "status",
    "step",
    "verify",
]

log = logging.getLogger("trader")


def step(
    config: ConfigSource,
    *,
    as_of: date | str | None = None,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
) -> "Step":
    """Open the config's account or bring it up to date, and return what was done.

    With `as_of`, the step stops at that day and uses no later data.

        trader.paper.step("etfs.toml").orders
    """
    read, day = read_config(config), _day(as_of) if as_of else None
    settings = read.settings()
    with Database(db) as database, exclusive(database, settings.name):
        try:
            return _step(database, read, settings.name, day, jobs, may_open=True)
        finally:
            if settings.paper.report:
                _publish(db, settings.name, Path(settings.paper.report))


def run(
    *configs: ConfigSource,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
    overrides: Sequence[str] = (),
    stop: threading.Event | None = None,
    tick_seconds: float = 20.0,
) -> None:
    """Step the account of each of `configs` after every close, until the event `stop` is set.

    The accounts must have been opened by `step`. `overrides` are texts such as
    "paper.retry_minutes=5". The service checks what is due every `tick_seconds`.

        import threading

        stop = threading.Event()
        threading.Timer(0.1, stop.set).start()
        trader.paper.run("etfs.toml", stop=stop)
    """
    from trader.accounts.service import Service

    service = Service(
        db, overrides, Workers(jobs), stop or threading.Event(), _publish, mirror.sync
    )
    service.run(configs, tick_seconds)


@overload
def status(*, db: DatabaseSource = ...) -> Overview: ...
@overload
def status(
    config: ConfigSource,
    *,
    db: DatabaseSource = ...,
    whole_shares: bool = ...,
    jobs: int | None = ...,
) -> "Statement": ...
def status(
    config: ConfigSource = None,
    *,
    db: DatabaseSource = DEFAULT_DB,
    whole_shares: bool = False,
    jobs: int | None = None,
) -> "Statement | Overview":
    """Return one account's statement, by its config or its name; or else every account's health.

    `whole_shares` rounds the orders for a broker. To rank the account's return, this may fit the
    models of a backtest of the days before it opened.

        trader.paper.status("etfs").orders
        trader.paper.status().accounts
    """
    if config is None:
        with Database(db, create=False) as database:
            return Overview(healths(database))

    from trader.accounts.binding import moved_defaults
    from trader.accounts.expectation import among_backtest_periods
    from trader.accounts.statement import Statement
    from trader.config.registry import runs_user_code

    with Database(db, create=False) as database:
        read = None if is_name(config) else read_config(config)
        with database.read() as transaction:
            account = get_account(transaction, read.settings().name if read else str(config))
        statement = Statement(database, account.run, whole_shares=whole_shares)
        if read:
            statement.moved_defaults = moved_defaults(account.settings, read)
        if read or not runs_user_code(account.settings.model):
            statement.expectation = among_backtest_periods(
                database, statement.spans, statement.health.total_return, Workers(jobs)
            )
        return statement


def is_name(config: ConfigSource) -> bool:
    """Whether this is an account's name, and not a config."""
    if not isinstance(config, str | os.PathLike):
        return False
    return Path(config).suffix.lower() != ".toml" and not os.path.isfile(config)  # noqa: PTH113 (never raises)


def verify(
    config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB, jobs: int | None = None
) -> "Verification":
    """Backtest the account's own days from its stored prices, and return how the two compare.

    Nothing is downloaded, and nothing is written.

        assert trader.paper.verify("etfs.toml").ok
    """
    from trader.accounts import verification

    name = read_config(config).settings().name
    with Database(db, create=False) as database:
        return verification.verify(database, name, Workers(jobs))


def apply(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> list[str]:
    """Adopt a changed config and today's defaults, from the next trading day on.

    Return a line of text for each change.

        trader.paper.apply("etfs.toml")
    """
    from trader.accounts import controls

    read = read_config(config)
    with _changing(read, db) as (database, _):
        return controls.apply(database, read)


def accept(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> list[str]:
    """Confirm that the suspect prices at which the account waits are real, for the next step.

    Return a line of text for each, which says why it was suspect.

        if trader.paper.step("etfs.toml").held:
            trader.paper.accept("etfs.toml")
    """
    from trader.accounts import controls

    with _changing(config, db) as (database, name):
        return controls.accept(database, name)


def rewind(
    config: ConfigSource,
    to: date | str,
    *,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
) -> "Step":
    """Redo the days after the day `to` from the prices as they are now, and return what was done.

    This works even after ruin. The undone days stay on record, and the redone ones are marked late.

        days = trader.paper.step("etfs.toml").days
        if len(days) > 1:
            trader.paper.rewind("etfs.toml", to=days[0])
    """
    from trader.accounts import rewinding
    from trader.accounts.outcome import Step, with_outcome

    read, day = read_config(config), _day(to)
    with _changing(read, db) as (database, name):
        last_day = rewinding.undo(database, read, day)
        mirror.cancel(database, name)
        try:
            with exclusive(database, name):
                done = _step(database, read, name, last_day, jobs, may_open=False)
        except AccountInUseError:
            done = with_outcome(database, Step(name), None, None)
            done.notes.append("The process that is stepping this account will redo the days.")
        undone = f"Undid the days after {day}, up to {last_day}. `trader export` lists them as"
        done.notes.insert(0, f"{undone} the account's table `undone`.")
        return done


def pause(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> None:
    """Send no new orders. Those already sent still fill, and positions are kept and valued.

    Only steps from now on are affected.

        trader.paper.pause("etfs.toml")
    """
    _set_status(config, db, "paused")


def resume(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> None:
    """Trade a paused account again.

    This takes effect on its next trading day.

        trader.paper.resume("etfs.toml")
    """
    _set_status(config, db, "active")


def close(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> None:
    """End the account for good, at the value that it had at its last close.

    Its open orders are cancelled, at a linked broker too. Its record stays.

        trader.paper.close("etfs.toml")
    """
    _set_status(config, db, "closed")


def _step(
    database: Database,
    config: Config,
    name: str,
    as_of: date | None,
    jobs: int | None,
    *,
    may_open: bool,
) -> "Step":
    from trader.accounts.stepping import note_problem, step_and_notify

    workers = Workers(jobs)
    try:
        return step_and_notify(database, config, as_of, workers, may_open=may_open)
    except (Exception, SystemExit) as error:
        note_problem(database, name, f"{FAILED}{error}", alarming=True)
        raise


def _set_status(config: ConfigSource, db: DatabaseSource, status: accounts.Status) -> None:
    from trader.accounts import controls

    with _changing(config, db) as (database, name):
        controls.set_status(database, name, status)
        if status == "closed":
            mirror.cancel(database, name)


@contextmanager
def _changing(config: ConfigSource, db: DatabaseSource) -> Iterator[tuple[Database, str]]:
    """The database and the account's name. Afterwards its published page shows the change."""
    with Database(db, create=False) as database:
        if is_name(config):
            with database.read() as transaction:
                settings = get_account(transaction, str(config)).settings
        else:
            settings = read_config(config).settings()
        try:
            yield database, settings.name
        finally:
            page = Path(settings.paper.report or default_page(database, settings.name))
            if settings.paper.report or page.exists():
                _publish(db, settings.name, page)


def _publish(db: DatabaseSource, name: str, page: Path) -> None:
    """Rewrite the account's page. One that cannot be written stops nothing."""
    from trader.reporting.report import report

    try:
        with Database(db, create=False) as database, database.read() as transaction:
            exists = accounts.find_account(transaction, name)
        if exists:
            report(name, page, db=db)
    except EXPECTED_ERRORS as error:
        log.warning("The page %s was not rewritten: %s", page, error)


def _day(given: date | str) -> date:
    try:
        day: date = pd.Timestamp(given).date()
    except ValueError:
        raise InputError(f"{given} is not a date. Write one as 2024-06-28.") from None
    return day
