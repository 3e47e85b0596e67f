"""A fitted subset VAR, as plain data."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from models.forecaster import Fit, Floats, Term
from models.lags import regressor_names


class Candidate(NamedTuple):
    """A model that the search found. Position `e * K + k` is regressor k in equation e."""

    score: float
    positions: tuple[int, ...]


def criterion_weights(scores: Floats) -> Floats:
    """Weights proportional to exp(-score / 2), which sum to 1."""
    weights = np.exp((scores.min() - scores) / 2)
    return np.asarray(weights / weights.sum())


class SubsetFit(Fit):
    """The chosen model, its runners-up and the course of the search."""

    series: tuple[str, ...]
    responses: tuple[int, ...]  # the series that have an equation
    lags: int
    score: float  # of the best model, on the scaled data
    # The coefficients that forecast: the best model's or, with averaging, the weighted average.
    positions: tuple[int, ...]
    values: tuple[float, ...]
    best_models: tuple[Candidate, ...]  # distinct, best first
    history: tuple[float, ...]  # the best score after each generation
    scored: int  # masks scored exactly
    exhaustive: bool  # whether every mask was scored, so that the best is proven

    @property
    def equations(self) -> list[str]:
        return [self.series[place] for place in self.responses]

    @property
    def regressors(self) -> list[str]:
        return regressor_names(self.series, self.lags)

    @property
    def mask(self) -> pd.DataFrame:
        """The best model's terms: one row an equation, one column a regressor."""
        return self.mask_of(self.best_models[0])

    @property
    def coefficients(self) -> pd.DataFrame:
        """The coefficients that forecast, in the units of the returns; 0 for a dropped term."""
        return self._table(self.coefficient_matrix())

    @property
    def weights(self) -> Floats:
        """The criterion weight of each of `best_models`."""
        return criterion_weights(np.array([model.score for model in self.best_models]))

    @property
    def inclusion(self) -> pd.DataFrame:
        """For each term, the summed weight of those `best_models` that keep it."""
        total = self._zeros()
        for model, weight in zip(self.best_models, self.weights, strict=True):
            total.ravel()[list(model.positions)] += weight
        return self._table(total.clip(max=1.0))

    def mask_of(self, model: Candidate) -> pd.DataFrame:
        """The terms of one of `best_models`, laid out like `mask`."""
        kept = self._zeros()
        kept.put(model.positions, 1.0)
        return self._table(kept).astype(bool)

    def coefficient_matrix(self) -> Floats:
        """`coefficients` without the labels."""
        matrix = self._zeros()
        matrix.put(self.positions, self.values)
        return matrix

    def terms(self) -> list[Term]:
        equations, regressors = self.equations, self.regressors
        count = len(regressors)
        return [
            Term(equations[position // count], regressors[position % count], value)
            for position, value in zip(self.positions, self.values, strict=True)
        ]

    def _zeros(self) -> Floats:
        return np.zeros((len(self.responses), 1 + len(self.series) * self.lags))

    def _table(self, matrix: Floats) -> pd.DataFrame:
        return pd.DataFrame(matrix, index=self.equations, columns=self.regressors)
