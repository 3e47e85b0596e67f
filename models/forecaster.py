"""The protocol that every model follows.

A forecaster is its own settings, and a fit is plain data, so both round-trip through JSON.
Modules that define them import kernels and heavy libraries only when they first need them:
a run served from the cache pays for neither.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from models.errors import ModelError
from models.inputs import read_returns, require_date_order, require_finite

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)

Floats = NDArray[np.float64]
Returns: TypeAlias = pd.DataFrame | pd.Series | ArrayLike


class Term(NamedTuple):
    """One estimated number of a fit, such as ("SPY", "QQQ(2)", 0.11)."""

    equation: str
    term: str
    coefficient: float


class Fit(BaseModel):
    """The result of fitting one window."""

    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="strings")

    series: Sequence[str]

    @property
    def columns(self) -> list[str]:
        """The series that a forecast reads, in order."""
        return list(self.series)

    @property
    def rows_needed(self) -> int:
        """The fewest rows of returns from which it can forecast."""
        return 0

    @abstractmethod
    def terms(self) -> list[Term]:
        """The estimated numbers, in the units of the returns."""

    def overview(self) -> pd.DataFrame:
        """The terms to show first, in order of interest, with a column `equation`."""
        return pd.DataFrame(self.terms(), columns=Term._fields)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Titled tables worth printing."""
        return {"Coefficients": pd.DataFrame(self.terms(), columns=Term._fields)}

    def cautions(self) -> list[str]:
        """Sentences on what might mislead a reader of this fit."""
        return []

    def error_inflation(self, length: int) -> float:
        """How far estimating from `length` rows, lags included, multiplies the errors' variance.

        It is about 1 for any model that shrinks or selects its terms.
        """
        return 1.0

    def contributions(
        self, returns: Returns, equation: str, days: int = 1, step: int = 1
    ) -> dict[str, Floats] | None:
        """What each term adds to one series' forecast, or None unless the fit is linear.

        A term has one value for each of the last `days` rows of `returns`. A day's values add up
        to its forecast of `step` rows ahead. No code of a user's is run.
        """
        return None

    def read(self, returns: Returns) -> Floats:
        """`returns` as (rows, columns). A DataFrame's columns are matched by name."""
        columns = self.columns
        if isinstance(returns, pd.DataFrame | pd.Series):
            require_date_order(returns)
        if isinstance(returns, pd.DataFrame) and not isinstance(returns.columns, pd.RangeIndex):
            returns = _named_columns(returns, columns)
        try:
            values = np.asarray(returns, dtype=float)
        except (TypeError, ValueError) as error:
            raise ModelError(f"A forecast needs returns that are numbers: {error}") from None
        if values.ndim == len(columns) == 1:
            values = values[:, None]
        if values.shape[1:] != (len(columns),) or len(values) < self.rows_needed:
            raise ModelError(
                f"A forecast needs at least {self.rows_needed} rows of {len(columns)} series; "
                f"got returns of shape {values.shape}."
            )
        return values


# The name of a series that was fitted without one.
UNNAMED = "series"


def _named_columns(table: pd.DataFrame, wanted: list[str]) -> pd.DataFrame:
    given = [str(name) for name in table.columns]
    if wanted == [UNNAMED] and len(given) == 1:
        return table
    for name in wanted:
        if given.count(name) != 1:
            raise ModelError(
                f"The model was fitted to {', '.join(wanted)}, but the returns have "
                f"{given.count(name) or 'no'} columns named {name}. Give each series once."
            )
    return table.iloc[:, [given.index(name) for name in wanted]]


FitT = TypeVar("FitT", bound=Fit)


class _RefusesBadSettings(ModelMetaclass):
    """Makes `VAR(lags=0)` a ModelError. An `__init__` would also intercept a config's checks."""

    model_fields: dict[str, Any]

    def __call__(cls, *arguments: Any, **settings: Any) -> Any:  # noqa: N805
        try:
            return super().__call__(*arguments, **settings)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            name, reason = next(iter(error["loc"]), None), error["msg"]
            if error["type"] == "extra_forbidden":
                reason = f"No such setting. Choose from {', '.join(cls.model_fields) or 'none'}"
            given = f"{name}={settings[name]!r}" if name in settings else "..."
            raise ModelError(f"{cls.__name__}({given}): {reason}.") from None


class Forecaster(BaseModel, Generic[FitT], metaclass=_RefusesBadSettings):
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
    # A fit that runs mostly in Python, so that only processes can run several at once.
    holds_gil: ClassVar[bool] = False

    @property
    def presample(self) -> int:
        """Rows that a window needs on top of the rows fitted."""
        return 0

    def check(self, series: list[str], window: int) -> None:
        """Raise ModelError, at once, if no `window` rows of these series can be fitted."""

    def aimed_at(self, targets: Sequence[str], steps: Sequence[int]) -> Self:
        """This model, told which series and steps will be traded, should that save it work."""
        return self

    def fit(self, returns: pd.DataFrame) -> FitT:
        """Fit a table of returns and return the fit, or raise ModelError.

        `returns` has one column per series and runs oldest first. Its first rows serve only as
        lags, so 255 rows at five lags make a window of 250.
        """
        series, values = read_returns(returns)
        self.check(series, len(values) - self.presample)
        return self.fit_values(series, values)

    def fit_scheduled(self, series: list[str], window: Floats, following: Floats) -> FitT:
        """One retraining of a walk-forward, which has called `check` once for them all.

        `following` holds the rows that this fit will forecast from. They never change a forecast,
        but a model that cannot be stored uses them to store its forecasts instead.
        """
        require_finite(window, series, range(len(window)))
        return self.fit_values(series, window)

    @abstractmethod
    def fit_values(self, series: list[str], values: Floats) -> FitT:
        """Fit finite (window + presample, series) values, of a shape that `check` accepts.

        The result depends on the arguments and the settings, and on nothing else. Threads may call
        this at the same time.
        """

    def forecast(self, fit: FitT, returns: Returns, steps: int = 1) -> Floats:
        """Forecast the `steps` rows after `returns`, as (steps, series); NaN for no equation.

        `returns` runs from the first row given to `fit` up to the latest known. A DataFrame's
        columns are matched by name. An array's, and the result's, are in the order of the fit.

            model.forecast(model.fit(returns), returns, steps=5)
        """
        if steps < 1:
            raise ModelError(f"A forecast needs at least 1 step, not {steps}.")
        ahead: Floats = self.forecast_each(fit, fit.read(returns), 1, steps)[0]
        return ahead

    @abstractmethod
    def forecast_each(self, fit: FitT, returns: Floats, days: int, steps: int) -> Floats:
        """`forecast` as of each of the last `days` rows: (days, steps, series)."""

    def tables(self, fit: FitT, window: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """The fit's tables, with any that need the window that it was fitted to."""
        return fit.tables()


AnyForecaster = Forecaster[Any]
