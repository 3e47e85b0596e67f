import io
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trader
from models.var import VAR
from tests.markets import (
    ALL_COSTS,
    as_published,
    simulate,
    trading_days,
    write_config,
    write_prices,
)
from trader.core.errors import InputError

DAYS = trading_days(560)
TABLES = ("signals", "trades", "pnl", "models")


def account(frames, start=45, **sections):
    trading = {"targets": "all", "start": DAYS[start].date(), **sections.pop("trading", {})}
    return write_config(frames, trading=trading, costs=ALL_COSTS, **sections)


def publish(frames, row, split_row=None, list_dividends=False):
    """Replace the files with those of that evening. A is the one that splits."""
    for name, frame in frames.items():
        split_day = DAYS[split_row] if split_row and name == "A" else None
        as_published(frame, DAYS[row], split_day, list_dividends=list_dividends).to_csv(
            f"{name}.csv"
        )


def assert_same(paper, backtest):
    for name in TABLES:
        expected = backtest.table(name)
        pd.testing.assert_frame_equal(
            paper.table(name)[expected.columns], expected, check_exact=True
        )


def dump():
    with closing(sqlite3.connect("trader.db")) as connection:
        return list(connection.iterdump())


def tamper(statement):
    with closing(sqlite3.connect("trader.db")) as connection, connection:
        assert connection.execute(statement).rowcount


@pytest.mark.parametrize(
    ("longest_gap", "listed", "tolerance"),
    # Dividends inferred from an adjusted close that is rounded anew differ in the seventh digit.
    [(3, True, 0), (40, True, 0), (40, False, 1e-5)],
    ids=["short-gaps", "random-gaps", "inferred-dividends"],
)
def test_two_years_of_nightly_files_equal_the_backtest_through_dividends_and_a_split(
    longest_gap, listed, tolerance
):
    frames, rng = simulate(550, lead=0.3), np.random.default_rng(0)
    config = account(frames)
    rows = np.unique((44 + rng.integers(1, longest_gap + 1, 505).cumsum()).clip(max=549))
    # Short gaps matter around the first dividends and the split.
    for row in (
        row for row in rows if longest_gap > 3 or 75 < row < 90 or 290 < row < 310 or row == 549
    ):
        publish(frames, row, split_row=300, list_dividends=listed)
        trader.paper.step(config)
    paper, backtest = trader.load("account"), trader.backtest(config)
    assert paper.signals["signal"].equals(backtest.signals["signal"])
    assert paper.trades[["date", "symbol"]].equals(backtest.trades[["date", "symbol"]])
    np.testing.assert_allclose(paper.trades["fee"], backtest.trades["fee"], rtol=tolerance)
    np.testing.assert_allclose(paper.pnl["equity"], backtest.pnl["equity"], rtol=tolerance)
    assert paper.pnl["distributions"].any()
    assert paper.events[["kind", "detail"]].to_numpy().tolist() == [
        ["split", "A: each share is now 2"]
    ]
    assert paper.positions["shares"][0] == pytest.approx(
        backtest.portfolio.shares["A"].iloc[-1], rel=1e-5
    )
    assert trader.paper.verify(config).ok


@pytest.mark.parametrize(
    ("fill", "positions"),
    [
        ("next-open", {}),
        ("next-close", {"band": 0.001, "drift": 0.01}),
        ("same-close", {"neutral": 1}),
        ("next-open", {"volatility": 0.1, "volatility_window": 70, "max_gross": 1.5}),
    ],
)
def test_steps_equal_the_backtest_exactly(fill, positions):
    frames = simulate(150, "ABC")
    frames["C"] = frames["C"].drop(DAYS[[60, 61, 120]])
    config = account(frames, trading={"fill": fill}, positions=positions)
    for row in (45, 46, 59, 60, 61, 62, 63, 80, 81, 100, 120, 149):
        trader.paper.step(config, as_of=DAYS[row])
    assert_same(trader.load("account"), trader.backtest(config))


def test_as_of_sees_no_later_data_and_stepping_again_changes_nothing():
    config = account(simulate(100))
    assert trader.paper.step(config, as_of=DAYS[50]).days == list(DAYS[45:51].date)
    before = dump()
    assert not any(str(DAYS[51].date()) in line for line in before)
    for row in (50, 47):
        assert trader.paper.step(config, as_of=DAYS[row]).days == []
    assert dump() == before


def test_without_a_start_the_account_begins_at_its_first_step():
    config = write_config(simulate(100))
    assert trader.paper.step(config, as_of=DAYS[77]).days == [DAYS[77].date()]
    assert (
        trader.load("account").signals["forecast"][0]
        == trader.backtest(config).signals["forecast"][37]
    )


def test_an_account_waits_for_a_start_in_the_future():
    done = trader.paper.step(account(simulate(100), start=120))
    assert (done.status, done.days) == ("not started", [])
    assert trader.runs().empty


