"""The unattended service.

APScheduler sleeps in one long wait that a laptop's suspend or a clock change does not interrupt.
So it ticks often, and each tick asks the database, the calendar and the wall clock what is due.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from storage.database import Database, DatabaseSource
from trader.accounts import notifications
from trader.accounts.account import exclusive, find_account, get_account
from trader.accounts.health import FAILED
from trader.accounts.hooks import Hooks, service_page
from trader.accounts.stepping import note_problem, step_and_tell
from trader.config.reader import Config, ConfigSource, read_config
from trader.config.settings import Settings
from trader.core import clock
from trader.core.errors import EXPECTED_ERRORS, InputError
from trader.engine.executors import Workers, kill_worker_processes

log = logging.getLogger("trader")

TICK_SECONDS = 20.0
# Accounts take turns, but one that takes longer than this goes on beside the next.
TURN_SECONDS = 3.0
# A step that has run this long is reported as hung.
HUNG_SECONDS = 1800.0
# How long a step may go on after a stop is asked for. Cutting one short loses nothing.
GRACE_SECONDS = 10.0


def serve(
    configs: Sequence[ConfigSource],
    db: DatabaseSource,
    workers: Workers,
    overrides: Sequence[str],
    stop: threading.Event,
    tick_seconds: float,
    hooks: Hooks,
) -> None:
    """Step each config's account after every close, until `stop` is set. It opens no account."""
    settings = [read_config(config, overrides).settings() for config in configs]
    names = [each.name for each in settings]
    if len(set(names)) < len(names):
        raise InputError(f"Two configs name the same account: {', '.join(names)}.")
    with ExitStack() as locks:
        with _existing(db) as database:
            with database.read() as transaction:
                if not any(find_account(transaction, name) for name in names):
                    get_account(transaction, names[0])  # It says what is missing.
            for name in names:
                locks.enter_context(exclusive(database, name))
        served = [
            _Served(config, overrides, each, database.path, workers, hooks)
            for config, each in zip(configs, settings, strict=True)
        ]

        def tick() -> None:
            for each in served:
                if not stop.is_set():
                    each.attend()

        log.info("Serving %s.", ", ".join(names))
        try:
            _tick_until(stop, tick, tick_seconds)
        finally:
            deadline = time.monotonic() + GRACE_SECONDS
            for each in served:
                each.wait(deadline - time.monotonic())
            kill_worker_processes()
            log.info("Stopped.")


def _existing(db: DatabaseSource) -> Database:
    if db is not None and not Path(db).exists():
        raise InputError(
            f"There is no database at {Path(db).absolute()}, and the service opens no account."
            " Check --db and the current folder, or open the account with `trader paper step`."
        )
    return Database(db, create=False)


def _tick_until(stop: threading.Event, tick: Callable[[], None], seconds: float) -> None:
    from apscheduler.executors.debug import DebugExecutor
    from apscheduler.schedulers.background import BackgroundScheduler
    from apscheduler.triggers.base import BaseTrigger

    class AfterAPause(BaseTrigger):  # type: ignore[misc]
        """APScheduler's own interval would first list every tick that a jump forward skipped."""

        def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime:
            return now + timedelta(seconds=seconds) if previous else now

    # Ticks are brief and start their own threads, so they run in the scheduler's, with no pool.
    scheduler = BackgroundScheduler(timezone=UTC, executors={"default": DebugExecutor()})
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    job = scheduler.add_job(tick, AfterAPause(), misfire_grace_time=None)
    scheduler.start()
    try:
        # Without a timeout, Ctrl-C could not end this wait on Windows.
        while not stop.wait(min(seconds, 1.0)):
            # A clock that jumped forward and back leaves the next tick in the far future.
            next_tick, now = scheduler.get_job(job.id).next_run_time, datetime.now(UTC)
            if next_tick > now + timedelta(seconds=seconds):
                job.modify(next_run_time=now)
    finally:
        scheduler.shutdown(wait=False)


