import json
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.datasets import macrodata

from models.errors import ModelError
from models.subset.criteria import CriterionName
from models.subset.model import SubsetVAR
from models.subset.scorer import coefficient_variances, fit_mask, fitted_covariance
from tests.models.subset.literal import design, literal_fit, prior, search_charge, weighted_design
from tests.models.subset.samples import noise, plain, planted, sparse_var
from tests.shared import SHARED, needs_shared

CRITERIA = get_args(CriterionName)
OUTSIDE = json.loads(Path(__file__).with_name("outside_values.json").read_text())


def growth_rates():
    levels = macrodata.load_pandas().data[["realgdp", "realcons", "realinv"]]
    return 100 * np.log(levels).diff().dropna()


def mask_of(case):
    return np.array([[bit == "1" for bit in row] for row in case["mask"]])


@pytest.mark.parametrize("criterion", CRITERIA)
@given(
    series=st.integers(1, 9),
    lags=st.integers(1, 4),
    rows=st.integers(14, 70),
    density=st.floats(0, 1),
    seed=st.integers(0, 10**6),
    standardize=st.booleans(),
    bias_term=st.sampled_from(["stacked", "printed"]),
)
def test_any_mask_scores_as_the_literal_twin(
    criterion, series, lags, rows, density, seed, standardize, bias_term
):
    returns = noise(rows + lags, series, seed)
    masks = np.random.default_rng(seed).random((2, series, 1 + series * lags)) < density**2
    model = plain(lags=lags, criterion=criterion, standardize=standardize, bias_term=bias_term)
    x, y = design(returns.to_numpy() / (returns.to_numpy().std(axis=0) if standardize else 1), lags)
    expected = [literal_fit(x, y, mask, criterion, bias_term).score for mask in masks]
    np.testing.assert_allclose(model.score_masks(returns, masks), expected, rtol=1e-10, atol=1e-8)


def test_a_wide_saturated_mask_scores_as_the_literal_twin():
    returns, mask = noise(62, 14), np.ones((14, 29), bool)
    expected = literal_fit(*design(returns.to_numpy(), 2), mask).score
    score = plain(lags=2, standardize=False).score_masks(returns, [mask])[0]
    assert score == pytest.approx(expected, abs=1e-8)


def test_with_predictor_only_series_the_criterion_covers_the_other_equations():
    returns = planted(82, 4)
    mask = np.random.default_rng(0).random((2, 9)) < 0.5
    x, y = design(returns.to_numpy() / returns.to_numpy().std(axis=0), 2, responses=[0, 2])
    score = plain(lags=2, predictors=["B", "D"]).score_masks(returns, [mask])[0]
    assert score == pytest.approx(literal_fit(x, y, mask).score, abs=1e-8)


def test_an_ill_conditioned_covariance_is_smoothed_as_in_the_twin():
    returns = noise(61, 3) * [1, 1, 1e-6]
    mask = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]], bool)
    x, y = design(returns.to_numpy(), 1)
    assert np.linalg.cond(y.T @ y, 1) > 1e10
    score = plain(lags=1, standardize=False).score_masks(returns, [mask])[0]
    assert score == pytest.approx(literal_fit(x, y, mask).score, abs=1e-8)


def test_collinear_regressors_are_infeasible_and_do_not_spoil_the_next_score():
    returns = noise(62, 2).assign(B=lambda table: table["A"].shift(fill_value=0.0))
    fine = np.array([[0, 0, 1, 0, 0], [1, 0, 0, 0, 0]], bool)
    collinear = np.array([[0, 0, 1, 1, 0], [0, 0, 0, 0, 0]], bool)
    scores = plain(lags=2).score_masks(returns, [fine, collinear, fine])
    assert scores[1] == np.inf
    assert scores[0] == scores[2] < np.inf


def test_one_regressor_past_the_limit_is_infeasible():
    masks = np.zeros((2, 3, 13), bool)
    masks[0, 0, :8] = masks[1, 0, :8] = masks[1, 1, 8] = True
    scores = plain(lags=4, criterion="aic").score_masks(noise(16, 3), masks)
    assert np.isfinite(scores).tolist() == [True, False]


