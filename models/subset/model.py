"""The subset VAR: its settings, and the steps from a window to a fit and a forecast."""

import math
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from models.errors import ModelError
from models.forecaster import Fit, Floats, Forecaster
from models.lags import var_forecasts
from models.subset.criteria import BiasTerm, Criterion, CriterionName
from models.subset.fit import Candidate, SubsetFit, criterion_weights
from models.subset.space import Space, find_responses, make_space
from models.subset.window import Window, read_window, series_names

if TYPE_CHECKING:
    from models.subset.scorer import Scorer

MAX_SERIES = 100
MAX_REGRESSORS = 1000
MAX_TERMS = 5000  # equations times regressors


class SubsetVAR(Forecaster[SubsetFit]):
    """A VAR that keeps only the coefficients that an information criterion finds worthwhile."""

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
        False, description="Forecast from the criterion-weighted average of the kept models."
    )

    @property
    def presample(self) -> int:
        return self.lags

    def check(self, series: list[str], window: int) -> None:
        self._checked_space(series, window)

    def fit(self, returns: pd.DataFrame) -> SubsetFit:
        from models.subset.memetic import memetic_search
        from models.subset.paper_search import paper_search
        from models.subset.scorer import fit_mask

        window, space, scorer = self.prepare(returns)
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
        voters = found.masks if self.average else found.masks[:1]
        weights = criterion_weights(found.scores[: len(voters)])
        coefficients = window.units() * sum(
            weight * fit_mask(scorer, mask)[1] for weight, mask in zip(weights, voters, strict=True)
        )
        positions = np.flatnonzero(voters.any(axis=0))
        return SubsetFit(
            series=tuple(series_names(returns)),
            responses=tuple(space.responses),
            lags=self.lags,
            score=found.scores[0],
            positions=positions.tolist(),
            values=coefficients.take(positions).tolist(),
            best_models=tuple(
                Candidate(score, mask.ravel().nonzero()[0].tolist())
                for score, mask in zip(found.scores.tolist(), found.masks, strict=True)
            ),
            history=found.history.round(3).tolist(),
            scored=found.scored,
            exhaustive=found.exhaustive,
        )

    def forecast(self, fit: SubsetFit, returns: Floats, steps: int = 1) -> Floats:
        """Beyond the first step, a predictor-only series is taken to return 0."""
        values, width = np.asarray(returns, dtype=float), len(fit.series)
        if values.shape[1:] != (width,) or len(values) < fit.lags or steps < 1:
            raise ModelError(
                f"A forecast needs at least {fit.lags} rows of {width} series and 1 step; "
                f"got returns of shape {values.shape} and {steps} steps."
            )
        ahead: Floats = self.forecast_each(fit, values, 1, steps)[0]
        return ahead

    def forecast_each(self, fit: SubsetFit, returns: Floats, days: int, steps: int) -> Floats:
        coefficients, width = fit.coefficient_matrix(), len(fit.series)
        if len(fit.responses) == width:
            return var_forecasts(coefficients, returns, days, steps)
        has_equation = np.isin(np.arange(width), fit.responses)
        system = np.zeros((width, coefficients.shape[1]))
        system[has_equation] = coefficients
        return np.where(has_equation, var_forecasts(system, returns, days, steps), np.nan)

    def score_masks(self, returns: pd.DataFrame, masks: ArrayLike) -> Floats:
        """Score boolean masks of shape (count, p, K), laid out like `fit.mask`; inf if infeasible.

        Masks are scored as given: `forced`, `forbidden` and `symmetric` bind only the search.
        """
        from models.subset.scorer import score_masks

        _, space, scorer = self.prepare(returns)
        given = np.asarray(masks)
        if given.shape[1:] != space.free.shape:
            equations, regressors = space.free.shape
            raise ModelError(
                f"Masks must have shape (count, {equations}, {regressors}): one row an equation, "
                f"one column a regressor. Got {given.shape}."
            )
        if given.dtype != bool and not np.isin(given, (0, 1)).all():
            raise ModelError("Masks must hold only True and False, or 1 and 0.")
        return score_masks(scorer, given)

    def prepare(self, returns: pd.DataFrame) -> tuple[Window, Space, "Scorer"]:
        """Check a window, and pose its regression, its choice of masks and its criterion."""
        from models.subset.scorer import make_scorer

        series = series_names(returns)
        rows = len(returns) - self.lags
        space = self._checked_space(series, rows)
        window = read_window(returns, series, self.lags, space.responses, self.standardize)
        criterion = self.criterion_for(rows, len(space.responses))
        return window, space, make_scorer(window.cross_products(), criterion)

    def criterion_for(self, rows: int, equations: int) -> Criterion:
        return Criterion(self.criterion, self.bias_term, rows, equations)

    def _checked_space(self, series: list[str], rows: int) -> Space:
        responses = find_responses(series, self.predictors)
        equations, regressors = len(responses), 1 + len(series) * self.lags
        if (
            len(series) > MAX_SERIES
            or regressors > MAX_REGRESSORS
            or equations * regressors > MAX_TERMS
        ):
            raise ModelError(
                f"{len(series)} series with {self.lags} lags give {regressors:,} regressors and "
                f"{equations * regressors:,} possible terms. The limits are {MAX_SERIES} series, "
                f"{MAX_REGRESSORS:,} regressors and {MAX_TERMS:,} terms. Use fewer series or "
                "lags, or list the series that need no forecast in model.predictors."
            )
        space = make_space(
            series, responses, self.lags, self.forced, self.forbidden, self.symmetric
        )
        needed = max(rows, 2)
        while not self._allows_smallest_model(space, needed):
            needed += 1
        if needed > rows:
            forced = " and the forced terms" if self.forced else ""
            raise ModelError(
                f"A window of {max(rows, 0)} rows is too short for {equations} equations{forced} "
                f"under {self.criterion}. Give at least {needed} rows, plus {self.lags} for the "
                "lags, or use fewer series."
            )
        return space

    def _allows_smallest_model(self, space: Space, rows: int) -> bool:
        criterion = self.criterion_for(rows, len(space.responses))
        if space.forced.any(axis=0).sum() > criterion.regressor_limit:
            return False
        charge = criterion.bias_charges(int(space.forced.sum()))[-1]
        return self.bias_term == "printed" or math.isfinite(charge)
