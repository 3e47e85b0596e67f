import io
import json
import subprocess
import sysconfig
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trader
from benchmarks.calibration import market
from tests.markets import quick, simulate, write_config
from trader.core.errors import InputError

GRID = {"schedule.window": [20, 60], "schedule.retrain_every": [5, 10]}


def test_each_cell_equals_the_single_backtest_of_its_settings_and_dates():
    frames = simulate(300)
    sweep = trader.sweep(quick(), frames, vary=GRID)
    start = frames["A"].index[70].date()
    for position, row in sweep.cells.iterrows():
        schedule = {
            "window": row["schedule.window"],
            "retrain_every": row["schedule.retrain_every"],
        }
        single = trader.backtest(quick(schedule=schedule, trading={"start": start}), frames)
        assert (single.fits, single.metrics) == (0, sweep.cell(position).metrics)
        pd.testing.assert_frame_equal(single.pnl, sweep.cell(position).pnl, check_exact=True)
    assert sweep.fits == 2 * 46


def test_a_grid_extends_an_earlier_one_and_costs_fit_nothing():
    frames = simulate(300)
    first = trader.sweep(quick(), frames, vary={"schedule.window": [60]})
    wider = trader.sweep(quick(), frames, vary={"schedule.window": [60, 20]})
    costs = trader.sweep(
        quick(schedule={"window": 60}), frames, vary={"costs.slippage_bps": np.arange(3)}
    )
    assert [each.fits for each in (first, wider, costs)] == [23, 23, 0]
    assert first.cell(0).run == wider.cell(0).run == costs.cell(0).run
    assert costs.cells["total_return"].is_monotonic_decreasing
    assert [each.summary["trials"] for each in (first, wider, costs)] == [1, 2, 4]


def test_an_infeasible_cell_is_a_row_with_its_reason(cli):
    config = write_config(simulate())
    printed = json.loads(cli("sweep", config, "--vary", "schedule.window=2,30,5000", "--json").out)
    short, fine, long = printed["cells"]
    assert "needs a window of at least" in short["error"]
    assert "Too little history" in long["error"]
    assert (fine["settings"], fine["error"]) == ({"schedule.window": 30}, None)
    assert {"spa_p_value", "pbo", "deflated_sharpe"} <= printed.keys()
    assert "Not run: (window 5000)" in cli("show", printed["run"]).out
    assert len(pd.read_csv(io.StringIO(cli("export", printed["run"], "cells").out))) == 3
    assert cli("export", printed["run"], "pnl").out.startswith("date,equity,cash,fees")


def test_the_verdict_finds_a_planted_edge_and_none_in_noise():
    planted, noise = (
        trader.sweep(quick(), simulate(600, lead=lead), vary=GRID, db=None) for lead in (0.5, 0)
    )
    assert planted.verdict().startswith("An edge. The best of 4 combinations")
    assert planted.summary["walk_forward"]["sharpe_low"] > 0
    assert planted.summary["spa_p_value"] < 0.01
    assert noise.summary["finding"] in ("luck", "loss", "exposure")


def test_later_trials_deflate_the_winner():
    frames = simulate(400, lead=0.15)
    sweep = trader.sweep(quick(), frames, vary=GRID)
    trader.backtest(quick(trading={"targets": "B"}), frames)
    for _ in range(2):
        trader.backtest(quick(costs={"slippage_bps": 50}), frames)
    before, after = sweep.summary, trader.load(sweep.run).summary
    assert (before["trials"], after["trials"]) == (4, 6)
    assert after["deflated_sharpe"] < before["deflated_sharpe"]
    assert after["spa_p_value"] == before["spa_p_value"]


def test_a_sweep_over_targets_counts_them_all_and_is_titled_by_its_winner():
    frames = simulate(400, "ABC", lead=0.5)
    sweep = trader.sweep(quick(), frames, vary={"trading.targets": ["C", "B", "A"]}, db=None)
    assert (sweep.summary["trials"], sweep.summary["best"]) == (3, sweep.cell(2).run)
    assert sweep.cell(sweep.best).run == sweep.summary["best"]
    assert sweep.page().title.startswith(f"Sweep {sweep.run}: A,")
    assert sweep.settings.traded == ["A"]


def test_leverage_does_not_beat_the_benchmark():
    frames = market(1, days=900, drift=0.002)
    config = quick(positions={"sides": "long", "weights": {"S0": 2}})
    summary = trader.sweep(config, frames, vary=GRID, db=None).summary
    assert summary["spa_p_value"] < 0.05 < summary["spa_p_value_buy_and_hold"]
    assert summary["finding"] == "exposure"


def test_an_edge_is_reported_even_if_mere_exposure_has_the_higher_sharpe_ratio():
    frames = market(0, days=900, lead=0.3)
    frames["S2"] = market(1, days=900, drift=0.006)["S0"]
    config = quick(schedule={"window": 120})
    sweep = trader.sweep(config, frames, vary={"trading.targets": ["S0", "S2"]}, db=None)
    assert list(sweep.cells["finding"]) == ["edge", "exposure"]
    assert (sweep.best.label, sweep.judged.label) == ("targets S2", "targets S0")
    assert sweep.summary["finding"] == "edge"


