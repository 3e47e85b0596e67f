"""The subset VAR: its settings, and the steps from a window to a fit and a forecast."""

import math
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from models.errors import ModelError
from models.forecaster import Fit, Floats, Forecaster
from models.inputs import read_returns
from models.lags import var_forecasts
from models.subset.criteria import BiasTerm, Criterion, CriterionName
from models.subset.fit import ScoredMask, SubsetFit, criterion_weights
from models.subset.prior import search_charges
from models.subset.space import Mask, Space, find_responses, make_space
from models.subset.weighting import volatility_weights
from models.subset.window import Window, read_window

if TYPE_CHECKING:
    from models.subset.scorer import Scorer
    from models.subset.search_state import Found

MAX_SERIES = 100
MAX_REGRESSORS = 1000
# Equations times regressors. Without the full search charge, the masks are many times larger.
MAX_TERMS, MAX_UNCHARGED_TERMS = 60_000, 5000
MAX_BOOTSTRAPPED_TERMS = 1000


class SubsetVAR(Forecaster[SubsetFit]):
    """A vector autoregression (VAR) that keeps only the terms that the data support.

    A genetic algorithm finds the mask of terms with the lowest information criterion, and the
    forecast averages the masks around it. With `search_charge=0, weighting="none", average=False`
    it is the plain method of Howe and Bozdogan (2010).

        fit = trader.SubsetVAR(lags=5).fit(returns)
        fit.likely_terms(), fit.coefficients, fit.inclusion
    """

    kind: ClassVar[str] = "subset-var"
    fit_type: ClassVar[type[Fit]] = SubsetFit
    version: ClassVar[int] = 4

    lags: int = Field(5, ge=1, le=100, description="Past days of each series that may be used.")
    criterion: CriterionName = Field(
        "icomp-misp-peu", description="The score to minimise. aic and icomp keep more terms."
    )
    seed: int = Field(0, ge=0, lt=2**63, description="The seed of the search.")
    effort: float = Field(
        1.0, ge=0.01, le=1000, description="Scales the search: more is slower and more certain."
    )
    search: Literal["memetic", "paper"] = Field(
        "memetic", description='"paper" is the plain genetic algorithm, for replication only.'
    )
    bias_term: BiasTerm = Field(
        "stacked", description='"printed" is the paper\'s, with its pole; for replication only.'
    )
    standardize: bool = Field(
        True, description="Score each series in its own standard deviations, whatever its units."
    )
    symmetric: bool = Field(False, description="Keep a regressor in every equation or in none.")
    forced: tuple[str, ...] = Field(
        (), description='Terms always kept, such as ["SPY:QQQ(1)", "*:const"].'
    )
    forbidden: tuple[str, ...] = Field((), description='Terms never kept, such as ["*:GLD(*)"].')
    predictors: tuple[str, ...] = Field(
        (), description="Series that help to forecast the others but get no equation."
    )
    keep: int = Field(10, ge=1, le=1000, description="How many of the best models a fit records.")
    average: bool = Field(
        True, description="Forecast from a criterion-weighted average of masks, not the best one."
    )
    search_charge: float = Field(
        1.0,
        ge=0,
        le=100,
        description="Scales the penalty for testing so many terms; 0 is none.",
    )
    weighting: Literal["volatility", "none"] = Field(
        "volatility", description='"volatility" gives turbulent days less weight in the fit.'
    )

    @property
    def presample(self) -> int:
        return self.lags

    def check(self, series: list[str], window: int) -> None:
        equations = len(find_responses(series, self.predictors))
        regressors = 1 + len(series) * self.lags
        terms = equations * regressors
        most_terms = MAX_TERMS if self.search_charge >= 1 else MAX_UNCHARGED_TERMS
        if len(series) > MAX_SERIES or regressors > MAX_REGRESSORS or terms > most_terms:
            charged = f" ({MAX_TERMS:,} with search_charge = 1)" if most_terms < MAX_TERMS else ""
            raise ModelError(
                f"{len(series)} series with {self.lags} lags give {regressors:,} regressors and "
                f"{terms:,} possible terms. The limits are {MAX_SERIES} series, "
                f"{MAX_REGRESSORS:,} regressors and {most_terms:,} terms{charged}. Use fewer "
                "series or lags, or list the series that need no forecast in model.predictors."
            )
        space, needed = self._space(series), max(window, 2)
        while not self._allows_smallest_model(space, needed):
            needed += 1
        if needed > window:
            forced = " and the forced terms" if self.forced else ""
            raise ModelError(
                f"A window of {max(window, 0)} rows is too short for {equations} equations{forced} "
                f"under {self.criterion}. Give at least {needed} rows, plus {self.lags} for the "
                "lags, or use fewer series."
            )

    def fit_values(self, series: list[str], values: Floats) -> SubsetFit:
        from models.subset.memetic import memetic_search
        from models.subset.paper_search import paper_search

        window, space, scorer = self._prepare(series, values)
        search = memetic_search if self.search == "memetic" else paper_search
        if self.search == "memetic" and self.bias_term == "stacked":
            # On short windows even noise is fitted right up to the criterion's limit.
            limit = max(math.ceil(scorer.regressor_limit / 2), int(space.forced.any(axis=0).sum()))
            scorer = scorer._replace(regressor_limit=limit)
        found = search(scorer, space, self.seed, self.effort, self.keep)
        if not len(found.scores):
            raise ModelError(
                "The search found no model that the criterion allows. Forced terms may be "
                'collinear, or the window too short for search = "paper".'
            )
        return SubsetFit(
            series=tuple(series),
            responses=tuple(space.responses),
            lags=self.lags,
            score=found.scores[0],
            **self._estimates(window, space, scorer, found),
            levels=tuple((place, *level) for place, level in window.levels.items()),
            best_models=tuple(
                ScoredMask(score, mask.ravel().nonzero()[0].tolist())
                for score, mask in zip(found.scores.tolist(), found.masks, strict=True)
            ),
            history=found.history.round(3).tolist(),
            scored=found.scored,
            exhaustive=found.exhaustive,
        )

    def forecast_each(self, fit: SubsetFit, returns: Floats, days: int, steps: int) -> Floats:
        forecasts = var_forecasts(fit.lag_weights(), returns, days, steps)
        if len(fit.responses) < len(fit.series):
            forecasts[..., np.delete(np.arange(len(fit.series)), fit.responses)] = np.nan
        return forecasts

    def tables(self, fit: SubsetFit, window: pd.DataFrame) -> dict[str, pd.DataFrame]:
        from models.subset.analysis import DRAWS, analyse

        draws = DRAWS if fit.mask.size <= MAX_BOOTSTRAPPED_TERMS else 0
        return fit.tables() | analyse(self, fit, window, draws=draws).tables()

    def score_masks(self, returns: pd.DataFrame, masks: ArrayLike) -> Floats:
        """Return the score of each of `masks` on `returns`, or inf where one is infeasible.

        `masks` is a boolean array of shape (count, equations, regressors), each like `fit.mask`.
        Masks are scored as given: `forced`, `forbidden` and `symmetric` bind only the search.
        """
        from models.subset.scorer import score_masks

        _, space, scorer = self.prepare(returns)
        given = np.asarray(masks)
        if given.shape[1:] != space.free.shape:
            equations, regressors = space.free.shape
            raise ModelError(
                f"Masks must have shape (count, {equations}, {regressors}): one row per equation, "
                f"one column per regressor. Got {given.shape}."
            )
        if given.dtype != bool and not np.isin(given, (0, 1)).all():
            raise ModelError("Masks must hold only True and False, or 1 and 0.")
        return score_masks(scorer, given)

    def prepare(self, returns: pd.DataFrame) -> tuple[Window, Space, "Scorer"]:
        """Check a window, and pose its regression, its choice of masks and its criterion."""
        series, values = read_returns(returns)
        self.check(series, len(values) - self.lags)
        return self._prepare(series, values)

    def _prepare(self, series: list[str], values: Floats) -> tuple[Window, Space, "Scorer"]:
        from models.subset.scorer import make_scorer

        rows, space = len(values) - self.lags, self._space(series)
        window = read_window(values, series, self.lags, space.responses, self.standardize)
        space = space.without(window.unusable)
        if self.search_charge and window.levels:
            window = window.with_centred_levels()
        if self.weighting == "volatility":
            weights = volatility_weights(window.values[:, space.responses], self.lags)
            window = window._replace(weights=weights)
        criterion = self.criterion_for(rows, len(space.responses))
        charges = search_charges(space, rows, self.search_charge)
        return window, space, make_scorer(window.cross_products(), criterion, charges)

    def criterion_for(self, rows: int, equations: int) -> Criterion:
        return Criterion(self.criterion, self.bias_term, rows, equations)

    def _estimates(
        self, window: Window, space: Space, scorer: "Scorer", found: "Found"
    ) -> dict[str, Any]:
        """The fields of a fit that hold its coefficients and its probabilities."""
        from models.subset.averaging import average_masks
        from models.subset.scorer import fit_mask

        fields: dict[str, Any] = {}
        average = None
        # Without the charge, the weight is spread over far too many large masks to sample.
        if self.search_charge and not self.symmetric:
            average = average_masks(scorer, space, found.masks[0], self.seed, self.effort)
        if average:
            fields["probabilities"] = average.probabilities
            if self.average:
                scaled = window.uncentred(average.coefficients)
                return fields | _sparse(scaled, scaled != 0) | {"scales": window.scales.tolist()}
        voters = found.masks if self.average else found.masks[:1]
        weights = criterion_weights(found.scores[: len(voters)])
        fits = zip(weights, voters, strict=True)
        scaled = np.sum([weight * fit_mask(scorer, mask)[1] for weight, mask in fits], axis=0)
        coefficients = window.system(scaled)[space.responses]
        return fields | _sparse(coefficients, voters.any(axis=0) | (coefficients != 0))

    def _space(self, series: list[str]) -> Space:
        responses = find_responses(series, self.predictors)
        return make_space(series, responses, self.lags, self.forced, self.forbidden, self.symmetric)

    def _allows_smallest_model(self, space: Space, rows: int) -> bool:
        criterion = self.criterion_for(rows, len(space.responses))
        if space.forced.any(axis=0).sum() > criterion.regressor_limit:
            return False
        charge = criterion.bias_charges(int(space.forced.sum()))[-1]
        return self.bias_term == "printed" or math.isfinite(charge)


def _sparse(coefficients: Floats, kept: Mask) -> dict[str, Any]:
    return {"positions": np.flatnonzero(kept).tolist(), "values": coefficients[kept].tolist()}
