"""One fitted window, looked at closely."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from models import diagnostics
from models.arma.garch import ArmaGarch, ArmaGarchFit
from models.forecaster import AnyForecaster, Fit
from models.subset.fit import SubsetFit
from models.subset.model import SubsetVAR

if TYPE_CHECKING:
    from models.subset.analysis import Analysis

BAND = (0.025, 0.975)


@dataclass(frozen=True)
class FitDiagnostics:
    """A fit with its residuals and forecasts. `analysis` is the subset VAR's alone."""

    model: AnyForecaster
    fit: Fit
    window: pd.DataFrame
    residuals: pd.DataFrame  # a column an equation
    forecasts: pd.DataFrame  # series, step, forecast, lower, upper, and what the model adds
    analysis: "Analysis | None"

    def model_tables(self) -> dict[str, pd.DataFrame]:
        if self.analysis is None:
            return self.fit.tables()
        rivals = {"subset": self.analysis.subset, "saturated": self.analysis.saturated}
        parts = [
            {"model": name, "coefficients": summary.size}
            | asdict(summary.criterion)
            | {"largest_root": summary.largest_root, "stable": summary.stable}
            for name, summary in rivals.items()
            if summary
        ]
        return {
            "Coefficients": self.analysis.coefficients,
            "Criterion": pd.DataFrame(parts),
            "Best models": self.analysis.best_models,
        }

    def tests(self) -> dict[str, pd.DataFrame]:
        results = {
            "Normality of residuals (Mardia)": diagnostics.mardia(self.residuals),
            "Autocorrelation of residuals (Ljung-Box)": diagnostics.autocorrelation(self.residuals),
            "Heteroskedasticity of residuals (ARCH)": diagnostics.heteroskedasticity(
                self.residuals
            ),
            "Unit root in inputs (ADF)": diagnostics.unit_root(self.window),
        }
        return {title: table.reset_index(names="of") for title, table in results.items()}


def examine(model: AnyForecaster, fit: Fit, window: pd.DataFrame, steps: int) -> FitDiagnostics:
    """`fit` is what `model` made of `window`. Bands cover 95%."""
    if isinstance(model, SubsetVAR) and isinstance(fit, SubsetFit):
        from models.subset.analysis import analyse

        analysis = analyse(model, fit, window, steps)
        return FitDiagnostics(
            model, fit, window, analysis.residuals, _bootstrap_bands(analysis), analysis
        )

    values, first = window.to_numpy(), max(model.presample, len(window) // 20, 1)
    outcomes = np.vstack([values, np.full((steps, values.shape[1]), np.nan)])
    in_sample = model.forecast_each(fit, values, len(values) + 1 - first, steps)
    errors = np.array([outcomes[row : row + steps] for row in range(first, len(values))])
    errors -= in_sample[:-1]
    ahead = pd.DataFrame(in_sample[-1], columns=window.columns)
    lower, upper = (
        ahead + np.array([pd.DataFrame(errors[:, step]).quantile(level) for step in range(steps)])
        for level in BAND
    )
    columns = {"forecast": ahead, "lower": lower, "upper": upper}
    if isinstance(model, ArmaGarch) and isinstance(fit, ArmaGarchFit):
        columns["volatility"] = pd.DataFrame(
            model.forecast_volatility(fit, values, steps).reshape(-1, 1), columns=window.columns
        )
    residuals = pd.DataFrame(errors[:, 0], window.index[first:], window.columns)
    return FitDiagnostics(model, fit, window, residuals.dropna(axis=1), _by_series(columns), None)


def _bootstrap_bands(analysis: "Analysis") -> pd.DataFrame:
    subset, saturated = analysis.subset, analysis.saturated
    columns = {"forecast": subset.forecasts}
    if subset.bands:
        columns |= {
            "lower": subset.bands.lower,
            "upper": subset.bands.upper,
            "mse": subset.bands.mse,
        }
    if saturated and saturated.bands:
        columns["saturated_mse"] = saturated.bands.mse
    return _by_series(columns)


def _by_series(columns: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """From (steps, series) tables to one with a row a series and step."""
    ahead = columns["forecast"]
    keys = {
        "series": ahead.columns.repeat(len(ahead)),
        "step": np.tile(np.arange(1, len(ahead) + 1), ahead.shape[1]),
    }
    return pd.DataFrame(
        keys | {name: table.to_numpy().T.ravel() for name, table in columns.items()}
    )
