"""The compiled parts against slow, obvious twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, linalg, special, stats
from statsmodels.tsa.arima_process import arma_acovf

from models.arma import grid
from models.arma.conditional_likelihood import conditional_loglik, daily_logliks
from models.arma.densities import digamma
from models.arma.derivatives import differentiate, standard_errors
from models.arma.exact_likelihood import run_filter
from models.arma.polynomials import from_partials, multiply_partials

seeds, orders = st.integers(0, 9999), st.integers(0, 7)
# What follows the lag terms in a point: nothing, or GARCH with normal, t and skewed GED errors.
VARIANCES = ([], [0.1, 0.9, 0.2], [0.2, 0.8, 0.1, 6.0], [0.1, 0.95, 0.1, 0.8, 1.6])


def draw_case(seed, p, q, variance=()):
    generator = np.random.default_rng(seed)
    series = generator.normal(0.1, 1, generator.integers(30, 120))
    return series, np.array([0.05, *generator.uniform(-0.6, 0.6, p + q), *variance])


def plain_log_density(z, law):
    if not law:
        return stats.norm.logpdf(z)
    if len(law) == 1:
        return stats.t.logpdf(z, law[0], scale=np.sqrt(1 - 2 / law[0]))
    skew, shape = law

    def skewed(u):
        return stats.gennorm.pdf(np.where(u < 0, u * skew, u / skew), shape) * 2 / (skew + 1 / skew)

    points = np.linspace(-30, 30, 60_001)
    mean, square = (integrate.simpson(points**k * skewed(points), x=points) for k in (1, 2))
    deviation = np.sqrt(square - mean**2)
    return np.log(deviation * skewed(mean + deviation * z))


def plain_loglik(series, p, q, coefficients):
    mu, ar, ma, rest = np.split(coefficients, [1, 1 + p, 1 + p + q])
    errors = np.zeros(len(series))
    for day in range(max(p, q), len(series)):
        known = ar @ series[day - p : day][::-1] + ma @ errors[day - q : day][::-1]
        errors[day] = series[day] - mu[0] - known
    backcast = np.mean(errors**2)
    omega, alpha, beta, *law = rest if len(rest) else (backcast, 0, 0)
    variances = [omega + (alpha + beta) * backcast]
    for error in errors[:-1]:
        variances.append(omega + alpha * error**2 + beta * variances[-1])
    deviations = np.sqrt(variances)
    return np.sum(plain_log_density(errors / deviations, law) - np.log(deviations))


@given(seeds, orders, orders, st.sampled_from(VARIANCES))
def test_conditional_likelihood_equals_the_plain_recursion(seed, p, q, variance):
    series, point = draw_case(seed, p, q, variance)
    coefficients = grid.to_coefficients(point, p, q)
    ours = conditional_loglik(series, p, q, coefficients, np.empty(len(point)))
    assert ours == pytest.approx(plain_loglik(series, p, q, coefficients), rel=1e-8)


@given(seeds, orders, orders, st.sampled_from(VARIANCES))
def test_analytic_gradient_equals_differences(seed, p, q, variance):
    series, point = draw_case(seed, p, q, variance)
    gradient = np.empty(len(point))
    expected = differentiate(
        lambda moved: np.array([grid.loglik_at((series, p, q), moved, gradient)]),
        point,
        np.full(len(point), 1e-6),
    )
    grid.loglik_at((series, p, q), point, gradient)
    np.testing.assert_allclose(gradient, expected[:, 0], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("law", [[], [5.0], [0.7, 1.2], [1.5, 3.0]])
def test_each_density_has_mass_one_mean_zero_and_variance_one(law):
    z = np.linspace(-400, 400, 80_001)
    density = np.exp(daily_logliks(z, np.ones(len(z)), np.array(law)))
    moments = [integrate.trapezoid(z**power * density, z) for power in range(3)]
    np.testing.assert_allclose(moments, [1, 0, 1], atol=1e-4)


@given(seeds, orders, orders)
def test_exact_likelihood_and_forecasts_equal_the_dense_gaussians(seed, p, q):
    series, point = draw_case(seed, p, q)
    days, coefficients = len(series), grid.to_coefficients(point, p, q)
    polynomials = np.append(1, -coefficients[1 : 1 + p]), np.append(1, coefficients[1 + p :])
    joint = linalg.toeplitz(arma_acovf(*polynomials, nobs=days + 3))
    weights = np.linalg.solve(joint[:days, :days], series - point[0])
    variance = weights @ (series - point[0]) / days
    expected = stats.multivariate_normal.logpdf(
        series - point[0], cov=variance * joint[:days, :days]
    )
    forecasts = np.empty(3)
    # Without forecasts, the filter switches to the plain recursion.
    for wanted in (np.empty(0), forecasts):
        result = run_filter(series, p, q, point, np.empty(days), wanted)
        assert result == pytest.approx((expected, variance), rel=1e-7)
    np.testing.assert_allclose(forecasts, point[0] + joint[days:, :days] @ weights, atol=1e-7)


@given(st.lists(st.floats(-0.9, 0.9), max_size=5))
def test_partials_give_stationary_polynomials_and_multiply_as_polynomials_do(partials):
    def polynomial(values):
        coefficients = np.empty(len(values))
        from_partials(np.array(values, dtype=float), 1.0, coefficients)
        return np.append(1, -coefficients)

    assert (abs(np.roots(polynomial(partials))) < 1).all()
    product = np.empty(len(partials) + 2)
    multiply_partials(np.array(partials, dtype=float), np.array([0.3, -0.2]), product)
    expected = np.convolve(polynomial(partials), [1, -0.3, 0.2])
    np.testing.assert_allclose(polynomial(product), expected, atol=1e-9)


@given(st.floats(0.05, 100))
def test_digamma_matches_scipy(value):
    assert digamma(value) == pytest.approx(special.digamma(value), abs=1e-11)


def test_information_that_is_not_positive_definite_gives_no_standard_errors():
    information = np.array([[4.0, 3.0], [3.0, 1.0]])
    assert np.isnan(standard_errors(information, [True, True])).all()
    np.testing.assert_array_equal(standard_errors(information, [True, False]), [0.5, np.nan])
