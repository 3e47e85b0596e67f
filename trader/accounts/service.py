"""The unattended service.

APScheduler sleeps in one long wait that a laptop's suspend or a clock change does not interrupt.
So it ticks often, and each tick asks the exchange's calendar and the wall clock what is due.
"""

import logging
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from storage.database import Database, DatabaseSource
from trader.accounts import notifications
from trader.accounts.account import exclusive, slug
from trader.accounts.stepping import Publisher, step_and_tell
from trader.config.overrides import with_values
from trader.config.reader import Config, ConfigSource, read_config
from trader.config.settings import Settings
from trader.core import clock
from trader.core.errors import EXPECTED_ERRORS, InputError
from trader.engine.executors import Workers

log = logging.getLogger("trader")

TICK_SECONDS = 20.0
# How long a step may go on after a stop is asked for. Cutting one short loses nothing.
GRACE_SECONDS = 10.0
AT_ONCE = datetime.min.replace(tzinfo=UTC)
NEVER = datetime.max.replace(tzinfo=UTC)


def serve(
    configs: Sequence[ConfigSource],
    db: DatabaseSource,
    workers: Workers,
    overrides: Sequence[str],
    stop: threading.Event,
    tick_seconds: float,
    publish: Publisher,
) -> None:
    """Step each config's account after every close, until `stop` is set."""
    from apscheduler.schedulers.background import BackgroundScheduler

    served = [
        _Served(config, overrides, read_config(config, overrides).settings()) for config in configs
    ]
    names = [each.settings.name for each in served]
    if len(set(names)) < len(names):
        raise InputError(f"Two configs name the same account: {', '.join(names)}.")
    busy = threading.Lock()

    def tick() -> None:
        with busy:
            for each in served:
                if not stop.is_set() and clock.now() >= each.next_try:
                    each.step(db, workers, publish)

    with ExitStack() as held:
        with Database(db) as database:
            for name in names:
                held.enter_context(exclusive(database, name))
        # It warns of each tick skipped during a long step, which is as it should be.
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        scheduler = BackgroundScheduler(timezone=UTC)
        scheduler.add_job(
            tick,
            "interval",
            seconds=tick_seconds,
            next_run_time=datetime.now(UTC),
            misfire_grace_time=None,
        )
        scheduler.start()
        log.info("Serving %s.", ", ".join(names))
        try:
            stop.wait()
        finally:
            scheduler.shutdown(wait=False)
            if busy.acquire(timeout=GRACE_SECONDS):
                busy.release()
            log.info("Stopped.")


@dataclass
class _Served:
    config: ConfigSource
    overrides: Sequence[str]
    settings: Settings  # as last read
    next_try: datetime = AT_ONCE

    def step(self, db: DatabaseSource, workers: Workers, publish: Publisher) -> None:
        """Never raises: one account's failure must not stop the others, or its own next try."""
        name, due = self.settings.name, None
        try:
            self._read_again()
            with Database(db) as database:
                done = step_and_tell(database, self._with_page(database), None, workers, publish)
            due = NEVER if done.status in ("closed", "ruined") else done.due
            log.info("%s. %s", done.page().title, done.problem or "")
        except Exception as error:
            log.error("%s: %s", name, error, exc_info=not isinstance(error, EXPECTED_ERRORS))
        retry = clock.now() + timedelta(minutes=self.settings.paper.retry_minutes)
        self.next_try = due if due and due > clock.now() else retry
        if self.next_try != NEVER:
            log.info("%s: next step at %s.", name, self.next_try.isoformat(timespec="minutes"))

    def _read_again(self) -> None:
        """So that `trader paper apply` needs no restart."""
        name = self.settings.name
        try:
            settings = read_config(self.config, self.overrides).settings()
            if settings.name != name:
                raise InputError(f"The config now names {settings.name}. Restart the service.")
        except InputError as error:
            notifications.alarm(name, str(error), clock.now().date())
            raise
        self.settings = settings

    def _with_page(self, database: Database) -> Config:
        assert database.path is not None
        beside_database = database.path.with_name(f"{slug(self.settings.name)}.html")
        config = read_config(self.config, self.overrides)
        page = {"paper.report": self.settings.paper.report or str(beside_database)}
        return replace(config, raw=with_values(config.raw, page))
