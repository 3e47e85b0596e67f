"""The whole pipeline against an independent ledger, and against its own future."""

from itertools import cycle

import numpy as np
import pandas as pd
import pytest

import trader
from tests.markets import ALL_COSTS, PRICES, quick, simulate, write_config
from tests.twin_ledger import twin_ledger

FILLS = ["next-open", "next-close", "same-close"]
RULES = [
    {},
    {"sides": "long"},
    {"sides": "short"},
    {"band": 0.001},
    {"band_costs": 4, "inside_band": "flat"},
    {"weights": {"A": 0.5, "B": 0.2, "C": 0.2, "D": 0.4}},
    {"volatility": 0.12, "volatility_window": 20},
    {"neutral": 1},
    {"neutral": 2, "volatility": 0.05},
    {"max_gross": 0.7},
    {"drift": 0.01},
]
CONTROLS = [
    {"whole_shares": True, "drift": 0.02},
    {"rebalance_every": 3, "neutral": 1},
    {"rebalance_every": "week", "volatility": 0.1, "stop_loss": 0.02, "cool_off": 2},
    {"rebalance_every": "month", "sizing": "forecast", "full_size_at": 0.5},
    {"sizing": "forecast", "band_costs": 1},
    {"sizing": "forecast", "neutral": 2, "whole_shares": True},
    {"stop_loss": 0.015, "cool_off": 4},
    {"max_drawdown": 0.02, "cool_off": 5},
]
CONTROL_COSTS = ALL_COSTS | {"per_share": 0.01, "min_commission": 8.0, "cash_rate": "BILL"}


@pytest.fixture(scope="module")
def frames():
    """With distributions, missing opens, days on which one symbol has no bar, and a crash."""
    frames = simulate(150, "ABCD", seed=1)
    frames["A"].iloc[[50, 71, 72], 0] = [np.nan, 0, np.nan]
    frames["B"] = frames["B"].drop(frames["B"].index[[60, 61, 62, 90]])
    frames["C"].iloc[100:] *= 0.85  # A calm fall of exactly a fifth would be taken for a split.
    return frames


@pytest.fixture(scope="module")
def with_yield(frames):
    """The yield is in percent, falls below zero, and is missing on some days."""
    percent = pd.Series(np.linspace(6, -0.5, 150), frames["A"].index, name="Close")
    return frames | {"BILL": percent.drop(percent.index[[45, 46, 80]]).to_frame()}


def run(frames, fill, costs=ALL_COSTS, rules=None):
    trading = {"targets": "all", "fill": fill}
    return trader.backtest(
        quick(trading=trading, costs=costs, positions=rules or {}), frames, db=None
    )


def check_against_twin(frames, fill, costs, rules=None):
    return check_result(run(frames, fill, costs, rules), frames, fill, costs, rules)


def check_result(result, frames, fill, costs, rules):
    forecasts = result.signals.pivot(index="date", columns="symbol", values="forecast")
    equity, trades = twin_ledger(frames, forecasts, fill, costs, rules)
    assert len(trades) > 15
    np.testing.assert_allclose(result.pnl["equity"], equity, rtol=1e-9)
    np.testing.assert_allclose(
        result.trades[["quantity", "price"]], trades[["quantity", "price"]], rtol=1e-7
    )
    return result


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("cost", [None, *ALL_COSTS])
def test_equity_matches_the_twin_under_each_cost(frames, fill, cost):
    check_against_twin(frames, fill, {cost: ALL_COSTS[cost]} if cost else {})


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("rules", RULES, ids=str)
def test_equity_matches_the_twin_under_each_position_rule(frames, fill, rules):
    result = check_against_twin(frames, fill, ALL_COSTS, rules)
    holdings = result.portfolio.holdings.sum(axis=1).to_numpy()
    np.testing.assert_allclose(result.pnl["cash"] + holdings, result.pnl["equity"], rtol=1e-9)


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("rules", CONTROLS, ids=str)
def test_equity_matches_the_twin_under_each_control(with_yield, fill, rules):
    result = check_against_twin(with_yield, fill, CONTROL_COSTS, rules)
    stops = rules.keys() & {"stop_loss", "max_drawdown"}
    assert result.signals["reason"].str.contains("was hit").any() == bool(stops)
    assert (result.trades["quantity"] % 1 == 0).all() == ("whole_shares" in rules)


def test_the_cells_of_a_sweep_over_the_controls_match_the_twin(with_yield):
    config = quick(trading={"targets": "all"}, costs=CONTROL_COSTS, positions={"cool_off": 3})
    vary = {"positions.rebalance_every": [1, "week"], "positions.stop_loss": [0.01, 0.03]}
    for cell in trader.sweep(config, with_yield, vary=vary, db="runs.db", jobs=1).as_dict()[
        "cells"
    ]:
        result = trader.load(cell["run"], db="runs.db")
        rules = {key.split(".")[1]: cell["settings"][key] for key in vary} | {"cool_off": 3}
        check_result(result, with_yield, "next-open", CONTROL_COSTS, rules)


