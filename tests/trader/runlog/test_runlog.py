import gzip
import json
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import empyrical
import numpy as np
import pandas as pd
import pytest

import trader
from tests.markets import ALL_COSTS, quick, simulate, write_config

FRAMES = simulate(160, lead=0.5)
VARIATIONS = {
    "slippage_bps=2": {"costs": {"slippage_bps": 2}},
    "sides=long": {"positions": {"sides": "long"}},
    "band=0.001": {"positions": {"band": 0.001}},
    "lags=2": {"model": {"lags": 2}},
    "trading.start=2018-05-01": {"trading": {"start": "2018-05-01"}},
}


@pytest.fixture
def log():
    return [trader.backtest(quick(**each), FRAMES) for each in ({}, *VARIATIONS.values())]


def test_the_list_shows_what_each_run_changed(log, cli):
    assert trader.runs()["differs"].tolist() == ["", *VARIATIONS]
    printed = cli("runs").out
    assert all(text in printed for text in VARIATIONS)


def test_runs_that_differ_only_in_their_prices_are_told_apart():
    for seed in (0, 1):
        trader.backtest(quick(), simulate(seed=seed))
    assert trader.runs()["differs"].tolist() == ["", "prices=dataset 2"]


def test_runs_are_filtered_and_sorted(log, cli):
    trader.annotate(2, note="With Costs")

    def found(*arguments):
        return [row["run"] for row in json.loads(cli("runs", *arguments, "--json").out)]

    assert found("model.lags=2") == found("lags=2") == [5]
    assert found("with costs") == found("costs.slippage_bps=2") == [2]
    assert found("trading.targets=A", "kind=backtest", "positions.sides=both") == [1, 2, 4, 5, 6]
    assert found("kind=sweep") == []
    best_first = sorted(log, key=lambda result: -result.metrics["sharpe"])
    assert found("--sort", "-sharpe") == [result.run for result in best_first]
    assert "Did you mean sharpe?" in cli("runs", "--sort", "sharp", code=2).err
    assert "Did you mean model.lags?" in cli("runs", "model.lag=2", code=2).err


def test_a_name_works_wherever_an_id_does(log, cli):
    cli("name", 2, "with costs'; --")
    cli("note", "with costs'; --", "Two basis points.")
    assert trader.load("with costs'; --").run == 2
    assert "Note: Two basis points." in cli("show", "with costs'; --").out
    assert cli("export", "with costs'; --", "pnl").out == cli("export", 2, "pnl").out
    assert "already named" in cli("name", 3, "with costs'; --", code=2).err
    assert "taken for an id" in cli("name", 3, "12", code=2).err
    trader.annotate(log[0], name="base")
    assert (log[0].name, trader.runs()["name"][0]) == ("base", "base")
    cli("db", "delete", "base")
    cli("name", 2, "")
    assert "no run" in cli("show", "with costs'; --", code=2).err


def test_stored_runs_are_set_side_by_side(log, cli):
    trader.annotate(1, name="base")
    both = trader.compare_runs("base", 2, 6)
    assert both.differences.to_dict("index") == {
        "costs.slippage_bps": {"base": "0", "Run 2": "2", "Run 6": "0"},
        "trading.start": {"base": "unset", "Run 2": "unset", "Run 6": "2018-05-01"},
    }
    assert both.metrics.loc["sharpe", "Run 2"] == log[1].metrics["sharpe"]
    assert both.equity.loc["2018-05-01"].tolist() == [1, 1, 1]
    own = log[0].equity
    assert both.equity["base"].iloc[-1] == pytest.approx(own.iloc[-1] / own["2018-05-01"])
    assert "different dates" in cli("compare", "base", 6).out
    assert json.loads(cli("compare", 1, 5, "--json").out)["differences"] == {"model.lags": [1, 2]}
    assert len(both.plot().data) == 6
    sweep = trader.sweep(quick(), FRAMES, vary={"model.lags": [1, 2]})
    assert "Name a second run" in cli("compare", 1, code=2).err
    assert "holds several" in cli("compare", 1, sweep.run, code=2).err