def test_a_sweep_that_doing_nothing_wins_is_judged_by_a_cell_that_traded():
    config = quick(costs={"slippage_bps": 50})
    sweep = trader.sweep(config, simulate(400), vary={"positions.band": [0, 1]}, db=None)
    assert (sweep.best.label, sweep.summary["finding"]) == ("band 1", "loss")
    assert "belongs to a run that never traded" in sweep.verdict()


def test_cells_that_differ_to_no_effect_are_one_run_and_one_trial():
    sweep = trader.sweep(quick(model={"kind": "long"}), simulate(), vary={"model.lags": [1, 2]})
    assert (sweep.cells["run"].nunique(), sweep.summary["trials"]) == (1, 1)
    assert sweep.summary["pbo"] is None


def test_cells_traded_in_other_processes_are_the_same(monkeypatch):
    frames = simulate(300)
    here = trader.sweep(quick(), frames, vary=GRID, db=None, jobs=1)
    monkeypatch.setattr("trader.research.grid.DAYS_WORTH_PROCESSES", 0)
    apart = trader.sweep(quick(), frames, vary=GRID, db=None, jobs=2)
    for table in ("cells", "pnl"):
        pd.testing.assert_frame_equal(apart.table(table), here.table(table), check_exact=True)


def test_a_model_object_is_swept():
    vary = {"schedule.window": [20, 60]}
    config = {"schedule": {"retrain_every": 10}}
    given = trader.sweep(config, simulate(), vary=vary, model=trader.VAR(lags=1), db=None)
    assert given.cells.equals(trader.sweep(quick(), simulate(), vary=vary, db=None).cells)


def test_varying_the_seed_measures_search_luck():
    model = {"kind": "subset-var", "lags": 3, "criterion": "aic", "search": "paper", "effort": 0.02}
    sweep = trader.sweep(
        quick(model=model, schedule={"window": 60}),
        simulate(symbols="ABC"),
        vary={"model.seed": [0, 1, 2]},
    )
    assert sweep.summary["seed_luck"]["between_seeds"] == pytest.approx(sweep.cells["sharpe"].std())
    assert "Effect of the seed" in repr(sweep)


def test_any_setting_varies_from_a_table_or_the_command_line(cli):
    config = write_config(simulate(), sweep={"trading": {"fill": ["next-open", "same-close"]}})
    text = cli(
        "sweep",
        config,
        "--vary",
        "trading.targets=[A],[A,B]",
        "--vary",
        "data.start=2018-01-02,2018-02-01",
    ).out
    assert text.count("Sharpe ratio by fill (rows) and targets (columns); data.start") == 2
    assert "In 4 runs: same-close fills are untradable" in text


def test_the_default_grid_spans_two_weeks_to_two_years():
    cells = trader.sweep(quick(), simulate(600)).cells
    assert (len(cells), cells["schedule.window"].min(), cells["schedule.window"].max()) == (
        18,
        10,
        500,
    )


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        (
            {"schedule.window": range(20, 60), "model.lags": range(1, 30)},
            "1,160 combinations, over the limit",
        ),
        ({"schedule.windw": [20]}, "Did you mean schedule.window"),
        ({"schedule.window": []}, "No values"),
        ({"data.end": ["2018-06-01"]}, "same dates"),
        ({"schedule.window": [900, 1000]}, "None of these settings can be run"),
    ],
)
def test_a_bad_grid_is_refused_before_any_fit(vary, message):
    with pytest.raises(InputError, match=message):
        trader.sweep(quick(), simulate(), vary=vary)


def test_a_cluster_that_loses_a_worker_gives_the_local_result():
    distributed = pytest.importorskip("distributed")
    Path("slow.py").write_text(
        "import time\n"
        "class Slow:\n"
        "    def fit(self, returns):\n"
        "        time.sleep(0.01)\n"
        "        return returns.mean()\n"
        "    def forecast(self, fit, returns):\n"
        "        return fit\n"
    )
    config, frames = quick(), simulate(400)
    grid = GRID | {"model.kind": ["var", "slow.py:Slow"]}
    dask = str(Path(sysconfig.get_path("scripts")) / "dask")
    loopback = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "scheduler.json",
    ]
    with ExitStack() as stack:

        def launch(*arguments):
            process = stack.enter_context(
                subprocess.Popen([dask, *arguments, *loopback], stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        launch("scheduler", "--port", "0")
        victim, _ = (launch("worker", "--no-nanny", "--nthreads", "1") for _ in range(2))
        client = stack.enter_context(
            distributed.Client(scheduler_file="scheduler.json", timeout=90)
        )
        client.wait_for_workers(2, timeout=90)

        def kill_midway():
            deadline = time.monotonic() + 90
            while not all(client.processing().values()) and time.monotonic() < deadline:
                time.sleep(0.005)
            victim.kill()

        threading.Thread(target=kill_midway, daemon=True).start()
        remote = trader.sweep(config, frames, vary=grid, cluster=client.scheduler.address)
        assert victim.poll() == -9
    local = trader.sweep(config, frames, vary=grid, db=None, jobs=1)
    pd.testing.assert_frame_equal(remote.cells, local.cells, check_exact=True)
    pd.testing.assert_frame_equal(remote.table("models"), local.table("models"), check_exact=True)
