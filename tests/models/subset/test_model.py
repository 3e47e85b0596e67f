import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from models.errors import ModelError
from models.subset.fit import SubsetFit
from models.subset.model import SubsetVAR
from tests.models.subset.literal import design, literal_fit
from tests.models.subset.samples import noise, plain, planted

STORED_BY_0_1_0 = """{"series":["A","B","C","D"],"responses":[0,1,2],"lags":2,
"score":908.6466972272844,"positions":[0,2,15,24,26],"values":[-0.0014844742706460025,
0.4770091467119536,-0.32542306692426365,-0.2972847855268182,0.2330992755279826],
"best_models":[[908.6466972272844,[0,2,15,24,26]],[909.1424652755295,[0,2,11,15,24,26]]],
"history":[908.647,908.647,908.647,908.647,908.647,908.647],"scored":217,"exhaustive":false}"""


def test_planted_terms_are_found_with_coefficients_in_the_users_units():
    returns = planted(1003, 4) * [100, 1, 1, 1]
    fit = plain(lags=3, criterion="sbc").fit(returns)
    assert [term[:2] for term in fit.terms()] == [("A", "B(1)"), ("B", "B(2)")]
    assert [term.coefficient for term in fit.terms()] == pytest.approx([50, -0.4], rel=0.15)
    mask = fit.mask.to_numpy()
    expected = literal_fit(*design(returns.to_numpy(), 3), mask).coefficients
    np.testing.assert_allclose(fit.coefficients.to_numpy()[mask], expected, rtol=1e-9)


def test_a_forecast_applies_the_coefficients_and_is_zero_for_an_empty_equation():
    unplanted = ["C:*", "*:const", "*:A(*)", "*:C(*)", "A:B(2)", "B:B(1)"]
    model, returns = plain(lags=2, forbidden=unplanted), planted(600, 3)
    fit = model.fit(returns.iloc[:500])
    follows, fades = (term.coefficient for term in fit.terms())
    before, last = returns["B"].iloc[-2:]
    expected = [[follows * last, fades * before, 0], [follows * fades * before, fades * last, 0]]
    np.testing.assert_allclose(model.forecast(fit, returns.to_numpy(), 2), expected, rtol=1e-12)


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), powers=st.lists(st.floats(-8, 8), min_size=5, max_size=5))
def test_rescaling_series_changes_neither_mask_nor_signal(seed, powers):
    model, returns, factors = SubsetVAR(lags=3), planted(83, 5, seed), 10 ** np.array(powers)
    fit, rescaled = model.fit(returns), model.fit(returns * factors)
    assert [m.positions for m in rescaled.best_models] == [m.positions for m in fit.best_models]
    assert rescaled.scored == fit.scored
    np.testing.assert_allclose(
        model.forecast(rescaled, returns.to_numpy() * factors),
        model.forecast(fit, returns.to_numpy()) * factors,
        rtol=1e-7,
    )


