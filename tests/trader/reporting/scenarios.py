"""Small runs of every kind, each stored in the current folder's database."""

from pathlib import Path

import numpy as np
import pandas as pd

import trader
from tests.markets import ALL_COSTS, quick, simulate, trading_days, write_config

HOSTILE = [
    "<script>alert(1)</script>",
    "</script><!--",
    "<a href='x'>link</a>",
    "%{x}&lt;",
    "=1+1",
    "7203",
]
# It leaves a file behind whenever it is loaded or used, and fails on every other window.
FORECASTER = """
from pathlib import Path

class Mean:
    def __init__(self, fail=False):
        self.fail = fail
        Path("ran").touch()

    def fit(self, returns):
        if self.fail and returns.iloc[-1, 0] < self.fail:
            raise ValueError("<b>no fit</b>")
        return {"means": returns.mean().tolist()}

    def forecast(self, fit, returns):
        return fit["means"]
"""
SUBSET = {"kind": "subset-var", "lags": 2}
PLAIN_CRITERION = {"search_charge": 0, "weighting": "none", "average": False}


def backtest(prices=None, **sections):
    return trader.backtest(quick(**sections), simulate() if prices is None else prices, jobs=1)


def custom_kind():
    Path("mean.py").write_text(FORECASTER, encoding="utf-8")
    return "mean.py:Mean"


def account(days, **sections):
    """An account that has been stepped through `days` days, its config and all the dates."""
    prices = simulate(240)
    dates = prices["A"].index
    trading = {"start": dates[120].date(), "targets": ["A", "B"]}
    config = write_config(prices, name=HOSTILE[0], trading=trading, costs=ALL_COSTS, **sections)
    trader.paper.step(config, as_of=dates[119 + days].date(), jobs=1)
    return config, dates


def changed_account():
    config, dates = account(25)
    trader.paper.pause(config)
    trader.paper.step(config, as_of=dates[160].date(), jobs=1)
    trader.paper.resume(config)
    text = Path(config).read_text(encoding="utf-8")
    text = text.replace("borrow_rate = 0.03", "borrow_rate = 0.3").replace("lags = 1", "lags = 2")
    Path(config).write_text(text, encoding="utf-8")
    trader.paper.apply(config)
    trader.paper.step(config, as_of=dates[166].date(), jobs=1)
    return trader.paper.status(config)


def ruin():
    prices = simulate(120)
    prices["A"].iloc[80:] *= 0.4
    real = {"declare": {"A": {str(prices["A"].index[80].date()): "real"}}}
    return backtest(prices, data=real, model={"kind": "long"}, positions={"weights": {"A": 3.0}})


def hostile_prices():
    return simulate(160, HOSTILE, lead=0.8)


def closes(dates):
    steps = np.random.default_rng(0).normal(0, 0.02, (len(dates), 2))
    return pd.DataFrame(100 * np.exp(steps.cumsum(axis=0)), dates, ["A", "B"])


def sweep(vary, prices=None, **sections):
    return trader.sweep(quick(**sections), prices or simulate(), vary=vary, jobs=1)


SCENARIOS = {
    "subset": lambda: backtest(
        simulate(700, "ABC", lead=0.5),
        model=SUBSET,
        schedule={"window": 120, "retrain_every": "quarter"},
        trading={"targets": "all"},
        costs=ALL_COSTS,
    ),
    "ensemble": lambda: backtest(
        simulate(130),
        model={
            "kind": "ensemble",
            "members": [
                "arma",
                "arma-garch",
                "xgboost-var",
                "long",
                "var",
                {"kind": "var", "lags": 3},
            ],
        },
        schedule={"window": 100, "retrain_every": 60},
    ),
    "custom": lambda: backtest(model={"kind": custom_kind(), "options": {"fail": 0.001}}),
    "plain criterion": lambda: backtest(
        simulate(160, "ABCDEF"),
        model={"kind": "subset-var", "criterion": "aic", "effort": 0.05} | PLAIN_CRITERION,
        schedule={"window": 120, "retrain_every": "week"},
        trading={"targets": ["A", "B"]},
    ),
    "arma": lambda: backtest(
        simulate(130, "ABC"),
        model={"kind": "ensemble", "members": ["arma", "var"], "combine": "mean"},
        schedule={"window": 100, "retrain_every": 60},
        trading={"targets": ["A", "B"], "instruments": {"B": "C"}},
    ),
    "same-close": lambda: backtest(trading={"fill": "same-close"}),
    "stand-in": lambda: backtest(simulate(200, "ABC"), trading={"instruments": {"A": "C"}}),
    "weekly": lambda: backtest(simulate(900), data={"frequency": "weekly"}),
    "seven days": lambda: backtest(closes(pd.date_range("2020-01-01", periods=300))),
    "no trades": lambda: backtest(positions={"band": 1.0}),
    "one week": lambda: backtest(
        closes(trading_days(7)), model={"kind": "long"}, schedule={"window": 2, "retrain_every": 1}
    ),
    "one day": lambda: backtest(trading={"start": trading_days(200)[-1].date()}),
    "ruin": ruin,
    "hostile": lambda: backtest(
        hostile_prices(),
        name=HOSTILE[1],
        model=SUBSET | {"lags": 1, "effort": 0.1, "forced": ["*:*(1)"]},
        schedule={"window": 100, "retrain_every": 30},
        trading={"targets": "all"},
    ),
    "sweep": lambda: sweep(
        {
            "schedule.window": [2, 30, 60],
            "model.lags": [1, 2],
            "trading.fill": ["next-open", "same-close"],
        }
    ),
    "sweep of one": lambda: sweep({"schedule.window": [30]}),
    "hostile sweep": lambda: sweep({"trading.targets": HOSTILE}, hostile_prices()),
    "comparison": lambda: trader.compare(
        quick(), simulate(400), models=["var", "long", {"kind": "var", "lags": 3}], jobs=1
    ),
    "account": lambda: trader.paper.status(account(60)[0]),
    "new account": lambda: trader.paper.status(account(1)[0]),
    "changed account": changed_account,
}
