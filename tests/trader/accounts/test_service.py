import gc
import json
import logging
import multiprocessing
import os
import signal
import subprocess
import threading
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest

import trader
from storage.database import Database
from tests.markets import COMMAND, simulate, trading_days, write_config, write_prices
from tests.trader.accounts.serving import wait_until
from trader.accounts import notifications
from trader.accounts.isolation import in_own_process
from trader.accounts.service import _Served, _tick_until
from trader.config.paper_settings import Paper
from trader.core import clock
from trader.core.errors import InputError

FRAMES = simulate(dates=trading_days(330, "2024-01-02"))


def test_the_scheduler_follows_daylight_saving_holidays_early_closes_and_sleep(service):
    assert service("2024-10-31 17:00", write_config(FRAMES)) == {"account": "2024-10-31"}
    for moment, reached in [
        ("2024-11-01 16:19", "2024-10-31"),
        ("2024-11-01 16:20", "2024-11-01"),
        ("2024-11-04 16:19", "2024-11-01"),  # clocks went back on the 3rd
        ("2024-11-04 16:20", "2024-11-04"),
        ("2024-11-27 18:00", "2024-11-27"),  # after three weeks asleep
        ("2024-11-28 18:00", "2024-11-27"),  # Thanksgiving
        ("2024-11-29 13:19", "2024-11-27"),
        ("2024-11-29 13:20", "2024-11-29"),  # an early close
        ("2025-03-07 16:20", "2025-03-07"),
        ("2025-03-10 16:19", "2025-03-07"),  # clocks went forward on the 9th
        ("2025-03-10 16:20", "2025-03-10"),
    ]:
        assert service(moment) == {"account": reached}, moment
    signals = trader.load("account").signals
    on_time = signals["date"][~signals["late"]].dt.strftime("%m-%d")
    assert on_time.tolist() == ["10-31", "11-01", "11-04", "11-27", "11-29", "03-07", "03-10"]


def test_late_data_is_retried_and_one_accounts_failure_spares_the_other(service):
    Path("other").mkdir()
    first = write_config({name: frame[:"2024-06-03"] for name, frame in FRAMES.items()})
    second = write_config(FRAMES, "other/second.toml")
    service("2024-06-03 17:00", first, second)
    Path("other/B.csv").write_text("")
    assert service("2024-06-04 16:30") == {"account": "2024-06-03", "second": "2024-06-03"}
    write_prices(FRAMES)
    assert service("2024-06-04 16:39")["account"] == "2024-06-03"
    assert service("2024-06-04 16:40") == {"account": "2024-06-04", "second": "2024-06-03"}
    assert "The step failed" in trader.load("second").account.state.problem
    with pytest.raises(InputError, match="account second is in use by another process"):
        trader.paper.step(second)


def test_a_tick_with_nothing_to_do_leaves_no_garbage(set_clock):
    """The command seldom collects it, and there are thousands of such ticks a day."""
    set_clock("2024-06-03 21:00")
    trader.paper.step(write_config(FRAMES))
    with Database("trader.db") as database:
        served = _Served(None, database, None, "account", Paper(), tried_at=clock.now())
    served._step_is_due(clock.now())
    gc.collect()
    gc.disable()
    try:
        assert not any(served._step_is_due(clock.now()) for _ in range(20))
        assert gc.collect() < 100
    finally:
        gc.enable()


def test_a_clock_that_jumps_forward_and_back_stalls_nothing(service):
    early = {name: frame[:"2024-06-03"] for name, frame in FRAMES.items()}
    service("2024-06-03 17:00", write_config(early))
    assert service("2031-01-06 12:00") == {"account": "2024-06-03"}
    write_prices(FRAMES)
    assert service("2024-06-04 17:00") == {"account": "2024-06-04"}


