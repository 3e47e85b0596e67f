"""The real service, on a clock that a test moves."""

import threading
import time
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest

import trader
from storage.database import Database
from trader.accounts.health import healths
from trader.accounts.service import _Served


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


@pytest.fixture
def service(monkeypatch):
    """Calling this moves the clock, lets the service act, and returns each account's last day.

    The first call names the configs, whose accounts it opens. Steps run in the test's process, so
    that they see its clock, and no page is written. Between calls the service does nothing, so a
    test can change files and the database without racing it.
    """
    now, threads, stop = [datetime.now(UTC)], [], threading.Event()
    # The accounts that may do what is due, once each, and a count of those that have.
    names, waiting, turns = [], set(), threading.Semaphore(0)
    work = _Served._work

    def when_let(served):
        if served.name in waiting:
            waiting.remove(served.name)
            try:
                work(served)
            finally:
                turns.release()

    monkeypatch.setattr("trader.core.clock.now", lambda: now[-1])
    monkeypatch.setattr("trader.paper._publish", lambda *_: None)
    monkeypatch.setattr("trader.accounts.service.in_own_process", lambda task, *_: task())
    monkeypatch.setattr(_Served, "_work", when_let)

    def at(new_york_time, *configs):
        moment = pd.Timestamp(new_york_time, tz="America/New_York")
        now.append(moment.tz_convert("UTC").to_pydatetime())
        if configs:
            names.extend(trader.paper.step(config).name for config in configs)
            options = {"stop": stop, "tick_seconds": 0.01, "jobs": 1}
            threads.append(threading.Thread(target=trader.paper.run, args=configs, kwargs=options))
            threads[0].start()
        waiting.update(names)
        assert all(turns.acquire(timeout=90) for _ in names), "timed out"
        if not Path("trader.db").exists():
            return None
        with Database("trader.db") as database:
            return {each.name: str(each.last_day) for each in healths(database)}

    yield at
    stop.set()
    for thread in threads:
        thread.join()