@pytest.mark.parametrize("fill", ["next-open", "same-close"])
def test_results_are_dated_series_that_agree_with_the_figures(fill):
    config = quick(trading={"targets": "all", "fill": fill}, costs=ALL_COSTS)
    result = trader.backtest(config, FRAMES, db=None)
    for series in (result.returns, result.equity, result.positions, result.weights):
        assert isinstance(series.index, pd.DatetimeIndex)
        assert np.isfinite(series.to_numpy()).all()
    assert result.benchmark.index.equals(result.returns.index)
    total = empyrical.cum_returns_final
    assert total(result.returns) == pytest.approx(result.metrics["total_return"])
    assert total(result.benchmark) == pytest.approx(result.summary["buy_and_hold"]["total_return"])
    closes = pd.DataFrame({symbol: bars["Close"] for symbol, bars in FRAMES.items()})
    held = (result.positions * closes.loc[result.equity.index]).sum(axis=1)
    np.testing.assert_allclose(held + result.pnl["cash"].to_numpy(), result.equity)
    np.testing.assert_allclose(result.weights.sum(axis=1), held / result.equity, atol=1e-12)
    np.testing.assert_array_equal(result.plot().data[0].y, result.equity)
    assert f"schedule.window = {config['schedule']['window']}" in repr(result.settings).split("\n")


def test_a_config_from_a_run_keeps_its_dates_and_one_for_an_account_has_none(cli):
    config = write_config(FRAMES, data={"end": "2018-07-02"})
    cell = trader.sweep(config, vary={"schedule.window": [30, 60]}).cell(0)
    cli("init", "again.toml", "--from", cell.run)
    pd.testing.assert_frame_equal(trader.backtest("again.toml").pnl, cell.pnl)
    cli("init", "live.toml", "--from", cell.run, "--account")
    assert "end" not in tomllib.loads(Path("live.toml").read_text())["data"]
    assert trader.paper.step("live.toml").days == [FRAMES["A"].index[-1].date()]
    assert "goes with --from" in cli("init", "other.toml", "--account", code=2).err


def test_a_run_is_repeated_from_the_database_alone(cli):
    config = write_config(FRAMES, costs=ALL_COSTS, trading={"targets": "all"})
    result = trader.backtest(config)
    sweep = trader.sweep(config, vary={"schedule.window": [30, 60, 999]})
    for path in Path().glob("*.csv"):
        path.unlink()
    again = trader.rerun(result.run)
    assert again.refitted == result.fits
    np.testing.assert_array_equal(again.equity[result.run], result.equity)
    assert "2 backtests" in cli("rerun", sweep.run).out
    pd.testing.assert_frame_equal(trader.backtest(result.settings, result.prices).pnl, result.pnl)
    with closing(sqlite3.connect("trader.db")) as connection, connection:
        connection.execute("UPDATE pnl SET equity = equity + 1 WHERE date = '2018-06-01'")
    assert "first differs on 2018-06-01" in cli("rerun", result.run, code=1).out


def restore_first_release():
    released = Path(__file__).parents[2] / "storage/formats/0001.db.gz"
    Path("trader.db").write_bytes(gzip.decompress(released.read_bytes()))


def test_every_run_of_the_first_release_is_repeated():
    restore_first_release()
    stored = trader.runs().query("kind != 'paper'")["run"]
    assert len(stored) == 8
    assert [text for run in stored for text in trader.rerun(run).differences] == []
    old, new = (
        trader.load(1),
        trader.backtest(
            trader.load(1).settings.changed("positions", whole_shares=True), trader.load(1).prices
        ),
    )
    assert trader.compare_runs(old, new).differences.index.tolist() == ["positions.whole_shares"]


def test_a_filter_finds_old_runs_by_the_values_that_they_behave_as():
    restore_first_release()
    old = trader.runs(where="model.kind=subset-var")["run"].tolist()
    assert old
    assert trader.runs(where="model.search_charge=0")["run"].tolist() == old
    assert len(trader.runs(where="positions.whole_shares=false")) == len(trader.runs())


def test_a_config_is_written_for_a_run_on_the_sample_with_a_derived_series(cli):
    data = {"derived": ["^GSPC.range"], "end": "1999-06-01"}
    result = trader.backtest(quick(data=data))
    cli("init", "again.toml", "--from", result.run)
    assert trader.backtest("again.toml").pnl.equals(result.pnl)
    given = trader.backtest(quick(), FRAMES)
    assert "from Python" in cli("init", "no.toml", "--from", given.run, code=2).err


def test_the_list_of_runs_imports_no_numerical_library():
    trader.sweep(quick(), FRAMES, vary={"model.lags": [1, 2]})
    code = "import sys, trader.cli.app as app; app.exit_code(['runs']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "sweep" in printed
    assert not {"numpy", "pandas"} & set(printed)


def test_an_account_is_not_said_to_have_other_prices_than_its_configs_backtest():
    config = write_config(simulate(60))
    trader.backtest(config)
    trader.paper.step(config)
    assert trader.runs()["differs"].tolist() == ["", ""]
