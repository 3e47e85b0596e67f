import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LassoLarsIC
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from models.lags import lag_matrix
from models.shrinkage import BayesianVAR, LassoVAR
from models.var import VAR


def led(strength, rows=252, seed=0):
    """A follows B's last return."""
    values = np.random.default_rng(seed).normal(0.001, 1, (rows, 3)) * [0.01, 0.02, 0.005]
    values[1:, 0] += strength * values[:-1, 1]
    return pd.DataFrame(values, columns=["A", "B", "C"])


def minnesota(returns, lags, tightness):
    """The textbook's regressors, responses, prior variances of the slopes, and error sizes."""
    regressors, responses = lag_matrix(returns.to_numpy(), lags)
    own_lags = zip(regressors[:, 1:4].T, responses.T, strict=True)
    sizes = np.array([np.std(y - np.polyval(np.polyfit(x, y, 1), x)) for x, y in own_lags])
    spreads = np.concatenate([tightness / (lag * sizes) for lag in range(1, lags + 1)])
    return regressors, responses, spreads**2, sizes


def test_bvar_is_the_posterior_mean_of_the_minnesota_prior():
    returns = led(0.2)
    x, y, variances, _ = minnesota(returns, 2, 0.1)
    expected = np.linalg.solve(x.T @ x + np.diag([0, *1 / variances]), x.T @ y)
    fit = BayesianVAR(lags=2, tightness=0.1).fit(returns)
    np.testing.assert_allclose(fit.coefficients, expected.T, rtol=1e-9)


def test_the_tightness_maximises_the_product_of_one_step_predictive_densities():
    returns = led(0.3, rows=62)

    def log_evidence(tightness):
        x, y, variances, sizes = minnesota(returns, 2, tightness)
        covariance, means = np.diag([1e6, *variances]), np.zeros((7, 3))
        scale, total = np.diag(sizes**2), 0.0
        for seen, (row, outcome) in enumerate(zip(x, y, strict=True)):
            spread, error, freedom = 1 + row @ covariance @ row, outcome - row @ means, seen + 2
            total += stats.multivariate_t.logpdf(error, None, scale * spread / freedom, freedom)
            gain = covariance @ row / spread
            means, scale = means + np.outer(gain, error), scale + np.outer(error, error) / spread
            covariance = covariance - np.outer(gain, gain) * spread
        return total

    chosen = BayesianVAR(lags=2).fit(returns).tightness
    assert log_evidence(chosen) > max(log_evidence(chosen / 1.15), log_evidence(chosen * 1.15))


def test_the_prior_is_tight_on_noise_and_a_loose_one_gives_least_squares():
    assert BayesianVAR().fit(led(0)).tightness < 0.05 < 0.1 < BayesianVAR().fit(led(0.5)).tightness
    loose = BayesianVAR(tightness=1e6).fit(led(0.5))
    np.testing.assert_allclose(loose.coefficients, VAR().fit(led(0.5)).coefficients, atol=1e-9)


def test_a_level_is_shrunk_towards_a_random_walk():
    returns = led(0).assign(C=lambda table: 20 + 100 * table.C.cumsum())
    fit = BayesianVAR(tightness=1e-6).fit(returns)
    assert fit.coefficients.loc["C", "C(1)"] == pytest.approx(1)


def test_the_lasso_is_what_a_user_gets_from_scikit_learn():
    returns, model = led(0.2), LassoVAR(lags=2)
    x, y = lag_matrix(returns.to_numpy(), 2)
    latest = returns.to_numpy()[:-3:-1].reshape(1, -1)
    expected = [
        make_pipeline(StandardScaler(), LassoLarsIC("bic")).fit(x[:, 1:], column).predict(latest)
        for column in y.T
    ]
    fit = model.fit(returns)
    np.testing.assert_allclose(model.forecast(fit, returns), np.transpose(expected), rtol=1e-8)
    assert [term[:2] for term in fit.terms() if term.term != "const"] == [("A", "B(1)")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [BayesianVAR(lags=10), LassoVAR(lags=10)])
def test_short_windows_copies_and_constant_series_are_fitted_in_any_units(model):
    returns = led(1.0, rows=50).assign(copy=lambda table: table.C, still=0.1)
    forecast = model.forecast(model.fit(returns), returns)
    units = np.array([1e4, 1, 1e-3, 1e-3, 1])
    rescaled = model.forecast(model.fit(returns * units), returns * units)
    np.testing.assert_allclose(rescaled / units, forecast, rtol=1e-6)
    assert forecast[0, -1] == pytest.approx(0.1)
