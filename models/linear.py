"""What the fits of all linear VARs have in common."""

from abc import abstractmethod

import numpy as np
import pandas as pd

from models.forecaster import Fit, Floats, Returns, Term
from models.lags import latest_regressors, regressor_names


class LinearFit(Fit):
    """A fit whose forecasts are weighted sums of a constant and the lags of every series."""

    lags: int

    @property
    def rows_needed(self) -> int:
        return self.lags

    @abstractmethod
    def lag_weights(self) -> Floats:
        """The (series, regressors) matrix that gives the next row's forecast."""

    def contributions(
        self, returns: Returns, equation: str, days: int = 1, step: int = 1
    ) -> dict[str, Floats]:
        row = weights_ahead(self.lag_weights(), self.columns.index(equation), step)
        return weighted_lags(row, self.read(returns), self.columns, days)


class DenseFit(LinearFit):
    """A linear fit that stores its whole matrix, in the units of the returns."""

    estimates: list[list[float]]

    @property
    def coefficients(self) -> pd.DataFrame:
        """One row per equation: the constant, every series at lag 1, then at lag 2, and so on."""
        return self._labelled(self.lag_weights())

    def lag_weights(self) -> Floats:
        return np.array(self.estimates)

    def terms(self) -> list[Term]:
        names = regressor_names(self.series, self.lags)
        return [
            Term(equation, name, value)
            for equation, row in zip(self.series, self.estimates, strict=True)
            for name, value in zip(names, row, strict=True)
        ]

    def overview(self) -> pd.DataFrame:
        return super().overview().sort_values("coefficient", key=abs, ascending=False)

    def _labelled(self, matrix: Floats) -> pd.DataFrame:
        return pd.DataFrame(matrix, self.columns, regressor_names(self.series, self.lags))


def weights_ahead(weights: Floats, equation: int, step: int) -> Floats:
    """One equation's forecast of `step` rows ahead, as weights on the regressors known today."""
    width, count = weights.shape
    row: Floats = weights[equation]
    # Each further step replaces the newest lags by their forecasts, and ages the others.
    for _ in range(step - 1 if count > 1 else 0):
        aged = np.concatenate([row[:1], row[1 + width :], np.zeros(width)])
        row = aged + row[1 : 1 + width] @ weights
    return row


def weighted_lags(
    weights: Floats, returns: Floats, series: list[str], days: int
) -> dict[str, Floats]:
    """Each regressor times its weight, as of each of the last `days` rows; zero weights omitted."""
    lags, used = (len(weights) - 1) // len(series), np.flatnonzero(weights)
    names = regressor_names(series, lags)
    products = latest_regressors(returns, lags, days)[:, used] * weights[used]
    return {names[place]: column for place, column in zip(used.tolist(), products.T, strict=True)}
