"""The best mask of a fit, set beside the model with every term. Tables are in the user's units."""

import math
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from models.errors import ModelError
from models.forecaster import Floats
from models.subset.bootstrap import Errors, bootstrap_errors
from models.subset.fit import SubsetFit
from models.subset.model import SubsetVAR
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
    """The best mask, or the saturated model, which has every term."""

    size: int  # coefficients
    criterion: CriterionParts
    largest_root: float  # the modulus of the companion matrix's largest eigenvalue
    # The bootstrap's mean squared errors, with a row for each step from 1 and a column for each
    # equation. None without draws, if the subset model is unstable, or if no draw could be fitted.
    mse: pd.DataFrame | None

    @property
    def stable(self) -> bool:
        return self.largest_root < 1


@dataclass(frozen=True)
class SubsetAnalysis:
    """A fit's best mask, estimated without shrinkage.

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
    window, _, scorer = model.prepare(returns)
    mask = fit.mask.to_numpy()
    subset, saturated = (_estimate(model, window, scorer, m) for m in (mask, np.ones_like(mask)))
    if subset is None:
        raise ModelError("The fit was not made by this model from these returns. Fit them again.")
    feasible = [subset, saturated] if saturated else [subset]
    errors: list[Errors] | list[None] = [None] * len(feasible)
    if draws and largest_root(subset.system) < 1:
        errors = bootstrap_errors(window, scorer, mask, bool(saturated), steps, draws, model.seed)
    summaries = [_summarise(fit, *parts) for parts in zip(feasible, errors, strict=True)]
    return SubsetAnalysis(
        coefficients=_coefficient_table(fit, window, subset),
        subset=summaries[0],
        saturated=summaries[1] if saturated else None,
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
    charge = float(scorer.search_charges[scorer.places].sum())
    complexity = (
        score - lack_of_fit - parameters - bias - charge if criterion.has_complexity else 0.0
    )
    return _Estimate(
        mask,
        window.system(coefficients),
        np.sqrt(coefficient_variances(scorer)) * window.units()[mask],
        CriterionParts(score, lack_of_fit, parameters, bias, complexity, charge),
    )


def _summarise(fit: SubsetFit, estimate: _Estimate, errors: Errors | None) -> ModelSummary:
    mse = None
    if errors is not None and (fitted := np.isfinite(errors.multi_step).all(axis=(1, 2))).any():
        squares = np.square(errors.multi_step[fitted]).mean(axis=0)
        mse = pd.DataFrame(squares, pd.RangeIndex(1, len(squares) + 1, name="step"), fit.equations)
    size = int(estimate.mask.sum())
    return ModelSummary(size, estimate.criterion, largest_root(estimate.system), mse)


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
