"""What `status` and the published page say of an account."""

import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trader
from tests.markets import simulate, write_config
from tests.trader.accounts.vendor import DAYS, FIRST, Vendor, times


@pytest.fixture
def evening(set_clock):
    return lambda row: set_clock(f"{DAYS[row].date()} 23:00")


def reversal(vendor, evening):
    """Step until the account is long, and about to go short. Return that row."""
    signals = vendor.clean(90).signals["signal"].to_numpy()
    row = FIRST + 1 + np.flatnonzero((signals[:-1] == 1) & (signals[1:] == -1))[0]
    evening(row)
    vendor.evening(row)
    return row


def test_a_step_says_when_it_opens_an_account(cli):
    config = Vendor().account()
    first, second = (
        cli("paper", "step", config, "--as-of", DAYS[row].date()).out for row in (50, 51)
    )
    assert "Opened a new account, account, with 100,000.00 in cash" in first
    assert str(Path("trader.db").absolute()) in first
    assert "Opened" not in second


def test_with_no_argument_every_account_is_listed_with_its_health(cli, evening):
    vendor = Vendor()
    evening(60)
    for name, row in (("fine", 60), ("behind", 50), ("doubted", 59), ("resting", 60), ("over", 60)):
        vendor.evening(row, vendor.account(f"{name}.toml"))
    vendor.evening(60, "doubted.toml", A=times(10))
    vendor.evening(60, vendor.account("short.toml", data={"end": DAYS[55].date()}))
    trader.paper.pause("resting.toml")
    trader.paper.close("over.toml")
    accounts = json.loads(cli("paper", "status", "--json", "--check", code=1).out)["accounts"]
    assert [each["health"] for each in accounts] == [
        "ok",
        "stale",
        "held",
        "paused",
        "closed",
        "ended",
    ]
    assert [each["held_days"] for each in accounts] == [0, 0, 1, 0, 0, 0]
    equity = trader.load("fine").pnl["equity"]
    assert accounts[0]["last_pnl"] == pytest.approx(equity.diff().iloc[-1])
    assert "doubted: 2018-03-29 is held" in cli("paper", "status").out
    ended = cli("paper", "status", "short", "--check").out
    assert "has ended" in ended
    assert "Next step due" not in ended
    assert "only fine, behind" in cli("paper", "status", "missing", code=2).err


def test_the_csv_has_unsigned_quantities_and_only_current_orders(cli, evening):
    vendor = Vendor()
    vendor.account()
    row = reversal(vendor, evening)
    held = trader.load("account").positions["shares"][0]
    command = ("paper", "status", "account", "--csv", "--whole-shares")
    (order,) = pd.read_csv(io.StringIO(cli(*command).out)).itertuples()
    assert (order.side, order.quantity) == ("sell", int(held) - order.position_after)
    assert trader.load("account").health.targets == {"A": order.position_after}
    assert cli("paper", "status", "account").out.split("\nA ")[1].split()[:2] == ["long", "short"]

    header = "date,symbol,side,quantity,type,position_after,last_close\n"
    for later, reason in ((1, "which is over"), (3, "is stale")):
        evening(row + later)
        printed = cli(*command, code=1)
        assert printed.out == header
        assert reason in printed.err
    trader.paper.close("account.toml")
    assert cli(*command).out == header


def test_the_published_page_follows_pause_resume_close_and_a_failed_step(cli, evening):
    vendor = Vendor()
    config = vendor.account(paper={"report": "page.html"})
    row = reversal(vendor, evening)

    def page():
        return Path("page.html").read_text(encoding="utf-8")

    trader.paper.pause(config)
    assert "Account account (paused)" in page()
    evening(row + 2)
    vendor.evening(row + 2)
    trader.paper.resume(config)
    assert "was paused" in page()
    assert "is paused" not in page()
    Path("A.csv").write_text("junk")
    assert str(Path.cwd()) in cli("paper", "step", config, code=2).err
    assert "The step failed" in page()
    assert Path.cwd().name not in page()
    for later in range(row + 3, 100):
        evening(later)
        if len(vendor.evening(later).orders):
            break
    assert "Orders for" in page()
    trader.paper.close(config)
    assert "Account account (closed)" in page()
    assert "Orders for" not in page()


