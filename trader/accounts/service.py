"""The unattended service.

APScheduler sleeps in one long wait that a laptop's suspend or a clock change does not interrupt.
So it ticks often, and each tick asks the database, the calendar and the wall clock what is due.

Each step, and each writing of a page, runs in a short-lived process. So the service never holds an
account's history or a model's libraries, and it outlives a forecaster that hangs or crashes.
"""

import gc
import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from storage.database import Database, DatabaseSource
from trader.accounts import notifications
from trader.accounts.account import default_page, exclusive, find_account, get_account
from trader.accounts.health import FAILED
from trader.accounts.isolation import in_own_process
from trader.accounts.stepping import note_problem, step_and_notify
from trader.config.paper_settings import Paper
from trader.config.reader import Config, ConfigSource, read_config
from trader.core import clock
from trader.core.errors import EXPECTED_ERRORS, InputError
from trader.engine.executors import Workers

log = logging.getLogger("trader")

# Accounts take turns, to save memory. One that takes longer than this goes on beside the next.
TURN_SECONDS = 10.0
# A step that has run this long is taken to be hung. Each next try gets twice as long as the last.
HUNG_SECONDS = 1800.0
# How long a step may go on after a stop is asked for. Cutting one short loses nothing.
GRACE_SECONDS = 10.0


@dataclass(frozen=True)
class Service:
    """`publish` and `sync` come from the layers above. Each is given the account's name."""

    db: DatabaseSource
    overrides: Sequence[str]
    workers: Workers
    stop: threading.Event
    # Writes the account's page to the path.
    publish: Callable[[DatabaseSource, str, Path], None]
    # Syncs a linked broker account, and returns how soon to do so again, if at all.
    sync: Callable[[Database, str], timedelta | None]

    def run(self, configs: Sequence[ConfigSource], tick_seconds: float) -> None:
        """Step each config's account after every close, until `stop` is set. None is opened."""
        settings = [read_config(config, self.overrides).settings() for config in configs]
        names = [each.name for each in settings]
        if len(set(names)) < len(names):
            raise InputError(f"Two configs name the same account: {', '.join(names)}.")
        with ExitStack() as locks:
            with _existing(self.db) as database:
                with database.read() as transaction:
                    if not any(find_account(transaction, name) for name in names):
                        get_account(transaction, names[0])  # It says what is missing.
                for name in names:
                    locks.enter_context(exclusive(database, name))
            served = [
                _Served(self, _existing(self.db), config, each.name, each.paper)
                for config, each in zip(configs, settings, strict=True)
            ]

            def tick() -> None:
                for each in served:
                    each.attend()

            log.info("Serving %s.", ", ".join(names))
            try:
                _tick_until(self.stop, tick, tick_seconds)
            finally:
                deadline = time.monotonic() + GRACE_SECONDS
                for each in served:
                    each.finish(deadline)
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
        # Not `stop.wait()`: a signal handler that sets the event could find its lock taken.
        while not stop.is_set():
            time.sleep(min(seconds, 0.5))
            # A clock that jumped forward and back leaves the next tick in the far future.
            next_tick, now = scheduler.get_job(job.id).next_run_time, datetime.now(UTC)
            if next_tick > now + timedelta(seconds=seconds):
                job.modify(next_run_time=now)
    finally:
        stop.set()  # In Python, Ctrl-C arrives here as an exception.
        scheduler.shutdown(wait=False)


