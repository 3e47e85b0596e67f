import json

import pandas as pd
import pytest

import trader
from tests.markets import quick, simulate, write_config, write_prices

FIRST = "2019-01-02"


@pytest.fixture
def frames():
    return simulate(500, lead=0.5)


def test_research_stops_before_the_reserved_days(cli, frames):
    config = write_config(frames, trading={"holdout": FIRST})
    commands = [
        ["backtest"],
        ["sweep", "--vary", "schedule.window=20,40"],
        ["compare", "--models", "var,long"],
    ]
    for name, *options in commands:
        printed = json.loads(cli(name, config, *options, "--json").out)
        assert printed["last_day"] == "2018-12-31"
        assert trader.load(printed["run"]).prices["date"].max() < pd.Timestamp(FIRST)
    assert "2018-12-31" in cli("fit", config).out
    assert "same dates" in cli("sweep", config, "--vary", f"trading.holdout={FIRST}", code=2).err


def test_the_first_look_is_one_clean_trial_and_every_later_one_counts(cli, frames):
    config = write_config(frames, trading={"holdout": FIRST})
    sweep = trader.sweep(config, vary={"schedule.window": [20, 40, 60]})
    look = trader.holdout(sweep.run)
    assert (look.summary["finding"], look.summary["trials"]) == ("edge", 1)
    assert look.summary["holdout"]["of"] == sweep.summary["best"]
    assert "single clean test" in " ".join(look.page().notes)
    same = quick(
        schedule={"window": sweep.best.varied["schedule.window"]}, trading={"start": FIRST}
    )
    pd.testing.assert_frame_equal(look.pnl, trader.backtest(same, frames, db=None).pnl, rtol=1e-9)

    assert f"hold-out test of run {sweep.summary['best']}" in cli("runs").out
    cli("db", "delete", look.run)
    for count, cell in enumerate((0, 0), 2):
        printed = json.loads(cli("holdout", sweep.cell(cell).run, "--json").out)
        assert printed["trials"] == printed["holdout"]["looks"] == count
    assert trader.load(sweep.run).summary["trials"] == 3


def test_a_run_that_saw_the_reserved_days_spoils_them(frames):
    trader.backtest(quick(), frames)
    look = trader.holdout(trader.backtest(quick(trading={"holdout": FIRST}), frames).run, frames)
    assert look.summary["trials"] == 2
    assert "no longer unseen" in " ".join(look.page().notes)


def test_a_result_that_is_only_in_memory_can_be_tried(frames):
    result = trader.backtest(quick(trading={"holdout": FIRST}), frames, db=None)
    assert trader.holdout(result, frames).summary["first_day"] == FIRST
    with pytest.raises(trader.InputError, match=r"trader.holdout\(1, prices\)"):
        trader.holdout(result)


def test_a_refused_look_is_not_spent(cli, frames):
    config = write_config(frames, trading={"holdout": FIRST})
    run = trader.backtest(config).run
    write_prices(simulate(500, seed=1))
    assert "not those that run 1 used" in cli("holdout", run, code=2).err
    write_prices({name: bars[:FIRST] for name, bars in frames.items()})
    assert "no return to test on" in cli("holdout", run, code=2).err
    write_prices({name: bars * 0.5 for name, bars in frames.items()})
    look = trader.holdout(run)
    assert look.summary["trials"] == 1
    assert "is itself the hold-out test" in cli("holdout", look.run, code=2).err
    assert "held no days out" in cli("holdout", trader.backtest(quick(), frames).run, code=2).err
