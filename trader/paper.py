"""`trader.paper`: a function for each paper command.

`config` is the account's TOML file, or a dict of the same shape; `db` is the database; `jobs` is
the cores to use, by default all.

    trader.paper.step("etfs.toml", as_of="2024-06-28")
    trader.paper.status("etfs").orders
"""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import overload

import pandas as pd

from storage.database import DEFAULT_DB, Database, DatabaseSource
from trader.accounts import controls, rewinding
from trader.accounts.account import AccountInUseError, exclusive, get_account
from trader.accounts.binding import moved_defaults
from trader.accounts.expectation import among_backtest_periods
from trader.accounts.health import Overview, healths
from trader.accounts.hooks import Hooks, service_page
from trader.accounts.outcome import Step, with_outcome
from trader.accounts.service import TICK_SECONDS, serve
from trader.accounts.statement import Statement
from trader.accounts.stepping import step_and_tell
from trader.accounts.verification import verify
from trader.config.reader import ConfigSource, read_config
from trader.config.registry import runs_user_code
from trader.core.errors import InputError
from trader.engine.executors import Workers
from trader.mirror import hooks as mirror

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


def step(
    config: ConfigSource,
    *,
    as_of: date | str | None = None,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
) -> Step:
    """Open the config's account or bring it up to date, using no data after `as_of`."""
    read, day = read_config(config), _day(as_of) if as_of else None
    settings = read.settings()
    page = Path(settings.paper.report) if settings.paper.report else None
    with Database(db) as database, exclusive(database, settings.name):
        try:
            return step_and_tell(database, read, day, Workers(jobs), may_open=True)
        finally:
            _hooks().rewrite_page(database, settings.name, page)


def run(
    *configs: ConfigSource,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
    overrides: Sequence[str] = (),
    stop: threading.Event | None = None,
    tick_seconds: float = TICK_SECONDS,
) -> None:
    """Step each config's account after every close, until `stop` is set. `step` opens them."""
    serve(configs, db, Workers(jobs), overrides, stop or threading.Event(), tick_seconds, _hooks())


@overload
def status(*, db: DatabaseSource = ...) -> Overview: ...
@overload
def status(
    config: ConfigSource,
    *,
    db: DatabaseSource = ...,
    whole_shares: bool = ...,
    jobs: int | None = ...,
) -> Statement: ...
def status(
    config: ConfigSource = None,
    *,
    db: DatabaseSource = DEFAULT_DB,
    whole_shares: bool = False,
    jobs: int | None = None,
) -> Statement | Overview:
    """One account, by its config or its name; with neither, the health of every account.

    `whole_shares` rounds the orders for a broker. To rank the account's return, this may fit the
    models of a backtest of the days before it.
    """
    with Database(db, create=False) as database:
        if config is None:
            return Overview(healths(database))
        read = None if is_name(config) else read_config(config)
        with database.read() as transaction:
            account = get_account(transaction, read.settings().name if read else str(config))
        statement = Statement(database, account.run, whole_shares=whole_shares)
        if read:
            statement.moved_defaults = moved_defaults(account.settings, read)
        if read or not runs_user_code(account.settings.model):
            statement.expectation = among_backtest_periods(
                database,
                statement.spans,
                statement.health.total_return,
                Workers(jobs),
                statement.seconds_a_fit,
            )
        return statement


def is_name(config: ConfigSource) -> bool:
    """Whether this is an account's name, and not a config."""
    if not isinstance(config, str | os.PathLike):
        return False
    return Path(config).suffix.lower() != ".toml" and not os.path.isfile(config)  # noqa: PTH113 (never raises)


def apply(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> list[str]:
    """Adopt a changed config and today's defaults from the next day on. Return the changes."""
    with _changing(config, db) as (database, _):
        return controls.apply(database, read_config(config))


def accept(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> list[str]:
    """Take the suspect bars that hold a day as real, for the next step. Return what was doubted."""
    with _changing(config, db) as (database, name):
        return controls.accept(database, name)


def rewind(
    config: ConfigSource,
    to: date | str,
    *,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
) -> Step:
    """Redo the days after `to` from the sources as they are now, even after ruin.

    The undone days stay on record, and the redone ones are marked late.
    """
    read, day = read_config(config), _day(to)
    with _changing(read, db) as (database, name):
        last_day = rewinding.undo(database, read, day)
        mirror.cancel(database, name)
        try:
            with exclusive(database, name):
                done = step_and_tell(database, read, last_day, Workers(jobs), may_open=False)
        except AccountInUseError:
            done = with_outcome(database, Step(name), None, None)
            done.notes.append("The process that is stepping this account will redo the days.")
        done.notes.insert(0, f"Undid the days after {day}, up to {last_day}. They stay on record.")
        return done


def pause(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> None:
    """Send no new orders. Those already out fill, and positions are held and marked."""
    with _changing(config, db) as (database, name):
        controls.set_status(database, name, "paused")


def resume(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> None:
    """Trade a paused account again, from its next day on."""
    with _changing(config, db) as (database, name):
        controls.set_status(database, name, "active")


def close(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> None:
    """End the account at its last mark, for good. Its record stays."""
    with _changing(config, db) as (database, name):
        controls.set_status(database, name, "closed")
        mirror.cancel(database, name)


@contextmanager
def _changing(config: ConfigSource, db: DatabaseSource) -> Iterator[tuple[Database, str]]:
    """The database and the account's name. Afterwards its published page shows the change."""
    settings = read_config(config).settings()
    with Database(db, create=False) as database:
        try:
            yield database, settings.name
        finally:
            page = Path(settings.paper.report or service_page(database, settings.name))
            if settings.paper.report or page.exists():
                _hooks().rewrite_page(database, settings.name, page)


def _day(given: date | str) -> date:
    try:
        day: date = pd.Timestamp(given).date()
    except ValueError:
        raise InputError(f"{given} is not a date. Write one as 2024-06-28.") from None
    return day


def _hooks() -> Hooks:
    return Hooks(_publish, mirror.sync)


def _publish(database: Database, name: str, path: Path) -> None:
    from trader.reporting.report import report

    report(name, path, db=database.path)
