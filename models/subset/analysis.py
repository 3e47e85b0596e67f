"""Everything that can be said about one fitted window. Tables are in the user's units."""

import math
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from models.errors import ModelError
from models.forecaster import Floats
from models.lags import var_forecasts
from models.subset.bootstrap import Errors, bootstrap_errors, check_size
from models.subset.fit import SubsetFit
from models.subset.model import SubsetVAR
from models.subset.prior import SearchCharges
from models.subset.scorer import Scorer, coefficient_variances, fit_mask, fitted_covariance
from models.subset.space import Mask, term_names
from models.subset.window import Window

DRAWS = 2000


@dataclass(frozen=True)
class CriterionParts:
    """The last five numbers sum to `score`. All are for the scaled data."""

    score: float
    lack_of_fit: float  # minus twice the log-likelihood
    parameters: float  # 2m for AIC, m log n for SBC, m for the PEU forms
    bias: float  # of the MISP forms
    complexity: float  # 2 C1 of the ICOMP forms
    search_charge: float


@dataclass(frozen=True)
class ModelSummary:
    """The subset model or the saturated one."""

    size: int  # coefficients
    criterion: CriterionParts
    largest_root: float  # the modulus of the companion matrix's largest eigenvalue
    forecasts: pd.DataFrame  # one row a step, from 1
    # The bootstrap's mean squared errors, laid out like `forecasts`. None without draws, if the
    # subset model is unstable, or if no draw could be fitted.
    mse: pd.DataFrame | None

    @property
    def stable(self) -> bool:
        return self.largest_root < 1


@dataclass(frozen=True)
class SubsetAnalysis:
    """A fit's best mask, estimated without shrinkage. Only the forecasts follow the average.

    Standard errors treat the mask as given. The search picked these terms for looking large, so
    their t-ratios overstate the evidence.
    """

    coefficients: pd.DataFrame  # a row for each term of the best mask
    subset: ModelSummary
    saturated: ModelSummary | None  # None if the window is too short for it, or collinear
    best_models: pd.DataFrame  # score, weight, size, and terms added and dropped against the best

    def tables(self) -> dict[str, pd.DataFrame]:
        """Titled tables worth printing."""
        rivals = {"best mask": self.subset, "every term": self.saturated}
        summaries = {name: summary for name, summary in rivals.items() if summary}
        parts = [
            {"model": name, "coefficients": summary.size}
            | asdict(summary.criterion)
            | {"largest_root": summary.largest_root, "stable": summary.stable}
            for name, summary in summaries.items()
        ]
        tables = {
            "Coefficients": self.coefficients,
            "Criterion": pd.DataFrame(parts),
            "Best models": self.best_models,
        }
        if errors := {
            name: each.mse.mean() for name, each in summaries.items() if each.mse is not None
        }:
            title = "Mean squared error in simulations of the best mask, which favour it"
            tables[title] = pd.DataFrame(errors).reset_index(names="series")
        return tables


def analyse(
    model: SubsetVAR, fit: SubsetFit, returns: pd.DataFrame, steps: int = 10, draws: int = DRAWS
) -> SubsetAnalysis:
    """Describe `fit`, which `model` made from exactly these `returns`.

    With `draws=0` the bootstrap is skipped.
    """
    check_size(draws or 1, steps, len(fit.series))
    window, space, scorer = model.prepare(returns)
    mask, full = fit.mask.to_numpy(), np.ones_like(space.free)
    same_layout = list(map(str, returns.columns)) == fit.columns and mask.shape == full.shape
    if not (same_layout and math.isclose(fit_mask(scorer, mask)[0], fit.score, abs_tol=1e-5)):
        raise ModelError("The fit was not made by this model from these returns. Fit them again.")

    estimates = [_estimate(model, window, scorer, kept) for kept in (mask, full)]
    subset, *others = feasible = [estimate for estimate in estimates if estimate is not None]
    errors: list[Errors] | list[None] = [None] * len(feasible)
    if draws and largest_root(subset.system) < 1:
        errors = bootstrap_errors(window, scorer, mask, bool(others), steps, draws, model.seed)
    forecasts = [model.forecast(fit, window.values, steps)]
    forecasts += [var_forecasts(other.system, window.values, 1, steps)[0] for other in others]
    summaries = [
        _summarise(fit, window, *parts) for parts in zip(feasible, forecasts, errors, strict=True)
    ]
    return SubsetAnalysis(
        coefficients=_coefficient_table(fit, window, subset),
        subset=summaries[0],
        saturated=summaries[1] if others else None,
        best_models=_best_models(fit),
    )


