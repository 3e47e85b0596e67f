"""Any estimator or forecaster object as the model."""

import functools
import importlib
import json
import sqlite3
import sys
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import trader
from models.estimator import Estimator
from tests.markets import quick, simulate, write_config
from trader.config import user_models
from trader.config.registry import build_lineup, model_table, resolve_model

FRAMES = simulate(90, lead=0.5, dividends=False)
RETURNS = pd.DataFrame({name: bars["Close"] for name, bars in FRAMES.items()}).pct_change()
CELL = """
SIGN = {sign}

def latest(returns):
    return returns.iloc[-{lag}]

class Follow:
    lags = 2
    def __init__(self, size=1):
        self.size = size
    def fit(self, returns):
        return {{}}
    def forecast(self, fit, returns):
        return SIGN * self.size * latest(returns){tail}
"""


def notebook_class(sign=1, lag=1, tail=""):
    """As a notebook would define it: in `__main__`, with no file."""
    namespace = {"__name__": "__main__"}
    exec(CELL.format(sign=sign, lag=lag, tail=tail), namespace)
    return namespace["Follow"]


def backtest(model, frames=FRAMES, jobs=1, **sections):
    return trader.backtest(quick(**sections), frames, model=model, jobs=jobs)


def forecasts(result):
    return result.signals.set_index("date")["forecast"]


@pytest.mark.parametrize(("fill", "step"), [("next-open", 1), ("next-close", 2)])
def test_a_pipeline_is_trained_on_the_lags_for_the_move_that_is_traded(fill, step):
    pipeline = make_pipeline(StandardScaler(), Ridge(alpha=3))
    result = trader.backtest(
        quick(model={"lags": 2}, trading={"fill": fill}), FRAMES, model=pipeline, jobs=1
    )
    fitted_on = result.models["date"].max()
    lags = pd.concat([RETURNS, RETURNS.shift()], axis=1)
    outcomes = RETURNS["A"][:fitted_on].shift(-step).iloc[-31:].dropna()
    pipeline.fit(lags.loc[outcomes.index].to_numpy(), outcomes)
    expected = pipeline.predict(lags[fitted_on:].to_numpy())
    np.testing.assert_allclose(forecasts(result)[fitted_on:], expected, rtol=1e-9)


def test_least_squares_is_the_var_and_so_are_its_terms():
    ours, theirs = backtest(trader.VAR(lags=1)), backtest(LinearRegression())
    np.testing.assert_allclose(forecasts(theirs), forecasts(ours), rtol=1e-8)
    expected = ours.models.query("equation == 'A'")
    assert theirs.models["term"].tolist() == expected["term"].tolist()
    np.testing.assert_allclose(theirs.models["coefficient"], expected["coefficient"], rtol=1e-8)


def test_a_built_in_object_is_its_kind():
    by_name = trader.backtest(quick(model={"kind": "bvar", "lags": 2}), FRAMES)
    by_object = backtest(trader.BayesianVAR(lags=2))
    assert (by_object.settings.model, by_object.fits) == (by_name.settings.model, 0)


def test_a_forest_is_cached_without_pickles_and_a_longer_run_continues_it(monkeypatch):
    forest = RandomForestRegressor(n_estimators=3)
    short = backtest(forest, {name: bars[:65] for name, bars in FRAMES.items()})
    whole = backtest(forest)
    fresh = trader.backtest(quick(), FRAMES, model=forest, db=None, jobs=1)
    pd.testing.assert_frame_equal(whole.signals, fresh.signals, check_exact=True)
    assert forecasts(short).equals(forecasts(whole)[: len(short.signals)])
    with closing(sqlite3.connect("trader.db")) as database:
        stored = [json.loads(data) for (data,) in database.execute("SELECT data FROM fits")]
    assert max(len(json.dumps(each)) for each in stored) < 2000

    monkeypatch.setattr(RandomForestRegressor, "fit", lambda *_: pytest.fail("It was retrained."))
    monkeypatch.setattr("models.estimator._trained", None)
    again = trader.backtest(short.settings, {name: bars[:65] for name, bars in FRAMES.items()})
    assert again.fits == 0
    assert again.signals.equals(short.signals)


