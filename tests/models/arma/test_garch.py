import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arch import arch_model

from benchmarks.arma_garch import window
from models.arma.garch import ArmaGarch, ArmaGarchFit, OrderFit
from models.errors import ModelError

# ARMA(1,3)-GARCH(1,1) on the 500 days to 2012-09-10, by fGarch 4022.89: estimate, standard error.
FGARCH = {
    "mu": (0.000396661647430361, 0.000220996),
    "ar1": (0.579358906432907, 0.199964),
    "ma1": (-0.647589556344498, 0.204093),
    "ma2": (0.0325198498600224, 0.0613936),
    "ma3": (-0.0820224688357253, 0.0479854),
    "omega": (3.91466700729823e-06, 1.46224e-06),
    "alpha1": (0.125626184444605, 0.0296928),
    "beta1": (0.842997993254924, 0.0333443),
}


@pytest.fixture(scope="module")
def returns():
    return window("2012-09-10")


@pytest.fixture(scope="module")
def reference():
    fits = pd.read_csv(Path(__file__).with_name("fgarch_fits.csv"), comment="#")
    return {name: window(name) for name in fits.window.unique()}, fits


def simulate(errors, ar=0.5, ma=0.3, omega=0.1, alpha=0.1, beta=0.8):
    values, variance, shock = [0.0], 1.0, 0.0
    for error in errors:
        variance = omega + alpha * shock**2 + beta * variance
        previous, shock = shock, error * variance**0.5
        values.append(ar * values[-1] + ma * previous + shock)
    return np.array(values[1:])


def test_published_example_matches_fgarch_and_gives_its_greedy_return(returns):
    model = ArmaGarch(order=(1, 3))
    fit = model.fit(returns)
    estimates, errors = np.array(list(FGARCH.values())).T
    assert list(fit.coefficients.index) == list(FGARCH)
    np.testing.assert_allclose(fit.coefficients, estimates, rtol=1e-3)
    # fGarch differences the likelihood coarsely, which costs it the third digit.
    np.testing.assert_allclose(fit.standard_errors, errors, rtol=1e-2)
    assert fit.loglik == pytest.approx(1596.007058, abs=1e-6)
    assert fit.candidates.greedy.tolist() == [pytest.approx(1.696181, abs=5e-7)]
    assert model.forecast(fit, returns)[0, 0] == pytest.approx(4.82444e-05, abs=1e-7)
    assert model.forecast_volatility(fit, returns)[0, 0] == pytest.approx(0.00860489, rel=1e-4)


def test_likelihood_and_greedy_return_match_all_176_fgarch_fits(reference):
    windows, fits = reference
    assert len(fits) == 176
    for _, fit in fits.iterrows():
        model = ArmaGarch(distribution=fit.distribution)
        ours = model.evaluate(windows[fit.window], fit["mu":].dropna())
        assert ours.loglik == pytest.approx(fit.loglik, abs=1e-8)
        assert ours.greedy == pytest.approx(fit.greedy, abs=1e-10)


def test_optimum_reaches_fgarchs_in_nine_tenths_of_its_sound_fits(reference):
    windows, fits = reference
    reached = []
    for (name, distribution), theirs in fits[fits.sound].groupby(["window", "distribution"]):
        model = ArmaGarch(distribution=distribution, max_order=(theirs.p.max(), theirs.q.max()))
        both = theirs.merge(model.fit(windows[name]).candidates, on=["p", "q"], suffixes=("_r", ""))
        reached += list(both.loglik >= both.loglik_r - 0.01)
    assert len(reached) > 150
    assert np.mean(reached) >= 0.9


@pytest.mark.parametrize(("ours", "theirs"), [("normal", "normal"), ("student-t", "t")])
def test_constant_mean_agrees_with_arch_in_estimates_errors_and_volatility(ours, theirs):
    series = simulate(np.random.default_rng(0).standard_t(7, 4000) / 1.4**0.5, ar=0, ma=0)
    model = ArmaGarch(order=(0, 0), distribution=ours)
    fit = model.fit(series)
    # arch starts the variance at a given number, where ours follows the mean.
    peer = arch_model(series, dist=theirs).fit(
        disp="off", cov_type="classic", backcast=series.var()
    )
    np.testing.assert_allclose(fit.coefficients, peer.params, rtol=5e-3, atol=1e-4)
    np.testing.assert_allclose(fit.standard_errors, peer.std_err, rtol=2e-2)
    expected = peer.forecast(horizon=20).variance.to_numpy().T ** 0.5
    np.testing.assert_allclose(model.forecast_volatility(fit, series, 20), expected, rtol=1e-3)


