import io
import json
from pathlib import Path

import pandas as pd
import pytest

import trader
from storage.database import Database
from tests.markets import ALL_COSTS
from tests.trader.accounts.vendor import DAYS, Vendor, assert_same_money, times
from trader.accounts.account import exclusive


def test_ruin_by_an_accepted_bad_price_is_undone_and_stays_on_record(cli, set_clock):
    vendor = Vendor()
    config = vendor.account(model={"kind": "long"}, positions={"weights": {"A": 2}})
    set_clock(f"{DAYS[50].date()} 23:00")
    vendor.evening(50)
    set_clock(f"{DAYS[51].date()} 23:00")
    vendor.evening(51, A=times(0.1))
    trader.paper.accept(config)
    assert vendor.evening(51, A=times(0.1)).status == "ruined"
    assert "paper rewind" in trader.load("account").health.sentence

    vendor.publish(51)
    done = json.loads(cli("paper", "rewind", config, "--to", DAYS[50].date(), "--json").out)
    assert (done["status"], done["days"]) == ("active", [str(DAYS[51].date())])
    set_clock(f"{DAYS[52].date()} 23:00")
    vendor.evening(52)
    account = trader.load("account")
    assert_same_money(account, vendor.clean(52))
    assert account.signals["late"][-3:].tolist() == [False, True, False]
    assert account.events["kind"].tolist() == ["accepted", "undone", "rewound"]
    (undone,) = pd.read_csv(io.StringIO(cli("export", "account", "undone").out)).itertuples()
    assert (undone.date, undone.equity < 0) == (str(DAYS[51].date()), True)
    assert trader.paper.verify(config).ok


def test_redone_days_keep_their_pauses_costs_and_dividends():
    """The bad price is too small to be held, and a late dividend is corrected after it."""
    vendor = Vendor()

    def wrong(frame):
        return times(1.04, [60])(
            frame.assign(Dividends=frame["Dividends"] * (frame.index < DAYS[80]))
        )

    def live(db, **accidents):
        config = vendor.account(costs=ALL_COSTS)
        for row, command in ((64, "pause"), (70, "resume"), (82, "apply")):
            vendor.publish(row, **accidents)
            trader.paper.step(config, as_of=DAYS[row], db=db)
            if command == "apply":
                vendor.account(costs={"slippage_bps": 30}, model={"lags": 2})
            getattr(trader.paper, command)(config, db=db)
        vendor.publish(95)
        trader.paper.step(config, db=db)
        return trader.load("account", db=db)

    clean, damaged = live("clean.db"), live("trader.db", A=wrong)
    assert len(damaged.corrections) == 1
    assert damaged.health.equity != pytest.approx(clean.health.equity)
    assert len(trader.paper.rewind("account.toml", DAYS[55]).days) == 40
    account = trader.load("account")
    assert_same_money(account, clean)
    pd.testing.assert_frame_equal(account.models, clean.models)
    assert account.corrections.empty
    assert trader.paper.verify("account.toml").ok


def test_a_rewind_that_cannot_be_redone_changes_nothing(cli):
    vendor = Vendor()
    config = vendor.account()
    vendor.evening(70)
    before = trader.load("account")
    for day, message in ((DAYS[70], "no day after"), (DAYS[44], "opened on 2018-03-08")):
        assert message in cli("paper", "rewind", config, "--to", day.date(), code=2).err
    vendor.publish(70, B=lambda frame: frame[-5:])
    assert "share no day" in cli("paper", "rewind", config, "--to", DAYS[50].date(), code=2).err
    Path("B.csv").unlink()
    assert "No file matches" in cli("paper", "rewind", config, "--to", DAYS[50].date(), code=2).err
    pd.testing.assert_frame_equal(trader.load("account").pnl, before.pnl)
    assert vendor.evening(71).days == [DAYS[71].date()]
    trader.paper.close(config)
    assert "is closed" in cli("paper", "rewind", config, "--to", DAYS[50].date(), code=2).err


def test_while_another_process_has_the_account_its_next_step_redoes_the_days():
    vendor = Vendor()
    config = vendor.account()
    vendor.evening(60, A=times(1.04, [55]))
    vendor.publish(60)
    with Database("trader.db") as database, exclusive(database, "account"):
        assert trader.paper.rewind(config, "2018-03-17").last_day == DAYS[51].date()  # a Saturday
    vendor.evening(60)
    assert_same_money(trader.load("account"), vendor.clean(60))