@dataclass
class _Served:
    """One account. A thread of its own waits for its work, so that a hang holds up no other."""

    service: Service
    database: Database  # The file is open only within `with`, so it can be moved or restored.
    config: ConfigSource
    name: str
    paper: Paper  # as the last successful step read it
    tried_at: datetime | None = None  # the last step
    sync_at: datetime | None = None  # when the broker's account is next synced
    hangs: int = 0  # since the last successful step
    worker: threading.Thread | None = None
    cancel: threading.Event = field(default_factory=threading.Event)

    def attend(self) -> None:
        """Start on whatever is due, unless earlier work goes on, and wait for one turn at most."""
        stop, turn_ends = self.service.stop, time.monotonic() + TURN_SECONDS
        if stop.is_set() or (self.worker and self.worker.is_alive()):
            return
        self.worker = threading.Thread(target=self._work, daemon=True)
        self.worker.start()
        while self.worker.is_alive() and not stop.is_set() and time.monotonic() < turn_ends:
            self.worker.join(0.1)

    def finish(self, deadline: float) -> None:
        """Let work in hand go on until `deadline`, on the monotonic clock, and then end it."""
        if self.worker:
            self.worker.join(max(deadline - time.monotonic(), 0))
            self.cancel.set()
            self.worker.join(1.0)

    def _work(self) -> None:
        now = clock.now()
        if self._step_is_due(now):
            self.tried_at, self.sync_at = now, now
            self._logging_failure(self._step)
        if self.sync_at and now >= self.sync_at and not self.cancel.is_set():
            self.sync_at = None
            self._logging_failure(self._sync)
            gc.collect()  # The command collects so seldom that this would pile up for months.

    def _logging_failure(self, work: Callable[[], None]) -> None:
        """One failure must not stop the account's next try."""
        try:
            work()
        except Exception as error:
            unexpected = not isinstance(error, EXPECTED_ERRORS)
            log.error("%s: %s", self.name, error, exc_info=unexpected)

    def _step_is_due(self, now: datetime) -> bool:
        """The account is read afresh, since a command may have moved it."""
        if self.tried_at is None:
            return True
        # A last try that lies in the future was timed by a clock that has since gone back.
        pause = timedelta(minutes=self.paper.retry_minutes)
        may_retry = not self.tried_at <= now < self.tried_at + pause
        try:
            with self.database, self.database.read() as transaction:
                account = get_account(transaction, self.name)
        except EXPECTED_ERRORS:  # The step will say what is wrong.
            return may_retry
        if account.finished:
            return False
        due = account.timetable.due(account.last_day)
        failed = (account.state.problem or "").startswith(FAILED)
        return self.tried_at < due <= now or (may_retry and (due <= now or failed))

    def _step(self) -> None:
        try:
            database = _existing(self.database.path)
        except EXPECTED_ERRORS as error:
            notifications.alarm(self.name, str(error), clock.now().date())
            raise
        with database:
            failure = self._try_step()
            # The signal that stops the service may also have ended the step, which is no failure.
            if failure is not None and not self.service.stop.wait(0.1):
                log.error("%s: %s%s", self.name, FAILED, failure)
                note_problem(database, self.name, f"{FAILED}{failure}", alarming=True)
            page = Path(self.paper.report or default_page(database, self.name))
        with suppress(TimeoutError):
            publish = partial(self.service.publish, database.path, self.name, page)
            in_own_process(publish, HUNG_SECONDS, self.cancel)

    def _try_step(self) -> str | None:
        """Return why the step failed, if it did."""
        try:
            # Read for every step, so that `trader paper apply` needs no restart.
            config = read_config(self.config, self.service.overrides)
            step = partial(_step, self.database.path, config, self.name, self.service.workers)
            outcome = in_own_process(step, HUNG_SECONDS * 2**self.hangs, self.cancel)
        except TimeoutError:
            self.hangs += 1
            return (
                "It ran for too long and was ended, since the forecaster may be hung. The fits so"
                " far are saved, and the next try gets twice as long."
            )
        except (InputError, ChildProcessError) as error:
            return str(error)
        if isinstance(outcome, str):
            return outcome
        self.paper, self.hangs = outcome, 0
        return None

    def _sync(self) -> None:
        with _existing(self.database.path) as database:
            if (pause := self.service.sync(database, self.name)) is not None:
                self.sync_at = clock.now() + pause


def _step(db: Path | None, config: Config, name: str, workers: Workers) -> Paper | str:
    """The task of a step's process. Return the config's `[paper]` table, or why the step failed."""
    try:
        settings = config.settings()
        if settings.name != name:
            raise InputError(f"The config now names {settings.name}. Restart the service.")
        with _existing(db) as database:
            done = step_and_notify(database, config, None, workers, may_open=False)
    except BaseException as error:  # Ctrl-C reaches the processes that fit, which raise it here.
        if not isinstance(error, (*EXPECTED_ERRORS, KeyboardInterrupt)):
            log.exception("%s: an unexpected error.", name)
        return str(error)
    if done.problem or not done.days:  # Stored days have been logged already.
        log.info("%s. %s", done.title, done.problem or "")
    if done.due and done.due > clock.now():
        log.info("%s: next step at %s.", name, done.due.isoformat(timespec="minutes"))
    return settings.paper
