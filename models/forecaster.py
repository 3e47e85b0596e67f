"""The protocol that every model follows.

A forecaster is its own settings, and a fit is plain data, so both round-trip through JSON.
Modules that define them import kernels and heavy libraries only when they first need them:
a run served from the cache pays for neither.
"""

from abc import abstractmethod
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Floats = NDArray[np.float64]


class Term(NamedTuple):
    """One estimated number of a fit, such as ("SPY", "QQQ(2)", 0.11)."""

    equation: str
    term: str
    coefficient: float


class Fit(BaseModel):
    """The result of fitting one window."""

    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="strings")

    @abstractmethod
    def terms(self) -> list[Term]:
        """The estimated numbers, in the units of the returns."""

    def tables(self) -> dict[str, pd.DataFrame]:
        """Titled tables worth printing."""
        return {"Coefficients": pd.DataFrame(self.terms(), columns=Term._fields)}


FitT = TypeVar("FitT", bound=Fit)


class Forecaster(BaseModel, Generic[FitT]):
    """A model family with its settings. Its fields are keys of a config's `[model]` table."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    kind: ClassVar[str]
    fit_type: ClassVar[type[Fit]]
    # Part of the cache key: raise it whenever the same inputs would give another fit.
    version: ClassVar[int] = 1
    # A univariate model is fitted once a target, on that column alone.
    univariate: ClassVar[bool] = False
    # A fit so quick that handing it to a thread would take longer.
    instant: ClassVar[bool] = False

    @property
    def presample(self) -> int:
        """Rows that a window needs on top of the rows fitted."""
        return 0

    def check(self, series: list[str], window: int) -> None:
        """Raise ModelError, at once, if no `window` rows of these series can be fitted."""

    @abstractmethod
    def fit(self, returns: pd.DataFrame) -> FitT:
        """Fit `window + presample` rows, oldest first, or raise ModelError.

        The result depends on the values, the column names and the settings, and on nothing else.
        Threads may call this at the same time.
        """

    @abstractmethod
    def forecast(self, fit: FitT, returns: Floats, steps: int = 1) -> Floats:
        """Forecast the `steps` rows after `returns`, as (steps, series); NaN for no equation.

        `returns` is (rows, series), from the first row given to `fit` up to the latest known.
        """

    def forecast_each(self, fit: FitT, returns: Floats, days: int, steps: int) -> Floats:
        """`forecast` as of each of the last `days` rows: (days, steps, series)."""
        ends = range(len(returns) + 1 - days, len(returns) + 1)
        return np.array([self.forecast(fit, returns[:end], steps) for end in ends])


AnyForecaster = Forecaster[Any]
