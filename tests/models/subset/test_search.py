import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.search_cases import held_out_cases, reference_cases
from models.errors import ModelError
from models.subset.memetic import memetic_search
from models.subset.model import SubsetVAR
from tests.models.subset.samples import noise, planted
from tests.shared import needs_shared


def every_mask(equations, regressors):
    bits = np.arange(2 ** (equations * regressors))[:, None] >> np.arange(equations * regressors)
    return (bits & 1).astype(bool).reshape(-1, equations, regressors)


def scores_of(fit):
    return [model.score for model in fit.best_models]


def test_a_small_problem_is_enumerated_and_keeps_the_true_best_models():
    model, returns = SubsetVAR(lags=2), planted(80, 2)
    fit = model.fit(returns)
    assert (fit.exhaustive, fit.scored) == (True, 2**10)
    assert scores_of(fit) == sorted(model.score_masks(returns, every_mask(2, 5)))[:10]


@pytest.mark.parametrize("criterion", ["aic", "sbc", "icomp", "icomp-misp-peu"])
def test_the_search_finds_the_minimum_of_all_masks(criterion):
    model, returns = SubsetVAR(lags=4, criterion=criterion), planted(60, 2, seed=3)
    fit = model.fit(returns)
    assert not fit.exhaustive
    assert fit.scored < 2**18 / 20
    assert fit.score == model.score_masks(returns, every_mask(2, 9)).min()


@pytest.mark.parametrize(("effort", "exhaustive"), [(0.2, False), (20, True)])
def test_a_symmetric_search_finds_the_best_symmetric_mask(effort, exhaustive):
    model, returns = SubsetVAR(lags=4, symmetric=True, effort=effort), planted(200, 3)
    fit = model.fit(returns)
    assert fit.exhaustive == exhaustive
    assert fit.score == model.score_masks(returns, every_mask(1, 13).repeat(3, axis=1)).min()


def test_no_single_flip_improves_the_result():
    model, returns = SubsetVAR(), planted(255, 6)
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
)
def test_kept_models_are_distinct_allowed_and_rightly_scored(series, lags, spare_rows, **options):
    model = SubsetVAR(lags=lags, effort=0.05, forced=["A:B(1)"], forbidden=["*:A(1)"], **options)
    returns = planted(series + spare_rows + lags, series, options["seed"])
    fit = model.fit(returns)
    masks = [fit.mask_of(candidate) for candidate in fit.best_models]
    assert len({candidate.positions for candidate in fit.best_models}) == len(masks)
    assert model.score_masks(returns, masks).tolist() == scores_of(fit)
    assert all(a <= b + 1e-6 for a, b in itertools.pairwise(scores_of(fit)))
    assert fit.history[-1] == pytest.approx(fit.score, abs=1e-3)
    assert list(fit.history) == sorted(fit.history, reverse=True)
    for mask in masks:
        assert mask.loc["A", "B(1)"]
        assert not mask["A(1)"].any()
        assert not model.symmetric or mask.all().equals(mask.any())


def test_collinear_forced_terms_are_reported():
    returns = noise(60, 3).assign(B=lambda table: table["A"].shift(fill_value=0.0))
    with pytest.raises(ModelError, match="Forced terms may be collinear"):
        SubsetVAR(forced=["C:A(2)", "C:B(1)"]).fit(returns)


def test_effort_scales_the_work():
    _, space, scorer = SubsetVAR().prepare(planted(100, 6))
    little, more = (memetic_search(scorer, space, 0, effort, 10).work for effort in (0.1, 1))
    assert more > 4 * little


def test_a_wide_panel_finds_its_planted_terms():
    returns = planted(402, 26)
    mask = SubsetVAR(lags=2, criterion="sbc", effort=0.05).fit(returns).mask
    assert mask.loc["A", "B(1)"]
    assert mask.loc["B", "B(2)"]
    assert mask.sum(axis=None) < 40


@pytest.mark.parametrize("window", [10, 20, 30, 60])
def test_short_windows_of_noise_select_small_models(window):
    fits = [SubsetVAR(effort=0.3).fit(noise(window + 5, 6, seed)) for seed in range(8)]
    assert np.mean([len(fit.positions) for fit in fits]) < min(0.6 * window, 18.6)  # of 186


def test_the_printed_bias_term_ends_both_searches_just_past_its_pole():
    for search in ("memetic", "paper"):
        model = SubsetVAR(lags=5, bias_term="printed", search=search, effort=0.5)
        assert len(model.fit(noise(35, 3)).positions) == 30 - 1 - 6


def test_the_papers_search_obeys_constraints_and_its_seed():
    options = {"search": "paper", "effort": 0.1, "symmetric": True, "forced": ["A:const"]}
    returns = planted(200, 4)
    first, again, other = (SubsetVAR(seed=seed, **options).fit(returns) for seed in (1, 1, 2))
    assert first == again != other
    assert first.mask["const"].all()
    assert first.mask.all().equals(first.mask.any())
    assert first.history[-1] < first.history[0]


@needs_shared
@pytest.mark.parametrize("cases", [reference_cases, held_out_cases])
def test_real_windows_end_near_the_best_known_score_within_the_work_allowed(cases):
    gaps, work = [], []
    for case in cases():
        _, space, scorer = SubsetVAR(lags=case.lags).prepare(case.returns)
        found = memetic_search(scorer, space, seed=0, effort=1, keep=10)
        gaps.append(found.scores[0] - case.best_score)
        work.append(found.work)
    assert np.isfinite(gaps).all()
    assert np.mean(np.less_equal(gaps, 1)) >= 0.9
    assert np.mean(work) < 100e6