def test_fits_in_threads_equal_fits_in_turn():
    model, windows = SubsetVAR(lags=3), [planted(100, 5, seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(model.fit, windows)) == [model.fit(window) for window in windows]


def test_a_stored_fit_forecasts_the_same_without_numba():
    model, returns = SubsetVAR(lags=2), planted(200, 3)
    fit = model.fit(returns)
    assert SubsetFit.model_validate_json(fit.model_dump_json()) == fit
    script = (
        "import sys; from models.subset.model import SubsetVAR;"
        "model = SubsetVAR(lags=2); model.check(['A', 'B', 'C'], 198);"
        "fit = model.fit_type.model_validate_json(sys.stdin.read());"
        f"forecast = model.forecast(fit, {returns.to_numpy()[-2:].tolist()});"
        "print(forecast.tolist(), 'numba' in sys.modules)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=fit.model_dump_json(), text=True
    )
    assert printed.strip() == f"{model.forecast(fit, returns.to_numpy()).tolist()} False"


def test_without_the_charge_averaging_weights_each_kept_model_by_its_score():
    returns = planted(122, 3)
    fit = plain(lags=2, average=True, keep=5).fit(returns)
    scores = np.array([model.score for model in fit.best_models])
    weights = np.exp(-(scores - scores[0]) / 2) / np.exp(-(scores - scores[0]) / 2).sum()
    average, inclusion = np.zeros((2, 3, 7))
    for weight, model in zip(weights, fit.best_models, strict=True):
        mask = fit.mask_of(model).to_numpy()
        average[mask] += weight * literal_fit(*design(returns.to_numpy(), 2), mask).coefficients
        inclusion += weight * mask
    assert len(fit.terms()) > fit.mask.sum(axis=None)
    np.testing.assert_allclose(fit.coefficients, average, rtol=1e-9)
    np.testing.assert_allclose(fit.inclusion, inclusion, rtol=1e-12)


def test_a_predictor_only_series_helps_but_is_not_forecast():
    model, returns = SubsetVAR(lags=2, predictors=["B"]), planted(400, 3)
    fit = model.fit(returns)
    assert list(fit.mask.index) == ["A", "C"]
    assert fit.mask.loc["A", "B(1)"]
    forecasts = model.forecast(fit, returns.to_numpy(), steps=3)
    assert np.isnan(forecasts).tolist() == [[False, True, False]] * 3
    regressors = np.r_[1, returns.iloc[-1], returns.iloc[-2]]
    np.testing.assert_allclose(forecasts[0, [0, 2]], fit.coefficients @ regressors)


def with_level(rows):
    """A follows yesterday's level of V, which wanders slowly around 20."""
    returns = noise(rows, 3)
    level = lfilter([100], [1, -0.95], noise(rows, 1, seed=1)["A"])
    returns["A"] += 0.002 * np.r_[0, level[:-1]]
    return returns.assign(V=20 + level)


def test_a_level_is_found_and_persists_beyond_the_first_step():
    model, returns = SubsetVAR(lags=1, predictors=["V"]), with_level(1000)
    fit = model.fit(returns)
    assert fit.inclusion.loc["A", "V(1)"] > 0.99
    returns.iloc[-1] = [0, 0, 0, 26]
    assert model.forecast(fit, returns, 2)[:, 0] == pytest.approx([0.012, 0.0114], rel=0.15)


def test_constant_and_repeated_predictors_are_left_unused():
    step = np.arange(200) > 120
    returns = planted(200, 2).assign(zero=0.0, rate=5.25, step=step * 1.0, copy=3.0 - step)
    model = SubsetVAR(lags=2, predictors=list(returns)[2:], forced=["A:rate(1)"])
    fit = model.fit(returns)
    assert not fit.coefficients.filter(regex="zero|rate|copy").any(axis=None)
    assert fit.mask.loc["A", "B(1)"]
    assert np.isfinite(model.forecast(fit, returns, 3)[:, :2]).all()


def test_the_plain_model_fits_and_reads_what_release_0_1_0_stored():
    model, returns = plain(lags=2, keep=2, predictors=["D"]), planted(122, 4)
    stored, fit = SubsetFit.model_validate_json(STORED_BY_0_1_0), model.fit(returns)
    assert (fit.positions, fit.history) == (stored.positions, stored.history)
    np.testing.assert_allclose(fit.values, stored.values, rtol=1e-10)
    assert fit.score == pytest.approx(stored.score, abs=1e-8)
    forecasts = [[0.00258287, -0.00648472, -0.00337722], [-0.00457775, -0.00277481, -0.00164551]]
    np.testing.assert_allclose(model.forecast(stored, returns, 2)[:, :3], forecasts, atol=1e-8)
    assert stored.inclusion.sum(axis=None) == pytest.approx(5.438344)


def test_a_series_that_copies_yesterdays_other_series_is_forecast_exactly():
    returns = noise(102, 3).assign(A=lambda table: table["B"].shift(fill_value=0.0))
    model = SubsetVAR(lags=2)
    forecast = model.forecast(model.fit(returns), returns.to_numpy())
    assert forecast[0, 0] == pytest.approx(returns["B"].iloc[-1], rel=1e-5)


def test_symbols_with_wildcard_characters_are_matched_as_text():
    returns = noise(60, 3).set_axis(["[A]", "A", "?"], axis=1)
    fit = plain(lags=1, criterion="sbc", forced=["[A]:?(1)"]).fit(returns)
    assert [term[:2] for term in fit.terms()] == [("[A]", "?(1)")]


def test_ten_rows_of_six_series_and_five_lags_are_fitted():
    fit = SubsetVAR().fit(noise(15, 6))
    assert np.isfinite(fit.score)
    assert fit.mask.any().sum() <= 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda r: r.assign(B=0.0), "B is constant"),
        (lambda r: r.assign(B=0.1), "B is constant"),
        (lambda r: r.assign(C=-3 * r["A"] + 1), "C duplicates A"),
        (lambda r: r.assign(C=r["A"] - r["B"]), "C duplicates a combination of A, B"),
        (lambda r: r.assign(B=r["B"].shift()), "B is nan at 2020-01-01"),
        (lambda r: r.assign(B=r["B"].shift().astype("Float64")), "B is nan"),
        (lambda r: r.assign(C=np.inf), "C is inf"),
        (lambda r: r.assign(C="up"), "C holds str values"),
        (lambda r: r.reset_index(names="Date"), "Date holds datetime"),
        (lambda r: r.set_axis(["A", "B", "A"], axis=1), "Two columns are named A"),
        (lambda r: r.iloc[:3], "0 rows is too short"),
        (lambda r: r.iloc[:, :0], "No series"),
        (lambda r: r.to_numpy(), "must be a DataFrame"),
    ],
)
def test_bad_returns_are_refused_with_the_cause(spoil, message):
    with pytest.raises(ModelError, match=message):
        SubsetVAR().fit(spoil(noise(60, 3)))