def test_an_estimator_that_was_trained_already_brings_nothing_along():
    trained = RandomForestRegressor(n_estimators=2, warm_start=True).fit(np.eye(2), [9, 9])
    assert forecasts(backtest(trained)).abs().max() < 0.1


def test_predict_never_sees_a_later_day():
    class Peeks:
        def fit(self, features, outcomes):
            pass

        def predict(self, features):
            return np.roll(features[:, 0], -1)

    made = forecasts(backtest(Peeks()))
    np.testing.assert_allclose(made, RETURNS["A"][made.index])


def test_later_steps_learn_the_mean_move_of_their_span():
    model = Estimator(
        source="", class_name="sklearn.linear_model.LinearRegression", options={}, lags=1, seed=0
    )
    window = RETURNS[1:]
    fit = model.aimed_at(["B"], [4]).fit(window)
    outcomes = (window["B"].shift(-3) + window["B"].shift(-4)).dropna() / 2
    peer = LinearRegression().fit(window.loc[outcomes.index], outcomes)
    ahead = model.forecast(fit, window, 250)
    np.testing.assert_allclose(ahead[2:4, 1], peer.predict(window[-1:]).item())
    assert sum(fit.contributions(window, "B", step=3).values()) == pytest.approx(ahead[2, 1])
    assert np.isnan(ahead[:, 0]).all()
    assert ahead[-1, 1] == pytest.approx(window["B"][1:].mean())


def test_only_a_linear_estimator_has_contributions():
    def contributions(estimator):
        table = resolve_model(model_table(estimator), Path())
        return build_lineup(table).members[0].fit(RETURNS[1:]).contributions(RETURNS, "A")

    assert len(contributions(make_pipeline(StandardScaler(), Ridge()))) == 11
    assert contributions(DecisionTreeRegressor()) is None
    assert contributions(make_pipeline(FunctionTransformer(np.tanh), Ridge())) is None


def test_a_notebooks_class_is_cached_until_anything_that_it_runs_is_edited():
    first = backtest(notebook_class()(), jobs=2)
    np.testing.assert_allclose(forecasts(first), RETURNS["A"][forecasts(first).index])
    assert backtest(notebook_class()()).fits == 0
    edited = [
        notebook_class(sign=-1)(),
        notebook_class(lag=2)(),
        notebook_class(tail=" + 1")(),
        notebook_class()(size=2),
    ]
    assert [backtest(each).cached_fits for each in edited] == [0, 0, 0, 0]


def test_an_object_that_cannot_reach_a_worker_is_fitted_here():
    follow = notebook_class()
    follow.unused = functools.cache(lambda: 0)
    assert forecasts(backtest(follow(), jobs=2)).equals(forecasts(backtest(notebook_class()())))