def test_skewed_ged_recovers_normal_errors_with_the_normal_models_standard_errors():
    series = simulate(np.random.default_rng(1).standard_normal(5000))
    fit = ArmaGarch(order=(1, 1), distribution="skewed-ged").fit(series)
    truth = [0, 0.5, 0.3, 0.1, 0.1, 0.8, 1, 2]
    assert (abs(fit.coefficients - truth) < 3 * fit.standard_errors).all()
    normal = ArmaGarch(order=(1, 1)).fit(series)
    # These come from the scores and those from the Hessian, which agree only in the limit.
    np.testing.assert_allclose(fit.standard_errors[:6], normal.standard_errors, rtol=0.25)


def test_bic_finds_the_simulated_order():
    series = simulate(np.random.default_rng(2).standard_normal(2000))
    assert ArmaGarch(max_order=(2, 2), order_criterion="bic").fit(series).order == (1, 1)


@pytest.mark.parametrize("criterion", ["aic", "bic", "greedy"])
def test_winner_is_the_best_eligible_order_and_has_its_roots_outside_the_circle(criterion):
    series = window("2005-12-30")
    model = ArmaGarch(order_criterion=criterion)
    fit = model.fit(series)
    table = fit.candidates.set_index(["p", "q"])
    eligible = table.query("converged and stationary and invertible")
    assert len(eligible) < len(table) == 36
    scores = -eligible.greedy if criterion == "greedy" else eligible[criterion]
    assert fit.order == scores.idxmin() == fit.winner(criterion)[:2]
    size = sum(fit.order) + 4
    assert table.aic[fit.order] == pytest.approx(2 * size - 2 * fit.loglik)
    assert table.bic[fit.order] == pytest.approx(np.log(500) * size - 2 * fit.loglik)
    for prefix, sign in (("ar", -1), ("ma", 1)):
        polynomial = [1, *sign * fit.coefficients.filter(regex=f"^{prefix}")]
        assert (abs(np.roots(polynomial)) < 1).all()
    assert model.evaluate(series, fit.coefficients).loglik == pytest.approx(fit.loglik, abs=1e-8)
    assert model.forecast(fit, series)[0, 0] == pytest.approx(table.forecast[fit.order])


def test_greedy_ties_go_to_fewer_parameters_then_fewer_ar_terms_and_never_to_unsound_fits():
    def candidate(p, q, greedy, invertible=True):
        return OrderFit(p, q, 0, 0, 0, greedy, 0, True, True, invertible)

    expected = [
        candidate(5, 5, 2.1),
        candidate(4, 0, 2.0),
        candidate(3, 5, 2.0),
        candidate(5, 3, 2.0),
        candidate(0, 1, 9.0, invertible=False),
    ]
    ranks = [each.rank("greedy") for each in expected]
    assert ranks == sorted(set(ranks))


def test_greedy_return_leaves_out_as_many_days_as_the_largest_order(returns):
    always_long = {"mu": 0.001, "omega": 1e-5, "alpha1": 0.1, "beta1": 0.8}
    greedy = ArmaGarch(max_order=(2, 3)).evaluate(returns, always_long).greedy
    assert greedy == pytest.approx(np.prod(1 + returns[3:]))


def test_percent_and_fractions_give_the_same_grid(returns):
    model = ArmaGarch(order_criterion="greedy")
    fractions, percent = model.fit(returns), model.fit(100 * returns)
    expected = fractions.candidates
    pd.testing.assert_frame_equal(
        percent.candidates[["p", "q", "greedy"]], expected[["p", "q", "greedy"]]
    )
    np.testing.assert_allclose(percent.candidates.loglik + 500 * np.log(100), expected.loglik)
    np.testing.assert_allclose(percent.candidates.forecast, 100 * expected.forecast)


def test_an_order_gets_the_same_fit_alone_as_in_a_grid(returns):
    alone = ArmaGarch(order=(2, 3)).fit(returns).ranking[0]
    assert alone in ArmaGarch(max_order=(3, 5)).fit(returns).ranking


