"""The full VAR: every lag of every series in every equation, by least squares."""

from contextlib import suppress
from typing import ClassVar, Literal, TypeVar

import numpy as np
import pandas as pd
from pydantic import Field

from models.errors import ModelError
from models.forecaster import Fit, Floats, Forecaster
from models.lags import lag_matrix, var_forecasts
from models.linear import DenseFit

MAX_REGRESSORS = 2000
MAX_VARIANCE_INFLATION = 1e4


class VARFit(DenseFit):
    """A VAR fitted by least squares, at the `lags` that were set or chosen.

    Its tables have one row per equation, and are in the units of the returns.
    """

    # Coefficient (i, j) has the standard error residual_deviations[i] * error_factors[j].
    residual_deviations: list[float]
    error_factors: list[float]
    # The criterion at 0, 1, 2, ... lags; empty when the lag was fixed.
    lag_scores: list[float]

    @property
    def standard_errors(self) -> pd.DataFrame:
        """Least-squares standard errors, laid out as `coefficients`."""
        return self._labelled(np.outer(self.residual_deviations, self.error_factors))

    def error_inflation(self, length: int) -> float:
        rows = length - self.lags
        return rows / (rows - len(self.error_factors))

    def overview(self) -> pd.DataFrame:
        return self.tables()["Coefficients"].sort_values("t", key=abs, ascending=False)

    def tables(self) -> dict[str, pd.DataFrame]:
        table = pd.DataFrame(self.terms()).assign(
            standard_error=self.standard_errors.to_numpy().ravel()
        )
        tables = {"Coefficients": table.assign(t=table.coefficient / table.standard_error)}
        if self.lag_scores:
            scores = pd.DataFrame(enumerate(self.lag_scores), columns=["lags", "score"])
            tables["Lags, best first"] = scores.sort_values("score", ignore_index=True)
        return tables


DenseFitT = TypeVar("DenseFitT", bound=DenseFit)


class DenseVAR(Forecaster[DenseFitT]):
    """A VAR with an equation for every series, however it is estimated."""

    lags: int = Field(default=5, ge=1, le=100, description="Past days of each series to use.")

    @property
    def presample(self) -> int:
        return self.lags

    def check(self, series: list[str], window: int) -> None:
        regressors = 1 + len(series) * self.lags
        size = f"A VAR of {len(series)} series and {self.lags} lags"
        if regressors > MAX_REGRESSORS:
            raise ModelError(
                f"{size} has {regressors} regressors, and the limit is {MAX_REGRESSORS}. "
                "Use fewer lags or series."
            )
        if window < (needed := self._shortest_window(regressors, len(series))):
            raise ModelError(
                f"{size} needs a window of at least {needed} rows, not {window}. "
                "Use a longer window, or fewer lags or series."
            )

    def forecast_each(self, fit: DenseFitT, returns: Floats, days: int, steps: int) -> Floats:
        return var_forecasts(fit.lag_weights(), returns, days, steps)

    def _shortest_window(self, regressors: int, equations: int) -> int:
        return 10


class VAR(DenseVAR[VARFit]):
    """A VAR with a constant and no restrictions, by least squares.

    `fit` returns the estimates, and `forecast` uses them:

        trader.VAR(lags=5, lag_criterion="bic").fit(returns).coefficients
    """

    kind: ClassVar[str] = "var"
    fit_type: ClassVar[type[Fit]] = VARFit
    instant: ClassVar[bool] = True

    lag_criterion: Literal["fixed", "aic", "bic", "hqic"] = Field(
        default="fixed", description="Use exactly `lags`, or choose from 0 to `lags` by this."
    )

    def fit_values(self, series: list[str], values: Floats) -> VARFit:
        """A lag chosen below `lags` also fits the presample rows that it frees."""
        scores = [] if self.lag_criterion == "fixed" else self._lag_scores(values)
        lags = int(np.argmin(scores)) if scores else self.lags

        regressors, responses = lag_matrix(values, lags)
        estimates, error_factors = _least_squares(regressors, responses)
        residuals = responses - regressors @ estimates
        variances = np.vecdot(residuals.T, residuals.T) / (len(responses) - len(estimates))
        return VARFit(
            series=series,
            lags=lags,
            estimates=estimates.T.tolist(),
            residual_deviations=np.sqrt(variances).tolist(),
            error_factors=error_factors.tolist(),
            lag_scores=scores,
        )

    def _shortest_window(self, regressors: int, equations: int) -> int:
        # A criterion needs a residual covariance of full rank.
        return regressors + (1 if self.lag_criterion == "fixed" else equations)

    def _lag_scores(self, values: Floats) -> list[float]:
        """log det S + penalty x coefficients / n at each lag from 0, all on the same n rows."""
        regressors, responses = lag_matrix(values, self.lags)
        rows, width = responses.shape
        if np.linalg.matrix_rank(_unit_columns(responses - responses[0])[0]) < width:
            raise ModelError(
                "No lag can be chosen, as a series is constant or a combination of the others. "
                'Drop that series, or set lag_criterion = "fixed".'
            )
        penalties = {"aic": 2.0, "bic": np.log(rows), "hqic": 2 * np.log(np.log(rows))}
        # The models are nested, so one QR holds the residual cross-products of them all.
        triangle = np.asarray(np.linalg.qr(np.hstack((regressors, responses)), mode="r"))
        unexplained = triangle[:, -width:]
        scores = []
        for count in range(1, regressors.shape[1] + 1, width):
            covariance = unexplained[count:].T @ unexplained[count:] / rows
            penalty = penalties[self.lag_criterion] * count * width / rows
            scores.append(float(np.linalg.slogdet(covariance).logabsdet + penalty))
        return scores


def _unit_columns(matrix: Floats) -> tuple[Floats, Floats]:
    """Scale each column to length 1, so that rank does not depend on units; and the divisors."""
    lengths = np.linalg.norm(matrix, axis=0)
    lengths[lengths == 0] = 1.0
    return matrix / lengths, lengths


def _least_squares(regressors: Floats, responses: Floats) -> tuple[Floats, Floats]:
    """The (K, p) estimates, and their standard errors per unit of residual standard deviation.

    Collinear regressors share the weight.
    """
    products = regressors.T @ regressors
    with suppress(np.linalg.LinAlgError):
        # The normal equations are five times as quick as an SVD, and as good unless near singular.
        inverse = np.linalg.inv(products)
        inflation = inverse.diagonal() * products.diagonal()
        if inflation.min() > 0 and inflation.max() < MAX_VARIANCE_INFLATION:
            return inverse @ (regressors.T @ responses), np.sqrt(inverse.diagonal())
    scaled, lengths = _unit_columns(regressors)
    solver = np.linalg.pinv(scaled, rcond=1e-12) / lengths[:, None]
    return solver @ responses, np.linalg.norm(solver, axis=1)
