import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.search_cases import held_out_cases, reference_cases
from models.errors import ModelError
from models.subset.memetic import memetic_search
from models.subset.model import SubsetVAR
from tests.models.subset.samples import every_mask, noise, plain, planted, sparse_var
from tests.shared import needs_shared


def scores_of(fit):
    return [model.score for model in fit.best_models]


def test_a_small_problem_is_enumerated_and_keeps_the_true_best_models():
    model, returns = plain(lags=2), planted(80, 2)
    fit = model.fit(returns)
    assert (fit.exhaustive, fit.scored) == (True, 2**10)
    assert scores_of(fit) == sorted(model.score_masks(returns, every_mask(2, 5)))[:10]


@pytest.mark.parametrize(
    "model",
    [plain(lags=4, criterion=name) for name in ("aic", "sbc", "icomp", "icomp-misp-peu")]
    + [SubsetVAR(lags=4)],
)
def test_the_search_finds_the_minimum_of_all_masks(model):
    returns = planted(60, 2, seed=3)
    fit = model.fit(returns)
    assert not fit.exhaustive
    assert fit.scored < 2**18 / 20
    assert fit.score == model.score_masks(returns, every_mask(2, 9)).min()


@pytest.mark.parametrize(("effort", "exhaustive"), [(0.2, False), (20, True)])
def test_a_symmetric_search_finds_the_best_symmetric_mask(effort, exhaustive):
    model, returns = plain(lags=4, symmetric=True, effort=effort), planted(200, 3)
    fit = model.fit(returns)
    assert fit.exhaustive == exhaustive
    assert fit.score == model.score_masks(returns, every_mask(1, 13).repeat(3, axis=1)).min()


@pytest.mark.parametrize("model", [plain(), SubsetVAR()])
def test_no_single_flip_improves_the_result(model):
    returns = sparse_var(255, 6, 5, 10)[0]
    fit = model.fit(returns)
    flips = fit.mask.to_numpy() ^ np.eye(186, dtype=bool).reshape(186, 6, 31)
    assert model.score_masks(returns, flips).min() > fit.score


@settings(max_examples=60)
@given(
    series=st.integers(2, 11),
    lags=st.integers(1, 4),
    spare_rows=st.integers(5, 60),
    seed=st.integers(0, 10**6),
    criterion=st.sampled_from(["aic", "icomp", "icomp-misp-peu"]),
    bias_term=st.sampled_from(["stacked", "printed"]),
    symmetric=st.booleans(),
    predictors=st.sampled_from([(), ("B",)]),
    search_charge=st.sampled_from([0, 0.3, 1]),
    weighting=st.sampled_from(["none", "volatility"]),
    average=st.booleans(),
)
def test_kept_models_are_distinct_allowed_and_rightly_scored(series, lags, spare_rows, **options):
    model = plain(lags=lags, effort=0.05, forced=["A:B(1)"], forbidden=["*:A(1)"], **options)
    returns = planted(series + spare_rows + lags, series, options["seed"])
    fit = model.fit(returns)
    masks = [fit.mask_of(candidate) for candidate in fit.best_models]
    assert len({candidate.positions for candidate in fit.best_models}) == len(masks)
    assert model.score_masks(returns, masks).tolist() == scores_of(fit)
    assert all(a <= b + 1e-6 for a, b in itertools.pairwise(scores_of(fit)))
    assert fit.history[-1] == pytest.approx(fit.score, abs=1e-3)
    assert list(fit.history) == sorted(fit.history, reverse=True)
    assert np.isfinite(fit.coefficients).all(axis=None)
    assert fit.inclusion.loc["A", "B(1)"] == pytest.approx(1)
    assert not fit.coefficients["A(1)"].any()
    for mask in masks:
        assert mask.loc["A", "B(1)"]
        assert not mask["A(1)"].any()
        assert not model.symmetric or mask.all().equals(mask.any())


@pytest.mark.parametrize("make", [plain, SubsetVAR])
def test_nearly_collinear_levels_whose_pivots_overflow_are_fitted(make):
    model, levels = make(lags=2, criterion="icomp"), noise(17, 6, 130, 0.9999).cumsum() + 5
    forecast = model.forecast(model.fit(levels), levels)
    np.testing.assert_allclose(forecast[0], levels.iloc[-1], rtol=0.05)


def test_collinear_forced_terms_are_reported():
    returns = noise(60, 3).assign(B=lambda table: table["A"].shift(fill_value=0.0))
    with pytest.raises(ModelError, match="Forced terms may be collinear"):
        plain(forced=["C:A(2)", "C:B(1)"]).fit(returns)


def test_effort_scales_the_work():
    _, space, scorer = plain().prepare(planted(100, 6))
    little, more = (memetic_search(scorer, space, 0, effort, 10).work for effort in (0.1, 1))
    assert more > 4 * little


def test_a_default_search_does_under_a_fifth_of_the_plain_ones_work():
    def work(model):
        _, space, scorer = model.prepare(planted(255, 6))
        return memetic_search(scorer, space, 0, 1, 10).work

    assert work(SubsetVAR()) < work(plain()) / 5


def test_a_wide_panel_finds_its_planted_terms():
    returns = planted(402, 26)
    mask = plain(lags=2, criterion="sbc", effort=0.05).fit(returns).mask
    assert mask.loc["A", "B(1)"]
    assert mask.loc["B", "B(2)"]
    assert mask.sum(axis=None) < 40


@pytest.mark.parametrize("window", [10, 20, 30, 60])
def test_short_windows_of_noise_select_small_models(window):
    fits = [plain(effort=0.3).fit(noise(window + 5, 6, seed)) for seed in range(8)]
    assert np.mean([len(fit.positions) for fit in fits]) < min(0.6 * window, 18.6)  # of 186


def test_the_printed_bias_term_ends_both_searches_just_past_its_pole():
    for search in ("memetic", "paper"):
        model = plain(lags=5, bias_term="printed", search=search, effort=0.5)
        assert len(model.fit(noise(35, 3)).positions) == 30 - 1 - 6


def test_the_papers_search_obeys_constraints_and_its_seed():
    options = {"search": "paper", "effort": 0.1, "symmetric": True, "forced": ["A:const"]}
    returns = planted(200, 4)
    first, again, other = (plain(seed=seed, **options).fit(returns) for seed in (1, 1, 2))
    assert first == again != other
    assert first.mask["const"].all()
    assert first.mask.all().equals(first.mask.any())
    assert first.history[-1] < first.history[0]


@needs_shared
@pytest.mark.parametrize("cases", [reference_cases, held_out_cases])
def test_real_windows_end_near_the_best_known_score_within_the_work_allowed(cases):
    gaps, work = [], []
    for case in cases():
        _, space, scorer = plain(lags=case.lags).prepare(case.returns)
        found = memetic_search(scorer, space, seed=0, effort=1, keep=10)
        gaps.append(found.scores[0] - case.best_score)
        work.append(found.work)
    assert np.isfinite(gaps).all()
    assert np.mean(np.less_equal(gaps, 1)) >= 0.9
    assert np.mean(work) < 100e6
