"""Changing an open account's predictors, and every kind of predictor and control in an account."""

import json

import numpy as np
import pandas as pd
import pytest

import trader
from tests.fake_yahoo import FakeYahoo
from tests.markets import ALL_COSTS, simulate, write_config
from tests.trader.accounts.vendor import DAYS, FIRST, Vendor

TRADING = {"start": DAYS[FIRST].date(), "targets": ["A"]}


def assert_goes_on_as_a_backtest(config, before):
    """The past is as it was, and the later forecasts are those of the new config."""
    trader.paper.step(config)
    after, days = trader.load("account"), len(before.pnl)
    pd.testing.assert_frame_equal(after.pnl[:days], before.pnl, check_exact=True)
    start = after.pnl["date"][days].date()
    fresh = trader.backtest(after.settings.changed("trading", start=start), db=None)
    np.testing.assert_allclose(after.signals["forecast"][days:], fresh.signals["forecast"], 1e-9)
    verification = trader.paper.verify(config)
    assert (verification.ok, verification.days_not_refitted) == (True, 0)


A, B, C, OTHER = simulate(110, "ABCD").values()


@pytest.mark.parametrize(
    ("frames", "data", "change"),
    [
        ({"A": A, "B": B}, {}, "C is dropped"),
        ({"A": A, "B": B, "C": C, "D": OTHER[30:]}, {}, "D is added"),
        ({"A": A, "NEW": B, "C": C}, {}, "NEW is added"),
        ({"A": A, "B": OTHER, "C": C}, {}, "B has a new source"),
        ({"A": A, "B": B, "C": C}, {"transform": {"B": "difference"}}, "data.transform"),
        ({"A": A, "B": B, "C": C}, {"derived": ["A.return_5"]}, "data.derived"),
    ],
)
def test_apply_drops_adds_renames_and_replaces_a_predictor(cli, frames, data, change):
    same = {"trading": TRADING, "schedule": {"anchor": DAYS[40].date()}}
    config = write_config({"A": A, "B": B, "C": C}, **same)
    trader.paper.step(config, as_of=DAYS[77])
    before = trader.load("account")
    write_config(frames, data=data, **same)
    assert "paper apply" in cli("paper", "step", config, code=2).err
    assert change in cli("paper", "apply", config).out
    assert "Nothing has changed" in cli("paper", "apply", config).out
    assert_goes_on_as_a_backtest(config, before)
    assert trader.load("account").terms_on(DAYS[77])[1].symbols == ["A", "B", "C"]


def test_a_delisted_predictor_shows_as_stale_until_it_is_dropped_and_a_rewind_follows(
    cli, set_clock
):
    config = write_config({"A": A, "B": B[:60], "C": C}, trading=TRADING)
    set_clock(f"{DAYS[80].date()} 23:00")
    done = trader.paper.step(config)
    assert (done.last_day, done.stale) == (DAYS[80].date(), True)
    status = json.loads(cli("paper", "status", config, "--json", "--check", code=1).out)
    assert (status["health"], status["positions"][0]["shares"]) == ("stale", 0)
    assert "B has had no bar" in status["problem"]
    write_config({"A": A, "C": C}, trading=TRADING)
    trader.paper.apply(config)
    cli("paper", "status", config, "--check")
    trader.paper.rewind(config, DAYS[59])
    assert trader.load("account").signals["signal"].all()
    assert trader.paper.verify(config).ok
    cli("report", "account", "--output", "account.html")


def test_a_predictor_without_enough_history_and_a_targets_transform_are_refused(cli):
    config = write_config({"A": A, "B": B}, trading=TRADING)
    trader.paper.step(config, as_of=DAYS[77])
    for frames, data, message in (
        ({"A": A, "B": B, "C": C[60:]}, {}, "too little history"),
        ({"A": A, "B": B, "C": C[90:]}, {}, "C has no bar up to"),
        ({"A": A, "B": B}, {"changes": "difference"}, "transform of its target A"),
        ({"A": C, "B": B}, {}, "same instrument"),
    ):
        write_config(frames, trading=TRADING, data=data)
        assert message in cli("paper", "apply", config, code=2).err
    assert len(trader.load("account").account.terms) == 1


@pytest.fixture
def yahoo(monkeypatch, tmp_path):
    return FakeYahoo().install(monkeypatch, tmp_path)


def test_a_predictor_that_yahoo_drops_can_come_from_a_file(cli, yahoo):
    yahoo.set("B", B.set_axis(["open", "close", "adj_close"], axis=1)[["open", "close"]][:78])
    config = write_config({"A": A}, trading=TRADING, data={"symbols": ["B"]})
    trader.paper.step(config, as_of=DAYS[77])
    before = trader.load("account")
    yahoo.fail("unknown", times=99)
    assert "delisted" in cli("paper", "step", config, code=2).err
    write_config({"A": A, "B": B[["Open", "Close"]]}, trading=TRADING)
    trader.paper.apply(config)
    assert_goes_on_as_a_backtest(config, before)


@pytest.mark.parametrize(
    "sections",
    [
        {"data": {"derived": ["A.overnight", "A.intraday", "B.range", "B.volatility_5"]}},
        {"data": {"transform": {"B": "level"}, "delay": {"B": 2}}},
        {"schedule": {"expanding": True}, "trading": {"fill": "next-close"}},
        {"data": {"frequency": "weekly"}, "schedule": {"window": 6, "retrain_every": 1}},
        {"positions": {"rebalance_every": 4, "whole_shares": True}, "costs": {"per_share": 0.01}},
        {
            "positions": {
                "stop_loss": 0.01,
                "max_drawdown": 0.03,
                "cool_off": 3,
                "sizing": "forecast",
            }
        },
        {"costs": {"cash_rate": "RATE"}, "trading": {"benchmark": "B"}},
        {"data": {"transform": {"MACRO": "level"}, "delay": {"MACRO": "period + 5 days"}}},
    ],
    ids=["derived", "level", "expanding", "weekly", "rebalancing", "stops", "rate", "monthly"],
)
def test_every_kind_of_predictor_and_control_steps_as_its_backtest(sections):
    rows = 110
    vendor = Vendor(rows)
    if "RATE" in str(sections):
        vendor.truth["RATE"] = pd.DataFrame({"Close": np.linspace(-0.5, 3, rows)}, DAYS[:rows])
    config = vendor.account(**{"costs": ALL_COSTS} | sections)
    if "MACRO" in str(sections):
        months = pd.date_range("2017-01-01", "2018-06-01", freq="MS", name="Date")
        vendor.truth["MACRO"] = pd.DataFrame({"Close": np.sin(np.arange(len(months)))}, months)
        config = vendor.account(**sections)
    for row in (50, 51, 66, rows - 1):
        trader.paper.step(config, as_of=DAYS[row])
    account, backtest = trader.load("account"), trader.backtest(config)
    for name in ("signals", "trades", "pnl", "models"):
        expected = backtest.table(name)
        pd.testing.assert_frame_equal(account.table(name)[expected.columns], expected, rtol=1e-12)
    assert "absent" not in account.events["kind"].tolist()
    assert ("stopped" in account.events["kind"].tolist()) == ("stop_loss" in str(sections))
    assert trader.paper.verify(config).ok
