"""Crashes, full disks, locks and rivals: each ends in a right answer or a clear error."""

import json
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import trader
from storage import accounts, database
from tests.kills import kill_steps
from tests.markets import ALL_COSTS, COMMAND, simulate, write_config

FRAMES = simulate(400)
DAYS = FRAMES["A"].index.date


@pytest.fixture
def config():
    return write_config(FRAMES, trading={"start": DAYS[45], "targets": "all"}, costs=ALL_COSTS)


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([COMMAND, *arguments], **pipes, **options)


def assert_recovers(config):
    assert trader.paper.verify(config).ok
    trader.paper.step(config)
    expected = trader.backtest(config, db=None).pnl
    pd.testing.assert_frame_equal(trader.load("account").pnl, expected, check_exact=True)


def test_steps_killed_at_random_lose_and_double_nothing():
    killed, _ = kill_steps(rounds=6)
    assert killed


def test_a_failure_late_in_a_days_transaction_stores_none_of_that_day(config, monkeypatch):
    trader.paper.step(config, as_of=DAYS[50])
    with monkeypatch.context() as patch:
        patch.setattr(accounts, "update_account", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            trader.paper.step(config)
    paper = trader.load("account")
    assert {paper.table(name)["date"].max().date() for name in ("pnl", "signals", "prices")} == {
        DAYS[50]
    }
    assert_recovers(config)


def test_a_full_disk_is_a_clear_error(config):
    trader.paper.step(config, as_of=DAYS[50])
    room = 64_000  # for each file: enough to open the database, and not to log the days to come
    step = start(
        "paper",
        "step",
        config,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    error = step.communicate(timeout=120)[1]
    assert (step.returncode, "disk is full" in error, "Traceback" in error) == (2, True, False)
    assert_recovers(config)


def test_a_locked_database_is_a_clear_error_and_can_still_be_read(config, cli, monkeypatch):
    trader.paper.step(config, as_of=DAYS[50])
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    with closing(sqlite3.connect("trader.db")) as rival:
        rival.execute("BEGIN IMMEDIATE")
        assert "locked by another program" in cli("paper", "step", config, code=2).err
        assert "Positions" in cli("paper", "status", config).out
    assert_recovers(config)


def test_a_backtest_a_sweep_and_a_step_share_one_new_database(config):
    commands = (["backtest"], ["sweep", "--vary", "schedule.window=20,30"], ["paper", "step"])
    running = [start(*command, config, "--json") for command in commands]
    outputs = [process.communicate(timeout=180) for process in running]
    assert [process.returncode for process in running] == [0, 0, 0], outputs
    backtest, sweep, _ = (json.loads(printed) for printed, _ in outputs)
    assert backtest["metrics"] == sweep["cells"][1]["metrics"]
    assert trader.load(backtest["run"]).pnl.equals(trader.load("account").pnl)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_sweep_resumes_to_the_same_result(config, stop):
    Path("slow.py").write_text(
        "import time\n"
        "class Slow:\n"
        "    def fit(self, returns):\n"
        "        time.sleep(0.02)\n"
        "        return returns.mean()\n"
        "    def forecast(self, fit, returns):\n"
        "        return fit\n"
    )
    write_config(
        FRAMES, model={"kind": "slow.py:Slow"}, sweep={"schedule.window": [20, 25, 30, 35]}
    )
    # A test run in the background of a shell would hand down an ignored SIGINT.
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    sweep = start("sweep", config, "--jobs", "1", preexec_fn=interruptible)
    while trader.runs(cells=True).empty and sweep.poll() is None:
        time.sleep(0.02)
    sweep.send_signal(stop)
    error = sweep.communicate(timeout=60)[1]
    if stop == signal.SIGINT:
        assert (sweep.returncode, "Interrupted" in error) == (130, True)
    resumed = trader.sweep(config, jobs=1)
    assert 0 < resumed.fits < resumed.fits + resumed.cached_fits == 144
    pd.testing.assert_frame_equal(resumed.cells, trader.sweep(config, db=None, jobs=1).cells)