def test_extreme_units_need_standardizing():
    returns = noise(60, 2) * [1, 1e200]
    assert np.isfinite(SubsetVAR(lags=1).fit(returns).score)
    with pytest.raises(ModelError, match="B has values of size"):
        SubsetVAR(lags=1, standardize=False).fit(returns)


@pytest.mark.parametrize(
    ("options", "series", "window", "message"),
    [
        ({"search_charge": 0}, 32, 500, "5,152 possible terms. The limits .* 5,000 terms"),
        ({"lags": 6}, 100, 500, "60,100 possible terms. The limits"),
        ({}, 6, 6, "at least 7 rows"),
        ({"forced": ["*"]}, 6, 30, "forced terms .* at least 38 rows"),
        ({"forced": ["A:B(6)"]}, 2, 60, r'matches no term.*"A:B\(\d\)"'),
        ({"forced": ["A:*"], "forbidden": ["*:const"]}, 2, 60, "A:const is both"),
        ({"forced": ["A:const"], "forbidden": ["B:const"], "symmetric": True}, 2, 60, "is both"),
        ({"predictors": ["Z"]}, 2, 60, "names Z"),
        ({"predictors": ["A", "B"]}, 2, 60, "No series"),
    ],
)
def test_check_refuses_impossible_settings(options, series, window, message):
    with pytest.raises(ModelError, match=message):
        SubsetVAR(**options).check(list(noise(1, series)), window)


@pytest.mark.parametrize(
    "options", [{"lags": 0}, {"effort": 0}, {"seed": -1}, {"criterion": "x"}, {"search_charge": -1}]
)
def test_settings_out_of_range_are_refused(options):
    with pytest.raises(ModelError, match=next(iter(options))):
        SubsetVAR(**options)


def test_a_forecast_from_too_few_rows_is_refused():
    model, returns = SubsetVAR(lags=2), noise(40, 2)
    with pytest.raises(ModelError, match="at least 2 rows of 2 series"):
        model.forecast(model.fit(returns), returns.to_numpy()[:1])


def test_unnamed_integer_columns_are_fitted():
    returns = pd.DataFrame(np.random.default_rng(0).integers(-9, 9, (50, 2)))
    assert list(SubsetVAR(lags=1).fit(returns).mask) == ["const", "0(1)", "1(1)"]
