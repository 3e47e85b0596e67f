from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xgboost

from benchmarks.boosted import nonlinear, simulate, white_noise
from models.boosted import BoostedFit, BoostedVAR
from models.errors import ModelError
from models.var import VAR

VALUES = simulate(nonlinear, 700, 3, seed=0)
RETURNS = pd.DataFrame(VALUES[:500], columns=["A", "B", "C"])
QUICK = {"lags": 2, "learning_rate": 0.2}
either_trees = pytest.mark.parametrize("trees", ["joint", "per-series"])


def error_after_the_window(model):
    fit = model.fit(RETURNS)
    forecasts = [model.forecast(fit, VALUES[:day])[0] for day in range(500, 700)]
    return np.mean((VALUES[500:] - forecasts) ** 2)


@either_trees
def test_trees_beat_the_linear_var_on_a_nonlinear_system(trees):
    boosted = error_after_the_window(BoostedVAR(trees=trees, **QUICK))
    assert boosted < 0.9 * error_after_the_window(VAR(lags=2))


@either_trees
def test_forecast_equals_xgboost_on_a_shifted_table_and_feeds_on_itself(trees):
    model = BoostedVAR(trees=trees, **QUICK)
    fit = model.fit(RETURNS)
    scaled = (RETURNS - RETURNS.mean()) / RETURNS.std(ddof=0)
    predictors = np.hstack([scaled.iloc[-1], scaled.iloc[-2]])[None]
    booster = xgboost.Booster(model_file=bytearray(fit.trees, "utf-8"))
    assert booster.num_boosted_rounds() == fit.rounds
    expected = (
        RETURNS.mean() + RETURNS.std(ddof=0) * booster.predict(xgboost.DMatrix(predictors))[0]
    )
    path = model.forecast(fit, VALUES[:500], 3)
    np.testing.assert_allclose(path[0], expected)
    np.testing.assert_allclose(path[2:], model.forecast(fit, np.vstack([VALUES[:500], path[:2]])))


def test_a_tail_that_contradicts_the_earlier_rows_leaves_only_the_means():
    values = np.random.default_rng(0).standard_normal((302, 2))
    for day in range(1, 302):
        values[day] += (0.8 if day < 242 else -0.8) * values[day - 1]
    model = BoostedVAR(**QUICK)
    fit = model.fit(pd.DataFrame(values))
    assert (fit.rounds, fit.tail_error_ratio) == (0, 1)
    np.testing.assert_allclose(model.forecast(fit, values, 2), [values.mean(axis=0)] * 2)
    assert [term.term for term in fit.terms()] == ["const", "const"]
    assert fit.tables()["Predictors"].empty
    assert model.fit(pd.DataFrame(values[:242])).rounds > 3


def test_noise_stops_far_sooner_than_signal():
    noise = BoostedVAR(lags=2).fit(pd.DataFrame(simulate(white_noise, 500, 3, seed=1)))
    signal = BoostedVAR(lags=2).fit(RETURNS)
    assert noise.rounds < signal.rounds / 3
    assert signal.tail_error_ratio < 0.9 < noise.tail_error_ratio


@either_trees
def test_gain_shares_sum_to_one_and_point_at_the_true_predictors(trees):
    shares = BoostedVAR(trees=trees, **QUICK).fit(RETURNS).tables()["Predictors"]
    np.testing.assert_allclose(shares.groupby("equation").gain_share.sum(), 1)
    if trees == "joint":
        assert {"A(1)", "B(1)"} == set(shares.predictor[:2])
    else:
        leaders = shares.groupby("equation").predictor.first()
        assert (leaders["A"], leaders["C"]) == ("B(1)", "A(1)")


@either_trees
def test_fit_repeats_across_threads_follows_its_seed_and_survives_json(trees):
    models = [BoostedVAR(trees=trees, seed=seed, **QUICK) for seed in (0, 1, 0, 0)]
    with ThreadPoolExecutor(2) as pool:
        first, other, *repeats = pool.map(lambda model: model.fit(RETURNS), models)
    reloaded = BoostedFit.model_validate_json(first.model_dump_json())
    assert repeats == [first, reloaded]
    assert other != first
    assert (models[0].forecast(reloaded, VALUES, 4) == models[0].forecast(first, VALUES, 4)).all()


def test_units_do_not_matter_even_with_a_split_penalty():
    model = BoostedVAR(split_penalty=1, **QUICK)
    small = model.forecast(model.fit(RETURNS / 100), VALUES / 100, 2)
    np.testing.assert_allclose(
        100 * small, model.forecast(model.fit(RETURNS), VALUES, 2), atol=1e-6
    )


@pytest.mark.parametrize(
    "setting",
    [
        {"max_rounds": 2},
        {"max_depth": 1},
        {"subsample": 1},
        {"leaf_penalty": 50},
        {"split_penalty": 30},
        {"tail_share": 0.5},
    ],
)
def test_each_setting_changes_the_fit(setting):
    assert BoostedVAR(**setting, **QUICK).fit(RETURNS) != BoostedVAR(**QUICK).fit(RETURNS)


def test_a_lone_series_and_a_constant_one_are_fitted():
    model = BoostedVAR(**QUICK)
    assert model.forecast(model.fit(RETURNS[["C"]]), VALUES[:, 2:], 3).shape == (3, 1)
    wider = RETURNS.assign(D=0.25)
    np.testing.assert_allclose(model.forecast(model.fit(wider), wider.to_numpy(), 2)[:, 3], 0.25)


def test_short_window_and_too_many_predictors_are_refused():
    with pytest.raises(ModelError, match="at least 30 rows, not 29"):
        BoostedVAR().fit(RETURNS[:34])
    with pytest.raises(ModelError, match="limit is 2000"):
        BoostedVAR(lags=100).check(list("ABCDEFGHIJKLMNOPQRSTU"), 500)
