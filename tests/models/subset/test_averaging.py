import numpy as np
import pytest

from benchmarks.forecasts import gain
from models.subset.fit import criterion_weights
from models.subset.model import SubsetVAR
from tests.models.subset.literal import literal_fit, weighted_design
from tests.models.subset.samples import every_mask, noise, plain, planted, sparse_var


def faint_leads(seed):
    returns = noise(402, 2, seed)
    returns["A"] += 0.1 * returns["B"].shift(fill_value=0.0)
    returns["B"] -= 0.12 * returns["B"].shift(2, fill_value=0.0)
    return returns


@pytest.mark.parametrize("criterion", ["icomp-misp-peu", "sbc"])
@pytest.mark.parametrize("seed", [0, 2])
def test_probabilities_equal_the_criterions_weights_summed_over_every_mask(criterion, seed):
    model, returns = SubsetVAR(lags=2, criterion=criterion, effort=100), faint_leads(seed)
    masks = every_mask(2, 5)
    expected = np.tensordot(criterion_weights(model.score_masks(returns, masks)), masks, 1)
    assert ((expected > 0.1) & (expected < 0.9)).any()
    # The chain holds the covariance fixed, which costs a term near one half up to 0.03.
    np.testing.assert_allclose(model.fit(returns).inclusion, expected, atol=0.04)


def test_coefficients_equal_every_masks_ridge_estimates_averaged():
    model, returns = SubsetVAR(lags=2, effort=100), faint_leads(0)
    fit, masks = model.fit(returns), every_mask(2, 5)
    x, y = weighted_design(returns.to_numpy(), 2)
    best = np.zeros((2, 5))
    best[fit.mask] = literal_fit(x, y, fit.mask.to_numpy()).coefficients
    precision = np.linalg.inv((y - x @ best.T).T @ (y - x @ best.T) / len(y))
    normal, right = np.kron(precision, x.T @ x), (precision @ y.T @ x).ravel()
    unit_squares = np.outer(1 / (y**2).sum(axis=0), (x**2).sum(axis=0)).ravel()
    weights, variance = criterion_weights(model.score_masks(returns, masks)), 0.12**2
    for _ in range(3):
        average, squares, size = np.zeros(10), 0.0, 0.0
        for weight, kept in zip(weights, masks.reshape(-1, 10), strict=True):
            inverse = np.linalg.inv((normal + np.diag(unit_squares / variance))[kept][:, kept])
            means = inverse @ right[kept]
            average[kept] += weight * means
            squares += weight * (means**2 + inverse.diagonal()) @ unit_squares[kept]
            size += weight * kept.sum()
        variance = (3 * 0.12**2 + squares) / (3 + size)
    scaled = np.zeros(10)
    scaled.put(fit.positions, fit.values)
    np.testing.assert_allclose(scaled, average, atol=0.005)
    assert np.abs(average).max() > 0.05


def test_two_nearly_equal_leaders_share_the_probability():
    returns = noise(401, 3, correlation=0)
    leader = returns["B"].copy()
    returns["A"] += 0.4 * leader.shift(fill_value=0.0)
    returns[["B", "C"]] = (
        0.02 * noise(401, 2, 1, correlation=0).to_numpy() + leader.to_numpy()[:, None]
    )
    shares = SubsetVAR(lags=1, predictors=["B", "C"]).fit(returns).inclusion.iloc[0, 2:]
    assert shares.between(0.2, 0.8).all()
    assert shares.sum() == pytest.approx(1, abs=0.1)


def test_on_noise_the_best_mask_is_nearly_empty_yet_the_forecast_has_a_sign():
    model, windows = SubsetVAR(), [sparse_var(255, 6, 5, 0, seed=seed)[0] for seed in range(60)]
    fits = [model.fit(window) for window in windows]
    assert np.mean([fit.mask.sum(axis=None) for fit in fits]) < 0.3
    forecasts = np.array([model.forecast(*each) for each in zip(fits, windows, strict=True)])
    assert forecasts.all()
    assert forecasts.std() < 0.05 * np.std(windows)
    assert max(len(fit.model_dump_json()) for fit in fits) < 3500


