"""The whole pipeline against an independent ledger, and against its own future."""

import numpy as np
import pandas as pd
import pytest

import trader
from tests.markets import ALL_COSTS, PRICES, quick, simulate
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


@pytest.fixture(scope="module")
def frames():
    """With distributions, missing opens, days on which one symbol has no bar, and a crash."""
    frames = simulate(150, "ABCD", seed=1)
    frames["A"].iloc[[50, 71, 72], 0] = [np.nan, 0, np.nan]
    frames["B"] = frames["B"].drop(frames["B"].index[[60, 61, 62, 90]])
    frames["C"].iloc[100:] *= 0.8
    return frames


def run(frames, fill, costs=ALL_COSTS, rules=None):
    trading = {"targets": "all", "fill": fill}
    return trader.backtest(
        quick(trading=trading, costs=costs, positions=rules or {}), frames, db=None
    )


def check_against_twin(frames, fill, costs, rules=None):
    result = run(frames, fill, costs, rules)
    forecasts = result.signals.pivot(index="date", columns="symbol", values="forecast")
    equity, trades = twin_ledger(frames, forecasts, fill, costs, rules)
    assert len(trades) > 20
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
def test_after_each_fill_the_position_has_the_signals_sign(frames, fill):
    result = run(frames, fill)
    signals = result.signals.pivot(index="date", columns="symbol", values="signal")
    ordered = signals.shift(0 if fill == "same-close" else 1)
    for trade in result.trades.itertuples():
        held = result.portfolio.shares.loc[trade.date, trade.symbol]
        assert np.sign(held) == ordered.loc[trade.date, trade.symbol]


@pytest.mark.parametrize("rules", RULES, ids=str)
@pytest.mark.parametrize("fill", ["next-open", "same-close"])
def test_scrambling_or_removing_the_future_changes_nothing_earlier(frames, fill, rules):
    day = frames["A"].index[95]
    removed = {symbol: frame.loc[:day] for symbol, frame in frames.items()}
    scrambled = {symbol: frame.copy() for symbol, frame in frames.items()}
    for frame in scrambled.values():
        later = frame.index > day
        frame.loc[later, PRICES] *= np.random.default_rng(2).uniform(0.9, 1.1, (later.sum(), 1))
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
