import itertools

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from trader.analysis import overfitting, significance
from trader.analysis.accuracy import clark_west, diebold_mariano, forecast_errors
from trader.analysis.performance import sharpe_error


def noise(periods=640, cells=6, seed=0):
    return np.random.default_rng(seed).normal(0, 0.01, (periods, cells))


def test_the_deflated_sharpe_ratio_matches_its_authors_example():
    """Bailey and Lopez de Prado: 100 trials of yearly variance 0.5; the best, 2.5 in five years."""
    sharpe, variance = 2.5 / np.sqrt(250), 0.5 / 250
    error = sharpe_error(sharpe, 1250, skewness=-3, kurtosis=10)
    assert significance.expected_best_sharpe(100, variance) == pytest.approx(0.1132, abs=5e-5)
    assert significance.deflated_sharpe(sharpe, error, 100, variance) == pytest.approx(
        0.9004, abs=5e-5
    )


def test_the_expected_best_matches_a_simulation():
    best = np.random.default_rng(0).normal(size=(20_000, 50)).max(axis=1).mean()
    assert significance.expected_best_sharpe(50, 1.0) == pytest.approx(best, rel=0.02)


@pytest.mark.parametrize("cells", [5, 6])
def test_the_overfitting_probability_matches_a_literal_twin(cells):
    returns = noise(cells=cells)
    blocks, logits = np.split(returns, 8), []
    for chosen in itertools.combinations(range(8), 4):
        inside = np.vstack([blocks[block] for block in chosen])
        outside = np.vstack([blocks[block] for block in range(8) if block not in chosen])
        winner = np.argmax(inside.mean(axis=0) / inside.std(axis=0))
        rank = stats.rankdata(outside.mean(axis=0) / outside.std(axis=0))[winner] / (cells + 1)
        logits.append(np.log(rank / (1 - rank)))
    assert overfitting.overfitting_probability(returns, 8) == np.mean(np.array(logits) <= 0)


def test_a_real_winner_passes_every_test_and_stands_alone():
    returns = noise()
    returns[:, 2] += 0.003
    assert overfitting.spa_p_value(returns) < 0.01
    assert (
        overfitting.spa_p_value(returns - (returns[:, 2:3] + 0.001 + noise(seed=1)[:, :1] / 9))
        > 0.5
    )
    assert overfitting.confidence_set(returns) == [2]
    assert overfitting.overfitting_probability(returns) == 0


def test_spa_on_independent_cells_agrees_with_the_exact_distribution_of_the_best_t_ratio():
    returns = noise(4000, 5)
    returns += 0.01 / np.sqrt(4000) * np.array([2, 0, 0, 0, 0]) - returns.mean(axis=0)
    exact = 1 - stats.norm.cdf(2) ** 5
    assert overfitting.spa_p_value(returns) == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_the_bootstraps_agree_with_arch(seed):
    from arch.bootstrap import MCS, SPA

    shocks = noise(901, seed=seed) * [1, 1, 2, 0.5, 1, 1] + noise(901, 1, seed + 9)
    returns = shocks[1:] + 0.3 * shocks[:-1]
    returns += np.array([1.2, 0.9, 0, 0.6, -3, -5]) / 1000 - returns.mean(axis=0)
    same = {"block_size": 30, "bootstrap": "circular", "reps": 1000, "seed": 1}
    spa, kept = SPA(np.zeros(900), -returns, **same), MCS(-returns, 0.05, method="max", **same)
    spa.compute()
    kept.compute()
    assert overfitting.spa_p_value(returns) == pytest.approx(spa.pvalues["consistent"], abs=0.04)
    assert overfitting.confidence_set(returns) == sorted(kept.included) == [0, 1, 2, 3]


def test_identical_cells_leave_nothing_to_overfit():
    returns = noise()
    assert np.isnan(overfitting.overfitting_probability(returns[:, [0, 0, 0]]))
    repeated = overfitting.overfitting_probability(returns[:, [0, 1, 2, 2, 2, 2]])
    assert repeated == overfitting.overfitting_probability(returns[:, :3])


def test_clark_west_matches_its_regression_and_finds_what_diebold_mariano_misses():
    """A real signal, and as much noise again from estimating it, so the error equals zero's."""
    signal, estimation, shocks = np.random.default_rng(0).normal(size=(3, 5000, 1))
    actual, forecasts = 0.07 * signal + shocks, 0.07 * (signal + estimation)
    adjusted = actual**2 - (actual - forecasts) ** 2 + forecasts**2
    statistic, p_value = clark_west(forecasts, actual, 1)
    assert statistic == pytest.approx(sm.OLS(adjusted, np.ones(5000)).fit().tvalues[0])
    assert p_value == pytest.approx(stats.t.sf(statistic, 4999))
    (row,) = forecast_errors(forecasts[None], actual, 1)
    assert row["cw_p_value"] < 0.01 < 0.1 < row["dm_p_value"]
    assert clark_west(-forecasts, actual, 1)[1] == pytest.approx(1 - p_value)


def test_flat_and_identical_cells_break_nothing():
    returns = np.column_stack([noise(cells=1), noise(cells=1), np.zeros(640)])
    assert overfitting.confidence_set(returns) == [0, 1, 2]
    assert 0 < overfitting.spa_p_value(returns) <= 1
    assert overfitting.spa_p_value(returns[:, 2:]) == 1


def test_the_walk_forward_choice_uses_only_the_past():
    returns = noise(200)
    choices = overfitting.choose_walk_forward(returns, 50, 21)
    for first in range(50, 200, 21):
        past = returns[: first - 1]
        assert set(choices[first - 50 : first - 29]) == {
            np.argmax(past.mean(axis=0) / past.std(axis=0))
        }


@pytest.mark.parametrize("horizon", [1, 5])
def test_diebold_mariano_matches_a_newey_west_regression(horizon):
    first, second = noise(300, 2).T ** 2
    fitted = sm.OLS(first - second, np.ones(300)).fit(
        cov_type="HAC", cov_kwds={"maxlags": horizon - 1}
    )
    expected = fitted.tvalues[0] * np.sqrt((300 - horizon) * (301 - horizon)) / 300
    assert diebold_mariano(first, second, horizon) == pytest.approx(
        (expected, 2 * stats.t.sf(abs(expected), 299))
    )


def test_errors_count_only_days_on_which_every_model_has_a_forecast():
    forecasts = np.array([[[1.0], [1.0], [9.0]], [[0.0], [0.0], [np.nan]]])
    first, _ = forecast_errors(forecasts, np.array([[2.0], [4.0], [0.0]]), 1)
    assert (first["days"], first["mse"], first["mae"], first["mse_over_zero"]) == (2, 5, 2, 0.5)