@pytest.mark.parametrize(
    ("masks", "message"),
    [(np.ones((2, 3), bool), r"shape \(count, 2, 3\)"), (np.full((1, 2, 3), 0.5), "only True")],
)
def test_malformed_masks_are_refused(masks, message):
    with pytest.raises(ModelError, match=message):
        plain(lags=1).score_masks(noise(40, 2), masks)


def test_masks_score_the_same_in_any_memory_layout():
    model, returns = plain(lags=1), noise(40, 2)
    masks = np.random.default_rng(0).random((5, 2, 3)) < 0.5
    expected = model.score_masks(returns, masks)
    odd_bytes = (masks.astype(np.uint8) * 200).view(bool)
    for same in (np.asfortranarray(masks), masks.astype(int), masks.tolist(), odd_bytes):
        assert (model.score_masks(returns, same) == expected).all()
    assert model.score_masks(returns, masks[:0]).shape == (0,)


@needs_shared
@pytest.mark.parametrize("tool", ["linearmodels", "systemfit"])
def test_fgls_equals_other_libraries_at_the_papers_size(tool):
    data = json.loads((SHARED / "reference" / "sur_paper_size.json").read_text())
    model = plain(lags=data["lags"], standardize=False)
    scorer = model.prepare(pd.DataFrame(data["data"]))[2]
    for case in data["cases"].values():
        mask, expected = np.array(case["mask"], bool), case[tool]
        np.testing.assert_allclose(fit_mask(scorer, mask)[1][mask], expected["coef"], rtol=1e-9)
        np.testing.assert_allclose(fitted_covariance(scorer), expected["sigma_fgls"], rtol=1e-9)
        variances = np.diag(expected["coef_cov"])
        np.testing.assert_allclose(coefficient_variances(scorer), variances, rtol=1e-9)


def test_fgls_equals_systemfit():
    scorer = plain(lags=2, standardize=False).prepare(growth_rates())[2]
    for case in OUTSIDE["systemfit"]:
        mask = mask_of(case)
        np.testing.assert_allclose(fit_mask(scorer, mask)[1][mask], case["coefficients"], rtol=1e-9)
        np.testing.assert_allclose(fitted_covariance(scorer), case["covariance"], rtol=1e-9)
        np.testing.assert_allclose(coefficient_variances(scorer), case["variances"], rtol=1e-9)


@pytest.mark.parametrize("criterion", ["aic", "sbc", "icomp"])
def test_symmetric_masks_score_as_in_the_authors_code(criterion):
    model = plain(lags=2, criterion=criterion, standardize=False)
    scores = model.score_masks(growth_rates(), [mask_of(case) for case in OUTSIDE["howe"]])
    assert scores == pytest.approx([case[criterion] for case in OUTSIDE["howe"]], abs=1e-7)


@given(
    series=st.integers(1, 5),
    lags=st.integers(1, 3),
    rows=st.integers(40, 300),
    density=st.floats(0, 1),
    seed=st.integers(0, 10**6),
    strength=st.sampled_from([0.5, 1]),
)
def test_the_default_score_is_the_twins_on_weighted_rows_plus_the_search_charge(
    series, lags, rows, density, seed, strength
):
    returns = sparse_var(rows + lags, series, lags, 0, seed=seed)[0]
    mask = np.random.default_rng(seed).random((series, 1 + series * lags)) < density
    expected = literal_fit(*weighted_design(returns.to_numpy(), lags), mask).score
    expected += strength * search_charge(mask, rows)
    score = SubsetVAR(lags=lags, search_charge=strength).score_masks(returns, [mask])[0]
    assert score == pytest.approx(expected, abs=1e-4)


def test_forced_terms_pay_no_search_charge_and_a_symmetric_regressor_pays_once():
    returns, mask = noise(101, 3), np.tile([False, True, False, False], (3, 1))

    def charge(**settings):
        charged, free = (
            SubsetVAR(lags=1, search_charge=each, **settings).score_masks(returns, [mask])[0]
            for each in (1, 0)
        )
        return charged - free

    assert charge(forced=["*:A(1)"]) == 0
    once = np.log(140 / 290) + 2 * np.log(prior(1, 0, 3) / prior(1, 1, 3))
    assert charge(symmetric=True) == pytest.approx(1.03 * once)
