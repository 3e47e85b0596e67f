"""Two usual ways to shrink a VAR, as baselines: a Minnesota prior, and the lasso."""

import warnings
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from models.forecaster import Fit, Floats, Term
from models.lags import lag_matrix
from models.linear import DenseFit
from models.var import DenseVAR

SPARE_ROWS = 10
# The tightnesses that the marginal likelihood chooses from, about 10% apart.
TIGHTNESSES = np.geomspace(0.001, 10, 97)
# A series with a higher first autocorrelation is a level, and its prior is a random walk.
PERSISTENT = 0.8


class BayesianFit(DenseFit):
    """The posterior means, and the prior's `tightness`: near 0, the lags are all but ignored."""

    tightness: float

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | {"Prior": pd.DataFrame({"tightness": [self.tightness]})}


class BayesianVAR(DenseVAR[BayesianFit]):
    """A VAR under the conjugate Minnesota prior (Giannone, Lenza and Primiceri 2015).

    In equation i, the coefficient of series j at lag l has the prior standard deviation
    tightness * s_i / (l * s_j), where s is a series' AR(1) error size. The constant's is flat.

        trader.BayesianVAR(lags=2).fit(returns).tightness
    """

    kind: ClassVar[str] = "bvar"
    fit_type: ClassVar[type[Fit]] = BayesianFit
    instant: ClassVar[bool] = True

    tightness: float | None = Field(
        default=None,
        ge=1e-6,
        le=1e6,
        description="The prior's width. Default: the one of highest marginal likelihood.",
    )

    def fit_values(self, series: list[str], values: Floats) -> BayesianFit:
        regressors, responses = lag_matrix(values, self.lags)
        lagged, outcomes = _centred(regressors[:, 1:]), _centred(responses)
        width = len(series)
        persistence, scales = _autoregressions(lagged[:, :width], outcomes)
        prior_means = np.eye(lagged.shape[1], width) * (persistence > PERSISTENT)

        # In these units, the prior is the same for every coefficient, as in a ridge regression.
        spreads = 1 / np.outer(np.arange(1, self.lags + 1), scales).ravel()
        surprises = (outcomes - lagged @ prior_means) / scales
        left, singular, right = np.linalg.svd(lagged * spreads, full_matrices=False)
        projected = left.T @ surprises
        tightness = self.tightness or _likeliest_tightness(surprises, projected, singular)
        shrunk = right.T @ (projected * (singular / (singular**2 + tightness**-2))[:, None])
        slopes = prior_means + spreads[:, None] * shrunk * scales
        estimates = _with_constants(slopes, regressors, responses)
        return BayesianFit(series=series, lags=self.lags, estimates=estimates, tightness=tightness)


def _autoregressions(previous: Floats, current: Floats) -> tuple[Floats, Floats]:
    """Each centred series' AR(1) slope and error size; 1 for a size of zero."""
    squares = np.square(previous).sum(axis=0)
    slopes = (previous * current).sum(axis=0) / np.where(squares > 0, squares, 1)
    sizes = (current - slopes * previous).std(axis=0)
    return slopes, np.where(sizes > 0, sizes, 1.0)


def _likeliest_tightness(responses: Floats, projected: Floats, singular: Floats) -> float:
    """Under an inverse-Wishart prior with an identity scale and width + 2 degrees of freedom."""
    rows, width = responses.shape
    total = np.eye(width) + responses.T @ responses
    freedom = rows - 1 + width + 2

    def log_marginal_likelihood(tightness: float) -> float:
        signal = (tightness * singular) ** 2
        unexplained = total - (projected.T * (signal / (1 + signal))) @ projected
        log_size = np.linalg.slogdet(unexplained).logabsdet
        return float(-width * np.log1p(signal).sum() - freedom * log_size) / 2

    return float(max(TIGHTNESSES, key=log_marginal_likelihood))


class LassoFit(DenseFit):
    """The lasso's coefficients, most of which are zero."""

    def terms(self) -> list[Term]:
        return [term for term in super().terms() if term.coefficient]


class LassoVAR(DenseVAR[LassoFit]):
    """A VAR of scikit-learn's lassos on standardised lags, each with its penalty chosen by BIC.

    `fit` returns the estimates, and `forecast` uses them:

        trader.LassoVAR(lags=2).fit(returns).coefficients
    """

    kind: ClassVar[str] = "lasso-var"
    fit_type: ClassVar[type[Fit]] = LassoFit
    holds_gil: ClassVar[bool] = True

    def fit_values(self, series: list[str], values: Floats) -> LassoFit:
        regressors, responses = lag_matrix(values, self.lags)
        lagged = _centred(regressors[:, 1:])
        sizes = np.where(lagged.any(axis=0), lagged.std(axis=0), 1.0)
        slopes = np.array([_lasso(lagged / sizes, column) for column in _centred(responses).T])
        estimates = _with_constants((slopes / sizes).T, regressors, responses)
        return LassoFit(series=series, lags=self.lags, estimates=estimates)


def _lasso(regressors: Floats, response: Floats) -> Floats:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LassoLarsIC

    rows, count = regressors.shape
    if not response.any():
        return np.zeros(count)
    # scikit-learn takes the noise from the full regression, which needs rows to spare.
    noise = None if rows >= count + SPARE_ROWS else 1.0
    size = response.std()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # collinear lags
        lasso = LassoLarsIC("bic", noise_variance=noise).fit(regressors, response / size)
    slopes: Floats = lasso.coef_ * size
    return slopes


def _centred(columns: Floats) -> Floats:
    """Exactly zero for a column that never changes."""
    centred: Floats = (columns - columns.mean(axis=0)) * (np.ptp(columns, axis=0) > 0)
    return centred


def _with_constants(slopes: Floats, regressors: Floats, responses: Floats) -> list[list[float]]:
    """From (lags, equations), one row per equation, led by the constant that fits the means."""
    constants = responses.mean(axis=0) - regressors[:, 1:].mean(axis=0) @ slopes
    estimates: list[list[float]] = np.vstack([constants, slopes]).T.tolist()
    return estimates