def test_an_edit_to_an_imported_module_refits(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("own.py").write_text(
        "import shrinker\n"
        "class Own:\n"
        "    def fit(self, returns): return shrinker.SIZE * returns.mean()\n"
        "    def forecast(self, fit, returns): return fit\n"
    )

    def of_both():
        as_object = importlib.import_module("own").Own()
        return np.array([forecasts(backtest(each)) for each in (as_object, "own.py:Own")])

    Path("shrinker.py").write_text("SIZE = 1")
    before = of_both()
    Path("shrinker.py").write_text("SIZE = 2")
    # The object goes on with the module that it has loaded, and the file gets the new one.
    np.testing.assert_allclose(of_both(), before * [[1], [2]])
    importlib.reload(sys.modules["own"])
    np.testing.assert_allclose(of_both(), 2 * before)
    del sys.modules["own"], sys.modules["shrinker"]


def test_a_subclass_of_a_built_in_model_runs_its_own_code():
    class Contrarian(trader.VAR):
        def forecast_each(self, *arguments):
            return -super().forecast_each(*arguments)

    plain = forecasts(backtest(trader.VAR(lags=1)))
    np.testing.assert_allclose(forecasts(backtest(Contrarian(lags=1))), -plain)


def test_a_stored_run_of_an_object_is_reported_without_it_but_not_rerun():
    result = backtest(notebook_class()())
    user_models._objects.clear()
    trader.report(result, "report.html")
    assert "Follow" in Path("report.html").read_text("utf-8")
    with pytest.raises(trader.InputError, match="Pass it again as model="):
        trader.backtest(result.settings, FRAMES)


def test_sweep_compare_and_fit_take_models(monkeypatch):
    sweep = trader.sweep(
        quick(), FRAMES, model=Ridge(), vary={"model.options.alpha": [1e-9, 1.0]}, jobs=1
    )
    assert sweep.cell(0).signals.equals(backtest(Ridge(alpha=1e-9)).signals)
    models = [trader.VAR(lags=1), LinearRegression(), notebook_class()]
    accuracy = trader.compare(quick(), FRAMES, models=models, horizons=[1], jobs=1).accuracy
    errors = accuracy.set_index("model")["mse"]
    assert errors["LinearRegression"] == pytest.approx(errors.filter(like="var").item())
    assert errors["Follow"] > errors["LinearRegression"]
    # Only a VAR knows how much larger its errors were on the first, shorter windows.
    monkeypatch.setattr("models.var.VARFit.error_inflation", lambda *_: 1.0)
    ours, theirs = (trader.fit(quick(), FRAMES, model=each) for each in models[:2])
    assert theirs.next_band["A"] == pytest.approx(ours.next_band["A"])


def test_a_comparison_at_long_horizons_is_repeated_without_training(monkeypatch):
    def errors():
        return trader.compare(quick(), FRAMES, models=[Ridge()], horizons=[1, 9], jobs=1).accuracy

    first = errors()
    monkeypatch.setattr("models.estimator._trained", None)
    assert errors().equals(first)


@pytest.mark.parametrize(
    "model",
    [
        {"estimator": "sklearn.ensemble.ExtraTreesRegressor", "options": {"n_estimators": 2}},
        {"estimator": "steps.py:make", "options": {"ridge__alpha": 9}},
    ],
)
def test_an_account_can_name_an_estimator_which_its_report_never_runs(model, monkeypatch):
    Path("steps.py").write_text(
        "from sklearn import linear_model, pipeline, preprocessing\n"
        "def make():\n"
        "    return pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.Ridge())\n"
    )
    days = FRAMES["A"].index.date
    config = write_config(FRAMES, model={"kind": "estimator", **model}, trading={"start": days[70]})
    for day in (days[72], days[74], None):
        trader.paper.step(config, as_of=day, jobs=1)
    assert trader.load("account").pnl.equals(trader.backtest(config, db=None, jobs=1).pnl)
    assert trader.paper.verify(config, jobs=1).ok
    monkeypatch.setattr("models.estimator.users_code", lambda _: pytest.fail("It was run."))
    trader.report("account", "report.html")


class Locked(Ridge):
    lock = threading.Lock()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(), "not a regressor"),
        (StandardScaler(), "A StandardScaler is not a model"),
        (42, "not a model"),
        (Locked(), "cannot be copied"),
        ("sklearn.linear_model.Rigde", "no attribute 'Rigde'"),
        ({"estimator": "builtins.print"}, "no fit method"),
        ({"estimator": "sklearn.linear_model.Ridge", "options": {"alfa": 1}}, "'alfa'"),
        (Ridge(alpha=-1), "Every fit failed.*'alpha' parameter"),
    ],
)
def test_what_cannot_serve_is_refused_with_the_cause(model, message):
    with pytest.raises((trader.InputError, trader.ModelError), match=message):
        backtest(model)
