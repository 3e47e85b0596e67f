import numpy as np
import pandas as pd
import pytest
from arch.unitroot import ADF
from scipy import stats
from statsmodels.stats.diagnostic import het_arch
from statsmodels.tsa.adfvalues import mackinnonp

from models.diagnostics import autocorrelation, heteroskedasticity, mardia, unit_root
from models.errors import ModelError
from models.serial_dependence import dickey_fuller_p_value

TESTS = [mardia, autocorrelation, heteroskedasticity, unit_root]


def normal(rows, columns=2, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns)))


def test_mardia_equals_its_definition():
    values = np.exp(normal(80, 3) / 4).to_numpy() @ [[1, 2, 0], [0, 1, 5], [1, 0, 1]]
    centred = values - values.mean(axis=0)
    distances = centred @ np.linalg.inv(centred.T @ centred / 80) @ centred.T
    skewness = 80 * (distances**3).mean() / 6
    kurtosis = ((np.diag(distances) ** 2).mean() - 15) / np.sqrt(120 / 80)
    expected = [
        [skewness, stats.chi2.sf(skewness, 10)],
        [kurtosis, 2 * stats.norm.sf(abs(kurtosis))],
    ]
    np.testing.assert_allclose(mardia(pd.DataFrame(values)), expected)


def test_mardia_passes_normal_data_and_rejects_skewed_data():
    assert (mardia(normal(1000)).p_value > 0.05).all()
    assert (mardia(np.exp(normal(1000))).p_value < 1e-6).all()


def test_ljung_box_equals_its_definition_and_finds_a_moving_average():
    table = normal(300)
    table[1] += 0.6 * table[1].shift(fill_value=0)
    centred = (table[1] - table[1].mean()).to_numpy()
    lags = np.arange(1, 7)
    correlations = np.array([centred[k:] @ centred[:-k] for k in lags]) / (centred @ centred)
    result = autocorrelation(table)
    np.testing.assert_allclose(result.loc[1, "lag_1":], correlations)
    assert result.statistic[1] == pytest.approx(300 * 302 * (correlations**2 / (300 - lags)).sum())
    assert result.p_value[1] < 1e-6 < 0.05 < result.p_value[0]


def test_the_arch_test_equals_statsmodels_and_finds_clustered_variance():
    table = normal(600)
    table[1] *= np.repeat([1, 5, 1], 200)
    result = heteroskedasticity(table)
    peers = [het_arch(table[name], nlags=5, result_object=True) for name in table]
    np.testing.assert_allclose(result, [(peer.lm, peer.lmpval) for peer in peers])
    assert result.p_value[1] < 1e-4 < 0.05 < result.p_value[0]


def test_adf_equals_the_arch_library_and_tells_a_walk_from_its_steps():
    table = normal(400, seed=1)
    table[1] = table[1].cumsum()
    result = unit_root(table)
    np.testing.assert_allclose(result.statistic, [ADF(table[name]).stat for name in table])
    assert result.p_value[0] < 1e-6 < 0.05 < result.p_value[1]


@pytest.mark.parametrize("statistic", [-40, -5, -2.86, -1.62, -1.6, 0, 2.5, 40])
def test_adf_p_values_equal_statsmodels(statistic):
    assert dickey_fuller_p_value(statistic) == pytest.approx(mackinnonp(statistic), 1e-3)


@pytest.mark.parametrize("test", TESTS)
def test_ten_rows_are_enough_and_units_do_not_matter(test):
    assert test(normal(10)).notna().all(axis=None)
    np.testing.assert_allclose(test(normal(50) * [1e-9, 1e9]), test(normal(50)))


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("table", [normal(9), normal(50) * 0])
def test_too_few_rows_or_constant_series_give_nan(test, table):
    assert test(table).isna().all(axis=None)


def test_mardia_of_duplicated_series_is_nan():
    assert mardia(normal(50).assign(copy=lambda table: table[0])).isna().all(axis=None)


@pytest.mark.parametrize("test", TESTS)
def test_missing_values_are_refused_by_name(test):
    with pytest.raises(ModelError, match="gap is nan"):
        test(normal(50).assign(gap=np.nan))
