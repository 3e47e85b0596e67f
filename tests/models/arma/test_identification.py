import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.special import softmax
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from statsmodels.tsa.stattools import acf, adfuller, pacf

from benchmarks.identification import simulate
from models.arma import discriminant
from models.arma.discriminant import CLASSES, Discriminant, to_features, trained_discriminant
from models.arma.identification import identify_arma
from models.errors import ModelError
from models.serial_dependence import autocorrelations, dickey_fuller
from tests.shared import SHARED, needs_shared

NOISE = np.random.default_rng(0).standard_normal(500)


def test_features_match_statsmodels():
    series = lfilter([1, 0.5], [1, -0.6], NOISE)
    expected = [*acf(series, nlags=4)[1:], *pacf(series, 5, method="ldb")[2:]]
    np.testing.assert_allclose(to_features(autocorrelations(series, 5)), expected)


def test_discriminants_match_scikit_learn():
    generator = np.random.default_rng(1)
    features = generator.normal(size=(6, 400, 8)) * generator.uniform(0.7, 1.4, (6, 1, 8))
    peer = QuadraticDiscriminantAnalysis().fit(features.reshape(-1, 8), np.repeat(range(6), 400))
    ours = softmax(Discriminant.train(features).scores(features[0, 0]))
    # Some versions divide the covariances by 399.
    np.testing.assert_allclose(ours, peer.predict_proba(features[0, :1])[0], rtol=0.02)


@needs_shared
def test_reference_posteriors_and_bic_are_reproduced():
    case = json.loads((SHARED / "reference/qda_case.json").read_text())
    features, labels = np.array(case["train_features"]), np.array(case["train_labels"])
    trained = Discriminant.train(np.array([features[labels == label] for label in range(6)]))
    gaps = []
    for series, posterior, bic in zip(
        case["test_series"], case["posterior"], case["bic"], strict=True
    ):
        scores = trained.scores(to_features(autocorrelations(np.array(series), 5)))
        np.testing.assert_allclose(softmax(scores), posterior, atol=1e-9)
        gaps += list(
            identify_arma(series).candidates.set_index(["p", "q"]).bic[list(CLASSES)] - bic
        )
    # A few likelihoods have several maxima, of which either search may find the higher.
    assert np.mean(np.abs(gaps) < 0.01) > 0.8
    assert np.mean(np.array(gaps) > 0.01) < 0.05


def test_simulated_correlations_equal_those_of_the_plainly_filtered_errors():
    generator = np.random.default_rng(2)
    ar, ma = (discriminant.draw_coefficients(2, 5, generator) for _ in range(2))
    offsets = generator.integers(400, size=discriminant.BURN_IN + 60)
    ours = discriminant.simulate_acf(ar, ma, NOISE, offsets)
    for series in range(5):
        path = lfilter([1, *ma[:, series]], [1, *-ar[:, series]], NOISE[offsets + series])
        np.testing.assert_allclose(ours[:, series], acf(path[-60:], nlags=5)[1:])


def test_drawn_coefficients_fill_the_stationary_triangle_evenly():
    first, second = discriminant.draw_coefficients(2, 20_000, np.random.default_rng(3))
    assert ((abs(first) < 1 - second) & (second > -1)).all()
    assert [first.mean(), second.mean(), first.var()] == pytest.approx([0, -1 / 3, 2 / 3], abs=0.02)


def test_training_depends_on_the_length_and_the_seed_alone():
    first = trained_discriminant(100, 0)
    trained_discriminant.cache_clear()
    assert (trained_discriminant(100, 0).covariances == first.covariances).all()
    assert (trained_discriminant(100, 1).means != first.means).all()
    # An MA(1) has no autocorrelation at lag 4, so what is seen there shrinks with the length.
    spreads = [trained_discriminant(length, 0).covariances[2, 3, 3] for length in (100, 1000)]
    assert spreads[0] / spreads[1] == pytest.approx(10, rel=0.3)


def test_fits_raise_the_discriminants_accuracy_and_probabilities_are_calibrated():
    cases = [(order, identify_arma(series)) for order, series in simulate("uniform", 200, 360)]
    confirmed = np.mean([result.order == order for order, result in cases])
    alone = np.mean(
        [max(result.ranking, key=lambda c: c.discriminant)[:2] == order for order, result in cases]
    )
    assert 0.55 < alone < confirmed - 0.05
    assert np.mean([r.chosen.probability for _, r in cases]) == pytest.approx(confirmed, abs=0.06)


def test_iteration_takes_the_first_class_down_the_ranking_whose_residuals_pass():
    moved = 0
    for _, series in simulate("separated", 200, 48):
        result = identify_arma(series, "iteration")
        table = result.candidates
        assert table.discriminant.is_monotonic_decreasing
        first_passing = table.iloc[(table.ljung_box > 0.05).argmax()]
        assert result.order == (first_passing.p, first_passing.q)
        moved += result.order != identify_arma(series, "discriminant").order
    assert moved


@pytest.mark.filterwarnings("ignore:adfuller")
@given(st.floats(-0.5, 1), st.floats(-0.8, 0.8), st.integers(100, 500))
def test_dickey_fuller_matches_statsmodels(ar, ma, length):
    series = lfilter([1, ma], [1, -ar], NOISE[:length])
    statistic, _, _, _, critical, _ = adfuller(series, autolag="BIC")
    assert dickey_fuller(series, "bic") == pytest.approx((statistic, critical["5%"]))


@pytest.mark.parametrize(
    ("series", "needs_differencing", "white_noise"),
    [
        (NOISE, False, True),
        (lfilter([1], [1, -0.8], NOISE), False, False),
        (NOISE.cumsum(), True, False),
        (NOISE + np.arange(500) / 10, True, False),
        (np.arange(500.0), True, False),
    ],
)
def test_unit_roots_trends_and_white_noise_are_pointed_out(series, needs_differencing, white_noise):
    result = identify_arma(series)
    assert (result.needs_differencing, result.white_noise) == (needs_differencing, white_noise)
    assert result.candidates.probability.sum() == pytest.approx(1)


@needs_shared
@pytest.mark.parametrize(
    ("name", "differences", "order"),
    [("A", 0, (1, 1)), ("A", 1, (0, 1)), ("C", 1, (1, 0)), ("D", 0, (1, 0)), ("E", 0, (2, 0))],
)
def test_box_and_jenkins_series_get_their_usual_models(name, differences, order):
    values = pd.read_csv(SHARED / f"data/textbook/boxjenkins_{name}.csv").value
    assert identify_arma(np.diff(values, differences)).order == order


def test_unknown_method_negative_seed_and_short_series_are_refused():
    with pytest.raises(ModelError, match="must be one of"):
        identify_arma(NOISE, "bic")
    with pytest.raises(ModelError, match="0 or more"):
        identify_arma(NOISE, seed=-1)
    with pytest.raises(ModelError, match="at least 30 values"):
        identify_arma(NOISE[:29])


@needs_shared
@pytest.mark.parametrize("day", ["1961-12-01", "2002-09-16", "2023-07-03"])
def test_a_search_that_starts_at_the_maximum_has_converged(day):
    closes = pd.read_csv(SHARED / "data/indices/GSPC.csv", index_col="Date")["Close"]
    assert identify_arma(closes.pct_change().loc[:day][-250:]).candidates["converged"].all()
