"""A user's code, a worker or a cluster that goes wrong: a clear error, and a clean cache."""

import json
import sqlite3
import subprocess
import sys
import sysconfig
import time
from contextlib import ExitStack, closing
from itertools import accumulate, chain, cycle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trader
from models.custom import Custom
from tests.markets import quick, simulate, write_config
from trader.core import versions
from trader.engine import executors

FRAMES = simulate(90)


def forecaster(in_fit="pass", in_forecast="pass"):
    Path("own.py").write_text(
        "import os, sys\n"
        "class Own:\n"
        "    def fit(self, returns):\n"
        f"        {in_fit}\n"
        "        return returns.mean()\n"
        "    def forecast(self, fit, returns):\n"
        f"        {in_forecast}\n"
        "        return fit\n"
    )
    return write_config(FRAMES, model={"kind": "own.py:Own"})


def stored_fits(condition="1"):
    with closing(sqlite3.connect("trader.db")) as database:
        return database.execute(f"SELECT count(*) FROM fits WHERE {condition}").fetchone()[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("import absent_package", "ModuleNotFoundError"),
        ("np.mean(returns)", "NameError"),
        ("open('absent.txt')", "FileNotFoundError"),
        ("raise RuntimeError from ImportError()", "RuntimeError"),
        ("sys.exit(0)", "called sys.exit(0)"),
    ],
)
def test_a_fault_of_the_machine_stops_the_run_and_is_not_cached(cli, line, message):
    # The first window fits, so that the fault is not that of every fit.
    config = forecaster(f"if returns.A.iloc[-1] != {first_windows_last_return()!r}: {line}")
    error = cli("backtest", config, "--jobs", 1, code=2).err
    assert "Own, line 4" in error
    assert message in error
    assert (stored_fits("error IS NULL"), stored_fits()) == (1, 1)


def first_windows_last_return():
    result = trader.backtest(quick(model={"kind": "long"}), FRAMES, db=None)
    return float(result.panel.change[result.panel.row(result.models["date"].min()), 0])


def test_any_failure_that_no_run_rests_on_is_tried_again(monkeypatch):
    config = forecaster("os.environ['LICENCE_SERVER']")
    with pytest.raises(trader.ModelError, match="KeyError"):
        trader.backtest(config, jobs=1)
    monkeypatch.setenv("LICENCE_SERVER", "up")
    assert trader.backtest(config, jobs=1).signals["forecast"].notna().all()


def test_a_window_that_cannot_be_fitted_stays_cached_unless_the_machine_was_to_blame():
    config = forecaster("assert returns.A.iloc[-1] > 0")
    trader.backtest(config, jobs=1)
    failed = stored_fits("error IS NOT NULL")
    assert 0 < failed < stored_fits()
    assert trader.backtest(config, jobs=1).fits == 0
    with closing(sqlite3.connect("trader.db")) as database, database:  # as release 0.1.0 would
        error = "Own, line 4: ModuleNotFoundError: No module named 'absent'"
        database.execute("UPDATE fits SET error = ? WHERE error IS NOT NULL", [error])
    assert trader.backtest(config, jobs=1).fits == failed


def test_an_exit_in_forecast_is_an_error(cli):
    config = forecaster(in_forecast="sys.exit('bye')")
    assert "line 7 called sys.exit('bye')" in cli("backtest", config, "--jobs", 1, code=2).err


@pytest.mark.parametrize("jobs", [1, 2])
def test_prints_stay_out_of_the_results(capfd, jobs):
    from trader.cli.app import exit_code

    config = forecaster("print('fitting', flush=True)", "print('forecasting')")
    assert exit_code(["backtest", config, "--json", "--jobs", str(jobs)]) == 0
    printed = capfd.readouterr()
    assert json.loads(printed.out)["fits"] == printed.err.count("fitting")
    assert "forecasting" in printed.err


