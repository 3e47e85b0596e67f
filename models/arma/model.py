"""ARMA(p,q) with a constant variance, of a fixed or an identified order."""

from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from models.arma.estimates import UnivariateFit, label, lag_names
from models.arma.identification import (
    LARGEST_CLASS,
    Identification,
    Method,
    identify_and_fit,
    residual_p_value,
)
from models.arma.series import Order, SeriesLike, as_table, as_vector, check_length, make_sample
from models.errors import ModelError
from models.forecaster import Fit, Floats, Forecaster


class ArmaFit(UnivariateFit):
    """An ARMA model of the `order` (p, q).

    Its `coefficients` are the process mean, the AR and MA terms, and the errors' variance.
    """

    # The AR and then the MA polynomial as partial autocorrelations, which the filter takes.
    partials: list[float]
    # False where the likelihood is highest with a root on the unit circle.
    stationary: bool
    invertible: bool
    # The p-value for no autocorrelation in the residuals.
    ljung_box: float
    # None for a fixed order.
    identification: Identification | None

    @property
    def intercept(self) -> float:
        mean, *ar = self.vector()[: 1 + self.order[0]]
        return float(mean * (1 - sum(ar)))

    def forecast_means(self, returns: Floats, days: int, steps: int) -> Floats:
        from models.arma.exact_estimation import forecast

        point, values = np.array([self.estimates[0].value, *self.partials]), as_vector(returns)
        ends = range(len(values) + 1 - days, len(values) + 1)
        return np.array([forecast(values[:end], *self.order, point, steps) for end in ends])

    def tables(self) -> dict[str, pd.DataFrame]:
        p, q = self.order
        checks = self.model_dump(include={"loglik", "stationary", "invertible", "ljung_box"})
        checks["cancelling_roots"] = self.cancelling_roots
        tables = {
            f"ARMA({p},{q}) of {self.series}": self.coefficient_table(),
            f"Checks of {self.series}": pd.DataFrame([checks]),
        }
        if self.identification:
            tables[f"Classes of {self.series}, ranked"] = self.identification.candidates
        return tables


class Arma(Forecaster[ArmaFit]):
    """ARMA by exact Gaussian maximum likelihood.

    `fit` returns the estimates, and `forecast` uses them:

        trader.Arma(order=(1, 1)).fit(returns["SPY"]).coefficients
    """

    kind: ClassVar[str] = "arma"
    fit_type: ClassVar[type[Fit]] = ArmaFit
    univariate: ClassVar[bool] = True

    order: Order | None = Field(default=None, description="Fit this [p, q] instead of choosing.")
    identification: Method = Field(
        default="confirmed", description="How an order is identified among the six classes."
    )
    seed: int = Field(default=0, ge=0, lt=2**63, description="Seeds the discriminants' training.")

    def check(self, series: list[str], window: int) -> None:
        check_length(window, 2 + sum(self.order or LARGEST_CLASS))

    def fit(self, returns: SeriesLike) -> ArmaFit:
        """Fit a Series, array, list or one-column table, oldest first."""
        return super().fit(as_table(returns))

    def fit_values(self, series: list[str], values: Floats) -> ArmaFit:
        from models.arma import exact_estimation as estimation

        sample = make_sample(series[0], values)
        if self.order:
            p, q = self.order
            orders = sorted({(max(p - 1, 0), q), (p, max(q - 1, 0)), (p, q)})
            identification, maximum = None, estimation.fit_orders(sample.rounded, orders)[-1]
        else:
            identification, maximum = identify_and_fit(sample, self.identification, self.seed)
            p, q = identification.order
        if not maximum.converged:
            raise ModelError(
                f"ARMA({p},{q}) did not converge on {sample.name}. Try a lower order, "
                "or difference a series that trends."
            )

        terms = np.append(estimation.mean_and_lag_terms(maximum.point, p, q), maximum.variance)
        variance_error = maximum.variance * np.sqrt(2 / len(sample.values))
        errors = np.append(estimation.errors_at(sample.rounded, maximum), variance_error)
        units = np.array([sample.scale, *[1.0] * (p + q), sample.scale**2])
        return ArmaFit(
            series=sample.name,
            rows=len(sample.values),
            order=(p, q),
            loglik=sample.in_own_units(maximum.loglik),
            estimates=label(["mean", *lag_names(p, q), "sigma2"], terms * units, errors * units),
            partials=maximum.point[1:].tolist(),
            stationary=maximum.stationary,
            invertible=maximum.invertible,
            ljung_box=residual_p_value(maximum),
            identification=identification,
        )

    def forecast_each(self, fit: ArmaFit, returns: Floats, days: int, steps: int) -> Floats:
        return fit.forecast_means(returns[:, 0], days, steps)[:, :, None]