@dataclass
class _Served:
    """One account. Its work runs in a thread of its own, so that a hang holds up no other."""

    config: ConfigSource
    overrides: Sequence[str]
    settings: Settings  # as last read
    db: Path | None
    workers: Workers
    hooks: Hooks
    tried_at: datetime | None = None  # the last step
    sync_at: datetime | None = None  # when the broker's account is next synced
    worker: threading.Thread | None = None
    hung_at: float | None = None  # on the monotonic clock

    def attend(self) -> None:
        if self.worker is None or not self.worker.is_alive():
            self.hung_at = time.monotonic() + HUNG_SECONDS
            self.worker = threading.Thread(target=self._work, daemon=True)
            self.worker.start()
            self.wait(TURN_SECONDS)
        elif self.hung_at is not None and time.monotonic() > self.hung_at:
            self.hung_at = None
            self._logging_failure(self._report_hang)

    def wait(self, seconds: float) -> None:
        if self.worker and self.worker.is_alive():
            self.worker.join(max(seconds, 0))

    def _work(self) -> None:
        """Never raises: one failure must not stop the account's next try."""
        now = clock.now()
        if self._step_is_due(now):
            self.tried_at, self.sync_at = now, now
            self._logging_failure(self._step)
        if self.sync_at and now >= self.sync_at:
            self.sync_at = None
            self._logging_failure(self._sync)

    def _logging_failure(self, work: Callable[[], None]) -> None:
        try:
            work()
        except (Exception, SystemExit) as error:
            unexpected = not isinstance(error, EXPECTED_ERRORS)
            log.error("%s: %s", self.settings.name, error, exc_info=unexpected)

    def _step_is_due(self, now: datetime) -> bool:
        """The account is read afresh, since a command may have moved it."""
        if self.tried_at is None:
            return True
        # A last try that lies in the future was timed by a clock that has since gone back.
        pause = timedelta(minutes=self.settings.paper.retry_minutes)
        may_retry = not self.tried_at <= now < self.tried_at + pause
        try:
            with _existing(self.db) as database, database.read() as transaction:
                account = get_account(transaction, self.settings.name)
        except EXPECTED_ERRORS:  # The step will say what is wrong.
            return may_retry
        if account.finished:
            return False
        due = account.timetable.due(account.last_day)
        failed = (account.state.problem or "").startswith(FAILED)
        return self.tried_at < due <= now or (may_retry and (due <= now or failed))

    def _step(self) -> None:
        name = self.settings.name
        try:
            database = _existing(self.db)
        except EXPECTED_ERRORS as error:
            notifications.alarm(name, str(error), clock.now().date())
            raise
        with database:
            try:
                config = self._read_again(database)
                done = step_and_tell(database, config, None, self.workers, may_open=False)
            finally:
                self._publish(database)
        log.info("%s. %s", done.title, done.problem or "")
        if done.due and done.due > clock.now():
            log.info("%s: next step at %s.", name, done.due.isoformat(timespec="minutes"))

    def _read_again(self, database: Database) -> Config:
        """So that `trader paper apply` needs no restart."""
        name = self.settings.name
        try:
            config = read_config(self.config, self.overrides)
            settings = config.settings()
            if settings.name != name:
                raise InputError(f"The config now names {settings.name}. Restart the service.")
        except InputError as error:
            note_problem(database, name, f"{FAILED}{error}", alarming=True)
            raise
        self.settings = settings
        return config

    def _publish(self, database: Database) -> None:
        name, page = self.settings.name, self.settings.paper.report
        self.hooks.rewrite_page(
            database, name, Path(page) if page else service_page(database, name)
        )

    def _sync(self) -> None:
        with _existing(self.db) as database:
            if (pause := self.hooks.sync(database, self.settings.name)) is not None:
                self.sync_at = clock.now() + pause

    def _report_hang(self) -> None:
        problem = (
            f"{FAILED}it has run for {HUNG_SECONDS / 60:.0f} minutes, and may be hung in your"
            " forecaster. Other accounts go on. If it is hung, mend it and restart the service."
        )
        log.error("%s: %s", self.settings.name, problem)
        with _existing(self.db) as database:
            note_problem(database, self.settings.name, problem, alarming=True)
            self._publish(database)
