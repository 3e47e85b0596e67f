"""A bad price never becomes money."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trader
from tests.fake_yahoo import FakeYahoo
from tests.markets import ALL_COSTS
from tests.trader.accounts.vendor import (
    DAYS,
    FIRST,
    PRICES,
    Vendor,
    assert_same_money,
    both,
    dividend,
    times,
)
from trader.core.errors import InputError

EX_DATE = 80  # of A's second dividend


@pytest.fixture
def sent(monkeypatch):
    messages = []
    monkeypatch.setattr("trader.accounts.notifications.send", lambda *each: messages.append(each))
    return messages


def stored_rows():
    tables = ("bars", "prices", "signals", "trades", "pnl", "revisions")
    with closing(sqlite3.connect("trader.db")) as connection:
        return [connection.execute(f"SELECT * FROM {name}").fetchall() for name in tables]


@pytest.mark.parametrize(
    ("symbol", "accident"),
    [
        ("A", times(10)),
        ("A", times(0.01, columns=["Close"])),
        ("A", times(0, columns=["Close"])),
        ("A", times(2 / 3)),
        ("A", dividend(51, 30.0)),
        ("A", times(0.5, slice(-2, None))),  # a split, restated for the last stored bar alone
        ("B", times(0.1)),
    ],
)
def test_a_suspect_bar_holds_the_day_until_it_is_corrected(cli, sent, symbol, accident):
    vendor = Vendor()
    config = vendor.account()
    vendor.evening(50)
    before, sent[:] = stored_rows(), []
    for _ in range(2):
        done = vendor.evening(51, **{symbol: accident})
        assert (done.days, done.held) == ([], True)
    assert stored_rows() == before
    ((title, message),) = sent
    assert title == "account needs attention"
    assert f"{DAYS[51].date()} is held" in message
    assert f"{symbol} on 2018-03-1" in message
    status = json.loads(cli("paper", "status", config, "--json", "--check", code=1).out)
    assert (status["health"], status["held"]) == ("held", True)

    assert not vendor.evening(53).held
    assert trader.load("account").health.condition != "held"
    assert_same_money(trader.load("account"), vendor.clean(53))


def test_a_split_that_is_restated_twelve_days_late_is_one_hold_and_no_loss(sent):
    vendor = Vendor(splits={"A": (52, 10)})
    vendor.account(model={"kind": "long"})
    vendor.evening(50)
    for row in (53, 58, 63):
        assert vendor.evening(row, A=times(10, slice(52))).last_day == DAYS[51].date()
    assert [title for title, _ in sent].count("account needs attention") == 1
    vendor.evening(64)
    account, clean = trader.load("account"), vendor.clean(64)
    assert_same_money(account, clean)
    assert account.positions["shares"][0] == pytest.approx(clean.positions["shares"][0])


def test_accepting_covers_the_held_values_and_no_others(cli):
    vendor = Vendor()
    config = vendor.account(model={"kind": "long"})
    equity = vendor.evening(50).equity
    assert "nothing to accept" in cli("paper", "accept", config, code=2).err
    vendor.evening(51, A=times(0, columns=["Close"]))
    assert "cannot be a price" in cli("paper", "accept", config, code=2).err
    crash = times(0.4, slice(51, None))
    vendor.evening(51, A=crash)
    assert "Accepted: A on 2018-03-16" in cli("paper", "accept", config).out
    assert vendor.evening(51, A=times(0.04)).held
    done = vendor.evening(53, A=crash)
    assert (done.held, len(done.days)) == (False, 3)
    assert done.equity == pytest.approx(0.4 * equity, rel=0.05)
    assert trader.paper.verify(config).ok


def test_a_held_split_that_the_vendor_never_lists_can_be_declared_without_apply():
    vendor = Vendor()
    config = vendor.account(model={"kind": "long"})
    vendor.evening(50)
    unlisted = times(0.25, slice(51, None))
    assert vendor.evening(52, A=unlisted).held
    clean = vendor.clean(52)
    vendor.account(model={"kind": "long"}, data={"declare": {"A": {"2018-03-16": "4:1"}}})
    vendor.evening(52, A=unlisted)
    assert_same_money(trader.load("account"), clean)
    assert trader.paper.verify(config).ok


def test_a_new_account_opens_before_a_suspect_last_bar_and_refuses_one_in_its_past():
    vendor = Vendor()
    config = vendor.account()
    with pytest.raises(InputError, match=r"declare\.A\.2018-02-14"):
        vendor.evening(50, A=times(10, [30]))
    assert trader.runs().empty
    done = vendor.evening(50, A=times(10))
    assert (done.opened, done.held, done.last_day) == (True, True, DAYS[49].date())
    assert trader.paper.verify(config).ok


@pytest.mark.parametrize("corrected", [True, False])
def test_an_order_waits_one_bar_for_an_open_that_is_outside_its_range(corrected):
    vendor = Vendor()
    vendor.account(model={"kind": "long"})
    vendor.evening(FIRST)
    bad_open = times(0.01, [FIRST + 1], ["Open"])
    assert vendor.evening(FIRST + 1, A=bad_open).held
    vendor.evening(FIRST + 2, **({} if corrected else {"A": bad_open}))
    account = trader.load("account")
    bar = vendor.truth["A"].iloc[FIRST + 1]
    assert account.trades["price"].tolist() == [
        pytest.approx(bar["Open" if corrected else "Close"])
    ]
    assert account.events["kind"].tolist() == ([] if corrected else ["repaired"])


@pytest.mark.parametrize("sides", ["long", "short"])
def test_a_late_moved_or_withdrawn_dividend_is_a_dated_cash_correction(sides):
    """The position is closed before the vendor changes its mind, so only the past can tell."""
    vendor = Vendor()
    Path("side.py").write_text(
        "class Side:\n"
        "    def fit(self, window): return {}\n"
        f"    def forecast(self, fit, returns): return [{1 if sides == 'long' else -1}, 0]\n"
    )
    config = vendor.account(model={"kind": "side.py:Side"})
    amount = vendor.truth["A"]["Dividends"].iloc[EX_DATE]
    missing = dividend(EX_DATE, 0)
    vendor.evening(EX_DATE + 1, A=missing)
    shares = trader.load("account").positions["shares"][0]
    assert np.sign(shares) == (1 if sides == "long" else -1)
    vendor.evening(EX_DATE + 2)
    vendor.evening(EX_DATE + 3)
    vendor.evening(EX_DATE + 4, A=both(missing, dividend(EX_DATE + 4, amount)))
    vendor.evening(EX_DATE + 5, A=missing)
    account = trader.load("account")
    paid = account.pnl.set_index("date")["distributions"][DAYS[EX_DATE] :]
    assert paid.tolist() == pytest.approx(np.array([0, 0, 1, 0, 0, -1]) * shares * amount, abs=1e-6)
    assert account.corrections[["date", "ex_date"]].to_numpy().tolist() == [
        [DAYS[EX_DATE + booked], DAYS[EX_DATE + ex_date]]
        for booked, ex_date in ((2, 0), (4, 0), (5, 4))
    ]
    assert account.events["kind"].tolist() == ["correction"] * 3
    assert trader.paper.verify(config).ok


def test_a_late_dividend_goes_to_the_position_that_was_held_on_its_ex_date():
    vendor = Vendor()
    vendor.account()
    vendor.evening(95, A=dividend(EX_DATE, 0))
    vendor.evening(96)
    account = trader.load("account")
    held = account.trades["quantity"][account.trades["date"] < DAYS[EX_DATE]].sum()
    assert held != pytest.approx(account.positions["shares"][0], rel=1e-3)
    expected = held * vendor.truth["A"]["Dividends"].iloc[EX_DATE]
    assert account.corrections["amount"].tolist() == [pytest.approx(expected)]


@pytest.mark.parametrize("share", [0.008, 0.2])
def test_a_dividend_inside_yfinances_default_closes_is_cash_as_in_a_backtest_and_no_split(share):
    vendor = Vendor()
    truth = vendor.truth["A"]
    truth.loc[DAYS[55] :, PRICES] *= 1 - share
    truth.loc[DAYS[55], "Dividends"] = share * truth["Close"].iloc[54]
    config = vendor.account(model={"kind": "long"})

    def adjusted(frame):
        kept = 1 - frame["Dividends"] / frame["Close"].shift()
        frame[PRICES] = frame[PRICES].mul(kept[::-1].cumprod()[::-1].shift(-1).fillna(1), axis=0)
        return frame.assign(**{"Stock Splits": 0.0})

    for row in (50, 54, 55, 56):
        assert not vendor.evening(row, A=adjusted).held
    account = trader.load("account")
    assert_same_money(account, trader.backtest(config, db=None))
    clean = vendor.clean(56)
    assert account.events.empty
    assert_same_money(account, clean)
    pd.testing.assert_frame_equal(account.positions, clean.positions, rtol=1e-9)
    assert trader.paper.verify(config).ok


def random_accident(rng, vendor, row, *, late_dividends):
    """By symbol, an accident that begins on the evening of `row`; and how many nights it lasts."""
    symbol, nights = rng.choice(list(vendor.truth)), int(rng.integers(1, 5))
    for name, (split_row, ratio) in vendor.splits.items():
        if row == split_row:
            return {name: times(ratio, slice(row))}, int(rng.integers(1, 13))
    if late_dividends and vendor.truth["A"]["Dividends"].iloc[row]:
        return {"A": dividend(row, 0)}, nights
    accidents = [
        times(rng.choice([10, 100, 0.1, 2, 0.5]), [row]),
        times(rng.choice([0, -1, 0.01, 10]), [row], ["Close"]),
        times(rng.choice([2, 0.5, 2 / 3]), slice(row, None)),
        times(3, [row - int(rng.integers(1, 30))]),
        dividend(row, vendor.file(symbol, row)["Close"].iloc[-1] * rng.choice([0.3, 1.2, -0.1])),
        lambda frame: frame[: row // 2],
        lambda frame: frame[:0],
    ]
    return {symbol: accidents[rng.integers(len(accidents))]}, nights


@pytest.mark.parametrize(("seed", "kind"), [(0, "var"), (1, "long")])
def test_a_year_of_accidents_each_later_corrected_ends_as_the_clean_account(seed, kind):
    """A late dividend changes the return that a model saw, so only `long` meets those."""
    rng, last = np.random.default_rng(seed), FIRST + 252
    vendor = Vendor(last + 1, seed=seed, splits={"A": (120, 10), "B": (230, 0.5)})
    late_dividends = kind == "long"
    costs = ALL_COSTS | ({"cash_rate": 0} if late_dividends else {})
    config = vendor.account(model={"kind": kind}, trading={"targets": "all"}, costs=costs)
    vendor.evening(FIRST)
    dated = {120, 230, *np.flatnonzero(vendor.truth["A"]["Dividends"])}
    row, stopped = FIRST, 0
    while (
        row := min([row + int(rng.integers(1, 20)), *(day for day in dated if day > row)])
    ) < last - 13:
        accident, nights = random_accident(rng, vendor, row, late_dividends=late_dividends)
        end = min([row + nights, *(day - 1 for day in dated if day > row)])
        for evening in sorted({row, max(row, end - 1)}):
            try:
                stopped += vendor.evening(evening, **accident).last_day < DAYS[evening].date()
            except InputError:
                stopped += 1
        row = end
        assert vendor.evening(row).last_day == DAYS[row].date()
    vendor.evening(last)
    account, clean = trader.load("account"), vendor.clean(last)
    assert stopped > 15
    assert trader.paper.verify(config).ok
    if late_dividends:
        assert len(account.corrections) >= 3
        assert account.health.equity == pytest.approx(clean.health.equity, rel=1e-9)
    else:
        assert_same_money(account, clean)


@pytest.mark.parametrize(
    ("symbol", "exchange", "kind"), [("^VIX", "WCB", "INDEX"), ("GC=F", "CMX", "FUTURE")]
)
def test_yahoos_provisional_closes_and_a_bad_one_leave_the_account_sound(
    monkeypatch, tmp_path, set_clock, symbol, exchange, kind
):
    yahoo, vendor = FakeYahoo().install(monkeypatch, tmp_path), Vendor()
    settled = vendor.truth.pop("B")["Close"]
    config = vendor.account(data={"symbols": [symbol]})

    def evening(row, last_close):
        set_clock(f"{DAYS[row + 1].date()} 03:00")
        closes = settled[: row + 1].copy()
        closes.iloc[-1] *= last_close
        yahoo.set(symbol, closes, exchange=exchange, kind=kind)
        return vendor.evening(row)

    for row in range(FIRST, FIRST + 22):
        assert evening(row, 1.03).last_day == DAYS[row].date()
    with closing(sqlite3.connect("trader.db")) as connection, connection:
        # As release 0.1.0 left it: the account has no bars of its own from Yahoo.
        own = "SELECT id FROM series WHERE run_id IS NOT NULL AND symbol != 'A'"
        assert connection.execute(f"DELETE FROM bars WHERE series_id IN ({own})").rowcount
        connection.execute(f"DELETE FROM series WHERE id IN ({own})")
    assert evening(row + 1, 10).held
    assert evening(row + 1, 1).last_day == DAYS[row + 1].date()
    assert trader.load("account").events.empty
    assert trader.paper.verify(config).ok
