"""What every kind of model promises."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from models.arma.garch import ArmaGarch
from models.arma.model import Arma
from models.boosted import BoostedVAR
from models.errors import ModelError
from models.long import AlwaysLong
from models.shrinkage import BayesianVAR, LassoFit, LassoVAR
from models.subset.model import SubsetVAR
from models.var import VAR
from trader.config.registry import BUILT_IN, forecaster_class

NOISE = np.random.default_rng(0).normal(0.001, 0.01, (200, 3))
RETURNS = pd.DataFrame(lfilter([1, 0.4], [1, -0.5], NOISE, axis=0), columns=["A", "B", "C"])
RETURNS["A"] += 0.8 * RETURNS["B"].shift(2, fill_value=0)
LINEAR = [
    VAR(lags=3),
    BayesianVAR(lags=3),
    LassoVAR(lags=3),
    SubsetVAR(lags=3),
    Arma(order=(2, 1)),
    ArmaGarch(order=(2, 1)),
]
MODELS = [*LINEAR, BoostedVAR(lags=3, max_rounds=20), AlwaysLong()]


def each_of(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: model.kind)


def fitted(model):
    seen = RETURNS[["A"]] if model.univariate else RETURNS
    return model.fit(seen[:180]), seen


def test_every_kind_is_tested_here():
    assert {model.kind for model in MODELS} == set(BUILT_IN)


@each_of(MODELS)
def test_a_tables_columns_are_matched_by_name(model):
    fit, seen = fitted(model)
    shuffled = RETURNS[["C", "A", "B"]].assign(note="text")
    expected = model.forecast(fit, seen.to_numpy(), 3)
    np.testing.assert_array_equal(model.forecast(fit, shuffled, 3), expected)
    with pytest.raises(ModelError, match="no columns named A"):
        model.forecast(fit, RETURNS.rename(columns={"A": "Z"}))
    with pytest.raises(ModelError, match="2 columns named A"):
        model.forecast(fit, RETURNS[["A", "A", "B", "C"]])
    with pytest.raises(ModelError, match=r"shape \(200, 2\)"):
        model.forecast(fit, NOISE[:, :2])
    with pytest.raises(ModelError, match="at least 1 step"):
        model.forecast(fit, seen, 0)


@each_of(MODELS)
def test_returns_that_run_newest_first_or_have_a_gap_are_refused(model):
    fit, seen = fitted(model)
    backwards = seen.set_index(pd.date_range("2020", periods=len(seen)))[::-1]
    with pytest.raises(ModelError, match="oldest first"):
        model.fit(backwards)
    with pytest.raises(ModelError, match="oldest first"):
        model.forecast(fit, backwards)
    gap = seen.drop(7).reindex(seen.index)
    with pytest.raises(ModelError, match="A is nan at 7"):
        model.fit(gap)
    with pytest.raises(ModelError, match="A is nan at 7"):
        model.fit_scheduled(list(gap), gap.to_numpy(), gap.to_numpy()[:0])


@each_of(MODELS)
def test_a_days_forecast_is_the_same_however_many_days_and_steps_are_asked_for(model):
    fit, seen = fitted(model)
    alone = [model.forecast(fit, seen[:end], 2) for end in range(191, 201)]
    np.testing.assert_array_equal(model.forecast_each(fit, seen.to_numpy(), 10, 5)[:, :2], alone)


@each_of(LINEAR)
@pytest.mark.parametrize("step", [1, 2, 5])
def test_contributions_add_up_to_the_forecast(model, step):
    fit, seen = fitted(model)
    parts = fit.contributions(RETURNS[["C", "B", "A"]], "A", days=10, step=step)
    forecasts = model.forecast_each(fit, seen.to_numpy(), 10, step)[:, -1, 0]
    np.testing.assert_allclose(sum(parts.values()), forecasts, atol=1e-15)


@given(st.integers(1, 3), st.integers(0, 4), st.integers(1, 6), st.integers(0, 99))
def test_contributions_add_up_for_any_matrix(width, lags, step, seed):
    weights = np.random.default_rng(seed).normal(size=(width, 1 + width * lags))
    fit = LassoFit(series=list("ABC"[:width]), lags=lags, estimates=weights.tolist())
    parts = fit.contributions(RETURNS, fit.series[-1], step=step)
    assert sum(parts.values()) == pytest.approx(LassoVAR().forecast(fit, RETURNS, step)[-1, -1])


def test_a_contribution_is_a_coefficient_times_its_lag():
    fit = VAR(lags=3).fit(RETURNS)
    expected = fit.coefficients.loc["A", "B(2)"] * RETURNS["B"].iloc[-2]
    assert fit.contributions(RETURNS, "A")["B(2)"].item() == expected
    assert BoostedVAR(max_rounds=2).fit(RETURNS).contributions(RETURNS, "A") is None


@pytest.mark.parametrize("model", [Arma(order=(2, 0)), ArmaGarch(order=(2, 0))])
def test_an_autoregression_is_explained_by_its_constant_and_lags_alone(model):
    fit = model.fit(RETURNS["A"])
    parts = fit.contributions(RETURNS, "A", step=2)
    assert list(parts) == ["const", "A(1)", "A(2)"]
    assert sum(parts.values()) == pytest.approx(model.forecast(fit, RETURNS, 2)[1, 0])


@pytest.mark.parametrize("kind", BUILT_IN)
def test_a_bad_setting_is_a_model_error_that_names_it(kind):
    with pytest.raises(ModelError, match=r"\(lags=0\): (Input should be greater|No such setting)"):
        forecaster_class(kind)(lags=0)