@pytest.mark.parametrize("every", [3, "week"])
def test_an_account_with_every_control_matches_the_twin(every):
    frames = simulate(110, "ABC", seed=4)
    days = frames["A"].index
    frames["BILL"] = pd.DataFrame({"Close": np.linspace(5, 1, 110)}, days)
    rules = {"rebalance_every": every, "sizing": "forecast", "full_size_at": 0.1}
    rules |= {"whole_shares": True, "volatility_window": 10}
    rules |= {"stop_loss": 0.015, "max_drawdown": 0.012, "cool_off": 4}
    trading = {"targets": "all", "start": days[43].date()}
    config = write_config(frames, trading=trading, costs=CONTROL_COSTS, positions=rules)
    for day in days[[43, 44, 61, 74, 75, 92, 109]]:
        trader.paper.step(config, as_of=day.date(), jobs=1)
    account = check_result(trader.load("account"), frames, "next-open", CONTROL_COSTS, rules)
    assert account.signals["reason"].nunique() == 2
    assert trader.paper.verify(config, jobs=1).ok


def test_a_price_is_not_taken_for_a_cash_rate(frames):
    with pytest.raises(trader.InputError, match=r"D is .* looks like a price"):
        trader.backtest(quick(costs={"cash_rate": "D"}), frames, db=None)


def test_leverage_that_would_overflow_is_an_error():
    days = simulate(150, "A")["A"].index
    rising = pd.DataFrame({"A": 100 * 1.002 ** np.arange(150)}, days)
    config = {
        "model": {"kind": "long"},
        "schedule": {"window": 5},
        "trading": {"fill": "same-close"},
    }
    with pytest.raises(trader.InputError, match=r"Lower positions\.weights"):
        trader.backtest(
            config | {"positions": {"weights": {"A": 1e6}, "drift": 0}}, rising, db=None
        )


def test_no_order_fills_during_a_long_halt():
    frames = simulate(110, "AB", seed=5, dividends=False)
    for frame in frames.values():
        frame["High"], frame["Low"] = frame[PRICES].max(axis=1), frame[PRICES].min(axis=1)
        frame["Volume"] = 1e6
    halted, halt = frames["B"], frames["B"].index[60:85]
    halted.loc[halt] = halted["Close"].iloc[59]
    halted.loc[halt, "Volume"] = 0
    trades = run(frames, "next-open").trades
    assert set(trades[trades["date"].isin(halt)]["symbol"]) == {"A"}


@pytest.mark.parametrize("fill", FILLS)
def test_after_each_fill_the_position_has_the_signals_sign(frames, fill):
    result = run(frames, fill)
    signals = result.signals.pivot(index="date", columns="symbol", values="signal")
    ordered = signals.shift(0 if fill == "same-close" else 1)
    for trade in result.trades.itertuples():
        held = result.portfolio.shares.loc[trade.date, trade.symbol]
        assert np.sign(held) == ordered.loc[trade.date, trade.symbol]


@pytest.mark.parametrize(("rules", "fill"), list(zip(RULES + CONTROLS, cycle(FILLS))), ids=str)
def test_scrambling_or_removing_the_future_changes_nothing_earlier(frames, fill, rules):
    day = frames["A"].index[95]
    removed = {symbol: frame.loc[:day] for symbol, frame in frames.items()}
    scrambled = {symbol: frame.copy() for symbol, frame in frames.items()}
    for frame in scrambled.values():
        later = frame.index > day
        frame.loc[later, PRICES] *= np.random.default_rng(2).uniform(0.97, 1.03, (later.sum(), 1))
    whole, short, other = (run(each, fill, rules=rules) for each in (frames, removed, scrambled))
    assert not whole.pnl.equals(other.pnl)
    for name in ("signals", "trades", "pnl"):
        for result in (whole, other):
            table = result.table(name)
            pd.testing.assert_frame_equal(
                table[table["date"] <= day], short.table(name), check_exact=True
            )


def test_a_volatility_target_is_met_and_a_cap_is_kept():
    frames = simulate(700, "AB", seed=3)
    config = quick(model={"kind": "long"}, positions={"volatility": 0.08})
    assert trader.backtest(config, frames, db=None).metrics["volatility"] == pytest.approx(
        0.08, rel=0.1
    )
    capped = run(frames, "same-close", {}, {"volatility": 0.5, "max_gross": 1.5}).portfolio
    assert (capped.holdings.abs().sum(axis=1) / capped.pnl["equity"]).max() == pytest.approx(1.5)
