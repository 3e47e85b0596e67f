import numpy as np
import pandas as pd
import pytest

import trader
from tests.markets import quick, simulate


def judged(frames, **sections):
    config = quick(schedule={"window": 150, "retrain_every": 200}, **sections)
    return trader.backtest(config, frames, db=None)


@pytest.fixture(scope="module")
def bars():
    return simulate(700, "A", dividends=False)["A"][["Open", "Close"]]


def every_fifth(closes):
    return closes.where(np.arange(len(closes)) % 5 == 0)


def closes(series):
    return series.bfill().ffill().to_frame("Close")


def bouncing(bars):
    rng = np.random.default_rng(1)
    close = bars["Close"] * (1 + rng.choice([-0.01, 0.01], len(bars)))
    opened = close.shift().bfill() * rng.normal(1, 2e-4, len(bars))
    return {"A": pd.DataFrame({"Open": opened, "Close": close})}


CASES = {
    "smoothed": lambda bars: {"A": closes(bars["Close"].rolling(5).mean())},
    "are smoothed": lambda bars: {"A": bars.ewm(alpha=0.3).mean()},
    "stale": lambda bars: {
        "A": closes(every_fifth(bars["Close"]).ffill()),
        "B": closes(bars["Close"]),
    },
    "bid and ask": bouncing,
    "interpolated": lambda bars: {
        "A": bars,
        "B": closes(every_fifth(bars["Close"]).interpolate().round(4)),
    },
    "repeats values": lambda bars: {"A": bars, "B": closes(every_fifth(bars["Close"]))},
}


@pytest.mark.parametrize("pattern", CASES)
def test_a_random_walk_has_no_edge_however_it_was_recorded(bars, pattern):
    result = judged(CASES[pattern](bars), model={"lags": 4})
    assert result.summary["finding"] == "untradable"
    assert pattern in " ".join(str(result).split())


def test_a_real_lead_on_closes_alone_is_still_an_edge(bars):
    leader = simulate(700, "B", seed=1, dividends=False)["B"]["Close"]
    follower = bars["Close"] * leader.shift(2).bfill() ** 0.5
    result = judged({"A": closes(follower), "B": closes(leader)}, model={"lags": 2})
    assert result.summary["finding"] == "edge"
