"""Nothing dated T or earlier changes when all that became known after T is changed or removed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trader
from tests.markets import monthly_series, quick, simulate, trading_days, with_ranges, write_config
from trader.config.registry import BUILT_IN

REVERSAL = f"{Path(__file__).parents[3] / 'config' / 'reversal.py'}:Reversal"
DAYS = trading_days(150)
DERIVED = ["overnight", "intraday", "range", "volume_change", "return_5", "volatility_5"]
DATA = {
    "transform": {"MONTHLY": "level", "FEAR": "level"},
    "delay": {"WEEKLY": "period", "MONTHLY": "period + 10 days", "FEAR": 1},
    "exchange": {"A": "XNYS", "EAST": "XTKS", "COIN": "24/7"},
    "derived": [f"A.{recipe}" for recipe in DERIVED] + ["COIN.return_3", "EAST.intraday"],
}


def market():
    """Each series, with the date from which each of its rows is known."""
    every_day = pd.date_range(DAYS[0], DAYS[-1], name="Date")
    frames = (
        with_ranges(simulate(symbols="A", dates=DAYS))
        | simulate(symbols=["EAST"], seed=1, dates=trading_days(148, exchange="XTKS"))
        | simulate(symbols=["COIN"], seed=2, dates=every_day, dividends=False)
        | simulate(symbols=["WEEKLY"], seed=3, dates=every_day[6::7], dividends=False)
    )
    frames["FEAR"] = simulate(seed=4, dates=DAYS)["A"][["Close"]]
    frames["MONTHLY"] = monthly_series("2017-08-01", "2018-07-01").to_frame("Close")
    known = {name: frame.index for name, frame in frames.items()}
    known["WEEKLY"] += pd.Timedelta(days=6)
    known["MONTHLY"] += pd.offsets.MonthEnd()
    known["MONTHLY"] += pd.Timedelta(days=10)
    known["FEAR"] += pd.Timedelta(days=1)
    return frames, known


def scrambled(day, seed=0):
    frames, known = market()
    rng = np.random.default_rng(seed)
    for name, frame in frames.items():
        later = known[name] > day
        frame.loc[later] = frame[later].mul(rng.uniform(0.95, 1.05, later.sum()), axis=0)
    return frames


def truncated(day):
    frames, known = market()
    return {name: frame[known[name] <= day] for name, frame in frames.items()}


def assert_same_past(first, second, day):
    for name in ("signals", "trades", "pnl"):
        ours, theirs = (
            result.table(name).query("date <= @day", local_dict={"day": day})
            for result in (first, second)
        )
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
    assert first.signals.query("date <= @day")["forecast"].abs().sum() > 0


@pytest.mark.parametrize(
    "kind", [*BUILT_IN, "ensemble", "sklearn.tree.DecisionTreeRegressor", REVERSAL]
)
def test_every_kind_on_mixed_calendars_and_frequencies(kind):
    model = {"kind": kind, "max_order": [1, 0], "max_rounds": 5, "members": ["var", "long"]}
    model["forced"] = ["*:WEEKLY(1)", "*:COIN(1)"]  # or the subset VAR may ignore them all
    config = quick(data=DATA, model=model, schedule={"window": 100, "retrain_every": 20})
    day = DAYS[131]
    real, other = (
        trader.backtest(config, frames, jobs=1) for frames in (market()[0], scrambled(day))
    )
    assert_same_past(real, other, day)
    assert not real.signals["forecast"].equals(other.signals["forecast"])


@settings(max_examples=6)
@given(
    st.integers(100, 140),
    st.sampled_from(["same-close", "next-open", "next-close"]),
    st.sampled_from([("as-given", 50), ("weekly", 16)]),
    st.booleans(),
    st.sampled_from([1, "week"]),
)
def test_any_day_fill_and_window(row, fill, bars, expanding, every):
    config = quick(
        data=DATA | {"frequency": bars[0]},
        schedule={"window": bars[1], "expanding": expanding, "retrain_every": 1 + bars[1] // 17},
        trading={"fill": fill},
        positions={"rebalance_every": every},
    )
    day = DAYS[row]
    real = trader.backtest(config, market()[0], db=None)
    for frames in (scrambled(day, row), truncated(day)):
        assert_same_past(real, trader.backtest(config, frames, db=None), day)


def test_a_leak_would_be_seen():
    config = quick(data=DATA | {"delay": DATA["delay"] | {"WEEKLY": 0}}, schedule={"window": 50})
    day = pd.Timestamp("2018-06-12")
    real, other = (trader.backtest(config, each, db=None) for each in (market()[0], scrambled(day)))
    with pytest.raises(AssertionError, match="forecast"):
        assert_same_past(real, other, day)


@pytest.mark.parametrize(
    ("frequency", "window", "steps"),
    [("as-given", 60, [100, 101, 112, 124]), ("weekly", 15, [102, 104, 124])],
)
def test_an_account_that_gets_each_value_at_its_release_equals_the_backtest(
    frequency, window, steps
):
    sections = {
        "data": DATA | {"frequency": frequency},
        "schedule": {"window": window, "expanding": True, "retrain_every": 1},
        "trading": {"start": DAYS[95].date()},
    }
    for row in steps:
        config = write_config(truncated(DAYS[row]), **{**sections, "data": dict(sections["data"])})
        trader.paper.step(config, as_of=DAYS[row].date(), jobs=1)
    account, backtest = trader.load("account"), trader.backtest(config, jobs=1)
    pd.testing.assert_frame_equal(account.pnl, backtest.pnl, check_exact=True)
    np.testing.assert_array_equal(account.signals["forecast"], backtest.signals["forecast"])
    assert trader.paper.verify(config, jobs=1).ok