def test_a_bar_saved_during_the_session_is_ignored(set_clock):
    config = account(simulate(51))
    set_clock(f"{DAYS[50].date()} 19:00")
    assert trader.paper.step(config).last_day == DAYS[49].date()
    set_clock(f"{DAYS[50].date()} 23:00")
    for saved, reached in (("19:30", 49), ("20:01", 50)):
        os.utime("B.csv", (0, pd.Timestamp(f"{DAYS[50].date()} {saved}Z").timestamp()))
        assert trader.paper.step(config).last_day == DAYS[reached].date()


def test_a_late_bar_is_awaited_then_recorded_as_absent_and_counted_the_next_day(set_clock):
    frames = simulate(60, dividends=False)
    config = account({"A": frames["A"][:51], "B": frames["B"][:50]}, trading={"targets": ["A"]})
    set_clock(f"{DAYS[50].date()} 23:00")
    done = trader.paper.step(config)
    assert (done.last_day, done.problem) == (DAYS[49].date(), "Waiting for B's bar of 2018-03-15.")
    set_clock(f"{DAYS[51].date()} 09:00")
    assert trader.paper.step(config).days == [DAYS[50].date()]
    write_prices({name: frame[:52] for name, frame in frames.items()})
    set_clock(f"{DAYS[51].date()} 23:00")
    trader.paper.step(config)
    paper, close = trader.load("account"), frames["B"]["Close"]
    assert paper.events["detail"].tolist() == ["B has no bar for 2018-03-15"]
    assert paper.prices.query("symbol == 'B'")["change"][-2:].tolist() == [
        0,
        close.iloc[51] / close.iloc[49] - 1,
    ]
    assert trader.paper.verify(config).ok


def test_tokyo_waits_for_the_new_york_close_that_its_signal_may_use(set_clock):
    tokyo = simulate(symbols=["N225"], dates=trading_days(200, exchange="XTKS"))
    config = write_config(tokyo | simulate(symbols=["GSPC"], seed=1))
    set_clock("2018-06-13 19:00")
    assert str(trader.paper.step(config).last_day) == "2018-06-12"
    set_clock("2018-06-13 20:30")
    assert str(trader.paper.step(config).last_day) == "2018-06-13"
    assert trader.load("account").signals["late"].tolist() == [True, False]


def test_a_revised_file_leaves_past_days_alone_even_once_adopted(cli):
    frames = simulate(100)
    config = account(frames)
    trader.paper.step(config, as_of=DAYS[60])
    before = trader.load("account")
    frames["A"].iloc[[57, 60], 1:] *= 1.03
    write_prices(frames)
    trader.paper.step(config, as_of=DAYS[61])
    assert [row["source"] for row in json.loads(cli("data", "revisions", "--json").out)] == [
        "account"
    ] * 2
    cli("data", "adopt")
    trader.paper.step(config, as_of=DAYS[70])
    pd.testing.assert_frame_equal(trader.load("account").pnl[:16], before.pnl, check_exact=True)
    assert trader.paper.verify(config).ok


def test_a_changed_config_is_refused_then_applied_from_the_next_day(cli):
    frames = simulate(110)
    config = account(frames)
    trader.paper.step(config, as_of=DAYS[75])
    before = trader.load("account")
    account(frames, schedule={"window": 50}, model={"lags": 2})
    refusal = cli("paper", "step", config, code=2).err
    assert "schedule.window: 30 -> 50" in refusal
    assert "model.lags: 1 -> 2" in refusal
    assert "30 -> 50" in cli("paper", "apply", config).out
    trader.paper.step(config)
    after = trader.load("account")
    pd.testing.assert_frame_equal(after.pnl[:31], before.pnl, check_exact=True)
    fresh = trader.backtest(
        account(frames, 76, schedule={"window": 50}, model={"lags": 2}), db=None
    )
    assert after.signals["forecast"][62:].tolist() == fresh.signals["forecast"].tolist()
    assert trader.paper.verify(config).ok


def test_changes_that_make_another_account_are_refused(cli):
    config = account(simulate(100))
    trader.paper.step(config, as_of=DAYS[50])
    assert "new name" in cli("paper", "apply", config, "--set", "trading.cash=5", code=2).err
    assert (
        "Too little history"
        in cli("paper", "apply", config, "--set", "schedule.window=90", code=2).err
    )
    account(simulate(100, "ABC"), trading={"targets": ["A", "B"]})
    assert "was opened on A, B" in cli("paper", "step", config, code=2).err


def test_a_paused_account_holds_and_a_closed_one_stops(cli):
    config = account(simulate(100))
    for command, row in (("pause", 50), ("resume", 70), ("close", 80)):
        trader.paper.step(config, as_of=DAYS[row])
        cli("paper", command, "account")
    assert trader.paper.step(config).days == []
    paper = trader.load("account")
    traded = paper.trades["date"]
    assert not traded.between(DAYS[52], DAYS[71]).any()
    assert (traded > DAYS[71]).any()
    assert (len(paper.pnl), len(paper.orders), paper.stale) == (36, 0, None)
    assert paper.events["kind"].tolist() == ["paused", "resumed", "closed"]
    assert "is closed" in cli("paper", "resume", config, code=2).err
    assert trader.paper.verify(config).ok