def test_a_killed_worker_is_a_clear_error(cli):
    config = forecaster("os.kill(os.getpid(), 9)")
    assert "worker process died" in cli("backtest", config, "--jobs", 2, code=2).err
    assert stored_fits() == 0


@pytest.mark.parametrize(
    ("forecast", "second_step"),
    [
        ("returns.iloc[-1] / 2", 0.75),  # every series
        ("{'A': returns.A.iloc[-1] / 2}", 0.75),  # one, from itself
        ("{'A': returns.B.iloc[-2]}", 4.0),  # one, from what is known of another
        ("{'A': returns.B.iloc[-1]}", np.nan),
        ("{'A': 1 if returns.B.iloc[-1] > 3 else -1}", np.nan),
        ("{'A': [7][len(returns) - 2]}", np.nan),
    ],
)
def test_a_forecaster_gives_a_second_step_only_if_its_own_forecasts_settle_it(
    forecast, second_step
):
    source = (
        "class Own:\n"
        "    def fit(self, returns): return {}\n"
        f"    def forecast(self, fit, returns): return {forecast}\n"
    )
    model = Custom(source=source, class_name="Own", options={})
    returns = pd.DataFrame({"A": [1.0, 3.0], "B": [2.0, 4.0]})
    first, second = model.forecast(model.fit(returns), returns[["B", "A"]], 2)[:, 0]
    assert np.isfinite(first)
    np.testing.assert_equal(second, second_step)


def test_without_xgboost_only_its_own_kind_is_refused(monkeypatch):
    def installed(name):
        if "xgboost" in name:
            raise versions.PackageNotFoundError(name)
        return "1"

    monkeypatch.setitem(sys.modules, "xgboost", None)
    monkeypatch.setattr(versions, "version", installed)
    assert "xgboost-cpu" not in versions.library_versions.__wrapped__()
    fits = trader.backtest(quick(), FRAMES).fits
    with pytest.raises(trader.ModelError, match="pip install xgboost"):
        trader.backtest(quick(model={"kind": "xgboost-var"}), FRAMES)
    assert stored_fits() == fits


def test_a_cluster_with_no_workers_another_version_or_no_scheduler_is_refused(monkeypatch):
    pytest.importorskip("distributed")
    dask = str(Path(sysconfig.get_path("scripts")) / "dask")
    options = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file at"
    with ExitStack() as stack:

        def launch(*arguments):
            command = [dask, *arguments, *options.split()]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        def sweep(config):
            address = json.loads(Path("at").read_text())["address"]
            trader.sweep(config, FRAMES, vary={"schedule.window": [30]}, cluster=address)

        scheduler = launch("scheduler", "--port", "0")
        while scheduler.poll() is None and not (Path("at").exists() and Path("at").stat().st_size):
            time.sleep(0.05)
        monkeypatch.setattr(executors, "WORKERLESS_SECONDS", 0)
        with pytest.raises(trader.InputError, match="has no workers"):
            sweep(quick())

        monkeypatch.setattr(executors, "WORKERLESS_SECONDS", 90)
        older = "import models.var; models.var.VAR.version = 0"
        launch("worker", "--no-nanny", "--nthreads", "1", "--preload", older)
        with pytest.raises(trader.ModelError, match="worker has version 0 of the model var"):
            sweep(quick())
        assert stored_fits() == 0

        monkeypatch.setattr(executors, "CONNECT_SECONDS", 2)
        with pytest.raises(trader.ModelError, match=r"cluster at .* failed"):
            sweep(forecaster(f"os.kill({scheduler.pid}, 9)"))


def test_compiling_during_the_first_fit_is_not_counted_as_the_time_to_fit(monkeypatch):
    readings = accumulate(chain([0, 30], cycle([0, 1])))
    monkeypatch.setattr(time, "thread_time", lambda: next(readings))
    result = trader.backtest(quick(), FRAMES, db=None)
    assert result.summary["fit_seconds"] == result.fits > 2
