"""A position is decided by the forecast of the time that it will be held."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trader
from models.errors import ModelError
from storage.database import Database
from tests.markets import quick, simulate, trading_days
from trader.config.reader import read_config
from trader.data.dataset import build_dataset
from trader.data.sources import load_listings
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.engine.horizon import held_steps, stored_forecasts
from trader.engine.plan import checked_plan

FOLLOWER = """
class Follower:
    def __init__(self, fail=False):
        self.fail = fail

    def fit(self, returns):
        if self.fail:
            raise ValueError("no luck")
        return {}

    def forecast(self, fit, returns):
        return {"A": returns["B"].iloc[-1]}
"""


def run(frames, **sections):
    return trader.backtest(quick(**sections), frames, db=None, jobs=1)


def planned(frames, change=lambda panel: panel, **sections):
    database, settings = Database(None), read_config(quick(**sections)).settings()
    dataset = build_dataset(load_listings(settings, database, frames), settings)
    plan = checked_plan(dataset.settings, change(dataset.panel), None)
    Fitter(database, [plan], Workers(1)).finish()
    return plan, forecast(plan, database, 2)


def var_path(series, steps):
    """By least squares: the forecasts from row 57, by the model of row 50."""
    window = series.iloc[20:51].to_numpy()
    slopes = np.linalg.lstsq(np.c_[np.ones(30), window[:-1]], window[1:])[0]
    path = [series.iloc[57].to_numpy()]
    for _ in range(steps):
        path.append(np.r_[1, path[-1]] @ slopes)
    return pd.DataFrame(path, columns=series.columns)


@pytest.mark.parametrize(
    ("fill", "kind", "every", "steps"),
    [
        ("same-close", "fund", 1, [1]),
        ("same-close", "closes", 1, [1]),
        ("next-open", "fund", 1, [1]),
        ("next-open", "closes", 1, [2]),
        ("next-open", "index", 1, [2]),
        ("next-close", "fund", 1, [2]),
        ("next-open", "fund", "week", [1, 2, 3, 4, 5]),
        ("next-close", "fund", 3, [2, 3, 4]),
    ],
)
def test_the_forecast_is_of_the_days_held(fill, kind, every, steps):
    frames = simulate(80, dividends=False)
    closes = pd.DataFrame({name: frame["Close"] for name, frame in frames.items()})
    result = run(
        closes if kind == "closes" else frames,
        data={"index": {"A": kind == "index"}},
        trading={"fill": fill},
        positions={"rebalance_every": every},
    )
    expected = var_path(closes.pct_change(), 5)["A"][steps].sum()
    assert result.signals.set_index("date")["forecast"][closes.index[57]] == pytest.approx(expected)
    assert held_steps(result.settings, result.panel, 57, "A") == [("A", step) for step in steps]


@pytest.mark.parametrize(
    ("fill", "night", "day"), [("same-close", 1, 1), ("next-open", 2, 1), ("next-close", 2, 2)]
)
def test_a_split_day_is_forecast_from_fill_to_fill(fill, night, day):
    frames = simulate(80, dividends=False)
    first = frames["A"]
    series = pd.DataFrame(
        {
            "B": frames["B"]["Close"].pct_change(),
            "night": first["Open"] / first["Close"].shift() - 1,
            "day": first["Close"] / first["Open"] - 1,
        }
    )
    result = run(frames, data={"derived": ["A.overnight", "A.intraday"]}, trading={"fill": fill})
    path = var_path(series, 2)
    assert result.signals.set_index("date")["forecast"][first.index[57]] == pytest.approx(
        path["night"][night] + path["day"][day]
    )
    assert held_steps(result.settings, result.panel, 57, "A") == [
        ("A.overnight", night),
        ("A.intraday", day),
    ]


def test_a_lead_that_is_over_by_the_open_is_not_traded_once_the_day_is_split():
    frames = simulate(500, dividends=False)
    gap = (1 + 0.8 * frames["B"]["Close"].pct_change().shift().fillna(0)).cumprod()
    frames["A"] = frames["A"].mul(gap, axis=0)
    lead, common = frames["B"]["Close"].pct_change(), {"schedule": {"window": 250}}
    whole, split = (
        run(frames, data={"derived": parts}, **common).signals.set_index("date")["forecast"]
        for parts in ([], ["A.overnight", "A.intraday"])
    )
    assert whole.cov(lead) / lead.var() == pytest.approx(0.8, abs=0.15)
    assert split.cov(lead) / lead.var() == pytest.approx(0, abs=0.15)


def test_a_lead_of_two_days_is_earned_on_closes_alone():
    moves = np.random.default_rng(0).normal(0, 0.01, (900, 2))
    moves[2:, 0] += 0.4 * moves[:-2, 1]
    closes = pd.DataFrame(100 * np.cumprod(1 + moves, axis=0), trading_days(900), ["A", "B"])
    result = run(closes, model={"lags": 2}, schedule={"window": 200, "retrain_every": 100})
    assert result.summary["fills"] == {"next-close": 1}
    assert result.metrics["sharpe"] > 3


def test_stored_signals_give_what_each_other_fill_would_have_traded():
    frames = simulate(80)
    plan, forecasts = planned(frames)
    days = plan.panel.dates[plan.start :]
    signals = pd.DataFrame({"date": days, "symbol": "A", "forecast": forecasts.traded.ravel()})
    for fill in ("same-close", "next-close"):
        other = run(frames, trading={"fill": fill})
        replay = stored_forecasts(signals.assign(**forecasts.signal_columns()), other.settings)
        np.testing.assert_array_equal(replay[:, 0], other.signals["forecast"])
        np.testing.assert_array_equal(stored_forecasts(signals, other.settings), forecasts.traded)


def test_days_stored_by_the_first_release_keep_the_next_days_forecast():
    def old_until_row_60(panel):
        return replace(panel, next_open=panel.next_open * (np.arange(len(panel)) >= 60)[:, None])

    plan, forecasts = planned(simulate(80), old_until_row_60, trading={"fill": "next-close"})
    change = 60 - plan.start
    np.testing.assert_array_equal(forecasts.traded[:change], forecasts.values[:change, 0])
    np.testing.assert_array_equal(forecasts.traded[change:], forecasts.values[change:, 1])
    assert (plan.panel[:60].predates_horizons, plan.panel.predates_horizons) == (True, False)


def test_a_forecaster_that_cannot_see_two_days_ahead_is_said_to():
    Path("mine.py").write_text(FOLLOWER)
    frames, model = simulate(60, dividends=False), {"kind": "mine.py:Follower"}
    late = run(frames, model=model, trading={"fill": "next-close"})
    expected = frames["B"]["Close"].pct_change()[late.signals["date"]]
    np.testing.assert_allclose(late.signals["forecast"], expected)
    assert "cannot see beyond the next day" in repr(late)
    assert "cannot see" not in repr(run(frames, model=model))


def test_a_run_whose_every_fit_fails_is_an_error():
    Path("mine.py").write_text(FOLLOWER)
    config = quick(model={"kind": "mine.py:Follower", "options": {"fail": True}})
    with pytest.raises(ModelError, match=r"Every fit failed.*no luck"):
        trader.backtest(config, simulate(60), jobs=1)
    assert trader.runs().empty


def test_an_expanding_window_fits_every_row_so_far():
    frames = simulate(80, dividends=False)
    returns = pd.DataFrame({name: frame["Close"] for name, frame in frames.items()}).pct_change()
    signals = run(frames, schedule={"expanding": True}).signals.set_index("date")
    assert signals.index[0] == returns.index[40]
    window = returns.iloc[1:71].to_numpy()
    slopes = np.linalg.lstsq(np.c_[np.ones(69), window[:-1]], window[1:, 0])[0]
    assert signals["forecast"].iloc[-1] == pytest.approx(slopes @ [1, *returns.iloc[-1]])