@pytest.mark.parametrize(("series", "rows"), [(6, 250), (6, 1000), (2, 250)])
def test_inclusion_probabilities_are_calibrated_and_strong_terms_get_a_high_one(series, rows):
    samples = [sparse_var(rows + 5, series, 5, series, (0.03, 0.35), seed) for seed in range(120)]
    said = np.array([SubsetVAR().fit(returns).inclusion for returns, _ in samples])
    real = np.array([truth != 0 for _, truth in samples])
    for low, high, error in [(0.1, 0.4, 0.06), (0.4, 0.9, 0.15), (0.9, 1, 0.03)]:
        within = (low < said) & (said <= high)
        assert real[within].mean() == pytest.approx(said[within].mean(), abs=error)
    strong = np.array([abs(truth) > 0.28 for _, truth in samples])
    assert (said[strong] > 0.9).mean() > 0.8


@pytest.mark.parametrize(("terms", "least_share"), [(0, None), (6, 0.8)])
def test_out_of_sample_the_default_nears_the_truth_and_beats_the_plain_model(terms, least_share):
    returns, truth = sparse_var(1200, 6, 5, terms)
    default, alone = (
        gain(returns, 250, lambda window, model=model: model.fit(window).lag_weights())
        for model in (SubsetVAR(), plain(effort=0.2))
    )
    assert default > alone + 0.01
    assert default > (least_share * gain(returns, 250, lambda _: truth) if terms else -0.003)


def test_the_terms_add_up_to_the_forecast_and_only_the_likely_ones_are_shown():
    model, returns = SubsetVAR(lags=2), planted(2002, 4) * [100, 1, 1, 1]
    fit = model.fit(returns)
    latest = dict(zip(fit.regressors, np.r_[1, returns.iloc[-1], returns.iloc[-2]], strict=True))
    sums = [sum(c * latest[term] for e, term, c in fit.terms() if e == name) for name in "ABCD"]
    np.testing.assert_allclose(model.forecast(fit, returns)[0], sums, rtol=1e-12)
    assert len(fit.overview()) <= 3 < len(fit.terms()) / 2
    shown = fit.overview()[:2]
    assert list(shown["equation"] + ":" + shown["term"]) == ["A:B(1)", "B:B(2)"]
    assert list(shown["coefficient"]) == pytest.approx([50, -0.4], rel=0.12)
    assert shown["in_best_mask"].all()


def test_without_averaging_the_best_mask_forecasts_and_the_probabilities_stay():
    returns = planted(202, 3)
    averaged, best = (SubsetVAR(lags=2, average=each).fit(returns) for each in (True, False))
    assert (best.coefficients != 0).equals(best.mask)
    assert best.inclusion.equals(averaged.inclusion)


def test_one_wild_pair_of_days_makes_no_term():
    returns = noise(251, 3, correlation=0)
    returns.iloc[100, 1] = returns.iloc[101, 0] = 0.12
    assert SubsetVAR(lags=1, weighting="none").fit(returns).inclusion.loc["A", "B(1)"] > 0.99
    assert not SubsetVAR(lags=1).fit(returns).likely_terms()


@pytest.mark.parametrize("correlation", [0.5, 0.9999])
def test_levels_are_forecast_to_within_a_days_move_even_if_nearly_collinear(correlation):
    model = SubsetVAR(lags=3, criterion="sbc")
    for seed in [*range(20), 266, 354, 1018]:
        levels = noise(83, 3, seed, correlation).cumsum() + 5
        forecast = model.forecast(model.fit(levels), levels)
        np.testing.assert_allclose(forecast[0], levels.iloc[-1], atol=0.02)


def test_twenty_terms_are_found_among_a_hundred_series():
    returns, truth = sparse_var(502, 100, 2, 20, shared=True)
    called = SubsetVAR(lags=2, effort=0.3).fit(returns).inclusion.to_numpy() > 0.5
    assert called[truth != 0].sum() >= 19
    assert called[truth == 0].sum() <= 2
