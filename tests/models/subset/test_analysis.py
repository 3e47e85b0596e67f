import numpy as np
import pytest
from statsmodels.tsa.api import VAR

from models.subset.analysis import analyse
from models.subset.bootstrap import bootstrap_errors
from models.subset.model import SubsetVAR
from tests.models.subset.literal import design, literal_fit, search_charge, weighted_design
from tests.models.subset.samples import noise, plain, planted

RETURNS = planted(302, 3) * [1, 10, 100]
MODEL = plain(lags=2)


@pytest.fixture(scope="module")
def fit():
    return MODEL.fit(RETURNS)


@pytest.fixture(scope="module")
def analysis(fit):
    return analyse(MODEL, fit, RETURNS, steps=12)


def analysed(returns, draws=20, **options):
    model = plain(**options)
    return analyse(model, model.fit(returns), returns, steps=3, draws=draws)


def test_coefficients_and_their_errors_equal_the_literal_twin(fit, analysis):
    x, y = design(RETURNS.to_numpy(), 2)
    twin, table = literal_fit(x, y, fit.mask.to_numpy()), analysis.coefficients
    assert list(zip(table.equation, table.term, strict=True)) == [t[:2] for t in fit.terms()]
    np.testing.assert_allclose(table.coefficient, twin.coefficients, rtol=1e-9)
    np.testing.assert_allclose(table.standard_error**2, np.diag(twin.coefficient_covariance))


def test_the_criterions_parts_equal_the_literal_twin(fit, analysis):
    x, y = design((RETURNS / RETURNS.std(ddof=0)).to_numpy(), 2)
    parts, m = analysis.subset.criterion, analysis.subset.size + 6
    assert parts.complexity == pytest.approx(literal_fit(x, y, fit.mask.to_numpy()).complexity)
    assert (parts.parameters, parts.bias) == pytest.approx((m, 2 * 900 * m / (900 - m - 2)))


def test_the_default_criterions_parts_include_the_search_charge():
    model = SubsetVAR(lags=2)
    fit = model.fit(RETURNS)
    tables, mask = model.tables(fit, RETURNS), fit.mask.to_numpy()
    parts, twin = (
        tables["Criterion"].iloc[0],
        literal_fit(*weighted_design(RETURNS.to_numpy(), 2), mask),
    )
    assert parts["search_charge"] == pytest.approx(search_charge(mask, 300))
    assert parts["complexity"] == pytest.approx(twin.complexity, abs=1e-4)
    assert tables["Likely terms"]["term"].tolist()[:2] == ["B(1)", "B(2)"]


def test_the_saturated_models_largest_root_equals_statsmodels(analysis):
    peer, saturated = VAR(RETURNS.to_numpy()).fit(2), analysis.saturated
    assert saturated.largest_root == pytest.approx(1 / abs(peer.roots).min())


def test_bootstrap_errors_agree_with_gaussian_theory(analysis):
    variances = VAR(RETURNS.to_numpy()).fit(2).mse(12).diagonal(axis1=1, axis2=2)
    np.testing.assert_allclose(analysis.subset.mse, variances, rtol=0.15)


def test_a_bootstrap_draw_equals_a_plain_loop(fit):
    window, _, scorer = MODEL.prepare(RETURNS)
    mask, truth = fit.mask.to_numpy(), fit.coefficients.to_numpy()
    errors = bootstrap_errors(window, scorer, mask, saturated=True, steps=4, draws=1, seed=5)

    x, y = design(RETURNS.to_numpy(), 2)
    path = list(RETURNS.to_numpy()[:2])
    for shock in (y - x @ truth.T)[np.random.default_rng(5).integers(300, size=304)]:
        path.append(truth @ np.r_[1, path[-1], path[-2]] + shock)
    x, y = design(np.array(path), 2)
    for kept, (one_step, multi_step) in zip((mask, np.ones_like(mask)), errors, strict=True):
        refitted = np.zeros(mask.shape)
        refitted[kept] = literal_fit(x[:300], y[:300], kept).coefficients
        np.testing.assert_allclose(one_step[0], y[300:] - x[300:] @ refitted.T, rtol=1e-7)
        forecasts = path[:302]
        for _ in range(4):
            forecasts.append(refitted @ np.r_[1, forecasts[-1], forecasts[-2]])
        np.testing.assert_allclose(multi_step[0], y[300:] - forecasts[302:], rtol=1e-7)


def test_runners_up_are_listed_by_how_they_differ_from_the_best(fit, analysis):
    models = analysis.best_models
    assert models.weight.sum() == pytest.approx(1)
    for row, model in zip(models.itertuples(), fit.best_models, strict=True):
        mask = fit.mask
        for name in row.added + row.dropped:
            mask.loc[tuple(name.split(":"))] = name in row.added
        assert mask.equals(fit.mask_of(model))


def test_a_short_window_has_errors_but_no_saturated_model():
    analysis = analysed(noise(15, 6), draws=500, forbidden=["*(*)"])
    assert analysis.saturated is None
    assert analysis.subset.mse.notna().all(axis=None)


def test_draws_that_cannot_be_fitted_are_left_out_of_the_errors():
    coarse = (noise(11, 4, seed=555) * 100).round()
    analysis = analysed(coarse, draws=300, lags=1, symmetric=True)
    assert analysis.saturated.mse.notna().all(axis=None)


def test_an_empty_model_has_no_coefficients_and_is_stable():
    analysis = analysed(noise(80, 2), forbidden=["*"])
    assert analysis.coefficients.empty
    assert analysis.subset.largest_root == 0


def test_an_explosive_model_is_unstable_and_is_not_simulated():
    analysis = analysed(noise(60, 1).add(1.1 ** np.arange(60), axis=0), lags=1)
    assert analysis.subset.largest_root == pytest.approx(1.1, abs=0.01)
    assert not analysis.subset.stable
    assert analysis.subset.mse is None


def test_predictor_only_series_are_left_out_of_the_tables():
    analysis = analysed(RETURNS, lags=2, predictors=["B"], average=True)
    assert list(analysis.subset.mse) == list(analysis.saturated.mse) == ["A", "C"]
    assert analysis.subset.mse.notna().all(axis=None)
