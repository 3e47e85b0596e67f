"""A fitted subset VAR, as plain data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from models.forecaster import Floats, Term
from models.lags import regressor_names
from models.linear import LinearFit
from models.subset.window import units

LIKELY = 0.5


class ScoredMask(NamedTuple):
    """A mask that the search found. Position `e * K + k` is regressor k in equation e."""

    score: float
    positions: tuple[int, ...]


class LikelyTerm(NamedTuple):
    """A term worth showing, with the coefficient that it has in the forecast."""

    equation: str
    term: str
    coefficient: float
    probability: float
    in_best_mask: bool


def criterion_weights(scores: Floats) -> Floats:
    """Weights proportional to exp(-score / 2), which sum to 1."""
    weights = np.exp((scores.min() - scores) / 2)
    return np.asarray(weights / weights.sum())


class SubsetFit(LinearFit):
    """The forecast's coefficients, the best masks, and the course of the search.

    `mask`, `coefficients` and `inclusion` are DataFrames with a row for each equation and a
    column for each regressor. `likely_terms()` is their short summary. `score` is the best mask's
    criterion, lower being better, and `best_models` lists the best distinct masks, best first.
    `exhaustive` says whether every mask was scored, so that the best is proven.
    """

    series: tuple[str, ...]
    responses: tuple[int, ...]  # the series that have an equation
    score: float  # of the best mask, on the scaled and weighted data
    # The forecast's coefficients. With `scales`, they are those of the series divided by these,
    # so that they can be rounded whatever the units.
    positions: tuple[int, ...]
    values: tuple[float, ...]
    scales: tuple[float, ...] = ()
    # Each likely enough term's position and probability, if the masks were sampled.
    probabilities: tuple[tuple[int, float], ...] | None = None
    # For each predictor that is a level: its place, and its own AR(1) constant and slope.
    levels: tuple[tuple[int, float, float], ...] = ()
    best_models: tuple[ScoredMask, ...]
    history: tuple[float, ...]  # the best score after each generation
    scored: int  # masks scored exactly
    exhaustive: bool

    def __repr__(self) -> str:
        best = len(self.best_models[0].positions)
        return (
            f"<SubsetFit of {', '.join(self.equations)} at {self.lags} lags: score "
            f"{self.score:.2f}, terms in the best mask: {best}>"
        )

    __str__ = __repr__

    @property
    def equations(self) -> list[str]:
        return [self.series[place] for place in self.responses]

    @property
    def regressors(self) -> list[str]:
        return regressor_names(self.series, self.lags)

    @property
    def mask(self) -> pd.DataFrame:
        """The terms of the mask with the lowest score."""
        return self.mask_of(self.best_models[0])

    @property
    def coefficients(self) -> pd.DataFrame:
        """The coefficients that the forecast uses, in the units of the returns."""
        return self._table(self.coefficient_matrix())

    @property
    def inclusion(self) -> pd.DataFrame:
        """The probability that each term belongs in the model.

        Without a search charge it is only the summed weight of the `best_models` that keep it.
        """
        return self._table(self.inclusion_matrix())

    @property
    def weights(self) -> Floats:
        """The criterion weight of each of `best_models`, among those alone."""
        return criterion_weights(np.array([model.score for model in self.best_models]))

    def mask_of(self, model: ScoredMask) -> pd.DataFrame:
        """The terms of one of `best_models`, laid out like `mask`."""
        kept = self._zeros()
        kept.put(model.positions, 1.0)
        return self._table(kept).astype(bool)

    def coefficient_matrix(self) -> Floats:
        """`coefficients` without the labels."""
        matrix = self._zeros()
        matrix.put(self.positions, self.values)
        if self.scales:
            matrix *= units(np.array(self.scales), list(self.responses), self.lags)
        return matrix

    def inclusion_matrix(self) -> Floats:
        """`inclusion` without the labels."""
        matrix = self._zeros()
        if self.probabilities is None:
            for model, weight in zip(self.best_models, self.weights, strict=True):
                matrix.ravel()[list(model.positions)] += weight
        else:
            listed = dict(self.probabilities)
            matrix.put(list(listed), list(listed.values()))
        return matrix.clip(max=1.0)

    def lag_weights(self) -> Floats:
        """Beyond the first step, a predictor follows its own AR(1) if it is a level, else is 0."""
        weights = np.zeros((len(self.series), 1 + len(self.series) * self.lags))
        weights[list(self.responses)] = self.coefficient_matrix()
        for place, constant, slope in self.levels:
            weights[place, [0, 1 + place]] = constant, slope
        return weights

    def terms(self) -> list[Term]:
        """Every coefficient that the forecast uses. In an average, most are tiny."""
        values = self.coefficient_matrix().take(self.positions).tolist()
        names = self._names(self.positions)
        return [Term(*name, value) for name, value in zip(names, values, strict=True)]

    def likely_terms(self) -> list[LikelyTerm]:
        """The best mask's terms and any other that is more likely than not, likeliest first."""
        best, inclusion = set(self.best_models[0].positions), self.inclusion_matrix().ravel()
        shown = sorted(best.union(np.flatnonzero(inclusion >= LIKELY).tolist()))
        shown.sort(key=lambda position: -inclusion[position])
        values = self.coefficient_matrix().ravel()
        return [
            LikelyTerm(*name, values[place].item(), inclusion[place].item(), place in best)
            for name, place in zip(self._names(shown), shown, strict=True)
        ]

    def overview(self) -> pd.DataFrame:
        return pd.DataFrame(self.likely_terms(), columns=LikelyTerm._fields)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"Likely terms": self.overview()}

    def cautions(self) -> list[str]:
        if self.probabilities is None:
            return [
                "These probabilities compare only the best few masks, and the search keeps the"
                " terms that look largest. So kept terms are weak evidence."
            ]
        if self.positions and not self.likely_terms():
            return [
                "No term is more likely than not. The forecast is an average over unlikely ones,"
                " so it is tiny and its sign means little."
            ]
        return []

    def _names(self, positions: Sequence[int]) -> list[tuple[str, str]]:
        equations, regressors = self.equations, self.regressors
        places = (divmod(position, len(regressors)) for position in positions)
        return [(equations[row], regressors[column]) for row, column in places]

    def _zeros(self) -> Floats:
        return np.zeros((len(self.responses), 1 + len(self.series) * self.lags))

    def _table(self, matrix: Floats) -> pd.DataFrame:
        return pd.DataFrame(matrix, index=self.equations, columns=self.regressors)
