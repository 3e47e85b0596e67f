import numpy as np
import pandas as pd
import pytest

import trader
from storage.database import Database
from tests.markets import quick, simulate, trading_days
from trader.config.reader import read_config
from trader.engine.live import LiveForecasts


@pytest.mark.parametrize(
    "sections",
    [
        {"trading": {"fill": "next-close"}, "positions": {"rebalance_every": 3}},
        {"data": {"derived": ["A.overnight", "A.intraday", "B.return_5"]}},
        {"data": {"frequency": "weekly"}, "schedule": {"window": 6, "retrain_every": 2}},
    ],
)
def test_bars_given_one_at_a_time_give_the_backtests_forecasts(sections):
    frames = simulate(symbols="A", dates=trading_days(60), dividends=False) | simulate(
        symbols="B", seed=1, dates=pd.date_range("2018-01-04", periods=85), dividends=False
    )
    config = quick(**sections)
    live = LiveForecasts(read_config(config).settings(), list(frames), Database(None))
    got = {}
    for day in frames["A"].index.union(frames["B"].index):
        for symbol, frame in frames.items():
            if day in frame.index:
                live.add(symbol, day.date(), close=1.0)  # replaced at once
                live.add(symbol, day.date(), open=frame["Open"][day], close=frame["Close"][day])
        if (values := live.forecast()) is not None and np.isfinite(values[0]):
            got[day] = values[0]
    signals = trader.backtest(config, frames, db=None).signals
    assert got == dict(zip(signals["date"], signals["forecast"], strict=True))

    at_once = LiveForecasts(live.settings, list(frames), Database(None))
    for symbol, frame in frames.items():
        for day, bar in frame.iterrows():
            at_once.add(symbol, day.date(), open=bar["Open"], close=bar["Close"])
    at_once.forecast()
    np.testing.assert_array_equal(at_once.values, live.values)
    assert len(live.values) == len(live.panel)
