"""ARMA(p,q)-GARCH(1,1) by joint maximum likelihood, with the order chosen over a grid."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from models.arma.estimates import UnivariateFit, label, lag_names
from models.arma.series import (
    Order,
    Sample,
    SeriesLike,
    as_table,
    as_vector,
    check_length,
    make_sample,
    read_sample,
)
from models.errors import ModelError
from models.forecaster import Fit, Floats, Forecaster, Returns

if TYPE_CHECKING:
    from models.arma.garch_estimation import Maximum

OrderCriterion = Literal["aic", "bic", "greedy"]
ERROR_NAMES = {"normal": [], "student-t": ["shape"], "skewed-ged": ["skew", "shape"]}


class OrderFit(NamedTuple):
    """One order's fit."""

    p: int
    q: int
    loglik: float
    aic: float
    bic: float
    # What 1 grows to by trading the sign of the fitted mean, in sample.
    greedy: float
    # The mean of the day after the window.
    forecast: float
    converged: bool
    stationary: bool
    invertible: bool

    @property
    def eligible(self) -> bool:
        return self.converged and self.stationary and self.invertible

    def rank(self, criterion: OrderCriterion) -> tuple[bool, float, int, int]:
        """The lowest wins: eligible, then the best score, fewest parameters, fewest AR terms."""
        score = -self.greedy if criterion == "greedy" else getattr(self, criterion)
        return not self.eligible, score, self.p + self.q, self.p


class Evaluation(NamedTuple):
    """A model run over a series. `means` and `volatilities` have one value per day."""

    loglik: float
    greedy: float
    means: Floats
    volatilities: Floats


class ArmaGarchFit(UnivariateFit):
    """The chosen `order` as (p, q), its `coefficients` named as in fGarch, and all `candidates`."""

    ranking: list[OrderFit]

    @property
    def candidates(self) -> pd.DataFrame:
        """One row per order that was fitted, best first."""
        return pd.DataFrame(self.ranking)

    @property
    def intercept(self) -> float:
        return self.estimates[0].value

    def forecast_means(self, returns: Floats, days: int, steps: int) -> Floats:
        from models.arma.garch_estimation import forecast_means

        return forecast_means(
            _history(self, returns, days), *self.order, self.vector(), days, steps
        )

    def winner(self, criterion: OrderCriterion) -> OrderFit:
        """The candidate that this criterion chooses from the same grid."""
        return min(self.ranking, key=lambda candidate: candidate.rank(criterion))

    def tables(self) -> dict[str, pd.DataFrame]:
        p, q = self.order
        return {
            f"ARMA({p},{q})-GARCH(1,1) of {self.series}": self.coefficient_table(),
            f"Orders of {self.series}, best first": self.candidates,
        }


