import json

import numpy as np
import pytest

import trader
from tests.markets import quick, simulate, write_config


def test_errors_and_agreement_follow_from_the_models_own_signals():
    frames = simulate(400, lead=0.6, dividends=False)
    config = quick(schedule={"window": 100})
    comparison = trader.compare(
        config, frames, models=["var", {"kind": "var", "lags": 12}, "long"], horizons=[1, 3]
    )
    signals = [comparison.cell(position).signals.set_index("date") for position in range(3)]
    assert signals[0].index.equals(signals[1].index)
    actual = frames["A"]["Close"].pct_change().shift(-1)[signals[0].index].dropna()
    errors = signals[0]["forecast"][actual.index] - actual
    first = comparison.accuracy.iloc[0]
    assert [first["mse"], first["mae"], first["mse_over_zero"]] == pytest.approx(
        [(errors**2).mean(), errors.abs().mean(), (errors**2).sum() / (actual**2).sum()]
    )
    assert comparison.accuracy["days"][1] == first["days"] - 2
    assert comparison.summary["agreement"][0][2] == np.mean(signals[0]["signal"] == 1)
    assert comparison.verdict().startswith("The best forecaster, 1 day ahead, is var, with")


def test_weekly_arma_orders_are_compared_from_the_command_line(cli):
    config = write_config(simulate(700), schedule={"window": 100}, data={"frequency": "weekly"})
    models = (
        "{kind=arma,order=[1,0]},{kind=arma,order=[0,1]},{kind=arma,order=[3,2]},{kind=var,lags=60}"
    )
    printed = json.loads(cli("compare", config, "--models", models, "--json").out)
    *fitted, infeasible = printed["models"]
    assert [row["model"] for row in fitted] == [
        "arma order=[1,0]",
        "arma order=[0,1]",
        "arma order=[3,2]",
    ]
    assert all(0.7 < row["accuracy"][0]["mse_over_zero"] < 1.5 for row in fitted)
    assert infeasible["error"]
    assert "The best forecaster, 1 week ahead" in cli("show", printed["run"]).out
    assert "Horizons are whole numbers" in cli("compare", config, "--horizons", "0,x", code=2).err


def test_the_answer_does_not_depend_on_the_order_of_the_models():
    frames, config = simulate(400, lead=0.6), quick(schedule={"window": 100})
    models = [{"kind": "var", "lags": 20}, "long", "var"]
    first, second = (
        trader.compare(config, frames, models=order, horizons=[1], db=None)
        for order in (models, models[::-1])
    )
    assert first.verdict() == second.verdict()
    assert "It is clearly better than var lags=20." in first.verdict()
    assert first.accuracy_table() == second.accuracy_table()
    assert [row[0] for row in first.accuracy_table().rows] == ["var", "var lags=20"]
    assert first.as_dict()["best_forecaster"] == "var"
    assert (first.summary["finding"], first.summary["trials"]) == ("edge", 3)


def test_long_alone_has_no_errors_to_compare():
    comparison = trader.compare(quick(), simulate(), models=["long"], db=None)
    assert comparison.accuracy.empty
    assert comparison.verdict().startswith("Market exposure")


@pytest.mark.parametrize(("targets", "traded"), [([], ["B"]), ("all", ["B", "C"])])
def test_what_one_model_only_predicts_from_no_model_trades(targets, traded):
    picky = {"kind": "subset-var", "predictors": ["A"]}
    models = ["long", "var", picky, {"kind": "ensemble", "members": ["var", picky]}]
    config = quick(trading={"targets": targets})
    comparison = trader.compare(config, simulate(symbols="ABC"), models=models, db=None)
    assert [member.settings.traded for member in comparison.members] == [traded] * 4
    assert (comparison.cells["trades"] > 0).all()


def test_objects_are_compared_under_names_that_differ():
    from sklearn.linear_model import Ridge

    models = [trader.VAR(lags=2), "var", "var"]
    comparison = trader.compare(
        quick(), simulate(), models=models, model=Ridge(alpha=3), db=None, jobs=1
    )
    assert comparison.names == ["Ridge alpha=3", "var lags=2", "var", "var (2)"]
