"""`trader.paper`: a function for each paper command. It hands accounts a way to publish."""

import threading
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import pandas as pd

from storage.database import DEFAULT_DB, Database, DatabaseSource
from trader.accounts.account import exclusive
from trader.accounts.controls import apply, close, pause, resume
from trader.accounts.outcome import Step
from trader.accounts.service import TICK_SECONDS, serve
from trader.accounts.statement import status
from trader.accounts.stepping import step_and_tell
from trader.accounts.verification import verify
from trader.config.reader import ConfigSource, read_config
from trader.engine.executors import Workers

__all__ = ["apply", "close", "pause", "resume", "run", "status", "step", "verify"]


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
        return step_and_tell(database, read_config(config), day, Workers(jobs), _publish)


def run(
    *configs: ConfigSource,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
    overrides: Sequence[str] = (),
    stop: threading.Event | None = None,
    tick_seconds: float = TICK_SECONDS,
) -> None:
    """Step each config's account after every close, until `stop` is set."""
    serve(configs, db, Workers(jobs), overrides, stop or threading.Event(), tick_seconds, _publish)


def _publish(database: Database, name: str, path: Path) -> None:
    from trader.reporting.report import report

    report(name, path, db=database.path)
