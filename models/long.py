"""Always long: the baseline that needs no skill."""

from typing import ClassVar

import numpy as np

from models.forecaster import Fit, Floats, Forecaster, Term


class LongFit(Fit):
    typical_move: list[float]

    def terms(self) -> list[Term]:
        moves = zip(self.series, self.typical_move, strict=True)
        return [Term(name, "const", move) for name, move in moves]


class AlwaysLong(Forecaster[LongFit]):
    """Forecasts a rise of the window's mean absolute size. Only its sign has a meaning."""

    kind: ClassVar[str] = "long"
    fit_type: ClassVar[type[Fit]] = LongFit
    univariate: ClassVar[bool] = True
    instant: ClassVar[bool] = True

    def fit_values(self, series: list[str], values: Floats) -> LongFit:
        moves = np.abs(values).mean(axis=0).clip(min=np.finfo(float).eps)
        return LongFit(series=series, typical_move=moves.tolist())

    def forecast_each(self, fit: LongFit, returns: Floats, days: int, steps: int) -> Floats:
        return np.tile(fit.typical_move, (days, steps, 1))