def test_the_scheduler_ticks_on_when_its_own_clock_goes_back(monkeypatch):
    ticks, stop = [], threading.Event()

    class Jumpy(datetime):
        @classmethod
        def now(cls, zone=UTC):
            return datetime.now(zone) + timedelta(days=3650 * (len(ticks) == 1))

    monkeypatch.setattr("apscheduler.schedulers.base.datetime", Jumpy)
    ticking = threading.Thread(target=_tick_until, args=(stop, lambda: ticks.append(1), 0.05))
    ticking.start()
    try:
        wait_until(lambda: len(ticks) > 4, seconds=30)
    finally:
        stop.set()
        ticking.join()


FORECASTER = """
import os, sys, time

class Moody:
    def fit(self, returns):
        return {}

    def forecast(self, fit, returns):
        if os.path.exists("exit"):
            sys.exit(3)
        while os.path.exists("hang"):
            open("hanging", "w").close()
            time.sleep(0.01)
        return [1, 1]
"""


def test_a_forecaster_that_exits_fails_its_own_account_alone(service):
    Path("moody.py").write_text(FORECASTER)
    moody = write_config(FRAMES, "moody.toml", model={"kind": "moody.py:Moody"})
    service("2024-06-03 17:00", moody, write_config(FRAMES))
    Path("exit").touch()
    assert service("2024-06-04 17:00") == {"moody": "2024-06-03", "account": "2024-06-04"}
    assert trader.load("moody").health.condition == "failed"


def test_a_step_that_hangs_is_reported_and_tried_again_for_twice_as_long(service, monkeypatch):
    limits = []

    def hangs_twice(task, seconds, _):
        if task.func.__name__ == "_step":
            limits.append(seconds / 60)
            if len(limits) <= 2:
                raise TimeoutError
        return task()

    service("2024-06-03 17:00", write_config(FRAMES))
    monkeypatch.setattr("trader.accounts.service.in_own_process", hangs_twice)
    for moment in ("17:00", "17:30"):
        assert service(f"2024-06-04 {moment}") == {"account": "2024-06-03"}
        assert "may be hung" in trader.load("account").health.sentence
    assert service("2024-06-04 18:30") == {"account": "2024-06-04"}
    assert trader.load("account").health.condition == "ok"
    service("2024-06-05 17:00")
    assert limits == [30, 60, 120, 30]


def test_a_task_that_hangs_or_crashes_is_an_error_and_leaves_no_process():
    never = threading.Event()
    with pytest.raises(TimeoutError):
        in_own_process(partial(time.sleep, 600), 0.5, never)
    with pytest.raises(ChildProcessError):
        in_own_process(partial(os._exit, 1), 90, never)
    assert in_own_process(os.getppid, 90, never) == os.getpid()
    assert not [child for child in multiprocessing.active_children() if child.name == "trader"]


def test_a_hung_forecaster_holds_up_neither_another_account_nor_a_stop(monkeypatch):
    """With real processes, which see the real clock."""
    monkeypatch.setattr("trader.accounts.service.TURN_SECONDS", 0)
    monkeypatch.setattr("trader.accounts.service.GRACE_SECONDS", 0)
    monkeypatch.setattr("trader.paper._publish", lambda *_: None)
    Path("moody.py").write_text(FORECASTER)
    configs = [write_config(FRAMES, "moody.toml", model={"kind": "moody.py:Moody"})]
    configs.append(write_config(FRAMES))
    for config in configs:
        trader.paper.step(config, as_of="2025-04-24")
    Path("hang").touch()
    stop = threading.Event()
    options = {"stop": stop, "tick_seconds": 0.1, "jobs": 1}
    serving = threading.Thread(target=trader.paper.run, args=configs, kwargs=options)
    serving.start()
    try:
        wait_until(Path("hanging").exists)
        wait_until(lambda: str(trader.paper.status().accounts[1].last_day) == "2025-04-25")
    finally:
        stop.set()
        serving.join()
    wait_until(lambda: all(child.name != "trader" for child in multiprocessing.active_children()))
    moody = trader.paper.status().accounts[0]
    assert (str(moody.last_day), moody.account.state.problem) == ("2025-04-24", None)


