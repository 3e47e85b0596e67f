import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import false_discovery_control
from statsmodels.tsa.api import VAR

from benchmarks.leads import PAIRS, simulate
from models.errors import ModelError
from models.lags import lag_matrix
from models.leads.granger import q_values
from models.leads.regression import precision_weights
from models.leads.responses import impulse_responses
from models.leads.system import fit_leads


def found(system):
    return {pair[:2] for pair, q in zip(system.pairs, system.q_values, strict=True) if q <= 0.05}


def test_estimates_and_wald_tests_equal_statsmodels_weighted_hc3():
    returns, _ = simulate(0, (1, 2), 500)
    regressors, responses = lag_matrix(returns.to_numpy(), 3)
    for pair in fit_leads(returns, 3).pairs:
        weights = precision_weights(returns[pair.follower].to_numpy())[3:]
        root = np.sqrt(weights)
        theirs = sm.OLS(responses[:, pair.follower] * root, regressors * root[:, None]).fit(
            cov_type="HC3"
        )
        lags = np.eye(regressors.shape[1])[1 + pair.leader :: 6]
        assert pair.test.joint_p_value == pytest.approx(theirs.f_test(lags).pvalue, rel=1e-7)
        assert pair.coefficient == pytest.approx(theirs.params[pair.test.column])
        assert pair.t_ratio == pytest.approx(theirs.tvalues[pair.test.column])


def test_responses_and_shares_equal_statsmodels_with_the_leader_ordered_last():
    returns = simulate(1, (1, 1, 2), 400)[0].to_numpy()
    fit = VAR(returns).fit(2)
    responses, shares = impulse_responses(fit.params.T, fit.sigma_u, 10)
    for leader in range(6):
        order = np.roll(np.arange(6), -leader - 1)
        theirs = VAR(returns[:, order]).fit(2)
        np.testing.assert_allclose(
            responses[:, order, leader], theirs.irf(10).orth_irfs[1:, :, -1], atol=1e-12
        )
        np.testing.assert_allclose(shares[order, leader], theirs.fevd(11).decomp[:, -1, -1])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_q_values_equal_scipys(p_values):
    assert q_values(np.array(p_values)) == pytest.approx(false_discovery_control(p_values))


def test_garch_noise_rarely_shows_a_lead():
    claims = [bool(found(fit_leads(simulate(seed, (), 500)[0], 2))) for seed in range(100)]
    assert np.mean(claims) <= 0.05


def test_planted_leads_are_found_at_their_lags_inside_their_bands():
    returns, real = simulate(3, (1, 1, 2, 3), 5000)
    system = fit_leads(returns, 5)
    planted = {pair for pair, is_real in zip(PAIRS, real, strict=True) if is_real}
    assert found(system) == planted
    leads = [pair for pair in system.pairs if pair[:2] in planted]
    assert sorted(pair.test.lag for pair in leads) == [1, 1, 2, 3]
    responses, _ = system.responses()
    for pair in leads:
        at = (pair.test.lag - 1, pair.follower, pair.leader)
        # The band's width is that which the t-ratio implies.
        implied = 2 * 1.96 * responses.estimate[at] / pair.t_ratio
        assert responses.upper[at] - responses.lower[at] == pytest.approx(implied, rel=0.3)


@pytest.mark.parametrize(("first", "last"), [(1200, None), (None, 900), (None, None)])
def test_a_lead_that_begins_or_ends_is_dated(first, last):
    values = np.random.default_rng(0).normal(size=(2400, 2))
    values[1:, 1][first:last] += 0.4 * values[:-1, 0][first:last]
    lead = next(pair for pair in fit_leads(pd.DataFrame(values), 1).pairs if pair.leader == 0)
    assert list(lead.span) == [end and pytest.approx(end, abs=80) for end in (first, last)]


@settings(max_examples=10)
@given(st.permutations(range(6)), st.lists(st.floats(1e-4, 1e4), min_size=6, max_size=6))
def test_order_and_units_change_no_p_value(order, units):
    returns, _ = simulate(5, (1,), 200)
    before = {pair[:2]: pair.test.p_value for pair in fit_leads(returns, 2).pairs}
    for pair in fit_leads((returns * units)[order], 2).pairs:
        assert pair.test.p_value == pytest.approx(
            before[order[pair.leader], order[pair.follower]], rel=1e-6
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda returns: returns[[0]], "needs two series"),
        (lambda returns: returns[:35], "needs 39"),
        (lambda returns: returns.assign(both=returns[0] + returns[1]), "combination of the others"),
        (lambda returns: pd.concat([returns] * 50, axis=1), "over the limit"),
    ],
)
def test_data_that_cannot_be_tested_is_refused(change, message):
    with pytest.raises(ModelError, match=message):
        fit_leads(change(simulate(0, (), 200)[0]), 2)
