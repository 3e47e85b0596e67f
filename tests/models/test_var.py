import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.tsa.vector_ar.var_model import VAR as PEER

from models.errors import ModelError
from models.var import VAR, VARFit


def second_order_system(seed, rows=160, strength=0.4):
    values = np.random.default_rng(seed).normal(0.001, 0.01, (rows, 3))
    for row in range(2, rows):
        values[row] += strength * (values[row - 1, [1, 2, 0]] - values[row - 2])
    return pd.DataFrame(values, columns=["A", "B", "C"])


def test_fixed_lags_match_statsmodels_in_estimates_errors_and_forecasts():
    returns = second_order_system(0)
    model = VAR(lags=3)
    fit = model.fit(returns)
    peer = PEER(returns.to_numpy()).fit(3)
    np.testing.assert_allclose(fit.coefficients, peer.params.T, atol=1e-12)
    np.testing.assert_allclose(fit.standard_errors, peer.stderr.T, rtol=1e-10)
    np.testing.assert_allclose(fit.tables()["Coefficients"].t, peer.tvalues.T.ravel(), rtol=1e-8)
    expected = peer.forecast(returns.to_numpy()[-3:], 7)
    np.testing.assert_allclose(model.forecast(fit, returns.to_numpy(), 7), expected, atol=1e-14)
    assert fit.terms()[5] == ("A", "B(2)", fit.coefficients.loc["A", "B(2)"])


@given(st.integers(0, 999), st.sampled_from(["aic", "bic", "hqic"]), st.floats(0, 0.4))
def test_chosen_lag_matches_statsmodels(seed, criterion, strength):
    returns = second_order_system(seed, strength=strength)
    fit = VAR(lags=4, lag_criterion=criterion).fit(returns)
    peer = PEER(returns.to_numpy())
    np.testing.assert_allclose(fit.lag_scores, peer.select_order(4).ics[criterion], atol=1e-10)
    np.testing.assert_allclose(fit.coefficients, peer.fit(4, ic=criterion).params.T, atol=1e-12)
    assert fit.tables()["Lags, best first"].lags[0] == fit.lags


@given(st.lists(st.floats(-12, 12), min_size=3, max_size=3))
def test_units_do_not_matter(powers):
    model, returns, units = VAR(lags=3), second_order_system(0), 10 ** np.array(powers)
    rescaled = model.forecast(model.fit(returns * units), returns * units)
    np.testing.assert_allclose(rescaled / units, model.forecast(model.fit(returns), returns))


def test_noise_gets_no_lags_and_forecasts_its_mean():
    returns = second_order_system(1, strength=0)
    model = VAR(lag_criterion="bic")
    fit = model.fit(returns)
    assert fit.lags == 0
    np.testing.assert_allclose(model.forecast(fit, returns.to_numpy(), 2), [returns.mean()] * 2)


def test_fit_survives_json_exactly():
    fit = VAR(lag_criterion="aic").fit(second_order_system(2))
    assert VARFit.model_validate_json(fit.model_dump_json()) == fit


@pytest.mark.parametrize("extra", [lambda table: 0.0, lambda table: 2 * table.A])
def test_redundant_series_leaves_forecasts_alone_but_stops_lag_choice(extra):
    returns = second_order_system(3)
    wider = returns.assign(D=extra)
    model = VAR(lags=2)
    expected = model.forecast(model.fit(returns), returns.to_numpy())
    np.testing.assert_allclose(model.forecast(model.fit(wider), wider.to_numpy())[:, :3], expected)
    with pytest.raises(ModelError, match="constant or a combination"):
        VAR(lag_criterion="aic").fit(wider)


def test_short_window_large_model_and_missing_value_are_refused():
    with pytest.raises(ModelError, match="at least 17 rows, not 16"):
        VAR().check(["A", "B", "C"], 16)
    with pytest.raises(ModelError, match="limit is 2000"):
        VAR().check([str(number) for number in range(500)], 10_000)
    returns = second_order_system(4)
    returns.loc[7, "B"] = np.nan
    with pytest.raises(ModelError, match="B is nan at 7"):
        VAR().fit(returns)
