"""What the fits of ARMA and of ARMA-GARCH have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from models.forecaster import Fit, Floats, Returns, Term
from models.linear import weighted_lags, weights_ahead

# An AR and an MA root nearly cancel if closer than this, divided by the root of the length.
CANCELLING_GAP = 4.0


class Estimate(NamedTuple):
    name: str
    value: float
    # None for an estimate on a bound, or where the likelihood does not curve downwards.
    standard_error: float | None


class UnivariateFit(Fit):
    """A fit of one series, in that series' units."""

    series: str
    rows: int
    order: tuple[int, int]
    loglik: float
    estimates: list[Estimate]

    @property
    def columns(self) -> list[str]:
        return [self.series]

    @property
    def coefficients(self) -> pd.Series:
        """The estimates, by name."""
        return pd.Series({name: value for name, value, _ in self.estimates})

    @property
    def standard_errors(self) -> pd.Series:
        """Asymptotic standard errors; NaN where there is none."""
        return pd.Series({name: error for name, _, error in self.estimates}, dtype=float)

    @property
    def cancelling_roots(self) -> bool:
        """Whether an AR and an MA root are so close that a lower order describes the same series.

        Their coefficients are then all but arbitrary, whatever their standard errors say.
        """
        p, q = self.order
        lag_terms = self.vector()[1:]
        ar_roots, ma_roots = np.roots([1, *-lag_terms[:p]]), np.roots([1, *lag_terms[p : p + q]])
        gap = np.abs(ar_roots[:, None] - ma_roots).min(initial=np.inf)
        return bool(gap < CANCELLING_GAP / np.sqrt(self.rows))

    @property
    @abstractmethod
    def intercept(self) -> float:
        """The constant of the mean's equation."""

    @abstractmethod
    def forecast_means(self, returns: Floats, days: int, steps: int) -> Floats:
        """From each of the last `days` values of a flat series, the next `steps`: (days, steps)."""

    def vector(self) -> Floats:
        return np.array([estimate.value for estimate in self.estimates])

    def terms(self) -> list[Term]:
        return [Term(self.series, name, value) for name, value, _ in self.estimates]

    def overview(self) -> pd.DataFrame:
        table = self.coefficient_table()
        table.insert(0, "equation", self.series)
        return table

    def cautions(self) -> list[str]:
        if not self.cancelling_roots:
            return []
        return [
            f"An AR and an MA root of {self.series} nearly cancel, as they often do on pure noise. "
            "Large AR and MA coefficients are then no evidence, so their t-ratios are left out."
        ]

    def contributions(
        self, returns: Returns, equation: str, days: int = 1, step: int = 1
    ) -> dict[str, Floats]:
        """The constant, each known return, and what the past errors add through the MA terms."""
        (p, q), values = self.order, self.read(returns)
        weights = np.array([[self.intercept, *self.vector()[1 : 1 + p]]])
        parts = weighted_lags(weights_ahead(weights, 0, step), values, self.columns, days)
        if q:
            forecasts = self.forecast_means(values[:, 0], days, step)[:, -1]
            parts["past errors"] = forecasts - sum(parts.values())
        return parts

    def coefficient_table(self) -> pd.DataFrame:
        table = pd.DataFrame(
            {"coefficient": self.coefficients, "standard_error": self.standard_errors}
        )
        ratios = table.coefficient / table.standard_error
        if self.cancelling_roots:
            ratios[lag_names(*self.order)] = np.nan
        return table.assign(t=ratios).reset_index(names="term")


def lag_names(p: int, q: int) -> list[str]:
    return [f"ar{lag + 1}" for lag in range(p)] + [f"ma{lag + 1}" for lag in range(q)]


def label(names: Sequence[str], values: Floats, errors: Floats) -> list[Estimate]:
    return [
        Estimate(name, float(value), float(error) if np.isfinite(error) else None)
        for name, value, error in zip(names, values, errors, strict=True)
    ]
