import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.arima.model import ARIMA

from models.arma.identification import identify_arma
from models.arma.model import Arma, ArmaFit
from models.errors import ModelError

NOISE = np.random.default_rng(0).standard_normal(400)
SERIES = 3 + lfilter([1, 0.4], [1, -0.5, 0.3], NOISE)


@pytest.mark.filterwarnings("ignore:Non-", "ignore:Maximum Likelihood")
@pytest.mark.parametrize("order", [(0, 0), (1, 0), (0, 1), (2, 1), (7, 0)])
def test_fixed_order_matches_statsmodels(order):
    model = Arma(order=order)
    fit = model.fit(SERIES[:300])
    peer = ARIMA(SERIES[:300], order=(order[0], 0, order[1])).fit(cov_type="approx")
    assert fit.loglik == pytest.approx(peer.llf, abs=1e-5)
    np.testing.assert_allclose(fit.coefficients, peer.params, atol=1e-3)
    np.testing.assert_allclose(fit.standard_errors, peer.bse, rtol=1e-2)
    later = peer.apply(SERIES).forecast(5)[:, None]
    np.testing.assert_allclose(model.forecast(fit, SERIES[:, None], 5), later, atol=1e-3)
    check = acorr_ljungbox(peer.standardized_forecasts_error[0], [20], model_df=sum(order))
    assert fit.ljung_box == pytest.approx(check.lb_pvalue.item(), abs=1e-3)


def test_larger_order_never_fits_worse_than_one_that_it_contains():
    logliks = [Arma(order=order).fit(NOISE[:120]).loglik for order in [(2, 2), (3, 1), (3, 2)]]
    assert logliks[2] >= max(logliks[:2]) - 1e-6


@pytest.mark.parametrize("method", ["confirmed", "iteration", "discriminant"])
def test_without_an_order_it_fits_the_identified_one(method):
    fit = Arma(identification=method, seed=3).fit(pd.DataFrame({"SPY": SERIES}))
    assert fit.identification == identify_arma(SERIES, method, seed=3)
    assert fit.loglik == fit.identification.chosen.loglik
    assert fit.terms()[0] == ("SPY", "mean", pytest.approx(3, abs=0.3))
    assert [len(table) for table in fit.tables().values()] == [sum(fit.order) + 2, 1, 6]


def test_fit_survives_json_exactly_and_ignores_units():
    model = Arma()
    fit, percent = model.fit(SERIES), model.fit(100 * SERIES)
    reloaded = ArmaFit.model_validate_json(fit.model_dump_json())
    assert reloaded == fit
    assert (model.forecast(reloaded, SERIES, 3) == model.forecast(fit, SERIES, 3)).all()
    assert percent.partials == fit.partials
    np.testing.assert_allclose(
        model.forecast(percent, 100 * SERIES), 100 * model.forecast(fit, SERIES)
    )


def test_overdifferenced_noise_is_flagged_as_not_invertible():
    fit = Arma(order=(0, 1)).fit(np.diff(NOISE))
    assert fit.coefficients.ma1 == pytest.approx(-1, abs=1e-3)
    assert not fit.invertible
    assert np.isnan(fit.standard_errors.ma1)


def test_short_window_and_a_series_without_noise_are_refused():
    with pytest.raises(ModelError, match="at least 30 values, not 29"):
        Arma().check(["SPY"], 29)
    with pytest.raises(ModelError, match="did not converge"):
        Arma(order=(3, 2)).fit(np.sin(np.arange(300) / 3))


def test_cancelling_roots_are_flagged_and_get_no_t_ratios():
    model, misleading = Arma(order=(1, 1)), 0
    for seed in range(30):
        fit = model.fit(np.random.default_rng(seed).standard_normal(250))
        misleading += (fit.coefficients / fit.standard_errors)[["ar1", "ma1"]].abs().max() > 5
        assert fit.cancelling_roots
        assert "nearly cancel" in fit.cautions()[0]
        assert fit.coefficient_table().set_index("term").t[["ar1", "ma1"]].isna().all()
    assert misleading > 3

    real = model.fit(lfilter([1, 0.4], [1, -0.5], NOISE))
    assert not real.cautions()
    assert real.coefficient_table().t.notna().all()