def test_a_key_that_the_config_stops_naming_keeps_its_value_until_apply(cli):
    vendor = Vendor()
    model = {"kind": "ensemble", "members": ["var", {"kind": "var", "lags": 3}], "lags": 2}
    config = vendor.account(model=model, costs={"slippage_bps": 5})
    vendor.evening(50)
    Path(config).write_text(
        "".join(
            line
            for line in Path(config).read_text().splitlines(keepends=True)
            if not line.startswith(("slippage_bps", "lags", "start"))
        )
    )
    assert len(vendor.evening(60).days) == 10
    assert trader.load("account").settings.costs.slippage_bps == 5
    moved = ["costs.slippage_bps: 5.0 -> 0.0", "model.members.1.lags: 2 -> 5"]
    assert trader.paper.status(config).moved_defaults == moved
    assert "lags: 2 -> 1" in cli("paper", "step", config, "--set", "model.lags=1", code=2).err
    assert trader.paper.apply(config) == moved


def test_after_apply_each_days_own_costs_give_the_break_even_and_the_rank():
    frames, start = simulate(300, lead=0.5), 250
    trading = {"start": DAYS[start].date()}
    config = write_config(frames, trading=trading)
    free = trader.backtest(config, db=None)
    trader.paper.step(config, as_of=DAYS[start + 40])
    write_config(frames, trading=trading, costs={"slippage_bps": 40})
    trader.paper.apply(config)
    trader.paper.step(config)
    status = trader.paper.status(config)
    assert status.metrics["break_even_bps"] == pytest.approx(free.metrics["break_even_bps"], 0.02)

    cheap, dear = (
        trader.backtest(
            write_config(frames, data={"end": DAYS[start - 1].date()}, costs=costs), db=None
        ).equity.to_numpy()
        for costs in ({}, {"slippage_bps": 40})
    )
    periods = [
        cheap[day + 40] / cheap[day] * dear[day + 49] / dear[day + 40] - 1
        for day in range(len(cheap) - 49)
    ]
    own = status.health.equity / 1e5 - 1
    assert status.expectation["rank"] == pytest.approx(np.mean(np.less(periods, own)))
    assert status.expectation["median"] == pytest.approx(np.median(periods))


def test_a_status_stops_fitting_when_its_time_is_up_and_the_next_goes_on(monkeypatch):
    config = write_config(simulate(200))
    trader.paper.step(config, as_of=DAYS[190])
    trader.paper.step(config)

    def fits():
        with closing(sqlite3.connect("trader.db")) as connection:
            return connection.execute("SELECT count(*) FROM fits").fetchone()[0]

    before = fits()
    with monkeypatch.context() as patch:
        patch.setattr("trader.accounts.expectation.PATIENCE_SECONDS", -1)
        assert "not all models" in trader.paper.status(config).expectation["reason"]
    assert fits() == before + 1
    assert "rank" in trader.paper.status(config).expectation


def test_a_loaded_statement_fits_and_writes_nothing():
    config = write_config(simulate(200))
    trader.paper.step(config, as_of=DAYS[190])
    trader.paper.step(config)
    with closing(sqlite3.connect("trader.db")) as connection:
        before = list(connection.iterdump())
        loaded = trader.load("account")
        assert "paper status" in loaded.as_dict()["among_backtest_periods"]["reason"]
        assert "not ranked" in repr(loaded)
        assert list(connection.iterdump()) == before
    assert trader.paper.status("account").expectation == trader.load("account").expectation
    assert "nine in ten of those returned between" in repr(trader.load("account"))