def test_a_ruined_account_stops_like_its_backtest():
    frames = simulate(100)
    frames["A"].iloc[60:] *= 0.3
    config = account(
        frames,
        model={"kind": "long"},
        positions={"weights": {"A": 3, "B": 1}},
        data={"declare": {"A": {str(DAYS[60].date()): "real"}}},
    )
    assert trader.paper.step(config).status == "ruined"
    assert trader.paper.step(config).days == []
    assert_same(trader.load("account"), trader.backtest(config))
    assert trader.paper.verify(config).ok


def test_an_upgrade_of_the_model_is_a_dated_event(monkeypatch):
    config = account(simulate(100))
    trader.paper.step(config, as_of=DAYS[64])
    monkeypatch.setattr(VAR, "version", VAR.version + 1)
    trader.paper.step(config)
    (event,) = trader.load("account").events.itertuples()
    assert (event.kind, event.date) == ("upgraded", DAYS[64].date())
    verification = trader.paper.verify(config)
    assert (verification.ok, verification.days_not_refitted, verification.refitted) == (True, 20, 4)


@pytest.mark.parametrize(
    ("statement", "day", "cause"),
    [
        (
            "UPDATE pnl SET equity = equity + 0.01 WHERE date >= '2018-04-02'",
            "2018-04-02",
            "equity is stored as",
        ),
        (
            "UPDATE signals SET signal = -signal WHERE date = '2018-04-03'",
            "2018-04-03",
            "A's signal",
        ),
        ("DELETE FROM pnl WHERE date = '2018-04-04'", "2018-04-04", "stored as nothing"),
        ("UPDATE trades SET price = price + 0.01", "2018-03-09", "A's price"),
        ("UPDATE prices SET change = 0 WHERE date = '2018-03-01'", "2018-03-08", "stored prices"),
        ("UPDATE fits SET data = replace(data, '0.0', '0.1')", "2018-03-08", "refitting the model"),
        ("UPDATE accounts SET book = json_set(book, '$.cash', 1)", "2018-05-24", "stored cash"),
    ],
)
def test_verify_names_the_first_differing_day_and_its_cause(cli, statement, day, cause):
    config = account(simulate(100))
    trader.paper.step(config)
    tamper(statement)
    found = json.loads(cli("paper", "verify", config, "--json", code=1).out)["first_difference"]
    assert found["date"] == day
    assert cause in found["cause"]


def test_status_gives_orders_in_real_shares_and_keeps_the_on_time_record_apart(cli, set_clock):
    frames = simulate(260)
    config = account(frames, start=230, positions={"drift": 0})
    for row in (235, 236, 237, 238, 239, 240):
        publish(frames, row, split_row=238)
        set_clock(f"{DAYS[row].date()} 22:00")
        trader.paper.step(config)
    status = json.loads(cli("paper", "status", config, "--json", "--check").out)
    assert (status["on_time"]["days"], status["on_time"]["late_days"]) == (6, 5)
    equity = trader.load("account").pnl["equity"]
    assert status["on_time"]["total_return"] == pytest.approx(equity[10] / equity[6] - 1)
    assert status["next_run"] == f"{DAYS[241].date()}T21:20:00+00:00"

    earlier = trader.backtest(
        account(frames, 40, positions={"drift": 0}, data={"end": DAYS[229].date()}), db=None
    )
    periods = earlier.pnl["equity"].pct_change(10).dropna()
    assert status["among_backtest_periods"]["rank"] == pytest.approx(
        (periods < equity[10] / 1e5 - 1).mean()
    )

    orders = pd.read_csv(io.StringIO(cli("paper", "status", config, "--csv", "--whole-shares").out))
    real_price = frames["A"]["Close"].iloc[240] / 2
    assert abs(orders["position_after"][0]) == int(equity[10] / 2 / real_price)
    assert orders["quantity"].dtype == int
    assert "Against the backtest" in cli("show", "account").out

    set_clock(f"{DAYS[243].date()} 12:00")
    assert "The account is stale" in cli("paper", "status", config, "--check", code=1).out


def test_init_from_a_cell_starts_an_account_with_its_signals(cli):
    frames = simulate(150)
    config = write_config(frames, data={"end": DAYS[120].date()})
    cell = trader.sweep(
        config, vary={"schedule.window": [20, 40], "schedule.retrain_every": [7]}
    ).cell(0)
    Path("live").mkdir()
    cli("init", "live/next.toml", "--from", cell.run, "--account")
    name = trader.paper.step("live/next.toml", as_of=DAYS[100]).name
    trader.paper.step("live/next.toml")
    signals = trader.load(name).signals
    assert signals["date"].iloc[[0, -1]].tolist() == [DAYS[100], DAYS[149]]
    assert signals["forecast"][:21].tolist() == cell.signals["forecast"][-21:].tolist()
    assert "export 3 cells" in cli("init", "other.toml", "--from", cell.run + 2, code=2).err


def test_weekly_bars_and_numeric_names_are_refused():
    with pytest.raises(InputError, match="needs daily bars"):
        trader.paper.step(write_config({"A": simulate(300)["A"][::5]}))
    with pytest.raises(InputError, match="taken for a run's id"):
        trader.paper.step(write_config(simulate(), name="7"))