def test_forecasts_on_later_days_continue_the_plain_recursions(returns):
    model = ArmaGarch(order=(1, 1))
    fit = model.fit(returns[:60])
    mu, ar, ma, omega, alpha, beta = fit.coefficients
    errors = [0.0]
    for day in range(1, 70):
        errors.append(returns[day] - mu - ar * returns[day - 1] - ma * errors[-1])
    variance = omega + (alpha + beta) * np.mean(np.square(errors[:60]))
    for error in errors:
        variance = omega + alpha * error**2 + beta * variance
    first = mu + ar * returns[69] + ma * errors[-1]
    known = returns[:70, None]
    np.testing.assert_allclose(model.forecast(fit, known, 2), [[first], [mu + ar * first]])
    variances = [[variance], [omega + (alpha + beta) * variance]]
    np.testing.assert_allclose(model.forecast_volatility(fit, known, 2) ** 2, variances)


def test_history_shorter_than_the_order_is_filled_with_the_process_mean(returns):
    model = ArmaGarch(order=(2, 0))
    fit = model.fit(returns)
    mu, ar1, ar2 = fit.coefficients[:3]
    expected = mu + ar1 * returns[0] + ar2 * mu / (1 - ar1 - ar2)
    assert model.forecast(fit, returns[:1]).item() == pytest.approx(expected)


def test_estimate_on_a_bound_has_no_standard_error_and_the_rest_keep_theirs():
    fit = ArmaGarch(order=(0, 0), distribution="student-t").fit(window("2008-12-31"))
    assert fit.coefficients.alpha1 + fit.coefficients.beta1 == pytest.approx(0.9999)
    assert fit.standard_errors.isna().tolist() == [False, False, False, True, False]
    assert ArmaGarchFit.model_validate_json(fit.model_dump_json()) == fit


def test_fit_is_the_same_from_any_container_thread_or_json(returns):
    model = ArmaGarch(max_order=(2, 2))
    inputs = [
        pd.Series(returns, name="series"),
        pd.DataFrame(returns),
        returns[:, None],
        list(returns),
    ]
    with ThreadPoolExecutor(2) as pool:
        fits = list(pool.map(model.fit, inputs))
    reloaded = ArmaGarchFit.model_validate_json(fits[0].model_dump_json())
    assert fits == [reloaded] * 4
    assert (model.forecast(reloaded, returns, 3) == model.forecast(fits[0], returns, 3)).all()


def test_terms_and_tables_carry_the_series_name(returns):
    fit = ArmaGarch(max_order=(1, 0)).fit(pd.DataFrame({"SPY": returns}))
    assert fit.terms()[0] == ("SPY", "mu", fit.coefficients.mu)
    coefficients, orders = fit.tables().values()
    assert coefficients.t[0] == fit.coefficients.mu / fit.standard_errors.mu
    assert len(orders) == 2


@pytest.mark.parametrize(
    ("series", "message"),
    [
        (np.arange(41.0), "at least 42 values, not 41"),
        (np.full(100, 0.1), "never changes"),
        (np.append(np.arange(99.0), np.nan), "nan at 99"),
        (np.ones((100, 2)), "one series, not 2"),
        (["a"] * 100, "series of numbers"),
        (np.arange(100) * 1e200, "Rescale"),
        (np.zeros(1_000_001), "at most 1,000,000"),
    ],
)
def test_unusable_series_is_refused_with_the_cause(series, message):
    with pytest.raises(ModelError, match=message):
        ArmaGarch().fit(series)


def test_bad_settings_and_coefficient_names_are_refused(returns):
    with pytest.raises(ModelError):
        ArmaGarch(max_order=(21, 0))
    with pytest.raises(ModelError, match="at least 48 values"):
        ArmaGarch(distribution="skewed-ged").check(["SPY"], 47)
    with pytest.raises(ModelError, match="must be named"):
        ArmaGarch().evaluate(returns, {"mu": 0.0})


def test_defining_the_models_imports_no_heavy_library():
    heavy = "{'numba', 'scipy', 'sklearn', 'statsmodels', 'xgboost'}"
    modules = "models.arma.garch, models.arma.model, models.boosted, models.var"
    code = f"import sys, {modules}; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