def largest_root(system: Floats) -> float:
    """The spectral radius of a (series, K) VAR's companion matrix; below 1, shocks die out."""
    width, count = system.shape
    companion = np.eye(count - 1, k=-width)
    companion[:width] = system[:, 1:]
    return float(np.abs(np.linalg.eigvals(companion)).max())


@dataclass(frozen=True)
class _Estimate:
    mask: Mask
    system: Floats
    standard_errors: Floats
    criterion: CriterionParts


def _estimate(model: SubsetVAR, window: Window, scorer: Scorer, mask: Mask) -> _Estimate | None:
    score, coefficients = fit_mask(scorer, mask)
    if score == math.inf:
        return None
    rows, equations, size = scorer.rows, scorer.equations, int(mask.sum())
    criterion = model.criterion_for(rows, equations)
    log_covariance = float(np.linalg.slogdet(fitted_covariance(scorer)).logabsdet)
    lack_of_fit = rows * (equations * (math.log(2 * math.pi) + 1) + log_covariance)
    parameters = float(criterion.parameter_charges(size)[-1])
    bias = float(criterion.bias_charges(size)[-1])
    charge = SearchCharges(scorer.group_of, scorer.group_starts, scorer.search_charges).of(mask)
    complexity = (
        score - lack_of_fit - parameters - bias - charge if criterion.has_complexity else 0.0
    )
    return _Estimate(
        mask,
        window.system(coefficients),
        np.sqrt(coefficient_variances(scorer)) * window.units()[mask],
        CriterionParts(score, lack_of_fit, parameters, bias, complexity, charge),
    )


def _summarise(
    fit: SubsetFit, window: Window, estimate: _Estimate, forecasts: Floats, errors: Errors | None
) -> ModelSummary:
    def table(values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, pd.RangeIndex(1, len(values) + 1, name="step"), fit.equations)

    mse = None
    if errors is not None and (fitted := np.isfinite(errors.multi_step).all(axis=(1, 2))).any():
        mse = table(np.square(errors.multi_step[fitted]).mean(axis=0))
    return ModelSummary(
        size=int(estimate.mask.sum()),
        criterion=estimate.criterion,
        largest_root=largest_root(estimate.system),
        forecasts=table(forecasts[:, window.responses]),
        mse=mse,
    )


def _coefficient_table(fit: SubsetFit, window: Window, subset: _Estimate) -> pd.DataFrame:
    equations, regressors = np.nonzero(subset.mask)
    coefficients = subset.system[window.responses][subset.mask]
    return pd.DataFrame(
        {
            "equation": np.take(fit.equations, equations),
            "term": np.take(fit.regressors, regressors),
            "coefficient": coefficients,
            "standard_error": subset.standard_errors,
            "t_ratio": coefficients / subset.standard_errors,
            "inclusion": fit.inclusion.to_numpy()[subset.mask],
            "coefficient_in_forecast": fit.coefficient_matrix()[subset.mask],
        }
    )


def _best_models(fit: SubsetFit) -> pd.DataFrame:
    names = term_names(fit.equations, fit.regressors)
    kept = [set(model.positions) for model in fit.best_models]
    return pd.DataFrame(
        {
            "score": [model.score for model in fit.best_models],
            "weight": fit.weights,
            "size": [len(positions) for positions in kept],
            "added": [[names[place] for place in sorted(other - kept[0])] for other in kept],
            "dropped": [[names[place] for place in sorted(kept[0] - other)] for other in kept],
        }
    )