def test_the_service_opens_no_account_and_no_database(service, cli, caplog):
    config = write_config(FRAMES)
    assert "the service opens no account" in cli("paper", "run", config, code=2).err
    assert not Path("trader.db").exists()
    trader.backtest(config)
    assert "no paper account account" in cli("paper", "run", config, code=2).err

    service("2024-06-03 17:00", config)
    trader.paper.close(config)
    cli("db", "delete", "account")
    assert service("2024-06-04 17:00") == {}
    assert "There is no paper account account" in caplog.text
    for path in Path().glob("trader.db*"):
        path.unlink(missing_ok=True)
    service("2024-06-05 17:00")
    assert "There is no database at" in caplog.text
    assert not Path("trader.db").exists()


def test_the_service_redoes_the_days_of_a_rewind(service):
    config = write_config(FRAMES)
    service("2024-06-03 17:00", config)
    service("2024-06-04 16:30")
    assert str(trader.paper.rewind(config, "2024-06-03").last_day) == "2024-06-03"
    assert service("2024-06-04 16:40") == {"account": "2024-06-04"}


def test_the_command_publishes_its_page_refuses_a_twin_and_stops_on_sigterm():
    config = write_config(FRAMES)
    trader.paper.step(config, as_of="2025-04-23")
    with subprocess.Popen(
        [COMMAND, "paper", "run", config], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            wait_until(Path("account.html").exists)
            twin = subprocess.run(
                [COMMAND, "paper", "run", config], capture_output=True, text=True, timeout=60
            )
        finally:
            process.send_signal(signal.SIGTERM)
        log = process.communicate(timeout=60)[1]
    assert (twin.returncode, process.returncode) == (2, 0)
    assert "account is in use by another process" in twin.stderr
    assert "account 2025-04-25: equity" in log
    assert log.endswith("Stopped.\n")


@pytest.fixture
def inbox(monkeypatch):
    """A webhook on loopback, whose address holds a secret."""
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.status, server.received = 200, received
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("TRADER_NOTIFY", f"json://me:hunter2@127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        notifications.alarm.cache_clear()
        yield server
        server.shutdown()


def test_orders_stale_data_and_failures_are_each_sent_once(inbox, set_clock):
    config = write_config({name: frame[:"2024-06-03"] for name, frame in FRAMES.items()})
    for moment in ("2024-06-03 21:00", "2024-06-04 21:00", "2024-06-05 21:00", "2024-06-06 21:00"):
        set_clock(moment)
        trader.paper.step(config)
    Path("A.csv").unlink()
    for _ in range(2):
        with pytest.raises(InputError):
            trader.paper.step(config)
    orders, stale, failure = inbox.received
    assert (orders["title"], stale["title"]) == ("account: new orders", "account needs attention")
    assert "market-on-open" in orders["message"]
    assert "2024-06-04 is overdue" in stale["message"]
    assert "No file matches" in failure["message"]


def test_a_bar_that_never_came_is_sent(inbox):
    frames = FRAMES | {"B": FRAMES["B"].drop(pd.Timestamp("2024-06-04"))}
    config = write_config(frames, trading={"start": "2024-06-03"})
    assert "B has no bar for 2024-06-04" in repr(trader.paper.step(config, as_of="2024-06-05"))
    assert inbox.received[0]["message"] == "B has no bar for 2024-06-04"


@pytest.mark.parametrize(
    "addresses", ["nonsense {}", "{}, nosuch://x", "json://,{}", "{} nonsense"]
)
def test_a_bad_address_does_not_silence_a_good_one(inbox, monkeypatch, caplog, addresses):
    monkeypatch.setenv("TRADER_NOTIFY", addresses.format(os.environ["TRADER_NOTIFY"]))
    notifications.send("title", "body")
    assert [message["title"] for message in inbox.received] == ["title"]
    assert "not delivered to every address" in caplog.text


def test_a_failed_notification_blocks_nothing_and_reveals_no_secret(inbox, caplog):
    inbox.status = 500
    caplog.set_level(logging.DEBUG)
    assert len(trader.paper.step(write_config(FRAMES), as_of="2024-06-03").days) == 1
    assert "not delivered" in caplog.text
    assert "hunter2" not in caplog.text
    assert b"hunter2" not in Path("trader.db").read_bytes()