class ArmaGarch(Forecaster[ArmaGarchFit]):
    """An ARMA mean with a GARCH(1,1) variance.

    `fit` returns the estimates, and `forecast` uses them:

        trader.ArmaGarch(max_order=(2, 2)).fit(returns["SPY"]).candidates
    """

    kind: ClassVar[str] = "arma-garch"
    fit_type: ClassVar[type[Fit]] = ArmaGarchFit
    univariate: ClassVar[bool] = True

    order: Order | None = Field(default=None, description="Fit this [p, q] instead of choosing.")
    max_order: Order = Field(default=(5, 5), description="Choose among orders up to this [p, q].")
    order_criterion: OrderCriterion = Field(
        default="aic", description="What chooses the order; greedy is the in-sample return."
    )
    distribution: Literal["normal", "student-t", "skewed-ged"] = Field(
        default="normal", description="The distribution of the errors."
    )

    def check(self, series: list[str], window: int) -> None:
        check_length(window, len(self._names(*(self.order or self.max_order))))

    def fit(self, returns: SeriesLike) -> ArmaGarchFit:
        """Fit a Series, array, list or one-column table, oldest first."""
        return super().fit(as_table(returns))

    def fit_values(self, series: list[str], values: Floats) -> ArmaGarchFit:
        from models.arma import garch_estimation as estimation

        sample = make_sample(series[0], values)
        maxima = estimation.search_orders(sample, self.order or self.max_order, self.distribution)
        ranked = sorted(
            ((self._describe(sample, each), each) for each in maxima[-1 if self.order else 0 :]),
            key=lambda pair: pair[0].rank(self.order_criterion),
        )
        best, maximum = ranked[0]
        if not (best.converged if self.order else best.eligible):
            raise ModelError(
                f"No ARMA-GARCH fit of {sample.name} converged. Look for long runs of equal "
                "values, or try a lower order or another distribution."
            )
        units = estimation.units(sample, best.p, best.q, len(maximum.coefficients))
        errors = estimation.errors_at(sample, maximum, self.distribution) * units
        return ArmaGarchFit(
            series=sample.name,
            rows=len(sample.values),
            order=(best.p, best.q),
            loglik=best.loglik,
            estimates=label(self._names(best.p, best.q), maximum.coefficients * units, errors),
            ranking=[candidate for candidate, _ in ranked],
        )

    def forecast_each(self, fit: ArmaGarchFit, returns: Floats, days: int, steps: int) -> Floats:
        return fit.forecast_means(returns[:, 0], days, steps)[:, :, None]

    def forecast_volatility(self, fit: ArmaGarchFit, returns: Returns, steps: int = 1) -> Floats:
        """The root of each coming day's expected variance, with the arguments of `forecast`."""
        from models.arma.garch_estimation import fitted_variances

        coefficients = fit.vector()
        omega, alpha, beta = coefficients[1 + sum(fit.order) :][:3]
        history = _history(fit, fit.read(returns), 1)
        first = fitted_variances(history, *fit.order, coefficients, fit.rows)[-1]
        long_run = omega / (1 - alpha - beta)
        variances: Floats = long_run + (first - long_run) * (alpha + beta) ** np.arange(steps)
        return np.sqrt(variances)[:, None]

    def evaluate(self, returns: SeriesLike, coefficients: Mapping[str, float]) -> Evaluation:
        """Run the model at given coefficients, a fit's or fGarch's. Their names give the order."""
        from models.arma import garch_estimation as estimation

        given = dict(coefficients)
        p, q = (sum(bool(re.match(part, name)) for name in given) for part in (r"ar\d", r"ma\d"))
        names = self._names(p, q)
        if set(given) != set(names):
            raise ModelError(f"The coefficients must be named {names}, not {list(given)}.")
        sample = read_sample(returns, len(names))
        vector = np.array([given[name] for name in names], dtype=float)
        means = estimation.fitted_means(sample.values, p, q, vector)[:-1]
        variances = estimation.fitted_variances(sample.values, p, q, vector, len(means))[:-1]
        loglik = estimation.loglik(
            sample, p, q, vector / estimation.units(sample, p, q, len(names))
        )
        return Evaluation(loglik, self._greedy(sample.values, means, p, q), means, variances**0.5)

    def _names(self, p: int, q: int) -> list[str]:
        return ["mu", *lag_names(p, q), "omega", "alpha1", "beta1", *ERROR_NAMES[self.distribution]]

    def _describe(self, sample: Sample, maximum: "Maximum") -> OrderFit:
        from models.arma import garch_estimation as estimation

        p, q, coefficients = maximum[:3]
        loglik, size = estimation.loglik(sample, p, q, coefficients), len(coefficients)
        means = estimation.fitted_means(sample.scaled, p, q, coefficients)
        return OrderFit(
            p,
            q,
            loglik,
            aic=2 * size - 2 * loglik,
            bic=float(np.log(len(sample.values))) * size - 2 * loglik,
            greedy=self._greedy(sample.values, means[:-1], p, q),
            forecast=float(means[-1]) * sample.scale,
            converged=maximum.converged,
            stationary=maximum.stationary,
            invertible=maximum.invertible,
        )

    def _greedy(self, returns: Floats, means: Floats, p: int, q: int) -> float:
        """Compound the returns, short where the mean is negative and long elsewhere.

        The largest order fits its first days exactly, so no order is paid for those days.
        """
        largest, unit = np.abs(returns).max(), 1.0
        while largest >= unit:  # A loss of 1 cannot compound: these are percent, or basis points.
            unit *= 100
        gains = np.where(means < 0, -returns, returns)[max(p, q, *self.max_order) :]
        return float(np.prod(1 + gains / unit))


def _history(fit: ArmaGarchFit, returns: Floats, days: int) -> Floats:
    """The returns to forecast from. Lags before the first day, if any, are the process mean."""
    values, missing = as_vector(returns), max(1, *fit.order) + days - 1 - len(returns)
    if missing <= 0:
        return values
    intercept, *ar = fit.vector()[: 1 + fit.order[0]]
    return np.append(np.full(missing, intercept / (1 - sum(ar))), values)
